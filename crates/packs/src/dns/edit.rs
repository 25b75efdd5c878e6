//! The four tools that read and write the zone's records. Scope and type are checked before anything is written.

use serde_json::{Value as Json, json};

use super::Dns;
use super::record::{Content, Record, RecordType};
use super::zone::Zone;
use crate::tool::Arguments;
use crate::{DnsConfig, PackError, Result, merged};

const AUTOMATIC_TTL: u32 = 1;
const DEFAULT_PRIORITY: u16 = 10;

impl Dns {
    pub(super) async fn list(&self, arguments: &Arguments) -> Result<Json> {
        let (api, zone) = (self.api()?, self.zone()?);
        zone.confirm(arguments.optional("domain"))?;
        let records = within(&zone, api.list(None, None).await?)?;
        Ok(merged(json!({ "ok": true, "domain": zone.0 }), listing(&records)))
    }

    pub(super) async fn find(&self, arguments: &Arguments) -> Result<Json> {
        let api = self.api()?;
        let (kind, name) = subject(&self.zone()?, arguments)?;
        let records = api.list(Some(kind), Some(&name)).await?;
        let message = match records.as_slice() {
            [only] => return Ok(merged(json!({ "ok": true, "count": 1 }), only.describe())),
            [] => format!("`{name}` has no {} record", kind.name()),
            several => format!("`{name}` has {} {} records; choose one by its value", several.len(), kind.name()),
        };
        let head = json!({ "ok": !records.is_empty(), "type": kind, "name": name, "message": message });
        Ok(merged(head, listing(&records)))
    }

    pub(super) async fn create(&self, arguments: &Arguments) -> Result<Json> {
        let (api, zone) = (self.api()?, self.zone()?);
        let (kind, name) = subject(&zone, arguments)?;
        let content = content(kind, arguments, None)?;
        let proxied = arguments.flag("proxied").unwrap_or(false);
        if proxied && !kind.can_be_proxied() {
            return Err(PackError::unsent("only an A or a CNAME record can be `proxied`"));
        }
        // Under the id of another zone, Cloudflare would append that zone's name and make the record there.
        let is_own_zone = || async { within(&zone, api.page(1, &[]).await?.0).map(drop) };
        self.is_own_zone.get_or_try_init(is_own_zone).await?;

        let ttl = arguments.integer("ttl").unwrap_or(AUTOMATIC_TTL);
        let fields = merged(json!({ "name": name, "ttl": ttl, "proxied": proxied }), content.fields(kind));
        let record = api.create(&fields).await?;
        let head = match zone.holds(&record.name) {
            true => json!({ "ok": true }),
            false => json!({ "ok": false, "message": other_zone(&zone, &record) }),
        };
        Ok(merged(head, record.describe()))
    }

    pub(super) async fn update(&self, arguments: &Arguments) -> Result<Json> {
        let (api, zone, id) = (self.api()?, self.zone()?, arguments.text("record_id"));
        // An id can name a record of any type.
        let before = api.get(id).await?;
        let kind = RecordType::parse(&before.kind)?;
        if !zone.holds(&before.name) {
            return Err(PackError::unsent(other_zone(&zone, &before)));
        }
        let content = content(kind, arguments, before.priority())?;
        let after = api.update(id, &merged(before.kept(), content.fields(kind))).await?;
        Ok(merged(merged(json!({ "ok": true }), after.describe()), json!({ "previous_value": before.value() })))
    }
}

/// The type and the whole name that a call is about.
fn subject(zone: &Zone, arguments: &Arguments) -> Result<(RecordType, String)> {
    zone.confirm(arguments.optional("domain"))?;
    Ok((RecordType::parse(arguments.text("type"))?, zone.qualify(arguments.text("name"))?))
}

fn content(kind: RecordType, arguments: &Arguments, present_priority: Option<u16>) -> Result<Content> {
    let content = Content::parse(kind, arguments.text("value"))?.prioritised(kind, arguments.integer("priority"))?;
    Ok(Content { priority: content.priority.or(present_priority).or(Some(DEFAULT_PRIORITY)), ..content })
}

fn listing(records: &[Record]) -> Json {
    json!({ "count": records.len(), "records": records.iter().map(Record::describe).collect::<Json>() })
}

fn within(zone: &Zone, records: Vec<Record>) -> Result<Vec<Record>> {
    let (own, others): (Vec<_>, Vec<_>) = records.into_iter().partition(|record| zone.holds(&record.name));
    match others.first() {
        Some(other) if own.is_empty() => Err(PackError::unsent(other_zone(zone, other))),
        _ => Ok(own),
    }
}

fn other_zone(zone: &Zone, record: &Record) -> String {
    format!("{}; check that {} is the id of {}", zone.outside(&record.name), DnsConfig::ZONE_ID, DnsConfig::DOMAIN)
}
