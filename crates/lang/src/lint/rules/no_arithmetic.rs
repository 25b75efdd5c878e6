use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::{Expr, OpKind, Part, Template};

pub(super) const RULE: Rule = Rule {
    id: "no-arithmetic",
    severity: Severity::Warning,
    summary: "`$set` is given what looks like a calculation.",
    why: "The language has no operators: the result is text such as `3 + 1`. There are `|add`, `|sum`, `|min` and `|max`.",
    bad: example!("$set TOTAL = 0", "foreach ITEM in [bolt, nut]:", "    $set TOTAL = ${TOTAL} + 1"),
    good: example!("$set TOTAL = 0", "foreach ITEM in [bolt, nut]:", r#"    $set TOTAL = ${TOTAL|add:"1"}"#),
    check: Check::Text(check),
};

const ADD: &str = r#"Add with `${N|add:"1"}` or `${LIST|sum}`, and have a tool do other arithmetic."#;

fn check(facts: &Facts, report: &mut Report) {
    for op in &facts.ops {
        let OpKind::Set { var, value, is_kept } = &op.kind else { continue };
        let Some(template) = value.as_template() else { continue };
        // Quotes say that text is meant, unless the variable feeds on itself.
        let reads_itself = template.parts.iter().any(|part| matches!(part, Part::Ref(it) if it.var.slot == var.slot));
        let is_bare = matches!(value, Expr::Bare(_));
        let way = if is_calculation(template) && (reads_itself || is_bare) {
            let scope = if *is_kept { " scope=skill-local" } else { "" };
            Some(
                with_add(facts, template)
                    .map_or(ADD.to_owned(), |sum| format!("Write `$set {} = {sum}{scope}`.", var.name)),
            )
        } else {
            other_expression(&var.name, template).filter(|_| is_bare).map(str::to_owned)
        };
        if let Some(way) = way {
            let remedy = format!("{way} If you mean this text, put it in quotes.");
            report.add(template.span, format!("there is no arithmetic, so `{}` becomes text", var.name), remedy);
        }
    }
}

/// The way to write what another language would have as an expression.
fn other_expression(name: &str, template: &Template) -> Option<&'static str> {
    let operator = |text: &str| text.split_whitespace().next().unwrap_or_default().to_owned();
    match template.parts.as_slice() {
        [Part::Text(text), ..]
            if text.split_once(' ').is_some_and(|(first, rest)| {
                first == name && matches!(operator(rest).as_str(), "+" | "-" | "*" | "/")
            }) =>
        {
            Some(ADD)
        }
        [Part::Text(call), Part::Ref(_), .., Part::Text(end)]
            if end.ends_with(')')
                && call
                    .strip_suffix('(')
                    .is_some_and(|it| !it.is_empty() && it.chars().all(|it| it.is_ascii_lowercase() || it == '_')) =>
        {
            Some("There are no functions; use a filter, as in `${LIST|length}`.")
        }
        [Part::Ref(_), Part::Text(rest), ..] if rest.starts_with(" + [") => Some("Add to a list with `$append`."),
        [Part::Ref(_), Part::Text(rest), ..]
            if matches!(operator(rest).as_str(), "==" | "!=" | "<" | "<=" | ">" | ">=") =>
        {
            Some("Compare in an `if`, and set the variable in its branches.")
        }
        _ => None,
    }
}

/// `${A} + 1` or `${A} - ${B}`, written with the filter.
fn with_add(facts: &Facts, template: &Template) -> Option<String> {
    let (Part::Ref(first), written) = (template.parts.first()?, facts.skill.spell(template)) else { return None };
    let (start, rest) = written.split_at_checked(first.span.range().len())?;
    let (operator, operand) = rest.trim_start().split_at_checked(1)?;
    let is_one = template.parts.len() <= 3 && !operand.contains(['+', '*', '/', '%', '(']) && !operand.contains(" - ");
    let sign = [("+", ""), ("-", "-")].into_iter().find(|it| it.0 == operator && is_one)?.1;
    Some(format!(r#"{}|add:"{sign}{}"}}"#, start.strip_suffix('}')?, operand.trim()))
}

/// References and numbers with an operator between them. `-`, `/` and `%` count only between spaces,
/// because they are also at home in dates, paths and percentages.
fn is_calculation(template: &Template) -> bool {
    let ends_with_operand = match template.parts.last() {
        Some(Part::Text(last)) => last.ends_with(|letter: char| letter.is_ascii_digit() || letter == ')'),
        _ => true,
    };
    template.parts.len() > 1
        && ends_with_operand
        && template
            .texts()
            .all(|text| text.chars().all(|letter| letter.is_ascii_digit() || " .()+-*/%".contains(letter)))
        && template.texts().any(|text| ["+", "*", " - ", " / ", " % "].iter().any(|operator| text.contains(operator)))
}
