//! The tables of the data store.

/// `memories` and `memory_tags` are Skillscript's tables. Its own search index, where a file has one, is left in place
/// and kept current by its triggers, so that an operator can go back.
pub(super) const MIGRATIONS: &[&str] = &["
    CREATE TABLE IF NOT EXISTS memories (
        id TEXT PRIMARY KEY, summary TEXT NOT NULL, detail TEXT, tags TEXT, created_at INTEGER NOT NULL, metadata TEXT
    );
    CREATE TABLE IF NOT EXISTS memory_tags (
        memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
        tag TEXT NOT NULL,
        PRIMARY KEY (memory_id, tag)
    );
    CREATE INDEX IF NOT EXISTS memory_tags_tag_idx ON memory_tags (tag);
    -- The oldest files have their tags only as JSON.
    INSERT OR IGNORE INTO memory_tags (memory_id, tag)
        SELECT m.id, tag.value FROM memories m, json_each(iif(json_valid(m.tags), m.tags, '[]')) tag ORDER BY m.rowid;

    CREATE VIRTUAL TABLE IF NOT EXISTS word_index USING fts5 (words, content = '', tokenize = 'ascii');
    -- The last row of memories that is in word_index. Without a row here, the index is built afresh.
    CREATE TABLE IF NOT EXISTS word_index_progress (id INTEGER PRIMARY KEY CHECK (id = 1), last_row INTEGER NOT NULL);
    DELETE FROM word_index_progress;
    -- Skillfile only appends, but an operator may edit or purge records with any SQLite client.
    CREATE TRIGGER IF NOT EXISTS word_index_after_update AFTER UPDATE OF summary, detail ON memories
        BEGIN DELETE FROM word_index_progress; END;
    CREATE TRIGGER IF NOT EXISTS word_index_after_delete AFTER DELETE ON memories
        BEGIN DELETE FROM word_index_progress; END;
"];
