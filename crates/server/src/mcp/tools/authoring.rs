//! Learning the language, and checking and storing a skill.

use std::sync::Arc;

use serde_json::{Value as Json, json};
use skillfile_lang::lint::{Finding, Severity};
use skillfile_lang::render::Format;
use skillfile_lang::suggest::{did_you_mean, excerpt};
use skillfile_lang::{Status, help};
use skillfile_runtime::{Change, Document, Entry, Error, VERSION, Writer};

use super::parameters::{Kind, STATUS as STATUSES, optional, required};
use super::{Answer, Call, Nature, Outcome, Tool, answer};

pub(super) const HELP: Tool = Tool {
    name: "help",
    title: "Learn the language",
    description: "Without a topic: all that is needed to write a first skill, and the list of topics.",
    nature: Nature::Reads,
    parameters: &[optional("topic", Kind::Text, "A topic, or the id of a lint rule.")],
    run: |call| Box::pin(async move { explain(call.arguments.text("topic")) }),
};

pub(super) const LINT: Tool = Tool {
    name: "lint_skill",
    title: "Check a skill",
    description: "Checks `source`, or a stored skill, against the language and what is set up here. Each finding has a \
        line and a remedy. Mend all errors before skill_write.",
    nature: Nature::Reads,
    parameters: &[
        optional("source", Kind::Text, ""),
        optional("name", Kind::Text, "A stored skill, instead of `source`."),
    ],
    run: |call| Box::pin(lint(call)),
};

pub(super) const COMPILE: Tool = Tool {
    name: "compile_skill",
    title: "Render a skill as a prompt",
    description: "Renders `source`, or a stored skill, as steps that an agent can follow with its own tools. It runs nothing.",
    nature: Nature::Reads,
    parameters: &[
        optional("source", Kind::Text, ""),
        optional("name", Kind::Text, "A stored skill, instead of `source`."),
        optional("inputs", Kind::Values, "Values for its `# Vars:`, by name."),
    ],
    run: |call| Box::pin(compile(call)),
};

pub(super) const WRITE: Tool = Tool {
    name: "skill_write",
    title: "Store a skill",
    description: "Stores a skill that has no lint errors. It lands as a Draft until a person approves it, and an approved \
        version keeps running meanwhile.",
    nature: Nature::Adds,
    parameters: &[
        required("name", Kind::Text, "As in its `# Skill:` line, or its `name:`."),
        required(
            "source",
            Kind::Text,
            "A script, or a definition in Markdown, YAML or JSON; see help(\"definitions\").",
        ),
        optional("overwrite", Kind::Flag, "Needed if the skill exists. Every version is kept."),
    ],
    run: |call| Box::pin(write(call)),
};

pub(super) const STATUS: Tool = Tool {
    name: "skill_status",
    title: "Stop or start a skill",
    description: "Draft or Disabled stops a skill and its triggers until a person approves it again. Approved is refused \
        unless the operator trusts clients.",
    nature: Nature::Stops,
    parameters: &[required("name", Kind::Text, ""), required("new_state", STATUSES, "")],
    run: |call| Box::pin(set_status(call)),
};

fn explain(topic: Option<&str>) -> Outcome {
    let Some(content) = help::topic(topic) else {
        let asked = topic.unwrap_or_default();
        let near = did_you_mean(asked, help::TOPICS.iter().copied());
        return Err(Error::NotFound(format!(
            "there is no topic `{}`. {near}Topics: {}.",
            excerpt(asked),
            help::TOPICS.join(", ")
        )));
    };
    answer(&json!({ "topic": topic, "version": VERSION, "content": content, "available_topics": help::TOPICS }))
}

pub(super) fn diagnostics(findings: &[Finding]) -> Json {
    let with_tier = |finding: &Finding| {
        let mut diagnostic = json!(finding);
        diagnostic["tier"] = finding.severity.tier().into();
        diagnostic
    };
    findings.iter().map(with_tier).collect()
}

