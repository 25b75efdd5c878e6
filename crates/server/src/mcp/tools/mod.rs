//! The tools. Each is a thin adapter over the runtime, with Skillscript's name, arguments and JSON.

mod authoring;
mod capabilities;
mod catalogue;
mod history;
mod inbox;
mod parameters;
mod routing;
mod running;
pub(super) mod tagged;
mod triggers;

use std::pin::Pin;

use parameters::{Arguments, Parameter};
use serde::Serialize;
use serde_json::json;
use skillfile_lang::Value;
use skillfile_lang::suggest::{did_you_mean, excerpt};
use skillfile_runtime::{Error, Runtime};

use super::{Envelope, Fault, Mcp};
use crate::Mode;

const TOOLS: [&Tool; 24] = [
    &authoring::HELP,
    &catalogue::LIST,
    &catalogue::PREFLIGHT,
    &catalogue::READ,
    &running::EXECUTE,
    &routing::ROUTE,
    &routing::HANDLE,
    &routing::CRYSTALLIZE,
    &authoring::LINT,
    &running::TEST,
    &authoring::COMPILE,
    &authoring::WRITE,
    &authoring::STATUS,
    &capabilities::CAPABILITIES,
    &history::RUN,
    &history::DATA_READ,
    &history::HEALTH,
    &history::BLOCKED,
    &triggers::LIST,
    &triggers::REGISTER,
    &triggers::UNREGISTER,
    &triggers::SET_ENABLED,
    &inbox::READ,
    &inbox::ACKNOWLEDGE,
];

struct Tool {
    name: &'static str,
    title: &'static str,
    description: &'static str,
    nature: Nature,
    parameters: &'static [Parameter],
    run: for<'a> fn(Call<'a>) -> Pin<Box<dyn Future<Output = Outcome> + Send + 'a>>,
}

/// What the annotations say.
#[derive(Clone, Copy, PartialEq)]
enum Nature {
    Reads,
    /// It changes nothing, and may look outside.
    Observes,
    /// It loses nothing, since every version is kept.
    Adds,
    /// It stops something that was running or set up.
    Stops,
    /// Whatever a skill does.
    Acts,
}

impl Nature {
    fn annotations(self) -> serde_json::Value {
        json!({
            "readOnlyHint": matches!(self, Self::Reads | Self::Observes),
            "destructiveHint": matches!(self, Self::Stops | Self::Acts),
            "idempotentHint": self != Self::Acts,
            "openWorldHint": matches!(self, Self::Observes | Self::Acts),
        })
    }
}

struct Call<'a> {
    runtime: &'a Runtime,
    mode: Mode,
    arguments: Arguments<'a>,
    caller: Option<String>,
    /// It came over HTTP.
    is_remote: bool,
}

type Outcome = Result<Answer, Error>;

pub(super) struct Answer {
    json: String,
    is_error: bool,
}

fn answer(result: &impl Serialize) -> Outcome {
    let json = serde_json::to_string(result).map_err(|error| Error::Storage(error.to_string()))?;
    Ok(Answer { json, is_error: false })
}

impl From<Error> for Answer {
    fn from(error: Error) -> Self {
        let result = match &error {
            Error::Lint(findings) => json!({
                "error": "the skill has lint errors, so nothing was changed",
                "diagnostics": authoring::diagnostics(findings),
            }),
            other => json!({ "error": other.to_string() }),
        };
        Self { json: result.to_string(), is_error: true }
    }
}

impl Answer {
    /// Most revisions take only an object as structured content, so anything else is put under `result`.
    pub(super) fn write(&self, structured: bool, out: &mut Vec<u8>) {
        out.reserve(self.json.len() * (1 + usize::from(structured)) + self.json.len() / 4 + 256);
        out.extend_from_slice(br#""content":[{"type":"text","text":"#);
        // Writing to memory cannot fail.
        let _ = serde_json::to_writer(&mut *out, &self.json);
        out.extend_from_slice(if self.is_error { br#"}],"isError":true"# } else { br#"}],"isError":false"# });
        if structured {
            let (before, after) = if self.json.starts_with('{') { ("", "") } else { (r#"{"result":"#, "}") };
            [r#","structuredContent":"#, before, &self.json, after]
                .iter()
                .for_each(|it| out.extend_from_slice(it.as_bytes()));
        }
    }
}

pub(super) async fn call(
    mcp: &Mcp,
    name: &str,
    arguments: Option<&Value>,
    envelope: &Envelope,
) -> Result<Answer, Fault> {
    let Some(tool) = TOOLS.iter().find(|tool| tool.name == name) else {
        if let Some(skill) = tagged::skill(&mcp.runtime, name).await? {
            return Ok(Box::pin(tagged::call(&mcp.runtime, &skill, arguments, envelope.caller.clone())).await);
        }
        let near = did_you_mean(name, TOOLS.map(|tool| tool.name));
        let message = format!("there is no tool `{}`. {near}A skill is run with execute_skill.", excerpt(name));
        return Err(Fault::new(200, Fault::INVALID_PARAMS, message));
    };
    let arguments = match Arguments::check(tool.name, tool.parameters, arguments) {
        Ok(arguments) => arguments,
        Err(message) => return Ok(Error::Refused(message).into()),
    };
    let call = Call {
        runtime: &mcp.runtime,
        mode: mcp.mode,
        arguments,
        caller: envelope.caller.clone(),
        is_remote: envelope.headers.is_some(),
    };
    Ok((tool.run)(call).await.unwrap_or_else(Answer::from))
}

pub(super) fn descriptions() -> Vec<serde_json::Value> {
    let describe = |tool: &Tool| {
        json!({
            "name": tool.name,
            "title": tool.title,
            "description": tool.description,
            "inputSchema": parameters::schema(tool.parameters),
            "annotations": tool.nature.annotations(),
        })
    };
    TOOLS.into_iter().map(describe).collect()
}
