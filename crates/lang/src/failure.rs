use serde::{Deserialize, Serialize};

use crate::value::{Text, Value};

/// Why an op, an effect or a whole run failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub class: Class,
    pub message: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub remediation: String,
    /// The effect was issued and may have taken place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uncertain: bool,
}

impl Failure {
    pub fn new(class: Class, message: impl Into<String>) -> Self {
        Self { class, message: message.into(), remediation: String::new(), uncertain: false }
    }

    /// An ordinary failure, which `(fallback:)` and `else:` catch.
    pub fn op(message: impl ToString) -> Self {
        Self::new(Class::Op, message.to_string())
    }

    /// `what` has grown past `bytes`.
    pub fn too_large(what: &str, bytes: usize) -> Self {
        Self::new(Class::LimitExceeded, format!("{what} is over the limit of {} MiB", bytes >> 20))
            .remedy("Work on smaller pieces, or leave large data to a tool.")
    }

    #[must_use]
    pub fn remedy(self, remediation: impl Into<String>) -> Self {
        Self { remediation: remediation.into(), ..self }
    }
}

/// The names on the wire are Skillscript's, where it has one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    #[serde(rename = "OpError")]
    Op,
    #[serde(rename = "OpTimeoutError")]
    Timeout,
    #[serde(rename = "UnresolvedVariableError")]
    UnresolvedVariable,
    #[serde(rename = "TypeMismatchError")]
    TypeMismatch,
    #[serde(rename = "InvalidInputError")]
    InvalidInput,
    #[serde(rename = "LintFailureError")]
    Lint,
    #[serde(rename = "SkillNotFoundError")]
    SkillNotFound,
    #[serde(rename = "MissingSkillReferenceError")]
    MissingSkillReference,
    #[serde(rename = "ConnectorNotFoundError")]
    ConnectorNotFound,
    #[serde(rename = "RecursionDepthExceededError")]
    RecursionDepth,
    #[serde(rename = "LimitExceededError")]
    LimitExceeded,

    #[serde(rename = "ApprovalRejectedError")]
    ApprovalRejected,
    #[serde(rename = "SecuredModeEffectError")]
    SecuredModeEffect,
    #[serde(rename = "UnconfirmedMutationError")]
    UnconfirmedMutation,
    #[serde(rename = "ShellBinaryNotAllowedError")]
    BinaryNotAllowed,
    #[serde(rename = "UnsafeShellDisabledError")]
    UnsafeShellDisabled,
    #[serde(rename = "FilePathNotAllowedError")]
    PathNotAllowed,
    #[serde(rename = "ToolNotAllowedError")]
    ToolNotAllowed,
    #[serde(rename = "SecretUnavailableError")]
    SecretUnavailable,

    #[serde(rename = "RunDeadlineExceeded")]
    Deadline,
    #[serde(rename = "StepLimitExceeded")]
    StepLimit,
    #[serde(rename = "RunInterrupted")]
    Interrupted,
    #[serde(rename = "RunCancelled")]
    Cancelled,
    /// A scheduled run that did not take place, because no server was up.
    #[serde(rename = "RunMissed")]
    Missed,
    /// One that did not, because the one before it was still going.
    #[serde(rename = "RunSkipped")]
    Skipped,
    #[serde(rename = "JournalError")]
    Journal,
}

impl Class {
    /// The name that it has in JSON.
    pub fn name(self) -> Text {
        Value::from_serialize(&self).to_text()
    }

    /// The gate said no. `(fallback:)` does not catch that, since it would pass for a result.
    pub fn is_refusal(self) -> bool {
        matches!(
            self,
            Self::ApprovalRejected
                | Self::SecuredModeEffect
                | Self::UnconfirmedMutation
                | Self::BinaryNotAllowed
                | Self::UnsafeShellDisabled
                | Self::PathNotAllowed
                | Self::ToolNotAllowed
                | Self::SecretUnavailable
        )
    }

    /// Ends the whole run, parents included; nothing catches it.
    pub fn is_fatal(self) -> bool {
        matches!(self, Self::Deadline | Self::StepLimit | Self::Interrupted | Self::Cancelled | Self::Journal)
    }
}
