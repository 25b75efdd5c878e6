use serde_json::json;
use skillfile_lang::tree::TriggerSource;
use skillfile_runtime::NewTrigger;

use super::parameters::{Kind, TRIGGER_SOURCE, optional, required};
use super::{Call, Nature, Outcome, Tool, answer};

pub(super) const LIST: Tool = Tool {
    name: "list_triggers",
    title: "List triggers",
    description: "The triggers in the headers of approved skills, and those from register_trigger, each schedule with \
        its `nextFireAt` in Unix seconds.",
    nature: Nature::Reads,
    parameters: &[optional("skill", Kind::Text, ""), optional("source", TRIGGER_SOURCE, "")],
    run: |call| Box::pin(list(call)),
};

pub(super) const REGISTER: Tool = Tool {
    name: "register_trigger",
    title: "Register a trigger",
    description: "Stores a schedule or an event for a skill. It waits for `skillfile approve NAME` unless the operator \
        trusts clients.  A schedule follows the skill's `# Timezone:`.",
    nature: Nature::Adds,
    parameters: &[
        required("skill_name", Kind::Text, ""),
        required("source", TRIGGER_SOURCE, ""),
        required("name", Kind::Text, "Five cron fields, or the event's name."),
        optional("expires_at", Kind::Integer, "Unix seconds."),
    ],
    run: |call| Box::pin(register(call)),
};

pub(super) const UNREGISTER: Tool = Tool {
    name: "unregister_trigger",
    title: "Remove a trigger",
    description: "Removes a registered trigger. `removed` says whether there was one.",
    nature: Nature::Stops,
    parameters: &[required("trigger_id", Kind::Text, "")],
    run: |call| Box::pin(unregister(call)),
};

pub(super) const SET_ENABLED: Tool = Tool {
    name: "set_trigger_enabled",
    title: "Pause or resume a trigger",
    description: "Pauses or resumes any trigger, also across restarts. It gives null if there is none with that id.",
    nature: Nature::Stops,
    parameters: &[required("trigger_id", Kind::Text, ""), required("enabled", Kind::Flag, "")],
    run: |call| Box::pin(set_enabled(call)),
};

async fn list(Call { runtime, arguments, .. }: Call<'_>) -> Outcome {
    let skill = arguments.text("skill").map(str::to_owned);
    let mut triggers = runtime.blocking(move |runtime| runtime.triggers(skill.as_deref())).await?;
    triggers.retain(|trigger| arguments.text("source").is_none_or(|source| trigger.source.as_str() == source));
    answer(&triggers)
}

async fn register(Call { runtime, arguments, .. }: Call<'_>) -> Outcome {
    let trigger = NewTrigger {
        skill_name: arguments.given("skill_name").to_owned(),
        source: if arguments.given("source") == "cron" { TriggerSource::Cron } else { TriggerSource::Event },
        name: arguments.given("name").to_owned(),
        expires_at: arguments.integer("expires_at"),
    };
    answer(&runtime.blocking(move |runtime| runtime.register_trigger(&trigger)).await?)
}

async fn unregister(Call { runtime, arguments, .. }: Call<'_>) -> Outcome {
    let id = arguments.given("trigger_id").to_owned();
    answer(&json!({ "removed": runtime.blocking(move |runtime| runtime.unregister_trigger(&id)).await? }))
}

async fn set_enabled(Call { runtime, arguments, .. }: Call<'_>) -> Outcome {
    let (id, enabled) = (arguments.given("trigger_id").to_owned(), arguments.flag("enabled"));
    answer(&runtime.blocking(move |runtime| runtime.set_trigger_enabled(&id, enabled)).await?)
}
