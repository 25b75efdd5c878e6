//! Skillfile as a library: the runtime that the `skillfile` program uses, with the same approvals, gate and journal.
//!
//! Load a [`Config`], open a [`Runtime`] on it, pass [`Runtime::execute`] a [`Request`] from within a tokio runtime,
//! and call [`Runtime::close`] before the process ends. A run that fails is no `Err`: its [`Outcome`] says why.
//!
//! ```
//! use skillfile::{Ask, Config, Door, Overrides, Runtime};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let home = folder.path().join("home");
//! let runtime = Runtime::open(Config::load_with(&Overrides { home: Some(home), ..Overrides::default() }, [])?)?;
//! std::fs::write(runtime.settings().skills_dir.join("bell.yaml"), "name: bell\ntriggers: [ding]\ndefault: dong")?;
//!
//! let finished = runtime.handle(Ask::new("Ding!", Door::Cli)).await?.run?;
//! assert_eq!(finished.outcome.output().and_then(|text| text.as_str()), Some("dong"));
//! runtime.close().await;
//! # Ok(())
//! # }
//! ```
//!
//! A [`Library`] runs definitions and native skills with no home, no approval and no journal. Both it and a [`Runtime`]
//! take a [`NativeSkill`] and a [`harness::Rule`].
//!
//! ```
//! use skillfile::{Boxed, Library, Map, NativeSkill, Profile, Reply, SkillContext, Value};
//!
//! struct Weather;
//!
//! impl NativeSkill for Weather {
//!     fn profile(&self) -> Profile {
//!         Profile {
//!             name: "weather".into(),
//!             triggers: vec!["weather in {city}".into()],
//!             parameters: Value::from_json(r#"{"required": ["city"]}"#).unwrap_or_default(),
//!             ..Profile::default()
//!         }
//!     }
//!
//!     fn run<'a>(&'a self, inputs: &'a Map, _: &'a SkillContext) -> Boxed<'a, Reply> {
//!         Box::pin(async move { Reply::success(format!("Mild in {}.", inputs["city"].to_text())) })
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), String> {
//! let mut library = Library::load(&["skills".into()]);
//! library.register(Weather)?;
//! let executed = library.handle("What's the weather in Oslo?", &SkillContext::default()).await.executed?;
//! assert_eq!(executed.reply.text, "Mild in Oslo.");
//! # Ok(())
//! # }
//! ```

mod cli;
mod commands;
mod context;
mod exit;
mod inputs;
mod logging;
mod output;
mod ran;
mod reference;
mod review;
mod signals;

/// Settings and connectors, from the environment and the files of the home.
pub use skillfile_config::{Config, ConfigError, Overrides, Settings};
/// The model of a [`Library`]'s agents and router.
pub use skillfile_config::{ModelConfig, ModelProvider};
/// Skills that are not scripts, with their validation, routing and storage.
pub use skillfile_kinds::{
    Definition, Diagnostic, Executed, Library, Mode, NativeSkill, Profile, Reply, ReplyStatus, Shelved, harness,
    routing, storage,
};
/// For whom a skill runs, and what an agent has called.
pub use skillfile_lang::body::{Boxed, CallReport, CallStatus, SkillContext};
/// Skills as tools for a model.
pub use skillfile_lang::chat::{ToolSpec, Vendor};
/// What lint reports.
pub use skillfile_lang::lint::{Finding, Severity};
/// A parsed skill, the values that it works on, and how a run of it ends.
pub use skillfile_lang::{Class, Failure, Map, Outcome, Skill, Status, Text, Value};
/// Runs that nobody waits for: [`Runtime::worker`] fires and runs them.
pub use skillfile_runtime::{Accepted, Decision, Delivery, Event, Rejection, Trigger, Worker};
/// Stored skills, and their way from Draft to Approved.
pub use skillfile_runtime::{
    Approval, AuditEntry, Document, Entry, Kind, Permission, Review, Version, Writer, Written,
};
/// A request in plain words, and the skill that an agent's run becomes.
pub use skillfile_runtime::{Ask, Crystal, Handled};
/// Reading the journal.
pub use skillfile_runtime::{Comparison, Departure, Health, HealthFilter, Replayed, RunFilter, RunRecord, RunStatus};
/// Running a skill.
pub use skillfile_runtime::{Door, Error, Finished, Request, Runtime, Subject, TestResult, VERSION, Waiting};

/// The whole command line, for the program and for the Python package's command. It ends the process.
#[doc(hidden)]
pub fn run_command_line(arguments: Vec<std::ffi::OsString>) -> ! {
    let exit = match std::panic::catch_unwind(|| cli::run(arguments)) {
        Ok(Ok(exit)) => exit,
        Ok(Err(error)) => error.report(),
        Err(_) => exit::Exit::UNEXPECTED,
    };
    std::process::exit(exit.0)
}
