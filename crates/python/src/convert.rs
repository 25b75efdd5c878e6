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
/// For a schema's check, in which what has no text of its own must not pass for a string.
pub struct Checked(pub Value);
/// A flat dict, whose other keys are the extras.
pub struct Context(pub SkillContext);

impl FromPyObject<'_, '_> for Loose {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        read(&object, Some("plain"), 0).map(Self)
    }
}

impl FromPyObject<'_, '_> for Exact {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        read(&object, None, 0).map(Self)
    }
}

impl FromPyObject<'_, '_> for Checked {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        read(&object, Some("for_schema"), 0).map(Self)
    }
}

impl FromPyObject<'_, '_> for Context {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        // With the surrogate replaced, two users would be one.
        if let Ok(user) = object.get_item("user_id")
            && user.cast::<PyString>().is_ok_and(|text| text.to_str().is_err())
        {
            return Err(PyValueError::new_err(format!("user_id {} holds a lone surrogate", user.repr()?)));
        }
        let fields = object.extract::<Loose>()?;
        let [user_id, locale, timezone] = ["user_id", "locale", "timezone"].map(|key| fields.text(key));
        Ok(Self(SkillContext { user_id, locale, timezone, extras: fields.fields() }))
    }
}

impl Loose {
    pub fn fields(&self) -> Map {
        self.0.as_object().cloned().unwrap_or_default()
    }

    pub fn text(&self, key: &str) -> Text {
        self.0.get(key).filter(|value| **value != Value::Null).map(Value::to_text).unwrap_or_default()
    }
}

/// `stand_in` names the function of `skillfile._values` that replaces what JSON has no form for.
fn read(object: &Bound<'_, PyAny>, stand_in: Option<&str>, depth: usize) -> PyResult<Value> {
    let (inner, is_exact) = (|item: Bound<'_, PyAny>| read(&item, stand_in, depth + 1), stand_in.is_none());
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
        let fields = dict.copy()?.iter().map(field).collect::<PyResult<Map>>()?;
        if is_exact && fields.len() < dict.len() {
            return Err(PyValueError::new_err(format!("two of the keys {} are one in JSON", dict.keys().repr()?)));
        }
        Ok(fields.into())
    } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        object.try_iter()?.map(|item| inner(item?)).collect::<PyResult<Vec<_>>>().map(Value::list)
    } else if let Some(function) = stand_in {
        inner(object.py().import("skillfile._values")?.call_method1(function, (object,))?)
    } else {
        Err(PyTypeError::new_err(format!("JSON has no form for {}", object.repr()?)))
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
