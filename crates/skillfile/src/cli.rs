//! The command line, and what every command needs around it.

use std::path::PathBuf;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use skillfile_config::{Config, Overrides};
use skillfile_runtime::{Runtime, VERSION};
use skillfile_server::Mode;
use tokio::runtime::Builder;

use crate::commands::{
    agent, approve, backup, compile, control, doctor, execute, export, format, hash, health, init, lint, list,
    reapprove, replay, review, route, runs, serve, shell_audit, show, state, test, triggers, withdraw,
};
use crate::exit::{Exit, Result};
use crate::output::{self, Stream};

/// As much as the main thread has, since skills nest as deeply in a server.
const WORKER_STACK_BYTES: usize = 8 << 20;

const GETTING_STARTED: &str = "\
Getting started:
  skillfile init                   Make the home, with three example skills
  skillfile execute hello-world    Run one
  skillfile serve                  Let an agent write skills over MCP
  skillfile approve NAME           Review what it wrote, and let that run

Skills, settings and the journal are in SKILLSCRIPT_HOME (default: ~/.skillscript).
`skillfile COMMAND --help` has the options and examples of a command.";

/// An agent writes a skill, a person approves what it may touch, and it runs the same way every time.
#[derive(Parser)]
#[command(name = "skillfile", bin_name = "skillfile", after_help = GETTING_STARTED)]
struct Cli {
    /// Print the version
    #[arg(short, long, short_alias = 'V')]
    version: bool,
    /// Take the skills from this folder instead of the home
    #[arg(long, global = true, value_name = "DIR", display_order = 900)]
    skills: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Choice>,
}

