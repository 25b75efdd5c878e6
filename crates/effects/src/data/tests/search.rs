use super::*;

#[test]
fn finds_words_in_any_script_whatever_their_case_and_accents() {
    let cases: [(&str, &[&str]); 9] = [
        ("明天在北京开会，讨论API预算", &["北京", "北", "北京开会", "api", "预算 明天", "开会，讨论", "API预算"]),
        ("東京でコーヒーを飲みます", &["東京", "コーヒー", "飲", "ｺｰﾋｰ"]),
        ("서울에서 만나요", &["서울"]),
        ("ฉันชอบกาแฟมาก", &["กาแฟ"]),
        ("Crème BRÛLÉE in Łódź, Straße 5", &["creme", "bru\u{302}le\u{301}e", "LODZ", "strasse"]),
        ("ΟΔΌΣ Москва हिन्दी", &["οδος", "МОСКВА", "हिन्दी"]),
        ("Widget™ ＡＢＣ", &["widget", "abc"]),
        ("probe-2027-01-02T09:30:00.123Z sent", &["probe-2027-01-02T09:30:00.123Z", "probe"]),
        ("say \"cats\" AND dogs", &["\"cats", "cats AND dogs", "dogs*", "(dogs) -", "^say", "dogs\0"]),
    ];
    let (_directory, store) = store_of(&cases.map(|(content, _)| content));
    for (content, queries) in cases {
        for query in queries {
            assert_eq!(find(&store, json!({ "query": query })), [content], "{query}");
        }
    }
    for query in ["京北", "会讨", "ゴーヒー", "cats OR mice", "cat*", "words:cats", "NEAR(", "*", "\"", "¦", "🎉"]
    {
        assert_eq!(find(&store, json!({ "query": query })), [""; 0], "{query}");
    }
}

#[test]
fn rerank_takes_any_word_and_puts_the_best_first() {
    let (_directory, store) = store_of(&["rotate the signing keys", "the lunch menu", "unrelated", "密钥每月轮换一次"]);
    let question = "How do I rotate the keys?";
    assert_eq!(find(&store, json!({ "query": question })), [""; 0]);
    assert_eq!(
        find(&store, json!({ "query": question, "mode": "rerank" })),
        ["rotate the signing keys", "the lunch menu"]
    );
    assert_eq!(find(&store, json!({ "query": "如何轮换密钥？", "mode": "rerank" })), ["密钥每月轮换一次"]);
}

#[test]
fn the_longest_query_is_answered() {
    let text = (0..3000).map(|n| format!("{n} ")).collect::<String>();
    let (_directory, store) = store_of(&[&text]);
    for mode in ["fts", "rerank"] {
        assert_eq!(find(&store, json!({ "query": text, "mode": mode })).len(), 1);
    }
}

#[test]
fn limits_apply_after_tags_and_expiry() {
    let (_directory, store) = store_of(&[]);
    put(&store, json!({ "content": "gannet old", "tags": ["a"] }));
    put(&store, json!({ "content": "gannet new", "tags": ["a", "b", "b"], "expires_at": now() + 3600 }));
    let expired = put(&store, json!({ "content": "gannet gone", "tags": ["a"], "expires_at": now() }));
    for n in 0..12 {
        put(&store, json!({ "content": format!("gannet {n}"), "tags": "ab" }));
    }
    assert_eq!(find(&store, json!({ "query": "gannet" })).len(), 10);
    assert_eq!(find(&store, json!({ "query": "gannet", "limit": "2" })), ["gannet 11", "gannet 10"]);
    assert_eq!(
        find(&store, json!({ "query": "gannet", "domain_tags": "a", "limit": 2 })),
        ["gannet new", "gannet old"]
    );
    assert_eq!(find(&store, json!({ "query": " ", "filters": { "domain_tags": ["b", "c"] } })), ["gannet new"]);
    assert_eq!(store.newest_tagged("a").unwrap().unwrap().summary, "gannet new");
    assert!(store.newest_tagged("c").unwrap().is_none());
    assert!(store.get(&expired.id).unwrap().is_none());
}
