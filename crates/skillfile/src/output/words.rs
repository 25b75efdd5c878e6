//! Numbers and names as people read them.

use skillfile_lang::filter::iso_time;

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// In UTC, to the second.
pub fn time(unix_ms: i64) -> String {
    let iso = iso_time(unix_ms);
    let seconds = iso.as_ref().and_then(|iso| iso.split(['.', 'Z']).next());
    seconds.map_or_else(|| format!("{unix_ms} ms"), |seconds| format!("{seconds}Z"))
}

pub fn duration(ms: f64) -> String {
    if ms < 1000.0 { format!("{} ms", (ms * 10.0).round() / 10.0) } else { format!("{:.1} s", ms / 1000.0) }
}

/// The start of a long text.
pub fn clip(text: &str) -> String {
    const SHOWN: usize = 400;
    match &text[..text.floor_char_boundary(SHOWN)] {
        start if start.len() < text.len() => format!("{start}… ({} bytes in all)", text.len()),
        all => all.to_owned(),
    }
}
