use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::suggest::excerpt;
use crate::tree::Action;

pub(super) const RULE: Rule = Rule {
    id: "address-routed-wake",
    severity: Severity::Info,
    summary: "A recipient is written `agent@session`.",
    why: "Such an address wakes that session, where a plain name leaves a message for the agent's next turn.",
    bad: example!(r#"notify(agent="clerk@desk", message="Restocked.")"#),
    good: example!(r#"notify(agent="clerk", message="Restocked.")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let notified = facts.actions().filter_map(|(_, action)| match action {
        Action::Notify { agent, .. } => agent.as_template(),
        _ => None,
    });
    for address in notified.chain(facts.agent_outputs().flat_map(|output| &output.target)) {
        if address.texts().any(|text| text.contains('@')) {
            let message = format!("`{}` wakes a session", excerpt(&facts.skill.spell(address)));
            report.add(address.span, message, "To leave a message instead, drop the `@` and what follows it.");
        }
    }
}
