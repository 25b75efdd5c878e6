//! Cron expressions.

use croner::parser::{CronParser, Seconds, Year};

/// Accepts five standard fields or a form like `@daily`, if it ever fires. The error says what is wrong.
pub fn check(expression: &str) -> Result<(), String> {
    if !expression.starts_with('@') && expression.split_whitespace().count() != 5 {
        return Err("a schedule has five fields: minute, hour, day of month, month and day of week".to_owned());
    }
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true).build();
    let cron = parser.parse(expression).map_err(|error| error.to_string())?;
    let start = jiff::civil::date(2024, 1, 1).at(0, 0, 0, 0);
    cron.find_next_occurrence(&start, true).map(drop).map_err(|_| "that date never comes".to_owned())
}
