use std::cell::RefCell;
use std::fmt;

/// Everything that is wrong with a configuration. It never holds the value of a secret.
#[derive(Debug, Clone)]
pub struct ConfigError {
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    /// `environment`, a file, or a file with a line number.
    pub place: String,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [only] = self.problems.as_slice() {
            return only.fmt(f);
        }
        write!(f, "{} problems in the configuration:", self.problems.len())?;
        self.problems.iter().try_for_each(|problem| write!(f, "\n  {problem}"))
    }
}

impl std::error::Error for ConfigError {}

/// Collects problems, so that reading can go on and report them all at once.
#[derive(Default)]
pub(crate) struct Problems(RefCell<Vec<Problem>>);

impl Problems {
    pub fn add(&self, place: impl fmt::Display, message: impl Into<String>) {
        self.0.borrow_mut().push(Problem { place: place.to_string(), message: message.into() });
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub fn to_error(&self) -> ConfigError {
        ConfigError { problems: self.0.take() }
    }
}

/// The candidate that `name` is probably a slip for. Case and separators do not count.
pub(crate) fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let letters = |text: &str| text.to_lowercase().replace("skillscript", "").replace(['_', '-'], "");
    let name = letters(name);
    let likeness = |candidate: String| {
        let part_of_it = name.len() > 3 && candidate.contains(&name);
        strsim::normalized_damerau_levenshtein(&name, &candidate).max(if part_of_it { 0.6 } else { 0.0 })
    };
    let scored = candidates.into_iter().map(|candidate| (likeness(letters(candidate)), candidate));
    scored.filter(|(score, _)| *score >= 0.6).min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, candidate)| candidate)
}

pub(crate) fn did_you_mean(suggestion: Option<&str>) -> String {
    suggestion.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// The end of a message about a word that is none of `choices`.
pub(crate) fn expected_one_of(word: &str, choices: &[&str]) -> String {
    match nearest(word, choices.iter().copied()) {
        None if !choices.is_empty() => format!("; expected `{}`", choices.join("`, `")),
        suggestion => did_you_mean(suggestion),
    }
}

/// `, not "VALUE"` for a short value. A long one or an assignment could be a secret in the wrong place.
pub(crate) fn not_this(value: &str) -> String {
    if value.len() <= 16 && !value.contains('=') { format!(", not {value:?}") } else { String::new() }
}
