use super::*;

fn stored(arguments: &str) -> Record {
    let (_directory, store) = store_of(&[]);
    let receipt = store.write("key", serde_json::from_str(arguments).unwrap()).unwrap();
    store.get(&receipt.id).unwrap().unwrap()
}

#[test]
fn a_record_has_skillscripts_shape_and_exact_numbers() {
    let record = stored(
        r#"{"content":"one\r\ntwo","tags":["a",7],"recipients":"ops","expires_at":"4102444800",
            "metadata":{"n":123456789012345678901234567890}}"#,
    );
    let expected = format!(
        r#"{{"id":"{}","summary":"one","created_at":{},"detail":"one\r\ntwo","domain_tags":["a","7"],"metadata":{}}}"#,
        record.id,
        record.created_at,
        r#"{"n":123456789012345678901234567890,"recipients":["ops"],"expires_at":4102444800}"#
    );
    assert_eq!(serde_json::to_string(&record).unwrap(), expected);
}

#[test]
fn values_may_arrive_as_text_or_be_unset() {
    let record = stored(r#"{"content":42,"tags":"[\"a\", \"b\"]","metadata":"{\"k\":1}","expires_at":null}"#);
    assert_eq!((record.summary.as_str(), record.domain_tags.join("|")), ("42", "a|b".into()));
    assert_eq!(record.metadata.unwrap().get(), r#"{"k":1}"#);
    let record = stored(r#"{"content":"null","tags":"[urgent]","metadata":{},"recipients":""}"#);
    assert_eq!((record.summary.as_str(), record.domain_tags.join("|")), ("null", "[urgent]".into()));
    assert!(record.metadata.is_none());
}

#[test]
fn a_long_first_line_is_cut_between_characters() {
    let summary = |length| stored(&json!({ "content": "😀".repeat(length) }).to_string()).summary;
    assert_eq!(summary(200), "😀".repeat(200));
    assert_eq!(summary(201), "😀".repeat(197) + "...");
}

#[test]
fn bad_arguments_are_named() {
    for (arguments, message) in [
        (json!({ "contents": "x" }), "unknown argument `contents`"),
        (json!({ "content": "" }), "needs `content`"),
        (json!({ "content": "x", "expires_at": "soon" }), "`expires_at` must be a time in Unix seconds, not `soon`"),
        (json!({ "content": "x", "tags": [["a"]] }), "`tags` must be text or a list of texts"),
        (json!({ "content": "x", "tags": { "a": 1 } }), "`tags` must be text or a list of texts"),
        (json!({ "content": "x", "metadata": [1] }), "`metadata` must be an object"),
    ] {
        let error = serde_json::from_value::<NewRecord>(arguments).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    for (arguments, message) in [
        (json!({ "mode": "fts" }), "needs `query`"),
        (json!({ "query": "x", "mode": "semantic" }), "unsupported mode `semantic`"),
        (json!({ "query": "x", "limit": 0 }), "`limit` must be a whole number above 0"),
        (json!({ "query": "x", "min_confidence": 0.5 }), "unsupported filter or argument `min_confidence`"),
        (json!({ "query": "x", "filters": { "vault": "team" } }), "unsupported filter or argument `vault`"),
        (json!({ "query": "x", "domain_tags": "a", "filters": { "domain_tags": "b" } }), "given twice"),
        (json!({ "query": "x".repeat(20_000) }), "the limit is 16384"),
    ] {
        let error = serde_json::from_value::<Query>(arguments).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    assert!(serde_json::from_value::<Query>(json!({ "query": "x", "vault": "v", "permissive_filters": true })).is_ok());
}
