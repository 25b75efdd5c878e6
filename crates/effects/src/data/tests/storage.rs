use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn a_write_is_idempotent_by_its_key() {
    let (_directory, store) = store_of(&[]);
    let write = |key| store.write(key, serde_json::from_value(json!({ "content": "quince" })).unwrap()).unwrap();
    let first = write("run-1/0");
    assert_eq!(write("run-1/0"), first);
    assert_ne!(write("run-2/0").id, first.id);
    assert_eq!(find(&store, json!({ "query": "quince" })).len(), 2);
}

#[test]
fn files_are_private_also_behind_a_link() {
    let (directory, link) = scratch();
    let real = directory.path().join("new/real.db");
    DataStore::open(&real).unwrap().sync().unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    let store = DataStore::open(&link).unwrap();
    put(&store, json!({ "content": "x" }));
    store.sync().unwrap();
    let entries = fs::read_dir(real.parent().unwrap()).unwrap();
    let modes: Vec<_> = entries.map(|entry| entry.unwrap().metadata().unwrap().permissions().mode() & 0o777).collect();
    assert_eq!(modes, [0o600; 3]);
}

#[test]
fn connections_that_create_one_file_at_once_see_each_others_writes() {
    for _ in 0..5 {
        let (_directory, path) = scratch();
        let start = std::sync::Barrier::new(8);
        let work = |worker| {
            start.wait();
            let store = DataStore::open(&path).unwrap();
            for n in 0..20 {
                put(&store, json!({ "content": format!("all w{worker}n{n}") }));
                assert_eq!(find(&store, json!({ "query": format!("w{worker}n{n}") })).len(), 1);
            }
        };
        std::thread::scope(|scope| (0..8).for_each(|worker| drop(scope.spawn(move || work(worker)))));
        assert_eq!(find(&DataStore::open(&path).unwrap(), json!({ "query": "all", "limit": 999 })).len(), 160);
    }
}

#[test]
fn records_that_a_crash_left_unindexed_are_found() {
    let (directory, store) = store_of(&["gannet"; 70]);
    let (_elsewhere, copy) = scratch();
    fs::copy(directory.path().join("data.db"), &copy).unwrap();
    fs::copy(directory.path().join("data.db-wal"), copy.with_extension("db-wal")).unwrap();
    drop(store);
    assert_eq!(find(&DataStore::open(copy).unwrap(), json!({ "query": "gannet", "limit": 99 })).len(), 70);
}

#[test]
fn an_operators_edits_reach_the_index() {
    let (directory, store) = store_of(&["first", "second"]);
    assert_eq!(find(&store, json!({ "query": "second" })), ["second"]);
    let operator = rusqlite::Connection::open(directory.path().join("data.db")).unwrap();
    operator.execute("DELETE FROM memories WHERE summary = 'second'", []).unwrap();
    put(&store, json!({ "content": "third" }));
    assert_eq!(find(&store, json!({ "query": "second" })), [""; 0]);
    assert_eq!(find(&store, json!({ "query": "third" })), ["third"]);
    operator.execute("UPDATE memories SET detail = 'edited' WHERE summary = 'first'", []).unwrap();
    assert_eq!(find(&store, json!({ "query": "first edited" })), ["first"]);
}

#[test]
fn a_skillscript_file_opens_whole_and_stays_usable_by_it() {
    let (_directory, path) = scratch();
    let original = rusqlite::Connection::open(&path).unwrap();
    let setup = r#"
        CREATE TABLE memories (
            id TEXT PRIMARY KEY, summary TEXT NOT NULL, detail TEXT, tags TEXT, created_at INTEGER NOT NULL, metadata TEXT
        );
        CREATE VIRTUAL TABLE memories_fts USING fts5 (summary, detail, content = memories);
        CREATE TRIGGER memories_ai AFTER INSERT ON memories
            BEGIN INSERT INTO memories_fts (rowid, summary, detail) VALUES (new.rowid, new.summary, new.detail); END;
        WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4500)
            INSERT INTO memories SELECT i, 'bulk', 'bulk', NULL, 1, NULL FROM n;
        INSERT INTO memories VALUES
            ('a', '在北京', '在北京', '["user-var:city"]', 2, '{"recipients":["ops"]}'),
            ('b', 'headline', NULL, 'broken', 3, '{broken'),
            ('c', 'headline', 'expired', NULL, 4, '{"expires_at":5}');"#;
    original.execute_batch(setup).unwrap();

    let store = DataStore::open(&path).unwrap();
    assert_eq!(find(&store, json!({ "query": "北京" })), ["在北京"]);
    assert_eq!(find(&store, json!({ "query": "headline" })), ["headline"]);
    assert_eq!(find(&store, json!({ "query": "bulk", "limit": 9999 })).len(), 4500);
    assert_eq!(store.newest_tagged("user-var:city").unwrap().unwrap().id, "a");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);

    put(&store, json!({ "content": "ours" }));
    assert_eq!(original.query_row("SELECT count(*) FROM memories_fts('ours')", [], |row| row.get(0)), Ok(1));
    original.execute("INSERT INTO memories VALUES ('d', 'theirs', 'theirs', NULL, 6, NULL)", []).unwrap();
    assert_eq!(find(&store, json!({ "query": "theirs" })), ["theirs"]);
}

#[test]
fn a_newer_or_foreign_file_is_refused_and_left_as_it_is() {
    let (directory, newer) = scratch();
    rusqlite::Connection::open(&newer).unwrap().pragma_update(None, "user_version", 2).unwrap();
    let foreign = directory.path().join("notes.txt");
    fs::write(&foreign, "some notes").unwrap();
    for (path, cause) in [(newer, "schema version 2"), (foreign, "not a database")] {
        let before = fs::read(&path).unwrap();
        let error = DataStore::open(&path).err().unwrap().to_string();
        assert!(error.contains(cause) && error.contains(path.to_str().unwrap()), "{error}");
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}
