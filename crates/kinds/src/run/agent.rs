//! The agent loop. A model chooses among the tools that the definition lists, within budgets, until it has an answer.

use std::sync::Arc;

use skillfile_lang::body::{CallReport, CallStatus, Callee, Step, World};
use skillfile_lang::budget::Budget;
use skillfile_lang::chat::{Call, CallResult, Conversation, Message, ToolSpec, Turn, legal_names};
use skillfile_lang::effect::Effect;
use skillfile_lang::suggest::excerpt;
use skillfile_lang::{Class, Failure, Map, Text, Value};

use super::given;
use super::tools::{Offered, call};
use crate::context::{clock, language_name};
use crate::definition::{Agent, Definition, ToolRef};
use crate::harness::has_markdown;
use crate::reply::Reply;

/// Of one result, as the model is shown it.
const RESULT_BYTES: usize = 32_000;
const SPEECH_RETRIES: usize = 2;
const SPEECH: &str = "Your answer is read aloud: write plain sentences, with no Markdown, table or code.";

#[derive(Debug, Clone, serde::Serialize)]
pub struct AgentTool {
    /// As its model is shown it.
    #[serde(flatten)]
    pub tool: ToolSpec,
    pub listed_as: Text,
    pub mutates: bool,
}

struct Loop<'a> {
    skill: &'a Definition,
    agent: &'a Agent,
    world: &'a dyn World,
    tools: Vec<Offered>,
    conversation: Arc<Conversation>,
    calls: Vec<CallReport>,
    turns: usize,
    budget: Arc<Budget>,
}

impl Agent {
    pub(super) async fn answer(&self, skill: &Definition, world: &dyn World, inputs: &Map) -> Result<Reply, Failure> {
        if given(inputs, "action").is_some() && !self.dispatch.modules().is_empty() {
            return self.dispatch.answer(skill, world, inputs).await;
        }
        if let Some(reply) = self.dispatch.screen(world, inputs).await? {
            return Ok(reply);
        }
        let task = given(inputs, "task").or_else(|| given(inputs, "text"));
        let task = task.ok_or_else(|| Failure::new(Class::InvalidInput, "the input `task` is missing"))?;
        let tools = self.dispatch.offered(world).await?;
        let mut messages = history(inputs.get("history"));
        messages.push(Message::User(
            given(inputs, "context").map_or_else(|| task.clone(), |more| format!("{task}\n\n{more}").into()),
        ));
        let conversation = Conversation {
            model: self.model.clone(),
            instructions: self.instructions(skill, world),
            tools: shown(&tools),
            messages,
        };
        let mut run = Loop {
            skill,
            agent: self,
            world,
            tools,
            conversation: Arc::new(conversation),
            calls: Vec::new(),
            turns: 0,
            budget: Budget::new(self.max_calls, self.max_tokens, world.budget().cloned()),
        };
        let reply = run.until_answered().await.map_or_else(Reply::from, Reply::success);
        let [input, output] = run.budget.tokens().map(|count| Value::from(count as usize));
        let total = Value::from(run.budget.tokens().iter().sum::<u64>() as usize);
        let calls = run.calls.iter().map(Value::from_serialize);
        let tokens = Value::object([("input", input), ("output", output), ("total", total)]);
        Ok(reply.with("calls", Value::list(calls)).with("tokens", tokens).with("turns", run.turns))
    }

    /// Its tools, with no script run. `described` is the result of the [`Effect::Describe`] for [`Dispatch::wanted`](crate::Dispatch::wanted).
    pub fn catalogue(&self, described: &Value) -> Vec<AgentTool> {
        let tools = self.dispatch.assemble(described, self.dispatch.functions.as_deref());
        let listed = |(own, tool): (&Offered, ToolSpec)| AgentTool {
            tool,
            listed_as: own.spec.name.clone(),
            mutates: own.mutates,
        };
        tools.iter().zip(shown(&tools)).map(listed).collect()
    }

