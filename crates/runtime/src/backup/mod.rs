//! All that a home has stored, as one SQLite file, from which any home or fleet can be filled. Settings, secrets and keys
//! are no part of it.

mod skills;
mod tables;

use std::path::Path;

use serde::Serialize;
use sql::{Connection, Place};

use crate::error::{Error, Result};
use crate::journal::{RunStatus, queue, recovery};
use crate::{Runtime, home};

/// Of the file's format, as SQLite's `user_version`.
const FORMAT: u32 = 1;
/// "Skil", as SQLite's `application_id`.
const MARK: u32 = 0x536b_696c;

#[derive(Debug, Serialize)]
pub struct Moved {
    pub skills: usize,
    pub runs: usize,
    /// Of the data store and of CRUD skills.
    pub records: usize,
    /// Those that were running when the backup was made, which go on only if a person says so.
    pub stopped_runs: usize,
}

impl Runtime {
    /// Servers may run meanwhile. The file appears only once it is whole and on disk.
    pub fn back_up(&self, path: &Path) -> Result<Moved> {
        let failed = |cause: &dyn std::fmt::Display| Error::at(path, cause);
        if path.symlink_metadata().is_ok() {
            return Err(Error::Refused(format!("{} exists already, and is left as it is", path.display())));
        }
        let folder = std::path::absolute(path).map_err(|it| failed(&it))?.with_file_name("");
        let partial = tempfile::NamedTempFile::new_in(&folder).map_err(|it| failed(&it))?;
        let mut file = Connection::from(rusqlite::Connection::open(partial.path()).map_err(|it| failed(&it))?);
        let header =
            format!("PRAGMA journal_mode = OFF; PRAGMA application_id = {MARK}; PRAGMA user_version = {FORMAT}");
        let into = file.execute_batch(&header).and_then(|()| file.write_transaction()).map_err(|it| failed(&it))?;
        // What Skillscript has left is taken over first.
        self.history().and_then(|_| self.with_triggers(|_| Ok(())))?;
        // The journal comes first, so all that it knows of is in the others.
        for (place, part) in self.parts() {
            part.copy_out(&place, &into).map_err(|error| Error::of(&place, error))?;
        }
        self.copy_skills_out(&into, path)?;
        let moved = count(&into).and_then(|moved| into.commit().map(|()| moved)).map_err(|it| failed(&it))?;
        drop(file);
        partial.persist_noclobber(path).map_err(|it| failed(&it))?;
        std::fs::File::open(folder).and_then(|it| it.sync_all()).map(|()| moved).map_err(|it| failed(&it))
    }

    /// Into a home, or a fleet's database, that holds nothing yet.
    pub fn restore(&self, path: &Path) -> Result<Moved> {
        let from = open(path)?;
        let moved = count(&from).map_err(|error| Error::at(path, error))?;
        let occupied = |what: &str| {
            Error::Refused(format!(
                "nothing was restored: there are {what} here already; restore into an empty home or database"
            ))
        };
        if self.has_server() {
            return Err(Error::Refused("nothing was restored: stop the servers of this home first".to_owned()));
        } else if self.has_other_skills(&from, path)? {
            return Err(occupied("skills"));
        }
        for (place, part) in self.parts() {
            part.holding(&place)
                .map_err(|error| Error::of(&place, error))?
                .map_or(Ok(()), |table| Err(occupied(table)))?;
        }
        self.copy_skills_in(&from, path)?;
        // The journal comes last, so no run starts before all else is there.
        for (place, part) in self.parts().into_iter().rev() {
            let finish = |into: &Connection| if part.is_journal() { reopen_runs(into) } else { Ok(()) };
            part.copy_in(&from, &place, finish).map_err(|error| Error::of(&place, error))?;
        }
        Ok(moved)
    }

    fn parts(&self) -> [(Place, &'static tables::Part); 3] {
        let config = self.config();
        [
            (self.place(home::journal_path(config)), &tables::JOURNAL),
            (self.place(home::data_path(config)), &tables::DATA),
            (self.place(home::records_path(config)), &tables::RECORDS),
        ]
    }
}

fn open(path: &Path) -> Result<Connection> {
    std::fs::metadata(path).map_err(|error| Error::at(path, error))?;
    let file = rusqlite::Connection::open_with_flags(path, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY);
    let file = Connection::from(file.map_err(|error| Error::at(path, error))?);
    let header = file.query_row("SELECT * FROM pragma_application_id, pragma_user_version", [], |row| row.try_into());
    match header {
        Ok((MARK, FORMAT)) => Ok(file),
        Ok((MARK, _)) => {
            Err(Error::Refused(format!("{} was made by a newer Skillfile; upgrade this one", path.display())))
        }
        _ => Err(Error::Refused(format!("{} is not a file that `skillfile backup` has made", path.display()))),
    }
}

fn count(file: &Connection) -> sql::Result<Moved> {
    let count = |rows: &str| file.query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get::<u32>(0));
    Ok(Moved {
        skills: count("skills WHERE text IS NOT NULL")? as usize,
        runs: count("runs")? as usize,
        records: (count("memories")? + count("skill_items")?) as usize,
        stopped_runs: count("open_runs WHERE state = 'running'")? as usize,
    })
}

/// A run that was under way has gone on since, with effects that the backup knows nothing of.
fn reopen_runs(journal: &Connection) -> sql::Result<()> {
    for run in recovery::running(journal)? {
        let is_certain = recovery::in_doubt(journal, &run.id)?.is_empty();
        let state = if is_certain { RunStatus::Interrupted } else { RunStatus::Uncertain };
        let sql = "UPDATE open_runs SET state = ?, note = ?, lane = iif(lane = '', skill, lane) WHERE run = ?";
        let note = "it was running when the backup was made, and may have gone further there";
        journal.send(sql, sql::params![state, note, run.id])?;
    }
    let mut queued = journal.prepare_cached("SELECT run FROM open_runs WHERE state = 'queued' ORDER BY rowid")?;
    queued.query_map([], |row| row.get::<String>(0))?.try_for_each(|run| queue::offer(journal, &run?))
}
