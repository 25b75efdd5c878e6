//! One skill, as the core knows it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use skillfile_kinds::harness::{Builtin, Harness, Phase, Severity, Subject, Validation};
use skillfile_kinds::storage::OwnRecords;
use skillfile_kinds::{Attachment, Bundle, Folder, Mode, Reply, Shelf, Shelved, Source, ToolRef};
use skillfile_lang::body::SkillContext;
use skillfile_lang::{Text, Value};

use crate::convert::{Checked, Context, Exact, Loose, to_python};
use crate::execution::Execution;
use crate::job::{Effort, Job, reactor};
use crate::services::Model;
use crate::storage::{Seeded, Store, storage_of};

#[pyclass(frozen, module = "skillfile._native")]
pub struct Definition(pub Arc<Shelved>);

fn source_of(keys: &Loose) -> Source {
    Source::parse(keys.0.to_json())
}

fn sound(skill: Arc<Shelved>) -> PyResult<Definition> {
    let (name, path) = (&skill.definition.name, skill.path().display());
    match skill.definition.error() {
        Some(note) if skill.path().is_file() => Err(format!("{path}:{}: {}", note.line, note.message)),
        Some(note) => Err(format!("the skill `{name}` is not valid: {}", note.message)),
        None => Ok(Definition(skill.clone())),
    }
    .map_err(PyValueError::new_err)
}

/// The rule's name, whether it is an error, the message and the field.
type Issue = (String, bool, String, String);

#[pymethods]
impl Definition {
    /// The scripts that it names are looked for in `folder`.
    #[new]
    #[pyo3(signature = (keys, folder=None))]
    fn new(py: Python<'_>, keys: Loose, folder: Option<PathBuf>) -> PyResult<Self> {
        let source = source_of(&keys);
        sound(Arc::new(match folder {
            Some(path) => py.detach(|| Shelved::alone(source, Folder { path: path.into(), is_own: false }, None)),
            None => skillfile_kinds::Definition::new(Bundle::alone(source)).into(),
        }))
    }

    #[staticmethod]
    fn from_file(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        sound(py.detach(|| Shelf::of_file(&path)).map_err(|problem| PyValueError::new_err(problem.to_string()))?)
    }

