use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::scrub::Scrubber;

const PATH: &str = "/usr/bin:/bin";

async fn run_with(argv: &[&str], path: &str, max_output: usize) -> Result<Output, CommandError> {
    let argv: Vec<_> = argv.iter().map(|argument| argument.to_string()).collect();
    let env = [("PATH".to_owned(), path.to_owned())];
    let command = Command { argv: &argv, env: &env, max_output, family: &Family::new("test"), sandbox: None };
    tokio::time::timeout(Duration::from_secs(60), run(command)).await.unwrap()
}

async fn sh(script: &str) -> Output {
    run_with(&["sh", "-c", script], PATH, 1 << 24).await.unwrap()
}

async fn error(argv: &[&str], path: &str) -> String {
    run_with(argv, path, 1000).await.unwrap_err().to_string()
}

async fn eventually(condition: impl Fn() -> bool) {
    for _ in 0..3000 {
        if condition() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("the condition never held");
}

/// `None` once the process is reaped.
fn state(pid: &str) -> Option<char> {
    fs::read_to_string(format!("/proc/{}/stat", pid.trim())).ok()?.rsplit(") ").next()?.chars().next()
}

/// Reaping an orphan is up to the system's first process.
fn is_dead(pid: &str) -> bool {
    matches!(state(pid), None | Some('Z'))
}

/// Written by a child, since a file that this process holds open while another test spawns cannot be executed.
async fn install(path: &Path, text: &str, mode: u32) {
    run_with(&["sh", "-c", r#"printf %s "$1" > "$0""#, path.to_str().unwrap(), text], PATH, 0).await.unwrap();
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[tokio::test]
async fn gives_status_and_both_outputs() {
    let output = sh("cat; echo out; echo err >&2; exit 3").await;
    assert_eq!(output.status.code(), Some(3));
    assert_eq!((output.stdout, output.stderr_tail), (b"out\n".to_vec(), b"err\n".to_vec()));
    assert_eq!(sh("kill -TERM $$").await.status.signal(), Some(15));
}

#[tokio::test]
async fn passes_only_the_given_environment_and_keeps_arguments_whole() {
    assert_eq!(
        run_with(&["env"], PATH, 100).await.unwrap().stdout,
        format!("PATH={PATH}\nSKILLFILE_RUN=test\n").as_bytes()
    );
    assert_eq!(run_with(&["printf", "<%s>", "a 'b", ""], PATH, 100).await.unwrap().stdout, b"<a 'b><>");
}

#[tokio::test]
async fn drains_both_pipes_and_starts_the_tail_at_a_line() {
    let output = sh("seq 100000 >&2; seq 100000; echo last words >&2").await;
    assert_eq!(output.stdout.len(), 588_895);
    let tail = String::from_utf8(output.stderr_tail).unwrap();
    assert!(tail.starts_with("[…] 99321\n") && tail.ends_with("\n100000\nlast words\n"), "{tail}");
}

#[tokio::test]
async fn a_cut_tail_shows_no_part_of_a_secret() {
    for secret in ["plum-4471-otter", "plum 4471 otter", "plum\n4471\notter"] {
        let scrubber = Scrubber::new([("{{secret.DOOR}}".to_owned(), secret.into())]);
        for padding in 4078..4096 {
            let tail = sh(&format!("printf 'before {secret} %0{padding}d' 0 >&2")).await.stderr_tail;
            let tail = String::from_utf8_lossy(&scrubber.scrub_bytes(&tail)).into_owned();
            assert!(!tail.contains("71") && !tail.contains("er "), "{secret:?} {padding}: {tail}");
        }
    }
}

#[tokio::test]
async fn stops_at_the_output_limit() {
    assert_eq!(run_with(&["printf", "12345"], PATH, 5).await.unwrap().stdout, b"12345");
    assert!(matches!(run_with(&["printf", "12345"], PATH, 4).await, Err(CommandError::OutputTooLarge { .. })));
    assert_eq!(error(&["yes"], PATH).await, "`yes` was stopped because its output passed the limit of 1000 bytes");
}

#[tokio::test]
async fn dropping_kills_the_group_and_reaps_the_leader() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("pids");
    let script = format!("trap '' TERM; sleep 100 & echo $$ $! > {}; wait", file.display());
    tokio::select! {
        _ = sh(&script) => panic!("the command ended by itself"),
        () = eventually(|| fs::read_to_string(&file).is_ok_and(|pids| pids.ends_with('\n'))) => {}
    }
    let pids = fs::read_to_string(&file).unwrap();
    let (leader, child) = pids.split_once(' ').unwrap();
    eventually(|| state(leader).is_none() && is_dead(child)).await;
}

#[tokio::test]
async fn what_the_command_leaves_in_its_group_is_killed() {
    let pid = String::from_utf8(sh("sleep 100 & echo $!").await.stdout).unwrap();
    eventually(|| is_dead(&pid)).await;
}

#[tokio::test]
async fn a_daemon_that_holds_the_pipes_neither_hangs_the_run_nor_loses_output() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("pid").display().to_string();
    let script =
        format!("setsid sh -c 'echo $$ > {file}; exec sleep 100' & until [ -s {file} ]; do :; done; seq 100000");
    let output = sh(&script).await;
    let daemon = fs::read_to_string(&file).unwrap().trim().parse().unwrap();
    kill_process(Pid::from_raw(daemon).unwrap(), Signal::KILL).unwrap();
    assert_eq!(output.stdout.len(), 588_895);
}

#[tokio::test]
async fn a_command_that_closes_its_pipes_still_runs_to_its_end() {
    assert_eq!(sh("exec >&- 2>&-; sleep 0.1; exit 7").await.status.code(), Some(7));
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_commands_each_get_their_own_result() {
    let runs: Vec<_> = (0..64).map(|n| tokio::spawn(async move { sh(&format!("echo {n}; exit {n}")).await })).collect();
    for (n, run) in (0..).zip(runs) {
        let output = run.await.unwrap();
        assert_eq!((output.status.code(), output.stdout), (Some(n), format!("{n}\n").into_bytes()));
    }
}

#[tokio::test]
async fn the_lookup_passes_over_relative_entries_and_unusable_files() {
    let directory = tempfile::tempdir().unwrap();
    let absolute = directory.path().to_str().unwrap();
    install(&directory.path().join("tool"), "#!/bin/sh\necho mine", 0o755).await;
    install(&directory.path().join("echo"), "", 0o644).await;
    assert_eq!(run_with(&["tool"], absolute, 10).await.unwrap().stdout, b"mine\n");
    assert_eq!(run_with(&["echo", "hi"], &format!("{absolute}:{PATH}"), 10).await.unwrap().stdout, b"hi\n");
    let relative = format!(":.:{}{absolute}", [".."; 32].join("/"));
    assert_eq!(error(&["tool"], &relative).await, "the program `tool` was not found on PATH");
}

#[tokio::test]
async fn says_why_a_program_cannot_start() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().to_str().unwrap();
    for (name, text, mode, reason) in [
        ("plain", "#!/bin/sh\n", 0o644, "lacks execute permission"),
        ("crlf", "#!/bin/sh\r\necho\r\n", 0o755, "interpreter is missing"),
        ("bare", "echo\n", 0o755, "starts with `#!`"),
    ] {
        install(&directory.path().join(name), text, mode).await;
        assert!(error(&[name], path).await.contains(reason), "{name}");
    }
    assert!(error(&[path], PATH).await.contains("not a regular file"));
    assert!(error(&[&format!("{path}/none")], PATH).await.ends_with("none` was not found"));
    assert!(error(&["echo", "a", "b\0"], PATH).await.starts_with("argument 2 of the command contains a NUL"));
    assert!(error(&["echo"], "/bin\0").await.contains("`PATH` contains a NUL"));
    assert!(error(&["echo", &"x".repeat(1 << 22)], PATH).await.contains("too long for the system"));
    assert_eq!(error(&[], PATH).await, "the command is empty");
    assert_eq!(error(&[""], PATH).await, "the command is empty");
}
