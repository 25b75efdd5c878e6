//! Finding the skill for a request in plain words, and turning an agent's run into one.

use serde_json::json;
use skillfile_runtime::{Ask, Door, Handled};

use super::parameters::{Kind, required};
use super::running::{CONTEXT, context, ran};
use super::{Answer, Call, Nature, Outcome, Tool, answer};

pub(super) const ROUTE: Tool = Tool {
    name: "route",
    title: "Find the skill for a request",
    description: "Finds the approved skill for a request in plain words, however many skills there are, and runs nothing. \
        `skill` is null if none is clearly meant; `candidates` has the nearest.",
    nature: Nature::Reads,
    parameters: &[required("text", Kind::Text, "The request, in the user's words.")],
    run: |call| Box::pin(async move { answer(&call.runtime.route(&ask(&call)).await?) }),
};

pub(super) const HANDLE: Tool = Tool {
    name: "handle",
    title: "Serve a request",
    description: "Routes a request and runs its skill; the run is in `result`. With an input missing, or a mere guess at a \
        skill that changes things, `executed` is false: check the candidate, and run it with execute_skill.",
    nature: Nature::Acts,
    parameters: &[required("text", Kind::Text, "The request, in the user's words."), CONTEXT],
    run: |call| Box::pin(handle(call)),
};

pub(super) const CRYSTALLIZE: Tool = Tool {
    name: "crystallize",
    title: "Turn an agent's run into a skill",
    description: "Makes a Draft script skill and its test from a successful run of an agent, so that the next such request \
        needs no model. `flags` has what could not be derived.",
    nature: Nature::Adds,
    parameters: &[
        required("run", Kind::Text, "The run's `trace_id`."),
        required("name", Kind::Text, "For the new skill."),
    ],
    run: |call| Box::pin(crystallize(call)),
};

fn ask(call: &Call<'_>) -> Ask {
    Ask {
        caller: call.caller.clone(),
        context: context(call.arguments),
        ..Ask::new(call.arguments.given("text"), Door::Mcp)
    }
}

async fn handle(call: Call<'_>) -> Outcome {
    let Handled { routed, run } = call.runtime.handle(ask(&call)).await?;
    let mut json = answer(&routed)?.json;
    json.pop();
    let result = run.map(|finished| ran(finished, false));
    match &result {
        Ok(result) => json.extend([r#","executed":true,"result":"#, &result.json, "}"]),
        Err(reason) => json.extend([r#","executed":false,"held":"#, &json!(reason).to_string(), "}"]),
    }
    Ok(Answer { json, is_error: result.is_ok_and(|result| result.is_error) })
}

async fn crystallize(call: Call<'_>) -> Outcome {
    super::history::visible_run(&call, call.arguments.given("run")).await?;
    let Call { runtime, arguments, caller, .. } = call;
    let mut made = json!(runtime.crystallize(arguments.given("run"), arguments.given("name"), caller).await?);
    made["next"] = format!("Ask a person to run `skillfile approve {}`.", arguments.given("name")).into();
    answer(&made)
}
