//! The Rust API, as a program that embeds it would use it.

use std::sync::Arc;

use skillfile::harness::{Issue, Phase, Rule, Severity, Subject};
use skillfile::{
    Ask, Boxed, Class, Config, Door, Library, Map, NativeSkill, Overrides, Profile, Reply, Request, Runtime,
    SkillContext, Value,
};

/// Replies with its input `text`.
struct Echo {
    mutates: bool,
}

impl NativeSkill for Echo {
    fn profile(&self) -> Profile {
        Profile {
            name: "echo".into(),
            examples: vec!["repeat the words {text}".into()],
            parameters: json(
                r#"{"required": ["text"], "properties": {"text": {"type": "string"}, "n": {"minimum": 0}}}"#,
            ),
            output_schema: json(r#"{"properties": {"n": {"type": "integer"}}}"#),
            mutates: self.mutates,
            ..Profile::default()
        }
    }

    fn run<'a>(&'a self, inputs: &'a Map, _: &'a SkillContext) -> Boxed<'a, Reply> {
        Box::pin(async move {
            Reply::success(inputs["text"].to_text()).with("n", inputs.get("n").cloned().unwrap_or(0_i64.into()))
        })
    }
}

/// Objects to a kraken, and cannot tell about a squid.
struct NoKraken(Phase);

impl Rule for NoKraken {
    fn name(&self) -> &str {
        "no_kraken"
    }

    fn phase(&self) -> Phase {
        self.0
    }

    fn check<'a>(&'a self, subject: Subject<'a>) -> Boxed<'a, Result<Vec<Issue>, String>> {
        let text =
            subject.reply.map_or_else(|| Value::from(subject.inputs.clone()).to_text(), |reply| reply.text.clone());
        let issues = text.contains("kraken").then(|| self.issue("alarming", "reply")).into_iter().collect();
        Box::pin(async move { if text.contains("squid") { Err("unsure".to_owned()) } else { Ok(issues) } })
    }
}

fn json(text: &str) -> Value {
    Value::from_json(text).unwrap()
}

fn fields(text: &str) -> Map {
    json(text).as_object().unwrap().clone()
}

#[tokio::test]
async fn each_rule_fires_in_its_phase_and_only_an_error_fails_the_call() {
    let mut library = Library::default();
    library.register(Echo { mutates: false }).unwrap();
    library.harness.custom.push(Arc::new(NoKraken(Phase::After)));
    let long = format!(r#"{{"text": "{}"}}"#, "潮".repeat(2001));
    let cases = [
        (r#"{"text": "fine", "n": 0}"#, None),
        (r#"{"text": ""}"#, Some(("required_params", Severity::Error, "params.text"))),
        (r#"{"text": ["a"]}"#, Some(("full_params_schema", Severity::Error, "params.text"))),
        (r#"{"text": "a", "n": -1}"#, Some(("full_params_schema", Severity::Error, "params.n"))),
        (r#"{"text": " "}"#, Some(("reply_not_empty", Severity::Error, "reply"))),
        (r#"{"text": "DROP TABLE t"}"#, Some(("no_dangerous_content", Severity::Error, "reply"))),
        (&long, Some(("response_length", Severity::Warning, "reply"))),
        (r#"{"text": "a | b | c | d"}"#, Some(("no_markdown_format", Severity::Warning, "reply"))),
        (r#"{"text": "ma\ufffdana"}"#, Some(("no_broken_encoding", Severity::Warning, "reply"))),
        (r#"{"text": "a", "n": 1.5}"#, Some(("result_schema", Severity::Warning, "result.data.n"))),
        (r#"{"text": "a kraken"}"#, Some(("no_kraken", Severity::Error, "reply"))),
        (r#"{"text": "a squid"}"#, Some(("no_kraken", Severity::Error, ""))),
    ];
    for (inputs, expected) in cases {
        let executed = library.execute("echo", &fields(inputs), &SkillContext::default()).await;
        let found: Vec<_> =
            executed.validation.issues.iter().map(|it| (it.rule.as_str(), it.severity, it.path.as_str())).collect();
        assert_eq!(found, Vec::from_iter(expected), "{inputs}");
        assert_eq!(executed.is_success(), expected.is_none_or(|it| it.1 == Severity::Warning), "{inputs}");
    }
}

#[tokio::test]
async fn a_library_runs_its_folders_scripts_and_writes_nothing() {
    let examples = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/definitions");
    let (library, ana) =
        (Library::load(std::slice::from_ref(&examples)), SkillContext { user_id: "ana".into(), ..<_>::default() });
    assert!(library.handle("add the reminder feed the cat", &ana).await.executed.unwrap().is_success());
    assert_eq!(library.handle("list my reminders", &ana).await.executed.unwrap().reply.text, "feed the cat");
    assert_eq!(examples.join("reminders/scripts").read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn a_runtime_journals_native_skills_and_holds_every_skill_to_custom_rules() {
    let folder = tempfile::tempdir().unwrap();
    let overrides = Overrides { home: Some(folder.path().join("home")), ..Overrides::default() };
    let runtime = Runtime::open(Config::load_with(&overrides, []).unwrap()).unwrap();
    let script = "# Status: Approved\n# Vars: WHAT\nmain:\n    execute_skill(name=\"echo\", text=\"a ${WHAT}en\") -> R\n    emit(text=\"${R.outputs.text}\")\ndefault: main\n";
    std::fs::write(runtime.settings().skills_dir.join("parent.skill.md"), script).unwrap();
    runtime.register(Echo { mutates: true }).unwrap();
    runtime.add_rule(NoKraken(Phase::Before));

    for (what, is_refused) in [("kitt", false), ("krak", true), ("kraken", true)] {
        let (subject, inputs) =
            (skillfile::Subject::Stored("parent".to_owned()), fields(&format!(r#"{{"WHAT": "{what}"}}"#)));
        let finished =
            runtime.execute(Request { subject, inputs, door: Door::Mcp, caller: None, mechanical: false }).await;
        assert_eq!(
            finished.outcome.stopped_by().map(|it| it.failure.class),
            is_refused.then_some(Class::InvalidInput),
            "{what}"
        );
        assert!(runtime.replay(&finished.trace_id.unwrap()).await.unwrap().matches, "{what}");
    }
    assert!(runtime.handle(Ask::new("repeat the words hello", Door::Cli)).await.unwrap().run.is_ok());
    assert!(runtime.handle(Ask::new("repeat the words hello but not now", Door::Cli)).await.unwrap().run.is_err());
    assert!(runtime.delete("echo").is_err());
    runtime.close().await;
}
