//! Ops as instructions, with data skills inlined.

use std::sync::Arc;

use foldhash::HashMap;

use super::scope::{Scope, Worded};
use crate::failure::{Class, Failure};
use crate::limits;
use crate::tree::{Action, Call, Expr, Op, OpKind, Shell, Skill, Target};

const TELL: &str = "Tell the user";

/// Of blocks and inlined skills together.
const NESTING: usize = 2 * limits::SOURCE_NESTING;

pub(super) struct Step {
    pub(super) sentence: String,
    pub(super) detail: Detail,
}

/// What follows a step's sentence.
pub(super) enum Detail {
    None,
    /// Text to be used exactly as it is.
    Verbatim(String),
    Steps(Vec<Step>),
}

impl Step {
    pub(super) fn new(sentence: impl Into<String>, detail: Detail) -> Self {
        Self { sentence: sentence.into(), detail }
    }

    fn told(&self) -> Option<&str> {
        match &self.detail {
            Detail::Verbatim(text) if self.sentence == TELL => Some(text),
            _ => None,
        }
    }
}

/// One target.
pub(super) struct Stage<'a> {
    pub(super) target: &'a Target,
    pub(super) steps: Vec<Step>,
    pub(super) handler: Option<Vec<Step>>,
}

pub(super) struct Planner<'a> {
    inlined: &'a dyn Fn(&str) -> Option<Arc<Skill>>,
    /// Each name is looked up once, so that one prompt holds one version of it.
    loaded: HashMap<String, Option<Arc<Skill>>>,
    /// The skills that are being inlined, outermost first.
    chain: Vec<String>,
    nesting: usize,
}

impl<'a> Planner<'a> {
    pub(super) fn new(skill: &Skill, inlined: &'a dyn Fn(&str) -> Option<Arc<Skill>>) -> Self {
        let chain = skill.headers.name.iter().map(|name| name.text.to_string()).collect();
        Self { inlined, loaded: HashMap::default(), chain, nesting: 0 }
    }

    /// The targets in the order in which they run.
    pub(super) fn plan<'s>(&mut self, scope: &Scope<'s>) -> Result<Vec<Stage<'s>>, Failure> {
        let mut stages = Vec::new();
        for index in scope.skill.order().targets {
            let target = &scope.skill.targets[index];
            let steps = self.block(scope, &target.body)?;
            let handler = target.handler.as_ref().map(|ops| self.block(scope, ops)).transpose()?;
            stages.push(Stage { target, steps, handler });
        }
        Ok(stages)
    }

    fn block(&mut self, scope: &Scope, ops: &[Op]) -> Result<Vec<Step>, Failure> {
        if self.nesting == NESTING {
            let message = format!("blocks and inlined skills are nested over {NESTING} deep");
            return Err(Failure::new(Class::LimitExceeded, message).remedy("Inline the data skills side by side."));
        }
        self.nesting += 1;
        let mut steps = Vec::new();
        for op in ops {
            self.op(scope, op, &mut steps)?;
        }
        self.nesting -= 1;
        Ok(steps)
    }

    fn op(&mut self, scope: &Scope, op: &Op, steps: &mut Vec<Step>) -> Result<(), Failure> {
        scope.budget.spend(size_of::<Step>())?;
        let step = match &op.kind {
            OpKind::Emit(text) => Step::new(TELL, Detail::Verbatim(scope.content(text)?)),
            OpKind::Fail(message) => {
                Step::new("Stop, and report this error", Detail::Verbatim(scope.content(message)?))
            }
            OpKind::Set { var, value, is_kept } => {
                let kept = if *is_kept {
                    format!(", and if all goes well, keep it for the next time as STATE.{}", var.name)
                } else {
                    String::new()
                };
                Step::new(format!("Set {} to {}{kept}", var.name, scope.expr(value)?), Detail::None)
            }
            OpKind::Append { var, value } => {
                Step::new(format!("Append {} to {}", scope.expr(value)?, var.name), Detail::None)
            }
            OpKind::Foreach { var, items, body, limit } => {
                let at_once = limit
                    .map(|limit| format!(" (up to {limit} at once, with their results in the order of the list)"))
                    .unwrap_or_default();
                let sentence = format!("For each {} in {}{at_once}", var.name, scope.expr(items)?);
                Step::new(sentence, Detail::Steps(self.block(scope, body)?))
            }
            OpKind::If(branches) => {
                for (number, branch) in branches.iter().enumerate() {
                    let sentence = match &branch.condition {
                        Some(condition) if number == 0 => format!("If {}", scope.condition(condition)?),
                        Some(condition) => format!("Otherwise, if {}", scope.condition(condition)?),
                        None => "Otherwise".to_owned(),
                    };
                    steps.push(Step::new(sentence, Detail::Steps(self.block(scope, &branch.body)?)));
                }
                return Ok(());
            }
            OpKind::Call(call) => match &call.action {
                Action::Inline { skill } => self.inline(scope, skill, call)?,
                _ => call_step(scope, call)?,
            },
            OpKind::Invalid { .. } => {
                let line = scope.skill.position(op.span.start).line;
                return Err(Failure::new(Class::Lint, format!("line {line} does not parse")).remedy("Lint the skill."));
            }
        };
        steps.push(step);
        Ok(())
    }

    fn inline(&mut self, scope: &Scope, name: &Expr, call: &Call) -> Result<Step, Failure> {
        let known = name.as_template().map(|name| scope.known_text(name)).transpose()?.flatten();
        let Some(name) = known else { return call_step(scope, call) };
        if let Some(first) = self.chain.iter().position(|outer| *outer == name) {
            let message = format!("data skills inline each other: {} → {name}", self.chain[first..].join(" → "));
            return Err(Failure::new(Class::RecursionDepth, message).remedy("Remove one of these `inline` ops."));
        }
        let Some(data) = self.loaded.entry(name.clone()).or_insert_with(|| (self.inlined)(&name)).clone() else {
            let step = call_step(scope, call)?;
            return Ok(Step::new(step.sentence + ". At present no approved data skill has that name", step.detail));
        };
        scope.budget.spend(data.text.len())?;
        self.chain.push(name.clone());
        let detail = self.data_text(&scope.inlining(&data))?;
        self.chain.pop();
        let sentence = match (&call.bind, &detail) {
            (None, Detail::Verbatim(_)) => TELL.to_owned(),
            (Some(var), Detail::Verbatim(_)) => format!("Set {} to this text", var.name),
            (None, _) => format!("Follow the data skill `{name}`"),
            (Some(var), _) => {
                format!("Set {} to what the data skill `{name}` tells, and keep that to yourself", var.name)
            }
        };
        Ok(Step::new(sentence, detail))
    }

    /// The text of a data skill, or the steps that give it if it is worked out by ops.
    fn data_text(&mut self, scope: &Scope) -> Result<Detail, Failure> {
        let mut steps = Vec::new();
        for stage in self.plan(scope)? {
            let needs_handler = stage.steps.iter().any(|step| step.told().is_none());
            steps.extend(stage.steps);
            let handler = stage.handler.filter(|_| needs_handler);
            steps.extend(handler.map(|ops| Step::new("If one of these steps fails", Detail::Steps(ops))));
        }
        if let Some(template) = &scope.skill.template {
            steps.retain(|step| step.told().is_none());
            steps.push(Step::new(TELL, Detail::Verbatim(scope.text(template)?)));
        }
        let text = steps.iter().map(Step::told).collect::<Option<Vec<_>>>().map(|lines| lines.join("\n"));
        Ok(text.map_or(Detail::Steps(steps), Detail::Verbatim))
    }
}

