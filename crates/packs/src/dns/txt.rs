//! A TXT record's text, and the quoted strings of RFC 1035 in which Cloudflare holds it.

const MAX_STRING: usize = 255;

pub(super) fn quote(text: &str) -> String {
    let (mut quoted, mut length) = (String::from('"'), 0);
    for letter in text.chars() {
        if length + letter.len_utf8() > MAX_STRING {
            quoted.push_str("\" \"");
            length = 0;
        }
        length += letter.len_utf8();
        match letter {
            '"' | '\\' => quoted.extend(['\\', letter]),
            _ if letter.is_ascii_control() => quoted.push_str(&format!("\\{:03}", u32::from(letter))),
            _ => quoted.push(letter),
        }
    }
    quoted + "\""
}

/// The strings joined, with nothing between them. Whatever is not wholly quoted strings is plain text already.
pub(super) fn unquote(content: &str) -> String {
    strings(content.trim().as_bytes()).map_or_else(|| content.to_owned(), |it| String::from_utf8_lossy(&it).into())
}

fn strings(content: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut text) = (content.strip_prefix(b"\"")?, Vec::new());
    loop {
        rest = match rest {
            [b'"'] => return Some(text),
            [b'"', after @ ..] => after.trim_ascii_start().strip_prefix(b"\"")?,
            [b'\\', a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', after @ ..] => {
                text.push(str::from_utf8(&[*a, *b, *c]).ok()?.parse().ok()?);
                after
            }
            [b'\\', byte, after @ ..] | [byte, after @ ..] => {
                text.push(*byte);
                after
            }
            [] => return None,
        };
    }
}
