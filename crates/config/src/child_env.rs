//! The environment of commands and stdio connectors: a minimal base, plus what the operator lists.

use std::collections::BTreeMap;

use crate::context::Context;
use crate::layers::Layers;
use crate::resolve::{APPROVAL_PASSCODE, AUTH_TOKEN, DATABASE_URL, EVENT_TOKEN};
use crate::syntax::{Parsed, is_variable_name};
use crate::variables::SECRET_PREFIX;

const BASE: &[&str] = &["PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "TZ", "TMPDIR"];
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

pub(crate) fn read(layers: &Layers, context: &Context) -> Vec<(String, String)> {
    let listed = layers.list("SKILLSCRIPT_CHILD_ENV", None, |name, _| inheritable(name));
    let inherited = |name: &&str| BASE.contains(name) || name.starts_with("LC_") || listed.iter().any(|n| n == name);
    let mut env = BTreeMap::from([("PATH".to_owned(), DEFAULT_PATH.to_owned())]);
    env.extend(context.variables.names().filter(inherited).filter_map(|name| inherit(name, context)));
    env.into_iter().collect()
}

/// The variable, if it has a value. A credential in it is noted for scrubbing.
pub(crate) fn inherit(name: &str, context: &Context) -> Option<(String, String)> {
    let value = context.variables.get(name)?;
    context.credentials.borrow_mut().consider(name, name, value);
    Some((name.to_owned(), value.to_owned()))
}

pub(crate) fn inheritable(name: &str) -> Parsed<String> {
    if !is_variable_name(name) {
        Err("must be the name of a variable, with no value or wildcard".to_owned())
    } else if name.starts_with(SECRET_PREFIX)
        || [APPROVAL_PASSCODE, AUTH_TOKEN, DATABASE_URL, EVENT_TOKEN].contains(&name)
    {
        Err(format!("is `{name}`, but commands never inherit Skillfile's secrets and tokens"))
    } else {
        Ok(name.to_owned())
    }
}