#[derive(Subcommand)]
enum Choice {
    #[command(flatten)]
    InHome(Command),
    /// Check the settings, connectors, keys, file modes, sandbox and allowlists
    #[command(after_help = doctor::HELP)]
    Doctor(doctor::Doctor),
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  source <(skillfile completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Make the home, with example skills and settings
    #[command(after_help = init::HELP)]
    Init,
    /// Run a skill
    #[command(after_help = execute::HELP)]
    Execute(execute::Execute),
    /// Serve a request in plain words: route it, and run its skill
    #[command(after_help = route::HANDLE_HELP)]
    Handle(route::Handle),
    /// Find the skill for a request, and run nothing
    #[command(after_help = route::ROUTE_HELP)]
    Route(route::Route),
    /// Give an agent a task, or talk with it
    #[command(after_help = agent::AGENT_HELP)]
    Agent(agent::Agent),
    /// Turn an agent's run into a skill that needs no model
    #[command(after_help = agent::CRYSTALLIZE_HELP)]
    Crystallize(agent::Crystallize),
    /// Find what is wrong with a skill, without running it
    #[command(after_help = lint::HELP)]
    Lint(lint::Lint),
    /// Run a skill's tests, on canned results
    #[command(after_help = test::HELP)]
    Test(test::Test),
    /// Lay out skills in the usual way
    #[command(after_help = format::HELP)]
    Fmt(format::Format),
    /// List the stored skills
    #[command(after_help = list::HELP)]
    List(list::List),
    /// Show what a skill may touch, and what of that is new
    #[command(after_help = review::REVIEW_HELP)]
    Review(review::Review),
    /// Review a skill, and let it run
    #[command(after_help = approve::HELP)]
    Approve(approve::Approve),
    /// Turn down a Draft or an edit, and tell its author why
    #[command(after_help = review::REJECT_HELP)]
    Reject(review::Reject),
    /// Stop a skill at once, with all its runs
    #[command(after_help = review::REVOKE_HELP)]
    Revoke(review::Revoke),
    /// Show the audit log: who decided what, and when
    #[command(after_help = review::DECISIONS_HELP)]
    Decisions(review::Decisions),
    /// Sign the Approved skills that have no valid signature
    #[command(after_help = reapprove::HELP)]
    Reapprove(reapprove::Reapprove),
    /// Stop a skill from running until it is approved again
    #[command(after_help = withdraw::DISABLE_HELP)]
    Disable(withdraw::Disable),
    /// Remove a stored skill
    #[command(after_help = withdraw::DELETE_HELP)]
    Delete(withdraw::Delete),
    /// List schedules and events, with their next fire times
    #[command(after_help = triggers::HELP)]
    Triggers(triggers::Triggers),
    /// List the latest runs of all skills
    #[command(after_help = runs::RUNS_HELP)]
    Runs(runs::Runs),
    /// Show a run's timeline: what each effect was asked and answered
    #[command(after_help = show::HELP)]
    Show(show::Show),
    /// Continue a run that was cut off
    #[command(after_help = control::RESUME_HELP)]
    Resume(control::Resume),
    /// Answer the question that a run waits at
    #[command(after_help = control::CONFIRM_HELP)]
    Confirm(control::Confirm),
    /// Show or clear what a skill keeps between its runs
    #[command(after_help = state::HELP)]
    State(state::State),
    /// Stop a run
    #[command(after_help = control::CANCEL_HELP)]
    Cancel(control::Cancel),
    /// Show the latest runs of a skill
    #[command(after_help = runs::FIRES_HELP)]
    Fires(runs::Fires),
    /// Reproduce a run from its record, with no effect
    #[command(after_help = replay::HELP)]
    Replay(replay::Replay),
    /// Count runs, failures and connector calls
    #[command(after_help = health::HELP)]
    Health(health::Health),
    /// Render a skill as a prompt for an agent to follow
    #[command(after_help = compile::COMPILE_HELP)]
    Compile(compile::Compile),
    /// Print the skills as tools for a model
    #[command(after_help = export::TOOLS_HELP)]
    Tools(export::Tools),
    /// Write a skill as an Agent Skill, a folder with a SKILL.md
    #[command(after_help = export::EXPORT_HELP)]
    Export(export::Export),
    /// Check whether a compiled prompt is out of date
    #[command(after_help = compile::AUDIT_HELP)]
    Audit(compile::Audit),
    /// Draw a skill's targets as a Mermaid flowchart
    #[command(after_help = compile::DIAGRAM_HELP)]
    Diagram(compile::Diagram),
    /// List the programs that the stored skills run
    #[command(after_help = shell_audit::HELP)]
    ShellAudit(shell_audit::ShellAudit),
    /// Print the SHA-256 of a skill's text
    #[command(after_help = hash::HELP)]
    Sign(hash::Sign),
    /// Check a skill's text against a SHA-256
    #[command(after_help = hash::HELP)]
    Verify(hash::Verify),
    /// Serve MCP over HTTP, and run schedules, events and webhooks
    #[command(after_help = serve::HTTP_HELP)]
    Serve(serve::Http),
    /// Serve, with pages to review, run and watch skills
    #[command(after_help = serve::DASHBOARD_HELP)]
    Dashboard(serve::Http),
    /// Serve MCP over stdin and stdout
    #[command(after_help = serve::STDIO_HELP)]
    Mcp(serve::Files),
    /// Run schedules and queued runs, with no port open
    #[command(after_help = serve::WORKER_HELP)]
    Worker(serve::Files),
    /// Write all that the home or the fleet has stored to one file
    #[command(after_help = backup::BACKUP_HELP)]
    Backup(backup::File),
    /// Fill an empty home or fleet from a backup
    #[command(after_help = backup::RESTORE_HELP)]
    Restore(backup::File),
}

pub fn run(arguments: Vec<std::ffi::OsString>) -> Result {
    // Taking the tree apart would only cost time.
    let tree = Box::leak(Box::new(Cli::command()));
    let matches = tree.try_get_matches_from_mut(arguments);
    let cli = match matches.and_then(|mut matches| Cli::from_arg_matches_mut(&mut matches)) {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => return show(Stream::Err, &error.render()).map(|_| Exit::USAGE),
        Err(help) => return show(Stream::Out, &help.render()),
    };
    if cli.version {
        return output::say(VERSION).map(|()| Exit::SUCCESS);
    }
    match cli.command {
        Some(Choice::InHome(command)) => run_in_home(command, cli.skills),
        Some(Choice::Doctor(it)) => it.run(),
        Some(Choice::Completions { shell }) => completions(shell, tree),
        None => show(Stream::Out, &tree.render_help()),
    }
}

fn run_in_home(command: Command, skills_dir: Option<PathBuf>) -> Result {
    let (mut executor, overrides) = match &command {
        Command::Serve(http) | Command::Dashboard(http) => (Builder::new_multi_thread(), http.overrides()),
        Command::Mcp(files) | Command::Worker(files) => (Builder::new_multi_thread(), files.overrides()),
        _ => (Builder::new_current_thread(), Overrides::default()),
    };
    let config = Config::load(&Overrides { skills_dir, ..overrides }).map_err(|error| Exit::FAILURE.because(error))?;
    crate::signals::keep_exit_statuses().map_err(|error| Exit::UNEXPECTED.because(error))?;
    let executor = executor.enable_all().thread_stack_size(WORKER_STACK_BYTES).build();
    // Dropping it would wait for any thread that still reads stdin.
    let executor = Box::leak(Box::new(executor.map_err(|error| Exit::UNEXPECTED.because(error))?));
    executor.block_on(async {
        let runtime = Box::leak(Box::new(Runtime::open(config)?));
        let result = dispatch(command, runtime).await;
        runtime.close().await;
        result
    })
}

async fn dispatch(command: Command, runtime: &Runtime) -> Result {
    match command {
        Command::Init => init::run(runtime),
        Command::Execute(it) => it.run(runtime).await,
        Command::Handle(it) => it.run(runtime).await,
        Command::Route(it) => it.run(runtime).await,
        Command::Agent(it) => it.run(runtime).await,
        Command::Crystallize(it) => it.run(runtime).await,
        Command::Tools(it) => it.run(runtime).await,
        Command::Export(it) => it.run(runtime).await,
        Command::Lint(it) => it.run(runtime).await,
        Command::Test(it) => it.run(runtime).await,
        Command::Fmt(it) => it.run(runtime),
        Command::Confirm(it) => it.run(runtime).await,
        Command::State(it) => it.run(runtime),
        Command::List(it) => it.run(runtime),
        Command::Approve(it) => it.run(runtime).await,
        Command::Review(it) => it.run(runtime).await,
        Command::Reject(it) => it.run(runtime).await,
        Command::Revoke(it) => it.run(runtime).await,
        Command::Decisions(it) => it.run(runtime),
        Command::Reapprove(it) => it.run(runtime).await,
        Command::Disable(it) => it.run(runtime).await,
        Command::Delete(it) => it.run(runtime),
        Command::Triggers(it) => it.run(runtime),
        Command::Runs(it) => it.run(runtime),
        Command::Show(it) => it.run(runtime),
        Command::Resume(it) => it.run(runtime).await,
        Command::Cancel(it) => it.run(runtime).await,
        Command::Fires(it) => it.run(runtime),
        Command::Replay(it) => it.run(runtime).await,
        Command::Health(it) => it.run(runtime),
        Command::Compile(it) => it.run(runtime).await,
        Command::Audit(it) => it.run(runtime),
        Command::Diagram(it) => it.run(runtime),
        Command::ShellAudit(it) => it.run(runtime),
        Command::Sign(it) => it.run(runtime),
        Command::Verify(it) => it.run(runtime),
        Command::Serve(_) => serve::http(runtime, Mode::Serve).await,
        Command::Dashboard(_) => serve::http(runtime, Mode::Dashboard).await,
        Command::Mcp(_) => serve::stdio(runtime).await,
        Command::Worker(_) => serve::worker(runtime).await,
        Command::Backup(it) => it.back_up(runtime),
        Command::Restore(it) => it.restore(runtime),
    }
}

fn show(stream: Stream, text: &clap::builder::StyledStr) -> Result {
    stream.write(&if stream.has_colour() { text.ansi().to_string() } else { text.to_string() })?;
    Ok(Exit::SUCCESS)
}

fn completions(shell: clap_complete::Shell, tree: &mut clap::Command) -> Result {
    let mut script = Vec::new();
    clap_complete::generate(shell, tree, "skillfile", &mut script);
    Stream::Out.write(&String::from_utf8_lossy(&script))?;
    Ok(Exit::SUCCESS)
}
