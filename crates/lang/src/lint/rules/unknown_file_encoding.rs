use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Action;

pub(super) const RULE: Rule = Rule {
    id: "unknown-file-encoding",
    severity: Severity::Warning,
    summary: "`file_read` asks for an encoding other than `utf8` or `base64`.",
    why: "The op fails.",
    bad: example!(r#"file_read(path="/srv/logo.png", encoding="binary") -> LOGO"#),
    good: example!(r#"file_read(path="/srv/logo.png", encoding="base64") -> LOGO"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    const ENCODINGS: [&str; 2] = ["utf8", "base64"];
    for (_, action) in facts.actions() {
        let Action::FileRead { encoding: Some(encoding), .. } = action else { continue };
        if let Some(name) = encoding.as_fixed().filter(|name| !ENCODINGS.contains(name)) {
            let remedy = report.choices(name, "The encodings are", ENCODINGS.into_iter());
            report.add(encoding.span(), format!("`file_read` has no encoding `{name}`"), remedy);
        }
    }
}
