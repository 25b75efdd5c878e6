use std::sync::Arc;

use serde_json::json;
use skillfile_lang::body::SkillContext;
use skillfile_runtime::{Door, Entry, Error, Finished, Request, Subject};

use super::authoring::subject;
use super::parameters::{Arguments, Kind, Parameter, optional};
use super::{Answer, Call, Nature, Outcome, Tool, answer};

pub(super) const EXECUTE: Tool = Tool {
    name: "execute_skill",
    title: "Run a skill",
    description: "Runs an approved skill by `name`, or tries out `source`, which stops at its first effect unless the \
        operator trusts clients. The answer is in `outputs` and `transcript`; check `errors` and `fallbacks`. \
        At a `confirm` it returns at once, with `status: waiting`.",
    nature: Nature::Acts,
    parameters: &[
        optional("name", Kind::Text, "A stored skill."),
        optional("source", Kind::Text, "A skill's text, instead of `name`. It is not stored."),
        optional("inputs", Kind::Values, "Values for its `# Vars:`, by name."),
        optional(
            "mechanical",
            Kind::Flag,
            "A dry run: says what would happen, and has no effect. It works on a Draft.",
        ),
        CONTEXT,
        optional("skill_name", Kind::Text, "The same as `name`."),
    ],
    run: |call| Box::pin(execute(call)),
};

pub(super) const TEST: Tool = Tool {
    name: "test_skill",
    title: "Test a skill",
    description: "Runs a skill on canned results, with no real effect, and checks what it gives. It works on a Draft. \
        `help(\"testing\")` has the format.",
    nature: Nature::Reads,
    parameters: &[
        optional("name", Kind::Text, "A stored skill, at its newest text."),
        optional("source", Kind::Text, "A skill's text, instead of the stored one."),
        optional("tests", Kind::Text, "A YAML or JSON list of tests. By default, the stored skill's NAME.tests.yaml."),
    ],
    run: |call| Box::pin(test(call)),
};

async fn test(call: Call<'_>) -> Outcome {
    let (runtime, (document, _)) = (call.runtime, subject(&call, Entry::newest).await?);
    let stored = || {
        call.arguments
            .text("name")
            .map(|name| runtime.read_tests(&runtime.tests_of(&runtime.skill(name)?.name)))
            .transpose()
    };
    let tests = call
        .arguments
        .text("tests")
        .map_or_else(|| stored().map(Option::flatten), |tests| Ok(Some(tests.to_owned())))?;
    let tests = tests.ok_or_else(|| Error::Refused("there are no stored tests, so give `tests`".to_owned()))?;
    let results = runtime.test(&document, &tests, None).await?;
    let failed = results.iter().filter(|result| !result.passed).count();
    let summary = answer(&json!({ "passed": results.len() - failed, "failed": failed, "tests": results }))?;
    Ok(Answer { is_error: failed > 0, ..summary })
}

async fn execute(Call { runtime, arguments, caller, .. }: Call<'_>) -> Outcome {
    let (name, alias) = (arguments.text("name"), arguments.text("skill_name"));
    let subject = match (name.or(alias), arguments.text("source")) {
        (Some(name), None) if alias.is_none_or(|alias| alias == name) => Subject::Stored(name.to_owned()),
        (None, Some(source)) => Subject::Source(runtime.document(source)),
        _ => return Err(Error::Refused("give either one `name` or a `source`".to_owned())),
    };
    let mechanical = arguments.flag("mechanical");
    let request = Request { subject, inputs: arguments.values("inputs"), door: Door::Mcp, caller, mechanical };
    Ok(ran(runtime.execute_for(request, context(arguments)).await, mechanical))
}

pub(super) const CONTEXT: Parameter = optional(
    "context",
    Kind::Object(&[
        optional("locale", Kind::Text, "The language of replies, such as `es` or `zh-CN`."),
        optional("timezone", Kind::Text, "Such as `Europe/Madrid`."),
        optional("extras", Kind::Values, "`location`, `preferences`, and whatever the skill reads."),
    ]),
    "About the user, for a skill that is not a script.",
);

/// The user is not among its fields: that is the identity which the caller came under.
pub(super) fn context(arguments: Arguments<'_>) -> SkillContext {
    let given = arguments.object("context");
    let (locale, timezone) = (given.given("locale").into(), given.given("timezone").into());
    SkillContext { locale, timezone, extras: given.values("extras"), ..SkillContext::default() }
}

pub(super) fn ran(finished: Finished, mechanical: bool) -> Answer {
    let mut json = Arc::unwrap_or_clone(finished.json);
    json.pop();
    json.push_str(if mechanical { r#","mechanical":true"# } else { r#","mechanical":false"# });
    if let Some(id) = &finished.trace_id {
        json.extend([r#","trace_id":""#, id, "\""]);
    }
    if let (Some(waiting), Some(id)) = (&finished.waiting, &finished.trace_id) {
        let next = format!("Ask a person to run `skillfile confirm {id}`. run_read then has how the run went on.");
        let fields = json!({ "status": "waiting", "run_id": id, "waiting": waiting, "next": next }).to_string();
        json.extend([",", &fields[1..fields.len() - 1]]);
    }
    json.push('}');
    Answer { json, is_error: finished.outcome.stopped_by().is_some() }
}
