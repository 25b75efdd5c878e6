//! The signatures of webhooks. Each scheme is HMAC-SHA256 over the raw body, with its own text in front.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretSlice};
use sha2::Sha256;
use skillfile_config::{Hook, Scheme};

/// How far a signed time may be from ours, in seconds.
const TOLERANCE: u64 = 300;

/// What the headers of a request claim.
pub struct Claim {
    /// What is signed before the body.
    prefix: String,
    /// One that matches is enough.
    signatures: Vec<Vec<u8>>,
    /// The id of the delivery, where it is in a header.
    pub id: Option<String>,
}

impl Claim {
    /// It needs no body, so that a request which cannot be genuine is refused before that is read. `now` is in Unix
    /// seconds.
    pub fn read<'a>(scheme: Scheme, header: impl Fn(&str) -> Option<&'a str>, now: i64) -> Result<Self, String> {
        let need =
            |name| header(name).filter(|it| !it.is_empty()).ok_or_else(|| format!("there is no `{name}` header"));
        let fresh = |time: &'a str| match time.parse::<i64>().map(|time| time.abs_diff(now)) {
            Ok(..=TOLERANCE) => Ok(time),
            Ok(seconds) => {
                Err(format!("the signed time is {seconds} s from this server's; the limit is {TOLERANCE} s"))
            }
            Err(_) => Err("the signed time is not in Unix seconds".to_owned()),
        };
        let in_hex = |list: &str, label| labelled(list, ',', label).filter_map(|it| hex::decode(it).ok()).collect();
        let (prefix, signatures, id) = match scheme {
            Scheme::GitHub => {
                (String::new(), in_hex(need("X-Hub-Signature-256")?, "sha256="), header("X-GitHub-Delivery"))
            }
            Scheme::Standard => {
                let (id, all) = (need("webhook-id")?, labelled(need("webhook-signature")?, ' ', "v1,"));
                let prefix = standard_prefix(id, fresh(need("webhook-timestamp")?)?);
                (prefix, all.filter_map(|it| STANDARD.decode(it).ok()).collect(), Some(id))
            }
            Scheme::Stripe => {
                let all = need("Stripe-Signature")?;
                let time = fresh(labelled(all, ',', "t=").next().unwrap_or_default())?;
                (format!("{time}."), in_hex(all, "v1="), None)
            }
            Scheme::Slack => {
                let signatures = in_hex(need("X-Slack-Signature")?, "v0=");
                (format!("v0:{}:", fresh(need("X-Slack-Request-Timestamp")?)?), signatures, None)
            }
        };
        Ok(Self { prefix, signatures, id: id.filter(|id| !id.is_empty()).map(str::to_owned) })
    }

    /// The comparison takes constant time.
    pub fn holds(&self, hook: &Hook, body: &[u8]) -> bool {
        let mut macs = hook.keys.iter().filter_map(|key| mac(key, &self.prefix, body));
        macs.any(|mac| self.signatures.iter().any(|signature| mac.clone().verify_slice(signature).is_ok()))
    }
}

/// The `webhook-signature` header of Standard Webhooks.
pub(crate) fn sign(key: &SecretSlice<u8>, id: &str, time: &str, body: &[u8]) -> Option<String> {
    let mac = mac(key, &standard_prefix(id, time), body)?;
    Some(format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes())))
}

fn standard_prefix(id: &str, time: &str) -> String {
    format!("{id}.{time}.")
}

fn labelled<'a>(list: &'a str, separator: char, label: &'static str) -> impl Iterator<Item = &'a str> {
    list.split(separator).filter_map(move |item| item.trim().strip_prefix(label))
}

fn mac(key: &SecretSlice<u8>, prefix: &str, body: &[u8]) -> Option<Hmac<Sha256>> {
    Some(Hmac::new_from_slice(key.expose_secret()).ok()?.chain_update(prefix).chain_update(body))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIME: i64 = 1_700_000_000;
    const BODY: &str = r#"{"a":1}"#;
    const STANDARD_SIGNATURE: &str = "v1,XVy8sjr7Hyj77Q9+1k2ZmsiNEhZmMk4Gf2PiGl1r4u4=";

    #[test]
    fn each_scheme_accepts_its_vector_and_nothing_near_it() {
        let github = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        let stripe = "t=1700000000,v1=00,v1=38877139021993b830af32feea6e18a8da83eb2f6e49ee50bd9e4cf4ca4d3789";
        let slack = "v0=b279893f27f1e5293873d1a96c1d905b93e1cc7ba9ad8b06ade7a235d69eadea";
        let rotated = format!("v1,AAAA {STANDARD_SIGNATURE}");
        let standard =
            vec![("webhook-id", "msg_1"), ("webhook-timestamp", "1700000000"), ("webhook-signature", &rotated)];
        let vectors = [
            (Scheme::GitHub, "It's a Secret to Everybody", "Hello, World!", vec![("X-Hub-Signature-256", github)]),
            (Scheme::Standard, "example-secret-for-tests", BODY, standard),
            (Scheme::Stripe, "whsec_test", BODY, vec![("Stripe-Signature", stripe)]),
            (
                Scheme::Slack,
                "test",
                BODY,
                vec![("X-Slack-Request-Timestamp", "1700000000"), ("X-Slack-Signature", slack)],
            ),
        ];
        for (scheme, key, body, headers) in vectors {
            let hook =
                |keys: &[&str]| Hook { scheme, keys: keys.iter().map(|it| it.as_bytes().to_vec().into()).collect() };
            let claim = |now| Claim::read(scheme, |name| headers.iter().find(|it| it.0 == name).map(|it| it.1), now);
            let genuine = claim(TIME + 300).unwrap();
            assert!(genuine.holds(&hook(&["newer", key]), body.as_bytes()), "{scheme:?}");
            assert!(!genuine.holds(&hook(&["newer"]), body.as_bytes()), "{scheme:?}");
            assert!(!genuine.holds(&hook(&[key]), format!("{body} ").as_bytes()), "{scheme:?}");
            for now in [TIME + 301, TIME - 301] {
                assert_eq!(claim(now).is_ok(), scheme == Scheme::GitHub, "{scheme:?}");
            }
            assert!(Claim::read(scheme, |_| None, TIME).is_err());
        }
    }

    #[test]
    fn what_we_send_is_signed_as_standard_webhooks_says() {
        let key = b"example-secret-for-tests".to_vec().into();
        assert_eq!(sign(&key, "msg_1", "1700000000", BODY.as_bytes()).unwrap(), STANDARD_SIGNATURE);
    }
}
