//! Copies tables between a backup and either database.

use skillfile_kinds::storage::SqlStorage;
use sql::types::Value;
use sql::{Connection, Place, Problem, Schema};

pub(super) struct Part {
    schema: Schema,
    /// Each with what orders its rows. Indexes of words and embeddings are made again.
    tables: &'static [(&'static str, &'static str)],
}

pub(super) const JOURNAL: Part = Part {
    schema: crate::journal::SCHEMA,
    tables: &[
        ("runs", "rowid"),
        ("sources", "hash"),
        ("effects", "run, number"),
        ("open_runs", "rowid"),
        ("incidents", "run"),
        ("triggers", "number"),
        ("schedules", "trigger_id"),
        ("deliveries", "key"),
        ("outbox", "rowid"),
        ("decisions", "id"),
        ("state", "skill, name"),
        ("crystals", "skill"),
        ("imports", "file"),
    ],
};
pub(super) const DATA: Part =
    Part { schema: skillfile_effects::data::SCHEMA, tables: &[("memories", "rowid"), ("memory_tags", "rowid")] };
pub(super) const RECORDS: Part = Part {
    schema: SqlStorage::SCHEMA,
    tables: &[("skill_items", "rowid"), ("skill_counters", "skill"), ("skill_seeded", "skill")],
};

impl Part {
    pub(super) fn is_journal(&self) -> bool {
        self.schema.part == JOURNAL.schema.part
    }

    /// As they are at one moment.
    pub(super) fn copy_out(&self, place: &Place, backup: &Connection) -> Result<(), Problem> {
        let mut database = place.open(&self.schema)?;
        let snapshot = database.snapshot()?;
        for (table, order) in self.tables {
            let columns = columns(&snapshot, table)?;
            backup.execute_batch(&format!("CREATE TABLE {table} ({})", columns.join(", ")))?;
            copy(&snapshot, backup, table, &columns, order)?;
        }
        Ok(())
    }

    /// The first table that has a row.
    pub(super) fn holding(&self, place: &Place) -> Result<Option<&'static str>, Problem> {
        let database = place.open(&self.schema)?;
        for (table, _) in self.tables.iter().filter(|(table, _)| *table != "imports") {
            if database.prepare_cached(&format!("SELECT 1 FROM {table} LIMIT 1"))?.exists([])? {
                return Ok(Some(table));
            }
        }
        Ok(None)
    }

    /// All or nothing, with what `finish` does.
    pub(super) fn copy_in(
        &self,
        backup: &Connection,
        place: &Place,
        finish: impl FnOnce(&Connection) -> sql::Result<()>,
    ) -> Result<(), Problem> {
        let mut database = place.open_synced(&self.schema)?;
        let transaction = database.write_transaction()?;
        for (table, _) in self.tables {
            let (mut wanted, kept) = (columns(&transaction, table)?, columns(backup, table)?);
            wanted.retain(|column| kept.contains(column));
            copy(backup, &transaction, table, &wanted, "rowid")?;
        }
        Ok(finish(&transaction).and_then(|()| transaction.commit())?)
    }
}

/// Quoted. The numbers that only order rows are given anew, but other rows refer to those of runs.
fn columns(database: &Connection, table: &str) -> sql::Result<Vec<String>> {
    let mut names = database.prepare_cached(&format!("SELECT * FROM {table}"))?.column_names()?;
    names.retain(|name| name != "rowid" && (table, name.as_str()) != ("decisions", "id"));
    names.extend((table == "runs").then(|| "rowid".to_owned()));
    Ok(names.iter().map(|name| format!("\"{}\"", name.replace('"', "\"\""))).collect())
}

fn copy(from: &Connection, into: &Connection, table: &str, columns: &[String], order: &str) -> sql::Result<()> {
    let (names, places) = (columns.join(", "), vec!["?"; columns.len()].join(", "));
    let ignoring = if table == "imports" { " OR IGNORE" } else { "" };
    let insert = format!("INSERT{ignoring} INTO {table} ({names}) VALUES ({places})");
    let mut rows = from.prepare_lazy(&format!("SELECT {names} FROM {table} ORDER BY {order}"))?;
    let cells =
        |row: &sql::Row<'_>| (0..columns.len()).map(|index| row.get::<Value>(index)).collect::<sql::Result<Vec<_>>>();
    rows.query_map([], cells)?.try_for_each(|row| into.send(&insert, row?))
}
