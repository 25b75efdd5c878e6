//! Which words of a request are negated, in English, Spanish and Chinese.
//!
//! "Don't delete my account" refuses its whole clause. "My card is not working" and "I can't find my parcel" ask for
//! help with the card and the parcel, so there a negation reaches only the word that follows it.

use crate::clause::{is_contrast, is_stop, stands_alone};
use crate::text::{Kind, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Polarity {
    Plain,
    /// Straight after "not", "no" or the like.
    Denied,
    /// In a clause that says not to do something, or that it is not wanted.
    Refused,
}

/// A negating phrase: how many tokens it has, and what it does to those after it.
pub struct Negator {
    length: usize,
    pub effect: Polarity,
}

/// The polarity of each token, or nothing if all are plain.
pub struct Negation(Vec<Polarity>);

impl Negation {
    pub fn of(text: &Text) -> Self {
        let mut polarities = Vec::new();
        let (mut current, mut at) = (Polarity::Plain, 0);
        while at < text.len() {
            if current != Polarity::Plain && ends_scope(text, at) {
                current = Polarity::Plain;
            }
            if current != Polarity::Plain {
                polarities.resize(at, Polarity::Plain);
                polarities.push(current);
            }
            if let Some(negator) = negator(text, at).filter(|_| current != Polarity::Refused) {
                current = negator.effect;
                at += negator.length;
                continue;
            }
            if current == Polarity::Denied && !is_filler(text.word(at)) {
                current = Polarity::Plain;
            }
            at += 1;
        }
        Self(polarities)
    }

    pub fn at(&self, token: usize) -> Polarity {
        self.0.get(token).copied().unwrap_or(Polarity::Plain)
    }

    pub fn refuses(&self) -> bool {
        self.0.contains(&Polarity::Refused)
    }
}

pub fn negator(text: &Text, at: usize) -> Option<Negator> {
    if text.is(at, Kind::Glyph) {
        return chinese(text, at);
    }
    let effect = match text.word(at) {
        "dont" | "not" | "never" => english(text, at),
        "no" => after_no(text, at),
        "shouldnt" | "mustnt" | "neednt" | "nunca" | "jamás" | "tampoco" => Polarity::Refused,
        "avoid" | "refrain" | "evita" if at == 0 || is_stop(text, at - 1) || text.word(at - 1) == "please" => {
            Polarity::Refused
        }
        "wont" if matches!(text.word(at.wrapping_sub(1)), "i" | "we") => Polarity::Refused,
        "without" | "nor" | "neither" | "sin" | "ni" => Polarity::Denied,
        _ => return None,
    };
    (effect != Polarity::Plain && stands_alone(text, at)).then_some(Negator { length: 1, effect })
}

fn english(text: &Text, at: usize) -> Polarity {
    let back = |steps: usize| text.word(at.wrapping_sub(steps));
    let verb_at = at + 1 + usize::from(matches!(text.word(at + 1), "really" | "even" | "actually" | "ever"));
    let verb = text.word(verb_at);
    let is_do_not = back(0) == "not" && back(1) == "do";
    let subject = back(1 + usize::from(is_do_not));
    let reminds = verb == "forget" || (verb == "let" && text.word(verb_at + 2) == "forget");
    if reminds || matches!(verb, "only" | "mind" | "hesitate") || subject == "why" {
        return Polarity::Plain;
    }
    let is_order = if back(0) == "not" && !is_do_not {
        matches!(subject, "should" | "must" | "rather" | "better" | "s" | "lets" | "please" | "need")
            && (subject != "s" || back(3) == "let")
            || (verb == "to" && !matches!(subject, "or" | "how"))
    } else {
        let states = matches!(
            verb,
            "know" | "understand" | "remember" | "recall" | "have" | "see" | "work" | "got" | "received" | "been"
        );
        !states && !matches!(subject, "i" | "we" | "they" | "ve" | "have" | "has" | "had" | "ll" | "it" | "was" | "is")
    };
    let is_unwanted = matches!(verb, "want" | "wanna" | "need" | "wish" | "asking" | "trying" | "interested");
    if is_order || is_unwanted { Polarity::Refused } else { Polarity::Denied }
}

/// "No" is English and Spanish. In Spanish the verb's ending tells an order ("no borres") from a report ("no veo").
fn after_no(text: &Text, at: usize) -> Polarity {
    let is_pronoun =
        |at: &usize| matches!(text.word(*at), "me" | "te" | "se" | "le" | "lo" | "la" | "los" | "las" | "nos");
    let verb_at = at + 1 + (at + 1..at + 3).take_while(is_pronoun).count();
    let opens = at == 0
        || is_stop(text, at - 1)
        || matches!(text.word(at - 1), "favor" | "que" | "pero" | "y" | "¡" | "mejor" | "ya");
    match text.word(verb_at) {
        "olvides" | "olvide" | "solo" | "sólo" => Polarity::Plain,
        "need" | "quiero" | "queremos" | "quisiera" | "necesito" | "necesitamos" | "deseo" | "hace" | "debes" => {
            Polarity::Refused
        }
        "longer" if matches!(text.word(verb_at + 1), "want" | "need") => Polarity::Refused,
        "es" if text.word(verb_at + 1) == "necesario" => Polarity::Refused,
        "hay" if text.word(verb_at + 1) == "que" => Polarity::Refused,
        "es" | "se" | "funciona" | "funcionan" | "sirve" | "llega" | "carga" | "abre" | "tiene" | "tienes"
        | "tienen" | "puede" | "puedes" | "sabes" | "ha" | "he" | "han" | "va" | "aparece" | "responde" | "arranca"
        | "enciende" | "deja" | "one" | "idea" | "please" | "the" => Polarity::Denied,
        verb if opens
            && ["a", "e", "as", "es", "an", "en", "is", "ar", "er", "ir"].iter().any(|it| verb.ends_with(it)) =>
        {
            Polarity::Refused
        }
        _ => Polarity::Denied,
    }
}

fn chinese(text: &Text, at: usize) -> Option<Negator> {
    let glyph = |at: usize| text.word(at).chars().next().unwrap_or(' ');
    let here = glyph(at);
    if !matches!(here, '不' | '没' | '沒' | '别' | '別' | '无' | '無' | '勿' | '甭') {
        return None;
    }
    let (before, next, third) = (glyph(at.wrapping_sub(1)), glyph(at + 1), glyph(at + 2));
    let (length, effect) = match (here, next) {
        // 要不要 and 有没有 ask a question, and 别忘了 is a reminder.
        ('不' | '没' | '沒', _) if before == next && text.is(at + 1, Kind::Glyph) => return None,
        (_, '忘') => return None,
        ('不', '要') if third == '忘' => return None,
        ('别' | '別', _) if "特区區分告个個类類级級性识識差辨鉴鑑判离離道派国國送永".contains(before) =>
        {
            return None;
        }
        ('别' | '別', '人' | '的' | '墅' | '名' | '处' | '處' | '针' | '致' | '扭') => return None,
        ('别' | '別', '要') => (2, Polarity::Refused),
        ('别' | '別' | '勿' | '甭', _) => (1, Polarity::Refused),
        ('不', '需' | '想') if third == '要' => (3, Polarity::Refused),
        ('不', '要' | '用' | '必' | '需' | '想' | '许' | '許' | '准') | ('无' | '無', '需' | '须' | '須') => {
            (2, Polarity::Refused)
        }
        ('没' | '沒', '必') => (3, Polarity::Refused),
        ('没' | '沒', '有') | ('不', '是') => (2, Polarity::Denied),
        ('不' | '没' | '沒', _) => (1, Polarity::Denied),
        _ => return None,
    };
    Some(Negator { length, effect })
}

fn ends_scope(text: &Text, at: usize) -> bool {
    let before = text.word(at.wrapping_sub(1));
    // "Don't, under any circumstances, delete it" goes on after both commas.
    let is_aside = |comma: usize| {
        text.word(comma) == ","
            && matches!(text.word(comma + 1), "under" | "ever" | "for" | "bajo")
            && matches!(text.word(comma.wrapping_sub(1)), "dont" | "not" | "never" | "no")
    };
    match text.word(at) {
        "," => !(at.saturating_sub(5)..=at).any(is_aside),
        "、" => false,
        "just" => !matches!(before, "dont" | "not"),
        // Chinese often has no comma between "not this" and "that instead".
        "要" => !matches!(before, "不" | "需" | "想" | "重" | "主" | "必" | "摘" | "纪"),
        "只" => matches!(text.word(at + 1), "要" | "想" | "需"),
        _ => is_stop(text, at) || is_contrast(text, at),
    }
}

fn is_filler(word: &str) -> bool {
    matches!(
        word,
        "a" | "an"
            | "the"
            | "any"
            | "my"
            | "more"
            | "to"
            | "for"
            | "about"
            | "el"
            | "la"
            | "los"
            | "las"
            | "un"
            | "una"
            | "mi"
            | "más"
            | "me"
            | "lo"
            | "\""
            | "'"
            | "“"
            | "再"
    )
}
