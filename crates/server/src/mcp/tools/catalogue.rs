//! Finding skills, and learning what one takes and touches.

use std::sync::Arc;

use serde_json::json;
use skillfile_lang::Status;
use skillfile_runtime::{Category, Document, Entry, Error, catalogue_version};

use super::parameters::{Arguments, Kind, STATUS, TEXTS, TRIGGER_SOURCE, optional, required};
use super::{Answer, Call, Nature, Outcome, Tool, answer};

pub(super) const LIST: Tool = Tool {
    name: "skill_list",
    title: "List skills",
    description: "The approved skills, each with its inputs and what it touches: `skills` can be called, `receives` deliver \
        to an agent, and `headless` run from their triggers.",
    nature: Nature::Reads,
    parameters: &[
        optional(
            "filter",
            Kind::Object(&[
                optional(
                    "audience",
                    Kind::OneOf(&["agent", "all", "headless"]),
                    "`agent`, the default, leaves out `headless`.",
                ),
                optional("status", STATUS, "Approved by default. Draft includes edits that wait for approval."),
                optional("trigger_kind", TRIGGER_SOURCE, ""),
                optional("domain_tags", TEXTS, "All of them must be in `# Tags:`."),
                optional("name_prefix", Kind::Text, ""),
                optional("author", Kind::Text, ""),
            ]),
            "",
        ),
        optional(
            "if_none_match",
            Kind::Text,
            "An earlier `catalog_version`: if nothing has changed, only that is said.",
        ),
    ],
    run: |call| Box::pin(list(call)),
};

pub(super) const PREFLIGHT: Tool = Tool {
    name: "skill_preflight",
    title: "Inspect a skill",
    description: "What a skill takes, returns and touches, whether it may run, the schemas of the tools it calls, its \
        versions and its latest runs.",
    nature: Nature::Reads,
    parameters: &[
        required("name", Kind::Text, ""),
        optional("fire_limit", Kind::Integer, "How many runs; 20 by default."),
    ],
    run: |call| Box::pin(preflight(call)),
};

pub(super) const READ: Tool = Tool {
    name: "skill_read",
    title: "Read a skill",
    description: "A skill's newest source, which may be an edit that waits for approval, or any earlier version.",
    nature: Nature::Reads,
    parameters: &[required("name", Kind::Text, ""), optional("version", Kind::Text, "From skill_preflight.")],
    run: |call| Box::pin(read(call)),
};

async fn list(Call { runtime, arguments, .. }: Call<'_>) -> Outcome {
    let entries = runtime.blocking(|runtime| runtime.skills()).await?;
    let version = catalogue_version(&entries);
    if arguments.text("if_none_match") == Some(&version) {
        return answer(&json!({ "not_modified": true, "catalog_version": version }));
    }
    let filter = arguments.object("filter");
    let chosen = choose(&entries, filter)?;
    let audience = filter.text("audience").unwrap_or("agent");
    let groups = [
        ("receives", Category::Augmenting, audience != "headless"),
        ("skills", Category::Template, audience != "headless"),
        ("headless", Category::Headless, audience != "agent"),
    ];
    let mut json = String::from("{");
    for (key, category, _) in groups.into_iter().filter(|(_, _, is_wanted)| *is_wanted) {
        let members = chosen.iter().filter(|(_, document)| Category::of(&document.skill) == category);
        let listings: Vec<&str> = members.map(|(entry, document)| entry.listing(document)).collect();
        json.extend(["\"", key, "\":[", &listings.join(","), "],"]);
    }
    json.extend([r#""catalog_version":""#, &version, "\"}"]);
    Ok(Answer { json, is_error: false })
}

fn choose<'a>(entries: &'a [Arc<Entry>], filter: Arguments<'_>) -> Result<Vec<(&'a Entry, &'a Arc<Document>)>, Error> {
    let status = filter.text("status").map_or(Ok(Status::Approved), str::parse).map_err(Error::Refused)?;
    let (prefix, author, trigger) = (filter.given("name_prefix"), filter.text("author"), filter.text("trigger_kind"));
    let tags: Vec<String> = filter.texts("domain_tags").iter().map(|tag| tag.to_lowercase()).collect();
    let wanted = |entry: &'a Arc<Entry>| {
        let document = entry.with_status(status)?;
        let headers = &document.skill.headers;
        let matches = entry.name.starts_with(prefix)
            && author.is_none_or(|author| entry.author.as_deref() == Some(author))
            && trigger.is_none_or(|kind| headers.triggers.iter().any(|it| it.source.as_str() == kind))
            && tags.iter().all(|tag| headers.tags.iter().any(|own| own == tag));
        matches.then_some((&**entry, document))
    };
    Ok(entries.iter().filter_map(wanted).collect())
}

