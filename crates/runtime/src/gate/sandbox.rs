//! The operator's settings for the sandbox, and what people are told about it.

use std::borrow::Cow;

use skillfile_config::{ProgramSettings, SandboxSettings};
use skillfile_effects::sandbox::{Rules, Sandbox, Support, support};
use skillfile_lang::Failure;

use crate::{Runtime, home};

/// How programs report the errors that Landlock and `no_new_privs` cause, in lower case.
const SYMPTOMS: [&str; 9] = [
    "permission denied",
    "permissionerror",
    "access denied",
    "not permitted",
    "eacces",
    "cross-device link",
    "new privileges",
    "unable to open database file",
    "readonly database",
];

impl Runtime {
    /// One sentence if commands are not, or only partly, confined here.
    pub fn sandbox_warning(&self) -> Option<String> {
        warning(&self.settings().sandbox, support())
    }

    /// `None` where it is off, or the system has none.
    pub(crate) fn sandbox(&self) -> Option<&Sandbox> {
        let settings = self.settings();
        let new = || {
            let rules = |(name, it): (&String, &ProgramSettings)| {
                (
                    name.clone(),
                    Rules { also_writes: it.write.clone(), lists_everywhere: it.list, is_offline: !it.network },
                )
            };
            let temporary = settings.child_env.iter().find(|(name, path)| name == "TMPDIR" && path.starts_with('/'));
            Sandbox::new(
                home::protected_paths(self.config()),
                settings.fs_allowlist.clone(),
                settings.sandbox.programs.iter().map(rules).collect(),
                temporary.map_or("/tmp", |(_, path)| path).into(),
            )
        };
        (settings.sandbox.enabled && support() != Support::None).then(|| self.0.sandbox.get_or_init(new))
    }

    pub(super) fn sandbox_for(&self, program: &str) -> Option<&Sandbox> {
        self.sandbox().filter(|_| self.settings().sandbox.programs.get(program).is_none_or(|it| it.enabled))
    }

    pub(super) fn environment_for(&self, program: &str) -> Cow<'_, [(String, String)]> {
        let settings = self.settings();
        match settings.sandbox.programs.get(program) {
            Some(own) => Cow::Owned([settings.child_env.as_slice(), &own.env].concat()),
            None => Cow::Borrowed(&settings.child_env),
        }
    }

    /// The kernel does not tell us of a refusal, so this goes by what the program `said`.
    pub(super) fn suspect_sandbox(&self, program: &str, said: &str, failure: Failure) -> Failure {
        if self.sandbox_for(program).is_none() {
            return failure;
        }
        let (key, said) = (format!("sandbox.programs.{program}"), said.to_lowercase());
        let mut remedies = Vec::new();
        if SYMPTOMS.iter().any(|symptom| said.contains(symptom)) {
            remedies.push(format!(
                "A command writes only under SKILLSCRIPT_FS_ALLOWLIST and $TMPDIR; the operator can add paths to \
                 `{key}.write` in skillscript.config.json. It never reaches Skillfile's home or keys, and cannot list \
                 or add to the folders above them; `{key}.list` lets it list them. `skillfile doctor` checks the paths."
            ));
        }
        // A failed look-up of a name is worded in too many ways to recognise.
        if self.settings().sandbox.programs.get(program).is_some_and(|it| !it.network) {
            remedies.push(format!("`{key}.network` in skillscript.config.json denies it the network."));
        }
        if remedies.is_empty() {
            return failure;
        }
        let message = format!("{} (the sandbox may have caused this)", failure.message);
        Failure { message, ..failure }.remedy(remedies.join(" "))
    }
}

fn warning(settings: &SandboxSettings, support: Support) -> Option<String> {
    let unconfined = match support {
        _ if !settings.enabled => Some("the sandbox is turned off"),
        Support::None if cfg!(target_os = "linux") => Some("this kernel lacks Landlock (Linux 5.13), or has it off"),
        Support::None => Some("the sandbox needs Linux"),
        _ => None,
    };
    if let Some(cause) = unconfined {
        return Some(format!("Commands are not confined and can reach Skillfile's home and keys, because {cause}."));
    }
    let those = |test: fn(&ProgramSettings) -> bool| {
        let names: Vec<_> = settings.programs.iter().filter(|it| test(it.1)).map(|it| format!("`{}`", it.0)).collect();
        (!names.is_empty()).then(|| names.join(", "))
    };
    let network = match support {
        Support::Udp => None,
        Support::Tcp => Some("UDP"),
        _ => Some("the network (that needs Linux 6.7)"),
    };
    let gaps = [
        those(|it| !it.enabled).map(|names| format!("the sandbox is turned off for {names}")),
        (support < Support::Files).then(|| "a kernel before Linux 6.2 lets them empty any file".to_owned()),
        those(|it| !it.network).zip(network).map(|(names, what)| format!("this kernel cannot deny {names} {what}")),
    ];
    let gaps: Vec<_> = gaps.into_iter().flatten().collect();
    (!gaps.is_empty()).then(|| format!("Commands are only partly confined: {}.", gaps.join("; ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_kernel_is_named_only_for_what_it_cannot_do() {
        let mut settings = SandboxSettings { enabled: true, ..SandboxSettings::default() };
        assert_eq!(warning(&settings, Support::Files), None);
        assert!(warning(&settings, Support::None).unwrap().contains("not confined"));
        assert!(warning(&settings, Support::MostOfFiles).unwrap().contains("empty any file"));

        let offline =
            ProgramSettings { enabled: true, write: vec![], env: <_>::default(), network: false, list: false };
        settings.programs.insert("jq".to_owned(), offline);
        assert!(warning(&settings, Support::Files).unwrap().contains("cannot deny `jq` the network"));
        assert!(warning(&settings, Support::Tcp).unwrap().contains("cannot deny `jq` UDP"));
        assert_eq!(warning(&settings, Support::Udp), None);
    }
}
