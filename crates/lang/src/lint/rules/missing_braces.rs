use foldhash::HashSet;

use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::parser::continues_name;
use crate::tree::{Action, Template};

pub(super) const RULE: Rule = Rule {
    id: "missing-braces",
    severity: Severity::Warning,
    summary: "A variable's name stands without `${…}`.",
    why: "`NAME`, `$NAME` and `{{NAME}}` are plain text. Only `${NAME}` gives the value.",
    bad: example!("$set CITY = Oslo", "emit(text=CITY)"),
    good: example!("$set CITY = Oslo", "emit(text=${CITY})"),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let bound: HashSet<&str> = facts.bound_names().collect();
    let mut inspect = |template: &Template, dollar_is_ours: bool| {
        // A lower-case word without quotes is far more often meant as text.
        let is_bare = |word: &&str| facts.source(template.span) == *word && !word.contains(char::is_lowercase);
        let bare = template.as_fixed().filter(is_bare).map(|word| word.split('.').next().unwrap_or(word));
        let marked = template.texts().filter(|text| text.contains(['$', '{'])).flat_map(|text| {
            let after_dollar = text.split('$').skip(1).filter(move |_| dollar_is_ours);
            after_dollar.chain(text.split("{{").skip(1).map(str::trim_start)).map(first_word)
        });
        if let Some(name) = bare.into_iter().chain(marked).find(|name| bound.contains(name)) {
            let remedy = format!("For its value, write `${{{name}}}`.");
            report.add(template.span, format!("`{name}` is only text here, not the variable"), remedy);
        }
    };
    for op in &facts.ops {
        let is_shell = op.as_call().is_some_and(|call| matches!(call.action, Action::Shell(_)));
        op.each_template(&mut |template| inspect(template, !is_shell));
    }
    facts.skill.template.iter().for_each(|body| inspect(body, true));
}

fn first_word(text: &str) -> &str {
    text.split(|letter| !continues_name(letter)).next().unwrap_or(text)
}
