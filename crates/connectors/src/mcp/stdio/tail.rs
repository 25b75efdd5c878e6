//! The last things a server printed, kept to explain its failures.

const KEPT_BYTES: usize = 2048;

#[derive(Default)]
pub(super) struct Tail {
    bytes: Vec<u8>,
    is_cut: bool,
}

impl Tail {
    pub fn push(&mut self, output: &[u8]) {
        self.is_cut |= self.bytes.len() + output.len() > KEPT_BYTES;
        self.bytes.extend(output.rchunks(KEPT_BYTES).next().unwrap_or_default());
        self.bytes.drain(..self.bytes.len().saturating_sub(KEPT_BYTES));
    }

    /// A suffix for an error message; empty if the server printed nothing.
    pub fn quote(&self) -> String {
        let text = String::from_utf8_lossy(&self.bytes);
        // The cut may have split a credential, whose remainder redaction would not recognise.
        let whole_words = if self.is_cut { text.trim_start_matches(|c: char| !c.is_whitespace()) } else { &text };
        match whole_words.trim() {
            "" => String::new(),
            words => format!("; it last printed: {words}"),
        }
    }
}
