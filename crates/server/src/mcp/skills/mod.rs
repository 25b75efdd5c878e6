//! The skills extension: approved knowledge skills, with their files as resources.

mod served;

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use base64::Engine;
use percent_encoding::percent_decode_str;
use serde_json::{Value as Json, json};
use served::{PAGE, SCHEME, Served};
use skillfile_kinds::agent_skill_name;
use skillfile_lang::Value;
use skillfile_lang::suggest::excerpt;
use skillfile_runtime::{Entry, Runtime, sha256};

use super::{Era, Fault};

pub(super) const EXTENSION: &str = "io.modelcontextprotocol/skills";

/// The official Python client reads at most 100 pages.
const SKILLS_TO_A_PAGE: usize = 200;
/// Before 2026-07-28.
const NO_RESOURCE: i32 = -32002;

/// By the paths of their URIs.
struct Skills(BTreeMap<String, Arc<Entry>>);

/// It reads files.
pub(super) fn answer(runtime: &Runtime, method: &str, params: &Value, era: Era) -> Result<Json, Fault> {
    let uri = params.get("uri").and_then(Value::as_str).unwrap_or_default();
    let unknown = |code, what| Fault {
        data: Some(json!({ "uri": uri })),
        ..Fault::new(200, code, format!("there is no {what} `{}`", excerpt(uri)))
    };
    let skills = Skills::of(runtime)?;
    match method {
        "skills/list" => skills.page(params, "skills", Served::entry),
        "resources/list" => skills.page(params, "resources", |skill| Some(skill.resource())),
        "skills/get" => {
            let entry = skills.locate(uri).filter(|(_, file)| file == PAGE).and_then(|(skill, _)| skill.entry());
            Ok(json!({ "skill": entry.ok_or_else(|| unknown(Fault::INVALID_PARAMS, "skill"))? }))
        }
        _ => {
            let found = skills.locate(uri).and_then(|(skill, file)| Some(contents(uri, &file, skill.read(&file)?)));
            let code = if era == Era::Modern { Fault::INVALID_PARAMS } else { NO_RESOURCE };
            Ok(json!({ "contents": [found.ok_or_else(|| unknown(code, "resource"))?] }))
        }
    }
}

impl Skills {
    fn of(runtime: &Runtime) -> Result<Self, Fault> {
        let entries = runtime.skills()?.into_iter().filter(|it| it.current.kind() == "knowledge" && it.is_tool(None));
        let mut named: Vec<_> = entries.map(|entry| (agent_skill_name(&entry.name), entry)).collect();
        // Where two names come to the same, the one that was legal as it is keeps the plain path.
        named.sort_by_key(|(name, entry)| entry.name != **name);
        let mut skills = BTreeMap::new();
        for (name, entry) in named {
            let is_taken = skills.contains_key(&name);
            skills.insert(if is_taken { format!("_{}/{name}", &sha256(&*entry.name)[..8]) } else { name }, entry);
        }
        Ok(Self(skills))
    }

    /// The skill, and the file in it.
    fn locate(&self, uri: &str) -> Option<(Served<'_>, String)> {
        let rest = uri.strip_prefix(SCHEME)?;
        rest.match_indices('/').take(2).find_map(|(at, _)| {
            let (path, entry) = self.0.get_key_value(&rest[..at])?;
            Some((Served::new(path, entry)?, percent_decode_str(&rest[at + 1..]).decode_utf8().ok()?.into_owned()))
        })
    }

    /// A cursor is the URI at which a page starts, so a skill that comes or goes shifts no other.
    fn page<'a>(
        &'a self,
        params: &Value,
        field: &str,
        describe: fn(&Served<'a>) -> Option<Json>,
    ) -> Result<Json, Fault> {
        let start = match params.get("cursor") {
            None | Some(Value::Null) => "",
            Some(cursor) => cursor
                .as_str()
                .and_then(|cursor| cursor.strip_prefix(SCHEME))
                .ok_or_else(|| Fault::new(200, Fault::INVALID_PARAMS, "`cursor` is not one that this server gave"))?,
        };
        let mut rest = self.0.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        let items = rest.by_ref().filter_map(|(path, entry)| describe(&Served::new(path, entry)?));
        let mut page = json!({ field: items.take(SKILLS_TO_A_PAGE).collect::<Json>() });
        if let Some((next, _)) = rest.next() {
            page["nextCursor"] = format!("{SCHEME}{next}").into();
        }
        Ok(page)
    }
}

fn contents(uri: &str, file: &str, bytes: Vec<u8>) -> Json {
    let guess = mime_guess::from_path(file).first_raw();
    match std::str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0')) {
        Some(text) => json!({ "uri": uri, "mimeType": guess.unwrap_or("text/plain"), "text": text }),
        None => json!({
            "uri": uri,
            "mimeType": guess.unwrap_or("application/octet-stream"),
            "blob": base64::engine::general_purpose::STANDARD.encode(&bytes),
        }),
    }
}
