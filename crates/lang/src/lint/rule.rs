use super::Severity;
use super::facts::Facts;
use super::installation::Installation;
use super::report::Report;
use crate::tree::ProblemKind;

/// A rule with its page of the manual.
pub(super) struct Rule {
    pub id: &'static str,
    pub severity: Severity,
    pub summary: &'static str,
    pub why: &'static str,
    /// A whole skill that gets the finding.
    pub bad: &'static str,
    /// That skill, mended.
    pub good: &'static str,
    pub check: Check,
}

pub(super) enum Check {
    /// The parser has found it already.
    Parser(ProblemKind),
    Text(fn(&Facts, &mut Report)),
    Installed(fn(&Facts, &Installation, &mut Report)),
}

/// A skill with one target: `example!(op, op)`, or `example!([header, header] op, op)`.
macro_rules! example {
    ($([$($header:literal),+])? $($op:literal),+) => {
        concat!($($($header, "\n",)+)? "main:\n", $("    ", $op, "\n",)+ "default: main")
    };
}
pub(super) use example;
