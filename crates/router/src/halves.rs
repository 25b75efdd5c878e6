//! Builds an index in two halves, at once if the catalogue is large.

use std::thread;

use crate::Route;

const TEXTS_FOR_TWO_THREADS: usize = 1000;

/// `build` is given the index of its first route, and its routes.
pub fn in_halves<T: Send>(routes: &[Route], build: impl Fn(usize, &[Route]) -> T + Sync) -> [T; 2] {
    let texts: usize = routes.iter().map(|route| route.examples.len() + route.description.len() / 40).sum();
    let (first, second) = routes.split_at(routes.len() / 2);
    let build_second = || build(first.len(), second);
    thread::scope(|scope| {
        let spawn = || thread::Builder::new().spawn_scoped(scope, build_second).ok();
        let thread = (texts >= TEXTS_FOR_TWO_THREADS).then(spawn).flatten();
        [build(0, first), thread.and_then(|thread| thread.join().ok()).unwrap_or_else(build_second)]
    })
}
