//! `sign` and `verify`

use serde_json::json;
use skillfile_runtime::{Runtime, unix_ms};

use crate::exit::{Exit, Result};
use crate::output::print_json;
use crate::reference::Reference;

pub const HELP: &str = "\
A hash shows that a text is unchanged. It uses no key and approves nothing: `skillfile approve` does that.

Examples:
  skillfile sign report | jq -r .content_hash > report.sha256
  skillfile verify report \"$(cat report.sha256)\"";

#[derive(clap::Args)]
pub struct Sign {
    #[command(flatten)]
    skill: Reference,
}

impl Sign {
    pub fn run(self, runtime: &Runtime) -> Result {
        let found = self.skill.find(runtime)?;
        print_json(&json!({
            "skill": self.skill.text(),
            "content_hash": found.current().hash,
            "algorithm": "sha256",
            "signed_at_ms": unix_ms(),
            "version": "v1",
        }))?;
        Ok(Exit::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Verify {
    #[command(flatten)]
    skill: Reference,
    /// The whole SHA-256, as `skillfile sign` printed it
    hash: String,
}

impl Verify {
    pub fn run(self, runtime: &Runtime) -> Result {
        let found = self.skill.find(runtime)?;
        let actual = &found.current().hash;
        let verified = actual.eq_ignore_ascii_case(self.hash.trim());
        print_json(&json!({ "verified": verified, "expected": self.hash, "actual": actual }))?;
        Ok(Exit::success_if(verified))
    }
}
