//! All that a skill may touch, and what of that the operator has yet to allow.

use std::collections::BTreeSet;

use skillfile_lang::manifest::Manifest;
use skillfile_runtime::{Document, Runtime, Trigger};

use super::heading;
use crate::exit::Result;
use crate::output::{Stream, YELLOW, visible, words};

/// `registered` are the triggers that clients have added to those in its header.
pub fn show_summary(runtime: &Runtime, name: &str, document: &Document, registered: &[Trigger]) -> Result<()> {
    let (headers, manifest) = (&document.skill.headers, document.skill.manifest());
    let tools = manifest.tools.iter().map(|(connector, tool)| format!("{connector}.{tool}"));
    let declared = headers.triggers.iter().map(|it| format!("{} {}", it.source.as_str(), it.name.text));
    let scripts = (manifest.unsafe_shell > 0).then(|| {
        format!("{}, which can run any program and reach any file", words::count(manifest.unsafe_shell, "bash script"))
    });
    let autonomy = headers.autonomous.then(|| "yes: its ops may change things with no `approved=`".to_owned());
    let touched: [(&str, Vec<String>); 14] = [
        ("Runs programs", manifest.binaries.iter().cloned().collect()),
        ("Unsafe shell", scripts.into_iter().collect()),
        ("Reads files", manifest.reads.iter().cloned().collect()),
        ("Writes files", manifest.writes.iter().cloned().collect()),
        ("Requests", manifest.requests.iter().map(|(method, url)| format!("{method} {url}")).collect()),
        ("Calls tools", tools.chain(manifest.builtins.iter().map(|it| (*it).to_owned())).collect()),
        ("Uses secrets", manifest.secrets.iter().cloned().collect()),
        ("Sends to", manifest.recipients.iter().cloned().collect()),
        ("Uses skills", manifest.children.iter().map(|child| describe_child(runtime, child)).collect()),
        ("Asks a person", manifest.confirms.iter().cloned().collect()),
        ("Keeps", manifest.state.iter().cloned().collect()),
        ("Only run by", headers.invocable_by.iter().map(|it| it.as_str().to_owned()).collect()),
        ("Has triggers", declared.chain(registered.iter().map(describe_trigger)).collect()),
        ("Autonomous", autonomy.into_iter().collect()),
    ];

    let mut page = heading(&format!("What `{name}` may touch"));
    for (label, items) in &touched {
        for (index, item) in items.iter().enumerate() {
            page += &format!("  {:<15}{}\n", if index == 0 { label } else { "" }, visible::exact(item));
        }
    }
    if touched.iter().all(|(_, items)| items.is_empty()) {
        page += "  Nothing: it only turns its inputs into text.\n";
    }
    page += &format!("  {:<15}{}\n", "Hash of text", document.hash);

    let settings = runtime.settings();
    let lacking = not_allowed(runtime, &manifest);
    if !lacking.is_empty() {
        page += "\n";
        page += &heading(&format!(
            "Refused even when approved, until you allow it in {}",
            settings.home.join(".env").display()
        ));
        page.extend(lacking.iter().map(|item| format!("  {}\n", Stream::Out.paint(YELLOW, visible::exact(item)))));
    }
    Stream::Out.write(&(page + "\n"))
}

fn is_fixed(name: &str) -> bool {
    !["${", "$(", "{{"].iter().any(|opening| name.contains(opening))
}

fn describe_child(runtime: &Runtime, name: &str) -> String {
    match runtime.find(name) {
        _ if !is_fixed(name) => format!("{name} (any approved skill, chosen at run time)"),
        Some(child) => match &child.clearance {
            Ok(()) => format!("{name} (with all that it is approved to touch)"),
            Err(reason) => format!("{name} (cannot run: {reason})"),
        },
        None => format!("{name} (not stored)"),
    }
}

fn describe_trigger(trigger: &Trigger) -> String {
    let standing = if trigger.awaiting_approval { "NEW, approved along with the text" } else { "approved earlier" };
    let until = trigger.expires_at.map(|at| format!(", until {}", words::time(at.saturating_mul(1000))));
    format!("{} {} ({}, {standing}{})", trigger.source.as_str(), trigger.name, trigger.id, until.unwrap_or_default())
}

/// Advice only: the gate decides, when the effect comes.
fn not_allowed(runtime: &Runtime, manifest: &Manifest) -> Vec<String> {
    let settings = runtime.settings();
    let binaries = manifest.binaries.iter().filter(|it| is_fixed(it) && !settings.shell_allowlist.contains(it));
    let mut lacking: Vec<_> =
        binaries.map(|it| format!("the program {it}: add it to SKILLSCRIPT_SHELL_ALLOWLIST")).collect();
    if manifest.unsafe_shell > 0 && !settings.unsafe_shell {
        lacking.push("bash scripts: set SKILLSCRIPT_ENABLE_UNSAFE_SHELL=true".to_owned());
    }
    let paths = manifest.reads.union(&manifest.writes).filter(|path| is_fixed(path));
    lacking.extend(paths.filter_map(|path| runtime.path_refusal(path)));
    let hosts: BTreeSet<_> = manifest.requests.iter().filter_map(|(_, url)| runtime.url_refusal(url)).collect();
    lacking.extend(hosts.iter().map(|cause| format!("{cause}: add it to SKILLSCRIPT_HTTP_ALLOWLIST")));
    let secrets = manifest.secrets.iter().filter(|name| !settings.secrets.contains_key(*name));
    lacking.extend(secrets.map(|name| format!("the secret {name}: set SKILLSCRIPT_SECRET_{name}")));
    lacking
}
