use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::{Expr, OpKind, Part, Template};

pub(super) const RULE: Rule = Rule {
    id: "no-arithmetic",
    severity: Severity::Warning,
    summary: "`$set` is given what looks like a calculation.",
    why: "The language has no arithmetic: the result is text such as `3 + 1`.",
    bad: example!("$set TOTAL = 0", "foreach ITEM in [bolt, nut]:", "    $set TOTAL = ${TOTAL} + 1"),
    good: example!("$set ITEMS = [bolt, nut]", "$set TOTAL = ${ITEMS|length}"),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for op in &facts.ops {
        let OpKind::Set { var, value } = &op.kind else { continue };
        let Some(template) = value.as_template().filter(|template| is_calculation(template)) else { continue };
        // Quotes say that text is meant, unless the variable feeds on itself.
        let reads_itself = template.parts.iter().any(|part| matches!(part, Part::Ref(it) if it.var.slot == var.slot));
        if reads_itself || matches!(value, Expr::Bare(_)) {
            let remedy = "To count, `$append` to a list and take its `|length`. Have a tool do other sums. \
                If you mean this text, put it in quotes.";
            report.add(template.span, format!("there is no arithmetic, so `{}` becomes text", var.name), remedy);
        }
    }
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
