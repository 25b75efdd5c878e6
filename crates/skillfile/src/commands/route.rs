//! `route` and `handle`

use std::io::{self, BufRead};

use serde::Serialize;
use skillfile_kinds::routing::Routed;
use skillfile_lang::Value;
use skillfile_lang::filter::shell_quote;
use skillfile_runtime::{Ask, Door, Runtime, Subject};

use super::list::mention_unusable;
use crate::context::Context;
use crate::exit::{Exit, Result};
use crate::output::{self, Stream};
use crate::ran::{Ran, show_calls};
use crate::signals::interruptible;

pub const ROUTE_HELP: &str = "\
It runs nothing, and exits with 0 whether or not it finds a skill. It prints a line of JSON for each request, except on
a terminal.

Examples:
  skillfile route 'weather in Oslo'
  skillfile route --skills ./skills --json - < requests.txt";

pub const HANDLE_HELP: &str = "\
With an input missing, or a mere guess at a skill that can change things, it runs nothing, names the candidate and exits
with 1. A request that matches nothing goes to SKILLSCRIPT_DEFAULT_AGENT, if that is set.

Examples:
  skillfile handle 'weather in Oslo'
  skillfile handle 'show my notes' --user ada --json";

#[derive(clap::Args)]
pub struct Route {
    /// The request, or - for one on each line of stdin
    #[arg(value_name = "TEXT", required = true)]
    words: Vec<String>,
    /// Print JSON on a terminal too
    #[arg(long)]
    json: bool,
    /// Ask for no embedding and no model
    #[arg(long)]
    no_model: bool,
}

impl Route {
    pub async fn run(self, runtime: &Runtime) -> Result {
        if self.words != ["-"] {
            self.route(runtime, self.words.join(" ")).await?;
            mention_unusable(runtime);
            return Ok(Exit::SUCCESS);
        }
        runtime.skills()?;
        mention_unusable(runtime);
        // Nothing else runs meanwhile, so it may block.
        for line in io::BufReader::new(io::stdin()).split(b'\n') {
            let line = line.map_err(|error| Exit::UNEXPECTED.because(format!("cannot read stdin: {error}")))?;
            self.route(runtime, String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim_end().to_owned())
                .await?;
        }
        Ok(Exit::SUCCESS)
    }

    async fn route(&self, runtime: &Runtime, text: String) -> Result<()> {
        let routed = runtime.route(&Ask { may_use_models: !self.no_model, ..Ask::new(text, Door::Cli) }).await?;
        if self.json || !Stream::Out.is_terminal() {
            return output::print(Value::from_serialize(&routed).to_json());
        }
        let mut lines = vec![routed.skill.as_deref().unwrap_or("No skill").to_owned(), format!("  {}", routed.reason)];
        lines.extend(routed.inputs.iter().map(|(name, value)| format!("  {name} = {}", value.to_text())));
        lines.extend(routed.missing.iter().map(|name| format!("  {name} is missing")));
        lines.extend(routed.unserved.iter().map(|rest| format!("  \"{rest}\" is not served")));
        lines.extend(nearest(&routed).map(|nearest| format!("  {nearest}")));
        lines.iter().try_for_each(output::say)
    }
}

fn nearest(routed: &Routed) -> Option<String> {
    let others = routed.candidates.iter().filter(|it| Some(&it.skill) != routed.skill.as_ref()).take(3);
    let others: Vec<_> = others.map(|it| format!("{} ({:.2})", it.skill, it.score)).collect();
    (!others.is_empty()).then(|| format!("Near: {}.", others.join(", ")))
}

#[derive(clap::Args)]
pub struct Handle {
    /// The request
    #[arg(value_name = "TEXT", required = true)]
    words: Vec<String>,
    /// Print the route and the run as JSON
    #[arg(long)]
    json: bool,
    /// Ask for no embedding and no model, and turn to no default agent
    #[arg(long)]
    no_model: bool,
    #[command(flatten)]
    context: Context,
}

#[derive(Serialize)]
struct Handled<'a> {
    #[serde(flatten)]
    routed: &'a Routed,
    executed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a Ran>,
    #[serde(skip_serializing_if = "Option::is_none")]
    held: Option<&'a str>,
}

impl Handle {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let ask = Ask { may_use_models: !self.no_model, ..Ask::new(self.words.join(" "), Door::Cli) };
        let (routed, request) = interruptible(runtime.request_for(&ask)).await??;
        mention_unusable(runtime);
        let request = match request {
            Ok(request) => request,
            Err(reason) if self.json => {
                return output::print_json(&Handled {
                    routed: &routed,
                    executed: false,
                    result: None,
                    held: Some(&reason),
                })
                .map(|()| Exit::FAILURE);
            }
            Err(reason) => {
                return Err(Exit::FAILURE.because(format!("nothing was run. {reason}")).remedy(way_on(&routed)));
            }
        };
        let Subject::Stored(name) = &request.subject else { return Ok(Exit::UNEXPECTED) };
        let entry = runtime.skill(name)?;
        show_calls(runtime, Stream::Err);
        let ran = Ran::run(runtime, request, self.context.read(runtime)).await?;
        if self.json {
            output::print_json(&Handled { routed: &routed, executed: true, result: Some(&ran), held: None })?;
        } else {
            if routed.is_guess && routed.skill.as_ref() == Some(&entry.name) {
                output::note(&format!("Ran `{}` on a guess. {}", entry.name, routed.reason));
            }
            routed.unserved.iter().for_each(|rest| output::warn(&format!("nothing was done about \"{rest}\"")));
            ran.print(&entry.current.skill)?;
            ran.cost().filter(|_| entry.current.kind() == "subagent").into_iter().for_each(|cost| output::note(&cost));
        }
        ran.conclude(runtime, &entry.current.skill, &entry.name).await
    }
}

fn way_on(routed: &Routed) -> String {
    let Some(skill) = &routed.skill else { return nearest(routed).unwrap_or_default() };
    let given = routed.inputs.iter().map(|(name, value)| format!("{name}={}", value.to_text()));
    let inputs = given
        .chain(routed.missing.iter().map(|name| format!("{name}=…")))
        .map(|pair| format!(" --input {}", shell_quote(&pair)));
    format!("If that is the one: skillfile execute {}{}", shell_quote(skill), inputs.collect::<String>())
}
