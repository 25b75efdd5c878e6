//! The words that say how a run came about and where it stands. They are stored as they are spelt in JSON.

use serde::{Deserialize, Serialize};
use skillfile_lang::tree::Caller;
use skillfile_lang::{Class, Outcome};

/// An enum of plain words, which is the same text in JSON, in SQL and on a screen.
macro_rules! words {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$about])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum $name { $($(#[$doc])* #[serde(rename = $word)] $variant,)* }

        impl $name {
            pub const WORDS: &[&str] = &[$($word,)*];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }

            pub fn parse(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)* _ => None }
            }
        }

        impl sql::ToSql for $name {
            fn to_sql(&self) -> sql::Result<sql::types::ToSqlOutput<'_>> {
                Ok(self.as_str().into())
            }
        }

        impl sql::types::FromSql for $name {
            fn column_result(value: sql::types::ValueRef<'_>) -> sql::types::FromSqlResult<Self> {
                Self::parse(value.as_str()?).ok_or(sql::types::FromSqlError::InvalidType)
            }
        }
    };
}

words! {
    /// Who or what asks for a run.
    Door {
        /// The operator, whose own files are trusted.
        Cli = "cli",
        Mcp = "mcp",
        A2a = "a2a",
        Cron = "cron",
        Event = "event",
        Webhook = "webhook",
        Supervisor = "supervisor",
    }
}

words! {
    RunStatus {
        /// It is on disk, and a server starts or resumes it when there is room.
        Queued = "queued",
        Running = "running",
        /// It is at a `confirm`.
        Waiting = "waiting",
        /// It was cut off in an effect that may have taken place. A person decides.
        Uncertain = "uncertain",
        /// It was cut off between effects, and goes on only if a person says so.
        Interrupted = "interrupted",
        Finished = "finished",
        Failed = "failed",
        Cancelled = "cancelled",
        Missed = "missed",
        Skipped = "skipped",
    }
}

words! {
    MessageState {
        /// It is on its way to a webhook.
        Pending = "pending",
        Delivered = "delivered",
        /// The webhook never took it.
        Failed = "failed",
        /// It is in an inbox.
        Unread = "unread",
        Read = "read",
        /// It had nowhere to go.
        Unrouted = "unrouted",
    }
}

impl Door {
    /// Somebody waits for the run's answer.
    pub fn is_attended(self) -> bool {
        matches!(self, Self::Cli | Self::Mcp | Self::A2a)
    }

    pub fn caller(self) -> Caller {
        match self {
            Self::Cli => Caller::User,
            Self::Mcp | Self::A2a => Caller::Agent,
            _ => Caller::Trigger,
        }
    }

    /// `${TRIGGER_TYPE}`
    pub fn trigger_type(self) -> &'static str {
        if self.is_attended() { "inline" } else { self.as_str() }
    }
}

impl RunStatus {
    /// In the order of their numbers in `runs.ending`.
    const ENDINGS: [Self; 5] = [Self::Finished, Self::Failed, Self::Cancelled, Self::Missed, Self::Skipped];

    pub fn of(outcome: &Outcome) -> Self {
        match outcome.stopped_by().map(|error| error.failure.class) {
            Some(Class::Cancelled) => Self::Cancelled,
            Some(Class::Missed) => Self::Missed,
            Some(Class::Skipped) => Self::Skipped,
            _ if outcome.errors.is_empty() && outcome.uncertain_effects.is_empty() => Self::Finished,
            _ => Self::Failed,
        }
    }

    pub fn has_ended(self) -> bool {
        self.ending().is_some()
    }

    pub(crate) fn ending(self) -> Option<u8> {
        Self::ENDINGS.into_iter().zip(0..).find(|(status, _)| *status == self).map(|(_, number)| number)
    }

    pub(crate) fn from_ending(number: u8) -> Self {
        Self::ENDINGS.get(usize::from(number)).copied().unwrap_or(Self::Failed)
    }
}
