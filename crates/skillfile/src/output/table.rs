//! Aligned columns on stdout.

use clap::builder::styling::Style;
use unicode_width::UnicodeWidthStr;

use super::{BOLD, PLAIN, Stream, visible};
use crate::exit::Result;

/// A longer cell pushes the rest of its own row aside rather than widening every row.
const WIDEST_COLUMN: usize = 48;

pub struct Cell {
    text: String,
    style: Style,
}

pub fn plain(text: impl ToString) -> Cell {
    styled(PLAIN, text)
}

pub fn styled(style: Style, text: impl ToString) -> Cell {
    Cell { text: visible::line(&text.to_string()), style }
}

pub fn print<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [Cell; N]>) -> Result<()> {
    let rows: Vec<_> = std::iter::once(heading.map(|title| styled(BOLD, title))).chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].text.width()).max().unwrap_or_default().min(WIDEST_COLUMN)
    });
    let mut table = String::new();
    for row in &rows {
        let mut gap = 0;
        for (cell, width) in row.iter().zip(widths) {
            if !cell.text.is_empty() {
                table += &" ".repeat(std::mem::take(&mut gap));
                table += &Stream::Out.paint(cell.style, &cell.text);
            }
            gap += width.saturating_sub(cell.text.width()) + 2;
        }
        table.push('\n');
    }
    Stream::Out.write(&table)
}
