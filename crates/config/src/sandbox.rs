//! The `sandbox` key: whether commands are confined, and what differs for each program.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::context::Context;
use crate::error::{did_you_mean, nearest};
use crate::json::{Node, Object, Scope, is_comment};
use crate::{ChildEnv, Settings, child_env};

#[derive(Debug, Clone, Default)]
pub struct SandboxSettings {
    pub enabled: bool,
    /// By the name that the shell allowlist has.
    pub programs: BTreeMap<String, ProgramSettings>,
}

#[derive(Debug, Clone)]
pub struct ProgramSettings {
    pub enabled: bool,
    /// Besides the file allowlist.
    pub write: Vec<PathBuf>,
    /// Besides [`Settings::child_env`].
    pub env: ChildEnv,
    pub network: bool,
    /// Whether it may list the directories above the home, and so the home's too.
    pub list: bool,
}

pub(crate) fn programs(
    node: Option<&Node>,
    settings: &Settings,
    context: &Context,
) -> BTreeMap<String, ProgramSettings> {
    let programs = node.and_then(Node::object);
    let entries: Vec<_> = programs.iter().flat_map(Object::entries).filter(|(name, _)| !is_comment(name)).collect();
    let allowed = || settings.shell_allowlist.iter().map(String::as_str);
    for (name, node) in entries.iter().filter(|(name, _)| allowed().all(|it| it != *name)) {
        // The program that was meant would keep its network.
        if let Some(meant) = nearest(name, allowed().filter(|it| entries.iter().all(|entry| entry.0 != *it))) {
            node.report(format_args!("is not on the shell allowlist{}", did_you_mean(Some(meant))));
        }
    }
    entries.into_iter().filter_map(|(name, node)| Some((name.to_owned(), program(node, context)?))).collect()
}

fn program(node: &Node, context: &Context) -> Option<ProgramSettings> {
    let entry = node.object()?;
    let switch = |key, default| entry.get(key).and_then(Node::boolean).unwrap_or(default);
    let path = |item: &Node| item.parsed(&Scope::new(), |path| context.path_in_file(path));
    let name = |item: &Node| item.parsed(&Scope::new(), child_env::inheritable);
    let names = entry.get("env").and_then(|names| names.list(name)).unwrap_or_default();
    let program = ProgramSettings {
        enabled: switch("enabled", true),
        write: entry.get("write").and_then(|paths| paths.list(path)).unwrap_or_default(),
        env: ChildEnv(names.iter().filter_map(|name| child_env::inherit(name, context)).collect()),
        network: switch("network", true),
        list: switch("list", false),
    };
    if !program.enabled && !program.network {
        node.report("cannot be denied the network with `enabled` false, since the sandbox is what denies it");
    }
    entry.reject_unknown();
    Some(program)
}
