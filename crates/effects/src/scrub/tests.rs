use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;

use super::*;

/// The markers are `<0>`, `<1>` and so on.
fn scrub(values: &[&str], text: &str) -> String {
    Scrubber::new(values.iter().enumerate().map(|(n, value)| (format!("<{n}>"), (*value).into()))).scrub(text).into()
}

fn url_encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn json(text: &str) -> String {
    serde_json::to_string(text).unwrap()
}

fn wrapped(text: &str, line_break: &str) -> String {
    text.as_bytes().chunks(76).map(String::from_utf8_lossy).collect::<Vec<_>>().join(line_break)
}

#[test]
fn finds_every_common_spelling() {
    let secret = "p/é \"+~😀<";
    for spelling in [
        secret,
        "p%2F%C3%A9%20%22%2B~%F0%9F%98%80%3C",
        "p%2f%c3%a9+%22%2b%7e%f0%9f%98%80%3c",
        "p/%C3%A9%20%22+~%F0%9F%98%80%3C",
        r#"p/é \"+~😀<"#,
        r#"p\/\u00e9 \"+~\ud83d\ude00<"#,
        r"p/\u00E9 \u0022\u002B~\uD83D\uDE00\u003C",
        r#"p/é \\\"+~😀<"#,
        &url_encoded(&url_encoded(secret)),
        &STANDARD.encode(secret),
        &URL_SAFE_NO_PAD.encode(secret),
        &url_encoded(&STANDARD.encode(secret)),
    ] {
        let expected = "5% \\n\n<0>\r\n%41 \\";
        assert_eq!(scrub(&[secret], &expected.replace("<0>", spelling)), expected, "{spelling}");
    }
}

#[test]
fn finds_base64_at_each_alignment() {
    for (user, rest) in [("ab", "YWI6"), ("abc", "YWJjO"), ("user", "dXNlcj")] {
        let header = format!("Basic {}.", STANDARD.encode(format!("{user}:plum-4471-otter")));
        assert_eq!(scrub(&["plum-4471-otter"], &header), format!("Basic {rest}<0>."));
    }
}

#[test]
fn finds_wrapped_base64_also_inside_json() {
    let secret = "0123456789-abcdefghij".repeat(9);
    for line_break in ["\n", "\r\n"] {
        let text = format!("key:\n{}\n", wrapped(&STANDARD.encode(&secret), line_break));
        assert_eq!(scrub(&[&secret], &text), "key:\n<0>\n");
        assert_eq!(scrub(&[&secret], &json(&text)), json("key:\n<0>\n"));
    }
}

#[test]
fn white_space_around_a_value_and_its_line_endings_do_not_matter() {
    assert_eq!(scrub(&[" token-1\r\n"], "a=token-1;"), "a=<0>;");
    assert_eq!(scrub(&["first\r\nsecond\r\n"], "first\nsecond\n"), "<0>\n");
}

#[test]
fn overlaps_leave_no_part_of_any_secret() {
    assert_eq!(scrub(&["plum", "plum-4471-otter", "4471"], "plum-4471-otter plum"), "<1> <0>");
    assert_eq!(scrub(&["abcdef", "defghi"], "abcdefghi"), "<0><1>");
    assert_eq!(scrub(&["abab"], "ababab abab"), "<0> <0>");
}

#[test]
fn a_very_short_value_is_replaced_only_as_a_word() {
    assert_eq!(scrub(&["42"], "pin=42, 1420, NDI="), "pin=<0>, 1420, <0>=");
}

#[test]
fn scrubbing_twice_leaves_markers_whole() {
    let scrubber = Scrubber::new([("{{secret.DOOR}}".to_owned(), "secret".into())]);
    assert_eq!(scrubber.scrub(&scrubber.scrub("a secret")), "a {{secret.DOOR}}");
}

#[test]
fn clean_text_is_not_copied_and_other_bytes_survive() {
    assert!(Scrubber::new([("<0>".to_owned(), "".into()), ("<1>".to_owned(), " \n".into())]).is_empty());
    let scrubber = Scrubber::new([("<0>".to_owned(), "otter".into())]);
    assert!(matches!(scrubber.scrub("50%25 \\u12 \\ud83d\n"), Cow::Borrowed(_)));
    assert_eq!(scrubber.scrub_bytes(b"\xffotter\xfe").as_ref(), b"\xff<0>\xfe");
}

proptest! {
    #[test]
    fn only_the_secret_is_replaced(secret in "K[ -~é中😀\n]{8,90}K", around in "[ \n%\\\\\"é中0-9]{0,20}") {
        let text = format!("{around} {secret} {around}");
        let clean = format!("{around} <0> {around}");
        prop_assert_eq!(&scrub(&[&secret], &text), &clean);
        prop_assert_eq!(scrub(&[&secret], &json(&text)), json(&clean));
        prop_assert_eq!(scrub(&[&secret], &url_encoded(&text)), url_encoded(&clean).replace("%3C0%3E", "<0>"));

        let scrubbed = scrub(&[&secret], &wrapped(&STANDARD.encode(&text), "\n"));
        let (before, _) = scrubbed.split_once("<0>").unwrap();
        prop_assert_eq!(before.replace('\n', "").len(), (around.len() + 1) * 8 / 6);
    }
}
