use std::sync::Arc;

use crate::failure::{Class, Failure};
use crate::lint;
use crate::tree::Skill;

/// A skill whose text has no errors. Only a program can run.
#[derive(Debug)]
pub struct Program {
    skill: Arc<Skill>,
    /// Indices into the skill's targets.
    pub(crate) order: Vec<usize>,
    /// For each slot, whether the skill reads it anywhere, and whether it reads its `.errors`.
    pub(crate) reads: Vec<Reads>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Reads {
    pub(crate) value: bool,
    pub(crate) errors: bool,
}

/// How many findings a failure quotes.
const QUOTED: usize = 5;

impl Program {
    pub fn check(skill: Arc<Skill>) -> Result<Self, Failure> {
        let findings = lint::errors_in_text(&skill);
        if let Some(first) = findings.first() {
            let quote = |it: &lint::Finding| format!("line {}: {} [{}]", it.line, it.message, it.rule);
            let mut lines: Vec<_> = findings.iter().take(QUOTED).map(quote).collect();
            lines.extend((findings.len() > QUOTED).then(|| format!("and {} more", findings.len() - QUOTED)));
            let message = format!("the skill has errors: {}", lines.join("; "));
            return Err(Failure::new(Class::Lint, message).remedy(first.remediation.as_str()));
        }
        let mut reads = vec![Reads::default(); skill.slots.len()];
        skill.each_ref(&mut |reference| {
            let own = (reference.var.slot, reference.path.first());
            for (slot, field) in
                reference.output_slot.map(|slot| (slot, reference.path.get(1))).into_iter().chain([own])
            {
                reads[slot].value = true;
                reads[slot].errors |= field.is_some_and(|field| field == "errors");
            }
        });
        skill.headers.returns.iter().for_each(|var| reads[var.slot].value = true);
        Ok(Self { order: skill.order().targets, skill, reads })
    }

    pub fn skill(&self) -> &Arc<Skill> {
        &self.skill
    }
}
