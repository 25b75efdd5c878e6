//! The runtime of one home, with Python's functions among its connectors.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use skillfile_config::{BUILT_IN_CONNECTORS, Config, Overrides};
use skillfile_connectors::{ConnectorError, Tool};
use skillfile_lang::Value;
use skillfile_lang::body::Boxed;
use skillfile_runtime::{Approval, Door, Entry, Request, Runtime, Subject, Toolbox, Toolboxes, Writer};

use crate::convert::{Context, Loose};
use crate::job::{Effort, Job, current_mailbox, reactor};
use crate::refusal;

/// They are called by whoever polls the run.
struct Functions {
    connector: String,
    tools: Arc<[Tool]>,
}

impl Toolbox for Functions {
    fn tools(&self) -> Arc<[Tool]> {
        self.tools.clone()
    }

    fn call<'a>(&'a self, tool: &'a str, arguments: Value) -> Boxed<'a, Result<Result<Value, String>, ConnectorError>> {
        Box::pin(async move {
            let mailbox =
                current_mailbox().ok_or_else(|| ConnectorError::unsent("no Python call waits for this run"))?;
            Ok(mailbox.ask("call", [self.connector.as_str().into(), tool.into(), arguments]).await)
        })
    }
}

fn tool(about: &Loose) -> Tool {
    Tool {
        name: about.text("name").into(),
        description: Some(about.text("description").into()),
        input_schema: serde_json::to_value(about.0.get("parameters")).unwrap_or_default(),
        read_only: about.0.get("mutates").is_some_and(Value::is_truthy).then_some(false),
        destructive: None,
        idempotent: None,
    }
}

#[pyclass(frozen, module = "skillfile._native")]
pub struct Home {
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
    process: u32,
}

impl Drop for Home {
    fn drop(&mut self) {
        // Its threads, locks and databases are the parent's.
        if self.process != std::process::id() {
            std::mem::forget(self.runtime.take());
        }
    }
}

impl Home {
    fn job<T: serde::Serialize, F>(&self, py: Python<'_>, start: impl FnOnce(Runtime) -> F) -> PyResult<Job>
    where
        F: Future<Output = PyResult<T>> + Send + 'static,
    {
        let runtime = self.runtime.clone().filter(|_| self.process == std::process::id());
        let work = start(runtime.ok_or_else(|| refusal("this Runtime was opened before a fork; open another"))?);
        Ok(Job::new(Effort::Io(reactor(py)?), |_| async { Ok(Value::from_serialize(&work.await?)) }))
    }
}

#[pymethods]
impl Home {
    #[new]
    fn new(py: Python<'_>, home: Option<PathBuf>, connectors: BTreeMap<String, Vec<Loose>>) -> PyResult<Self> {
        let mut toolboxes = Toolboxes::new();
        for (connector, tools) in connectors {
            if BUILT_IN_CONNECTORS.contains(&connector.as_str()) {
                return Err(PyValueError::new_err(format!("`{connector}` is the name of a built-in connector")));
            }
            toolboxes
                .insert(connector.clone(), Arc::new(Functions { connector, tools: tools.iter().map(tool).collect() }));
        }
        let runtime = py.detach(|| {
            let config = Config::load(&Overrides { home, ..Overrides::default() }).map_err(refusal)?;
            Runtime::open_with(config, &toolboxes).map_err(refusal)
        })?;
        Ok(Self { runtime: Some(runtime), process: std::process::id() })
    }

    fn path(&self) -> Option<PathBuf> {
        self.runtime.as_ref().map(|runtime| runtime.settings().home.clone())
    }

    fn skills(&self, py: Python<'_>) -> PyResult<Job> {
        let about = |entry: &Arc<Entry>| {
            Value::object([
                ("name", entry.name.clone().into()),
                ("kind", entry.current.kind().into()),
                ("status", entry.current.status().as_str().into()),
                ("version", entry.current.version().into()),
                ("has_edit", entry.proposed.is_some().into()),
            ])
        };
        self.job(py, |runtime| async move { Ok(Value::list(runtime.skills().map_err(refusal)?.iter().map(about))) })
    }

    fn lint(&self, py: Python<'_>, source: String) -> PyResult<Job> {
        self.job(py, |runtime| async move { Ok(runtime.lint(&runtime.document(&source).skill).await) })
    }

    fn write(&self, py: Python<'_>, name: String, source: String, overwrite: bool) -> PyResult<Job> {
        self.job(py, |runtime| async move {
            Ok(runtime.write(&name, &source, overwrite, Writer::Client(None)).await.map_err(refusal)?.version)
        })
    }

    fn review(&self, py: Python<'_>, name: String) -> PyResult<Job> {
        self.job(py, |runtime| async move {
            let entry = runtime.skill(&name).map_err(refusal)?;
            runtime.review(&entry, entry.newest()).await.map_err(refusal)
        })
    }

    fn approve(&self, py: Python<'_>, name: String, hash: String) -> PyResult<Job> {
        self.job(py, |runtime| async move {
            let document = runtime.skill(&name).map_err(refusal)?.newest().clone();
            if document.hash != hash {
                return Err(refusal(format!("`{name}` was not approved: its hash is {}, not {hash}", document.hash)));
            }
            let approval =
                Approval { name, document, triggers: Vec::new(), must_sign: false, standing: false, by: None };
            runtime.approve(approval).await.map_err(refusal)
        })
    }

    fn run(&self, py: Python<'_>, name: String, inputs: Loose, dry_run: bool, context: Context) -> PyResult<Job> {
        let (subject, inputs) = (Subject::Stored(name), inputs.fields());
        let request = Request { subject, inputs, door: Door::Cli, caller: None, mechanical: dry_run };
        self.job(py, |runtime| async move {
            let finished = runtime.execute_for(request, context.0).await;
            let outcome = finished.outcome;
            Ok((finished.trace_id, outcome.output().cloned(), outcome, finished.waiting.map(|it| it.message)))
        })
    }

    fn confirm(&self, py: Python<'_>, run: String, denial: Option<String>) -> PyResult<Job> {
        self.job(py, |runtime| async move {
            let shown = runtime.run_record(&run).map_err(refusal)?;
            let record = runtime.confirm(&shown, denial.as_deref(), None).await.map_err(refusal)?;
            let outcome = record.outcome.unwrap_or_default();
            Ok((record.trace_id, outcome.output().cloned(), outcome, record.note))
        })
    }

    fn record(&self, py: Python<'_>, run: String) -> PyResult<Job> {
        self.job(py, |runtime| async move { runtime.run_record(&run).map_err(refusal) })
    }

    fn close(&self, py: Python<'_>) -> PyResult<Job> {
        self.job(py, |runtime| async move {
            runtime.close().await;
            Ok(())
        })
    }
}
