//! Records on the far side of five MCP tools, which makes the ids.

use skillfile_lang::{Map, Value};

use super::{Storage, Stored};

/// Calls a tool, and gives its result as JSON.
pub trait ToolCaller: Send + Sync {
    fn call<'a>(&'a self, tool: &'a str, arguments: Value) -> Stored<'a, Value>;
}

pub struct McpStorage<C>(pub C);

impl<C: ToolCaller> McpStorage<C> {
    fn one<'a>(&'a self, tool: &'a str, arguments: Value) -> Stored<'a, Option<Map>> {
        Box::pin(async move {
            match self.0.call(tool, arguments).await? {
                Value::Object(record) => Ok(Some(record.fields().clone()).filter(|record| !record.is_empty())),
                blank if blank.is_blank() => Ok(None),
                other => Err(format!("`{tool}` gave {} instead of a record", other.kind())),
            }
        })
    }
}

impl<C: ToolCaller> Storage for McpStorage<C> {
    fn create<'a>(&'a self, skill: &'a str, item: Map) -> Stored<'a, Map> {
        let created =
            self.one("skill_storage_create", Value::object([("skill_name", skill.into()), ("item", item.into())]));
        Box::pin(async move { created.await?.ok_or_else(|| "`skill_storage_create` gave no record".to_owned()) })
    }

    fn query<'a>(&'a self, skill: &'a str, filters: &'a Map) -> Stored<'a, Vec<Map>> {
        Box::pin(async move {
            let arguments = Value::object([("skill_name", skill.into()), ("filters", filters.clone().into())]);
            let found = self.0.call("skill_storage_query", arguments).await?;
            let records = found.get("items").unwrap_or(&found).to_list();
            let records = records.and_then(|list| list.items().iter().map(|it| it.as_object().cloned()).collect());
            records.ok_or_else(|| format!("`skill_storage_query` gave {} instead of a list of records", found.kind()))
        })
    }

    fn get<'a>(&'a self, _skill: &'a str, id: &'a str) -> Stored<'a, Option<Map>> {
        self.one("skill_storage_get", Value::object([("item_id", id.into())]))
    }

    fn update<'a>(&'a self, _skill: &'a str, id: &'a str, changes: Map) -> Stored<'a, Option<Map>> {
        self.one("skill_storage_update", Value::object([("item_id", id.into()), ("updates", changes.into())]))
    }

    fn delete<'a>(&'a self, _skill: &'a str, id: &'a str) -> Stored<'a, Option<Map>> {
        self.one("skill_storage_delete", Value::object([("item_id", id.into())]))
    }
}
