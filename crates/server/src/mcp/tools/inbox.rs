//! Messages that skills have left for agents.

use serde_json::json;
use skillfile_runtime::Error;

use super::parameters::{Kind, TEXTS, optional, required};
use super::{Call, Nature, Outcome, Tool, answer};

pub(super) const READ: Tool = Tool {
    name: "inbox_read",
    title: "Read an inbox",
    description: "The messages that skills have sent to an agent, oldest first. Each stays until inbox_ack has its `id`.",
    nature: Nature::Reads,
    parameters: &[required("agent", Kind::Text, ""), optional("limit", Kind::Integer, "20 by default.")],
    run: |call| Box::pin(read(call)),
};

pub(super) const ACKNOWLEDGE: Tool = Tool {
    name: "inbox_ack",
    title: "Mark messages as read",
    description: "Takes messages out of an agent's inbox, once they have been dealt with.",
    nature: Nature::Stops,
    parameters: &[required("agent", Kind::Text, ""), required("ids", TEXTS, "")],
    run: |call| Box::pin(acknowledge(call)),
};

/// Where callers have identities, an inbox is its owner's alone.
fn agent(call: &Call<'_>) -> Result<String, Error> {
    let agent = call.arguments.given("agent");
    let is_own = |caller: &str| agent.strip_prefix(caller).is_some_and(|rest| rest.is_empty() || rest.starts_with('@'));
    match call.runtime.settings().caller_identity_header.as_ref().filter(|_| call.is_remote) {
        Some(header) if !call.caller.as_deref().is_some_and(is_own) => {
            Err(Error::Refused(format!("only a caller whose `{header}` is that agent may use its inbox")))
        }
        _ => Ok(agent.to_owned()),
    }
}

async fn read(call: Call<'_>) -> Outcome {
    let (agent, limit) = (agent(&call)?, call.arguments.limit("limit", 20));
    answer(&call.runtime.blocking(move |runtime| runtime.inbox(&agent, limit)).await?)
}

async fn acknowledge(call: Call<'_>) -> Outcome {
    answer(&json!({ "acknowledged": call.runtime.acknowledge(&agent(&call)?, call.arguments.texts("ids")).await? }))
}
