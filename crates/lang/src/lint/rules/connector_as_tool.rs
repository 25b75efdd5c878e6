use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::span::Span;
use crate::suggest::excerpt;
use crate::tree::Action;

pub(super) const RULE: Rule = Rule {
    id: "connector-as-tool",
    severity: Severity::Error,
    summary: "A call has a word that is no argument, as in `$ connector tool`.",
    why: "A dot joins a connector and its tool, and every value needs a name.",
    bad: example!(r#"$ depot count item="bolt" -> N"#),
    good: example!(r#"$ depot.count item="bolt" -> N"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for (_, action) in facts.actions() {
        let Action::Tool(call) = action else { continue };
        let Some(stray) = call.strays.first() else { continue };
        let (first, word) = (&call.tool.text, excerpt(facts.source(stray.span())));
        if call.arguments.first().is_some_and(|argument| argument.name.span < stray.span()) {
            report.add(
                stray.span(),
                format!("`{word}` has no name"),
                "Write `name=value`, and put a value with spaces in quotes.",
            );
        } else {
            let remedy =
                format!("For a connector's tool, write `$ {first}.{word}`. For an argument, write `name={word}`.");
            let span = Span::new(call.tool.span.start, stray.span().end);
            report.add(span, format!("`{first}` is taken for the tool, and `{word}` is left over"), remedy);
        }
    }
}
