//! In a fleet a run can be taken from a process that is only slow. Each time that a run is taken it gets a new owner, and
//! nothing is written for an earlier one. An effect starts only after its intent is written, so that stops it too.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use skillfile_lang::Text;
use sql::Connection;

use super::{Row, RunRow};
use crate::to_json;

#[derive(Default)]
pub(crate) struct Fence {
    /// Once the run is open.
    pub(crate) owner: OnceLock<Text>,
    is_replaced: AtomicBool,
}

impl RunRow {
    pub(crate) fn is_fenced(&self) -> bool {
        self.fence.is_replaced.load(Ordering::Relaxed)
    }
}

/// Marks the runs of these rows that are no longer this process's. On one machine none is taken from a live process.
pub(crate) fn exclude_replaced(connection: &Connection, rows: &[Row]) -> sql::Result<()> {
    if !connection.is_postgres() {
        return Ok(());
    }
    let opening = rows.iter().filter(|row| matches!(row, Row::Open { .. })).map(|row| row.run().id.as_str());
    let (opening, owned): (HashSet<_>, _) = (opening.collect(), rows.iter().map(Row::run));
    let owned: Vec<_> = owned.filter(|run| run.fence.owner.get().is_some()).collect();
    if owned.is_empty() {
        return Ok(());
    }
    let ids: HashSet<_> = owned.iter().map(|run| &run.id).collect();
    // One that has ended has no owner. One that is not there at all may be about to be opened.
    let sql = "SELECT value, (SELECT owner FROM open_runs WHERE run = value AND state = 'running') FROM json_each(?)
               WHERE (SELECT true FROM runs WHERE id = value)";
    let owners: HashMap<String, Option<String>> = connection
        .prepare_cached(sql)?
        .query_map([to_json(&ids)], |row| row.try_into())?
        .collect::<sql::Result<_>>()?;
    let is_ours = |run: &&&RunRow| match owners.get(&run.id) {
        Some(owner) => owner.as_deref() == run.fence.owner.get().map(Text::as_str),
        None => opening.contains(run.id.as_str()),
    };
    owned.iter().filter(|run| !is_ours(run)).for_each(|run| run.fence.is_replaced.store(true, Ordering::Relaxed));
    Ok(())
}
