//! What skills keep between their runs.

use skillfile_lang::{Map, Text, Value};
use sql::{Connection, OptionalExtension, params};

use super::json_column;
use crate::Runtime;
use crate::error::Result;

pub(crate) fn load(connection: &Connection, skill: &str) -> sql::Result<Map> {
    let mut statement = connection.prepare_cached("SELECT name, value FROM state WHERE skill = ? ORDER BY name")?;
    statement.query_map([skill], |row| Ok((row.get::<String>(0)?.into(), json_column(row, 1)?)))?.collect()
}

/// Saves all or nothing. With `seen`, it gives the first name whose value is no longer the one that was loaded.
pub(crate) fn save(
    connection: &Connection,
    skill: &str,
    values: &Map,
    seen: Option<&Value>,
) -> sql::Result<Option<Text>> {
    for (name, seen) in values.keys().filter_map(|name| Some((name, seen?))) {
        let mut statement = connection.prepare_cached("SELECT value FROM state WHERE skill = ? AND name = ?")?;
        let current: Option<Value> = statement.query_row([skill, name], |row| json_column(row, 0)).optional()?;
        if current.as_ref() != seen.get(name) {
            return Ok(Some(name.clone()));
        }
    }
    for (name, value) in values {
        let sql = "INSERT INTO state VALUES (?1, ?2, ?3) ON CONFLICT (skill, name) DO UPDATE SET value = ?3";
        connection.send(sql, params![skill, name.as_str(), value.to_json()])?;
    }
    Ok(None)
}

/// In a fleet. False while another run has the turn.
pub(crate) fn take_turn(connection: &Connection, skill: &str, run: &str) -> sql::Result<bool> {
    let sql = "INSERT INTO state_turns AS held VALUES (?1, ?2) ON CONFLICT (skill) DO UPDATE SET run = ?2
               WHERE held.run = ?2 OR NOT EXISTS (SELECT 1 FROM open_runs WHERE run = held.run AND state = 'running')";
    connection.execute(sql, [skill, run]).map(|changed| changed > 0)
}

impl Runtime {
    pub fn state(&self, skill: &str) -> Result<Map> {
        self.journal()?.with(|connection| load(connection, skill))
    }

    /// The skill's next run is like its first.
    pub fn clear_state(&self, skill: &str) -> Result<()> {
        self.journal()?.with(|connection| connection.execute("DELETE FROM state WHERE skill = ?", [skill])).map(drop)
    }
}
