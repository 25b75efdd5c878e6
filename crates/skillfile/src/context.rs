//! `--user`, `--locale`, `--timezone` and `--context`

use skillfile_lang::Value;
use skillfile_lang::body::SkillContext;
use skillfile_runtime::Runtime;

#[derive(clap::Args)]
#[command(next_help_heading = "For a skill that is not a script")]
pub struct Context {
    /// Whose records it sees [default: those that nobody owns]
    #[arg(long, value_name = "ID")]
    user: Option<String>,
    /// The language of its replies, such as es or zh-CN [default: SKILLSCRIPT_LOCALE, or the system's]
    #[arg(long, value_name = "TAG")]
    locale: Option<String>,
    /// Such as Europe/Madrid or +08:00 [default: the system's]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,
    /// Such as location=Cádiz; a JSON object is read as one
    #[arg(long, value_name = "KEY=VALUE", value_parser = crate::inputs::pair)]
    context: Vec<(String, String)>,
}

impl Context {
    pub fn read(&self, runtime: &Runtime) -> SkillContext {
        let system = ["LC_ALL", "LC_MESSAGES", "LANG"]
            .into_iter()
            .find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()));
        let is_telling =
            |locale: &&str| !["C", "POSIX", "en"].contains(&locale.split(['_', '.']).next().unwrap_or_default());
        let system = system.as_deref().filter(is_telling).filter(|_| runtime.settings().locale.is_none());
        let value = |text: &str| {
            text.starts_with('{')
                .then(|| Value::from_json(text).ok())
                .flatten()
                .unwrap_or_else(|| Value::infer(text.into()))
        };
        SkillContext {
            user_id: self.user.as_deref().unwrap_or_default().into(),
            locale: self.locale.as_deref().or(system).unwrap_or_default().into(),
            timezone: self.timezone.as_deref().unwrap_or_default().into(),
            extras: self.context.iter().map(|(key, text)| (key.into(), value(text))).collect(),
        }
    }
}
