use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use skillfile_runtime::Runtime;

use crate::exit::{Exit, Result};
use crate::output::table::{self, plain, styled};
use crate::output::{self, GREEN, YELLOW, say, words};

pub const HELP: &str = "\
It reads every stored skill, Drafts and waiting edits too, so check the list before you allow it all.

Examples:
  skillfile shell-audit
  skillfile shell-audit --json | jq -r .allowlist_value";

#[derive(clap::Args)]
pub struct ShellAudit {
    /// Print the programs and the skills that run them as JSON
    #[arg(long)]
    json: bool,
}

impl ShellAudit {
    pub fn run(self, runtime: &Runtime) -> Result {
        let entries = runtime.skills()?;
        let mut users: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
        let mut needs_unsafe_shell = false;
        for entry in &entries {
            for manifest in entry.proposed.iter().chain([&entry.current]).map(|document| document.skill.manifest()) {
                needs_unsafe_shell |= manifest.of(skillfile_lang::manifest::Kind::Script).next().is_some();
                for binary in manifest.binaries() {
                    users.entry(binary.to_owned()).or_default().insert(&entry.name);
                }
            }
        }
        let (fixed, others): (Vec<_>, Vec<_>) = users.into_iter().partition(|(binary, _)| is_listable(binary));
        for (binary, skills) in &others {
            output::warn(&format!("left out `{binary}`, which is no fixed, plain name; see {}", joined(skills)));
        }
        let allowlist = fixed.iter().map(|(binary, _)| binary.as_str()).collect::<Vec<_>>().join(",");

        if self.json {
            let binaries: Vec<_> =
                fixed.iter().map(|(it, skills)| json!({ "binary": it, "used_by": skills })).collect();
            output::print_json(
                &json!({ "skills_scanned": entries.len(), "binaries": binaries, "allowlist_value": allowlist }),
            )?;
        } else if fixed.is_empty() {
            say(format!("No program to allow in {}.", words::count(entries.len(), "skill")))?;
        } else {
            let settings = runtime.settings();
            let rows = fixed.iter().map(|(binary, skills)| {
                let allowed = settings.shell_allowlist.contains(binary);
                [
                    plain(binary),
                    if allowed { styled(GREEN, "yes") } else { styled(YELLOW, "no") },
                    plain(joined(skills)),
                ]
            });
            table::print(["PROGRAM", "ALLOWED", "USED BY"], rows)?;
            say("")?;
            say(format!("To allow them all, for every skill, put this in {}:", settings.home.join(".env").display()))?;
            say(format!("SKILLSCRIPT_SHELL_ALLOWLIST={allowlist}"))?;
            if needs_unsafe_shell && !settings.unsafe_shell {
                output::note("`unsafe=true`, which runs bash, also needs SKILLSCRIPT_ENABLE_UNSAFE_SHELL=true");
            }
        }
        Ok(Exit::SUCCESS)
    }
}

/// The list gets pasted into `.env` or a shell, where any other character could add to it or run something.
fn is_listable(binary: &str) -> bool {
    !binary.is_empty() && binary.chars().all(|letter| letter.is_alphanumeric() || "_-./+@[".contains(letter))
}

fn joined(skills: &BTreeSet<&str>) -> String {
    Vec::from_iter(skills.iter().copied()).join(", ")
}
