use super::*;
use crate::{ModelProvider, SkillStoreKind};

fn with_slots(slots: &str) -> Home {
    Home::new().file(CONNECTORS, format!(r#"{{"substrate": {{{slots}}}}}"#))
}

fn with_model(kind: &str, more: &str) -> Home {
    with_slots(&format!(r#""local_model": {{"type": "{kind}", "config": {{"defaultModelTag": "m"{more}}}}}"#))
}

#[test]
fn null_slots_mean_the_defaults() {
    let slots = r#""skill_store": null, "data_store": null, "local_model": null, "agent_connector": null, "_x": 1"#;
    let wiring = with_slots(slots).load().wiring;
    assert_eq!((wiring.skill_store, wiring.data_db), (SkillStoreKind::Filesystem, None));
    assert!(wiring.model.is_none());
}

#[test]
fn stores_take_a_name_or_an_object() {
    let home =
        with_slots(r#""skill_store": "sqlite", "agent_connector": "noop""#).file(CONFIG, r#"{"skillsDir": "s"}"#);
    assert_eq!(home.load().wiring.skill_store, SkillStoreKind::Sqlite(home.path("s/skills.db")));

    let store = |path| format!(r#"{{"type": "sqlite", "config": {{"dbPath": "{path}"}}}}"#);
    let home = with_slots(&format!(r#""skill_store": {}, "data_store": {}"#, store("~/s.db"), store("d.db")));
    let wiring = home.load().wiring;
    assert_eq!(wiring.skill_store, SkillStoreKind::Sqlite("/users/me/s.db".into()));
    assert_eq!(wiring.data_db, Some(home.path("d.db")));
}

#[test]
fn each_provider_has_a_default_url_and_key() {
    for (kind, provider, url, key) in [
        ("ollama", ModelProvider::Ollama, "http://localhost:11434", None),
        ("openai", ModelProvider::OpenAi, "https://api.openai.com/v1", Some("o")),
        ("anthropic", ModelProvider::Anthropic, "https://api.anthropic.com", Some("a")),
        ("gemini", ModelProvider::Gemini, "https://generativelanguage.googleapis.com", Some("g")),
    ] {
        assert!(with_model(kind, "").load().wiring.model.unwrap().api_key.is_none());
        let home =
            with_model(kind, "").var("OPENAI_API_KEY", "o").file(".env", "ANTHROPIC_API_KEY=a\nGEMINI_API_KEY=g");
        let wiring = home.load().wiring;
        let model = wiring.model.unwrap();
        assert_eq!((model.provider, model.base_url.as_str(), model.default_model.as_str()), (provider, url, "m"));
        assert_eq!(model.api_key.as_ref().map(ExposeSecret::expose_secret), key);
        assert_eq!(wiring.credentials.values().next().map(ExposeSecret::expose_secret), key);
    }
}

#[test]
fn the_file_wins_over_the_providers_variables() {
    let model =
        |more| with_model("ollama", more).var("OLLAMA_BASE_URL", "http://env").var("K", "k").load().wiring.model;
    assert_eq!(model("").unwrap().base_url, "http://env");
    let model = model(r#", "baseUrl": "http://file", "apiKey": "${K}""#).unwrap();
    assert_eq!((model.base_url.as_str(), model.api_key.unwrap().expose_secret()), ("http://file", "k"));
}

#[test]
fn a_key_alone_gives_agents_a_model_and_nothing_else() {
    let mut home = Home::new().var("GEMINI_API_KEY", " ");
    assert!(home.load().wiring.agent_model.is_none());
    // Each vendor takes over from those before it.
    for (key, url, name) in [
        ("OPENAI_API_KEY", "OPENAI_BASE_URL", "gpt-5.6-terra"),
        ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "claude-sonnet-5-6"),
        ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "gemini-3.8-flash"),
    ] {
        home = home.var(key, "sesame\n");
        let wiring = home.load().wiring;
        assert!(wiring.model.is_none() && wiring.embeddings.is_none());
        assert_eq!(exposed(&wiring.credentials), [(key, "sesame")]);
        let model = wiring.agent_model.unwrap();
        assert_eq!((model.default_model.as_str(), model.base_url.as_str()), (name, model.provider.default_url()));
        home = home.var(url, "http://proxy");
        assert_eq!(home.load().wiring.agent_model.unwrap().base_url, "http://proxy");
    }
}

#[test]
fn a_configured_model_serves_agents_too() {
    let home = with_model("openai", "").var("GEMINI_API_KEY", "sesame").var("OPENAI_BASE_URL", "http://proxy");
    let model = home.load().wiring.agent_model.unwrap();
    assert_eq!((model.default_model.as_str(), model.base_url.as_str()), ("m", "http://proxy"));
}

#[test]
fn embeddings_have_a_slot_of_their_own() {
    let home = with_slots(r#""embeddings": {"type": "ollama", "config": {"defaultModelTag": "e", "apiKey": "k"}}"#);
    let wiring = home.load().wiring;
    assert!(wiring.model.is_none() && wiring.agent_model.is_none());
    assert_eq!(exposed(&wiring.credentials), [("embeddings.apiKey", "k")]);
    assert_eq!(wiring.embeddings.unwrap().default_model, "e");
}

#[test]
fn mistakes_are_named() {
    for (home, expected) in [
        (with_slots(r#""local_model": "ollama""#), "`substrate.local_model` needs `config.defaultModelTag`"),
        (
            with_slots(r#""skil_store": "sqlite""#),
            "`substrate.skil_store` is not a known key; did you mean `skill_store`?",
        ),
        (with_slots(r#""data_store": {"type": "custom", "module": "a.js"}"#), "names a JavaScript `module`"),
        (with_model("OpenAI", ""), r#"`substrate.local_model.type` cannot be "OpenAI"; did you mean `openai`?"#),
        (with_model("openai", r#", "base_url": "x""#), "did you mean `baseUrl`?"),
        (with_model("ollama", "").var("OLLAMA_BASE_URL", "gpu:11434"), "environment: `OLLAMA_BASE_URL` must be a URL"),
        (with_slots(r#""embeddings": "anthropic""#), r#"`substrate.embeddings` cannot be "anthropic""#),
        (Home::new().file(CONNECTORS, r#"{"substrates": {}}"#), "did you mean `substrate`?"),
    ] {
        let problems = home.problems();
        assert!(problems.len() == 1 && problems[0].contains(expected), "{problems:?}");
    }
}
