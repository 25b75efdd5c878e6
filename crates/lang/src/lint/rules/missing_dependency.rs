use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule};
use crate::suggest::excerpt;

pub(super) const RULE: Rule = Rule {
    id: "missing-dependency",
    severity: Severity::Error,
    summary: "A target needs one that does not exist.",
    why: "The words after a target's colon, and those after `needs:`, are the targets that run before it.",
    bad: "fetch:\n    $set N = 3\nshow: fecth\n    emit(text=\"${N}\")\ndefault: show",
    good: "fetch:\n    $set N = 3\nshow: fetch\n    emit(text=\"${N}\")\ndefault: show",
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for target in &facts.skill.targets {
        for need in target.needs.iter().filter(|need| !facts.target_names.contains(need.text.as_str())) {
            let message = format!("`{}` needs `{}`, which is not a target", excerpt(&target.name.text), need.text);
            report.add(need.span, message, facts.mend_target(need, report));
        }
    }
}
