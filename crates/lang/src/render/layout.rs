//! Lays the steps out as Markdown. Text from outside is always indented, so it cannot pass for a step or a heading.

use super::Format;
use super::scope::{Scope, Worded};
use super::steps::{Detail, Stage, Step};
use crate::failure::Failure;
use crate::limits;
use crate::value::Map;

const LEGEND: &str = "Do the steps in order, and stop at one that fails. `${NAME}` stands for an input or a result that \
    you kept, and `${target.output}` for the last result of that target.";

struct Page {
    text: String,
    format: Format,
}

pub(super) fn page(scope: &Scope, inputs: &Map, plan: &[Stage], format: Format) -> Worded {
    let headers = &scope.skill.headers;
    let mut page = Page { text: String::new(), format };
    let title = if format == Format::Prompt { "# Skill:" } else { "#" };
    page.paragraph(&format!("{title} {}", headers.name.as_ref().map_or("(unnamed)", |name| &name.text)))?;
    if let Some(description) = &headers.description {
        page.paragraph(description)?;
    }
    let values = headers.inputs.iter().filter_map(|input| inputs.get_key_value(&input.var.name));
    let inputs: Vec<_> =
        values.map(|(name, value)| Step::new(format!("{name} = {}", value.to_json()), Detail::None)).collect();
    if !inputs.is_empty() {
        page.section("## Inputs", &inputs)?;
    }
    if !plan.is_empty() {
        page.paragraph("## Steps")?;
        page.paragraph(LEGEND)?;
    }
    let waits = scope.skill.waits();
    if let Some(limit) = headers.parallel.filter(|_| !plan.is_empty()) {
        page.paragraph(&format!(
            "Up to {limit} numbered parts may be done at once, each after those that its heading names."
        ))?;
    }
    for (number, Stage { target, steps, handler }) in (1..).zip(plan) {
        let needs: Vec<_> = match waits.get(number - 1) {
            Some((_, earlier)) => earlier.iter().map(|index| scope.skill.targets[*index].name.text.as_str()).collect(),
            None => target.needs.iter().map(|need| need.text.as_str()).collect(),
        };
        let after = if needs.is_empty() { String::new() } else { format!(" (after {})", needs.join(", ")) };
        page.section(&format!("### {number}. {}{after}", target.name.text), steps)?;
        if let Some(handler) = handler {
            let lead = format!("If a step of `{}` fails, do this in place of the rest, and go on:", target.name.text);
            page.section(&lead, handler)?;
        }
    }
    if let Some(template) = &scope.skill.template {
        page.section("## Result", &[Step::new("Answer with this text", Detail::Verbatim(scope.text(template)?))])?;
    }
    page.text.truncate(page.text.trim_end_matches('\n').len());
    Ok(page.text)
}

impl Page {
    fn push(&mut self, text: &str) -> Result<(), Failure> {
        if self.text.len() + text.len() > limits::OUTPUT_BYTES {
            return Err(Failure::too_large("the prompt", limits::OUTPUT_BYTES));
        }
        self.text.push_str(text);
        Ok(())
    }

    fn paragraph(&mut self, text: &str) -> Result<(), Failure> {
        self.push(text)?;
        self.push("\n\n")
    }

    fn section(&mut self, lead: &str, steps: &[Step]) -> Result<(), Failure> {
        self.paragraph(lead)?;
        match self.format {
            Format::Prompt => self.list(steps, "").and_then(|()| self.push("\n")),
            Format::Prose => self.sentences(steps).and_then(|()| self.push("\n\n")),
        }
    }

    /// Each line after the first starts with `margin`.
    fn lines(&mut self, text: &str, margin: &str) -> Result<(), Failure> {
        for (number, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
            if number > 0 {
                self.push("\n")?;
                self.push(if line.is_empty() { margin.trim_end() } else { margin })?;
            }
            self.push(line)?;
        }
        Ok(())
    }

    fn list(&mut self, steps: &[Step], margin: &str) -> Result<(), Failure> {
        let inner = format!("{margin}  ");
        if steps.is_empty() {
            self.push(&format!("{margin}- Do nothing\n"))?;
        }
        for step in steps {
            self.push(&format!("{margin}- "))?;
            self.lines(&step.sentence, &inner)?;
            match &step.detail {
                Detail::None => self.push("\n")?,
                Detail::Verbatim(text) => {
                    let opening = if text.contains(['\n', '\r']) { ":\n" } else { ": " };
                    self.lines(&format!("{opening}{text}"), &format!("{inner}> "))?;
                    self.push("\n")?;
                }
                Detail::Steps(steps) => self.push(":\n").and_then(|()| self.list(steps, &inner))?,
            }
        }
        Ok(())
    }

    fn sentences(&mut self, steps: &[Step]) -> Result<(), Failure> {
        if steps.is_empty() {
            self.push("Do nothing.")?;
        }
        for (number, step) in steps.iter().enumerate() {
            self.push(if number == 0 { "" } else { " " })?;
            self.lines(&step.sentence, "    ")?;
            match &step.detail {
                Detail::None => self.push(".")?,
                Detail::Verbatim(text) => self.lines(&format!(": “{text}”."), "    ")?,
                Detail::Steps(steps) => {
                    self.push(": [")?;
                    self.sentences(steps)?;
                    self.push("]")?;
                }
            }
        }
        Ok(())
    }
}
