use serde::Serialize;

use super::rules;
use crate::span::Span;
use crate::value::Text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

impl Severity {
    pub const ALL: [Self; 3] = [Self::Error, Self::Warning, Self::Info];

    /// How many errors, warnings and infos there are.
    pub fn counts(findings: &[Finding]) -> [usize; 3] {
        Self::ALL.map(|severity| findings.iter().filter(|finding| finding.severity == severity).count())
    }

    pub fn tier(self) -> u8 {
        match self {
            Self::Error => 1,
            Self::Warning => 2,
            Self::Info => 3,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    pub message: String,
    pub remediation: String,
    /// The target that it stands in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<Text>,
    pub line: usize,
    pub column: usize,
    #[serde(skip)]
    pub span: Span,
    /// An edit that is sure to be what the author meant.
    #[serde(rename = "fixable", serialize_with = "is_some", skip_serializing_if = "Option::is_none")]
    pub fix: Option<Fix>,
}

#[derive(Debug, Clone)]
pub struct Fix {
    pub span: Span,
    pub text: String,
}

fn is_some<S: serde::Serializer>(fix: &Option<Fix>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(fix.is_some())
}

impl Finding {
    /// One about a whole line of a file that is not a script.
    pub fn at_line(rule: &'static str, severity: Severity, line: usize, message: String) -> Self {
        Self {
            rule,
            severity,
            message,
            remediation: String::new(),
            block: None,
            line,
            column: 1,
            span: Span::default(),
            fix: None,
        }
    }

    /// Whether the author must mend this before the skill can be stored or approved.
    pub fn blocks_storing(&self) -> bool {
        self.severity == Severity::Error && !rules::LIFTED_BY_OPERATOR.contains(&self.rule)
    }
}
