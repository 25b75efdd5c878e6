/// Why a call to a tool or a model failed. The message holds no configured credential.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct ConnectorError {
    pub(crate) fate: Fate,
    pub(crate) message: String,
    /// How long the server has asked to be left alone.
    pub retry_after: Option<std::time::Duration>,
}

/// What became of a failed request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Fate {
    /// It was never sent.
    Unsent,
    /// Its session ended before the server took it up, so a new session may carry it.
    SessionLost,
    /// The server said no, perhaps naming the protocol revisions it would accept.
    Refused { supported: Vec<String> },
    /// The server may have acted on it.
    Unknown,
}

impl ConnectorError {
    /// Whether the request may have reached the server without an answer coming back.
    pub fn outcome_unknown(&self) -> bool {
        self.fate == Fate::Unknown
    }

    pub(crate) fn new(fate: Fate, message: impl Into<String>) -> Self {
        Self { fate, message: message.into(), retry_after: None }
    }

    pub fn unsent(message: impl Into<String>) -> Self {
        Self::new(Fate::Unsent, message)
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(Fate::Refused { supported: Vec::new() }, message)
    }

    pub fn unknown(message: impl Into<String>) -> Self {
        Self::new(Fate::Unknown, message)
    }
}

pub(crate) type Result<T, E = ConnectorError> = std::result::Result<T, E>;
