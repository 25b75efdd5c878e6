//! A conversation with a model that can call tools, in a form that is no vendor's.

mod declaration;
mod names;
mod schema;
#[cfg(test)]
mod tests;

pub use declaration::{Vendor, declare, strict_schema};
pub use names::legal_names;
use serde::{Deserialize, Serialize};

use crate::value::{Text, Value};

/// A tool as a model is shown it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: Text,
    pub description: Text,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// All that a model is sent for one turn.
#[derive(Debug, Clone, Default)]
pub struct Conversation {
    /// `None` is the provider's default.
    pub model: Option<Text>,
    pub instructions: Text,
    /// Their names are legal for every vendor.
    pub tools: Vec<ToolSpec>,
    pub messages: Vec<Message>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(Text),
    Model(Turn),
    /// One for each call of the turn before, in their order.
    Results(Vec<CallResult>),
}

/// What the model answered.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// Without its thoughts.
    pub text: Text,
    pub calls: Vec<Call>,
    /// Why the turn is no whole answer: it was cut off, refused, blocked or malformed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<Text>,
    pub input_tokens: u64,
    /// Thoughts included.
    pub output_tokens: u64,
    /// The turn as the vendor sent it, to be sent back unchanged. Null in one that no vendor made.
    pub raw: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// Empty if the vendor gave none.
    pub id: Text,
    pub name: Text,
    /// An object, or the model's text where that is not JSON.
    pub arguments: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    pub id: Text,
    pub name: Text,
    pub content: Text,
    pub is_error: bool,
}
