//! The built-in stores for Python, and a Python back end for the core.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use skillfile_kinds::storage::{MemoryStorage, SqlStorage, Storage, Stored};
use skillfile_lang::{Map, Text, Value};

use crate::convert::Exact;
use crate::job::{Effort, Job, reactor};
use crate::mailbox::Mailbox;

/// The records whose ids have one prefix, whichever skill asks.
#[pyclass(frozen, weakref, module = "skillfile._native")]
#[derive(Clone)]
pub struct Store {
    storage: Arc<dyn Storage>,
    prefix: Text,
    pub is_on_disk: bool,
}

#[pymethods]
impl Store {
    #[staticmethod]
    fn memory() -> Self {
        Self { storage: Arc::new(MemoryStorage::default()), prefix: Text::new(), is_on_disk: false }
    }

    #[staticmethod]
    fn sqlite(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let storage = py.detach(|| SqlStorage::open_without_log(&path)).map_err(PyOSError::new_err)?;
        Ok(Self { storage: Arc::new(storage), prefix: Text::new(), is_on_disk: true })
    }

    fn with_prefix(&self, prefix: &str) -> Self {
        Self { prefix: prefix.into(), ..self.clone() }
    }

    /// `method` is one of `StorageBackend`'s.
    fn call(&self, py: Python<'_>, method: String, id: String, fields: Exact) -> PyResult<Job> {
        let effort = if self.is_on_disk { Effort::Io(reactor(py)?) } else { Effort::Microseconds };
        let (store, fields) = (self.clone(), fields.0.as_object().cloned().unwrap_or_default());
        Ok(Job::new(effort, |_| async move {
            let result = match method.as_str() {
                "create" => store.create("", fields).await.map(Value::from),
                "query" => store.query("", &fields).await.map(Value::list),
                "update" => store.update("", &id, fields).await.map(Value::from),
                "delete" => store.delete("", &id).await.map(Value::from),
                _ => store.get("", &id).await.map(Value::from),
            };
            result.map_err(PyOSError::new_err)
        }))
    }
}

impl Storage for Store {
    fn create<'a>(&'a self, _skill: &'a str, item: Map) -> Stored<'a, Map> {
        self.storage.create(&self.prefix, item)
    }

    fn query<'a>(&'a self, _skill: &'a str, filters: &'a Map) -> Stored<'a, Vec<Map>> {
        self.storage.query(&self.prefix, filters)
    }

    fn get<'a>(&'a self, _skill: &'a str, id: &'a str) -> Stored<'a, Option<Map>> {
        self.storage.get(&self.prefix, id)
    }

    fn update<'a>(&'a self, _skill: &'a str, id: &'a str, changes: Map) -> Stored<'a, Option<Map>> {
        self.storage.update(&self.prefix, id, changes)
    }

    fn delete<'a>(&'a self, _skill: &'a str, id: &'a str) -> Stored<'a, Option<Map>> {
        self.storage.delete(&self.prefix, id)
    }

    fn seed<'a>(&'a self, _skill: &'a str, user: &'a str, seeds: Vec<Map>) -> Stored<'a, ()> {
        self.storage.seed(&self.prefix, user, seeds)
    }
}

/// Who has had the seeds of one storage.
#[pyclass(frozen, module = "skillfile._native")]
pub struct Seeded(pub skillfile_kinds::Seeded);

#[pymethods]
impl Seeded {
    #[new]
    fn new() -> Self {
        Self(<_>::default())
    }
}

/// Without `store`, Python is asked for the records.
pub fn storage_of(store: Option<Store>, mailbox: &Arc<Mailbox>) -> Arc<dyn Storage> {
    match store {
        Some(store) => Arc::new(store),
        None => Arc::new(Backend(mailbox.clone())),
    }
}

/// A `StorageBackend` that is written in Python.
struct Backend(Arc<Mailbox>);

impl Backend {
    fn record<'a>(&'a self, method: &'static str, arguments: Vec<Value>) -> Stored<'a, Option<Map>> {
        Box::pin(async move {
            match self.0.ask("storage", [method.into(), Value::list(arguments)]).await? {
                Value::Object(record) => Ok(Some(record.fields().clone()).filter(|record| !record.is_empty())),
                Value::Null => Ok(None),
                other => Err(format!("`{method}` gave {} instead of a record", other.kind())),
            }
        })
    }
}

impl Storage for Backend {
    fn create<'a>(&'a self, _skill: &'a str, item: Map) -> Stored<'a, Map> {
        let created = self.record("create", vec![item.into()]);
        Box::pin(async move { created.await?.ok_or_else(|| "`create` gave no record".to_owned()) })
    }

    fn query<'a>(&'a self, _skill: &'a str, filters: &'a Map) -> Stored<'a, Vec<Map>> {
        Box::pin(async move {
            let filters = Value::from(Some(filters.clone()).filter(|filters| !filters.is_empty()));
            let found = self.0.ask("storage", ["query".into(), Value::list([filters])]).await?;
            let records = if let Value::List(list) = &found { Some(list.items()) } else { None };
            let records = records.and_then(|items| items.iter().map(|it| it.as_object().cloned()).collect());
            records.ok_or_else(|| format!("`query` gave {} instead of a list of records", found.kind()))
        })
    }

    fn get<'a>(&'a self, _skill: &'a str, id: &'a str) -> Stored<'a, Option<Map>> {
        self.record("get", vec![id.into()])
    }

    fn update<'a>(&'a self, _skill: &'a str, id: &'a str, changes: Map) -> Stored<'a, Option<Map>> {
        self.record("update", vec![id.into(), changes.into()])
    }

    fn delete<'a>(&'a self, _skill: &'a str, id: &'a str) -> Stored<'a, Option<Map>> {
        self.record("delete", vec![id.into()])
    }
}
