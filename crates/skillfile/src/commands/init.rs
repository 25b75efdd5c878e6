use skillfile_runtime::Runtime;

use crate::exit::{Exit, Result};
use crate::output::{Stream, say};

pub const HELP: &str = "\
It replaces nothing, so it is safe to run again.

Examples:
  skillfile init
  SKILLSCRIPT_SECURED_MODE=true skillfile init    Make the approval keys too";

const NEXT: &str = "
Next:
  skillfile list                   See the skills
  skillfile execute hello-world    Run one
  skillfile serve                  Let an agent write skills over MCP

Skills can run no program and touch no file until you allow it in .env in the home; .env.example lists the settings.
";

pub fn run(runtime: &Runtime) -> Result {
    let added = runtime.init()?;
    let home = runtime.settings().home.display();
    say(if added.is_empty() { format!("{home} is already set up.") } else { format!("Set up {home}") })?;
    added.iter().try_for_each(|item| say(format!("  added {item}")))?;
    Stream::Out.write(NEXT)?;
    Ok(Exit::SUCCESS)
}
