//! What a server says about its work: Prometheus metrics, and a line in the log for each run.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use skillfile_lang::effect::Effect;
use skillfile_lang::{Failure, Outcome};

use crate::Runtime;
use crate::error::{Error, Result};
use crate::journal::{Door, MessageState, RunRow, RunStatus, outbox, queue};
use crate::run::UNNAMED;

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub(crate) struct Metrics {
    runs: Family<[(&'static str, String); 3], Counter>,
    durations: Family<Labels<1>, Histogram>,
    effects: Family<Labels<2>, Counter>,
    requests: Family<[(&'static str, String); 2], Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        let durations: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 4.0, 11));
        let durations = Family::new_with_constructor(durations);
        Self { runs: Family::default(), durations, effects: Family::default(), requests: Family::default() }
    }
}

impl Runtime {
    pub(crate) fn observe_run(&self, run: &RunRow, outcome: &Outcome, took_ms: i64) {
        let (ending, door) = (RunStatus::of(outcome), run.door.as_str());
        let (id, skill, status) = (run.id.as_str(), run.skill.as_str(), ending.as_str());
        let error = outcome.stopped_by().or(outcome.errors.last()).map(|error| error.failure.message.as_str());
        match ending {
            RunStatus::Failed | RunStatus::Missed => {
                tracing::warn!(run = id, skill, door, status, took_ms, error, "run ended")
            }
            _ if run.door.is_attended() => tracing::debug!(run = id, skill, door, status, took_ms, "run ended"),
            _ => tracing::info!(run = id, skill, door, status, took_ms, "run ended"),
        }
        let Some(metrics) = self.0.metrics.get() else { return };
        // A client can give its own text any number of names.
        let skill = if run.is_stored { skill } else { UNNAMED };
        let labels = [("skill", skill), ("door", door), ("status", status)].map(|(name, value)| (name, label(value)));
        metrics.runs.get_or_create(&labels).inc();
        if !matches!(ending, RunStatus::Missed | RunStatus::Skipped) {
            metrics.durations.get_or_create(&[("door", door)]).observe(took_ms as f64 / 1000.0);
        }
    }

    pub(crate) fn observe_effect(&self, effect: &Effect, failure: Option<&Failure>) {
        let Some(metrics) = self.0.metrics.get() else { return };
        let kind = if effect.op_kind() == "$" { "tool" } else { effect.op_kind() };
        let result = failure.map_or("ok", |failure| if failure.class.is_refusal() { "refused" } else { "failed" });
        metrics.effects.get_or_create(&[("kind", kind), ("result", result)]).inc();
    }

    /// Counts a request to `/event` or `/hooks`, by the HTTP status of its answer.
    pub fn observe_request(&self, door: Door, status: u16) {
        let Some(metrics) = self.0.metrics.get() else { return };
        metrics.requests.get_or_create(&[("door", door.as_str().to_owned()), ("code", status.to_string())]).inc();
    }

    /// In the OpenMetrics text format. Counters are of this process, and gauges of the whole home.
    pub fn metrics(&self) -> Result<String> {
        let (runs, messages) = self.journal()?.with(|it| Ok((queue::counts(it)?, outbox::counts(it)?)))?;
        let open = RunStatus::WORDS.iter().filter_map(|word| RunStatus::parse(word)).filter(|it| !it.has_ended());
        let waiting = [MessageState::Pending, MessageState::Unread, MessageState::Failed, MessageState::Unrouted];
        let metrics = self.0.metrics.get_or_init(Metrics::default);

        let mut registry = Registry::with_prefix("skillfile");
        registry.register("runs", "Runs that have ended", metrics.runs.clone());
        registry.register("run_duration_seconds", "From a run's start to its end", metrics.durations.clone());
        registry.register("effects", "Effects that runs have asked for", metrics.effects.clone());
        registry.register("event_requests", "Requests to /event and /hooks", metrics.requests.clone());
        registry.register("open_runs", "Runs that have not ended", gauges(open, &runs, RunStatus::as_str));
        let messages = gauges(waiting, &messages, MessageState::as_str);
        registry.register("undelivered_messages", "Messages that have not reached their agent", messages);
        let mut text = String::new();
        let encoded = prometheus_client::encoding::text::encode(&mut text, &registry);
        encoded.map(|()| text).map_err(|error| Error::Storage(error.to_string()))
    }
}

/// A skill is named by its file, and the encoder escapes nothing.
fn label(value: &str) -> String {
    value.replace(['\\', '"', '\n'], "_")
}

/// A state that nothing is in shows as 0, so that an alert on it has a series to watch.
fn gauges<S: Copy + PartialEq>(
    states: impl IntoIterator<Item = S>,
    counts: &[(S, i64)],
    word: fn(S) -> &'static str,
) -> Family<Labels<1>, Gauge> {
    let family = Family::<Labels<1>, Gauge>::default();
    for state in states {
        let count = counts.iter().find(|(counted, _)| *counted == state).map_or(0, |(_, count)| *count);
        family.get_or_create(&[("state", word(state))]).set(count);
    }
    family
}
