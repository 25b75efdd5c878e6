//! Runs the real binary on a scratch home, with nothing inherited but `PATH`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(60);

/// A user's directory, with Skillfile's home in `home/` and the working directory in `work/`.
pub struct Home {
    root: TempDir,
    env: Vec<(String, String)>,
}

impl Home {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("work")).unwrap();
        // Bound and let go, so that nothing answers there.
        let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        Self { root, env: Vec::new() }.env("OLLAMA_BASE_URL", &format!("http://{closed}"))
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn allow(self, programs: &str) -> Self {
        self.env("SKILLSCRIPT_SHELL_ALLOWLIST", programs)
    }

    pub fn secured(self) -> Self {
        self.env("SKILLSCRIPT_SECURED_MODE", "true")
    }

    /// `relative` starts with `home/` or `work/`.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub fn file(self, relative: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(relative, content);
        self
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// An Approved skill; see [`source`] for `body`.
    pub fn skill(self, name: &str, body: &str) -> Self {
        self.stored(name, "Approved", body)
    }

    pub fn stored(self, name: &str, status: &str, body: &str) -> Self {
        self.file(&format!("home/skills/{name}.skill.md"), source(name, status, body))
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_skillfile"), arguments)
    }

    /// Another program in the same surroundings, with the binary's path in `$SKILLFILE`.
    pub fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.path("work")).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("SKILLFILE", env!("CARGO_BIN_EXE_skillfile"));
        command.env("HOME", self.root.path()).env("SKILLSCRIPT_HOME", self.path("home")).envs(self.env.clone());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Running::start(self.command(arguments)).finish()
    }

    /// With a terminal for all three streams, on which `typed` waits to be read. `stdout` is what it showed.
    pub fn run_on_terminal(&self, arguments: &[&str], typed: &str) -> Ran {
        let (running, mut screen) = self.start_on_terminal(arguments);
        screen.write_all(typed.as_bytes()).unwrap();
        let mut shown = Vec::new();
        // Linux reports the end of a terminal as an error.
        let _ = screen.read_to_end(&mut shown);
        Ran { stdout: String::from_utf8(shown).unwrap().replace("\r\n", "\n"), ..running.finish() }
    }

    pub fn start_on_terminal(&self, arguments: &[&str]) -> (Running, File) {
        let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
        let name = pty::ptsname(&screen, []).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let open = || rustix::fs::open(OsStr::from_bytes(name.as_bytes()), flags, Mode::empty()).unwrap();
        let mut command = self.command(arguments);
        command.stdin(open()).stdout(open()).stderr(open());
        (Running::start(command), screen.into())
    }

    /// Calls a tool as an agent would, over `skillfile mcp`, and gives the JSON in its reply.
    pub fn tool(&self, name: &str, arguments: Json) -> Json {
        let mut command = self.command(&["mcp"]);
        command.stdin(Stdio::piped());
        let mut server = Running::start(command);
        writeln!(server.child().stdin.as_ref().unwrap(), "{}", tool_call(name, arguments)).unwrap();
        let reply: Json = serde_json::from_str(&server.read_until("\n")).unwrap();
        server.finish().exits(0);
        let text = reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}"));
        serde_json::from_str(text).unwrap_or_else(|_| text.into())
    }

    /// An agent's edit of a stored skill.
    pub fn propose(&self, name: &str, body: &str) {
        let arguments = json!({ "name": name, "source": source(name, "Approved", body), "overwrite": true });
        assert_eq!(self.tool("skill_write", arguments)["status"], "Draft");
    }
}

pub fn tool_call(name: &str, arguments: Json) -> Json {
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": name, "arguments": arguments } })
}

/// The lines of `body` that start with `# ` are headers, and the others the ops of the target `main`.
pub fn source(name: &str, status: &str, body: &str) -> String {
    let (headers, ops): (Vec<_>, Vec<_>) = body.lines().partition(|line| line.starts_with("# "));
    let headers: String = headers.iter().map(|line| format!("{line}\n")).collect();
    format!("# Skill: {name}\n# Status: {status}\n{headers}main:\n    {}\ndefault: main\n", ops.join("\n    "))
}

/// A process that does not outlive its test.
pub struct Running(Option<Child>);

impl Running {
    pub fn start(mut command: Command) -> Self {
        Self(Some(command.spawn().unwrap()))
    }

    pub fn child(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }

    pub fn signal(&mut self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(self.child()), signal).unwrap();
    }

    pub fn read_until(&mut self, end: &str) -> String {
        read_until(self.child().stdout.as_mut().unwrap(), end)
    }

    pub fn finish(mut self) -> Ran {
        let output = self.0.take().unwrap().wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

pub fn read_until(from: &mut impl Read, end: &str) -> String {
    let (mut text, mut byte) = (Vec::new(), [0]);
    while !text.ends_with(end.as_bytes()) {
        from.read_exact(&mut byte).unwrap_or_else(|_| panic!("no {end:?} in {}", String::from_utf8_lossy(&text)));
        text.extend(byte);
    }
    String::from_utf8(text).unwrap()
}

#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(started.elapsed() < PATIENCE, "it never happened"),
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Stdout is exactly this.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert_eq!(self.stdout, text, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn shows(self, parts: &[&str]) -> Self {
        assert_has(&self.stdout, parts);
        self
    }

    #[track_caller]
    pub fn complains(self, parts: &[&str]) -> Self {
        assert_has(&self.stderr, parts);
        self
    }

    /// On neither stream.
    #[track_caller]
    pub fn lacks(self, part: &str) -> Self {
        assert!(!self.stdout.contains(part) && !self.stderr.contains(part), "{part:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
