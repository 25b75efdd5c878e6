//! Runs one program to its end, and leaves nothing of its process group behind.

mod capture;
mod exit;
mod family;
mod group;
mod program;
#[cfg(test)]
mod tests;
mod tether;

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use rustix::io::Errno;
use rustix::process::Pid;

use capture::{Pipe, STDERR_TAIL};
use exit::Exit;
pub use family::{Family, kill_orphans};
use group::Group;
pub use program::locate;
use tether::Tether;

use crate::sandbox::Sandbox;

#[derive(Clone, Copy)]
pub struct Command<'a> {
    pub argv: &'a [String],
    /// The program's whole environment. A bare program name is looked up on its `PATH`.
    pub env: &'a [(String, String)],
    /// The most bytes of standard output that are accepted.
    pub max_output: usize,
    pub family: &'a Family,
    pub sandbox: Option<&'a Sandbox>,
}

#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    /// The last 4 KiB of standard error. A tail that was cut opens with `[…] `, by which the scrubber knows to look
    /// there for the end of a secret, so scrub it before adding text in front.
    pub stderr_tail: Vec<u8>,
}

impl Output {
    /// How it ended, unless that was well. `stderr` is its tail without secrets.
    pub fn ending(&self, program: &str, stderr: &str) -> Option<String> {
        let ending = match (self.status.code(), self.status.signal()) {
            (Some(0), _) => return None,
            (Some(code), _) => format!("exited with code {code}"),
            (None, signal) => format!("was ended by signal {}", signal.unwrap_or_default()),
        };
        let said = Some(stderr.trim()).filter(|it| !it.is_empty()).map(|it| format!(": {it}")).unwrap_or_default();
        Some(format!("`{program}` {ending}{said}"))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("the command is empty")]
    Empty,
    #[error("argument {index} of the command contains a NUL character, which no program can receive")]
    NulInArgument { index: usize },
    #[error("the environment variable `{name}` contains a NUL character, which no program can receive")]
    NulInEnvironment { name: String },
    #[error("the program `{program}` was not found{}", if program.contains('/') { "" } else { " on PATH" })]
    NotFound { program: String },
    #[error("`{program}` cannot be executed: {reason}")]
    NotExecutable { program: String, reason: &'static str },
    #[error("the arguments of `{program}` are too long for the system ({bytes} bytes); pass large values in a file")]
    ArgumentsTooLong { program: String, bytes: usize },
    #[error("`{program}` was stopped because its output passed the limit of {limit} bytes")]
    OutputTooLarge { program: String, limit: usize },
    #[error("`{program}` was not started, because its sandbox could not be set up: {cause}")]
    Sandbox { program: String, cause: io::Error },
    #[error("could not run `{program}`: {cause}")]
    Io { program: String, cause: io::Error },
}

/// Runs the command with no input. Dropping the future kills the command's whole process group.
pub async fn run(spec: Command<'_>) -> Result<Output, CommandError> {
    run_with(spec, Extras { stdin: Stdio::null(), file: None, also_reads: Vec::new() }).await
}

/// What a skill's own script has, and no other command.
pub struct Extras {
    pub stdin: Stdio,
    /// The program's file, if it is not the one that its name stands for.
    pub file: Option<PathBuf>,
    /// It may read and run these, even where they are protected.
    pub also_reads: Vec<PathBuf>,
}

pub async fn run_with(spec: Command<'_>, extras: Extras) -> Result<Output, CommandError> {
    let (program, arguments) =
        spec.argv.split_first().filter(|(name, _)| !name.is_empty()).ok_or(CommandError::Empty)?;
    if let Some(index) = spec.argv.iter().position(|argument| argument.contains('\0')) {
        return Err(CommandError::NulInArgument { index });
    }
    if let Some((name, _)) = spec.env.iter().find(|(name, value)| name.contains('\0') || value.contains('\0')) {
        return Err(CommandError::NulInEnvironment { name: name.clone() });
    }
    let failed = |cause| CommandError::Io { program: program.clone(), cause };

    // Given a path with a slash, std spawns without copying this process's page tables. Given a bare name, it forks.
    let path = locate(extras.file.as_ref().and_then(|file| file.to_str()).unwrap_or(program), spec.env)?;

    let (mut stdout, stdout_writer) = Pipe::new().map_err(failed)?;
    let (mut stderr, stderr_writer) = Pipe::new().map_err(failed)?;
    let mut command = std::process::Command::new(&path);
    command
        .arg0(program)
        .args(arguments)
        .env_clear()
        .envs(spec.env.iter().map(|(name, value)| (name, value)))
        .env(family::VARIABLE, spec.family.run())
        .envs(spec.sandbox.and_then(|sandbox| spec.family.temporary(sandbox)).map(|path| ("TMPDIR", path)))
        .stdin(extras.stdin)
        .stdout(stdout_writer)
        .stderr(stderr_writer)
        .process_group(0);
    let register = spec.family.registrar();
    // All in one step, so that a future dropped meanwhile leaves no process without its guards.
    let start = move || -> io::Result<_> {
        let leader = command.spawn()?;
        let pid = Pid::from_child(&leader);
        let group = Group::new(leader);
        register(pid);
        Ok((group, pid, Tether::tie(pid)?))
    };
    let started = match spec.sandbox {
        Some(sandbox) => sandbox.confined(program, extras.also_reads, start).await,
        None => Ok(start()),
    };
    let (mut group, pid, _tether) = started
        .map_err(|cause| CommandError::Sandbox { program: program.clone(), cause })?
        .map_err(|cause| explain(program, spec.argv, cause))?;

    let mut exit = Exit::of(pid).map_err(failed)?;

    // The leader's exit ends the run. The end of the pipes cannot: a process that left the group may hold them open.
    let mut status = None;
    loop {
        tokio::select! {
            read = stdout.read(), if stdout.is_open() => read.map_err(failed)?,
            read = stderr.read(), if stderr.is_open() => read.map_err(failed)?,
            hint = exit.hinted() => status = hint.and_then(|()| group.finish_if_exited()).map_err(failed)?,
        }
        if status.is_some() {
            stdout.read_pending().and_then(|()| stderr.read_pending()).map_err(failed)?;
        }
        if stdout.bytes.len() > spec.max_output {
            return Err(CommandError::OutputTooLarge { program: program.clone(), limit: spec.max_output });
        }
        // One byte more than the tail, to show that there was a cut and whether it fell on a line start.
        stderr.bytes.drain(..stderr.bytes.len().saturating_sub(STDERR_TAIL + 1));
        if let Some(status) = status {
            return Ok(Output { status, stdout: stdout.bytes, stderr_tail: capture::mark_cut(stderr.bytes) });
        }
    }
}

/// Names the cause when a program that was located does not start.
fn explain(program: &str, argv: &[String], cause: io::Error) -> CommandError {
    let program = program.to_owned();
    let reason = match Errno::from_io_error(&cause) {
        Some(Errno::TOOBIG) => {
            return CommandError::ArgumentsTooLong { program, bytes: argv.iter().map(String::len).sum() };
        }
        Some(Errno::NOENT) => "its interpreter is missing (check its `#!` line, also for a CRLF line ending)",
        Some(Errno::NOEXEC) => "it is neither a program for this machine nor a script that starts with `#!`",
        _ => return CommandError::Io { program, cause },
    };
    CommandError::NotExecutable { program, reason }
}
