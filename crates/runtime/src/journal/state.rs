//! What skills keep between their runs.

use rusqlite::{Connection, OptionalExtension, params};
use skillfile_lang::{Map, Text, Value};

use super::json_column;
use crate::Runtime;
use crate::error::Result;

pub(crate) fn load(connection: &Connection, skill: &str) -> rusqlite::Result<Map> {
    let mut statement = connection.prepare_cached("SELECT name, value FROM state WHERE skill = ? ORDER BY name")?;
    statement.query_map([skill], |row| Ok((row.get::<_, String>(0)?.into(), json_column(row, 1)?)))?.collect()
}

/// Saves all or nothing. With `seen`, it gives the first name whose value is no longer the one that was loaded.
pub(crate) fn save(
    connection: &Connection,
    skill: &str,
    values: &Map,
    seen: Option<&Value>,
) -> rusqlite::Result<Option<Text>> {
    for (name, seen) in values.keys().filter_map(|name| Some((name, seen?))) {
        let mut statement = connection.prepare_cached("SELECT value FROM state WHERE skill = ? AND name = ?")?;
        let current: Option<Value> = statement.query_row([skill, name], |row| json_column(row, 0)).optional()?;
        if current.as_ref() != seen.get(name) {
            return Ok(Some(name.clone()));
        }
    }
    for (name, value) in values {
        connection.prepare_cached("REPLACE INTO state VALUES (?, ?, ?)")?.execute(params![
            skill,
            name.as_str(),
            value.to_json()
        ])?;
    }
    Ok(None)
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
