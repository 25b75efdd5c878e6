use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Action;

pub(super) const RULE: Rule = Rule {
    id: "http-host-not-allowed",
    severity: Severity::Warning,
    summary: "A request goes to a host that is not on the HTTP allowlist.",
    why: "The gate refuses the op, and `(fallback:)` does not catch a refusal.",
    bad: example!(r#"http(url="https://other.example.org/status") -> R"#),
    good: example!(r#"http(url="https://api.example.com/status") -> R"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for (_, action) in facts.actions() {
        let Action::Http(http) = action else { continue };
        if let Some(cause) = installation.environment.url_refusal(&facts.skill.spell(&http.url)) {
            report.add(http.url.span, cause, "The operator can add it to `SKILLSCRIPT_HTTP_ALLOWLIST`.");
        }
    }
}
