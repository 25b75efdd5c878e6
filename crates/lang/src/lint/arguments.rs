//! The arguments of calls, for the rules that compare them with what is called.

use super::facts::Facts;
use super::report::Report;
use crate::builtin::Builtin;
use crate::span::Span;
use crate::tree::{Action, Argument, Expr, ToolCall};

pub(super) fn argument<'a>(call: &'a ToolCall, name: &str) -> Option<&'a Argument> {
    call.arguments.iter().find(|argument| argument.name.text == name)
}

pub(super) fn calls_of<'a>(facts: &Facts<'a>, builtin: Builtin) -> impl Iterator<Item = &'a ToolCall> {
    facts.tool_calls().filter(move |call| call.builtin() == Some(builtin))
}

/// The old name of `data_write`'s `recipients`, which has a rule of its own.
pub(super) const ADDRESSED_TO: &str = "addressed_to";

pub(super) fn report_unknown(facts: &Facts, builtin: Builtin, report: &mut Report) {
    let known = builtin.arguments();
    for Argument { name, .. } in calls_of(facts, builtin).flat_map(|call| &call.arguments) {
        if known.contains(&name.text.as_str()) || (builtin == Builtin::DataWrite && name.text == ADDRESSED_TO) {
            continue;
        }
        let remedy = match name.text.as_str() {
            "fallback" => r#"A fallback follows the call: `-> R (fallback: "…")`."#.to_owned(),
            other => report.choices(other, "It takes", known.iter().copied().chain(["timeout", "approved"])),
        };
        report.add(
            name.span,
            format!("`{}` has no argument `{}`, so the call fails", builtin.name(), name.text),
            remedy,
        );
    }
}

/// The inputs that `execute_skill` passes.
pub(super) struct ChildInputs<'a> {
    pub names: Vec<(&'a str, Span)>,
    /// There are no others, whose names only the run will tell.
    pub is_complete: bool,
}

pub(super) fn child_inputs(action: &Action) -> Option<ChildInputs<'_>> {
    let Action::ExecuteSkill { inputs, arguments, .. } = action else { return None };
    let mut names: Vec<_> =
        arguments.iter().map(|argument| (argument.name.text.as_str(), argument.name.span)).collect();
    let is_complete = match inputs {
        None => true,
        Some(Expr::Object(fields, _)) => {
            names.extend(fields.iter().filter_map(|(key, _)| Some((key.as_fixed()?, key.span))));
            names.len() == arguments.len() + fields.len()
        }
        Some(_) => false,
    };
    Some(ChildInputs { names, is_complete })
}
