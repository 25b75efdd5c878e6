//! Reads one setting through the layers: process environment, `.env`, config file. Every layer is checked,
//! and the first that has a value wins.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use secrecy::SecretString;

use crate::context::Context;
use crate::error::{did_you_mean, nearest, not_this};
use crate::json::{Node, Scope};
use crate::paths::Base;
use crate::syntax::{Parsed, is_variable_name};
use crate::variables::{self, Origin, PREFIX, SECRET_PREFIX};

pub(crate) struct Layers<'a> {
    context: &'a Context,
    /// The variables asked for so far. Any other with our prefix is a mistake.
    known: RefCell<Vec<&'static str>>,
}

impl<'a> Layers<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, known: RefCell::new(vec![variables::HOME]) }
    }

    pub fn value<T>(&self, name: &'static str, key: Option<&Node>, parse: impl Fn(&str) -> Parsed<T>) -> Option<T> {
        let variable = self.variable(name, |text, _| parse(text).map_err(|complaint| complaint + &not_this(text)));
        variable.or(key.and_then(|node| node.scalar(&parse)))
    }

    pub fn path(&self, name: &'static str) -> Option<PathBuf> {
        self.variable(name, |text, base| self.context.path(text, base))
    }

    pub fn list<T>(&self, name: &'static str, key: Option<&Node>, parse: impl Fn(&str, Base) -> Parsed<T>) -> Vec<T> {
        let variable = self.variable(name, |text, base| {
            let items = text.split(',').map(str::trim).filter(|item| !item.is_empty()).zip(1..);
            items.map(|(item, n)| parse(item, base).map_err(|complaint| format!("item {n} {complaint}"))).collect()
        });
        let item = |node: &Node| node.parsed(&Scope::new(), |text| parse(text, Base::Home(&self.context.home)));
        variable.or(key.and_then(|node| node.list(item))).unwrap_or_default()
    }

    pub fn secret(&self, name: &'static str) -> Option<SecretString> {
        self.known.borrow_mut().push(name);
        self.context.variables.get(name).map(SecretString::from)
    }

    /// The values of `SKILLSCRIPT_SECRET_<NAME>`, by NAME.
    pub fn skill_secrets(&self) -> BTreeMap<String, SecretString> {
        let variables = &self.context.variables;
        variables
            .names()
            .filter_map(|name| Some((secret_name(name)?.to_owned(), variables.get(name)?.into())))
            .collect()
    }

    /// Call it after every setting was read.
    pub fn reject_unknown(&self) {
        let known = self.known.borrow();
        let unknown = |name: &&str| is_ours(name) && !known.contains(name) && secret_name(name).is_none();
        for name in self.context.variables.names().filter(unknown) {
            let as_secret = name.splitn(3, '_').nth(2).filter(|rest| is_variable_name(rest));
            let as_secret = as_secret.map(|rest| format!("{SECRET_PREFIX}{rest}"));
            let looks_secret = name.split('_').nth(1).is_some_and(|word| nearest(word, ["SECRET"]).is_some());
            let suggestion = nearest(name, known.iter().copied()).or(as_secret.as_deref().filter(|_| looks_secret));
            for (_, origin) in self.context.variables.assignments(name) {
                self.context
                    .problems
                    .add(origin, format!("`{name}` is not a known setting{}", did_you_mean(suggestion)));
            }
        }
    }

    fn variable<T>(&self, name: &'static str, parse: impl Fn(&str, Base) -> Parsed<T>) -> Option<T> {
        self.known.borrow_mut().push(name);
        let mut winner = None;
        for (text, origin) in self.context.variables.assignments(name).filter(|(text, _)| !text.trim().is_empty()) {
            let parsed = match origin {
                Origin::Environment => parse(text.trim(), Base::WorkingDirectory),
                Origin::Dotenv(..) if text.contains(" #") || text.contains("\t#") => {
                    Err("is followed by a comment; put comments on their own line".to_owned())
                }
                Origin::Dotenv(..) => parse(text.trim(), Base::Home(&self.context.home)),
            };
            match parsed {
                Ok(value) => winner = winner.or(Some(value)),
                Err(complaint) => self.context.problems.add(origin, format!("`{name}` {complaint}")),
            }
        }
        winner
    }
}

/// In any case, so that `skillscript_port` is reported rather than ignored.
pub(crate) fn is_ours(name: &str) -> bool {
    name.get(..PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(PREFIX))
}

fn secret_name(variable: &str) -> Option<&str> {
    variable.strip_prefix(SECRET_PREFIX).filter(|name| is_variable_name(name))
}
