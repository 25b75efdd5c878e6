//! What a node of a fleet does with a job that the engine hands it.

use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::worker::{AFTER_ERROR, report, see_through};
use crate::Runtime;
use crate::fleet::{Assignment, Job};
use crate::journal::{Durability, queue};
use crate::presence::new_owner;

/// While a lane's run is with a process that has not been given up yet, or with a person's command.
const LANE_IS_BUSY: Duration = Duration::from_millis(200);

/// After `stop` it takes no further run, and leaves the job to another node.
pub(super) async fn carry_out(runtime: Runtime, node: String, (job, done): Assignment, stop: CancellationToken) {
    // It stays the same after an error, since the run may have been taken all the same.
    let mut owner = new_owner(&node);
    while !stop.is_cancelled() {
        let (wanted, taker) = (job.clone(), owner.clone());
        let take = move |connection: &_| {
            let run = match wanted {
                Job::Run(run) => Some(run),
                Job::Lane(lane) => queue::head_of(connection, &lane)?,
            };
            run.map(|run| queue::take(connection, &run, &taker)).transpose()
        };
        match (report(async { runtime.journal()?.transact(Durability::Written, 0, take).await }.await), &job) {
            (None, _) => sleep(AFTER_ERROR).await,
            (Some(Some(None)), Job::Lane(_)) => sleep(LANE_IS_BUSY).await,
            (Some(Some(Some(claimed))), Job::Lane(_)) => {
                see_through(runtime.clone(), claimed).await;
                owner = new_owner(&node);
            }
            // A run that is cut off gets a new job when its owner is found dead.
            (Some(claimed), _) => {
                if let Some(claimed) = claimed.flatten() {
                    see_through(runtime, claimed).await;
                }
                let _ = done.send(());
                return;
            }
        }
    }
}
