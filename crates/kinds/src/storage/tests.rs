use skillfile_lang::Value;

use super::*;

fn fields(json: &str) -> Map {
    Value::from_json(json).unwrap().as_object().unwrap().clone()
}

async fn keeps_the_contract(storage: &dyn Storage) {
    let made = storage.create("gear", fields(r#"{"title": "it's \"天\"", "metres": 30, "id": "mine"}"#)).await.unwrap();
    let other = storage.create("gear_2", fields(r#"{"title": "it's \"天\"", "Title": "x"}"#)).await.unwrap();
    assert_eq!((made["id"].as_str(), other["id"].as_str()), (Some("gear_001"), Some("gear_2_001")));
    assert_eq!(
        storage.query("gear", &fields(r#"{"title": "it's \"天\""}"#)).await.unwrap(),
        std::slice::from_ref(&made)
    );
    assert_eq!(storage.query("gear_2", &fields(r#"{"Title": "x"}"#)).await.unwrap(), [other]);
    assert_eq!(storage.get("gear", "gear_2_001").await.unwrap(), None);
    assert_eq!(storage.delete("gear", "gear_2_001").await.unwrap(), None);

    let changed =
        storage.update("gear", "gear_001", fields(r#"{"title": "rope", "id": "other"}"#)).await.unwrap().unwrap();
    for (filters, count) in
        [(r#"{"title": "rope", "metres": 30}"#, 1), (r#"{"metres": "30"}"#, 0), (r#"{"a'\"b": "x"}"#, 0), ("{}", 1)]
    {
        assert_eq!(storage.query("gear", &fields(filters)).await.unwrap().len(), count, "{filters}");
    }
    assert_eq!(storage.delete("gear", "gear_001").await.unwrap(), Some(changed));
    assert!(storage.query("gear", &fields(r#"{"title": "rope"}"#)).await.unwrap().is_empty());
    assert_eq!(storage.create("gear", Map::default()).await.unwrap()["id"].as_str(), Some("gear_002"));
}

#[tokio::test]
async fn memory_and_sqlite_behave_alike() {
    keeps_the_contract(&MemoryStorage::default()).await;
    let folder = tempfile::tempdir().unwrap();
    keeps_the_contract(&SqlStorage::open(folder.path().join("records.db")).unwrap()).await;
}
