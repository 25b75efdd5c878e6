//! Which of the agent's calls the skill makes, and which of the others the reviewer must know of.

use skillfile_lang::Value;
use skillfile_lang::body::{CallReport, CallStatus, Callee};

use super::arguments::leaves;
use super::text::shown;

/// What a skill does is not on record, so it may.
pub(super) fn may_change(call: &CallReport) -> bool {
    matches!(call.callee, Callee::Connector { mutates: true } | Callee::Skill)
}

pub(super) fn is_change(call: &CallReport) -> bool {
    call.callee == Callee::Connector { mutates: true }
}

/// Many tools answer with an error rather than fail.
pub(super) fn stated_error(call: &CallReport) -> Option<&Value> {
    call.result.get("error").filter(|error| error.is_truthy())
}

fn went_well(call: &CallReport) -> bool {
    call.status == CallStatus::Ok && stated_error(call).is_none()
}

/// The read was put right before anything was changed, and no change is about what only it asked for.
fn is_corrected(call: &CallReport, later: &[CallReport]) -> bool {
    let has = |call: &CallReport, value: &Value| leaves(&call.arguments).iter().any(|it| it.1 == value);
    let before_change = later.iter().take_while(|it| it.tool == call.tool || !may_change(it));
    before_change.filter(|it| it.tool == call.tool && went_well(it)).any(|again| {
        let mut own = leaves(&call.arguments).into_iter().filter(|it| !has(again, it.1));
        !own.any(|(_, value)| later.iter().any(|it| may_change(it) && went_well(it) && has(it, value)))
    })
}

/// The calls that are kept, and flags for those whose absence may matter.
pub(super) fn sift(calls: &[CallReport]) -> (Vec<&CallReport>, Vec<String>) {
    let (mut kept, mut flags) = (Vec::new(), Vec::new());
    for (index, call) in calls.iter().enumerate().filter(|(_, call)| call.tool != "get_current_time") {
        let (tool, later) = (&call.tool, &calls[index + 1..]);
        let is_made_again = || later.iter().any(|it| it.tool == *tool && went_well(it));
        if went_well(call) {
            kept.push(call);
        } else if call.error.is_some() {
            let led_to_change = later.iter().any(|it| may_change(it) && went_well(it));
            if call.callee != Callee::Other && led_to_change && !is_corrected(call, later) {
                flags.push(format!(
                    "A call of {tool} failed and is left out. If the agent went on as it did because of that, the skill lacks the condition."
                ));
            }
        } else if is_change(call) && (stated_error(call).is_some() || is_made_again()) {
            let answer = shown(&call.result);
            flags.push(format!("A call of {tool} gave {answer}. It is taken to have failed, and is left out."));
        } else if !is_corrected(call, later) {
            kept.push(call);
        }
    }
    (kept, flags)
}
