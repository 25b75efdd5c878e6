//! All that is written to stdout and stderr.

pub mod table;
pub use skillfile_lang::visible;
pub mod words;

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::sync::OnceLock;

use clap::builder::styling::{AnsiColor, Style};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use crate::exit::{Exit, Result};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();

#[derive(Clone, Copy)]
pub enum Stream {
    Out,
    Err,
}

impl Stream {
    pub fn is_terminal(self) -> bool {
        match self {
            Self::Out => io::stdout().is_terminal(),
            Self::Err => io::stderr().is_terminal(),
        }
    }

    pub fn has_colour(self) -> bool {
        static KNOWN: [OnceLock<bool>; 2] = [const { OnceLock::new() }; 2];
        *KNOWN[self as usize].get_or_init(|| {
            self.is_terminal()
                && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
                && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
        })
    }

    pub fn paint(self, style: Style, text: impl Display) -> String {
        if self.has_colour() { format!("{style}{text}{style:#}") } else { text.to_string() }
    }

    /// `text` goes out as it is, so what came from a skill, a tool or an agent must have been through [`visible`].
    pub fn write(self, text: &str) -> Result<()> {
        let written = match self {
            Self::Out => write_whole(io::stdout(), text.as_bytes()),
            Self::Err => write_whole(io::stderr(), text.as_bytes()),
        };
        written.map_err(|error| Exit::UNEXPECTED.because(format!("cannot write the output: {error}")))
    }
}

/// It waits for a slow reader even if the pipe does not block. A reader that has left is no error.
fn write_whole(file: impl AsFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(&file, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&file, PollFlags::OUT)], None),
            Err(Errno::INTR) => {}
            Err(Errno::PIPE) => break,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Lines on stdout: exact in a pipe or a file, and with control codes spelt out on a terminal.
pub fn print(mut text: String) -> Result<()> {
    if Stream::Out.is_terminal() {
        text = visible::lines(&text);
    }
    text.push('\n');
    Stream::Out.write(&text)
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(json(value)?)
}

pub fn json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string_pretty(value).map_err(|error| Exit::UNEXPECTED.because(error))
}

/// A line for a person, on stdout.
pub fn say(text: impl AsRef<str>) -> Result<()> {
    Stream::Out.write(&(visible::line(text.as_ref()) + "\n"))
}

pub fn note(text: &str) {
    diagnostic(BOLD, "note", text, &[]);
}

pub fn warn(text: &str) {
    diagnostic(YELLOW.bold(), "warning", text, &[]);
}

/// An error. Under it go those `details` that have a text, each after its label.
pub fn complain(title: &str, text: &str, details: &[(&str, &str)]) {
    diagnostic(RED.bold(), title, text, details);
}

fn diagnostic(style: Style, title: &str, text: &str, details: &[(&str, &str)]) {
    let indented = |text: &str| visible::lines(text.trim_end()).replace('\n', "\n    ");
    let mut message = format!("{}: {}\n", Stream::Err.paint(style, title), indented(text));
    for (label, text) in details.iter().filter(|(_, text)| !text.is_empty()) {
        message += &format!("  {}: {}\n", Stream::Err.paint(BOLD, label), indented(text));
    }
    // There is nowhere left to say that stderr has failed.
    let _ = Stream::Err.write(&message);
}
