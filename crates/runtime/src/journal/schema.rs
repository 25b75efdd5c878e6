//! The tables of `skillfile.db`. A released migration is never edited: a change is a new one at the end.

use rusqlite::config::DbConfig;
use sql::{Connection, Place, Problem, Schema};

use super::schema_in_postgres;

pub(crate) const SCHEMA: Schema = Schema {
    part: "journal",
    sqlite: &[RUNS_AND_TRIGGERS, UNATTENDED_RUNS, DEFINITIONS_AND_AGENTS],
    postgres: schema_in_postgres::MIGRATIONS,
};

const RUNS_AND_TRIGGERS: &str = "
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
";

const UNATTENDED_RUNS: &str = "
    -- 0 finished, 1 failed, 2 cancelled, 3 missed, 4 skipped.
    ALTER TABLE runs RENAME COLUMN failed TO ending;
    -- `started_ms` is when the run was asked for. This is when its turn came, if it had to wait.
    ALTER TABLE runs ADD COLUMN began_ms INTEGER;
    -- The cron expression or the event's name, and as JSON the fields of `${EVENT}`.
    ALTER TABLE runs ADD COLUMN trigger_name TEXT;
    ALTER TABLE runs ADD COLUMN event TEXT;
    DROP INDEX runs_by_skill;
    CREATE INDEX runs_by_skill ON runs (skill, started_ms);
    CREATE INDEX unclean_runs ON runs (skill, started_ms) WHERE ending > 0;

    -- What a person decided about an effect that was cut off.
    ALTER TABLE effects ADD COLUMN note TEXT;

    -- No run with a higher rowid refers to it.
    ALTER TABLE sources ADD COLUMN last_run INTEGER NOT NULL DEFAULT 0;
    UPDATE sources SET last_run = (SELECT coalesce(max(rowid), 0) FROM runs);
    CREATE INDEX sources_by_last_run ON sources (last_run);

    -- Each run that has not ended, in the order of arrival.
    CREATE TABLE open_runs (
        run TEXT NOT NULL UNIQUE,
        skill TEXT NOT NULL,
        door TEXT NOT NULL,
        state TEXT NOT NULL,
        -- Runs of one lane start in order, and one at a time if they are exclusive.
        lane TEXT NOT NULL,
        is_exclusive INTEGER NOT NULL DEFAULT 0,
        -- It was asked for by name, rather than as a text.
        is_stored INTEGER NOT NULL,
        -- A server takes it up again without being asked.
        resumes INTEGER NOT NULL,
        -- The process that has it, or had it last.
        owner TEXT,
        began_ms INTEGER,
        is_cancelled INTEGER NOT NULL DEFAULT 0,
        -- How often in a row its process has died with the run at `progress` effects.
        deaths INTEGER NOT NULL DEFAULT 0,
        progress INTEGER NOT NULL DEFAULT 0,
        -- Why it needs a person.
        note TEXT,
        -- When a `confirm` that it waits at times out.
        wake_ms INTEGER
    );
    CREATE INDEX timed_waits ON open_runs (wake_ms) WHERE wake_ms IS NOT NULL;
    CREATE INDEX open_runs_by_state ON open_runs (state, lane);
    INSERT INTO open_runs (run, skill, door, state, lane, is_stored, resumes, owner, began_ms)
    SELECT id, skill, door, 'running', '', skill != '(inline)', false, 'unknown', started_ms FROM runs WHERE ended_ms IS NULL;

    -- Unattended runs that went wrong, and whether the supervisor has been told.
    CREATE TABLE incidents (run TEXT PRIMARY KEY, is_handled INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
    CREATE INDEX new_incidents ON incidents (run) WHERE NOT is_handled;

    -- For each active cron trigger, the time up to which every instant has been dealt with.
    CREATE TABLE schedules (trigger_id TEXT PRIMARY KEY, done_ms INTEGER NOT NULL) WITHOUT ROWID;

    CREATE INDEX triggers_by_name ON triggers (source, name);

    -- Idempotency keys and the ids of webhook deliveries.
    CREATE TABLE deliveries (
        key TEXT PRIMARY KEY,
        fingerprint TEXT NOT NULL,
        -- A JSON list of ids.
        runs TEXT NOT NULL,
        received_ms INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE INDEX deliveries_by_age ON deliveries (received_ms);

    CREATE TABLE outbox (
        id TEXT NOT NULL UNIQUE,
        run TEXT NOT NULL,
        skill TEXT NOT NULL,
        agent TEXT NOT NULL,
        state TEXT NOT NULL,
        created_ms INTEGER NOT NULL,
        -- A hash of the URL that it was meant for.
        route TEXT,
        -- Of the next attempt.
        due_ms INTEGER NOT NULL,
        attempts INTEGER NOT NULL DEFAULT 0,
        last_error TEXT,
        message TEXT NOT NULL
    );
    CREATE INDEX outbox_by_run ON outbox (run);
    CREATE INDEX outbox_by_state ON outbox (state, agent, due_ms);

    -- What people have decided, for good. `terms` is the JSON of what an approval pins.
    CREATE TABLE decisions (
        id INTEGER PRIMARY KEY,
        at_ms INTEGER NOT NULL,
        action TEXT NOT NULL,
        skill TEXT NOT NULL,
        hash TEXT,
        decided_by TEXT NOT NULL,
        detail TEXT,
        terms TEXT
    );
    CREATE INDEX decisions_by_skill ON decisions (skill);

    -- What skills keep between their runs, each value as JSON.
    CREATE TABLE state (skill TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (skill, name));
";

const DEFINITIONS_AND_AGENTS: &str = "
    -- As JSON, the user, the locale and the time zone that a run is for.
    ALTER TABLE runs ADD COLUMN context TEXT;

    -- The vectors of skills' examples, by the SHA-256 of the model's name and the text. They can be made again.
    CREATE TABLE embeddings (key TEXT PRIMARY KEY, vector BLOB NOT NULL);

    -- The skills that were made from an agent's run, and the tokens which that run took.
    CREATE TABLE crystals (skill TEXT PRIMARY KEY, run TEXT NOT NULL, tokens INTEGER NOT NULL, made_ms INTEGER NOT NULL) WITHOUT ROWID;
";

pub(super) fn open(place: &Place) -> Result<Connection, Problem> {
    let connection = place.open(&SCHEMA)?;
    if let Some(file) = connection.sqlite() {
        // A checkpoint costs two syncs, more than all the rest of a short command. The writer decides when one is due.
        file.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        // A log that a long read has let grow is cut back afterwards.
        file.pragma_update(None, "journal_size_limit", 16 << 20)?;
    }
    Ok(connection)
}
