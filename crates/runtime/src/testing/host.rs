//! The host of a test.

use std::path::Path;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value as Json;
use skillfile_lang::effect::{Deadline, Effect, Host, Loaded, Progress, Site};
use skillfile_lang::suggest::shortened;
use skillfile_lang::{Builtin, Class, Failure, Map, Text, Value};

use super::file::{self, CannedEffect, Test};
use super::pattern::mismatch;
use crate::Runtime;
use crate::document::Document;
use crate::gate::answer::Form;

pub(super) struct Canned<'a> {
    runtime: &'a Runtime,
    test: &'a Test,
    beside: Option<&'a Path>,
    seen: Mutex<Seen>,
}

struct Seen {
    /// How often each canned effect has answered.
    uses: Vec<u64>,
    effects: Vec<Value>,
    state: Map,
    unanswered: Option<String>,
}

/// The `op` and the `with` of a test for a request as the journal has it.
pub(super) fn describe(request: &Value) -> (Text, Map) {
    let mut with = request.as_object().cloned().unwrap_or_default();
    let text = |name: &str| request.get(name).map(Value::to_text).unwrap_or_default();
    with.shift_remove("effect");
    let op = match text("effect").as_str() {
        "command" | "script" => "shell".into(),
        "deliver" => "output".into(),
        "lookup" => "requires".into(),
        "builtin" => text("tool"),
        "tool" => format!("{}.{}", text("connector"), text("tool")).into(),
        _ => text("effect"),
    };
    (op, request.get("arguments").and_then(Value::as_object).cloned().unwrap_or(with))
}

impl<'a> Canned<'a> {
    pub(super) fn new(runtime: &'a Runtime, test: &'a Test, beside: Option<&'a Path>) -> Self {
        let seen = Seen {
            uses: vec![0; test.effects.len()],
            effects: Vec::new(),
            state: file::map(&test.state),
            unanswered: None,
        };
        Self { runtime, test, beside, seen: Mutex::new(seen) }
    }

    /// All that is wrong. `check` gets the effects that were asked for, and the state.
    pub(super) fn verdict(self, check: impl FnOnce(Value, Value) -> Vec<String>) -> Vec<String> {
        let Seen { uses, effects, state, unanswered } = self.seen.into_inner();
        if let Some(cause) = unanswered {
            return vec![cause];
        }
        let short = self.test.effects.iter().zip(uses).zip(1..).filter_map(|((canned, used), number)| {
            let count = canned.count().filter(|count| used < *count)?;
            Some(format!("effect {number}, `{}`, was asked for {used} times, not {count}", canned.op))
        });
        check(Value::list(effects), state.into()).into_iter().chain(short).collect()
    }

    /// The first canned effect that fits and is not used up.
    fn find(&self, op: &str, with: &Value) -> Result<&'a CannedEffect, String> {
        let (mut seen, mut nearest) = (self.seen.lock(), None);
        for (canned, used) in self.test.effects.iter().zip(&mut seen.uses).filter(|(canned, _)| canned.op == op) {
            match mismatch("with", &Json::Object(canned.with.clone()), with) {
                None if canned.count().is_none_or(|count| *used < count) => {
                    *used += 1;
                    return Ok(canned);
                }
                None => nearest = Some("The one that fits is used up; give it `times:`.".to_owned()),
                Some(difference) => _ = nearest.get_or_insert(format!("The first `{op}` differs in {difference}.")),
            }
        }
        let hint = nearest.unwrap_or_else(|| format!("Add `- op: {op}` to the test's `effects`."));
        Err(format!("there is no canned result for `{op}` with {}. {hint}", shortened(&with.to_json(), 400)))
    }
}

impl Host for Canned<'_> {
    async fn perform(&self, site: &Site<'_>, effect: &Effect) -> Result<Value, Failure> {
        self.runtime.check_declared(site, effect)?;
        let (op, with) = describe(&Value::from_serialize(effect));
        let (with, is_own) = (Value::from(with), !site.key.contains('/'));
        match effect {
            Effect::StateLoad { .. } if is_own => return Ok(self.seen.lock().state.clone().into()),
            Effect::StateSave { values, .. } if is_own => {
                self.seen.lock().state.extend(values.as_object().cloned().unwrap_or_default());
                return Ok(Value::Null);
            }
            _ => self.seen.lock().effects.push(Value::object([("op", op.clone().into()), ("with", with.clone())])),
        }
        let canned = self.find(&op, &with).map_err(|cause| {
            self.seen.lock().unanswered.get_or_insert(cause.clone());
            Failure::new(Class::Interrupted, cause)
        })?;
        if let Some(message) = &canned.error {
            let usual = if op == "confirm" { Class::Denied } else { Class::Op };
            return Err(Failure {
                uncertain: canned.uncertain,
                permanent: canned.permanent,
                ..Failure::new(canned.class.unwrap_or(usual), message)
            });
        }
        let result = Value::from_serialize(&canned.result);
        match effect {
            Effect::Http(request) => request.judge(response(&result), None),
            Effect::Builtin { tool: Builtin::Llm, .. } => {
                Form::of(&with)?.map_or(Ok(result.to_text().into()), |form| form.read(&result.to_text()))
            }
            // A program and a file give text, also where YAML saw a number.
            Effect::Command { .. } | Effect::Script { .. } | Effect::FileRead { .. } => {
                Ok(if result == Value::Null { "".into() } else { result.to_text().into() })
            }
            Effect::Confirm { .. } if result == Value::Null => Ok(Value::object([("confirmed_by", "test".into())])),
            _ => Ok(result),
        }
    }

    async fn load(&self, _site: &Site<'_>, name: &str) -> Result<Loaded, Failure> {
        let file = self.beside.filter(|_| !name.contains('/')).map(|folder| folder.join(format!("{name}.skill.md")));
        match file.filter(|file| file.is_file()) {
            Some(file) => Ok(Loaded { name: name.into(), program: Document::read(&file)?.program()?, author: None }),
            None => self.runtime.child(name, true).map(|(loaded, _)| loaded),
        }
    }

    async fn checkpoint(&self, _at: Progress<'_>, _deadline: Option<Deadline>) -> Result<(), Failure> {
        tokio::task::yield_now().await;
        Ok(())
    }

    fn elapsed(&self) -> Duration {
        Duration::ZERO
    }
}

/// A canned response may leave out what is usual, give `json` for `body`, or be the body alone.
fn response(canned: &Value) -> Value {
    let is_whole = canned
        .as_object()
        .is_some_and(|fields| fields.keys().all(|key| ["status", "headers", "body", "json"].contains(&key.as_str())));
    let field = |name| canned.get(name).filter(|_| is_whole);
    let body = field("json").map(|json| json.to_json().into()).or_else(|| field("body").map(Value::to_text));
    let body = body.or_else(|| (!is_whole && *canned != Value::Null).then(|| canned.to_text()));
    Value::object([
        ("status", field("status").cloned().unwrap_or(200_i64.into())),
        ("headers", field("headers").cloned().unwrap_or_else(|| Map::default().into())),
        ("body", body.unwrap_or_default().into()),
    ])
}
