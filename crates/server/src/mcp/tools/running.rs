use std::sync::Arc;

use skillfile_runtime::{Document, Door, Error, Request, Subject};

use super::parameters::{Kind, optional};
use super::{Answer, Call, Nature, Outcome, Tool};

pub(super) const EXECUTE: Tool = Tool {
    name: "execute_skill",
    title: "Run a skill",
    description: "Runs an approved skill by `name`, or tries out `source`, which stops at its first effect unless the \
        operator trusts clients. The answer is in `outputs` and `transcript`; check `errors` and `fallbacks`.",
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
        optional("skill_name", Kind::Text, "The same as `name`."),
    ],
    run: |call| Box::pin(execute(call)),
};

async fn execute(Call { runtime, arguments, caller, .. }: Call<'_>) -> Outcome {
    let (name, alias) = (arguments.text("name"), arguments.text("skill_name"));
    let subject = match (name.or(alias), arguments.text("source")) {
        (Some(name), None) if alias.is_none_or(|alias| alias == name) => Subject::Stored(name.to_owned()),
        (None, Some(source)) => Subject::Source(Document::new(source)),
        _ => return Err(Error::Refused("give either one `name` or a `source`".to_owned())),
    };
    let mechanical = arguments.flag("mechanical");
    let request = Request { subject, inputs: arguments.values("inputs"), door: Door::Mcp, caller, mechanical };
    let finished = runtime.execute(request).await;

    let mut json = Arc::unwrap_or_clone(finished.json);
    json.pop();
    json.push_str(if mechanical { r#","mechanical":true"# } else { r#","mechanical":false"# });
    if let Some(id) = &finished.trace_id {
        json.extend([r#","trace_id":""#, id, "\""]);
    }
    json.push('}');
    Ok(Answer { json, is_error: finished.outcome.stopped_by().is_some() })
}
