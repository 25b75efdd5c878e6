//! Parallel runs against serial ones, with a host that answers in a scrambled order.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{Cause, Context, run};
use crate::effect::{Deadline, Effect, Host, Loaded, Progress, Site};
use crate::{Failure, Map, Outcome, Program, Skill, Value};

struct Scrambler {
    seed: u64,
    /// The keys that were asked for; how many are under way; the most that ever were.
    seen: Mutex<(Vec<String>, usize, usize)>,
}

impl Host for Scrambler {
    async fn perform(&self, site: &Site<'_>, effect: &Effect) -> Result<Value, Failure> {
        let hash = |seed: u64| {
            let mut hasher = DefaultHasher::new();
            (seed, &site.key).hash(&mut hasher);
            hasher.finish()
        };
        {
            let (keys, running, most) = &mut *self.seen.lock().unwrap();
            keys.push(site.key.clone());
            *running += 1;
            *most = (*most).max(*running);
        }
        let mut turns = 3 + hash(self.seed) % 20;
        std::future::poll_fn(|context| {
            context.waker().wake_by_ref();
            turns -= 1;
            if turns == 0 { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        self.seen.lock().unwrap().1 -= 1;
        match effect {
            Effect::FileRead { path, .. } if path.starts_with("risky") && hash(0) % 4 == 0 => {
                Err(Failure::op(&site.key))
            }
            other => Ok(Value::from_serialize(other).to_text().into()),
        }
    }

    async fn load(&self, _: &Site<'_>, _: &str) -> Result<Loaded, Failure> {
        unreachable!()
    }

    async fn checkpoint(&self, _: Progress<'_>, _: Option<Deadline>) -> Result<(), Failure> {
        Ok(())
    }

    fn elapsed(&self) -> Duration {
        Duration::ZERO
    }
}

/// The outcome, the keys of the effects, and the most that were under way at once.
fn outcome(source: &str, seed: u64) -> (Outcome, Vec<String>, usize) {
    let program = Arc::new(Program::check(Arc::new(Skill::parse(source))).unwrap());
    let cause = Cause {
        context: <_>::default(),
        kind: "".into(),
        name: "".into(),
        caller: None,
        run_id: "".into(),
        fired_at_ms: 0,
        event: Map::default(),
    };
    let context = Context { started_ms: 0, cause, max_depth: 1, max_deadline: None };
    let (host, loaded, inputs) = (
        Scrambler { seed, seen: Mutex::default() },
        Loaded { name: "s".into(), program, author: None },
        Map::default(),
    );
    let mut running = Box::pin(run(&host, &loaded, &inputs, &context));
    loop {
        if let Poll::Ready(outcome) = running.as_mut().poll(&mut std::task::Context::from_waker(Waker::noop())) {
            let (keys, unfinished, most) = host.seen.lock().unwrap().clone();
            assert_eq!(unfinished, 0, "an effect was left unfinished");
            return (outcome, keys, most);
        }
    }
}

const IN_LOOP: &[&str] = &[
    r#"file_read(path="safe${X}") -> OWN"#,
    r#"file_read(path="risky${X}")"#,
    r#"file_read(path="risky") -> OWN (retry: 1) (fallback: "down")"#,
    r#"emit(text="${X} ${OWN|fallback:"-"} ${B}")"#,
    "$append LIST ${X}",
    r#"$append A "<${X}>""#,
    "$set OWN = []\n        $append OWN ${X}\n        $append LIST ${OWN}",
    "parallel foreach Y in [a, b, c]:\n            file_read(path=risky)\n            $append LIST \"${X}${Y}\"",
];
const IN_TARGET: &[&str] = &[
    r#"file_read(path="safe${A|length}") -> B"#,
    r#"file_read(path="safe") -> C"#,
    r#"file_read(path="risky")"#,
    r#"emit(text="${A} ${LIST}")"#,
    r#"emit(text="${C|fallback:"-"} ${t0.output|fallback:"-"}")"#,
    r#"$set A = "${B|length}""#,
    "$set KEPT = ${B} scope=skill-local",
    r#"notify(agent="a") -> C"#,
    "foreach X in [1, 2]:\n        file_read(path=safe)",
];

fn op() -> impl Strategy<Value = String> {
    let looped = (prop::collection::vec(select(IN_LOOP), 1..4), 1..5_u8).prop_map(|(ops, limit)| {
        format!("parallel foreach X in [1, 2, 3, 4, 5] limit={limit}:\n        {}", ops.join("\n        "))
    });
    prop_oneof![3 => select(IN_TARGET).prop_map(str::to_owned), 1 => looped]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::with_cases(300) })]

    #[test]
    fn a_parallel_run_ends_as_the_serial_one_does(
        targets in prop::collection::vec((prop::collection::vec(op(), 1..4), any::<bool>()), 1..6),
        seed: u64,
    ) {
        let mut source = "# Parallel: 3\n# Vars: A=a, B=b, LIST=[]\n# Returns: A, B, C, LIST\n".to_owned();
        for (number, (ops, has_handler)) in targets.iter().enumerate() {
            source += &format!("t{number}:\n    {}\n", ops.join("\n    "));
            source += if *has_handler { "else:\n    emit(text=\"${ERROR_CONTEXT.message}\")\n" } else { "" };
        }
        let all: Vec<_> = (0..targets.len()).map(|number| format!("t{number}")).collect();
        source += &format!("all: {}\n    needs: t0\nnever: all\n    $set C = c\ndefault: all", all.join(" "));
        let serial = (1..5).fold(source.replace("parallel ", "").replace("# Parallel", "# Serial"), |it, limit| it.replace(&format!(" limit={limit}"), ""));

        let ((expected, serial_keys, _), (found, keys, _)) = (outcome(&serial, 0), outcome(&source, seed));
        prop_assert_eq!(found, expected, "{}", source);
        prop_assert!(serial_keys.iter().all(|key| keys.iter().filter(|it| *it == key).count() == 1), "{}", source);
    }
}

#[test]
fn the_limit_is_reached_and_kept_and_a_failure_starts_nothing_new() {
    let looped = |path| {
        format!(
            "main:\n    parallel foreach X in {:?} limit=7:\n        file_read(path={path})\ndefault: main",
            [0; 500]
        )
    };
    let (_, keys, most) = outcome(&looped("safe"), 1);
    assert_eq!((keys.len(), most), (500, 7));
    let (failed, keys, _) = outcome(&looped("risky"), 1);
    assert!(keys.len() < 40 && failed.errors.len() == 1, "{keys:?}");

    let targets = "# Parallel: 2\na:\n    file_read(path=a)\nb:\n    file_read(path=b)\nc:\n    file_read(path=c)\nall: a b c\ndefault: all";
    assert_eq!(outcome(targets, 1).2, 2);
}

#[test]
fn nested_loops_share_one_bound() {
    let items = [0; 40];
    let source = format!(
        "main:\n    parallel foreach X in {items:?} limit=40:\n        parallel foreach Y in {items:?} limit=40:\n            file_read(path=safe)\ndefault: main"
    );
    let (_, keys, most) = outcome(&source, 1);
    assert!(keys.len() == 1600 && most <= crate::limits::BRANCHES + 40, "{most}");
}
