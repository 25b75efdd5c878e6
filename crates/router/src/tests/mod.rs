mod embeddings;
mod keywords;
mod negation;
mod orders;
mod similarity;
mod slots;

use crate::{Basis, Route, Router};

fn route(name: &str, description: &str, keywords: &[&str], examples: &[&str]) -> Route {
    let owned = |texts: &[&str]| texts.iter().map(|&text| text.to_owned()).collect();
    Route { name: name.into(), description: description.into(), keywords: owned(keywords), examples: owned(examples) }
}

fn with_keywords(routes: &[(&str, &[&str])]) -> Router {
    Router::new(routes.iter().map(|(name, keywords)| route(name, "", keywords, &[])).collect())
}

/// The name of the route that keywords alone give.
fn hit<'a>(router: &'a Router, text: &str) -> Option<&'a str> {
    router.keyword(text).map(|hit| router.routes()[hit.route].name.as_str())
}

fn chosen<'a>(router: &'a Router, text: &str) -> Option<(&'a str, Basis)> {
    router.route(text).choice.map(|choice| (router.routes()[choice.route].name.as_str(), choice.basis))
}

#[test]
fn a_router_can_be_shared_between_threads() {
    let router = with_keywords(&[("tides", &["high water"])]);
    let found = std::thread::scope(|scope| scope.spawn(|| hit(&router, "when is high water")).join().unwrap());
    assert_eq!(found, Some("tides"));
}

#[test]
fn nothing_is_chosen_from_nothing() {
    let blank = Router::new(vec![route("", "", &["", " ", "{X}"], &["", "?", "{X}", "{X} please"])]);
    for router in [Router::new(Vec::new()), blank] {
        for text in ["", " ", "?", "hello", "天气"] {
            let decision = router.route(text);
            assert_eq!((decision.choice, decision.candidates), (None, Vec::new()), "{text}");
            assert_eq!(router.keyword(text), None);
        }
        assert!(router.texts(7).is_empty() && router.fill(7, "hello").is_empty());
    }
}

#[test]
fn any_mixture_of_awkward_pieces_gives_a_sound_decision() {
    let pieces: Vec<_> =
        "{a}|{b}|{|}| |\n|at|no|don't|not|不|别|要|的|\"|'|“|”|.|,|-|_|ß|İ|㍿|ﷺ|\u{301}|\u{200b}|ｶﾞ|please|and|1|ก็"
            .split('|')
            .collect();
    let mut state = 1u64;
    let mut text = |most: u64| {
        let mut next = |bound: u64| {
            state = crate::text::chain(state, 1);
            (state % bound) as usize
        };
        (0..=next(most)).map(|_| pieces[next(pieces.len() as u64)]).collect::<String>()
    };
    for _ in 0..400 {
        let router = Router::new((0..3).map(|_| route(&text(2), &text(6), &[&text(4)], &[&text(5)])).collect());
        for request in (0..30).map(|_| text(10)) {
            let decision = router.route(&request);
            assert!(decision.candidates.iter().all(|it| (0.0..=1.0).contains(&it.score)), "{request:?}");
            assert!(decision.reason.ends_with('.'));
            let inputs = decision.choice.into_iter().flat_map(|choice| choice.inputs).chain(router.fill(0, &request));
            inputs.for_each(|(_, value)| assert!(!value.is_empty() && request.contains(&value), "{request:?}"));
        }
    }
}