fn call_step(scope: &Scope, call: &Call) -> Result<Step, Failure> {
    let mut sentence = action(scope, &call.action)?;
    if let Some(timeout) = &call.timeout {
        sentence += &format!(", within {} seconds", scope.content(timeout)?.trim_end_matches('s'));
    }
    if call.retries > 0 {
        sentence += &format!(", trying up to {} more times if it fails", call.retries);
    }
    if let Some(var) = &call.bind {
        sentence += &format!(", and keep the result as {}", var.name);
    }
    if let Some(fallback) = &call.fallback {
        sentence += &format!(" (if that fails or gives nothing, use {})", scope.expr(fallback)?);
    }
    let detail = match &call.action {
        Action::Shell(Shell::Command(words) | Shell::Argv(words)) => Detail::Verbatim(scope.command_line(words)?),
        Action::Shell(Shell::Script(script)) => Detail::Verbatim(scope.text(script)?),
        _ => Detail::None,
    };
    Ok(Step::new(sentence, detail))
}

fn action(scope: &Scope, action: &Action) -> Worded {
    let optional = |words: &str, value: &Option<Expr>| {
        value.as_ref().map(|value| Ok::<_, Failure>(format!(" {words} {}", scope.expr(value)?))).transpose()
    };
    Ok(match action {
        Action::JsonParse(text) => format!("Parse {} as JSON", scope.expr(text)?),
        Action::Shell(Shell::Script(_)) => "Run this bash script".to_owned(),
        Action::Shell(_) => "Run this command".to_owned(),
        Action::FileRead { path, encoding } => {
            format!("Read the file {}{}", scope.expr(path)?, optional("as", encoding)?.unwrap_or_default())
        }
        Action::FileWrite { path, content } => {
            format!("Write {} to the file {}", scope.expr(content)?, scope.expr(path)?)
        }
        Action::Notify { agent, message, options } => format!(
            "Send the agent {}{}{}",
            scope.expr(agent)?,
            optional("the message", message)?.unwrap_or(" all that you have told the user so far".to_owned()),
            scope.arguments(options)?,
        ),
        Action::Http(http) => {
            let method = http
                .method
                .as_ref()
                .map_or_else(|| Ok(http.fixed_method().unwrap_or_default()), |it| scope.text(it))?;
            let body = http.body.as_ref().map(|body| Expr::Quoted(body.clone()));
            let parts = [("with the headers", &http.headers), ("with the JSON", &http.json), ("with the body", &body)];
            let parts =
                parts.into_iter().map(|(words, value)| optional(words, value)).collect::<Result<Vec<_>, _>>()?;
            let check = if http.check { "" } else { ", whatever status it answers" };
            format!(
                "Send an HTTP {method} request to {}{}{check}",
                scope.url(&http.url)?,
                parts.into_iter().flatten().collect::<String>()
            )
        }
        Action::Confirm { message } => format!("Ask the user {}, and go on only if they agree", scope.expr(message)?),
        Action::Inline { skill } => format!("Include the text of the data skill {}", scope.expr(skill)?),
        Action::ExecuteSkill { skill, inputs, arguments } => format!(
            "Run the skill {}{}{}",
            scope.expr(skill)?,
            optional("on the inputs", inputs)?.unwrap_or_default(),
            scope.arguments(arguments)?,
        ),
        Action::Tool(call) => format!("Call the tool `{}`{}", call.label(), scope.arguments(&call.arguments)?),
    })
}
