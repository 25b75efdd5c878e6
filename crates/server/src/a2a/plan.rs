//! What becomes of a message: a run, a question, or nothing.

use skillfile_kinds::routing::{Plan, Routed};
use skillfile_lang::Map;
use skillfile_runtime::{Ask, Door, Request, Result, Runtime, Subject};

use super::message::Message;

pub(super) enum Next {
    Run(Request),
    /// For the inputs that this skill still needs.
    Ask(Box<Routed>, String),
    Reject(String),
}

fn ask(message: &Message, caller: Option<String>) -> Ask {
    Ask { caller, ..Ask::new(&message.text, Door::A2a) }
}

pub(super) async fn first(runtime: &Runtime, message: Message, caller: Option<String>) -> Result<Next> {
    let ask = ask(&message, caller);
    Ok(match runtime.request_for(&ask).await? {
        (_, Ok(request)) if message.inputs.is_empty() => Next::Run(request),
        // The default agent.
        (Routed { skill: None, .. }, Ok(mut request)) => {
            request.inputs.extend(message.inputs);
            Next::Run(request)
        }
        (routed, _) => complete(runtime, routed, message.inputs, ask.caller).await,
    })
}

/// An answer gives inputs to the skill that `asked`, and never leads to another.
pub(super) async fn further(
    runtime: &Runtime,
    asked: Routed,
    message: Message,
    caller: Option<String>,
) -> Result<Next> {
    let ask = Ask { may_use_models: false, ..ask(&message, caller) };
    let (again, words) = (runtime.route(&ask).await?, message.text.trim());
    let mut inputs = Map::default();
    if again.skill == asked.skill && !again.is_guess {
        inputs = again.inputs;
    } else if let ([only], false) = (&asked.missing[..], words.is_empty()) {
        // That these words are the value is a guess: they may as well be "never mind".
        if !runtime.may_change(asked.skill.as_deref().unwrap_or_default(), None).await {
            inputs.insert(only.clone(), words.into());
        }
    }
    inputs.extend(message.inputs);
    Ok(complete(runtime, asked, inputs, ask.caller).await)
}

/// It decides anew, since an input can turn a query into a change.
async fn complete(runtime: &Runtime, mut routed: Routed, inputs: Map, caller: Option<String>) -> Next {
    routed.missing.retain(|name| !inputs.contains_key(name));
    routed.inputs.extend(inputs);
    let name = routed.skill.as_deref().unwrap_or_default().to_owned();
    let is_risky = routed.is_guess && runtime.may_change(&name, Some(&routed.inputs)).await;
    if is_risky {
        // No answer could make it run, so it asks for none.
        routed.missing.clear();
    }
    match routed.decide(|| is_risky) {
        Plan::Hold(reason) if routed.missing.is_empty() => Next::Reject(reason),
        Plan::Hold(reason) => {
            Next::Ask(Box::new(routed), format!("{reason} Answer with a data part that has each by its name."))
        }
        Plan::Run => Next::Run(Request {
            subject: Subject::Stored(name),
            inputs: routed.inputs,
            door: Door::A2a,
            caller,
            mechanical: false,
        }),
    }
}
