//! `check_domain_whois`: RDAP, and WHOIS where that gives no answer.

use std::net::IpAddr;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use serde_json::{Value as Json, json};

use super::Monitoring;
use super::reach::{Target, Trouble};
use crate::{PackError, Result, name};

/// Of a date that is one word. Where day and month could be confused, the day is first.
const DATE_FORMS: [&str; 9] =
    ["%d-%b-%Y", "%d.%m.%Y", "%d/%m/%Y", "%d-%m-%Y", "%Y-%m-%d", "%Y.%m.%d", "%Y/%m/%d", "%Y-%b-%d", "%Y%m%d"];
/// Of a date in three words.
const SPACED_DATE_FORMS: [&str; 5] = ["%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%Y. %m. %d."];

/// What a registry or a registrar says of a domain. Dates are as it wrote them.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Registration {
    pub(super) registrar: Option<String>,
    pub(super) created: Option<String>,
    pub(super) expires: Option<String>,
    pub(super) nameservers: Vec<String>,
    pub(super) status: Vec<String>,
    /// The registrar's own server.
    pub(super) referral: Option<String>,
    pub(super) notes: Vec<String>,
}

impl Registration {
    /// The registrar is asked only for what the registry leaves out.
    pub(super) fn worth_asking(&self) -> Option<&str> {
        self.referral.as_deref().filter(|_| self.registrar.is_none() || self.expires.is_none())
    }

    /// The registry's answer stands, whatever becomes of the registrar's.
    pub(super) fn complete(&mut self, registrars: Result<Option<Self>, Trouble>) {
        match registrars.map_err(|trouble| trouble.within("the registrar's server").finding()) {
            Ok(None) => {}
            Ok(Some(more)) => {
                self.registrar = self.registrar.take().or(more.registrar);
                self.created = self.created.take().or(more.created);
                self.expires = self.expires.take().or(more.expires);
                if self.nameservers.is_empty() {
                    self.nameservers = more.nameservers;
                }
            }
            Err(cause) => self.notes.push(cause.unwrap_or_else(|refusal| refusal.to_string())),
        }
    }

    fn describe(mut self, domain: &str, source: &str) -> Json {
        let expires = self.expires.as_deref().and_then(date);
        if let Some(text) = self.expires.filter(|_| expires.is_none()) {
            self.notes.push(format!("the expiry date `{text}` is in no known form"));
        }
        let today = Offset::UTC.to_datetime(Timestamp::now()).date();
        let days = expires.map(|expires| expires.duration_since(today).as_hours() / 24);
        let mut nameservers: Vec<_> = self.nameservers.iter().filter_map(|it| name::canonical(it).ok()).collect();
        nameservers.sort();
        nameservers.dedup();
        let mut result = json!({
            "ok": days.is_none_or(|days| days >= 0), "domain": domain, "registered": true, "registrar": self.registrar,
            "created": self.created.as_deref().and_then(date), "expires": expires, "days_remaining": days,
            "nameservers": nameservers, "status": self.status, "source": source,
        });
        if !self.notes.is_empty() {
            result["message"] = json!(self.notes.join("; "));
        }
        result
    }
}

impl Monitoring {
    pub(super) async fn check_registration(&self, text: &str) -> Result<Json> {
        let host = name::canonical(&Target::parse(text, 0)?.0.host)?;
        let domain = name::registered(&host).filter(|it| host.parse::<IpAddr>().is_err() && !it.starts_with('*'));
        let domain =
            domain.ok_or_else(|| PackError::unsent(format!("`{host}` is not a domain that can be registered")))?;
        let (found, source) = match self.rdap(domain).await {
            Ok(found) => (found, "rdap"),
            Err(trouble) => {
                let first = trouble.within("RDAP").finding()?;
                match self.whois(domain).await {
                    Ok(found) => (found, "whois"),
                    Err(trouble) => {
                        let second = trouble.within("WHOIS").finding()?;
                        return Err(PackError::refused(format!("cannot look up `{domain}`. {first}. {second}")));
                    }
                }
            }
        };
        Ok(match found {
            Some(registration) => registration.describe(domain, source),
            None => crate::merged(
                Registration::default().describe(domain, source),
                json!({ "ok": false, "registered": false, "message": format!("`{domain}` is not registered") }),
            ),
        })
    }
}

/// In UTC if the text gives an offset in the standard way, and otherwise as written.
pub(super) fn date(text: &str) -> Option<Date> {
    if let Ok(time) = text.parse() {
        return Some(Offset::UTC.to_datetime(time).date());
    }
    let text = text.replace(',', " ");
    let words: Vec<_> = text.split_whitespace().collect();
    let spaced = match words.as_slice() {
        // As `date` prints it: Tue Jun 21 23:59:59 GMT 2011
        [_, month, day, time, .., year] if time.contains(':') && month.starts_with(char::is_alphabetic) => {
            format!("{month} {day} {year}")
        }
        words => words.get(..3).unwrap_or_default().join(" "),
    };
    let word = *words.first()?;
    let readings =
        DATE_FORMS.map(|form| (form, word)).into_iter().chain(SPACED_DATE_FORMS.map(|form| (form, &*spaced)));
    let mut dates = word.parse().into_iter().chain(readings.flat_map(|(form, text)| Date::strptime(form, text)));
    // A year of two digits would pass for one in antiquity.
    dates.find(|date: &Date| date.year() >= 1900)
}
