//! All that a skill's own text can touch.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::builtin::Builtin;
use crate::tree::{Action, Expr, OutputKind, Shell, Skill, Template};

/// A name that is only known at run time is given as written, with its references.
#[derive(Debug, Default, Serialize)]
pub struct Manifest {
    pub binaries: BTreeSet<String>,
    pub unsafe_shell: usize,
    pub reads: BTreeSet<String>,
    pub writes: BTreeSet<String>,
    /// Connector and tool.
    pub tools: BTreeSet<(String, String)>,
    /// Method and URL.
    pub requests: BTreeSet<(String, String)>,
    /// The questions that it asks a person.
    pub confirms: BTreeSet<String>,
    /// The variables that it keeps between runs.
    pub state: BTreeSet<String>,
    pub builtins: BTreeSet<&'static str>,
    pub secrets: BTreeSet<String>,
    /// Agents that are notified or given the output.
    pub recipients: BTreeSet<String>,
    /// Skills that are run or inlined.
    pub children: BTreeSet<String>,
    pub file_reads: usize,
    pub file_writes: usize,
    pub notifies: usize,
}

/// Where `$ tool` goes when it is not built in.
pub const PRIMARY_CONNECTOR: &str = "primary";

impl Skill {
    pub fn manifest(&self) -> Manifest {
        let mut manifest = Manifest::default();
        let text =
            |expr: &Expr| expr.as_template().map_or_else(|| expr.span().of(&self.text).to_owned(), |it| self.spell(it));
        self.each_op(&mut |_, op| match op.as_call().map(|call| &call.action) {
            None | Some(Action::JsonParse(_)) => manifest.state.extend(op.keeps().map(|var| var.name.to_string())),
            Some(Action::Shell(Shell::Script(_))) => {
                manifest.binaries.insert("bash".to_owned());
                manifest.unsafe_shell += 1;
            }
            Some(Action::Shell(Shell::Command(words) | Shell::Argv(words))) => {
                manifest.binaries.extend(words.first().map(|binary| self.spell(binary)));
            }
            Some(Action::FileRead { path, .. }) => {
                manifest.reads.insert(text(path));
                manifest.file_reads += 1;
            }
            Some(Action::FileWrite { path, .. }) => {
                manifest.writes.insert(text(path));
                manifest.file_writes += 1;
            }
            Some(Action::Http(http)) => {
                let method = http.fixed_method().or_else(|| http.method.as_ref().map(|it| self.spell(it)));
                manifest.requests.insert((method.unwrap_or_default(), self.spell(&http.url)));
            }
            Some(Action::Confirm { message }) => manifest.confirms.extend([text(message)]),
            Some(Action::Notify { agent, .. }) => {
                manifest.recipients.insert(text(agent));
                manifest.notifies += 1;
            }
            Some(Action::Inline { skill } | Action::ExecuteSkill { skill, .. }) => {
                manifest.children.extend([text(skill)])
            }
            Some(Action::Tool(call)) => match call.builtin() {
                Some(builtin) => manifest.builtins.extend([builtin.name()]),
                None => {
                    manifest.tools.insert((call.connector_name().to_owned(), call.tool.text.to_string()));
                }
            },
        });
        for output in &self.headers.outputs {
            let list = if output.kind == OutputKind::File { &mut manifest.writes } else { &mut manifest.recipients };
            list.extend(output.target.as_ref().map(|target| self.spell(target)));
        }
        if self.headers.inputs.iter().any(|input| input.stored.is_some()) {
            manifest.builtins.insert(Builtin::DataRead.name());
        }
        manifest.secrets.extend(self.headers.secrets.iter().map(|name| name.text.to_string()));
        manifest
    }

    /// A template's text, with its references and secrets as they were written.
    pub fn spell(&self, template: &Template) -> String {
        use crate::tree::Part;
        let parts = template.parts.iter().map(|part| match part {
            Part::Text(text) => text.as_str(),
            Part::Ref(reference) => reference.span.of(&self.text),
            Part::Secret(name) => name.span.of(&self.text),
        });
        parts.collect()
    }
}
