//! Tool names that fit every vendor: `^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`.

use foldhash::HashSet;
use sha2::{Digest, Sha256};

use crate::value::Text;

const MAX_LENGTH: usize = 64;
const HASH_BYTES: usize = 4;

/// For each name, one that every vendor takes and that no other has. A name that is legal stays as it is.
///
/// `dns.find` becomes `dns__find`, and any other gets a hash of itself. So a name depends on the rest only when one of
/// them is spelt exactly as its result.
pub fn legal_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Text> {
    let names: Vec<&str> = names.into_iter().collect();
    let mut taken = HashSet::<Text>::default();
    let kept: Vec<bool> = names.iter().map(|&name| is_legal(name) && taken.insert(name.into())).collect();
    let choose = |(name, kept): (&str, bool)| {
        if kept {
            return name.into();
        }
        let mut candidates = undotted(name).into_iter().chain((0..).map(|attempt| hashed(name, attempt)));
        candidates.find(|candidate| taken.insert(candidate.clone())).unwrap_or_default()
    };
    names.into_iter().zip(kept).map(choose).collect()
}

fn is_legal(name: &str) -> bool {
    name.len() <= MAX_LENGTH && name.starts_with(may_begin) && name.chars().all(may_follow)
}

fn may_begin(c: char) -> bool {
    c.is_ascii_alphabetic() || c == '_'
}

fn may_follow(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// Only where it can be undone, so that no two names give the same.
fn undotted(name: &str) -> Option<Text> {
    let joined = name.replace('.', "__");
    (is_legal(&joined) && joined.replace("__", ".") == name).then(|| joined.into())
}

fn hashed(name: &str, attempt: u32) -> Text {
    let words: Vec<&str> = name.split(|c| !may_follow(c)).filter(|word| !word.is_empty()).collect();
    let mut stem = words.join("_");
    if !stem.starts_with(may_begin) {
        stem.insert_str(0, "tool_");
    }
    stem.truncate(MAX_LENGTH - 1 - 2 * HASH_BYTES);
    let hash = Sha256::new().chain_update(name).chain_update(attempt.to_le_bytes()).finalize();
    ecow::eco_format!("{}_{}", stem.trim_end_matches('_'), hex::encode(&hash[..HASH_BYTES]))
}
