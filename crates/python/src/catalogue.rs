//! A manager's skills, in their order, and the router over them.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use skillfile_kinds::routing::{Advisers, Method, Plan};
use skillfile_kinds::{Library, Mode, declared};
use skillfile_lang::Value;
use skillfile_lang::body::Boxed;
use skillfile_lang::chat::{ToolSpec, Vendor};

use crate::convert::{Loose, to_python};
use crate::definition::Definition;
use crate::job::{Effort, Job};
use crate::mailbox::Mailbox;
use crate::release_if;

/// A request of this length is matched in microseconds.
pub const SHORT_BYTES: usize = 2000;
/// Of a larger catalogue, the model is shown the likeliest skills.
const SHOWN_WHOLE: usize = 200;

#[pyclass(frozen, module = "skillfile._native")]
pub struct Catalogue {
    /// Work in progress keeps the version that it began with.
    library: Mutex<Arc<Library>>,
    is_indexed: AtomicBool,
}

/// The caller's `llm_client`, if there is one. Nothing else may guess.
struct Client(Option<Arc<Mailbox>>);

impl Advisers for Client {
    fn can_ask(&self) -> bool {
        self.0.is_some()
    }

    fn takes_guesses(&self) -> bool {
        false
    }

    fn shown_whole(&self) -> usize {
        SHOWN_WHOLE
    }

    fn ask<'a>(&'a self, prompt: &'a str) -> Option<Boxed<'a, Result<String, String>>> {
        let mailbox = self.0.as_ref()?;
        Some(Box::pin(async move { Ok(mailbox.ask("choose", [prompt.into()]).await?.to_text().into()) }))
    }
}

impl Catalogue {
    fn library(&self) -> Arc<Library> {
        self.library.lock().clone()
    }

    fn change<T>(&self, change: impl FnOnce(&mut Library) -> T) -> T {
        self.is_indexed.store(false, Ordering::Relaxed);
        change(Arc::make_mut(&mut self.library.lock()))
    }
}

#[pymethods]
impl Catalogue {
    #[new]
    fn new(py: Python<'_>, folders: Vec<PathBuf>) -> Self {
        Self { library: Mutex::new(Arc::new(py.detach(|| Library::load(&folders)))), is_indexed: false.into() }
    }

    /// The file, the line, the severity and the message of each.
    fn diagnostics(&self) -> Vec<(String, usize, &'static str, String)> {
        let library = self.library();
        let diagnostics = library.diagnostics().iter();
        diagnostics
            .map(|it| (it.path.display().to_string(), it.line, it.severity.as_str(), it.message.clone()))
            .collect()
    }

    #[pyo3(signature = (only_crud=false))]
    fn names(&self, only_crud: bool) -> Vec<String> {
        let library = self.library();
        let wanted = library.skills().filter(|it| !only_crud || matches!(it.definition.mode, Mode::Crud(_)));
        wanted.map(|skill| skill.definition.name.to_string()).collect()
    }

    fn get(&self, name: &Bound<'_, PyString>) -> Option<Definition> {
        let name = name.to_str().ok()?;
        self.library().get(name).cloned().map(Definition)
    }

    fn add(&self, definition: &Definition) -> PyResult<()> {
        self.change(|library| library.add(definition.0.clone())).map_err(PyValueError::new_err)
    }

    fn remove(&self, name: &Bound<'_, PyString>) {
        let Ok(name) = name.to_str() else { return };
        self.change(|library| library.remove(name));
    }

    /// The skill with the best keyword, and its score.
    fn keyword<'py>(&self, py: Python<'py>, text: &Bound<'py, PyString>) -> Option<(Bound<'py, PyString>, u32)> {
        let (library, text) = (self.library(), text.to_string_lossy());
        let is_long = !self.is_indexed.swap(true, Ordering::Relaxed) || text.len() > SHORT_BYTES;
        let (definition, hit) = release_if(py, is_long, || library.keyword(&text))?;
        Some((PyString::new(py, &definition.name), hit.score))
    }

    /// The job gives the skill or None, its inputs, whether it may run on them, and whether the model chose it.
    fn route(&self, text: Loose, has_client: bool) -> Job {
        let (library, text) = (self.library(), text.0.to_text());
        Job::new(Effort::Computation, |mailbox| async move {
            let routed = library.route_with(&text, &Client(has_client.then_some(mailbox))).await;
            let (may_run, by_model) = (library.decide(&routed) == Plan::Run, routed.method == Method::Model);
            Ok(Value::list([Value::from(routed.skill), routed.inputs.into(), may_run.into(), by_model.into()]))
        })
    }

    /// `tools` have a name, a description and parameters.
    #[staticmethod]
    fn declare<'py>(py: Python<'py>, tools: Vec<Loose>, format: &str) -> PyResult<Bound<'py, PyAny>> {
        let vendor = match format {
            "openai" => Vendor::OpenAi,
            "anthropic" => Vendor::Anthropic,
            "gemini" => Vendor::Gemini,
            "mcp" => Vendor::Mcp,
            _ => {
                return Err(PyValueError::new_err(format!(
                    "format is openai, anthropic, gemini or mcp, not {format:?}"
                )));
            }
        };
        let spec = |it: &Loose| ToolSpec {
            name: it.text("name"),
            description: it.text("description"),
            parameters: it.0.get("parameters").cloned().unwrap_or_default(),
        };
        to_python(py, &py.detach(|| Value::list(declared(tools.iter().map(spec).collect(), vendor))))
    }
}
