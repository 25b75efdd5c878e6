//! Which names a skill has, and what to do about one that it lacks.

use foldhash::HashSet;

use super::{Facts, Use};
use crate::lint::report::{Report, target_at};
use crate::parser::continues_name;
use crate::tree::{HeaderLine, Name, Ref, Var};

impl<'a> Facts<'a> {
    pub fn is_bound(&self, slot: usize) -> bool {
        self.variables[slot].bound_at.is_some()
    }

    /// A missing `$set` before `$append` is one mistake, which has its own rule.
    pub fn is_declared(&self, slot: usize) -> bool {
        self.is_bound(slot) || self.variables[slot].is_appended_to
    }

    /// The variables that something binds, and `target.output` for each target.
    pub fn bound_names(&self) -> impl Iterator<Item = &'a str> {
        self.skill.slots.iter().enumerate().filter(|(slot, _)| self.is_bound(*slot)).map(|(_, name)| name.as_str())
    }

    /// The references that need a variable which nothing in the skill binds.
    pub fn undeclared(&self) -> impl Iterator<Item = &Use<'a>> {
        let excused = self.names_in_broken_lines();
        self.uses.iter().filter(move |it| {
            let Ref { var, output_slot, .. } = it.reference;
            let is_known = self.is_declared(var.slot) || output_slot.is_some_and(|slot| self.is_bound(slot));
            !is_known && !self.skill.headers.is_data && it.needs_a_value() && !excused.contains(var.name.as_str())
        })
    }

    /// Words that may have been declarations, had their lines parsed.
    pub fn names_in_broken_lines(&self) -> HashSet<&'a str> {
        let problems = self.skill.problems.iter().map(|problem| problem.span);
        let mut spans: Vec<_> = problems.filter(|span| target_at(self.skill, *span).is_none()).collect();
        if !spans.is_empty() {
            let declares = |line: &&HeaderLine| line.is("Vars") || line.is("Requires");
            spans.extend(self.skill.headers.lines.iter().filter(declares).map(|line| line.value));
        }
        let words = |span| self.source(span).split(|letter| !continues_name(letter));
        spans.into_iter().flat_map(words).collect()
    }

    pub fn mend_variable(&self, var: &Var, report: &Report) -> String {
        let name = var.name.as_str();
        if self.target_names.contains(name) {
            return format!("For the result of that target, write `${{{name}.output}}`.");
        }
        if name == "secret" {
            return "A secret is written `{{secret.NAME}}`.".to_owned();
        }
        let near = report.near(name, self.bound_names().map(|it| it.strip_suffix(".output").unwrap_or(it)));
        format!("{near}Declare it with `# Vars: {name}`, or bind it with `$set {name} = …` or `-> {name}`.")
    }

    pub fn mend_target(&self, name: &Name, report: &Report) -> String {
        if report.has_room() && self.skill.bare_labels.iter().any(|label| label.text == name.text) {
            return format!("Indent its ops under `{}:`; without them that line is body text.", name.text);
        }
        report.choices(&name.text, "The targets:", self.skill.targets.iter().map(|target| target.name.text.as_str()))
    }
}
