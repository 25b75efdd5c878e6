use super::*;
use crate::slots;

const POINT: &str = "point {name} at {value}";

fn filled(router: &Router, text: &str) -> Option<(Basis, String)> {
    let choice = router.route(text).choice?;
    Some((choice.basis, choice.inputs.into_iter().map(|(_, value)| value).collect::<Vec<_>>().join("|")))
}

fn check(basis: Basis, cases: &[(&str, &str, &str)]) {
    for (template, text, values) in cases {
        let as_example = Router::new(vec![route("s1", "", &[], &[template])]);
        let routers = [Some(with_keywords(&[("s1", &[template])])), (basis != Basis::Keyword).then_some(as_example)];
        for router in routers.iter().flatten() {
            assert_eq!(filled(router, text), Some((basis, (*values).to_owned())), "{text}");
        }
    }
}

#[test]
fn slot_names_are_listed_once_and_other_braces_are_text() {
    assert_eq!(slots("{a} to {城市}, {a} {b_2} {} {1} {\"k\": 1} {open"), ["a", "城市", "b_2"]);
}

#[test]
fn a_whole_request_fills_a_template_with_its_own_spelling() {
    check(
        Basis::Template,
        &[
            ("weather in {CITY}", "Weather in São Paulo?", "São Paulo"),
            ("weather in {CITY}", "please, ＷＥＡＴＨＥＲ in  New York, thanks!", "New York"),
            ("weather in {CITY}", "weather in Oslo right now", "Oslo"),
            ("book a table for {WHEN}", "book a table for 5 tomorrow", "5 tomorrow"),
            ("{CITY}的天气", "北京今天的天气", "北京"),
            ("weather in {CITY}", "weather in St. Louis please", "St. Louis"),
            ("weather in {CITY}", "weather in Stratford-upon-Avon.", "Stratford-upon-Avon"),
            ("What's the weather in {CITY}?", "what’s the weather in L'Aquila", "L'Aquila"),
            ("Can you ping {HOST}, please?", "ping ::1", "::1"),
            ("¿qué tiempo hace en {CITY}?", "Qué tiempo hace en A Coruña, por favor", "A Coruña"),
            ("{CITY}的天气", "北京的天气？", "北京"),
            ("{CITY}的天气", "请问New York的天气", "New York"),
            ("查{CITY}天气", "帮我查上海天气吧", "上海"),
            (POINT, "Point API.example.com at 203.0.113.50.", "API.example.com|203.0.113.50"),
            (POINT, "point look.at.me at no-reply.example.com", "look.at.me|no-reply.example.com"),
            (POINT, "point _dmarc.example.com at 2001:db8::", "_dmarc.example.com|2001:db8::"),
            (POINT, "point *.example.com at \"v=1; a and not b\"", "*.example.com|v=1; a and not b"),
            (POINT, "point 'look at me' at “x”", "look at me|x"),
            ("fetch {URL}", "fetch https://example.com/a/?q=1,2&or=no#x!", "https://example.com/a/?q=1,2&or=no#x"),
            ("open {FILE}", "open ../.env", "../.env"),
            ("set it to {N}", "set it to -1,000.5", "-1,000.5"),
            ("copy {a} {b}", "copy a.txt /tmp/b c", "a.txt|/tmp/b c"),
            ("dial {host}:{port}", "dial example.com:443", "example.com|443"),
            ("add {a} and {b}", "add 2 and 3", "2|3"),
            ("is {HOST} up", "is example.com up?", "example.com"),
        ],
    );
}

#[test]
fn a_keyword_with_slots_may_sit_inside_a_request() {
    check(
        Basis::Keyword,
        &[
            ("weather in {CITY}", "what is the weather in Paris?", "Paris"),
            ("weather in {CITY}", "not the weather in Rome, the weather in Oslo", "Oslo"),
            ("{CITY}的天气", "帮我查一下北京的天气怎么样", "北京"),
            ("{CITY} forecast", "Good morning. Show me the Cape Town forecast", "Cape Town"),
            (POINT, "I need you to point a.example.com at 192.0.2.1", "a.example.com|192.0.2.1"),
        ],
    );
    let hit = with_keywords(&[("s1", &["weather in {CITY}"])]).keyword("the weather in Oslo").unwrap();
    assert_eq!((hit.score, hit.inputs), (10, vec![("CITY".into(), "Oslo".into())]));
}

