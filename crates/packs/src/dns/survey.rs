//! `validate_dns` and `check_propagation`: what every resolver says of a name, and what follows from that.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};

use futures_util::future::join_all;
use serde_json::{Value as Json, json};

use super::Dns;
use super::lookup::{self, Answer, Status};
use super::record::{Content, Record, RecordType};
use super::zone::Zone;
use crate::tool::Arguments;
use crate::{PackError, Result, merged};

/// Which resolvers must give the right answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Demand {
    All,
    /// At least one.
    ThoseThatAnswer,
}

struct Question {
    kind: RecordType,
    expected: Option<Content>,
}

struct Survey {
    question: Question,
    /// In the order of the resolvers.
    answers: Vec<Answer>,
}

impl Dns {
    pub(super) async fn check(&self, arguments: &Arguments, demand: Demand) -> Result<Json> {
        let zone = self.zone()?;
        let name = zone.qualify(arguments.text("domain"))?;
        let questions = questions(arguments.optional("type"), arguments.optional("expected_value"))?;
        let surveys = join_all(questions.into_iter().map(|question| self.survey(&name, question))).await;
        let (Some(first), Some(likeliest)) = (surveys.first(), surveys.iter().rev().max_by_key(|it| it.promise()))
        else {
            return Err(PackError::unsent("`expected_value` is no value of any allowed type"));
        };
        let result = self.judge(&zone, &name, likeliest, demand).await;
        // A name with mail or text records may also have a CNAME that resolvers do not see.
        if result["ok"] != true && first.question.kind != likeliest.question.kind {
            let hidden = self.judge(&zone, &name, first, demand).await;
            if hidden["ok"] == true {
                return Ok(hidden);
            }
        }
        Ok(result)
    }

    async fn judge(&self, zone: &Zone, name: &str, survey: &Survey, demand: Demand) -> Json {
        let mut result = json!({ "ok": false, "domain": name, "type": survey.question.kind });
        survey.question.expected.iter().for_each(|expected| result["expected_value"] = json!(expected.to_string()));
        let verdict = survey.verdict(demand, true);
        let may_be_hidden = survey.question.kind.can_be_proxied()
            && survey.answers.iter().any(|it| matches!(it.status, Status::Resolved | Status::NoData));
        let explanation = match verdict["ok"] != true && may_be_hidden {
            true => self.explain(zone, name, survey, demand).await,
            false => Ok(Json::Null),
        };
        let explanation = explanation.unwrap_or_else(
            |error| json!({ "message": format!("if the name is proxied, only Cloudflare knows its value: {error}") }),
        );
        merged(merged(merged(result, verdict), survey.details(&self.config.resolvers)), explanation)
    }

    async fn survey(&self, name: &str, question: Question) -> Survey {
        let asked = self.config.resolvers.iter().map(|resolver| lookup::ask(*resolver, name, question.kind));
        Survey { answers: join_all(asked).await, question }
    }

    /// Resolvers never see the value of a proxied record, nor a CNAME at the apex. Its value is then compared
    /// with Cloudflare's record, and the resolvers need only have some address. Otherwise null.
    async fn explain(&self, zone: &Zone, name: &str, survey: &Survey, demand: Demand) -> Result<Json> {
        let Question { kind, expected } = &survey.question;
        let target = survey.answers.iter().find_map(|answer| answer.cnames.last()).map_or(name, String::as_str);
        if !zone.holds(target) {
            return Ok(Json::Null);
        }
        let records = self.answering_for(zone, target).await?;
        let proxied = records.iter().any(Record::is_proxied);
        let of_kind = records.iter().filter(|record| record.kind == kind.name());
        let held: Vec<_> = of_kind.filter_map(|record| Content::parse(*kind, &record.value()).ok()).collect();
        if !(proxied || (*kind == RecordType::Cname && target == zone.0 && !held.is_empty())) {
            return Ok(Json::Null);
        }
        let again = match kind {
            RecordType::A => None,
            _ => Some(self.survey(name, Question { kind: RecordType::A, expected: None }).await),
        };
        let addresses = again.as_ref().unwrap_or(survey);
        let mut verdict = addresses.verdict(demand, false);
        if expected.as_ref().is_some_and(|expected| !held.iter().any(|value| value.meets(expected))) {
            verdict = merged(verdict, json!({ "ok": false, "status": "mismatch" }));
        }
        let how = if proxied { "proxied" } else { "flattened" };
        let message =
            format!("`{target}` is {how}, so resolvers give other addresses; `origin` is what its record holds");
        let facts = json!({ "proxied": proxied, "origin": texts(&held), "message": message });
        Ok(merged(merged(verdict, addresses.details(&self.config.resolvers)), facts))
    }

