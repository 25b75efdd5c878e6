//! Domain names in one spelling: lower case, Punycode and no final dot.

use crate::{PackError, Result};

const MAX_NAME: usize = 253;
const MAX_LABEL: usize = 63;
/// Top-level names that are set aside, and so are not on the Public Suffix List.
const RESERVED: [&str; 6] = ["example", "internal", "invalid", "local", "localhost", "test"];

pub(crate) fn canonical(text: &str) -> Result<String> {
    read(text).map(|(name, _)| name)
}

/// The name, and whether it was written with a final dot. Its first label may be `*`.
pub(crate) fn read(text: &str) -> Result<(String, bool)> {
    let is_label = |label: &str| {
        (1..=MAX_LABEL).contains(&label.len()) && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
    };
    let ascii = idna::domain_to_ascii(text.trim()).unwrap_or_default();
    let name = ascii.strip_suffix('.').unwrap_or(&ascii);
    if name.len() <= MAX_NAME && name.split('.').enumerate().all(|(at, it)| is_label(it) || (at, it) == (0, "*")) {
        Ok((name.to_owned(), name.len() < ascii.len()))
    } else {
        Err(PackError::unsent(format!("`{:.MAX_NAME$}` is not a domain name", text.escape_debug().to_string())))
    }
}

/// By whole labels, and true of `parent` itself.
pub(crate) fn is_within(name: &str, parent: &str) -> bool {
    name.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

pub(crate) fn last_label(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

pub(crate) fn ends_in_top_level_domain(name: &str) -> bool {
    RESERVED.contains(&last_label(name)) || psl::suffix(name.as_bytes()).is_some_and(|suffix| suffix.is_known())
}

/// The part of a name that a registry holds: `example.co.uk` of `www.example.co.uk`, and `github.io` of `a.github.io`.
pub(crate) fn registered(name: &str) -> Option<&str> {
    let mut rest = name;
    while psl::suffix(rest.as_bytes())?.typ() == Some(psl::Type::Private) {
        let parent = rest.split_once('.')?.1;
        if psl::suffix(parent.as_bytes()).is_some_and(|it| it.typ() != Some(psl::Type::Private) && it == parent) {
            return Some(rest);
        }
        rest = parent;
    }
    psl::domain_str(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_registered_part_follows_the_registries_suffixes_only() {
        for (name, expected) in [
            ("a.b.example.com", Some("example.com")),
            ("www.example.co.uk", Some("example.co.uk")),
            ("a.b.github.io", Some("github.io")),
            ("github.io", Some("github.io")),
            ("bucket.s3.amazonaws.com", Some("amazonaws.com")),
            ("www.shop.test", Some("shop.test")),
            ("co.uk", None),
            ("com", None),
        ] {
            assert_eq!(registered(name), expected, "{name}");
        }
    }
}
