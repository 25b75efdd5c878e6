use super::*;
use crate::Embeddings;

const DIMENSION: usize = 20;

/// A text on one topic, from a model that gives unrelated texts a cosine of `baseline`. `detail` tells texts apart.
fn vector(topics: &[usize], detail: usize, baseline: f32) -> Vec<f32> {
    let mut vector = vec![0.0; DIMENSION];
    vector[0] = baseline.sqrt();
    topics.iter().for_each(|topic| vector[1 + topic] = ((1.0 - baseline) * 0.6 / topics.len() as f32).sqrt());
    vector[6 + detail] = ((1.0 - baseline) * 0.4).sqrt();
    vector.into_iter().map(|value| value * 7.0).collect()
}

fn catalogue(routes: usize, baseline: f32) -> (Router, Embeddings) {
    let all =
        [route("s1", "Closes an account.", &["wipe"], &["erase my data"]), route("s2", "Tides.", &[], &["high water"])];
    let router = Router::new(all[..routes].to_vec());
    let vectors = |route| (0..router.texts(route).len()).map(|at| vector(&[route], route * 5 + at, baseline)).collect();
    let embeddings = Embeddings::new(&(0..routes).map(vectors).collect::<Vec<_>>());
    (router, embeddings)
}

#[test]
fn a_near_vector_is_chosen_and_a_far_or_torn_one_is_not_whatever_the_baseline() {
    for (routes, baseline) in [(2, 0.0), (2, 0.8), (1, 0.0), (1, 0.8)] {
        let (router, embeddings) = catalogue(routes, baseline);
        let choice = |topics| router.route_embedded("xylophone", &vector(topics, 13, baseline), &embeddings).choice;
        assert_eq!(choice(&[0]).map(|it| (it.route, it.basis)), Some((0, Basis::Embedding)), "{routes} {baseline}");
        assert_eq!(choice(&[4]), None);
        assert!(routes == 1 || choice(&[0, 1]).is_none());
    }
}

#[test]
fn an_embedding_overrides_neither_a_keyword_nor_a_negation() {
    let (router, embeddings) = catalogue(2, 0.1);
    let choice = |text, topic| router.route_embedded(text, &vector(&[topic], 13, 0.1), &embeddings).choice;
    assert_eq!(choice("wipe it all", 1).map(|it| (it.route, it.basis)), Some((0, Basis::Keyword)));
    for text in
        ["don't terminate my membership", "no cierres mi perfil", "别注销", "not that one", "go on without wipe"]
    {
        assert_eq!(choice(text, 0), None, "{text}");
    }
}

#[test]
fn a_vector_that_cannot_be_compared_leaves_the_decision_to_similarity() {
    let (router, embeddings) = catalogue(2, 0.1);
    for vector in [vec![], vec![1.0; 3], vec![0.0; DIMENSION], vec![f32::NAN; DIMENSION]] {
        assert_eq!(router.route_embedded("erase data", &vector, &embeddings), router.route("erase data"));
    }
    let holed = Embeddings::new(&[vec![vec![], vec![f32::INFINITY; 2]], vec![vec![0.0, 1.0], vec![1.0]]]);
    assert_eq!(router.route_embedded("xylophone", &[0.0, 2.0], &holed).choice.map(|it| it.route), Some(1));
}

#[test]
fn texts_are_readable_and_not_repeated() {
    let router = Router::new(vec![route("city_weather", "city weather", &[], &["rain in {HOME_TOWN}?", " "])]);
    assert_eq!(router.texts(0), ["city weather", "rain in home town?"]);
}

#[test]
fn a_keyword_settles_a_request_and_an_abstention_does_not() {
    let (router, _) = catalogue(2, 0.1);
    assert!(router.is_settled(&router.route("wipe it all")));
    assert!(!router.is_settled(&router.route("xylophone")));
}
