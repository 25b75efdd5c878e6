//! A test from a recorded run.

use std::path::Path;

use jiff::Timestamp;
use skillfile_lang::{Class, Map, Value};

use super::file::{self, CannedEffect, Expectations, Test};
use super::host::describe;
use crate::Runtime;
use crate::error::{Error, Result};
use crate::journal::{EffectRecord, RunRecord};

impl Runtime {
    /// Adds the test to the end of the file, once it has been seen to pass on the text that ran. Gives its name.
    pub async fn record_test(&self, run: &str, path: &Path) -> Result<String> {
        let record = self.replayable(run).await?;
        let source = self.pinned(&record.skill_name, &record.source_hash)?;
        let test = from_record(&record, &source.source)?;
        let yaml = serde_saphyr::to_string(&[&test]).map_err(|error| Error::Storage(error.to_string()))?;
        if let Some(cause) =
            self.test(&source, &yaml, path.parent()).await?.into_iter().flat_map(|it| it.failures).next()
        {
            return Err(Error::Refused(format!("this run does not make a test that passes: {cause}")));
        }
        let earlier = self.read_tests(path)?.unwrap_or_default();
        let whole = match earlier.trim_end() {
            "" => yaml,
            text if text.contains("\r\n") => format!("{text}\r\n\r\n{}", yaml.replace('\n', "\r\n")),
            text => format!("{text}\n\n{yaml}"),
        };
        let tests = file::parse(&whole)
            .map_err(|cause| Error::Refused(format!("{} is left as it is: {cause}", path.display())))?;
        if tests.iter().filter(|it| it.name == test.name).count() > 1 {
            return Err(Error::Refused(format!("{} has that run already", path.display())));
        }
        let path = std::path::absolute(path).map_err(|error| Error::at(path, error))?;
        crate::home::write_atomically(&path, whole.as_bytes())
            .map(|()| test.name)
            .map_err(|error| Error::at(&path, error))
    }
}

fn from_record(record: &RunRecord, source: &str) -> Result<Test> {
    let unfinished =
        || Error::Refused(format!("run {} is {}, and a test needs its end", record.trace_id, record.status.as_str()));
    let outcome = record.outcome.as_ref().ok_or_else(unfinished)?;
    let mut test = Test {
        name: format!("run {}", record.trace_id),
        now: record.started_at_ms.and_then(|ms| Timestamp::from_millisecond(ms).ok()),
        user: record.identity.agent_id.clone().filter(|_| source.contains("USER")),
        trigger: (!record.door.is_attended()).then(|| format!("{}: {}", record.trigger.source, record.trigger.name)),
        inputs: file::fields(&record.inputs),
        event: file::fields(&record.event),
        expect: Expectations {
            output: Some(file::json(&super::output(outcome))).filter(|output| !output.is_null()),
            transcript: Some(file::json(&Value::list(outcome.transcript.clone()))),
            returns: (!outcome.final_vars.is_empty()).then(|| file::fields(&outcome.final_vars).into()),
            errors: super::errors(outcome),
            ..Expectations::default()
        },
        ..Test::default()
    };
    if source.contains("run_id") {
        test.event.insert("run_id".to_owned(), record.trace_id.as_str().into());
    }
    if source.contains("fired_at") && record.started_at_ms != Some(record.fired_at_ms) {
        let offsets = [("unix", 0), ("plus_1h_unix", 3600), ("plus_1d_unix", 86_400), ("plus_7d_unix", 604_800)];
        test.event.extend(
            offsets.map(|(name, offset)| (format!("fired_at_{name}"), (record.fired_at_ms / 1000 + offset).into())),
        );
        test.event.insert("fired_at".to_owned(), record.fired_at_ms.into());
    }
    for effect in record.ops.iter().filter(|op| is_canned(op)) {
        let canned = canned(effect);
        match (canned.op.as_str(), effect.key.contains('/')) {
            ("state_load", false) => test.state = canned.result.as_object().cloned().unwrap_or_default(),
            ("state_save", false) => test.expect.state = canned.with.get("values").cloned(),
            _ => test.effects.push(canned),
        }
    }
    // Branches that ran beside a failure are not reached when all answers come at once.
    if !outcome.errors.is_empty() && source.to_lowercase().contains("parallel") {
        let asked = |it: &CannedEffect| (it.op.clone(), it.with.clone());
        let all: Vec<_> = test.effects.iter().map(asked).collect();
        for canned in test.effects.iter_mut().filter(|it| all.iter().filter(|other| **other == asked(it)).count() == 1)
        {
            canned.times = "any".into();
        }
    }
    Ok(test)
}

/// A child is loaded anew, and the mutation gate says no by itself.
fn is_canned(op: &EffectRecord) -> bool {
    op.duration_us.is_some()
        && op.op_kind != "skill"
        && op.op_kind != "check"
        && op.error.as_ref().is_none_or(|it| it.class != Class::UnconfirmedMutation)
}

fn canned(effect: &EffectRecord) -> CannedEffect {
    let ((op, with), error) = (describe(effect.request.as_ref().unwrap_or(&Value::Null)), effect.error.as_ref());
    CannedEffect {
        op: op.into(),
        with: file::fields(&with),
        result: effect.result.as_ref().map(file::json).unwrap_or_default(),
        error: error.map(|failure| failure.message.clone()),
        class: error.map(|failure| failure.class).filter(|class| *class != Class::Op),
        uncertain: error.is_some_and(|failure| failure.uncertain),
        permanent: error.is_some_and(|it| it.class == Class::Op && !it.uncertain && !it.is_worth_retrying()),
        ..CannedEffect::default()
    }
}

/// The YAML of a test in which a skill must make exactly those of an agent's calls that have these keys.
pub(crate) fn test_of_calls(record: &RunRecord, inputs: &Map, keys: &[&str]) -> Result<String> {
    let of_call = |key: &&str| {
        let (key, inside) = ((*key).to_owned(), format!("{key}/"));
        record.ops.iter().filter(move |op| is_canned(op) && (op.key == key || op.key.starts_with(&inside)))
    };
    let mut effects: Vec<_> = keys.iter().flat_map(of_call).map(canned).collect();
    effects.iter_mut().for_each(|effect| effect.with.retain(|_, value| !value.is_null()));
    let now = record.started_at_ms.and_then(|ms| Timestamp::from_millisecond(ms).ok());
    let test = Test {
        name: format!("run {}", record.trace_id),
        now,
        inputs: file::fields(inputs),
        effects,
        ..Test::default()
    };
    serde_saphyr::to_string(&[&test]).map_err(|error| Error::Storage(error.to_string()))
}
