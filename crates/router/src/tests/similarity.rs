//! The requests here are model-labelled.

use super::*;

/// No request may go to a wrong skill. At most one paraphrase in five may be refused, and one unrelated request in ten
/// accepted.
fn check(router: &Router, related: &[(&str, &str)], unrelated: &str) {
    let name = |text| chosen(router, text).map(|(name, _)| name);
    let missed: Vec<_> = related.iter().filter(|(wanted, text)| name(text) != Some(wanted)).collect();
    let accepted: Vec<_> = unrelated.split('|').filter(|text| name(text).is_some()).collect();
    println!("missed {missed:?}, accepted {accepted:?}");
    assert!(missed.iter().all(|(_, text)| name(text).is_none()), "misrouted among {missed:?}");
    assert!(missed.len() * 5 <= related.len(), "missed {missed:?}");
    assert!(accepted.len() * 10 <= unrelated.split('|').count(), "accepted {accepted:?}");
}

const UNRELATED: &str = "what is the capital of France|tell me a joke|who won the game last night|how do I bake bread|\
    can you recommend a good book|what is the meaning of life|I would like to buy a bicycle|play some jazz|\
    how tall is Mount Everest|is it going to be a long film|xylophone zither|translate this into German|\
    what is the|can you do that for me|how much is a pint of milk|my cat is asleep on the sofa|\
    when does the museum open|write a poem about the sea|where is my passport|what is the square root of 81";

const PARAPHRASES: [(&str, &str); 15] = [
    ("forecast", "is it going to rain on Sunday"),
    ("forecast", "how cold will it be tonight"),
    ("forecast", "weather for Lisbon"),
    ("disk-usage", "is the disk nearly full"),
    ("disk-usage", "how much storage is left on the server"),
    ("disk-usage", "free space on the drive"),
    ("cert-expiry", "when does our TLS cert run out"),
    ("cert-expiry", "is the SSL certificate about to expire"),
    ("cert-expiry", "has the certificate for the shop expired"),
    ("book-room", "reserve a meeting room for Tuesday"),
    ("book-room", "I need a conference room at three"),
    ("book-room", "get us a room for the standup meeting"),
    ("expenses", "submit this taxi receipt"),
    ("expenses", "I want to be reimbursed for lunch"),
    ("expenses", "file an expense for the hotel"),
];

fn office() -> Vec<Route> {
    let skill =
        |name, description, examples: &str| route(name, description, &[], &examples.split('|').collect::<Vec<_>>());
    vec![
        skill(
            "forecast",
            "Gives the weather and the temperature for a city.",
            "what is the weather like today|will it rain tomorrow|how hot is it outside",
        ),
        skill(
            "disk-usage",
            "Reports how much disk space is free on a server.",
            "how full is the disk|are we running out of space|show me the disk usage",
        ),
        skill(
            "cert-expiry",
            "Checks when the TLS certificate of a site expires.",
            "when does the certificate expire|is the cert still valid|check the SSL certificate",
        ),
        skill(
            "book-room",
            "Books a meeting room.",
            "book a meeting room for tomorrow|I would like to reserve a room|is there a free room at noon",
        ),
        skill(
            "expenses",
            "Files an expense claim with its receipt, for reimbursement.",
            "file my expenses|can you submit a receipt for me|how do I get my travel costs paid back",
        ),
    ]
}

#[test]
fn five_skills_with_three_examples_each() {
    check(&Router::new(office()), &PARAPHRASES, UNRELATED);
}

#[test]
fn five_skills_with_only_a_description() {
    let routes = office().into_iter().map(|route| Route { examples: Vec::new(), ..route });
    check(&Router::new(routes.collect()), &PARAPHRASES, UNRELATED);
}

#[test]
fn one_skill_alone() {
    check(&Router::new(office()[..1].to_vec()), &PARAPHRASES[..3], UNRELATED);
}

#[test]
fn five_skills_among_a_thousand_with_the_same_wording() {
    let filler =
        |n| route(&format!("topic_{n}"), "Answers what is asked about a topic.", &[], &[&format!("what is item{n}")]);
    let router = Router::new((0..500).map(filler).chain(office()).chain((500..1000).map(filler)).collect());
    check(&router, &PARAPHRASES, UNRELATED);
    assert_eq!(chosen(&router, "What is item999?"), Some(("topic_999", Basis::Template)));
    let candidates = router.route("what is asked about the disk").candidates;
    assert!(candidates.len() == 8 && candidates.is_sorted_by(|a, b| a.score >= b.score));
}

