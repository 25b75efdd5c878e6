use crate::lint::Severity;
use crate::lint::facts::{Facts, Place};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "secret-use-only",
    severity: Severity::Error,
    summary: "A secret stands where its value could be read or kept.",
    why: "A secret may stand only in the arguments of a command, of `http` and of a connector's tool. Anywhere else \
        it could reach the output, a variable, a model or a store.",
    bad: example!(["# Requires: secret.DOOR"] r#"emit(text="The code is {{secret.DOOR}}.")"#),
    good: example!(["# Requires: secret.DOOR"] r#"$ depot.count item="bolt" key="{{secret.DOOR}}" -> N"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    const REMEDY: &str = "Put the marker straight into the op that needs it: an argument of `shell(…)`, `http(…)` or `$ connector.tool`.";
    for (name, place) in &facts.secrets {
        let place = match place {
            Place::WholeWord | Place::Word | Place::Script | Place::ToolArgument => continue,
            Place::Header => "in a header",
            Place::BodyText => "in the body text",
            Place::Condition => "in a condition",
            Place::LoopItems => "in a loop's list",
            Place::FilterArgument => "in a filter's argument",
            Place::Binary => "as the name of a program",
            Place::Elsewhere => "here, where its value could be shown or kept",
        };
        report.add(name.span, format!("the secret `{}` cannot be used {place}", name.text), REMEDY);
    }
    // A default is not a template, so the marker itself would be sent in place of the secret.
    for input in facts.skill.headers.inputs.iter().filter(|input| facts.source(input.span).contains("{{secret.")) {
        report.add(input.span, format!("a secret cannot be the default of `{}`", input.var.name), REMEDY);
    }
}
