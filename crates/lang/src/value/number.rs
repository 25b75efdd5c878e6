use std::cmp::Ordering;
use std::fmt;

use super::Text;

#[derive(Debug, Clone, PartialEq)]
pub enum Number {
    Int(i64),
    /// Always finite.
    Float(f64),
    /// An integer beyond `i64`: an optional `-` and digits without leading zeros.
    Big(Text),
}

impl Number {
    /// Decimal notation, with an optional sign, fraction and exponent.
    pub fn parse(text: &str) -> Option<Self> {
        if let Ok(int) = text.parse() {
            return Some(Self::Int(int));
        }
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            let sign = if text.starts_with('-') { "-" } else { "" };
            return Some(Self::Big(ecow::eco_format!("{sign}{}", digits.trim_start_matches('0'))));
        }
        text.parse().ok().filter(|float: &f64| float.is_finite()).map(Self::Float)
    }

    pub fn to_f64(&self) -> f64 {
        match self {
            Self::Int(int) => *int as f64,
            Self::Float(float) => *float,
            Self::Big(digits) => digits.parse().unwrap_or(f64::INFINITY),
        }
    }

    /// Exact between integers of any size.
    pub fn compare(&self, other: &Self) -> Ordering {
        let outward = |big: &str| if big.starts_with('-') { Ordering::Less } else { Ordering::Greater };
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Big(a), Self::Int(_)) => outward(a),
            (Self::Int(_), Self::Big(b)) => outward(b).reverse(),
            (Self::Big(a), Self::Big(b)) => match (outward(a), outward(b)) {
                (Ordering::Greater, Ordering::Greater) => (a.len(), a).cmp(&(b.len(), b)),
                (Ordering::Less, Ordering::Less) => (b.len(), b).cmp(&(a.len(), a)),
                (sign, _) => sign,
            },
            _ => self.to_f64().partial_cmp(&other.to_f64()).unwrap_or(Ordering::Equal),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(int) => int.fmt(out),
            Self::Big(digits) => digits.fmt(out),
            Self::Float(float) if *float == 0.0 => out.write_str("0"),
            // The range in which JavaScript, and so Skillscript, prints without an exponent.
            Self::Float(float) if (1e-6..1e21).contains(&float.abs()) => float.fmt(out),
            Self::Float(float) if float.abs() < 1.0 => write!(out, "{float:e}"),
            Self::Float(float) => out.write_str(&format!("{float:e}").replace('e', "e+")),
        }
    }
}
