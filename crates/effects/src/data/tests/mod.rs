mod arguments;
mod search;
mod storage;

use serde_json::{Value, json};

use super::*;

fn scratch() -> (tempfile::TempDir, std::path::PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("data.db");
    (directory, path)
}

fn put(store: &DataStore, arguments: Value) -> Receipt {
    store.write(&uuid::Uuid::now_v7().to_string(), serde_json::from_value(arguments).unwrap()).unwrap()
}

/// The summaries of what the arguments find.
fn find(store: &DataStore, arguments: Value) -> Vec<String> {
    let records = store.search(&serde_json::from_value(arguments).unwrap()).unwrap();
    records.into_iter().map(|record| record.summary).collect()
}

fn store_of(contents: &[&str]) -> (tempfile::TempDir, DataStore) {
    let (directory, path) = scratch();
    let store = DataStore::open(path).unwrap();
    for content in contents {
        put(&store, json!({ "content": content }));
    }
    (directory, store)
}
