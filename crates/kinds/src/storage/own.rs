//! One user's records of one skill. Whatever the storage, no other record can be reached from here.

use skillfile_lang::body::{RecordAction, RecordRequest};
use skillfile_lang::{Failure, Map, Value};

use super::{Storage, fits};
use crate::definition::Records;
use crate::seeded::{Progress, Seeded};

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
    pub async fn perform(&self, request: &RecordRequest) -> Result<Value, Failure> {
        self.perform_with(request, None).await
    }

    /// `seeded` is the storage's own, for a definition that is used with more than one.
    pub async fn perform_with(&self, request: &RecordRequest, seeded: Option<&Seeded>) -> Result<Value, Failure> {
        let RecordRequest { action, values } = request;
        let performed = async {
            self.seed(seeded).await?;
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

    /// A request has only text, so such a field is compared by its spelling.
    fn has_typed_seed(&self, field: &str) -> bool {
        self.records.seeds.iter().filter_map(|seed| seed.get(field)).any(|value| value.as_str().is_none())
    }

    async fn query(&self, filters: Map) -> Result<Vec<Map>, String> {
        let (spelt, filters): (Map, Map) = filters.into_iter().partition(|(field, _)| self.has_typed_seed(field));
        let filters = if self.has_user_field() { self.unowned(filters) } else { self.owned(filters) };
        let mut found = self.storage.query(&self.records.prefix, &filters).await?;
        let reads_alike = |record: &Map| {
            spelt.iter().all(|(field, value)| record.get(field).is_some_and(|it| it.to_text() == value.to_text()))
        };
        found.retain(|record| self.owns(record) && fits(record, &filters) && reads_alike(record));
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
    async fn seed(&self, of_storage: Option<&Seeded>) -> Result<(), String> {
        let Records { prefix, seeds, seeded, .. } = self.records;
        if seeds.is_empty() {
            return Ok(());
        }
        // The definition's turn is taken in any case, since two storages may be handles on the same records.
        let mut turn = seeded.of(self.user).await;
        let mut own = match of_storage {
            Some(seeded) => Some(seeded.of(self.user).await),
            None => None,
        };
        let progress = own.as_deref_mut().unwrap_or(&mut turn);
        if *progress == Progress::Done {
            return Ok(());
        }
        let stored = self.query(Map::default()).await?.len();
        if stored == 0 {
            *progress = Progress::Begun;
        }
        let lacking = seeds.iter().skip(stored).filter(|_| *progress == Progress::Begun);
        let lacking = lacking.map(|seed| self.owned(seed.clone())).collect();
        self.storage.seed(prefix, self.user, lacking).await?;
        *progress = Progress::Done;
        Ok(())
    }
}
