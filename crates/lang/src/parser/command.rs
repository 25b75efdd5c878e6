//! Splits `shell(command="…")` into words. Only the author's text is split, so a value stays inside its word.

use super::{Parsed, malformed};
use crate::filter::Filter;
use crate::tree::{Part, Template};

pub(super) fn split(command: Template) -> Parsed<Vec<Template>> {
    let span = command.span;
    let blank = || Template { parts: Vec::new(), span };
    let mut words = Vec::new();
    let mut word: Option<Template> = None;
    let mut quote = None;
    for mut part in command.parts {
        let Part::Text(text) = &part else {
            // No shell will take the quotes off again.
            if let Part::Ref(reference) = &mut part {
                reference.filters.pop_if(|call| call.filter == Some(Filter::Shell));
            }
            word.get_or_insert_with(blank).parts.push(part);
            continue;
        };
        for letter in text.chars() {
            if quote.is_none() && letter.is_whitespace() {
                words.extend(word.take());
                continue;
            }
            let word = word.get_or_insert_with(blank);
            match (quote, letter) {
                (None, '"' | '\'') => quote = Some(letter),
                (Some(open), _) if open == letter => quote = None,
                _ => word.push_text(letter.encode_utf8(&mut [0; 4])),
            }
        }
    }
    if let Some(quote) = quote {
        let remedy = r#"Close it, or give each argument by itself: `shell(argv=["echo", "it's"])`."#;
        return malformed(span, format!("this command opens a `{quote}` and does not close it"), remedy);
    }
    words.extend(word);
    Ok(words)
}
