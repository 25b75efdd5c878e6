use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::parser::continues_name;
use crate::value::Value;

pub(super) const RULE: Rule = Rule {
    id: "vars-space-separated",
    severity: Severity::Warning,
    summary: "A default in `# Vars:` swallows the next declaration.",
    why: "An unquoted default runs to the next comma.",
    bad: example!(["# Vars: TOWN=Bath ZONE=3"] r#"emit(text="${TOWN}")"#),
    good: example!(["# Vars: TOWN=Bath, ZONE=3"] r#"emit(text="${TOWN}")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for input in &facts.skill.headers.inputs {
        let Some(default) = input.default.as_ref().and_then(Value::as_str) else { continue };
        // A default in quotes has lost them, and no longer ends its declaration.
        if !facts.source(input.span).trim_end().ends_with(default) {
            continue;
        }
        let is_name = |word: &&str| word.starts_with(char::is_alphabetic) && word.chars().all(continues_name);
        if let Some(next) =
            default.split_whitespace().skip(1).filter_map(|word| Some(word.split_once('=')?.0)).find(is_name)
        {
            let remedy = format!("Put a comma before `{next}=`, or put the default in quotes.");
            report.add(input.span, format!("`{next}=` is part of the default of `{}`", input.var.name), remedy);
        }
    }
}
