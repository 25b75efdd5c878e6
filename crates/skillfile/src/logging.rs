//! A server's log, on stderr.

use skillfile_config::{LogFormat, LogLevel, Settings};
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::output::Stream;

/// Past this many unwritten lines, new ones are dropped, so that a pipe that nobody reads stops no run.
const BACKLOG_LINES: usize = 4096;

/// What is still unwritten goes out when the guard is dropped.
pub fn start(settings: &Settings) -> WorkerGuard {
    let level = match settings.log_level {
        LogLevel::Off => LevelFilter::OFF,
        LogLevel::Error => LevelFilter::ERROR,
        LogLevel::Warn => LevelFilter::WARN,
        LogLevel::Info => LevelFilter::INFO,
        LogLevel::Debug => LevelFilter::DEBUG,
    };
    let (writer, guard) = NonBlockingBuilder::default().buffered_lines_limit(BACKLOG_LINES).finish(std::io::stderr());
    // The lines of libraries may hold URLs and headers, which nothing has scrubbed.
    let ours = tracing_subscriber::registry().with(Targets::new().with_target("skillfile", level));
    let lines = tracing_subscriber::fmt::layer().with_writer(writer).with_target(false);
    match settings.log_format.unwrap_or(if Stream::Err.is_terminal() { LogFormat::Text } else { LogFormat::Json }) {
        LogFormat::Text => ours.with(lines).init(),
        LogFormat::Json => ours.with(lines.json().flatten_event(true)).init(),
    }
    guard
}
