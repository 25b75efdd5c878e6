//! One user's records of one skill. Whatever the storage, no other record can be reached from here.

use skillfile_lang::body::{RecordAction, RecordRequest};
use skillfile_lang::{Failure, Map, Value};

use super::{Storage, fits};
use crate::definition::Records;

/// Where a record names its owner: as in skillify, or else where a field has that name.
const USER: &str = "user_id";
const OWNER: &str = "_owner";

pub struct OwnRecords<'a> {
    pub storage: &'a dyn Storage,
    pub records: &'a Records,
    /// Empty for the records that nobody owns.
    pub user: &'a str,
}

fn unavailable(cause: String) -> Failure {
    Failure::op(format!("the storage is unavailable: {cause}"))
}

impl OwnRecords<'_> {
    /// The result of an [`Effect::Records`](skillfile_lang::effect::Effect::Records).
    pub async fn perform(&self, RecordRequest { action, values }: &RecordRequest) -> Result<Value, Failure> {
        let performed = async {
            self.seed().await?;
            let key: Map = values.iter().take(1).map(|(field, value)| (field.clone(), value.clone())).collect();
            match action {
                RecordAction::Query => self.query(values.clone()).await.map(Value::list),
                RecordAction::Create => self.create(values.clone()).await.map(Value::from),
                RecordAction::Update | RecordAction::Delete => {
                    let Some(id) = self.query(key).await?.first().and_then(|it| it.get("id")).map(Value::to_text)
                    else {
                        return Ok(Value::Null);
                    };
                    let changes = values.clone().into_iter().skip(1).collect();
                    self.change(&id, (*action == RecordAction::Update).then_some(changes)).await
                }
            }
        };
        performed.await.map_err(unavailable)
    }

    /// What a script asks of its `_storage`: a method of skillify's back ends, with its arguments.
    pub async fn serve(&self, method: &str, arguments: &Value) -> Result<Value, String> {
        let fields = |index| arguments.get(index).and_then(Value::as_object).cloned().unwrap_or_default();
        match method {
            "create" => return self.create(fields("0")).await.map(Value::from),
            "query" => return self.query(fields("0")).await.map(Value::list),
            _ => {}
        }
        let id = arguments.get("0").map(Value::to_text).unwrap_or_default();
        match (self.storage.get(&self.records.prefix, &id).await?.filter(|record| self.owns(record)), method) {
            (Some(_), "update") => self.change(&id, Some(fields("1"))).await,
            (Some(_), "delete") => self.change(&id, None).await,
            (record, _) => Ok(record.into()),
        }
    }

    /// Whether `user_id` is a field like any other, so that it cannot tell the owner.
    fn has_user_field(&self) -> bool {
        self.records.fields.iter().any(|field| field == USER)
    }

    /// It does not depend on the fields, which may have changed since the record was made.
    fn owns(&self, record: &Map) -> bool {
        let owner = record.get(OWNER).or(record.get(USER)).filter(|owner| **owner != Value::Null);
        owner.map(Value::to_text).unwrap_or_default() == self.user
    }

    fn unowned(&self, mut fields: Map) -> Map {
        fields.retain(|key, _| key != OWNER && (key != USER || self.has_user_field()));
        fields
    }

    fn owned(&self, fields: Map) -> Map {
        let key = if self.has_user_field() { Some(OWNER) } else { (!self.user.is_empty()).then_some(USER) };
        self.unowned(fields).into_iter().chain(key.map(|key| (key.into(), self.user.into()))).collect()
    }

    async fn create(&self, item: Map) -> Result<Map, String> {
        self.storage.create(&self.records.prefix, self.owned(item)).await
    }

    async fn query(&self, filters: Map) -> Result<Vec<Map>, String> {
        let filters = if self.has_user_field() { self.unowned(filters) } else { self.owned(filters) };
        let mut found = self.storage.query(&self.records.prefix, &filters).await?;
        found.retain(|record| self.owns(record) && fits(record, &filters));
        Ok(found)
    }

    /// Without `changes`, it is deleted.
    async fn change(&self, id: &str, changes: Option<Map>) -> Result<Value, String> {
        let changed = match changes {
            Some(changes) => self.storage.update(&self.records.prefix, id, self.owned(changes)).await,
            None => self.storage.delete(&self.records.prefix, id).await,
        };
        changed.map(Value::from)
    }

    /// Each user starts with a copy of the seeds, unless they have records already.
    async fn seed(&self) -> Result<(), String> {
        let Records { prefix, seeds, seeded, .. } = self.records;
        if seeds.is_empty() || seeded.lock().contains(self.user) {
            return Ok(());
        }
        let is_new = self.query(Map::default()).await?.is_empty();
        if !seeded.lock().insert(self.user.into()) {
            return Ok(());
        }
        let seeds = seeds.iter().filter(|_| is_new).map(|seed| self.owned(seed.clone())).collect();
        self.storage.seed(prefix, self.user, seeds).await.inspect_err(|_| _ = seeded.lock().remove(self.user))
    }
}
