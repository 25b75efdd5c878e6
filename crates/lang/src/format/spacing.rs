//! The spaces inside one line.

use std::collections::BTreeMap;

const OPERATORS: [&str; 7] = ["->", "==", "!=", "<=", ">=", "<", ">"];
const PUNCTUATION: &str = "()[]{},:=";

/// `name: a b`, `else:` or `default: name`.
pub(super) fn label(line: &str) -> String {
    let (code, comment) = line.find(" #").map_or((line, ""), |at| line.split_at(line[..at].trim_end().len()));
    let Some((name, rest)) = code.split_once(':') else { return line.to_owned() };
    [format!("{}:", name.trim_end())]
        .into_iter()
        .chain(rest.split_whitespace().map(Into::into))
        .collect::<Vec<_>>()
        .join(" ")
        + comment
}

/// Without its margin, and without the spaces at its end unless a string goes on there.
pub(super) fn trimmed<'a>(line: &'a str, start: usize, values: &BTreeMap<usize, usize>) -> &'a str {
    let end = start + line.len();
    let goes_on = values
        .range(start..end)
        .next_back()
        .is_some_and(|(at, until)| *until > end && line[at - start..].starts_with('"'));
    if goes_on { line.trim_start() } else { line.trim() }
}

/// The first line of an op, which starts at the offset `start`. `values` are copied as they are.
pub(super) fn op(line: &str, start: usize, values: &BTreeMap<usize, usize>) -> String {
    let code = trimmed(line, start, values);
    let start = start + line.len() - line.trim_start().len();
    if code.starts_with("needs") || (code.starts_with("$append") && code.contains('<')) {
        return code.to_owned();
    }
    let (mut out, mut at, mut count) = (String::new(), 0, 0);
    let mut previous = Token::Word("");
    while let Some(rest) = Some(code[at..].trim_start()).filter(|rest| !rest.is_empty()) {
        let (gap, here) = (&code[at..code.len() - rest.len()], code.len() - rest.len());
        let until = |stop: &dyn Fn(char) -> bool| {
            rest.char_indices().skip(1).find(|it| stop(it.1)).map_or(rest.len(), |it| it.0)
        };
        let token = match (
            values.get(&(start + here)).filter(|end| **end > start + here),
            OPERATORS.iter().find(|it| rest.starts_with(**it)),
        ) {
            (Some(end), _) => Token::Word(&rest[..(end - start - here).min(rest.len())]),
            _ if rest.starts_with('#') => return out + gap + rest,
            // A tool's name may hold punctuation.
            _ if count == 1 && previous == Token::Word("$") => Token::Word(&rest[..until(&char::is_whitespace)]),
            _ if rest.starts_with(['"', '\'']) => {
                Token::Word(&rest[..(until(&|it| rest.starts_with(it)) + 1).min(rest.len())])
            }
            (_, Some(operator)) => Token::Operator(operator),
            _ if rest.starts_with('=') && count == 2 && code.starts_with("$set") => Token::Operator("="),
            _ if rest.starts_with(|it| PUNCTUATION.contains(it)) => Token::Mark(&rest[..1]),
            _ => {
                let word =
                    &rest[..until(&|it| it.is_whitespace() || PUNCTUATION.contains(it) || "<>!#\"'$".contains(it))];
                Token::Word(
                    word.strip_suffix('-')
                        .filter(|it| !it.is_empty() && rest[word.len()..].starts_with('>'))
                        .unwrap_or(word),
                )
            }
        };
        let is_spaced = match (previous, token) {
            _ if count == 0 => false,
            (Token::Mark("(" | "[" | "{" | "="), _) | (_, Token::Mark(")" | "]" | "}" | "," | ":" | "=")) => false,
            (Token::Word(name), Token::Mark("(")) => count > 1 || matches!(name, "if" | "elif"),
            _ => true,
        };
        let (Token::Word(text) | Token::Operator(text) | Token::Mark(text)) = token;
        out.extend([if is_spaced { " " } else { "" }, text]);
        (previous, at, count) = (token, here + text.len(), count + 1);
    }
    out
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    /// It has a space on each side.
    Operator(&'a str),
    Mark(&'a str),
}