const CHINESE_PARAPHRASES: [(&str, &str); 15] = [
    ("s1", "后天会不会下雨"),
    ("s1", "上海现在气温多少"),
    ("s1", "周末天气好不好"),
    ("s2", "我的包裹到哪儿了"),
    ("s2", "查一下物流"),
    ("s2", "快递怎么还没送到"),
    ("s3", "来点周杰伦的歌曲"),
    ("s3", "放点音乐听听"),
    ("s3", "播放一首摇滚"),
    ("s4", "洗衣机现在有空的吗"),
    ("s4", "我想预约烘干机"),
    ("s4", "洗衣房要排队多久"),
    ("s5", "给多肉浇点水"),
    ("s5", "阳台的花该浇水了"),
    ("s5", "绿萝多久浇一次水"),
];

const CHINESE_UNRELATED: &str = "法国的首都是哪里|给我讲个笑话|红烧肉怎么做|今天下午三点的会议在哪里开|我想买一辆自行车|帮我翻译这句话|\
    你叫什么名字|一加一等于几|最近有什么好看的电影|我的护照丢了怎么办|请帮我看一下股票的情况|明天几点上班|珠穆朗玛峰有多高|\
    这个多少钱|帮我写一首诗|我想学游泳|手机没电了|孩子发烧了吃什么药|附近有没有银行|怎么申请信用卡";

fn chinese() -> Vec<Route> {
    vec![
        route("s1", "查询城市的天气和温度。", &[], &["今天天气怎么样", "明天会下雨吗", "外面冷不冷"]),
        route("s2", "查询快递的物流进度。", &[], &["我的快递到哪里了", "帮我查一下包裹", "快递什么时候送到"]),
        route("s3", "播放音乐。", &[], &["放一首歌", "我想听音乐", "播放我的歌单"]),
        route("s4", "洗衣房排队，预约洗衣机和烘干机。", &[], &["还有空的洗衣机吗", "帮我预约洗衣", "烘干还要等多久"]),
        route("s5", "记录给花草浇水的时间。", &[], &["该给花浇水了吗", "我刚浇了绿萝", "上次浇水是什么时候"]),
    ]
}

#[test]
fn chinese_with_examples() {
    check(&Router::new(chinese()), &CHINESE_PARAPHRASES, CHINESE_UNRELATED);
}

#[test]
fn chinese_with_only_a_description() {
    let routes = chinese().into_iter().map(|route| Route { examples: Vec::new(), ..route });
    check(&Router::new(routes.collect()), &CHINESE_PARAPHRASES, CHINESE_UNRELATED);
}

#[test]
fn spanish_with_examples() {
    let router = Router::new(vec![
        route(
            "s1",
            "Recomienda un vino para cada plato.",
            &[],
            &["qué vino va con el pescado", "recomiéndame un tinto"],
        ),
        route("s2", "Pide cita con el médico.", &[], &["quiero una cita con el médico", "necesito ver al dentista"]),
        route("s3", "Dice dónde está un paquete.", &[], &["dónde está mi paquete", "cuándo llega mi pedido"]),
    ]);
    let related = [
        ("s1", "un vino blanco para el pulpo"),
        ("s1", "¿qué vinos me recomiendas?"),
        ("s2", "pídeme cita para el dentista"),
        ("s3", "¿ha llegado el paquete?"),
        ("s3", "mi pedido no llega"),
    ];
    check(&router, &related, "¿a qué hora sale el tren?|cuéntame un chiste|dónde está la playa|quiero una pizza");
}

#[test]
fn two_skills_that_fit_equally_are_both_named_and_neither_chosen() {
    let twin = |name| route(name, "Converts a photo to black and white.", &[], &[]);
    let decision = Router::new(vec![twin("s1"), twin("s2")]).route("make this photo black and white");
    assert_eq!((decision.choice, decision.candidates.len()), (None, 2));
    assert_eq!(decision.reason, "The request is like both `s1` and `s2`.");
}
