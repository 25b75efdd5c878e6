//! `tools` and `export`

use std::fs;
use std::path::{Path, PathBuf};

use skillfile_kinds::{agent_skill_name, declared, skill_md};
use skillfile_lang::chat::Vendor;
use skillfile_runtime::Runtime;

use super::list::mention_unusable;
use crate::exit::{Exit, Result};
use crate::output;
use crate::signals::interruptible;

pub const TOOLS_HELP: &str = "\
It prints a JSON list with each approved skill, under a name that the vendor takes. For Gemini, the list is of function
declarations.

Examples:
  skillfile tools --format openai
  skillfile tools --skills ./skills --format anthropic --tag support";

pub const EXPORT_HELP: &str = "\
A knowledge skill is written with its text and files. For any other, the page tells an agent how to run it.

Example:
  skillfile export report --format skill-md --out .agents/skills";

#[derive(Clone, Copy, clap::ValueEnum)]
enum ToolFormat {
    Openai,
    Anthropic,
    Gemini,
    Mcp,
}

#[derive(clap::Args)]
pub struct Tools {
    #[arg(long, default_value = "openai")]
    format: ToolFormat,
    /// Only the skills with this tag
    #[arg(long)]
    tag: Option<String>,
}

impl Tools {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let vendor = match self.format {
            ToolFormat::Openai => Vendor::OpenAi,
            ToolFormat::Anthropic => Vendor::Anthropic,
            ToolFormat::Gemini => Vendor::Gemini,
            ToolFormat::Mcp => Vendor::Mcp,
        };
        let tools = interruptible(runtime.skills_as_tools(self.tag.map(|tag| tag.to_lowercase()).as_deref())).await??;
        mention_unusable(runtime);
        output::print_json(&declared(tools.into_iter().map(|(_, tool)| tool).collect(), vendor)).map(|()| Exit::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Export {
    /// A stored skill
    name: String,
    #[arg(long = "format", value_name = "FORMAT", value_parser = ["skill-md"], default_value = "skill-md")]
    _format: String,
    /// The folder in which the skill's own is made
    #[arg(long, short, visible_alias = "output", value_name = "DIR", default_value = ".")]
    out: PathBuf,
}

impl Export {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let entry = runtime.skill(&self.name)?;
        entry.current.program()?;
        let page = skill_md(&interruptible(runtime.as_tool(&entry)).await?, entry.current.definition.as_deref());
        let folder = self.out.join(agent_skill_name(&entry.name));
        let failed = |path: &Path, error: std::io::Error| Exit::FAILURE.because(format!("{}: {error}", path.display()));
        if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Exit::FAILURE
                .because(format!("{} is not empty", folder.display()))
                .remedy("Remove it, or choose another `--out`."));
        }
        fs::create_dir_all(&folder).map_err(|error| failed(&folder, error))?;
        for (from, file) in
            entry.current.resources().iter().flat_map(|own| own.files().into_iter().map(|it| (own.path.join(&*it), it)))
        {
            let to = folder.join(file.as_str());
            fs::create_dir_all(to.parent().unwrap_or(&folder))
                .and_then(|()| fs::copy(&from, &to))
                .map_err(|error| failed(&to, error))?;
        }
        fs::write(folder.join("SKILL.md"), page).map_err(|error| failed(&folder, error))?;
        if !entry.name.is_ascii() {
            output::complain(
                "note",
                "an Agent Skill's name has only ASCII letters, digits and `-`, so it has another one",
                &[],
            );
        }
        output::print(folder.display().to_string()).map(|()| Exit::SUCCESS)
    }
}
