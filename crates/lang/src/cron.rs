//! Cron expressions, and the instants that they mean in a time zone.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};

/// A job at a fixed time fires once when the clocks go back over it, and just after the gap when they skip it. One
/// with `*` or a step in its minute or hour follows the clock as it runs.
#[derive(Debug, Clone)]
pub struct Schedule {
    cron: Cron,
    zone: TimeZone,
}

impl Schedule {
    pub fn new(expression: &str, zone: TimeZone) -> Result<Self, String> {
        parse(expression).map(|cron| Self { cron, zone })
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// The instants after this one, all in Unix milliseconds.
    pub fn after(&self, unix_ms: i64) -> impl Iterator<Item = i64> {
        let next = |ms: &i64| {
            let start = Timestamp::from_millisecond(ms - ms.rem_euclid(1000)).ok()?;
            let next = self.cron.find_next_occurrence(&start.to_zoned_datetime(self.zone.clone()), false).ok()?;
            Some(next.timestamp().as_millisecond()).filter(|next| next > ms)
        };
        std::iter::successors(Some(unix_ms), next).skip(1)
    }
}

const FIELDS: [&str; 5] =
    ["minute, 0 to 59", "hour, 0 to 23", "day of month, 1 to 31", "month, 1 to 12", "day of week, 0 to 7"];

fn parse(expression: &str) -> Result<Cron, String> {
    if !expression.starts_with('@') && expression.split_whitespace().count() != 5 {
        return Err("a schedule has five fields: minute, hour, day of month, month and day of week".to_owned());
    }
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true);
    let parser = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build();
    parser.parse(expression).map_err(|error| {
        let fails_alone = |&(at, field): &(usize, &str)| {
            parser
                .parse(&std::array::from_fn::<_, 5, _>(|index| if index == at { field } else { "*" }).join(" "))
                .is_err()
        };
        match expression.split_whitespace().enumerate().find(fails_alone).filter(|_| !expression.starts_with('@')) {
            Some((at, field)) => format!("`{field}` does not fit the {}, with a range written upwards", FIELDS[at]),
            None => error.to_string(),
        }
    })
}

/// Accepts five standard fields or a form like `@daily`, if it ever fires. The error says what is wrong.
pub fn check(expression: &str) -> Result<(), String> {
    let start = jiff::civil::date(2024, 1, 1).at(0, 0, 0, 0);
    parse(expression)?.find_next_occurrence(&start, true).map(drop).map_err(|_| "that date never comes".to_owned())
}

/// Goes by the zones that are built in, so that a skill is as valid on one machine as on another.
pub(crate) fn check_zone(name: &str) -> Result<(), String> {
    let zones = TimeZoneDatabase::bundled();
    if zones.get(name).is_ok_and(|zone| !zone.is_unknown()) {
        return Ok(());
    }
    let names: Vec<String> = zones.available().map(|it| it.as_str().to_owned()).collect();
    let city = format!("/{}", name.rsplit('/').next().unwrap_or(name).replace(' ', "_")).to_lowercase();
    Err(match names.iter().find(|it| it.to_lowercase().ends_with(&city)) {
        Some(found) => format!("Did you mean `{found}`? "),
        // `PST` is no slip for `EST`.
        None if name.len() <= 4 => String::new(),
        None => crate::suggest::did_you_mean(name, names.iter().map(String::as_str)),
    })
}
