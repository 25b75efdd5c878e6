//! The tables of `skillfile.db`. A released migration is never edited: a change is a new one at the end.

use std::path::Path;

use rusqlite::Connection;
use rusqlite::config::DbConfig;
use skillfile_effects::sqlite::{self, Problem};

const MIGRATIONS: &[&str] = &["
    CREATE TABLE sources (hash TEXT PRIMARY KEY, text TEXT NOT NULL);

    CREATE TABLE runs (
        id TEXT NOT NULL UNIQUE,
        skill TEXT NOT NULL,
        source_hash TEXT NOT NULL,
        author TEXT,
        door TEXT NOT NULL,
        caller TEXT,
        max_depth INTEGER NOT NULL,
        started_ms INTEGER NOT NULL,
        -- NULL, like `failed` and `outcome`, until the run ends.
        ended_ms INTEGER,
        failed INTEGER,
        inputs TEXT NOT NULL,
        outcome TEXT
    );
    CREATE INDEX runs_by_skill ON runs (skill, started_ms, failed);

    CREATE TABLE effects (
        run TEXT NOT NULL,
        -- Counts a run's effects in the order they were asked for. `key` says where in the program that was.
        number INTEGER NOT NULL,
        key TEXT NOT NULL,
        skill TEXT NOT NULL,
        target TEXT NOT NULL,
        op_kind TEXT NOT NULL,
        connector TEXT,
        -- The tool, or the program that `shell` starts.
        subject TEXT,
        started_ms INTEGER NOT NULL,
        -- NULL while only the intent is known.
        duration_us INTEGER,
        repeatable INTEGER NOT NULL,
        failure TEXT,
        body TEXT NOT NULL,
        request TEXT NOT NULL,
        result TEXT,
        PRIMARY KEY (run, number)
    );
    CREATE INDEX effects_by_connector ON effects (connector, started_ms) WHERE connector IS NOT NULL;
    CREATE INDEX failed_effects ON effects (started_ms) WHERE failure IS NOT NULL;

    -- Those registered over MCP, and those from headers that were paused.
    CREATE TABLE triggers (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        skill TEXT NOT NULL,
        source TEXT NOT NULL,
        name TEXT NOT NULL,
        declarative INTEGER NOT NULL,
        enabled INTEGER NOT NULL,
        approved INTEGER NOT NULL,
        registered_at INTEGER NOT NULL,
        expires_at INTEGER,
        UNIQUE (skill, source, name, declarative)
    );

    -- The files of a Skillscript home that have been taken over.
    CREATE TABLE imports (file TEXT PRIMARY KEY);
"];

pub(super) fn open(path: &Path) -> Result<Connection, Problem> {
    let connection = sqlite::open(path, MIGRATIONS)?;
    // A checkpoint costs two syncs, more than all the rest of a short command. The writer decides when one is due.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(connection)
}
