//! The tools that need no connector, and which ops count as mutations by their names.

use crate::tree::{Action, Shell, ToolCall};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Builtin {
    Llm,
    DataRead,
    DataWrite,
    SkillRead,
    SkillWrite,
}

impl Builtin {
    pub const ALL: [Self; 5] = [Self::Llm, Self::DataRead, Self::DataWrite, Self::SkillRead, Self::SkillWrite];

    pub fn name(self) -> &'static str {
        match self {
            Self::Llm => "llm",
            Self::DataRead => "data_read",
            Self::DataWrite => "data_write",
            Self::SkillRead => "skill_read",
            Self::SkillWrite => "skill_write",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|builtin| builtin.name() == name)
    }

    /// Besides `timeout` and `approved`, which every call takes.
    pub fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Llm => &["prompt", "maxTokens", "model", "choices", "schema"],
            Self::DataRead => &[
                "query",
                "mode",
                "limit",
                "domain_tags",
                "filters",
                "min_confidence",
                "permissive_filters",
                "connector",
            ],
            Self::DataWrite => &["content", "tags", "recipients", "expires_at", "metadata"],
            Self::SkillRead => &["name", "version"],
            Self::SkillWrite => &["name", "source", "overwrite"],
        }
    }

    pub fn required(self) -> &'static [&'static str] {
        match self {
            Self::Llm => &["prompt"],
            Self::DataRead => &["query"],
            Self::DataWrite => &["content"],
            Self::SkillRead => &["name"],
            Self::SkillWrite => &["name", "source"],
        }
    }

    pub fn mutates(self) -> bool {
        matches!(self, Self::DataWrite | Self::SkillWrite)
    }
}

impl ToolCall {
    /// `$ llm`, and its long form `$ llm.prompt`; likewise `$ data_read.query`.
    pub fn builtin(&self) -> Option<Builtin> {
        let Some(connector) = &self.connector else { return Builtin::named(&self.tool.text) };
        let builtin = Builtin::named(&connector.text)?;
        let long_form = matches!((builtin, &*self.tool.text), (Builtin::Llm, "prompt") | (Builtin::DataRead, "query"));
        (long_form || self.tool.text == builtin.name()).then_some(builtin)
    }

    /// Of a tool that is not built in.
    pub fn connector_name(&self) -> &str {
        self.connector.as_ref().map_or(crate::manifest::PRIMARY_CONNECTOR, |name| &name.text)
    }

    /// `connector.tool`, or `tool`.
    pub fn label(&self) -> String {
        match &self.connector {
            Some(connector) => format!("{}.{}", connector.text, self.tool.text),
            None => self.tool.text.to_string(),
        }
    }
}

impl Action {
    /// Whether this needs `approved=` or `# Autonomous: true`, as far as the source tells. A connector's
    /// annotations and the operator can say otherwise of a tool.
    pub fn looks_mutating(&self) -> bool {
        match self {
            Self::FileWrite { .. } | Self::Shell(Shell::Script(_)) => true,
            Self::Shell(shell) => shell.binary().is_some_and(is_destructive_binary),
            Self::Http(http) => http.fixed_method().is_none_or(|method| crate::http::is_mutation(&method)),
            Self::Tool(call) => call.builtin().map_or_else(|| is_mutating_name(&call.tool.text), Builtin::mutates),
            _ => false,
        }
    }
}

const MUTATING_VERBS: &str = "write update delete remove set create insert put patch destroy archive prune deploy \
    expire consolidate purge reset rotate move rename drop truncate upsert overwrite clear wipe finalize";

/// A verb of change as any word of `snake_case`, or as the first of `kebab-case` or `camelCase`.
pub fn is_mutating_name(tool: &str) -> bool {
    let second_word = tool.char_indices().skip(1).find(|(_, letter)| !letter.is_ascii_lowercase());
    let first = second_word.map_or(tool, |(at, _)| &tool[..at]);
    tool.split('_').chain([first]).any(|word| MUTATING_VERBS.split(' ').any(|verb| verb.eq_ignore_ascii_case(word)))
}

pub fn is_destructive_binary(binary: &str) -> bool {
    let name = binary.rsplit('/').next().unwrap_or(binary);
    matches!(name, "rm" | "rmdir" | "mv" | "dd" | "shred" | "truncate" | "unlink") || name.starts_with("mkfs")
}
