//! Times the Rust API: loading, routing and the agent loop. `cargo run --release --example speed [SEED]`

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use skillfile::routing::Method;
use skillfile::{Boxed, Library, Map, NativeSkill, Profile, Reply, SkillContext, Value};
use skillfile_kinds::{Invocation, Outside, Shelved};
use skillfile_lang::effect::Effect;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const SKILLS: usize = 10_000;
const REQUESTS: usize = 1000;
const VOCABULARY: u64 = 20_000;
const FILLERS: [&str; 12] = ["the", "my", "what", "is", "can", "you", "for", "a", "to", "how", "do", "me"];
const CALLS: usize = 20;

struct Random(u64);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % bound
    }

    /// Three of a skill's own words, between everyday ones.
    fn sentence(&mut self, own: &[String]) -> String {
        let mut pair =
            || format!("{} {}", FILLERS[self.below(12) as usize], own[self.below(own.len() as u64) as usize]);
        [pair(), pair(), pair()].join(" ")
    }
}

fn word(number: u64) -> String {
    let mut random = Random(number);
    (0..7).map(|_| char::from(b'a' + random.below(26) as u8)).collect()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

async fn routing(folder: &Path, examples: usize, random: &mut Random) -> Result {
    let mut requests = Vec::new();
    for number in 0..SKILLS {
        let (keyword, own): (_, Vec<_>) =
            (word(VOCABULARY + number as u64), (0..5).map(|_| word(random.below(VOCABULARY))).collect());
        let listed: String = (0..examples).map(|_| format!("  - {}\n", random.sentence(&own))).collect();
        let keys = format!(
            "name: topic_{number}\ndescription: About {}.\ntriggers: [{keyword}]\nexamples:\n{listed}default: Yes.",
            own.join(" ")
        );
        std::fs::write(folder.join(format!("{number}.md")), format!("---\n{keys}\n---\n"))?;
        requests.extend(
            (number % (SKILLS / REQUESTS) == 0)
                .then(|| (number, format!("could you look up {keyword} for me"), random.sentence(&own))),
        );
    }
    let load = || {
        let (start, library) = (Instant::now(), Library::load(&[folder.to_owned()]));
        black_box(library.keyword("first"));
        (start.elapsed(), library)
    };
    let (loading, library) = (median((0..7).map(|_| load().0).collect()), load().1);
    let start = Instant::now();
    library.route("the first that needs the index").await;
    let (indexing, mut keywords, mut similar, mut right) = (start.elapsed(), Vec::new(), Vec::new(), 0);
    for (number, with_keyword, reworded) in &requests {
        let (name, start) = (format!("topic_{number}"), Instant::now());
        let found = library.keyword(with_keyword);
        keywords.push(start.elapsed());
        found.filter(|(skill, _)| skill.name == name).ok_or("a keyword was missed")?;
        let start = Instant::now();
        let routed = library.route(reworded).await;
        similar.push(start.elapsed());
        right += usize::from(routed.skill.as_deref() == Some(&name) && routed.method == Method::Similarity);
    }
    println!(
        "{SKILLS} skills with {examples} examples each: loading {loading:.1?}, keyword match {:.2?}",
        median(keywords)
    );
    println!(
        "  similarity match {:.1?} ({right} of {REQUESTS} routed right), after {indexing:.1?} for its index",
        median(similar)
    );
    Ok(())
}

struct Noop;

impl NativeSkill for Noop {
    fn profile(&self) -> Profile {
        let parameters =
            Value::from_json(r#"{"type": "object", "properties": {"n": {"type": "integer", "minimum": 0}}}"#);
        Profile { name: "noop".into(), parameters: parameters.unwrap_or_default(), ..Profile::default() }
    }

    fn run<'a>(&'a self, _: &'a Map, _: &'a SkillContext) -> Boxed<'a, Reply> {
        Box::pin(async { Reply::success("done") })
    }
}

/// A model that takes no time, and makes one call a turn.
struct Scripted;

impl Outside for Scripted {
    fn perform<'a>(
        &'a self,
        _: &'a Shelved,
        effect: &'a Effect,
    ) -> Option<Boxed<'a, std::result::Result<Value, skillfile::Failure>>> {
        let Effect::Chat { turn, .. } = effect else { return None };
        let json = if *turn > CALLS {
            r#"{"text": "Done."}"#
        } else {
            r#"{"calls": [{"id": "1", "name": "noop", "arguments": {"n": 1}}]}"#
        };
        Some(Box::pin(async move { Ok(Value::from_json(json).unwrap_or_default()) }))
    }
}

async fn agent(folder: &Path) -> Result {
    std::fs::write(folder.join("agent.yaml"), "name: agent\ntype: subagent\ntools: [noop]")?;
    let (mut library, context, mut times) = (Library::load(&[folder.to_owned()]), SkillContext::default(), Vec::new());
    library.register(Noop)?;
    let (inputs, mut invocation) = (Map::from_iter([("task".into(), "Go".into())]), Invocation::new(&context));
    invocation.outside = Some(&Scripted);
    for _ in 0..200 {
        let start = Instant::now();
        let executed = library.execute_with("agent", &inputs, invocation).await;
        times.push(start.elapsed() / CALLS as u32);
        executed.is_success().then_some(()).ok_or(executed.reply.text.as_str())?;
    }
    println!("the agent loop alone: {:.1?} a call", median(times));
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let mut random = Random(std::env::args().nth(1).map_or(Ok(1), |seed| seed.parse())?);
    for examples in [0, 10] {
        routing(tempfile::tempdir()?.path(), examples, &mut random).await?;
    }
    agent(tempfile::tempdir()?.path()).await
}
