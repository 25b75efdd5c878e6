//! `KEY=value` lines. A value is literal: `$`, `#` and `\` mean nothing in it, so any secret arrives unchanged.

use std::collections::BTreeMap;

use crate::error::Problems;
use crate::syntax::is_variable_name;
use crate::text_file::TextFile;

pub(crate) struct Assignment {
    pub value: String,
    pub line: usize,
}

pub(crate) fn parse(file: &TextFile, problems: &Problems) -> BTreeMap<String, Assignment> {
    let mut assignments = BTreeMap::<String, Assignment>::new();
    for (text, line) in file.text.lines().flat_map(|text| text.split('\r')).map(str::trim).zip(1..) {
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        let report = |message: &str| problems.add(format_args!("{}:{line}", file.path.display()), message);
        // The line is not quoted back: it may be part of a secret.
        let Some((name, value)) = split(text) else {
            report("expected `NAME=value` on one line, with a name of letters, digits and `_`");
            continue;
        };
        match assignments.get(name) {
            Some(first) if first.value != value => {
                report(&format!("`{name}` is already set on line {}; set it once, with commas in a list", first.line))
            }
            _ => _ = assignments.insert(name.to_owned(), Assignment { value: value.to_owned(), line }),
        }
    }
    assignments
}

fn split(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    let (name, value) = (name.trim(), value.trim());
    let name = name.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t'])).unwrap_or(name).trim();
    let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    is_variable_name(name).then_some((name, unquoted.unwrap_or(value)))
}
