//! `compile`, `audit` and `diagram`

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use skillfile_lang::lint::errors_in_text;
use skillfile_lang::render::{self, Format};
use skillfile_runtime::{Provenance, Runtime};

use super::lint::{require_sound, show_findings};
use crate::exit::{Error, Exit, Result};
use crate::inputs::Inputs;
use crate::output::{self, Stream, say, words};
use crate::reference::{Found, Reference};

pub const COMPILE_HELP: &str = "\
The prompt goes to stdout. A record of the data skills in it goes to a file, which `skillfile audit` reads.

Examples:
  skillfile compile report --input TEAM=ops > report.md
  skillfile compile report --format prose --inline-provenance";

pub const AUDIT_HELP: &str = "\
It exits with 1 if a data skill in the prompt has changed or gone since.

Example:
  skillfile audit report.provenance.json";

pub const DIAGRAM_HELP: &str = "Example:\n  skillfile diagram report > report-graph.md";

const PROVENANCE_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct Compile {
    #[command(flatten)]
    skill: Reference,
    #[command(flatten)]
    inputs: Inputs,
    /// Nested lists, or a paragraph for each target
    #[arg(long, value_name = "prompt|prose", default_value = "prompt")]
    format: Format,
    /// Put the provenance at the end of the prompt instead of in a file
    #[arg(long)]
    inline_provenance: bool,
    /// Write the provenance here [default: SKILL.provenance.json]
    #[arg(long, value_name = "PATH")]
    sidecar: Option<PathBuf>,
}

impl Compile {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let inputs = self.inputs.values()?;
        let found = self.skill.find(runtime).map_err(Error::into_failure)?;
        let origin = self.skill.text();
        let (document, approved) = match &found {
            Found::Stored(entry) => (entry.effective(), entry.clearance.is_ok()),
            Found::File(document) => (document, false),
        };
        require_sound(runtime, &document.skill, &origin, "compiled").await?;

        let compiled = runtime.compile(document, &inputs, self.format, approved)?;

        let provenance = output::json(&compiled.provenance)?;
        output::print(match self.inline_provenance {
            true => format!("{}\n\n---\n\n## Provenance\n\n```json\n{provenance}\n```", compiled.rendered.trim_end()),
            false => compiled.rendered,
        })?;
        if let Some(path) = self.sidecar.or_else(|| (!self.inline_provenance).then(|| self.skill.sidecar())) {
            fs::write(&path, provenance + "\n").map_err(|error| {
                let cause = format!("cannot write the provenance to {}: {error}", path.display());
                Exit::FAILURE
                    .because(cause)
                    .remedy("Name another place with `--sidecar`, or pass `--inline-provenance`.")
            })?;
            output::note(&format!("wrote the provenance to {}", path.display()));
        }
        Ok(Exit::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Audit {
    /// The .provenance.json file that `skillfile compile` wrote
    provenance: PathBuf,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

impl Audit {
    pub fn run(self, runtime: &Runtime) -> Result {
        let provenance = read_provenance(&self.provenance).map_err(|error| {
            let cause = format!("cannot read a provenance from {}: {error}", self.provenance.display());
            Exit::FAILURE.because(cause).remedy("Name the .provenance.json file that `skillfile compile` wrote.")
        })?;
        let audit = runtime.audit(provenance);
        if self.json {
            output::print_json(&audit)?;
        } else {
            audit.findings.iter().try_for_each(|it| say(format!("{}[{}]: {}", it.severity, it.rule, it.message)))?;
            let Provenance { compiled_at, data_skills_inlined, .. } = &audit.provenance;
            let verdict = if audit.is_stale { "Out of date" } else { "Up to date" };
            let inlined = words::count(data_skills_inlined.len(), "data skill");
            say(format!("{verdict}: compiled at {compiled_at}, with {inlined} inlined."))?;
        }
        Ok(Exit::success_if(!audit.is_stale))
    }
}

fn read_provenance(path: &Path) -> io::Result<Provenance> {
    let text = io::read_to_string(File::open(path)?.take(PROVENANCE_BYTES))?;
    Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
}

#[derive(clap::Args)]
pub struct Diagram {
    #[command(flatten)]
    skill: Reference,
}

impl Diagram {
    pub fn run(self, runtime: &Runtime) -> Result {
        let found = self.skill.find(runtime)?;
        found.newest().require_script("drawn")?;
        let skill = &found.newest().skill;
        output::print(render::diagram(skill))?;
        if !skill.problems.is_empty() {
            show_findings(Stream::Err, &errors_in_text(skill), skill, &self.skill.text())?;
            return Err(Exit::FAILURE.because("the diagram shows only what could be parsed"));
        }
        Ok(Exit::SUCCESS)
    }
}
