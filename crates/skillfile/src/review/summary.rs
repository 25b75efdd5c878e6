//! All that a skill may touch, what of that is new, and all else that bears on approving it.

use skillfile_runtime::{Kind, Permission, Review, Runtime, Trigger};

use super::heading;
use crate::exit::Result;
use crate::output::{PLAIN, RED, Stream, YELLOW, visible, words};

pub fn show_summary(runtime: &Runtime, review: &Review) -> Result<()> {
    let mut touched = rows(&review.manifest);
    touched.extend(review.triggers.iter().map(|it| (Kind::Trigger.label(), describe_trigger(it))));
    let mut lines = table(touched);
    lines.extend(lines.is_empty().then(|| "Nothing: it only turns its inputs into text.".to_owned()));
    lines.push(format!("{:<15}{}", "Hash of text", review.hash));

    let is_edit = review.approved_version.is_some() && !review.is_approved;
    let mut added = table(rows(&review.added));
    added.extend(added.is_empty().then(|| "Nothing.".to_owned()));
    let flows =
        review.flows.iter().map(|it| format!("{}{}", if it.is_new && is_edit { "NEW: " } else { "" }, it.sentence));
    let failed: Vec<_> = review.tests.iter().filter(|test| !test.passed).collect();
    let mut tests: Vec<_> =
        failed.iter().map(|it| format!("`{}` fails: {}", it.name, it.failures.join("; "))).collect();
    tests.extend(
        (!review.tests.is_empty())
            .then(|| format!("{}, {} failed", words::count(review.tests.len(), "test"), failed.len())),
    );
    let rejection = review.rejection.iter().map(|it| {
        format!("By {} at {}: {}", it.by, words::time(it.at_ms), it.detail.as_deref().unwrap_or("no comment"))
    });
    let settings = runtime.settings().home.join(".env");
    let sections = [
        (format!("What `{}` may touch", review.name), PLAIN, lines),
        (
            "Added since the last approval".to_owned(),
            if review.added.is_empty() { PLAIN } else { YELLOW },
            if is_edit { added } else { Vec::new() },
        ),
        ("Removed since then".to_owned(), PLAIN, table(rows(&review.removed))),
        ("Where text can go".to_owned(), PLAIN, flows.collect()),
        ("Tools that have changed".to_owned(), YELLOW, review.drift.clone()),
        ("Tests".to_owned(), if failed.is_empty() { PLAIN } else { RED }, tests),
        ("Approved skills that call it".to_owned(), PLAIN, review.callers.clone()),
        ("Take note".to_owned(), YELLOW, review.warnings.clone()),
        ("Rejected".to_owned(), RED, rejection.collect()),
        (
            format!("Refused even when approved, until you allow it in {}", settings.display()),
            YELLOW,
            review.lacking.clone(),
        ),
    ];
    let mut page = String::new();
    for (title, style, lines) in sections.iter().filter(|(_, _, lines)| !lines.is_empty()) {
        page += &heading(title);
        page.extend(lines.iter().map(|line| format!("  {}\n", Stream::Out.paint(*style, visible::exact(line)))));
        page += "\n";
    }
    Stream::Out.write(&page)
}

fn rows(permissions: &[Permission]) -> Vec<(&'static str, String)> {
    let describe =
        |it: &Permission| it.via.as_ref().map_or(it.what.clone(), |child| format!("{}, through `{child}`", it.what));
    permissions.iter().map(|permission| (permission.kind.label(), describe(permission))).collect()
}

/// A label stands only beside the first of its rows.
fn table(rows: Vec<(&'static str, String)>) -> Vec<String> {
    let mut last = "";
    let line =
        |(label, text)| format!("{:<15}{text}", if std::mem::replace(&mut last, label) == label { "" } else { label });
    rows.into_iter().map(line).collect()
}

fn describe_trigger(trigger: &Trigger) -> String {
    let standing = if trigger.awaiting_approval { "NEW, waits for approval" } else { "approved earlier" };
    let until = trigger.expires_at.map(|at| format!(", until {}", words::time(at.saturating_mul(1000))));
    format!("{} {} ({}, {standing}{})", trigger.source.as_str(), trigger.name, trigger.id, until.unwrap_or_default())
}
