//! `# Key: value` lines.

use super::{Parsed, Parser, syntax};
use crate::effect::seconds;
use crate::limits::BRANCHES;
use crate::span::Span;
use crate::suggest::did_you_mean;
use crate::tree::{
    Caller, Catchup, HeaderLine, Name, Output, OutputKind, Overlap, Status, Template, Trigger, TriggerSource,
};

/// The fields that every result has, beside which the variables of `# Returns:` are placed.
const RESULT_FIELDS: &str = "skill_name final_vars transcript outputs errors target_order fallbacks mechanical trace_id \
    agent_delivery_receipts agent_wake_receipts deadline_exceeded uncertain_effects";

impl Parser<'_> {
    /// At a line that starts with `#`. It stays on that line.
    pub(super) fn header(&mut self) {
        let line = self.rest_of_line();
        let Some(colon) = line.of(self.text).find(':').map(|colon| line.start + colon) else { return };
        let key = self.trimmed(Span::new(line.start + 1, colon));
        let value = self.trimmed(Span::new(colon + 1, line.end));
        let line = HeaderLine { key, value: value.span, span: line };
        let parsed = self.within(value.span, |parser| parser.header_value(&line.key, value));
        self.recover(parsed);
        self.skill.headers.lines.push(line);
    }

    fn header_value(&mut self, key: &Name, value: Name) -> Parsed<()> {
        let lower = value.text.to_lowercase();
        let is_none = matches!(lower.as_str(), "" | "(none)" | "()");
        match key.text.to_ascii_lowercase().as_str() {
            "status" => self.status(key)?,
            "description" => self.skill.headers.description = Some(value.text),
            "event-type" => self.skill.headers.event_type = Some(value.text).filter(|_| !is_none),
            "skill" => {
                self.check_not_reserved(&value, "skill");
                self.skill.headers.name = Some(value).filter(|name| !name.text.is_empty());
            }
            "type" => self.skill.headers.is_data = one_of(&value, "Type", &[("procedural", false), ("data", true)])?,
            "overlap" => {
                let choices = [("skip", Overlap::Skip), ("queue", Overlap::Queue), ("allow", Overlap::Allow)];
                self.skill.headers.overlap = Some(one_of(&value, "Overlap", &choices)?);
            }
            "catchup" => {
                let choices = [("latest", Catchup::Latest), ("none", Catchup::None)];
                self.skill.headers.catchup = one_of(&value, "Catchup", &choices)?;
            }
            "autonomous" => match lower.as_str() {
                "true" | "yes" | "on" | "1" => self.skill.headers.autonomous = true,
                "false" | "no" | "off" | "0" => self.skill.headers.autonomous = false,
                _ => return syntax(value.span, "`# Autonomous:` is `true` or `false`", "Write one of those."),
            },
            "timeout" => self.skill.headers.timeout = Some(self.duration(value.span, "# Timeout:")?),
            "deadline" => self.skill.headers.deadline = Some(self.duration(value.span, "# Deadline:")?),
            "parallel" => self.skill.headers.parallel = Some(branch_count(&value, "# Parallel:")?),
            "onerror" => {
                let remedy = r#"Put an `else:` block after the target, or `(fallback: "…")` after the op."#;
                return syntax(key.span, "there is no `# OnError:` header", remedy);
            }
            _ if is_none => {}
            "vars" => self.vars(),
            "example" => self.skill.headers.examples.push(self.unquoted(value).text),
            "keywords" => {
                let keywords: Vec<_> = self.comma_list(|_| true).into_iter().map(|it| self.unquoted(it).text).collect();
                self.skill.headers.keywords.extend(keywords);
            }
            "invocable-by" => self.each(
                |_| true,
                |parser, entry| {
                    let caller = one_of(&entry, "Invocable-By", &Caller::ALL.map(|it| (it.as_str(), it)))?;
                    parser.skill.headers.invocable_by.push(caller);
                    Ok(())
                },
            ),
            "timezone" => {
                let zone = self.unquoted(value);
                if let Err(near) = crate::cron::check_zone(&zone.text) {
                    let remedy = format!("{near}Write an IANA name, such as `Europe/Madrid` or `UTC`.");
                    return syntax(zone.span, format!("`{}` is not a time zone", zone.text), remedy);
                }
                self.skill.headers.timezone = Some(zone.text);
            }
            "requires" if lower != "none" => self.requires()?,
            "tags" => {
                let tags = self.comma_list(|_| true);
                self.skill.headers.tags.extend(tags.iter().map(|tag| tag.text.to_lowercase()));
            }
            "templates" => {
                let names = self.comma_list(|_| true);
                self.skill.headers.templates.extend(names);
            }
            "returns" => self.each(|_| true, Self::returned),
            "triggers" => self.each(starts_declaration, Self::trigger),
            "output" => self.each(|rest| starts_declaration(rest) || output_kind(rest).is_some(), Self::output),
            _ => {}
        }
        Ok(())
    }

    fn status(&mut self, key: &Name) -> Parsed<()> {
        let word = self.take_while(|letter| !letter.is_whitespace());
        let token = self.trimmed(self.rest_of_line());
        let status = word.text.parse::<Status>().or_else(|message| {
            let near = did_you_mean(&word.text, ["Draft", "Approved", "Disabled"]);
            syntax(word.span, message, format!("{near}A new skill says `# Status: Draft`."))
        })?;
        if std::mem::replace(&mut self.has_status, true) && status != self.skill.headers.status {
            let disabled = [status, self.skill.headers.status].contains(&Status::Disabled);
            self.skill.headers.status = if disabled { Status::Disabled } else { Status::Draft };
            return syntax(key.span, "this contradicts an earlier `# Status:`", "Keep one of them.");
        }
        self.skill.headers.status = status;
        if !token.text.is_empty() {
            if status != Status::Approved {
                return syntax(
                    token.span,
                    format!("nothing follows `{status}`"),
                    "Only `Approved` carries a signature.",
                );
            }
            self.skill.headers.signature = Some(token.text);
        }
        Ok(())
    }

    fn duration(&mut self, span: Span, what: &str) -> Parsed<Template> {
        let template = self.raw_template(span)?;
        self.check_seconds(&template, what).map(|()| template)
    }

    pub(super) fn check_seconds(&self, template: &Template, what: &str) -> Parsed<()> {
        match template.as_fixed() {
            Some(text) if seconds(text).is_none() => syntax(
                template.span,
                format!("`{what}` takes seconds, not `{text}`"),
                "Write a positive number, such as 30.",
            ),
            _ => Ok(()),
        }
    }

    fn returned(&mut self, entry: Name) -> Parsed<()> {
        if self.hyphenated_name().is_none_or(|name| name.span != entry.span) {
            let remedy = "List bare names with commas between them, as in `# Returns: TOTAL, ROWS`.";
            return syntax(entry.span, format!("`{}` is not a variable's name", entry.text), remedy);
        }
        if RESULT_FIELDS.split(' ').any(|field| entry.text == field) {
            return syntax(
                entry.span,
                format!("every result already has a field `{}`", entry.text),
                "Choose another name.",
            );
        }
        let var = self.declare(entry);
        self.skill.headers.returns.push(var);
        Ok(())
    }

    fn trigger(&mut self, entry: Name) -> Parsed<()> {
        const FORMS: &str = "Write `cron: 0 8 * * MON-FRI` or `event: NAME`.";
        let (word, name) = self.declaration();
        let source = match word.text.to_ascii_lowercase().as_str() {
            "cron" => TriggerSource::Cron,
            "event" => TriggerSource::Event,
            _ => return syntax(entry.span, format!("`{}` is not a trigger", entry.text), FORMS),
        };
        match name.map(|name| self.unquoted(name)).filter(|name| !name.text.is_empty()) {
            Some(name) => self.skill.headers.triggers.push(Trigger { source, name }),
            None => return syntax(entry.span, "this trigger is incomplete", FORMS),
        }
        Ok(())
    }

    fn output(&mut self, entry: Name) -> Parsed<()> {
        const FORMS: &str = "The outputs are `text`, `none`, `agent: NAME`, `template: NAME` and `file: PATH`.";
        let (word, target) = self.declaration();
        let Some(kind) = output_kind(&word.text) else {
            let near = did_you_mean(&word.text, OutputKind::ALL.map(OutputKind::as_str));
            return syntax(word.span, format!("`{}` is not a kind of output", word.text), format!("{near}{FORMS}"));
        };
        let target = match (kind, target.map(|target| self.unquoted(target))) {
            (OutputKind::Text | OutputKind::None, None) => None,
            (OutputKind::Text | OutputKind::None, Some(_)) => {
                return syntax(entry.span, format!("nothing follows `{}`", kind.as_str()), FORMS);
            }
            (_, Some(target)) if !target.text.is_empty() => Some(self.raw_template(target.span)?),
            _ => return syntax(entry.span, format!("`{}` needs to say where to", kind.as_str()), FORMS),
        };
        self.skill.headers.outputs.push(Output { kind, target, span: entry.span });
        Ok(())
    }

    /// `word` or `word: rest`.
    fn declaration(&mut self) -> (Name, Option<Name>) {
        let word = self.take_while(|letter| letter != ':');
        (self.trimmed(word.span), self.eat(":").then(|| self.trimmed(self.rest_of_line())))
    }

    /// Parses each entry of a list by itself, so that one bad entry hides no other.
    fn each(&mut self, splits: fn(&str) -> bool, parse: fn(&mut Self, Name) -> Parsed<()>) {
        for entry in self.comma_list(splits) {
            let parsed = self.within(entry.span, |parser| parse(parser, entry));
            self.recover(parsed);
        }
    }

    /// The rest, cut at each comma where `splits` accepts what follows.
    fn comma_list(&self, splits: fn(&str) -> bool) -> Vec<Name> {
        let rest = self.rest();
        let commas = rest.match_indices(',').map(|(at, _)| at).filter(|at| splits(rest[at + 1..].trim_start()));
        let mut start = 0;
        let entries = commas
            .chain([rest.len()])
            .map(|end| self.trimmed(Span::new(self.at + std::mem::replace(&mut start, end + 1), self.at + end)));
        entries.filter(|entry| !entry.text.is_empty()).collect()
    }

    pub(super) fn trimmed(&self, span: Span) -> Name {
        let text = span.of(self.text).trim_start();
        let start = span.end - text.len();
        Name { text: text.trim_end().into(), span: Span::new(start, start + text.trim_end().len()) }
    }

    pub(super) fn unquoted(&self, name: Name) -> Name {
        let inner = ['"', '\''].into_iter().find_map(|quote| name.text.strip_prefix(quote)?.strip_suffix(quote));
        inner
            .map(|text| Name { text: text.into(), span: Span::new(name.span.start + 1, name.span.end - 1) })
            .unwrap_or(name)
    }
}

pub(super) fn branch_count(value: &Name, what: &str) -> Parsed<usize> {
    match value.text.parse() {
        Ok(count @ 1..=BRANCHES) => Ok(count),
        _ => syntax(value.span, format!("`{what}` takes a number from 1 to {BRANCHES}"), "Write one, such as 8."),
    }
}

fn one_of<T: Copy>(value: &Name, key: &str, choices: &[(&str, T)]) -> Parsed<T> {
    if let Some((_, chosen)) = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(&value.text)) {
        return Ok(*chosen);
    }
    let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
    syntax(value.span, format!("`# {key}:` is `{}`", words.join("` or `")), "Write one of those.")
}

fn starts_declaration(rest: &str) -> bool {
    let after = rest.trim_start_matches(|letter: char| letter.is_alphabetic() || letter == '-');
    after.len() < rest.len() && after.trim_start().starts_with(':')
}

/// The kind that `text` starts with, up to a comma.
fn output_kind(text: &str) -> Option<OutputKind> {
    let word = text.split(',').next().unwrap_or_default().trim();
    OutputKind::ALL.into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(word))
}
