//! Pipes, signals and odd surroundings.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::Signal;

use crate::support::{Home, Running, eventually, source};

/// Far more than a pipe holds.
fn long_line() -> String {
    "x".repeat(1 << 20)
}

fn loud() -> Home {
    Home::new().skill("s", &format!("emit(text=\"{}\")", long_line()))
}

#[test]
fn a_slow_pipe_gets_everything_even_if_it_does_not_block() {
    let home = loud();
    for flags in [OFlags::empty(), OFlags::NONBLOCK] {
        let (mut reader, writer) = io::pipe().unwrap();
        fcntl_setfl(&writer, flags).unwrap();
        let mut command = home.command(&["execute", "s"]);
        command.stdout(writer);
        let running = Running::start(command);
        let mut text = String::new();
        while reader.by_ref().take(30_000).read_to_string(&mut text).unwrap() > 0 {
            std::thread::sleep(Duration::from_millis(5));
        }
        running.finish().exits(0);
        assert!(text == long_line() + "\n", "got {} bytes", text.len());
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let home = loud();
    let mut running = Running::start(home.command(&["execute", "s"]));
    running.child().stdout.take();
    assert_eq!(running.finish().exits(0).stderr, "");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported() {
    let home = Home::new();
    let mut command = home.command(&["--version"]);
    command.stdout(fs::File::options().write(true).open("/dev/full").unwrap());
    Running::start(command).finish().exits(2).complains(&["cannot write the output"]);
}

#[test]
fn a_signal_ends_a_write_to_a_full_pipe() {
    let home = loud();
    let mut running = Running::start(home.command(&["execute", "s"]));
    running.read_until("x");
    running.signal(Signal::INT);
    assert_eq!(eventually(|| running.child().try_wait().unwrap()).code(), None);
}

#[test]
fn a_signal_kills_the_commands_whole_group_and_is_recorded() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143), (Signal::HUP, 129)] {
        // The grandchild holds a named pipe open, so the end of that is its death.
        let home = Home::new().allow("sh").skill("s", "shell(command=\"sh job\")");
        let home = home.env("SKILLSCRIPT_FS_ALLOWLIST", ".").file("work/job", "sleep 600 > alive &\nwait\n");
        Running::start(home.program("mkfifo", &["alive"])).finish().exits(0);
        let mut running = Running::start(home.command(&["execute", "s"]));
        let alive = fs::File::open(home.path("work/alive")).unwrap();
        fcntl_setfl(&alive, OFlags::NONBLOCK).unwrap();
        running.signal(signal);
        running.finish().exits(code).complains(&["interrupted"]);
        eventually(|| io::read_to_string(&alive).ok());

        let run = &home.run(&["fires", "s"]).json()[0];
        assert_eq!(run["errors"][0]["class"], "RunInterrupted");
        home.run(&["replay", run["trace_id"].as_str().unwrap()]).exits(1).complains(&["does not match"]);
    }
}

#[test]
fn commands_work_under_a_parent_that_ignores_sigchld() {
    let home = Home::new().allow("echo").skill("s", "shell(command=\"echo done\")");
    let command = home.program("bash", &["-c", "trap '' CHLD; exec \"$SKILLFILE\" execute s"]);
    Running::start(command).finish().exits(0).prints("done\n");
}

#[test]
fn nohup_is_respected() {
    let home = Home::new().allow("sh").skill("s", "shell(command=\"sh job\")\nemit(text=\"done\")");
    let home = home.file("work/job", "kill -HUP $PPID; sleep 0.2");
    let command = home.program("sh", &["-c", "trap '' HUP; exec \"$SKILLFILE\" execute s"]);
    Running::start(command).finish().exits(0).prints("done\n");
}

#[test]
fn arguments_need_not_be_utf_8() {
    let home = Home::new();
    let odd = OsStr::from_bytes(b"caf\xe9.skill.md");
    fs::write(home.path("work").join(odd), source("s", "Draft", "emit(text=\"x\")")).unwrap();
    for (arguments, code) in [(&["execute"][..], 0), (&["approve"], 64), (&[], 64), (&["execute", "s", "--input"], 64)]
    {
        let mut command = home.command(arguments);
        command.arg(odd);
        Running::start(command).finish().exits(code);
    }
}

#[test]
fn the_working_directory_may_be_gone() {
    let home = Home::new().skill("s", "emit(text=\"x\")");
    let from_nowhere = |line: &str| {
        let script = format!("mkdir gone && cd gone && rmdir ../gone && exec \"$SKILLFILE\" {line}");
        Running::start(home.program("sh", &["-c", &script])).finish()
    };
    from_nowhere("execute s").exits(0).prints("x\n");
    from_nowhere("compile s").exits(1).complains(&["--sidecar"]);
}
