//! Follows a path into a result. Where the model chose among several things on the way, the skill checks its own choice.

use skillfile_lang::{Text, Value};

use super::arguments::leaves;
use super::names::is_small;
use super::results::{self, Source, follow};
use super::script::Writer;
use super::text::{escaped, joined};
use super::words::{folded, occurrences};

/// Fields that say what sort of thing an item is. What was done to one sort may ruin another.
const SORTS: [&str; 2] = ["type", "kind"];

/// A field that the request gives the value of.
struct Test<'a> {
    keys: Vec<Text>,
    value: &'a Value,
    /// As `|where` takes it.
    spelt: String,
}

impl<'a> Writer<'a> {
    pub(super) fn reference(&mut self, name: &str, value: &Value, source: &Source<'a>) -> String {
        let (keys, from) = (source.path.keys(), self.calls[source.call].tool.as_str());
        self.checked = Some(source.call);
        // The last item that was picked, and how many keys lead to it.
        let mut item: Option<(String, usize)> = None;
        let spelt = |writer: &Self, item: &Option<(String, usize)>, depth: usize| match item {
            Some((item, start)) => joined(item, &keys[*start..depth]),
            None => writer.spelt(source.call, &keys[..depth]),
        };
        for (depth, (owner, key)) in source.path.steps.iter().enumerate() {
            let (place, rest) = (spelt(self, &item, depth), &keys[depth + 1..]);
            match (owner, key.parse()) {
                (Value::List(list), Ok(index)) => {
                    item = Some((self.pick(name, from, place, list.items(), index, rest), depth + 1));
                }
                _ => self.check_key(name, &place, owner, key, rest),
            }
        }
        let reference = spelt(self, &item, keys.len());
        if let (Some(field), None, false) = (keys.last(), &item, value.is_blank()) {
            let result = format!("RESULT_{}", source.call + 1);
            self.stop_if(
                &format!("${{{reference}|fallback:\"\"}} == \"\""),
                &format!("{from} gave no {field}: ${{{result}.message|fallback:\"${{{result}}}\"}}"),
            );
        }
        self.checked = None;
        reference
    }

    /// An object whose fields are alike is a list by another name.
    fn check_key(&mut self, name: &str, place: &str, owner: &Value, key: &Text, rest: &[Text]) {
        let tool = self.tool();
        if let Some(slot) = self.slots.iter().find(|slot| folded(&slot.value.to_text()) == folded(key)) {
            let input = slot.name.clone();
            self.flag(format!("{name} of {tool} is from the field {key} of {place}. A field cannot follow the input {input}, so the skill stops at any other value."));
            return self.stop_if(
                &format!("${{{input}|lower}} != \"{}\"", key.to_lowercase()),
                &format!("this skill serves only {input}={key}, not ${{{input}}}"),
            );
        }
        let alike = owner.as_object().into_iter().flatten().filter(|(_, it)| follow(it, rest).is_some()).count();
        if !rest.is_empty() && alike > 1 && occurrences(self.request, key).is_empty() {
            self.flag(format!("{name} of {tool} is from {key}, one of {alike} like fields of {place}. The model chose that one, and the skill always takes it."));
        }
    }

    /// The variable that holds the item. `rest` leads from it to the argument.
    fn pick(&mut self, name: &str, from: &str, list: String, items: &[Value], index: usize, rest: &[Text]) -> String {
        let known = self.picks.iter().position(|it| it.0 == list && it.1 == index);
        let number = known.unwrap_or(self.picks.len()) + 1;
        let (item, matches) = (format!("ITEM_{number}"), format!("MATCHES_{number}"));
        let (None, Some(chosen)) = (known, items.get(index)) else { return item };
        let tests = self.tests(chosen);
        let passes = |item: &&Value| tests.iter().all(|test| follow(item, &test.keys) == Some(test.value));
        let (position, count) = (items[..index].iter().filter(passes).count(), items.iter().filter(passes).count());
        let spelt: Vec<_> = tests.iter().map(|test| test.spelt.as_str()).collect();
        let with = if spelt.is_empty() { String::new() } else { format!(" with {}", spelt.join(" and ")) };
        let filters: String = spelt.iter().map(|test| format!("|where:\"{test}\"")).collect();

        let is_exact = !tests.is_empty() || self.takes_all(items, rest);
        let (tool, ordinal) = (self.tool(), position + 1);
        self.flag(match (is_exact, count) {
            (true, 1) => format!("{name} of {tool} is from an item of {list} that the model chose. The skill takes the only item{with}, and stops if there are none or several."),
            (true, _) => format!("{name} of {tool} is from item {ordinal} of the {count}{with} in {list}. The model chose that one; the skill goes by position, and stops unless there are {count}."),
            (false, _) => format!("{name} of {tool} is from item {ordinal} of the {count} in {list}. The model chose that one; the skill takes whichever is there."),
        });
        self.line(&format!("$set {matches} = ${{{list}|fallback:\"[]\"{filters}}}"));
        let (wrong, needed) = if is_exact {
            (format!("!= {count}"), count.to_string())
        } else {
            (format!("< {ordinal}"), format!("at least {ordinal}"))
        };
        self.stop_if(
            &format!("${{{matches}|length}} {wrong}"),
            &format!("${{{matches}|length}} items{with} came from {from}, and this skill needs {needed}"),
        );
        self.line(&format!("$set {item} = ${{{matches}.{position}}}"));
        for field in SORTS.into_iter().filter(|field| tests.iter().all(|test| test.keys != [*field])) {
            if let Some(sort) = chosen.get(field).and_then(Value::as_str).and_then(escaped) {
                self.stop_if(
                    &format!("${{{item}.{field}}} != \"{sort}\""),
                    &format!(
                        "the item{with} has {field} ${{{item}.{field}|fallback:\"none\"}}, and this skill is for {sort}"
                    ),
                );
            }
        }
        self.picks.push((list, index));
        item
    }

    fn tests<'v>(&self, item: &'v Value) -> Vec<Test<'v>> {
        let test = |(path, value): (results::Path<'v>, &'v Value)| {
            let (keys, text) = (path.keys(), Some(value).filter(|it| results::is_scalar(it))?.to_text());
            let field = keys.last()?;
            // A small value must be the input that is named after this field, and not one that it equals by chance.
            let is_own = || self.slots.iter().any(|it| it.name == field.as_str() && it.value.to_text() == text);
            let (template, is_sure) = self.compose(&text, false).filter(|_| !is_small(value) || is_own())?;
            let is_requested = is_sure || (template.contains("${") && !occurrences(self.request, &text).is_empty());
            let spelt = format!("{}={template}", keys.join("."));
            is_requested.then_some(Test { keys, value, spelt })
        };
        results::fields(item).into_iter().filter_map(test).collect()
    }

    /// The agent passed every item to this tool, so a longer list would be left half done.
    fn takes_all(&self, items: &[Value], rest: &[Text]) -> bool {
        let calls = self.calls.iter().filter(|call| call.tool == self.tool());
        let passed: Vec<_> = calls.flat_map(|call| leaves(&call.arguments)).map(|it| it.1.to_text()).collect();
        items.len() == 1 || items.iter().all(|item| follow(item, rest).is_some_and(|it| passed.contains(&it.to_text())))
    }
}
