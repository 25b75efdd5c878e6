//! What is asked of Linux.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetStatus,
};
use rustix::fs::{Mode, OFlags};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use super::layout::Layout;
use super::{Rules, Support};

/// Later versions govern Unix sockets too, which commands keep.
const FILE_RIGHTS: ABI = ABI::V5;
const HARMLESS_DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

pub fn support() -> Support {
    static SUPPORT: LazyLock<Support> = LazyLock::new(|| {
        let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let levels = [
            (strict().handle_access(AccessNet::ConnectSendUdp).is_ok(), Support::Udp),
            (strict().handle_access(AccessNet::ConnectTcp).is_ok(), Support::Tcp),
            (strict().handle_access(AccessFs::Truncate).is_ok(), Support::Files),
            (strict().handle_access(AccessFs::ReadFile).is_ok(), Support::MostOfFiles),
        ];
        levels.into_iter().find(|(holds, _)| *holds).map_or(Support::None, |(_, level)| level)
    });
    *SUPPORT
}

/// Restricts the calling thread, and all that it starts, for good.
pub(super) fn confine(
    layout: &Layout,
    writable: &[PathBuf],
    readable: &[PathBuf],
    scratch: Option<&File>,
    rules: &Rules,
) -> io::Result<()> {
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(FILE_RIGHTS)).map_err(io::Error::other)?;
    if rules.is_offline {
        ruleset = ruleset.handle_access(AccessNet::from_all(ABI::V10)).map_err(io::Error::other)?;
    }
    let mut ruleset = ruleset.create().map_err(io::Error::other)?;

    let (root, read) = (Path::new("/"), AccessFs::from_read(FILE_RIGHTS));
    // A device node of its own would give a command the whole disk.
    let write = AccessFs::from_all(FILE_RIGHTS) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let written = writable.iter().map(PathBuf::as_path).chain(HARMLESS_DEVICES.map(Path::new));
    for (path, rights) in written.map(|path| (path, write)).chain([(root, read)]) {
        layout.cover(path, open, |file, found| allow(&mut ruleset, &file, found, rights))?;
    }
    for path in readable {
        let file = open(path)?;
        allow(&mut ruleset, &file, &file.metadata()?, read)?;
    }
    if let Some(scratch) = scratch {
        allow(&mut ruleset, scratch, &scratch.metadata()?, write)?;
    }
    if rules.lists_everywhere {
        allow(&mut ruleset, &open(root)?, &root.metadata()?, AccessFs::ReadDir.into())?;
    }

    guard_memory()?;
    match ruleset.restrict_self().map_err(io::Error::other)?.ruleset {
        RulesetStatus::NotEnforced => Err(io::Error::other("the kernel did not take the rules")),
        _ => Ok(()),
    }
}

fn open(path: &Path) -> io::Result<File> {
    Ok(rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?.into())
}

fn allow(ruleset: &mut RulesetCreated, file: &File, found: &Metadata, rights: BitFlags<AccessFs>) -> io::Result<()> {
    let rights = if found.is_dir() { rights } else { rights & AccessFs::from_file(FILE_RIGHTS) };
    ruleset.add_rule(PathBeneath::new(file, rights)).map(drop).map_err(io::Error::other)
}

/// Landlock keeps a command from inspecting any thread of ours but the one whose rules it shares, and that one has
/// all our memory and environment. Only these capabilities reach a process that is not dumpable, and the thread's
/// `no_new_privs` keeps root from getting them back.
fn guard_memory() -> io::Result<()> {
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let prying = CapabilitySet::SYS_PTRACE
        | CapabilitySet::SYS_ADMIN
        | CapabilitySet::PERFMON
        | CapabilitySet::BPF
        | CapabilitySet::SYS_MODULE
        | CapabilitySet::SYS_RAWIO;
    let mut held = capabilities(None)?;
    if held.permitted.intersects(prying) {
        for set in [&mut held.effective, &mut held.permitted, &mut held.inheritable] {
            set.remove(prying);
        }
        set_capabilities(None, held)?;
    }
    Ok(())
}
