use super::*;

fn is_found(keyword: &str, text: &str) -> bool {
    hit(&with_keywords(&[("s1", &[keyword])]), text).is_some()
}

#[test]
fn a_negated_mention_does_not_count() {
    for (keyword, text) in [
        ("cancel", "don't cancel"),
        ("cancel", "Don’t cancel it"),
        ("cancel", "please do not cancel"),
        ("cancel", "DONT EVER CANCEL"),
        ("cancel", "I'd rather not cancel"),
        ("cancel", "no need to cancel"),
        ("cancel", "I told you not to cancel"),
        ("cancel", "do not, under any circumstances, cancel"),
        ("cancel", "I won't cancel"),
        ("order", "I don't want you to cancel the order"),
        ("order", "never cancel an order"),
        ("order", "let's not touch the order"),
        ("order", "avoid cancelling the order"),
        ("weather", "not the weather"),
        ("sugar", "tea without sugar"),
        ("cita", "no canceles la cita"),
        ("cita", "por favor no me borre la cita"),
        ("jarabe", "no quiero un jarabe"),
        ("azúcar", "té sin azúcar"),
        ("龙井", "不要龙井"),
        ("包间", "无需包间"),
        ("提醒", "别提醒我"),
        ("提醒", "明天不用再给我提醒了"),
        ("删除", "请勿删除"),
        ("提醒", "没有提醒"),
        ("other", "不要s1"),
        ("other", "don't run s1"),
    ] {
        assert!(!is_found(keyword, text), "{keyword} in {text}");
    }
}

#[test]
fn a_negation_of_something_else_leaves_the_mention_alone() {
    for (keyword, text) in [
        ("cancel", "don't cancel the first one, cancel the second"),
        ("cancel", "don't wait but cancel"),
        ("cancel", "no, cancel it"),
        ("cancel", "why not cancel"),
        ("parcel", "I can't find my parcel"),
        ("parcel", "I don't know where my parcel is"),
        ("card", "my card is not working"),
        ("milk", "don't forget the milk"),
        ("reminder", "cancel the reminder"),
        ("do not disturb", "turn on do not disturb"),
        ("paquete", "no encuentro mi paquete"),
        ("wifi", "no funciona el wifi"),
        ("提醒", "特别提醒"),
        ("提醒", "取消提醒"),
        ("提醒", "别忘了提醒我"),
        ("提醒", "不要忘记提醒我"),
        ("龙井", "不要龙井，还是来壶龙井吧"),
        ("普洱", "不要龙井要普洱"),
        ("包间", "有没有包间"),
        ("带伞", "要不要带伞"),
        ("天气", "别的城市天气"),
    ] {
        assert!(is_found(keyword, text), "{keyword} in {text}");
    }
}

#[test]
fn a_refusal_does_not_come_back_by_another_way() {
    let examples =
        ["delete my account", "I don't want my account any more", "remove {WHO} from the site", "删除我的账户"];
    let router = Router::new(vec![
        route("close", "Deletes an account.", &[], &examples),
        route("funds", "", &[], &["show my balance", "how much money do I have"]),
        route("quiet", "", &[], &["don't disturb me", "do not disturb me for an hour"]),
    ]);
    for text in
        ["don't delete my account", "please never remove Ana from the site", "不要删除我的账户", "not my account"]
    {
        let decision = router.route(text);
        assert_eq!(decision.choice, None, "{text}");
    }
    let decision = router.route("don't delete my account");
    assert!(decision.reason.contains("negates") && decision.candidates.iter().all(|it| it.route != 0));
    assert_eq!(chosen(&router, "don't delete my account, just show my balance"), Some(("funds", Basis::Similarity)));
    assert_eq!(chosen(&router, "I don't want my account any more"), Some(("close", Basis::Template)));
    assert_eq!(chosen(&router, "don't disturb me tonight"), Some(("quiet", Basis::Similarity)));
}

#[test]
fn a_keyword_that_is_taken_back_or_doubted_is_only_a_guess() {
    let router = with_keywords(&[("s1", &["restart", "重启"])]);
    for text in [
        "restart it, but not now",
        "restart it. Actually don't",
        "restart it, never mind",
        "restart it if it hangs",
        "I didn't say restart",
        "should I restart it?",
        "why did you restart it",
        "重启，算了",
        "重启就不用了",
    ] {
        assert_eq!(chosen(&router, text), Some(("s1", Basis::Similarity)), "{text}");
    }
    assert_eq!(chosen(&router, "it is not answering, restart it"), Some(("s1", Basis::Keyword)));
}
