//! WHOIS: IANA names a registry's server, and the registry may name the registrar's. Answers are free text.

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::Monitoring;
use super::reach::{Target, Trouble, in_time};
use super::registration::Registration;
use crate::{Result, name};

const IANA: &str = "whois.iana.org";
const PORT: u16 = 43;
const MAX_BYTES: u64 = 256 << 10;

// Labels, in lower case, with the most trusted first.
const REGISTRAR: &str = "registrar name|registrar|sponsoring registrar|registrar organization";
const CREATED: &str = "creation date|created on|created|registered on|registered|registered date|registration time";
const EXPIRES: &str = "registry expiry date|registrar registration expiration date|expiration date|expiry date|\
                       expire date|expiration time|expires on|expires|expire|paid-till|renewal date|valid until";
const NAMESERVERS: &str = "name server|name servers|nameserver|nameservers|nserver|dns";
const STATUS: &str = "domain status|status|state";
const NOT_FOUND: &str = "no match|not found|no entries found|no data found|no object found|object_not_found|\
                         nothing found|status: free|status: available|is available|is free|not been registered";

impl Monitoring {
    /// `None` if the domain is not registered.
    pub(super) async fn whois(&self, domain: &str) -> Result<Option<Registration>, Trouble> {
        let own = self.config.whois_server.as_deref();
        let root = Target { is_configured: own.is_some(), ..Target::parse(own.unwrap_or(IANA), PORT)?.0 };
        let mut answer = self.ask(&root, domain).await?;
        let (fields, suffix) = (Fields::of(&answer), name::last_label(domain));
        if let Some(registry) = fields.first("refer|whois") {
            answer = self.ask_referred(&registry, domain).await?;
        } else if own.is_none() || fields.first("domain").is_some_and(|it| it.eq_ignore_ascii_case(suffix)) {
            // This is the record of the top-level domain, whose dates and servers are not the domain's.
            return Err(Trouble::Failed(format!("no server is listed for `.{suffix}`")));
        }
        let Some(mut registration) = read(&answer)? else { return Ok(None) };
        if let Some(registrar) = registration.worth_asking() {
            let more = self.ask_referred(registrar, domain).await.and_then(|answer| read(&answer));
            registration.complete(more);
        }
        Ok(Some(registration))
    }

    async fn ask_referred(&self, server: &str, domain: &str) -> Result<String, Trouble> {
        let (target, _) = Target::parse(server, PORT).map_err(Trouble::failed)?;
        self.ask(&target, &query(&target.host, domain)).await.map_err(|trouble| trouble.within("after a referral"))
    }

    async fn ask(&self, server: &Target, query: &str) -> Result<String, Trouble> {
        in_time(async {
            let mut stream = self.connect(server).await?;
            stream.write_all(format!("{query}\r\n").as_bytes()).await.map_err(Trouble::failed)?;
            let mut answer = Vec::new();
            if stream.take(MAX_BYTES + 1).read_to_end(&mut answer).await.map_err(Trouble::failed)? as u64 > MAX_BYTES {
                return Err(Trouble::Failed(format!("the answer is over {} KiB", MAX_BYTES >> 10)));
            }
            Ok(String::from_utf8_lossy(&answer).into())
        })
        .await
    }
}

pub(super) fn query(server: &str, domain: &str) -> String {
    match server {
        "whois.verisign-grs.com" => format!("domain {domain}"),
        "whois.denic.de" => format!("-T dn,ace {domain}"),
        "whois.jprs.jp" => format!("{domain}/e"),
        _ => domain.to_owned(),
    }
}

pub(super) fn read(answer: &str) -> Result<Option<Registration>, Trouble> {
    let fields = Fields::of(answer);
    // An address or a link may follow.
    let first_word = |value: &str| value.split_whitespace().next().map(str::to_owned);
    let without_link = |value: &str| value.split(" http").next().unwrap_or(value).trim().to_owned();
    let registration = Registration {
        registrar: fields.first(REGISTRAR),
        created: fields.first(CREATED),
        expires: fields.first(EXPIRES),
        nameservers: fields.best(NAMESERVERS).into_iter().filter_map(first_word).collect(),
        status: fields.best(STATUS).into_iter().map(without_link).collect(),
        referral: fields.first("registrar whois server|whois server"),
        notes: Vec::new(),
    };
    // The terms of use below a record may well say "not found" or "is available".
    let Registration { registrar, created, expires, nameservers, referral, .. } = &registration;
    if [registrar, created, expires, referral].iter().any(|it| it.is_some()) || !nameservers.is_empty() {
        return Ok(Some(registration));
    }
    let words = answer.split_whitespace().collect::<Vec<_>>().join(" ");
    let lowered = words.to_lowercase();
    if NOT_FOUND.split('|').any(|phrase| lowered.contains(phrase)) {
        return Ok(None);
    }
    Err(Trouble::Failed(format!("the answer holds no registration: `{words:.200}`")))
}

/// Labels in lower case, each with one value.
struct Fields<'a>(Vec<(String, &'a str)>);

impl<'a> Fields<'a> {
    /// Reads `Label: value`, `[Label] value`, and a label alone with its values indented below it.
    fn of(answer: &'a str) -> Self {
        let (mut fields, mut heading) = (Vec::new(), None::<(String, usize)>);
        for line in answer.lines().filter(|line| !line.starts_with(['%', '#'])) {
            let (text, depth) = (line.trim(), line.len() - line.trim_start().len());
            heading = heading.filter(|(_, own)| !text.is_empty() && depth > *own);
            let bracketed = text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
            // Below a heading, a colon with no space after it is part of an IPv6 address or a URL.
            let labelled = if heading.is_some() { text.split_once(": ") } else { text.split_once(':') };
            let label = |label: &str| label.trim_end_matches(['.', ' ', ':']).to_lowercase();
            match (bracketed.or(labelled), &heading) {
                (Some((name, "")), _) => heading = Some((label(name), depth)),
                (Some((name, value)), Some((above, _))) if label(name) == "name" => {
                    fields.push((format!("{above} name"), value.trim()));
                }
                (Some((name, value)), _) => fields.push((label(name), value.trim())),
                (None, Some((above, _))) => fields.push((above.clone(), text)),
                (None, None) if text.eq_ignore_ascii_case("registrar") => heading = Some((label(text), depth)),
                (None, None) => {}
            }
        }
        Self(fields)
    }

    /// The values of the first of `labels` that has any.
    fn best(&self, labels: &str) -> Vec<&'a str> {
        let values = |label| self.0.iter().filter(|it| it.0 == label).map(|it| it.1).collect::<Vec<_>>();
        labels.split('|').map(values).find(|values| !values.is_empty()).unwrap_or_default()
    }

    fn first(&self, labels: &str) -> Option<String> {
        self.best(labels).first().map(|value| (*value).to_owned())
    }
}
