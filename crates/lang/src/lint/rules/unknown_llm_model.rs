use crate::builtin::Builtin;
use crate::lint::Severity;
use crate::lint::arguments::{argument, calls_of};
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Argument;

pub(super) const RULE: Rule = Rule {
    id: "unknown-llm-model",
    severity: Severity::Warning,
    summary: "`llm` asks for a model that the provider does not list.",
    why: "The provider will most likely refuse the call.",
    bad: example!(r#"$ llm prompt="Name a colour." model="smal" -> ANSWER"#),
    good: example!(r#"$ llm prompt="Name a colour." model="small" -> ANSWER"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for Argument { value, .. } in calls_of(facts, Builtin::Llm).filter_map(|call| argument(call, "model")) {
        let Some(model) = installation.environment.model() else { return };
        let (Some(asked), Some(available)) = (value.as_fixed(), &model.available) else { continue };
        let names = || available.iter().map(String::as_str);
        // Ollama lists `name:latest` for the model that `name` asks for.
        let is_listed = names().any(|name| name == asked || name.strip_suffix(":latest") == Some(asked));
        if !is_listed && !["", "default", &model.default].contains(&asked) {
            let remedy =
                format!("{} Without `model=`, it is `{}`.", report.choices(asked, "It lists", names()), model.default);
            report.add(value.span(), format!("the provider does not list a model `{asked}`"), remedy);
        }
    }
}
