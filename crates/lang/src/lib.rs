//! The skill language: syntax, lint, manifest and interpreter. It does no I/O and knows no async runtime.

pub mod answer;
pub mod body;
pub mod budget;
pub mod builtin;
pub mod chat;
pub mod cron;
mod dependencies;
pub mod effect;
mod failure;
pub mod filter;
pub mod format;
pub mod help;
pub mod http;
pub mod interpreter;
pub mod limits;
pub mod lint;
pub mod manifest;
pub mod order;
pub mod outcome;
mod parser;
mod program;
pub mod render;
mod span;
pub mod suggest;
pub mod tree;
pub mod value;
pub mod visible;

pub use builtin::Builtin;
pub use failure::{Class, Failure};
pub use outcome::Outcome;
pub use program::Program;
pub use span::{Position, Span};
pub use tree::{Skill, Status};
pub use value::{Map, Text, Value};
