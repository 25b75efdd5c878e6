//! CRUD skills: what is asked of the records, and the reply in the caller's language.

use std::cell::Cell;

use skillfile_lang::body::{RecordAction, RecordRequest, Step, World};
use skillfile_lang::effect::Effect;
use skillfile_lang::suggest::excerpt;
use skillfile_lang::{Class, Failure, Map, Text, Value};

use super::given;
use crate::context::{Language, fill};
use crate::definition::Records;
use crate::reply::Reply;

async fn step(world: &dyn World, key: &str, request: &RecordRequest) -> Result<Value, Failure> {
    let may_mutate = request.action != RecordAction::Query;
    world.perform(Step { key, may_mutate }, &Effect::Records(request.clone())).await
}

/// Returns the request as it was served: a key that no record has stands for the only one that differs just in case.
async fn perform(world: &dyn World, mut request: RecordRequest) -> Result<(RecordRequest, Value), Failure> {
    let found = step(world, "records", &request).await?;
    let has_key = matches!(request.action, RecordAction::Update | RecordAction::Delete);
    let Some((field, key)) = request.values.iter_mut().next().filter(|_| has_key && found == Value::Null) else {
        return Ok((request, found));
    };
    let all =
        step(world, "records.all", &RecordRequest { action: RecordAction::Query, values: Map::default() }).await?;
    let (all, wanted) = (all.to_list(), key.to_text().to_lowercase());
    let keys = all.iter().flat_map(|list| list.items()).filter_map(|record| record.get(field));
    let alike: Vec<_> = keys.filter(|it| it.to_text().to_lowercase() == wanted).collect();
    match alike.split_first().filter(|(first, rest)| rest.iter().all(|it| it == *first)) {
        Some((&first, _)) => *key = first.clone(),
        None => return Ok((request, found)),
    }
    let found = step(world, "records.alike", &request).await?;
    Ok((request, found))
}

impl Records {
    pub(super) async fn answer(&self, world: &dyn World, inputs: &Map) -> Result<Reply, Failure> {
        let language = Language::of(world.context());
        let request = self.request(inputs, language)?;
        let (RecordRequest { action, values }, found) = perform(world, request).await?;
        let values = &values;
        let key = values.values().next().map(Value::to_text).unwrap_or_default();
        let say = |wordings, what: &str| language.say(wordings, &[&self.label, what]);
        let reply = match (action, found) {
            (_, unknown @ Value::Unknown(_)) => Reply::report(unknown),
            (RecordAction::Query, found) => Reply::success(self.listing(&found, language)).with("items", found),
            (_, Value::Null) => {
                Reply::failed(say(["There is no “{1}” in {0}.", "{0}中没有找到“{1}”。", "No hay «{1}» en {0}."], &key))
            }
            (RecordAction::Create, record) => {
                let first = ["title", "content"]
                    .into_iter()
                    .chain(self.fields.iter().map(Text::as_str))
                    .find_map(|it| given(values, it));
                let mut text =
                    say(["Added to {0}: {1}", "已添加{0}：{1}", "Añadido a {0}: {1}"], &first.unwrap_or_default());
                text.extend(
                    given(values, "time").map(|time| say(["\nTime: {1}", "\n时间：{1}", "\nHora: {1}"], &time)),
                );
                let place = given(&world.context().extras, "location");
                text.extend(place.map(|place| say(["\nPlace: {1}", "\n地点：{1}", "\nLugar: {1}"], &place)));
                Reply::success(self.in_tone(text, language)).with("item", record)
            }
            (RecordAction::Update, record) => {
                let text = say(["Updated in {0}: {1}", "已更新{0}：{1}", "Actualizado en {0}: {1}"], &key);
                Reply::success(self.in_tone(text, language)).with("item", record)
            }
            (RecordAction::Delete, _) => Reply::success(
                self.in_tone(say(["Deleted from {0}: {1}", "已删除{0}：{1}", "Eliminado de {0}: {1}"], &key), language),
            ),
        };
        Ok(Reply { is_report: true, ..reply })
    }

