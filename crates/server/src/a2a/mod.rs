//! A2A as JSON-RPC. A message goes through the router to a published skill, and its task is that skill's run.

mod card;
mod message;
mod plan;
mod report;
mod tasks;

use std::sync::Arc;

pub(crate) use card::{CARD_PATHS, card};
use message::Message;
use serde_json::json;
use skillfile_lang::Value;
use skillfile_lang::suggest::excerpt;
pub(crate) use tasks::Tasks;
use tokio::sync::watch;

use crate::mcp::{Fault, Reply};

pub(crate) const PATH: &str = "/a2a";

const NO_TASK: i32 = -32001;
const NOT_CANCELABLE: i32 = -32002;
const NO_PUSH: i32 = -32003;
const UNSUPPORTED: i32 = -32004;
const CONTENT_TYPE: i32 = -32005;
const UNSUPPORTED_VERSION: i32 = -32009;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Version {
    V0_3,
    V1,
}

impl Version {
    /// Of the header `A2A-Version`, in which a patch number means nothing.
    pub(crate) fn parse(header: Option<&str>) -> Option<Self> {
        match header.unwrap_or_default().split('.').take(2).collect::<Vec<_>>()[..] {
            [""] | ["0", "3"] => Some(Self::V0_3),
            ["1"] | ["1", "0"] => Some(Self::V1),
            _ => None,
        }
    }
}

/// What the transport knows of a request.
pub(crate) struct Call {
    pub(crate) version: Option<String>,
    pub(crate) caller: Option<String>,
    /// What a message starts goes on until this, whether or not its sender waits.
    pub(crate) interrupt: watch::Receiver<bool>,
}

fn fault(code: i32, message: impl Into<String>) -> Fault {
    Fault::new(200, code, message)
}

fn no_push() -> Fault {
    fault(NO_PUSH, "this agent sends no push notifications; ask for the task instead")
}

pub(crate) async fn answer(tasks: &Arc<Tasks>, request: &Value, call: Call) -> Reply {
    let (Some(id @ (Value::Text(_) | Value::Number(_))), Some(method)) =
        (request.get("id"), request.get("method").and_then(Value::as_str))
    else {
        return Fault::malformed().reply(request.get("id").unwrap_or(&Value::Null));
    };
    match result(tasks, method, request.get("params").unwrap_or(&Value::Null), call).await {
        Ok(result) => {
            Reply { status: 200, json: json!({ "jsonrpc": "2.0", "id": id, "result": result }).to_string().into() }
        }
        Err(fault) => fault.reply(id),
    }
}

async fn result(tasks: &Arc<Tasks>, method: &str, params: &Value, call: Call) -> Result<serde_json::Value, Fault> {
    if Version::parse(call.version.as_deref()).is_none() {
        let asked = excerpt(call.version.as_deref().unwrap_or_default());
        return Err(fault(UNSUPPORTED_VERSION, format!("A2A `{asked}` is not supported; 1.0 and 0.3 are")));
    }
    // The versions share no method's name, so the answer can be in the form that its caller reads, header or not.
    let version = if method.contains('/') { Version::V0_3 } else { Version::V1 };
    let id = || message::required(params, "id");
    match method {
        "SendMessage" | "message/send" => {
            let task = tasks.send(Message::read(params)?, call).await?.to_json(version);
            Ok(if version == Version::V1 { json!({ "task": task }) } else { task })
        }
        "GetTask" | "tasks/get" => Ok(tasks.get(id()?, call.caller.as_deref()).await?.to_json(version)),
        "CancelTask" | "tasks/cancel" => Ok(tasks.cancel(id()?, call.caller.as_deref()).await?.to_json(version)),
        "SendStreamingMessage"
        | "message/stream"
        | "SubscribeToTask"
        | "tasks/resubscribe"
        | "ListTasks"
        | "GetExtendedAgentCard"
        | "agent/getAuthenticatedExtendedCard" => {
            Err(fault(UNSUPPORTED, format!("`{method}` is not offered; SendMessage, GetTask and CancelTask are")))
        }
        _ if method.contains("PushNotificationConfig") || method.starts_with("tasks/pushNotificationConfig/") => {
            Err(no_push())
        }
        _ => Err(Fault::no_method(200, method)),
    }
}
