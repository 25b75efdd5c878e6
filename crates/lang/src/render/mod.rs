//! A skill as instructions for an agent to follow with its own tools, and as a diagram.

mod budget;
mod diagram;
mod layout;
mod scope;
mod steps;
#[cfg(test)]
mod tests;

use std::str::FromStr;
use std::sync::Arc;

pub use diagram::diagram;

use crate::failure::Failure;
use crate::tree::Skill;
use crate::value::Map;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    /// Nested lists.
    #[default]
    Prompt,
    /// A paragraph for each target.
    Prose,
}

impl FromStr for Format {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match word {
            "prompt" => Ok(Self::Prompt),
            "prose" => Ok(Self::Prose),
            _ => Err(format!("`{word}` is not a format: there are `prompt` and `prose`")),
        }
    }
}

/// `inputs`: the resolved value of each input, by name. `inlined`: the approved data skill of that name, if there
/// is one; without it, the step says that the text is missing.
pub fn prompt(
    skill: &Skill,
    inputs: &Map,
    format: Format,
    inlined: &dyn Fn(&str) -> Option<Arc<Skill>>,
) -> Result<String, Failure> {
    let budget = budget::Budget::default();
    let values = skill.slots.iter().map(|name| inputs.get(name).cloned()).collect();
    let scope = scope::Scope::new(skill, values, &budget);
    let plan = steps::Planner::new(skill, inlined).plan(&scope)?;
    layout::page(&scope, inputs, &plan, format)
}
