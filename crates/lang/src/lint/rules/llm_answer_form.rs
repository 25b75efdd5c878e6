use crate::builtin::Builtin;
use crate::lint::Severity;
use crate::lint::arguments::{argument, calls_of};
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Expr;

pub(super) const RULE: Rule = Rule {
    id: "llm-answer-form",
    severity: Severity::Error,
    summary: "`choices=` or `schema=` of `llm` is malformed.",
    why: "`choices=` is a list and `schema=` a JSON Schema, and a call has one of them at most.",
    bad: example!(r#"$ llm prompt="Is it urgent?" choices="yes, no" -> ANSWER"#),
    good: example!(r#"$ llm prompt="Is it urgent?" choices=["yes", "no"] -> ANSWER"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for call in calls_of(facts, Builtin::Llm) {
        let is_word = |expr: &Expr| expr.as_fixed().is_some_and(|text| !text.trim_start().starts_with(['[', '{']));
        match (argument(call, "choices").map(|it| &it.value), argument(call, "schema").map(|it| &it.value)) {
            (Some(_), Some(schema)) => report.add(schema.span(), "`llm` takes `choices=` or `schema=`", "Remove one."),
            (Some(choices), _)
                if is_word(choices)
                    || matches!(choices, Expr::Object(..))
                    || matches!(choices, Expr::List(all, _) if all.is_empty()) =>
            {
                report.add(choices.span(), "`choices=` takes a list of answers", r#"Write `choices=["yes", "no"]`."#);
            }
            (_, Some(schema)) if is_word(schema) || matches!(schema, Expr::List(..)) => {
                report.add(
                    schema.span(),
                    "`schema=` takes a JSON Schema",
                    r#"Write `schema={"type": "object", "properties": {…}}`."#,
                );
            }
            _ => {}
        }
    }
}
