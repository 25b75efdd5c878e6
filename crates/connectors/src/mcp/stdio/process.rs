//! Starting a server process, watching it, and cleaning up after it.

use std::collections::BTreeMap;
use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{join, maybe_done};
use rustix::process::{Pid, Signal, kill_process_group};
use secrecy::{ExposeSecret, SecretString};
use skillfile_config::Framing;
use tokio::io::{AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::time::timeout;

use super::framing::read_message;
use super::input::{Input, Pipe};
use super::{Phase, State, StdioLink};
use crate::error::{ConnectorError, Result};

/// How long a server has to exit by itself, and then its pipes to run dry.
const GRACE: Duration = Duration::from_millis(250);
const READ_BYTES: usize = 64 << 10;

/// The server and whatever it started.
pub(super) struct ProcessGroup(Option<Pid>);

impl ProcessGroup {
    fn of(child: &Child) -> Self {
        Self(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)))
    }

    /// Acts only once, since the number may later name another group.
    pub fn kill(&mut self) {
        if let Some(group) = self.0.take() {
            _ = kill_process_group(group, Signal::KILL);
        }
    }
}

impl StdioLink {
    pub fn spawn(
        program: &str,
        args: &[SecretString],
        base_env: &[(String, String)],
        env: &BTreeMap<String, SecretString>,
        framing: Framing,
    ) -> Result<Arc<Self>> {
        let mut command = Command::new(program);
        command
            .args(args.iter().map(ExposeSecret::expose_secret))
            .env_clear()
            .envs(base_env.iter().map(|(name, value)| (name, value)))
            .envs(env.iter().map(|(name, value)| (name, value.expose_secret())));
        Self::launch(command, framing)
            .map_err(|error| ConnectorError::unsent(format!("cannot start `{program}`: {error}")))
    }

    fn launch(mut command: Command, framing: Framing) -> io::Result<Arc<Self>> {
        let (stdin, pipe) = Pipe::open()?;
        command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
        let mut child = command.spawn()?;
        let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let state = State {
            phase: Phase::Open,
            input: Input::new(Arc::clone(&pipe), framing),
            group: ProcessGroup::of(&child),
            waiting: Default::default(),
            probe: None,
        };
        let link = Arc::new(Self {
            state: state.into(),
            tail: Default::default(),
            tool_changes: Default::default(),
            probe_settled: Default::default(),
            stop: Default::default(),
            ended: Default::default(),
        });
        let supervisor = Supervisor { link: Arc::clone(&link), cause: "the server was stopped".to_owned() };
        tokio::spawn(supervisor.run(child, pipe, stdout, stderr, framing));
        Ok(link)
    }

    async fn read_output(self: Arc<Self>, stdout: ChildStdout, framing: Framing) -> Result<()> {
        let mut stdout = BufReader::with_capacity(READ_BYTES, stdout);
        let mut message = Vec::new();
        while read_message(&mut stdout, framing, &mut message).await? {
            self.receive(&message);
            message.clear();
            message.shrink_to(READ_BYTES);
            // Lines come out of the buffer without touching the pipe, so a flood would rarely yield.
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    async fn read_errors(self: Arc<Self>, mut stderr: ChildStderr) {
        let mut chunk = Vec::with_capacity(READ_BYTES);
        while let Ok(1..) = stderr.read_buf(&mut chunk).await {
            self.tail.lock().push(&chunk);
            chunk.clear();
        }
    }

    /// Writes what callers could not, until the server closes its input.
    async fn write_backlog(&self, pipe: Arc<Pipe>) {
        pipe.flush_until_broken(|| self.state.lock().input.flush()).await;
    }
}

/// Finishes the link when dropped, so that a runtime that shuts down takes the server with it.
struct Supervisor {
    link: Arc<StdioLink>,
    cause: String,
}

impl Supervisor {
    async fn run(
        mut self,
        mut child: Child,
        pipe: Arc<Pipe>,
        stdout: ChildStdout,
        stderr: ChildStderr,
        framing: Framing,
    ) {
        let link = Arc::clone(&self.link);
        let output = tokio::spawn(Arc::clone(&link).read_output(stdout, framing));
        let errors = tokio::spawn(Arc::clone(&link).read_errors(stderr));
        let readers = [output.abort_handle(), errors.abort_handle()];
        let mut output = maybe_done(output.map(|joined| joined.ok().and_then(Result::err)));

        let symptom = tokio::select! {
            _ = child.wait() => "the server exited",
            () = &mut output => "the server closed its stdout",
            () = link.write_backlog(pipe) => "the server closed its stdin",
            () = link.stop.notified() => {
                link.state.lock().input.close();
                "the server was stopped"
            }
        };
        link.state.lock().leave_open(Phase::Failed);
        let status = timeout(GRACE, child.wait()).await;
        link.state.lock().group.kill();
        // The server itself may have left its group.
        _ = child.start_kill();
        // Its last replies and its dying words may still be in the pipes.
        _ = timeout(GRACE, join(child.wait(), join(&mut output, errors))).await;
        readers.iter().for_each(tokio::task::AbortHandle::abort);

        if link.state.lock().phase != Phase::Stopped {
            self.cause = match (std::pin::Pin::new(&mut output).take_output().flatten(), status) {
                (Some(unreadable), _) => unreadable.message,
                (None, Ok(Ok(status))) => format!("the server exited ({status})"),
                (None, _) => symptom.to_owned(),
            };
        }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.link.finish(&self.cause);
    }
}
