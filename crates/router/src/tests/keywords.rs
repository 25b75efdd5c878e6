use super::*;
use crate::Phrases;

#[test]
fn a_keyword_is_found_as_a_word_in_any_case_or_width() {
    for (keyword, text) in [
        ("hi", "HI there"),
        ("hi", "ｈｉ"),
        ("café", "un cafe\u{301}, por favor"),
        ("straße", "HAUPT STRASSE 4"),
        ("ΟΔΟΣ", "η οδος"),
        ("ガス", "ｶﾞｽ代"),
        ("turn on", "turn\t on the light"),
        ("puncture", "two punctures"),
        ("box", "two boxes"),
        ("ana", "Ana’s desk"),
        ("c++", "is C++ hard?"),
        ("天气", "帮我查天气"),
        ("git", "帮我用git提交"),
        ("อากาศ", "วันนี้อากาศดี"),
        ("날씨", "오늘 날씨는 어때"),
        ("❤️", "I ❤ it"),
        ("puncture", "\u{feff}punc\u{ad}ture\r\n"),
    ] {
        assert_eq!(hit(&with_keywords(&[("s1", &[keyword])]), text), Some("s1"), "{keyword} in {text}");
    }
}

#[test]
fn a_keyword_is_not_found_inside_another_word() {
    for (keyword, text) in [
        ("hi", "this ship"),
        ("hi", "his"),
        ("git", "legitimate"),
        ("turn on", "return online"),
        ("cafe", "cafe\u{301}"),
        ("can", "I can't"),
        ("new", "the news"),
        ("disk", "my_disk_2"),
        ("c++", "plan c"),
        ("天气", "今天 气温"),
        ("кот", "который"),
    ] {
        assert_eq!(hit(&with_keywords(&[("s1", &[keyword])]), text), None, "{keyword} in {text}");
    }
}

#[test]
fn the_score_is_the_longest_keyword_and_ten_for_the_name() {
    let router = with_keywords(&[("s1", &["火车"]), ("s2", &["火车票", "票"]), ("s3", &["火车票"])]);
    let score = |text| router.keyword(text).map(|hit| (hit.route, hit.score, hit.is_named));
    assert_eq!(score("买火车票"), Some((1, 3, false)));
    assert_eq!(score("s1 买火车票"), Some((0, 12, true)));
    assert_eq!(score("s3"), Some((2, 10, true)));
}

#[test]
fn a_name_matches_with_spaces_but_not_inflected_or_inside_a_longer_name() {
    let router = with_keywords(&[("check", &[]), ("check-disk", &[]), ("bike_shop", &[]), ("greet", &[])]);
    for text in ["run check-disk", "Check disk now", "check_disk"] {
        assert_eq!(hit(&router, text), Some("check-disk"), "{text}");
    }
    assert_eq!(hit(&router, "ask the bike shop"), Some("bike_shop"));
    assert_eq!(hit(&router, "greetings"), None);
    assert_eq!(hit(&router, "he greets"), None);
}

#[test]
fn the_basis_says_how_much_of_the_request_matched() {
    let router = with_keywords(&[("bike_shop", &["puncture"]), ("farmacia", &["jarabe"]), ("time", &[])]);
    assert_eq!(chosen(&router, "Puncture, please!"), Some(("bike_shop", Basis::Template)));
    assert_eq!(chosen(&router, "time"), Some(("time", Basis::Template)));
    assert_eq!(chosen(&router, "I have a puncture"), Some(("bike_shop", Basis::Keyword)));
    assert_eq!(chosen(&router, "ask farmacia about a puncture"), Some(("farmacia", Basis::Name)));
    assert_eq!(chosen(&router, "what time is it"), Some(("time", Basis::Name)));
    assert!(router.route("I have a puncture").reason.contains("\"puncture\""));
}

#[test]
fn an_everyday_name_gives_way_to_a_keyword_unless_it_is_used_as_a_name() {
    let router = with_keywords(&[("time", &[]), ("bike_shop", &["puncture"])]);
    assert_eq!(chosen(&router, "what time can you fix a puncture"), Some(("bike_shop", Basis::Keyword)));
    assert_eq!(chosen(&router, "use the time skill on my puncture"), Some(("time", Basis::Name)));
}

#[test]
fn a_keyword_beats_similarity_and_a_whole_example_beats_a_keyword() {
    let router = Router::new(vec![
        route("s1", "", &["refund"], &[]),
        route("s2", "", &[], &["what is the status of my order", "has my refund arrived"]),
    ]);
    assert_eq!(chosen(&router, "what is the status of my order refund"), Some(("s1", Basis::Keyword)));
    assert_eq!(chosen(&router, "Hi, has my refund arrived? Thanks!"), Some(("s2", Basis::Template)));
}

#[test]
fn the_first_request_finds_the_same_examples_as_later_ones() {
    for (example, text) in [
        ("Don't go", "dont go"),
        ("ＨＥＬＰ me", "help me"),
        ("Sign-Up NOW", "please ｓｉｇｎ up now!"),
        ("a b", "a, b"),
        ("ping {A}", "ping example"),
    ] {
        let router = Router::new(vec![route("s1", "", &[], &[example])]);
        for _ in 0..2 {
            assert_eq!(chosen(&router, text), Some(("s1", Basis::Template)), "{text}");
        }
    }
}

#[test]
fn a_tie_goes_to_the_first_by_keyword_and_to_similarity_or_nobody_by_route() {
    let router = Router::new(vec![
        route("zeta", "", &["playa"], &["reserva un hotel con piscina"]),
        route("alfa", "", &["playa"], &["cuándo sube la marea"]),
    ]);
    assert_eq!(hit(&router, "sube la marea en la playa"), Some("zeta"));
    assert_eq!(chosen(&router, "sube la marea en la playa"), Some(("alfa", Basis::Similarity)));
    let decision = router.route("vamos playa");
    assert_eq!((decision.choice, decision.candidates.len()), (None, 2));
    assert!(decision.reason.contains("`zeta`") && decision.reason.contains("`alfa`"));
}

#[test]
fn two_requests_in_one_are_only_a_guess() {
    let router = with_keywords(&[("s1", &["restart"]), ("s2", &["save"])]);
    assert_eq!(chosen(&router, "save the wiki and then restart it"), Some(("s1", Basis::Similarity)));
}

#[test]
fn phrases_go_by_length_then_place_then_order_and_ignore_negation() {
    let phrases = Phrases::new(["puncture", "puncture kit", "pump", "bell", "BELL", "龙井", ""]);
    assert_eq!(phrases.longest("a Puncture KIT"), Some(1));
    assert_eq!(phrases.longest("bell or pump"), Some(3));
    assert_eq!(phrases.longest("不要龙井"), Some(5));
    assert_eq!(phrases.longest("acupuncture"), None);
}