#[test]
fn a_second_clause_or_a_second_reading_makes_it_a_guess() {
    check(
        Basis::Similarity,
        &[
            (POINT, "point a at 1.2.3.4 and delete b", "a|1.2.3.4"),
            (POINT, "point a at 1.2.3.4 but not now", "a|1.2.3.4"),
            (POINT, "point a at 1.2.3.4 not now", "a|1.2.3.4"),
            (POINT, "point a at 1.2.3.4; delete b", "a|1.2.3.4"),
            (POINT, "point a at 1.2.3.4,delete b", "a|1.2.3.4"),
            (POINT, "point a at 1.2.3.4. Delete b", "a|1.2.3.4"),
            (POINT, "point a at 1.2.3.4\ndelete b", "a|1.2.3.4"),
            (POINT, "point a at 1.2.3.4 if b is down", "a|1.2.3.4"),
            (POINT, "point a at 1.2.3.4 (just kidding)", "a|1.2.3.4"),
            (POINT, "point a at 1.2.3.4 tomorrow", "a|1.2.3.4"),
            (POINT, "point a at 1.2.3.4 on Friday", "a|1.2.3.4 on Friday"),
            (POINT, "point a and b at 1.2.3.4", "a and b|1.2.3.4"),
            ("buy {ITEM}", "buy salt and pepper", "salt and pepper"),
            ("buy {ITEM}", "buy salt, oil and black pepper and call Ana", "salt, oil and black pepper"),
            ("weather in {CITY}", "weather in Washington, DC", "Washington, DC"),
            ("weather in {CITY}", "weather in Oslo, I fly soon", "Oslo"),
            (POINT, "point a at b at c", "a|b at c"),
            ("weather in {CITY}", "weather in Trinidad and Tobago", "Trinidad and Tobago"),
            ("删除{NAME}", "删除草稿然后重启", "草稿"),
            ("borra {NAME}", "borra la nota pero no ahora", "la nota"),
        ],
    );
}

#[test]
fn an_example_inside_a_longer_request_is_only_similar() {
    let router = Router::new(vec![route("s1", "", &[], &[POINT])]);
    assert_eq!(filled(&router, "why did you point a at b"), Some((Basis::Similarity, "a|b".into())));
}

#[test]
fn a_negated_template_matches_nothing() {
    for (template, text) in
        [(POINT, "don't point a at 1.2.3.4"), ("{CITY}的天气", "不要北京的天气"), ("{A} off", "do not turn it off")]
    {
        let router = Router::new(vec![route("s1", "", &[template], &[template])]);
        assert_eq!((router.keyword(text), router.route(text).choice), (None, None), "{text}");
        assert!(router.fill(0, text).is_empty());
    }
}

#[test]
fn a_slot_is_never_empty() {
    let router = with_keywords(&[("s1", &["weather in {CITY}"])]);
    for text in ["weather in", "weather in ?", "weather in \"\"", "weather in, please", "weather in please"] {
        assert_eq!(router.keyword(text), None, "{text}");
    }
}

#[test]
fn a_request_worded_otherwise_is_filled_by_the_words_beside_the_slot() {
    let router = Router::new(vec![route("s1", "", &[], &["what is the weather like in {CITY}", "will it rain"])]);
    assert_eq!(filled(&router, "is it raining in Vigo?"), Some((Basis::Similarity, "Vigo".into())));
    assert_eq!(router.fill(0, "do I need a coat in La Paz"), [("CITY".into(), "La Paz".into())]);
    assert_eq!(router.fill(0, "do I need a coat"), []);
}

#[test]
fn a_keyword_stays_firm_only_with_inputs_from_a_full_template() {
    let router = Router::new(vec![route("s1", "", &["evict"], &["evict {KEY} from the cache"])]);
    assert_eq!(filled(&router, "now evict a from the cache"), Some((Basis::Keyword, "a".into())));
    assert_eq!(filled(&router, "now evict Ana from her flat"), Some((Basis::Similarity, "Ana".into())));
}

#[test]
fn a_huge_request_is_searched_for_keywords_but_fills_no_slot() {
    let many = "{a} x ".repeat(2000);
    let router = with_keywords(&[("s1", &[POINT, &many]), ("s2", &["needle"])]);
    let huge = "point x at x ".repeat(80_000);
    assert_eq!(router.keyword(&huge), None);
    assert_eq!(hit(&router, &(huge + "needle")), Some("s2"));
    assert_eq!(hit(&router, &"x ".repeat(4000)), Some("s1"));
}
