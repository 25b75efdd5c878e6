//! Skills that are defined rather than scripted: Rule, CRUD, Dispatch, Subagent, knowledge and native ones.
//!
//! A [`Definition`] runs against a [`World`](skillfile_lang::body::World), which is either the runtime's gate and
//! journal or a [`Library`], which needs no home.

mod bundle;
pub mod code;
mod context;
mod definition;
mod export;
mod folder;
pub mod harness;
mod library;
mod native;
mod reply;
pub mod routing;
mod run;
mod seeded;
mod shelf;
mod source;
pub mod storage;

pub use bundle::Bundle;
pub use context::{clock, language_name, time_zone};
pub use definition::{Agent, Attachment, ContextNeed, Definition, Dispatch, Mode, Note, Records, Rules, ToolRef};
pub use export::{agent_skill_name, skill_md};
pub use folder::{Folder, has_settled, sha256};
pub use library::{Handled, Invocation, Library, Outside, declared};
pub use native::{NativeSkill, Profile};
pub use reply::{Executed, Reply, ReplyStatus};
pub use run::{AgentTool, described};
pub use seeded::Seeded;
pub use shelf::{Diagnostic, Shelf, Shelved, in_parallel};
pub use source::{Format, Source};
