//! Text from skills, tools and agents, with what would steer a terminal or fool a reader spelt as `<U+001B>`.

/// For a cell or a one-line message.
pub fn line(text: &str) -> String {
    spell_out(&text.replace(['\n', '\t'], " "), steers)
}

/// Keeps line ends and tabs.
pub fn lines(text: &str) -> String {
    spell_out(&text.replace("\r\n", "\n"), |letter| steers(letter) && !matches!(letter, '\n' | '\t'))
}

/// For a line that a person is about to approve, in which nothing may be hidden.
pub fn exact(text: &str) -> String {
    spell_out(text, |letter| letter != '\t' && (steers(letter) || is_invisible(letter)))
}

fn spell_out(text: &str, is_hidden: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        match is_hidden(letter) {
            true => shown += &format!("<U+{:04X}>", u32::from(letter)),
            false => shown.push(letter),
        }
    }
    shown
}

/// Control codes, line separators, and what changes the direction of text.
fn steers(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Unicode's default-ignorable code points, and what passes for a space.
fn is_invisible(letter: char) -> bool {
    (letter.is_whitespace() && letter != ' ')
        || matches!(u32::from(letter),
            0xAD | 0x34F | 0x61C | 0x115F..=0x1160 | 0x17B4..=0x17B5 | 0x180B..=0x180F | 0x200B..=0x200F
            | 0x2060..=0x206F | 0x2800 | 0x3164 | 0xFE00..=0xFE0F | 0xFEFF | 0xFFA0 | 0xFFF0..=0xFFFB
            | 0x1BCA0..=0x1BCA3 | 0x1D173..=0x1D17A | 0xE0000..=0xE0FFF)
}
