//! `agent` and `crystallize`

use std::io::{self, IsTerminal};

use serde::Serialize;
use skillfile_lang::suggest::shortened;
use skillfile_lang::{Map, Value};
use skillfile_runtime::{Door, Entry, Request, Runtime, Subject};

use crate::context::Context;
use crate::exit::{Error, Exit, Result};
use crate::output::table::{self, plain};
use crate::output::{self, BOLD, DIM, Stream, visible, words};
use crate::ran::{Ran, show_calls};
use crate::signals::interruptible;

pub const AGENT_HELP: &str = "\
An agent is a `type: subagent` definition. It has only the tools that it lists. Before one that changes things it asks on a
terminal, and elsewhere exits with 75, unless it is `autonomous: true`. If a budget runs out, it exits with 1.

Examples:
  skillfile agent dns-agent 'Point mail.example.com at 203.0.113.7'
  skillfile agent dns-agent --catalog
  skillfile agent dns-agent                  A conversation, a request on each line";

pub const CRYSTALLIZE_HELP: &str = "\
It needs no model. The skill lands as a Draft, with the run as its test. What could not be derived is marked `# REVIEW:`.

Example:
  skillfile crystallize 0199c3f2 --name point-record";

/// Of a conversation, what the model is reminded of.
const MESSAGES_KEPT: usize = 32;

#[derive(clap::Args)]
pub struct Agent {
    /// A stored agent
    name: String,
    /// What it is to do [default: a conversation]
    task: Vec<String>,
    /// List its tools, and ask no model
    #[arg(long, conflicts_with = "task")]
    catalog: bool,
    /// Print the answer, the calls, the tokens and the run's id as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    context: Context,
}

#[derive(Serialize)]
struct Answer<'a> {
    ok: bool,
    answer: Option<&'a Value>,
    calls: Option<&'a Value>,
    tokens: Option<&'a Value>,
    errors: &'a [skillfile_lang::outcome::RunError],
    trace_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting: Option<&'a skillfile_runtime::Waiting>,
}

impl Agent {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let entry = runtime.skill(&self.name).map_err(|error| Error::from(error).into_failure())?;
        if entry.current.kind() != "subagent" {
            let cause =
                format!("`{}` is a {} skill, and an agent is `type: subagent`", self.name, entry.current.kind());
            return Err(Exit::FAILURE.because(cause).remedy(format!("`skillfile execute {}` runs it.", self.name)));
        }
        if self.catalog {
            return self.show_catalogue(runtime, &entry).await;
        }
        show_calls(runtime, if self.json { Stream::Err } else { Stream::Out });
        if !self.task.is_empty() {
            return self.ask(runtime, &entry, self.task.join(" "), &mut Vec::new()).await;
        }
        let (mut history, mut worst) = (Vec::new(), Exit::SUCCESS);
        loop {
            if io::stdin().is_terminal() {
                Stream::Err.write(&Stream::Err.paint(BOLD, format!("{}> ", visible::line(&self.name))))?;
            }
            let line = interruptible(runtime.blocking(|_| io::stdin().lines().next().transpose())).await?;
            match line
                .map_err(|error| Exit::FAILURE.because(format!("cannot read stdin: {error}")))?
                .as_deref()
                .map(str::trim)
            {
                None | Some("exit" | "quit") => return Ok(worst),
                Some("") => {}
                Some(task) => {
                    worst = Exit(worst.0.max(self.ask(runtime, &entry, task.to_owned(), &mut history).await?.0))
                }
            }
        }
    }

    async fn ask(&self, runtime: &Runtime, entry: &Entry, task: String, history: &mut Vec<Value>) -> Result {
        let mut inputs = Map::from_iter([("task".into(), task.as_str().into())]);
        inputs.extend((!history.is_empty()).then(|| ("history".into(), Value::list(history.clone()))));
        let request = Request {
            subject: Subject::Stored(self.name.clone()),
            inputs,
            door: Door::Cli,
            caller: None,
            mechanical: false,
        };
        let ran = Ran::run(runtime, request, self.context.read(runtime)).await?;
        let (outcome, vars) = (&ran.outcome, &ran.outcome.final_vars);
        if self.json {
            let (ok, trace_id) = (outcome.errors.is_empty() && ran.waiting.is_none(), ran.trace_id.as_deref());
            let (calls, tokens, waiting) = (vars.get("calls"), vars.get("tokens"), ran.waiting.as_ref());
            output::print(
                Value::from_serialize(&Answer {
                    ok,
                    answer: outcome.output(),
                    calls,
                    tokens,
                    errors: &outcome.errors,
                    trace_id,
                    waiting,
                })
                .to_json(),
            )?;
        } else {
            ran.print(&entry.current.skill)?;
            ran.cost().map_or(Ok(()), |cost| Stream::Out.write(&(Stream::Out.paint(DIM, cost) + "\n")))?;
        }
        if let Some(answer) = outcome.output() {
            let said = [("user", task.into()), ("assistant", answer.clone())];
            history.extend(said.map(|(role, content)| Value::object([("role", role.into()), ("content", content)])));
            history.drain(..history.len().saturating_sub(MESSAGES_KEPT));
        }
        ran.conclude(runtime, &entry.current.skill, &self.name).await
    }

    async fn show_catalogue(&self, runtime: &Runtime, entry: &Entry) -> Result {
        let tools = interruptible(runtime.agent_tools(entry)).await??;
        if self.json {
            return output::print_json(&tools).map(|()| Exit::SUCCESS);
        }
        let rows = tools.iter().map(|it| {
            let sentence =
                it.tool.description.split_inclusive(". ").next().unwrap_or_default().trim().replace('\n', " ");
            [
                plain(&it.tool.name),
                plain(if it.mutates { "changes" } else { "reads" }),
                plain(shortened(&sentence, 100)),
            ]
        });
        table::print(["TOOL", "IT", "DESCRIPTION"], rows).map(|()| Exit::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Crystallize {
    /// The id of an agent's successful run
    #[arg(value_name = "RUN")]
    run: String,
    /// For the new skill
    #[arg(long)]
    name: String,
    /// Print what was made as JSON
    #[arg(long)]
    json: bool,
}

impl Crystallize {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let made = interruptible(runtime.crystallize(&self.run, &self.name, None)).await??;
        if self.json {
            return output::print_json(&made).map(|()| Exit::SUCCESS);
        }
        output::print(made.source)?;
        made.flags.iter().for_each(|flag| output::warn(flag));
        let (name, tokens) = (&made.name, words::count(made.tokens as usize, "token"));
        output::say(format!(
            "`{name}` is a Draft. After `skillfile approve {name}`, each such request saves {tokens}."
        ))?;
        Ok(Exit::SUCCESS)
    }
}
