//! A skill's targets and their ops, drawn in columns so that each is to the right of all that it needs.

use maud::{Markup, html};
use skillfile_lang::Skill;
use skillfile_lang::tree::{Action, OpKind, Target};

use super::short;

const MOST_TARGETS: usize = 60;
const MOST_OPS: usize = 8;
const WIDTH: usize = 200;
const GAP: usize = 40;
const HEAD: usize = 32;
const ROW: usize = 21;

struct Node<'a> {
    target: &'a Target,
    /// Each with whether it reaches outside the run.
    ops: Vec<(String, bool)>,
    needs: Vec<usize>,
    column: usize,
    top: usize,
}

impl Node<'_> {
    fn left(&self) -> usize {
        1 + self.column * (WIDTH + GAP)
    }

    fn height(&self) -> usize {
        HEAD + 12 + self.ops.len() * ROW
    }
}

pub(in crate::dashboard) fn draw(skill: &Skill) -> Markup {
    let nodes = lay_out(&skill.targets[..skill.targets.len().min(MOST_TARGETS)]);
    let width = nodes.iter().map(|node| node.left() + WIDTH + 1).max().unwrap_or_default();
    let height = nodes.iter().map(|node| node.top + node.height() + 1).max().unwrap_or_default();
    let is_goal = |node: &Node<'_>| skill.goal.as_ref().is_some_and(|goal| goal.text == node.target.name.text);
    html! {
        .graph tabindex="0" role="group" aria-label="Targets, each after those that it needs" {
            svg width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } {
                @for node in &nodes { @for need in &node.needs { path.edge d=(arrow(&nodes[*need], node)) {} } }
                @for node in &nodes {
                    a href={ "#L" (skill.position(node.target.span.start).line) } {
                        g.node.goal[is_goal(node)] transform={ "translate(" (node.left()) " " (node.top) ")" } {
                            rect width=(WIDTH) height=(node.height()) rx="8" {}
                            path.rule d={ "M0 " (HEAD) "h" (WIDTH) } {}
                            text.title x="12" y="21" { (short(&node.target.name.text, 22)) }
                            @for (row, (label, is_effect)) in node.ops.iter().enumerate() {
                                @let middle = HEAD + 16 + row * ROW;
                                circle.effect[*is_effect] cx="15" cy=(middle) r="3" {}
                                text.effect[*is_effect] x="26" y=(middle + 4) { (short(label, 22)) }
                            }
                        }
                    }
                }
            }
            @if skill.targets.len() > MOST_TARGETS {
                p.muted { "Only the first " (MOST_TARGETS) " targets are drawn." }
            }
        }
    }
}

fn lay_out(targets: &[Target]) -> Vec<Node<'_>> {
    let node = |target| {
        let target: &Target = target;
        let needs = target.needs.iter().filter_map(|need| targets.iter().position(|it| it.name.text == need.text));
        Node { target, ops: ops(target), needs: needs.collect(), column: 0, top: 0 }
    };
    let mut nodes: Vec<_> = targets.iter().map(node).collect();
    // A fixed number of rounds, since a draft may have a cycle.
    for index in (0..nodes.len()).cycle().take(nodes.len().pow(2)) {
        let after = nodes[index].needs.iter().map(|need| nodes[*need].column + 1).max();
        nodes[index].column = after.unwrap_or_default().min(targets.len() - 1);
    }
    let mut bottoms = vec![1; nodes.len()];
    for node in &mut nodes {
        node.top = bottoms[node.column];
        bottoms[node.column] += node.height() + 16;
    }
    nodes
}

fn arrow(from: &Node<'_>, to: &Node<'_>) -> String {
    let (x0, y0, x1, y1) = (from.left() + WIDTH, from.top + HEAD / 2, to.left() - 1, to.top + HEAD / 2);
    let bend = x1.saturating_sub(GAP / 2);
    format!("M{x0} {y0}H{}C{bend} {y0} {bend} {y1} {x1} {y1}m-5 -4l5 4l-5 4", x1.saturating_sub(GAP))
}

fn ops(target: &Target) -> Vec<(String, bool)> {
    let mut ops = Vec::new();
    target.each_op(&mut |op| ops.extend(label(&op.kind)));
    ops.dedup();
    if ops.len() > MOST_OPS {
        ops.retain(|(_, is_effect)| *is_effect);
    }
    if ops.len() > MOST_OPS {
        let hidden = ops.split_off(MOST_OPS - 1).len();
        ops.push((format!("and {hidden} more"), true));
    }
    ops
}

fn label(op: &OpKind) -> Option<(String, bool)> {
    let (label, is_effect) = match op {
        OpKind::Set { var, is_kept: true, .. } => (format!("keep {}", var.name), true),
        OpKind::Set { var, .. } => (format!("set {}", var.name), false),
        OpKind::Append { var, .. } => (format!("append {}", var.name), false),
        OpKind::Emit(_) => ("emit".to_owned(), false),
        OpKind::Fail(_) => ("fail".to_owned(), false),
        OpKind::If(_) => ("if".to_owned(), false),
        OpKind::Foreach { var, .. } => (format!("foreach {}", var.name), false),
        OpKind::Invalid { .. } => return None,
        OpKind::Call(call) => match &call.action {
            Action::JsonParse(_) => ("json_parse".to_owned(), false),
            Action::Inline { .. } => ("inline".to_owned(), false),
            Action::Shell(shell) => (format!("shell {}", shell.binary().unwrap_or("…")), true),
            Action::Http(http) => (format!("http {}", http.fixed_method().unwrap_or_default()), true),
            Action::FileRead { .. } => ("file_read".to_owned(), true),
            Action::FileWrite { .. } => ("file_write".to_owned(), true),
            Action::Notify { .. } => ("notify".to_owned(), true),
            Action::Confirm { .. } => ("confirm".to_owned(), true),
            Action::ExecuteSkill { .. } => ("execute_skill".to_owned(), true),
            Action::Tool(call) => (call.label().to_string(), true),
        },
    };
    Some((label, is_effect))
}