/// The text that a call is about, and whether that is approved.
pub(super) async fn subject(
    call: &Call<'_>,
    choose: fn(&Entry) -> &Arc<Document>,
) -> Result<(Arc<Document>, bool), Error> {
    match (call.arguments.text("source"), call.arguments.text("name")) {
        (Some(source), _) => {
            let source = source.to_owned();
            Ok((call.runtime.blocking(move |runtime| runtime.document(&source)).await, false))
        }
        (None, Some(name)) => {
            let entry = call.runtime.skill(name)?;
            let document = choose(&entry);
            Ok((document.clone(), entry.clearance.is_ok() && document.hash == entry.current.hash))
        }
        (None, None) => Err(Error::Refused("give a `source` or a `name`".to_owned())),
    }
}

async fn lint(call: Call<'_>) -> Outcome {
    let (document, _) = subject(&call, Entry::newest).await?;
    let findings = call.runtime.lint(&document.skill).await;
    let [errors, warnings, infos] = Severity::counts(&findings);
    let mut result = json!({
        "diagnostics": diagnostics(&findings),
        "error_count": errors, "warning_count": warnings, "info_count": infos,
        "passes_tier_1": errors == 0, "passes_tier_2": warnings == 0, "passes_tier_3": infos == 0,
    });
    if findings.iter().any(|finding| finding.fix.is_some()) {
        result["fixed_source"] =
            call.runtime.blocking(move |_| skillfile_lang::lint::fixed(&document.source).0).await.into();
    }
    answer(&result)
}

async fn compile(call: Call<'_>) -> Outcome {
    let (document, approved) = subject(&call, Entry::effective).await?;
    let findings = call.runtime.lint(&document.skill).await;
    let quote = |severity| -> Vec<String> {
        let found = findings.iter().filter(|finding| finding.severity == severity);
        found.map(|it| format!("{}: line {}: {}", it.rule, it.line, it.message)).collect()
    };
    let mut result = json!({
        "skill_name": document.name(), "rendered": null, "resolved_variables": {}, "target_order": [],
        "triggers": [], "outputs": [], "warnings": quote(Severity::Warning), "advisories": quote(Severity::Info),
        "errors": quote(Severity::Error),
    });
    if findings.iter().any(|finding| finding.severity == Severity::Error) {
        result["lint_findings"] = diagnostics(&findings);
    } else {
        let (inputs, source) = (call.arguments.values("inputs"), document.clone());
        match call.runtime.blocking(move |runtime| runtime.compile(&source, &inputs, Format::Prompt, approved)).await {
            Ok(compiled) => {
                let triggers = document.skill.headers.triggers.iter();
                let variables = compiled.resolved_variables.iter();
                result["rendered"] = compiled.rendered.into();
                result["resolved_variables"] =
                    variables.map(|(name, it)| (name.to_string(), it.to_text().to_string())).collect();
                result["target_order"] = json!(compiled.target_order);
                result["triggers"] = triggers.map(|it| json!({ "source": it.source, "name": it.name.text })).collect();
                result["outputs"] = compiled.outputs;
                result["provenance"] = json!(compiled.provenance);
            }
            Err(failure) => result["errors"] = json!([failure.message]),
        }
    }
    Ok(Answer { is_error: result["rendered"].is_null(), json: result.to_string() })
}

async fn write(Call { runtime, arguments, caller, .. }: Call<'_>) -> Outcome {
    let name = arguments.given("name");
    let written =
        runtime.write(name, arguments.given("source"), arguments.flag("overwrite"), Writer::Client(caller)).await?;
    let version = &written.version;
    let mut result = json!({
        "name": name, "version": version.version, "content_hash": version.content_hash,
        "status": version.status, "changed_at": version.changed_at,
    });
    if version.status == Status::Draft {
        let meanwhile =
            if version.change == Some(Change::Proposed) { " Until then, the skill stays as it was." } else { "" };
        result["next"] = format!("Ask a person to run `skillfile approve {name}`.{meanwhile}").into();
    }
    if !written.held_back.is_empty() {
        result["not_covered_by_standing_approval"] = json!(written.held_back);
    }
    if !written.findings.is_empty() {
        result["diagnostics"] = diagnostics(&written.findings);
    }
    answer(&result)
}

async fn set_status(Call { runtime, arguments, caller, .. }: Call<'_>) -> Outcome {
    let status = arguments.given("new_state").parse().map_err(Error::Refused)?;
    answer(&runtime.set_status(arguments.given("name"), status, caller).await?)
}
