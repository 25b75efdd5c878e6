//! What runs have left behind.

use serde_json::json;
use skillfile_runtime::{Error, HealthFilter, RunRecord, unix_ms};

use super::parameters::{Kind, TEXTS, optional, required};
use super::{Call, Nature, Outcome, Tool, answer};

const WEEK_MS: i64 = 7 * 86_400_000;

pub(super) const RUN: Tool = Tool {
    name: "run_read",
    title: "Read a run",
    description: "A run's `status`, output and errors, what each effect was asked and answered, and what became of its \
        messages.",
    nature: Nature::Reads,
    parameters: &[required("run_id", Kind::Text, "The `trace_id` of a run, or the `run_id` of an event.")],
    run: |call| Box::pin(run_read(call)),
};

pub(super) const DATA_READ: Tool = Tool {
    name: "data_read",
    title: "Read a record",
    description: "The record that `$ data_write` stored under this id, or null.",
    nature: Nature::Reads,
    parameters: &[required("id", Kind::Text, ""), optional("store", Kind::OneOf(&["primary"]), "")],
    run: |call| Box::pin(data_read(call)),
};

pub(super) const HEALTH: Tool = Tool {
    name: "health_metrics",
    title: "Count runs and failures",
    description: "Runs and errors for each skill, and calls and latency for each connector, over the last day by default. \
        Also the runs that need a person, and messages that have not arrived.",
    nature: Nature::Reads,
    parameters: &[
        optional("skills", TEXTS, ""),
        optional("connectors", TEXTS, ""),
        optional("since_ms", Kind::Integer, "Unix milliseconds."),
        optional("until_ms", Kind::Integer, "Unix milliseconds."),
    ],
    run: |call| Box::pin(health(call)),
};

pub(super) const BLOCKED: Tool = Tool {
    name: "blocked_shell_attempts",
    title: "List refused commands",
    description: "Commands that the shell allowlist refused, newest first, over the last week by default.",
    nature: Nature::Reads,
    parameters: &[
        optional("since_ms", Kind::Integer, "Unix milliseconds."),
        optional("limit", Kind::Integer, "100 by default."),
    ],
    run: |call| Box::pin(blocked(call)),
};

async fn run_read(call: Call<'_>) -> Outcome {
    answer(&visible_run(&call, call.arguments.given("run_id")).await?)
}

pub(super) async fn visible_run(call: &Call<'_>, id: &str) -> Result<RunRecord, Error> {
    let id = id.to_owned();
    let record = call.runtime.blocking(move |runtime| runtime.run_record(&id)).await?;
    Some(record)
        .filter(|it| it.is_visible_to(call.caller.as_deref()))
        .ok_or_else(|| Error::Refused("this run is another user's".to_owned()))
}

async fn data_read(Call { runtime, arguments, .. }: Call<'_>) -> Outcome {
    let id = arguments.given("id").to_owned();
    answer(&runtime.blocking(move |runtime| runtime.data_record(&id)).await?)
}

async fn health(Call { runtime, arguments, .. }: Call<'_>) -> Outcome {
    let filter = HealthFilter {
        skills: arguments.texts("skills"),
        connectors: arguments.texts("connectors"),
        since_ms: arguments.integer("since_ms"),
        until_ms: arguments.integer("until_ms"),
    };
    answer(&runtime.blocking(move |runtime| runtime.health(&filter)).await?)
}

async fn blocked(Call { runtime, arguments, .. }: Call<'_>) -> Outcome {
    let (since, limit) =
        (arguments.integer("since_ms").unwrap_or_else(|| unix_ms() - WEEK_MS), arguments.limit("limit", 100));
    let attempts = runtime.blocking(move |runtime| runtime.blocked_attempts(since, limit)).await?;
    answer(&json!({ "total": attempts.len(), "attempts": attempts }))
}