    fn about<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (it, path) = (&self.0.definition, |path: &std::path::Path| Value::from(&*path.to_string_lossy()));
        let tools = it.dispatch().into_iter().flat_map(|dispatch| &dispatch.tools);
        let group = |tool: &ToolRef| match tool {
            ToolRef::Module(path) => Some(path.clone()),
            ToolRef::Skill(name) => Some(format!("scripts/{name}.py").into()),
            _ => None,
        };
        let about = Value::object([
            ("name", it.name.clone().into()),
            ("kind", it.kind().into()),
            ("description", it.description.clone().into()),
            ("version", it.version.clone().into()),
            ("body", it.body.clone().into()),
            ("triggers", Value::list(it.keywords.clone())),
            ("needs", Value::from_serialize(&it.needs)),
            ("prefix", it.records().prefix.clone().into()),
            ("timeout", Value::from_serialize(&it.timeout.as_secs_f64())),
            ("path", path(self.0.path())),
            ("folder", path(&self.0.folder.path)),
            ("files", Value::list(it.bundle.files.iter().map(|file| file.path.clone()))),
            ("groups", Value::list(tools.clone().filter_map(group))),
            ("has_clock", tools.clone().any(|tool| *tool == ToolRef::Clock).into()),
        ]);
        to_python(py, &about)
    }

    fn keys<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.0.definition.keys())
    }

    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, self.0.definition.parameters())
    }

    /// With these texts for modules that only Python knows the contents of.
    fn with_modules(&self, texts: HashMap<String, String>) -> Self {
        let mut bundle = self.0.definition.bundle.clone();
        for (path, text) in texts {
            match bundle.files.iter_mut().find(|file| file.path == path.as_str()) {
                Some(file) => file.text = Some(text.into()),
                None => {
                    bundle.files.push(Attachment { path: path.into(), digest: Text::new(), text: Some(text.into()) })
                }
            }
        }
        let mut definition = skillfile_kinds::Definition::new(bundle);
        definition.leave_actions_to_harness();
        let mut skill = Shelved::from(definition);
        skill.folder = self.0.folder.clone();
        Self(Arc::new(skill))
    }

    /// Applies the built-in rules with these places in `builtin_rules()`: those before a run, unless there is a `reply`.
    fn check(&self, rules: Vec<usize>, inputs: Checked, reply: Checked) -> Vec<Issue> {
        let builtin = rules.into_iter().filter_map(|place| Builtin::ALL.get(place).copied()).collect();
        let reply = reply.0.as_object().map(|_| Reply::from_value(&reply.0));
        let (definition, context, inputs) = (&*self.0.definition, SkillContext::default(), Loose(inputs.0).fields());
        let subject = Subject { skill: &definition.name, inputs: &inputs, reply: reply.as_ref(), context: &context };
        let mut validation = Validation::default();
        // Only custom rules wait.
        Harness { builtin, custom: Vec::new() }.check(Some(definition), subject, &mut validation).now_or_never();
        let issues = validation.issues.into_iter();
        issues.map(|it| (it.rule.into(), it.severity == Severity::Error, it.message, it.path)).collect()
    }

    /// Without `store` it asks Python for its records, and without `model` for a model's turns.
    #[pyo3(signature = (inputs, context, store=None, model=None, seeded=None))]
    fn run(
        &self,
        py: Python<'_>,
        inputs: Loose,
        context: Context,
        store: Option<PyRef<'_, Store>>,
        model: Option<PyRef<'_, Model>>,
        seeded: Option<PyRef<'_, Seeded>>,
    ) -> PyResult<Job> {
        let (store, model) = (store.map(|store| store.clone()), model.map(|model| model.0.clone()));
        let mut tools = self.0.definition.dispatch().into_iter().flat_map(|dispatch| &dispatch.tools);
        let has_program = tools.any(|tool| matches!(tool, ToolRef::Executable(_)));
        let effort = if has_program || model.is_some() || store.as_ref().is_some_and(|store| store.is_on_disk) {
            Effort::Io(reactor(py)?)
        } else if matches!(self.0.definition.mode, Mode::Rule(_)) && inputs.0.weight() < crate::catalogue::SHORT_BYTES {
            Effort::Microseconds
        } else {
            Effort::Computation
        };
        let (skill, seeded) = (self.0.clone(), seeded.map(|seeded| seeded.0.clone()));
        Ok(Job::new(effort, |mailbox| {
            let storage = storage_of(store, &mailbox);
            Execution { mailbox, model, storage, seeded, context: context.0 }.run(skill, inputs.fields())
        }))
    }

    /// A call of a script's `_storage`, which reaches only the records of the context's user.
    fn serve(
        &self,
        py: Python<'_>,
        method: String,
        arguments: Exact,
        context: Context,
        store: Option<PyRef<'_, Store>>,
    ) -> PyResult<Job> {
        let (skill, store) = (self.0.clone(), store.map(|store| store.clone()));
        let is_on_disk = store.as_ref().is_some_and(|store| store.is_on_disk);
        let effort = if is_on_disk { Effort::Io(reactor(py)?) } else { Effort::Microseconds };
        Ok(Job::new(effort, |mailbox| async move {
            let (storage, records) = (storage_of(store, &mailbox), &skill.definition.records());
            let own = OwnRecords { storage: &*storage, records, user: &context.0.user_id };
            own.serve(&method, &arguments.0).await.map_err(PyOSError::new_err)
        }))
    }
}

/// Each one's name, whether it runs before the skill, and whether it is an error.
#[pyfunction]
pub fn builtin_rules() -> Vec<(&'static str, bool, bool)> {
    Builtin::ALL.map(|it| (it.name(), it.phase() == Phase::Before, it.severity() == Severity::Error)).into()
}

/// The keys of a definition's text, and its body. `path` is for the message of a `ValueError`.
#[pyfunction]
pub fn read_keys<'py>(py: Python<'py>, text: &[u8], path: &str) -> PyResult<(Bound<'py, PyAny>, String)> {
    let source = Source::from_bytes(text.to_vec());
    let keys = source.to_value().map_err(|(line, cause)| PyValueError::new_err(format!("{path}:{line}: {cause}")))?;
    Ok((to_python(py, &keys)?, source.body().to_owned()))
}

/// `parents` has the nearest first.
#[pyfunction]
pub fn inherit<'py>(py: Python<'py>, keys: Loose, parents: Vec<Loose>) -> PyResult<Bound<'py, PyAny>> {
    let source = |keys: &Loose| Arc::new(source_of(keys));
    let bundle = Bundle { source: source(&keys), parents: parents.iter().map(source).collect(), files: Vec::new() };
    to_python(py, &skillfile_kinds::Definition::new(bundle).keys())
}
