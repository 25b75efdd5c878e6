//! `notify`, `# Output: agent:` and `# Output: template:`. They put a message in the outbox, in Skillscript's shape.

use serde_json::{Value as Json, json};
use skillfile_config::Route;
use skillfile_lang::suggest::excerpt;
use skillfile_lang::tree::OutputKind;
use skillfile_lang::{Class, Failure, Value};

use super::Actor;
use crate::document::sha256;
use crate::journal::outbox::NewMessage;
use crate::journal::{MessageState, Row};
use crate::{Runtime, unix_ms};

const CONNECTOR: &str = "primary";
const MESSAGE_BYTES: usize = 1 << 20;
const AGENT_BYTES: usize = 256;

impl Runtime {
    pub(super) fn notify(
        &self,
        actor: Actor<'_>,
        agent: &str,
        message: &str,
        options: &Value,
    ) -> Result<Value, Failure> {
        let route = if agent.contains('@') { "wake" } else { "deliver" };
        Ok(Value::from_serialize(&match self.post(actor, agent, OutputKind::Agent, message, options)? {
            Ok(id) => {
                json!({ "agent": agent, "dispatched": [{ "connector": CONNECTOR, "ok": true, "route": route, "delivery_id": id }] })
            }
            Err(reason) => json!({ "agent": agent, "dispatched": [], "reason": reason }),
        }))
    }

    pub(super) fn deliver(
        &self,
        actor: Actor<'_>,
        agent: &str,
        kind: OutputKind,
        content: &str,
    ) -> Result<Value, Failure> {
        let (kind_field, skipped_field) =
            if agent.contains('@') { ("source_kind", "wake_skipped") } else { ("output_kind", "delivery_skipped") };
        Ok(Value::from_serialize(&match self.post(actor, agent, kind, content, &Value::Null)? {
            Ok(id) => json!({ "agent_id": agent, kind_field: kind, "delivery_id": id }),
            Err(reason) => json!({ "agent_id": agent, kind_field: kind, skipped_field: true, "reason": reason }),
        }))
    }

    /// Gives the message's id, or why it has nowhere to go. It is recorded either way.
    fn post(
        &self,
        Actor { run, site, .. }: Actor<'_>,
        agent: &str,
        kind: OutputKind,
        text: &str,
        options: &Value,
    ) -> Result<Result<String, String>, Failure> {
        if agent.is_empty() || agent.len() > AGENT_BYTES {
            let message = format!("an agent's name has 1 to {AGENT_BYTES} bytes, unlike `{}`", excerpt(agent));
            return Err(Failure::new(Class::InvalidInput, message));
        } else if text.len() > MESSAGE_BYTES {
            return Err(Failure::too_large("the message", MESSAGE_BYTES));
        }
        let (id, created_ms) = (format!("msg_{}", &sha256([&*run.id, &site.key].join("/"))[..32]), unix_ms());
        let option = |name| options.get(name).map(Value::to_text);
        let origin = without_nulls(json!({
            "skill_name": site.skill.name,
            "entry_skill_name": (run.skill != site.skill.name).then_some(&run.skill),
            "trigger_kind": run.door.trigger_type(),
            "caller_agent_id": run.caller,
        }));
        let meta = without_nulls(json!({
            "dispatch_id": id,
            "sent_at": created_ms,
            "run_id": run.id,
            "origin": origin,
            "event_type": option("event_type").or_else(|| site.skill.program.skill().headers.event_type.clone()),
            "correlation_id": option("correlation_id"),
        }));
        let (kind, field) = if kind == OutputKind::Template { ("template", "prompt") } else { ("augment", "content") };
        let json = json!({ "id": id, "agent_id": agent, "kind": kind, field: self.gate().scrub(text), "meta": meta });

        let state = self.route_to(agent, options.get("connectors"));
        let message = NewMessage {
            id: id.clone(),
            agent: agent.to_owned(),
            state: *state.as_ref().unwrap_or(&MessageState::Unrouted),
            created_ms,
            error: state.clone().err(),
            route: self.route_mark(agent),
            json: json.to_string(),
        };
        self.journal()?.add(Row::Message(run.clone(), message));
        let state =
            state.inspect_err(|cause| tracing::warn!(run = run.id, agent, cause, "a message has nowhere to go"));
        Ok(state.map(|_| id))
    }

    fn route_to(&self, agent: &str, only: Option<&Value>) -> Result<MessageState, String> {
        let routes = &self.config().wiring.agents;
        let (kind, state) = match routes.to(agent) {
            Some(Route::Inbox) => ("inbox", MessageState::Unread),
            Some(Route::Webhook(_)) => ("webhook", MessageState::Pending),
            None if routes.is_empty() => return Err("no agent connector is configured, so nothing was sent".to_owned()),
            None => return Err(format!("the agent connector has no route for `{agent}`, so nothing was sent")),
        };
        let names_ours = |name: &Value| [CONNECTOR, kind].contains(&name.to_text().as_str());
        match only
            .map(|only| only.to_list().map_or_else(|| names_ours(only), |list| list.items().iter().any(names_ours)))
        {
            Some(false) => Err(format!("`connectors=` names neither `{CONNECTOR}` nor `{kind}`, so nothing was sent")),
            _ => Ok(state),
        }
    }
}

fn without_nulls(mut object: Json) -> Json {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}
