//! Several homes on one PostgreSQL. Graphile Worker hands out the queued runs, and keeps the heartbeats that say which
//! processes are alive. What becomes of a run is the journal's business, as on one machine.

mod engine;
mod nodes;

pub(crate) use engine::{Assignment, Job, add_job, serve_jobs};
pub use nodes::Node;
pub(crate) use nodes::{Heartbeat, Nodes};

use crate::Runtime;
use crate::error::Result;
use crate::journal::{RunStatus, queue, recovery};

/// The engine's schema.
const ENGINE: &str = "skillfile_queue";
/// A process that has not been heard of for this long is taken for dead.
const SILENCE: std::time::Duration = std::time::Duration::from_secs(6);
const BEAT: std::time::Duration = std::time::Duration::from_secs(1);

#[derive(Debug)]
pub struct FleetStatus {
    /// Empty unless this home is part of a fleet.
    pub nodes: Vec<Node>,
    pub queued: i64,
    pub running: i64,
}

impl Runtime {
    /// The fleet's database, as it may be shown.
    pub fn fleet_name(&self) -> Option<String> {
        self.fleet().map(ToString::to_string)
    }

    /// Whether the fleet's database is away. It costs nothing unless that has just failed.
    pub async fn is_cut_off(&self) -> bool {
        self.fleet().is_some() && self.check_writable().await.is_err()
    }

    pub fn fleet_status(&self) -> Result<FleetStatus> {
        let mut nodes = self.roll().nodes()?;
        let (counts, running) = self.journal()?.with(|it| Ok((queue::counts(it)?, recovery::running(it)?)))?;
        for node in &mut nodes {
            node.runs = running.iter().filter(|run| run.owner.starts_with(&node.name)).count();
        }
        let count = |wanted| counts.iter().find(|(status, _)| *status == wanted).map_or(0, |(_, count)| *count);
        Ok(FleetStatus { nodes, queued: count(RunStatus::Queued), running: count(RunStatus::Running) })
    }

    /// It goes up whenever the fleet's database fails to answer this process.
    pub(crate) fn outages(&self) -> u64 {
        self.fleet().map_or(0, sql::Server::outages)
    }
}
