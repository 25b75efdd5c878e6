//! Where a rule puts its findings. It bounds the work that a source with very many mistakes can cause.

use super::rule::Rule;
use super::{Finding, Fix};
use crate::span::Span;
use crate::suggest::{did_you_mean, excerpt};
use crate::tree::{Skill, Target};

pub(super) const FINDINGS_PER_RULE: usize = 500;
/// Each one compares a word with every candidate.
pub(super) const SUGGESTIONS_PER_RULE: usize = 20;
/// The distance between two words costs the product of their lengths.
const LONGEST_MISSPELLING: usize = 100;
const NAMES_LISTED: usize = 16;

pub(super) struct Report<'a> {
    rule: &'static Rule,
    skill: &'a Skill,
    findings: &'a mut Vec<Finding>,
    found: usize,
}

impl<'a> Report<'a> {
    pub fn new(rule: &'static Rule, skill: &'a Skill, findings: &'a mut Vec<Finding>) -> Self {
        Self { rule, skill, findings, found: 0 }
    }

    pub fn add(&mut self, span: Span, message: impl Into<String>, remedy: impl Into<String>) {
        self.found += 1;
        if self.found <= FINDINGS_PER_RULE {
            let position = self.skill.position(span.start);
            self.findings.push(Finding {
                rule: self.rule.id,
                severity: self.rule.severity,
                message: message.into(),
                remediation: remedy.into(),
                block: target_at(self.skill, span).map(|target| target.name.text.clone()),
                line: position.line,
                column: position.column,
                span,
                fix: None,
            });
        } else if let Some(last) = self.findings.last_mut().filter(|_| self.found == FINDINGS_PER_RULE + 1) {
            last.remediation.push_str(" This rule has more findings than can be listed.");
        }
    }

    /// For the finding that was just added.
    pub fn fix(&mut self, span: Span, text: impl Into<String>) {
        if let Some(last) = self.findings.last_mut().filter(|_| self.found <= FINDINGS_PER_RULE) {
            last.fix = Some(Fix { span, text: text.into() });
        }
    }

    /// Whether another finding would show, in full or as the note that there are more.
    pub fn has_room(&self) -> bool {
        self.found <= FINDINGS_PER_RULE
    }

    /// "Did you mean `x`? ", or nothing.
    pub fn near<'b>(&self, word: &str, candidates: impl IntoIterator<Item = &'b str>) -> String {
        if self.found < SUGGESTIONS_PER_RULE && word.len() <= LONGEST_MISSPELLING {
            did_you_mean(word, candidates)
        } else {
            String::new()
        }
    }

    /// A suggestion, and then all the choices after `lead`.
    pub fn choices<'b>(&self, word: &str, lead: &str, choices: impl Iterator<Item = &'b str> + Clone) -> String {
        format!("{}{lead} {}.", self.near(word, choices.clone()), listed(choices))
    }
}

pub(super) fn target_at(skill: &Skill, span: Span) -> Option<&Target> {
    let index = skill.targets.partition_point(|target| target.span.end <= span.start);
    skill.targets.get(index).filter(|target| target.span.contains(span.start))
}

/// "`a`, `b`", or "none".
pub(super) fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let mut quoted: Vec<_> = names.by_ref().take(NAMES_LISTED).map(|name| format!("`{}`", excerpt(name))).collect();
    quoted.extend(names.next().map(|_| "and more".to_owned()));
    if quoted.is_empty() { "none".to_owned() } else { quoted.join(", ") }
}
