//! Runs that nobody waits for. Schedules, events and the supervisor only put them in the journal's queue, from which
//! any server of the home takes them.

mod control;
mod cron;
mod events;
mod jobs;
mod supervisor;
#[cfg(test)]
mod tests;
mod worker;

pub use control::Decision;
pub use events::{Accepted, Delivery, Event, Rejection};
use skillfile_lang::tree::Overlap;
pub use worker::Worker;

use crate::journal::queue::Lane;
use crate::journal::{Door, RunRow};

impl RunRow {
    /// Without `# Overlap:`, a skill's scheduled runs keep clear of each other and its events run side by side.
    fn lane(&self) -> Lane {
        match self.source.skill.headers.overlap {
            // Its runs would only wait for each other's state, and a resumed one must be the first to have that.
            None if self.source.program().is_ok_and(|program| program.writes_state()) => {
                Lane { name: self.skill.to_string(), is_exclusive: true }
            }
            None if self.door == Door::Cron => Lane { name: format!("{}/cron", self.skill), is_exclusive: true },
            overlap => {
                Lane { name: self.skill.to_string(), is_exclusive: overlap.is_some_and(|it| it != Overlap::Allow) }
            }
        }
    }
}
