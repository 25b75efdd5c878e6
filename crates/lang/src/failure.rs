use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::value::{Text, Value};

/// A service that wants to be left alone for longer is not tried again.
const LONGEST_RETRY_AFTER_MS: u64 = 300_000;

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
    /// The other side has turned down the request itself, so the same one would fail again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub permanent: bool,
    /// How long the other side has asked to be left alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    /// Of [`Class::Waiting`]: the key of the `confirm` that has no answer yet.
    #[serde(skip)]
    pub waits_at: Option<Box<str>>,
}

impl Failure {
    pub fn new(class: Class, message: impl Into<String>) -> Self {
        Self {
            class,
            message: message.into(),
            remediation: String::new(),
            uncertain: false,
            permanent: false,
            retry_after_ms: None,
            waits_at: None,
        }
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

    pub fn is_worth_retrying(&self) -> bool {
        matches!(self.class, Class::Op | Class::Timeout)
            && !self.uncertain
            && !self.permanent
            && self.retry_after_ms.is_none_or(|ms| ms <= LONGEST_RETRY_AFTER_MS)
    }

    /// With the pause that the other side has asked for, if it has.
    #[must_use]
    pub fn retry_after(self, pause: Option<Duration>) -> Self {
        Self { retry_after_ms: pause.map(|pause| pause.as_millis().min(1 << 40) as u64), ..self }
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

    #[serde(rename = "ConfirmationDeniedError")]
    Denied,
    #[serde(rename = "StateConflictError")]
    StateConflict,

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
    #[serde(rename = "HttpHostNotAllowedError")]
    HostNotAllowed,
    #[serde(rename = "NotInvocableError")]
    NotInvocable,
    #[serde(rename = "SecretUnavailableError")]
    SecretUnavailable,

    #[serde(rename = "RunDeadlineExceeded")]
    Deadline,
    #[serde(rename = "StepLimitExceeded")]
    StepLimit,
    #[serde(rename = "RunInterrupted")]
    Interrupted,
    /// It only unwinds the run, which goes on from the top once a person has answered.
    #[serde(rename = "RunWaiting")]
    Waiting,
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
                | Self::HostNotAllowed
                | Self::NotInvocable
                | Self::SecretUnavailable
        )
    }

    /// Ends the whole run, parents included; nothing catches it.
    pub fn is_fatal(self) -> bool {
        matches!(
            self,
            Self::Deadline
                | Self::StepLimit
                | Self::Interrupted
                | Self::Waiting
                | Self::Cancelled
                | Self::Journal
                | Self::StateConflict
        )
    }
}
