//! `--input NAME=VALUE`

use skillfile_lang::Map;

use crate::exit::{Exit, Result};

#[derive(clap::Args)]
pub struct Inputs {
    /// A value for one of the skill's `# Vars:`; repeat it for each
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    input: Vec<(String, String)>,
}

pub fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Inputs {
    pub fn values(&self) -> Result<Map> {
        let mut values = Map::default();
        for (name, value) in &self.input {
            if values.insert(name.as_str().into(), value.as_str().into()).is_some() {
                return Err(Exit::USAGE
                    .because(format!("`--input {name}` is given twice"))
                    .remedy("Keep one of them."));
            }
        }
        Ok(values)
    }
}