    /// The records of that name, or else those of the nearest wildcard.
    async fn answering_for(&self, zone: &Zone, name: &str) -> Result<Vec<Record>> {
        let (mut records, mut rest) = (self.api()?.list(None, Some(name)).await?, name);
        while let Some((_, parent)) = rest.split_once('.').filter(|_| records.is_empty() && rest != zone.0) {
            (records, rest) = (self.api()?.list(None, Some(&format!("*.{parent}"))).await?, parent);
        }
        Ok(records)
    }
}

/// Without a type, one for each type that could have the expected value.
fn questions(kind: Option<&str>, expected: Option<&str>) -> Result<Vec<Question>> {
    let question = |kind| Ok(Question { kind, expected: expected.map(|it| Content::parse(kind, it)).transpose()? });
    match (kind, expected) {
        (Some(kind), _) => Ok(vec![question(RecordType::parse(kind)?)?]),
        (None, Some(value)) if value.trim().parse::<IpAddr>().is_err() => {
            Ok(RecordType::ALL.into_iter().flat_map(question).collect())
        }
        (None, _) => Ok(vec![question(RecordType::A)?]),
    }
}

impl Survey {
    fn has_expected(&self, answer: &Answer) -> bool {
        self.question.expected.as_ref().is_some_and(|expected| answer.values.iter().any(|it| it.meets(expected)))
    }

    /// Of several types, the one that has the expected value is meant, and failing that one that has any.
    fn promise(&self) -> (bool, bool) {
        let is_seen = self.answers.iter().any(|answer| self.has_expected(answer));
        (is_seen, self.answers.iter().any(|answer| answer.status == Status::Resolved))
    }

    /// `ok` and `status`. Unless it `compares` values, any value is right.
    fn verdict(&self, demand: Demand, compares: bool) -> Json {
        let is_answered = self.answers.iter().any(|answer| answer.status.is_an_answer());
        let counts = |answer: &&Answer| demand == Demand::All || !is_answered || answer.status.is_an_answer();
        let first_values = self.answers.iter().map(|answer| &answer.values).find(|values| !values.is_empty());
        let outcome = |answer: &Answer| match &self.question.expected {
            _ if answer.status != Status::Resolved || !compares => json!(answer.status),
            Some(_) if !self.has_expected(answer) => json!("mismatch"),
            None if Some(&answer.values) != first_values => json!("mismatch"),
            _ => json!(Status::Resolved),
        };
        let mut outcomes: Vec<_> = self.answers.iter().filter(counts).map(outcome).collect();
        outcomes.dedup();
        let status = if let [only] = outcomes.as_slice() { only.clone() } else { json!("inconsistent") };
        json!({ "ok": status == json!(Status::Resolved), "status": status })
    }

    fn details(&self, resolvers: &[SocketAddr]) -> Json {
        let describe = |(resolver, answer): (&SocketAddr, &Answer)| {
            let resolver = resolver.to_string();
            let mut described = json!({
                "resolver": resolver.strip_suffix(":53").unwrap_or(&resolver), "status": answer.status,
                "values": texts(&answer.values), "cnames": answer.cnames, "ttl": answer.ttl,
                "response_time_ms": answer.took.as_millis(),
            });
            answer.error.iter().for_each(|error| described["error"] = json!(error));
            described
        };
        let values: BTreeSet<_> = self.answers.iter().flat_map(|answer| &answer.values).collect();
        let resolvers: Json = resolvers.iter().zip(&self.answers).map(describe).collect();
        json!({ "values": texts(values), "resolvers": resolvers })
    }
}

fn texts<'a>(values: impl IntoIterator<Item = &'a Content>) -> Json {
    values.into_iter().map(ToString::to_string).collect()
}
