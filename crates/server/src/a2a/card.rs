//! The agent card: the skills that the operator has published, and how to reach them.

use serde_json::{Value as Json, json};
use skillfile_runtime::{Runtime, VERSION};

use super::Version;

/// The second is the name from before 0.3.
pub(crate) const CARD_PATHS: [&str; 2] = ["/.well-known/agent-card.json", "/.well-known/agent.json"];

const MODES: [&str; 2] = ["text/plain", "application/json"];

/// Clients of 1.0 often fetch it without saying so, so the card for 0.3 has the fields of both.
pub(crate) fn card(runtime: &Runtime, url: &str, version: Version) -> Json {
    let settings = runtime.settings();
    let mut names: Vec<_> = settings.a2a_skills.iter().collect();
    names.sort_unstable();
    names.dedup();
    let skills = names.into_iter().filter_map(|name| runtime.find(name)).filter(|it| it.is_tool(None)).map(|entry| {
        let headers = &entry.current.skill.headers;
        json!({
            "id": entry.name,
            "name": entry.name,
            "description": headers.description.as_ref().unwrap_or(&entry.name),
            // A skill must have at least one.
            "tags": if headers.tags.is_empty() { json!([entry.current.kind()]) } else { json!(headers.tags) },
            "examples": if headers.examples.is_empty() { &headers.keywords } else { &headers.examples },
        })
    });
    let interface = |version| json!({ "url": url, "protocolBinding": "JSONRPC", "protocolVersion": version });
    let mut card = json!({
        "name": "Skillfile",
        "description": "Runs the skills that its operator has approved and published. Word a request like one of a \
            skill's examples, with a value in place of each {SLOT}.",
        "version": VERSION,
        "supportedInterfaces": [interface("1.0"), interface("0.3")],
        "capabilities": { "streaming": false, "pushNotifications": false },
        "defaultInputModes": MODES,
        "defaultOutputModes": MODES,
        "skills": skills.collect::<Json>(),
    });
    if settings.auth_token.is_some() {
        card["securitySchemes"] = json!({ "bearer": { "httpAuthSecurityScheme": { "scheme": "Bearer" } } });
        card["securityRequirements"] = json!([{ "schemes": { "bearer": { "list": [] } } }]);
    }
    if version == Version::V0_3 {
        (card["url"], card["protocolVersion"], card["preferredTransport"]) =
            (url.into(), "0.3.0".into(), "JSONRPC".into());
        if let Some(scheme) = card.pointer_mut("/securitySchemes/bearer") {
            (scheme["type"], scheme["scheme"]) = ("http".into(), "Bearer".into());
            card["security"] = json!([{ "bearer": [] }]);
        }
    }
    card
}