    /// What the inputs ask for, or what they lack.
    pub(crate) fn request(&self, inputs: &Map, language: Language) -> Result<RecordRequest, Failure> {
        let (key, word) =
            (self.fields.first().cloned().unwrap_or_default(), given(inputs, "action").unwrap_or_default());
        let refuse =
            |wordings, what: &str| Err(Failure::new(Class::InvalidInput, language.say(wordings, &[&self.label, what])));
        let filled = |field: &Text| given(inputs, field).map(|value| (field.clone(), Value::from(value)));
        let filled: Map = self.fields.iter().filter_map(filled).collect();
        let (action, values) = match word.as_str() {
            "query" => (RecordAction::Query, filled),
            "create" if filled.values().all(Value::is_blank) => {
                return refuse(
                    ["Give a value for one of: {1}.", "请至少填写一项：{1}。", "Indica un valor para alguno de: {1}."],
                    &self.fields.join(", "),
                );
            }
            "create" => {
                let whole = self
                    .fields
                    .iter()
                    .map(|field| (field.clone(), filled.get(field).cloned().unwrap_or_else(|| "".into())));
                (RecordAction::Create, whole.collect())
            }
            "update" | "delete" if !filled.contains_key(&key) => {
                return refuse(
                    ["Say which one, by its `{1}`.", "请用 `{1}` 指明是哪一条。", "Indica cuál, por su `{1}`."],
                    &key,
                );
            }
            "update" => {
                // An empty text clears a field.
                let cleared = self.fields.iter().filter(|field| inputs.get(*field).and_then(Value::as_str) == Some(""));
                let changes: Map = filled.into_iter().chain(cleared.map(|field| (field.clone(), "".into()))).collect();
                if changes.len() == 1 {
                    return refuse(
                        [
                            "Give a field to change, besides `{1}`.",
                            "除 `{1}` 外，请给出要修改的字段。",
                            "Indica un campo que cambiar, además de `{1}`.",
                        ],
                        &key,
                    );
                }
                (RecordAction::Update, changes)
            }
            "delete" => (RecordAction::Delete, filled.into_iter().take(1).collect()),
            other => {
                let wordings = [
                    "The action is query, create, update or delete, not `{1}`.",
                    "操作只能是 query、create、update 或 delete，而不是 `{1}`。",
                    "La acción es query, create, update o delete, no `{1}`.",
                ];
                return refuse(wordings, &excerpt(other));
            }
        };
        Ok(RecordRequest { action, values })
    }

    fn listing(&self, found: &Value, language: Language) -> String {
        let records = found.to_list();
        let records = records.as_ref().map_or(&[][..], |list| list.items());
        let wordings = match records.len() {
            0 => ["{0}: no records.", "没有{0}记录。", "{0}: no hay registros."],
            1 => ["{0}: 1 record", "共 1 条{0}：", "{0}: 1 registro"],
            _ => ["{0}: {1} records", "共 {1} 条{0}：", "{0}: {1} registros"],
        };
        let mut text = language.say(wordings, &[&self.label, &records.len().to_string()]);
        records.iter().for_each(|record| text.extend(["\n- ", &self.line(record)]));
        text
    }

    /// By `display_format`, unless that names a field which the record lacks.
    fn line(&self, record: &Value) -> String {
        let lacks = Cell::new(false);
        let value = |name: &str| {
            let value = record.get(name).map(Value::to_text);
            lacks.set(
                lacks.get()
                    || (value.is_none()
                        && !name.is_empty()
                        && name.chars().all(|it| it.is_alphanumeric() || it == '_')),
            );
            value
        };
        self.display.as_ref().map(|format| fill(format, value)).filter(|_| !lacks.get()).unwrap_or_else(|| {
            let values = self.fields.iter().filter_map(|field| record.get(field)).filter(|value| !value.is_blank());
            values.map(Value::to_text).collect::<Vec<_>>().join(" | ")
        })
    }

    fn in_tone(&self, text: String, language: Language) -> String {
        let opening = if self.is_gentle { ["Of course. {0}", "好的，{0}", "Claro. {0}"] } else { ["{0}"; 3] };
        let offer = ["\nTell me if anything should change.", "\n如需修改请告诉我。", "\nDime si hay que cambiar algo."];
        language.say(opening, &[&text]) + &language.say(if self.offers_to_amend { offer } else { [""; 3] }, &[])
    }
}