async fn read(Call { runtime, arguments, .. }: Call<'_>) -> Outcome {
    let name = arguments.given("name");
    let entry = runtime.skill(name)?;
    let document =
        arguments.text("version").map_or_else(|| Ok(entry.newest().clone()), |it| runtime.version(name, it))?;
    let mut result = json!({ "name": name, "version": document.version(), "status": document.status(), "source": document.own_source() });
    if document.hash != entry.current.hash && entry.clearance.is_ok() {
        result["running_version"] = entry.current.version().into();
    }
    answer(&result)
}

async fn preflight(Call { runtime, arguments, caller, .. }: Call<'_>) -> Outcome {
    let entry = runtime.skill(arguments.given("name"))?;
    let (document, headers) = (&entry.current, &entry.current.skill.headers);
    let contract = document.contract();
    let manifest = document.skill.manifest();
    let tools = futures_util::future::join_all(
        manifest.tools().into_iter().map(|(connector, tool)| runtime.tool(connector, tool)),
    )
    .await;
    let tools: Vec<_> = tools.into_iter().flatten().collect();
    let (name, limit) = (entry.name.clone(), arguments.limit("fire_limit", 20));
    let mut recent_fires = runtime.blocking(move |runtime| runtime.fires(&name, limit, false)).await?;
    recent_fires.retain(|run| run.is_visible_to(caller.as_deref()));

    let mut approval = json!({ "gate_ok": entry.clearance.is_ok() });
    if let Err(reason) = &entry.clearance {
        approval["reason"] = reason.as_str().into();
    }
    if let Some(proposed) = &entry.proposed {
        approval["pending_version"] = proposed.version().into();
    }
    let reviewed = entry.clone();
    if let Some(rejection) =
        runtime.blocking(move |runtime| runtime.rejection(&reviewed.name, reviewed.newest())).await?
    {
        let version = entry.newest().version();
        approval["rejection"] =
            json!({ "version": version, "comment": rejection.detail, "by": rejection.by, "at_ms": rejection.at_ms });
    }
    let mut metadata = json!({
        "name": entry.name, "version": document.version(), "content_hash": document.hash, "status": document.status(),
        "created_at": entry.log.first().map_or(entry.updated_at, |first| first.changed_at), "updated_at": entry.updated_at,
        "description": headers.description, "author": entry.author, "tags": headers.tags,
        "vars": contract["vars"], "returns": contract["returns"],
    });
    metadata.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));

    // A struct, because a `json!` would round the integers in the runs' records.
    #[derive(serde::Serialize)]
    struct Preflight<T, V, F> {
        metadata: serde_json::Value,
        contract: serde_json::Value,
        input_schema: skillfile_lang::Value,
        connector_tools: Option<T>,
        approval: serde_json::Value,
        versions: V,
        recent_fires: F,
    }
    let connector_tools = (!tools.is_empty()).then_some(tools);
    answer(&Preflight {
        metadata,
        contract,
        input_schema: runtime.as_tool(&entry).await.parameters,
        connector_tools,
        approval,
        versions: entry.versions(),
        recent_fires,
    })
}
