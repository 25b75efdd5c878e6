//! The manual of the language. `help` serves it by topic, and `docs/language.md` is the same text as one page.

#[cfg(test)]
mod tests;

use crate::filter::{FILTERS, FilterInfo};
use crate::{limits, lint};

pub const TOPICS: &[&str] = &[
    "frontmatter",
    "ops",
    "values",
    "error-handling",
    "composition",
    "connectors",
    "http",
    "parallel",
    "state",
    "testing",
    "examples",
    "grammar",
    "definitions",
    "agents",
    "lint-codes",
];

const EXAMPLES: [&str; 6] = [
    include_str!("../../../../examples/hello-world.skill.md"),
    include_str!("../../../../examples/low-stock.skill.md"),
    include_str!("../../../../examples/disk-report.skill.md"),
    include_str!("../../../../examples/greet-team.skill.md"),
    include_str!("../../../../examples/watch-urls.skill.md"),
    include_str!("../../../../examples/triage-tickets.skill.md"),
];

/// The quick start, a topic, or the page of the lint rule with that id. `None` if there is no such thing.
pub fn topic(name: Option<&str>) -> Option<String> {
    Some(match name {
        None => include_str!("topics/quick-start.md")
            .replace("<!-- filters -->", &FILTERS.each_ref().map(usage).join(" "))
            .replace("<!-- topics -->", &TOPICS.join(", ")),
        Some("frontmatter" | "headers") => include_str!("topics/frontmatter.md").to_owned(),
        Some("ops" | "shell" | "files" | "loops" | "conditions") => include_str!("topics/ops.md").to_owned(),
        Some("values" | "filters" | "variables") => {
            include_str!("topics/values.md").replace("<!-- filters -->", &filter_rows())
        }
        Some("error-handling" | "retry") => include_str!("topics/error-handling.md").to_owned(),
        Some("composition") => include_str!("topics/composition.md").to_owned(),
        Some("connectors") => include_str!("topics/connectors.md").to_owned(),
        Some("http") => include_str!("topics/http.md").to_owned(),
        Some("parallel") => include_str!("topics/parallel.md").to_owned(),
        Some("state" | "confirm") => include_str!("topics/state.md").to_owned(),
        Some("testing" | "tests") => include_str!("topics/testing.md").to_owned(),
        Some("examples") => {
            format!("# Examples\n{}", EXAMPLES.map(|skill| format!("\n```skill\n{skill}```\n")).concat())
        }
        Some("grammar") => include_str!("topics/grammar.md").replace("<!-- limits -->", &limit_rows()),
        Some("definitions") => include_str!("../../../../docs/definitions.md").to_owned(),
        Some("agents") => include_str!("../../../../docs/agents.md").to_owned(),
        Some("lint-codes") => lint::brief(),
        Some(rule) => lint::explain(rule)?,
    })
}

fn usage(filter: &FilterInfo) -> String {
    filter.argument.map_or_else(|| filter.name.to_owned(), |argument| format!("{}:\"{argument}\"", filter.name))
}

fn filter_rows() -> String {
    FILTERS.each_ref().map(|filter| format!("| `{}` | {} |", usage(filter), filter.summary)).join("\n")
}

fn limit_rows() -> String {
    let mebibytes = |bytes: usize| format!("{} MiB", bytes >> 20);
    let steps = format!(
        "Steps of a run, children included. An op is 1, plus 1 for each {} bytes it handles; an effect is {}",
        limits::BYTES_PER_STEP,
        limits::STEPS_PER_EFFECT,
    );
    let rows = [
        ("Source", mebibytes(limits::SOURCE_BYTES)),
        ("Nesting of blocks, brackets and filter arguments", limits::SOURCE_NESTING.to_string()),
        ("Syntax errors reported", limits::PARSE_ERRORS.to_string()),
        ("One value, counting its text, 16 bytes an item and 64 a list or object", mebibytes(limits::VALUE_BYTES)),
        ("The body of an HTTP response", mebibytes(limits::HTTP_BODY_BYTES)),
        ("Iterations and targets that a run has going at once", limits::BRANCHES.to_string()),
        ("Parallel loops inside each other; those further in run serially", limits::BRANCH_NESTING.to_string()),
        ("Nesting of a value", limits::VALUE_NESTING.to_string()),
        ("All variables of a skill", mebibytes(limits::VARIABLE_BYTES)),
        ("All that a skill emits and returns, and a compiled prompt", mebibytes(limits::OUTPUT_BYTES)),
        (&steps, limits::STEPS.to_string()),
    ];
    rows.map(|(what, limit)| format!("| {what} | {limit} |")).join("\n")
}
