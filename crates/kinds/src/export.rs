//! A skill as an Agent Skill's `SKILL.md`.

use std::fmt::Write;

use skillfile_lang::Value;
use skillfile_lang::chat::ToolSpec;
use skillfile_lang::filter::shell_quote;
use skillfile_lang::suggest::shortened;

use crate::definition::{Definition, Mode};
use crate::folder::sha256;

const NAME_LETTERS: usize = 64;
const DESCRIPTION_LETTERS: usize = 1000;

/// Lower-case letters, digits and single hyphens, as the specification asks.
pub fn agent_skill_name(name: &str) -> String {
    let words = name.to_lowercase();
    let words: Vec<_> = words.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    match words.join("-") {
        own if name.is_ascii() && !own.is_empty() && own.len() <= NAME_LETTERS => own,
        part => format!("{}-{}", part.get(..40).unwrap_or(&part).trim_end_matches('-'), &sha256(name)[..8])
            .trim_start_matches('-')
            .to_owned(),
    }
}

/// JSON's quoting is YAML's too. The official validator ends the front matter at any `---`, so none is left whole.
fn quoted(text: &str) -> String {
    Value::from(text).to_json().replace("---", "--\\u002d")
}

/// A knowledge skill keeps its text. Any other becomes a page that tells an agent how to run it.
pub fn skill_md(tool: &ToolSpec, definition: Option<&Definition>) -> String {
    let description = quoted(&shortened(tool.description.trim(), DESCRIPTION_LETTERS));
    let mut page = format!("---\nname: {}\ndescription: {description}\n", quoted(&agent_skill_name(&tool.name)));
    // Writing to a string cannot fail.
    if let Some(knowledge) = definition.filter(|definition| matches!(definition.mode, Mode::Knowledge)) {
        let keys = knowledge.keys();
        for (key, value) in
            ["license", "compatibility", "allowed-tools"].into_iter().filter_map(|key| Some((key, keys.get(key)?)))
        {
            let words =
                value.to_list().map(|list| list.items().iter().map(Value::to_text).collect::<Vec<_>>().join(" "));
            let _ = writeln!(
                page,
                "{key}: {}",
                quoted(&shortened(&words.map_or_else(|| value.to_text(), Into::into), 490))
            );
        }
        if let Some(metadata) = keys.get("metadata").and_then(Value::as_object).filter(|fields| !fields.is_empty()) {
            page += "metadata:\n";
            metadata
                .iter()
                .for_each(|(key, value)| _ = writeln!(page, "  {}: {}", quoted(key), quoted(&value.to_text())));
        }
        return format!("{page}---\n\n{}\n", knowledge.body);
    }
    let (name, properties) = (&tool.name, tool.parameters.get("properties").and_then(Value::as_object));
    let required = tool.parameters.get("required").and_then(Value::to_list);
    let is_required = |input: &str| required.as_ref().is_some_and(|names| names.contains(input));
    let _ = write!(
        page,
        "compatibility: Needs the skillfile command, or its MCP server.\n---\n\n# {name}\n\n{}\n\n",
        tool.description.trim()
    );
    let _ = write!(
        page,
        "Do not work this out step by step. Run the approved skill:\n\n```sh\nskillfile execute {}",
        shell_quote(name)
    );
    let inputs = || properties.into_iter().flatten();
    inputs()
        .filter(|(input, _)| is_required(input))
        .for_each(|(input, _)| _ = write!(page, " --input {}", shell_quote(&format!("{input}=VALUE"))));
    let _ = writeln!(page, "\n```\n\nOver MCP, call `execute_skill` with the name `{name}` and its `inputs`.");
    page.extend(inputs().next().map(|_| "\n## Inputs\n\n"));
    for (input, schema) in inputs() {
        let field = |key, lead: &str| {
            schema.get(key).map(|value| format!("{lead}{}", value.to_text().replace("\n", "; "))).unwrap_or_default()
        };
        let need = if is_required(input) { "required" } else { "optional" };
        let _ = writeln!(
            page,
            "- `{input}` ({need}{}{}{}){}",
            field("type", ", "),
            field("enum", ", one of "),
            field("default", ", by default "),
            field("description", ": ")
        );
    }
    page
}