    fn instructions(&self, skill: &Definition, world: &dyn World) -> Text {
        let (context, now) = (world.context(), clock(world.context(), world.started_ms()));
        let field = |name| now.get(name).map(Value::to_text).unwrap_or_default();
        let parts = [
            Some(skill.body.to_string()).filter(|body| !body.is_empty()),
            (!context.locale.is_empty()).then(|| format!("Answer in {}.", language_name(&context.locale))),
            Some(format!("For the user it is {}, {} ({}).", field("weekday"), field("local_time"), field("timezone"))),
            self.speaks.then(|| SPEECH.to_owned()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n").into()
    }
}

/// A connector's tool goes by its own name, unless another has that too.
fn shown(tools: &[Offered]) -> Vec<ToolSpec> {
    fn short(tool: &Offered) -> &str {
        let own = tool.spec.name.split_once('.').filter(|_| matches!(tool.source, ToolRef::Connector(_)));
        own.map_or(&tool.spec.name, |(_, name)| name)
    }
    let is_unique = |tool: &Offered| tools.iter().filter(|other| short(other) == short(tool)).count() == 1;
    let names = legal_names(tools.iter().map(|tool| if is_unique(tool) { short(tool) } else { &tool.spec.name }));
    tools.iter().zip(names).map(|(tool, name)| ToolSpec { name, ..tool.spec.clone() }).collect()
}

/// What was said in earlier exchanges, from `{role, content}` objects. Their calls and results are left out.
fn history(given: Option<&Value>) -> Vec<Message> {
    let read = |message: &Value| {
        let text = message.get("content")?.as_str().filter(|text| !text.is_empty())?.into();
        match message.get("role")?.as_str()? {
            "user" => Some(Message::User(text)),
            "assistant" => Some(Message::Model(Turn { text, ..Turn::default() })),
            _ => None,
        }
    };
    given.and_then(Value::to_list).iter().flat_map(|list| list.items()).filter_map(read).collect()
}

impl Loop<'_> {
    async fn until_answered(&mut self) -> Result<Text, Failure> {
        let mut retries = if self.agent.speaks { SPEECH_RETRIES } else { 0 };
        loop {
            let Some(turn) = self.ask().await? else { return Ok("[the agent's answer]".into()) };
            let is_unspeakable = has_markdown(&turn.text) || turn.text.contains(char::REPLACEMENT_CHARACTER);
            if let Some(fault) = &turn.fault {
                return Err(Failure::op(format!("the model gave no answer: {fault}")));
            } else if turn.calls.is_empty() && turn.text.trim().is_empty() {
                return Err(Failure::op("the model has stalled: it gave neither an answer nor a call"));
            } else if turn.calls.is_empty() && !(is_unspeakable && retries > 0) {
                return Ok(turn.text.trim().into());
            }
            self.budget.check()?;
            let next = if turn.calls.is_empty() {
                retries -= 1;
                Message::User(format!("Say that again. {SPEECH}").into())
            } else {
                Message::Results(self.make_calls(&turn.calls).await?)
            };
            Arc::make_mut(&mut self.conversation).messages.extend([Message::Model(turn), next]);
        }
    }

    /// `None` in a dry run.
    async fn ask(&mut self) -> Result<Option<Turn>, Failure> {
        self.turns += 1;
        let effect = Effect::Chat { turn: self.turns, conversation: self.conversation.clone() };
        let turn = match self.world.perform(Step::at(&format!("turn.{}", self.turns)), &effect).await? {
            Value::Unknown(_) => return Ok(None),
            Value::Text(text) => Turn { text, ..Turn::default() },
            turn => serde_json::from_str(&turn.to_json())
                .map_err(|error| Failure::op(format!("this is no turn of a model: {error}")))?,
        };
        self.budget.count_tokens([turn.input_tokens, turn.output_tokens]);
        Ok(Some(turn))
    }

    /// Those that only read run at once. A change waits for all before it, and all after it wait for that.
    async fn make_calls(&mut self, calls: &[Call]) -> Result<Vec<CallResult>, Failure> {
        let (first, left) = (self.calls.len(), self.budget.take_calls(calls.len()));
        let allowed: Vec<_> = calls.iter().take(left).map(|call| (call, self.find(&call.name))).collect();
        let reads = |tool: Option<usize>| tool.is_none_or(|index| !self.tools[index].mutates);
        let groups: Vec<_> = allowed.chunk_by(|a, b| reads(a.1) && reads(b.1)).collect();
        for group in groups {
            let made =
                group.iter().zip(self.calls.len() + 1..).map(|((call, tool), number)| self.make(number, call, *tool));
            let (reports, stops): (Vec<_>, Vec<_>) = futures_util::future::join_all(made).await.into_iter().unzip();
            self.calls.extend(reports.into_iter().flatten());
            stops.into_iter().flatten().next().map_or(Ok(()), Err)?;
        }
        self.budget.check()?;
        Ok(calls.iter().zip(&self.calls[first..]).map(|(call, report)| result_of(call, report)).collect())
    }

    fn find(&self, name: &str) -> Option<usize> {
        let listed = || self.tools.iter().position(|tool| tool.spec.name == name);
        self.conversation.tools.iter().position(|tool| tool.name == name).or_else(listed)
    }

    /// With the failure that ends the run, if there is one. There is no report of a call that waits for a person.
    async fn make(&self, number: usize, asked: &Call, tool: Option<usize>) -> (Option<CallReport>, Option<Failure>) {
        let (key, tool) = (format!("call.{number}"), tool.map(|index| &self.tools[index]));
        let result = match checked(asked, tool) {
            Ok((tool, arguments)) => call(self.skill, self.world, &key, tool, &arguments, Some(&self.budget)).await,
            Err(cause) => Err(Failure::new(Class::InvalidInput, cause)),
        };
        // If a change may have been made, the model must not try it again.
        let stop = result.as_ref().err().filter(|it| it.class.is_fatal() || it.uncertain).cloned();
        let status = match &result {
            Err(failure) if failure.class == Class::Waiting => return (None, stop),
            Err(failure) if failure.class == Class::Denied => CallStatus::Warning,
            Err(_) => CallStatus::Error,
            Ok(value) if value.get("ok") == Some(&Value::Bool(false)) => CallStatus::Warning,
            Ok(_) => CallStatus::Ok,
        };
        let report = CallReport {
            key,
            tool: tool.map_or_else(|| excerpt(&asked.name).into(), |tool| tool.spec.name.clone()),
            callee: tool.map_or(Callee::Other, Offered::callee),
            arguments: asked.arguments.clone(),
            status,
            error: result.as_ref().err().map(|failure| failure.message.clone()),
            result: result.unwrap_or_default(),
        };
        self.world.report(&report);
        (Some(report), stop)
    }
}

fn checked<'a>(call: &Call, tool: Option<&'a Offered>) -> Result<(&'a Offered, Map), String> {
    let tool = tool.ok_or_else(|| format!("there is no tool `{}`", excerpt(&call.name)))?;
    let mut arguments = match &call.arguments {
        Value::Object(object) => object.fields().clone(),
        blank if blank.is_blank() => Map::default(),
        _ => return Err("the arguments are not a JSON object".to_owned()),
    };
    if tool.schema.misfit(&arguments).is_ok_and(|misfit| misfit.is_some()) {
        // Models send null for what they leave out.
        arguments.retain(|_, value| *value != Value::Null);
    }
    match tool.schema.misfit(&arguments) {
        Ok(Some((path, cause))) => Err(format!("the arguments{path} do not fit: {cause}")),
        _ => Ok((tool, arguments)),
    }
}

fn result_of(call: &Call, report: &CallReport) -> CallResult {
    let mut content = report.error.as_deref().map_or_else(|| report.result.to_text(), Text::from);
    if content.len() > RESULT_BYTES {
        content =
            format!("{}\n[cut: it has {} bytes]", &content[..content.floor_char_boundary(RESULT_BYTES)], content.len())
                .into();
    }
    CallResult { id: call.id.clone(), name: call.name.clone(), content, is_error: report.error.is_some() }
}
