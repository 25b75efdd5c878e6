//! Python's values and ours.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use skillfile_lang::body::SkillContext;
use skillfile_lang::value::Number;
use skillfile_lang::{Map, Text, Value, limits};

/// What JSON has no form for is described, as a date is by its text.
pub struct Loose(pub Value);
/// What JSON has no form for is refused, since it would not come back as it was.
pub struct Exact(pub Value);

impl FromPyObject<'_, '_> for Loose {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        read(&object, false, 0).map(Self)
    }
}

impl FromPyObject<'_, '_> for Exact {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        read(&object, true, 0).map(Self)
    }
}

impl Loose {
    pub fn fields(&self) -> Map {
        self.0.as_object().cloned().unwrap_or_default()
    }

    pub fn text(&self, key: &str) -> Text {
        self.0.get(key).filter(|value| **value != Value::Null).map(Value::to_text).unwrap_or_default()
    }

    /// Of a flat dict, whose other keys are the extras.
    pub fn context(&self) -> SkillContext {
        let [user_id, locale, timezone] = ["user_id", "locale", "timezone"].map(|key| self.text(key));
        SkillContext { user_id, locale, timezone, extras: self.fields() }
    }
}

fn read(object: &Bound<'_, PyAny>, is_exact: bool, depth: usize) -> PyResult<Value> {
    let inner = |item: Bound<'_, PyAny>| read(&item, is_exact, depth + 1);
    if let Ok(text) = object.cast::<PyString>() {
        Ok(if is_exact { text.to_str()?.into() } else { (&*text.to_string_lossy()).into() })
    } else if object.is_none() {
        Ok(Value::Null)
    } else if let Ok(flag) = object.cast::<PyBool>() {
        Ok(flag.is_true().into())
    } else if object.is_instance_of::<PyInt>() {
        let big = |_| Ok(Value::Number(Number::Big(object.call_method0("__int__")?.str()?.to_str()?.into())));
        object.extract::<i64>().map(Value::from).or_else(big)
    } else if let Some(float) = object.cast::<PyFloat>().ok().map(|it| it.value()).filter(|it| it.is_finite()) {
        Ok(Value::Number(Number::Float(float)))
    } else if depth >= limits::VALUE_NESTING {
        Err(PyValueError::new_err(format!("a value holds itself, or is nested over {} deep", limits::VALUE_NESTING)))
    } else if let Ok(dict) = object.cast::<PyDict>() {
        // A copy, since describing an item runs Python code, which may change the dict.
        let field = |(key, item)| Ok((inner(key)?.to_text(), inner(item)?));
        dict.copy()?.iter().map(field).collect::<PyResult<Map>>().map(Value::from)
    } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        object.try_iter()?.map(|item| inner(item?)).collect::<PyResult<Vec<_>>>().map(Value::list)
    } else if is_exact {
        Err(PyTypeError::new_err(format!("JSON has no form for {}", object.repr()?)))
    } else {
        inner(object.py().import("skillfile._values")?.call_method1("plain", (object,))?)
    }
}

pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Number(Number::Int(int)) => int.into_bound_py_any(py),
        Value::Number(Number::Float(float)) => float.into_bound_py_any(py),
        Value::Number(Number::Big(digits)) => py.get_type::<PyInt>().call1((digits.as_str(),)),
        Value::Text(text) | Value::Unknown(text) => text.as_str().into_bound_py_any(py),
        Value::List(list) => {
            let items = list.items().iter().map(|item| to_python(py, item)).collect::<PyResult<Vec<_>>>()?;
            PyList::new(py, items).map(Bound::into_any)
        }
        Value::Object(object) => {
            let dict = PyDict::new(py);
            object.fields().iter().try_for_each(|(key, item)| dict.set_item(key.as_str(), to_python(py, item)?))?;
            Ok(dict.into_any())
        }
    }
}
