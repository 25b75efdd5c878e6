//! When to ask a provider again, and after how long. The figures are those of each vendor's SDK.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;
use skillfile_config::ModelProvider;

use crate::error::ConnectorError;
use crate::web::retry_after;

/// A server that asks for more is not waited for.
const LONGEST_WAIT: Duration = Duration::from_mins(2);

#[derive(Clone, Copy)]
pub(super) struct Policy {
    tries: u32,
    /// It doubles with each try.
    first_wait: Duration,
    is_transient: fn(u16) -> bool,
}

pub(super) struct Failed {
    pub error: ConnectorError,
    pub status: Option<StatusCode>,
    /// Whether another try could succeed.
    pub may_pass: bool,
}

impl Policy {
    pub const ONCE: Self = Self { tries: 1, first_wait: Duration::ZERO, is_transient: |_| false };

    pub fn of(provider: ModelProvider) -> Self {
        let (tries, milliseconds, is_transient): (_, _, fn(u16) -> bool) = match provider {
            ModelProvider::Gemini => (5, 1000, |status| matches!(status, 408 | 429 | 500 | 502..=504 | 529)),
            ModelProvider::OpenAi | ModelProvider::Anthropic => {
                (3, 500, |status| matches!(status, 408 | 409 | 429 | 500..))
            }
            // Its SDK retries nothing. These are a rate limit, an unreachable cloud model and a full queue.
            ModelProvider::Ollama => (3, 500, |status| matches!(status, 429 | 502 | 503)),
        };
        Self { tries, first_wait: Duration::from_millis(milliseconds), is_transient }
    }

    pub async fn run<T, F>(self, attempt: impl Fn() -> F) -> Result<T, Box<Failed>>
    where
        F: Future<Output = Result<T, Box<Failed>>>,
    {
        let (mut tries, mut backoff) = (1, self.first_wait);
        loop {
            let mut failed = match attempt().await {
                Ok(answer) => return Ok(answer),
                Err(failed) => failed,
            };
            let wait = failed.error.retry_after.unwrap_or_else(|| jittered(backoff));
            let note = match (failed.may_pass && tries < self.tries, wait > LONGEST_WAIT) {
                (true, false) => {
                    tokio::time::sleep(wait).await;
                    (tries, backoff) = (tries + 1, backoff * 2);
                    continue;
                }
                (true, true) => format!(" (it asks for a wait of {} s)", wait.as_secs()),
                (false, _) if tries > 1 => format!(" (after {tries} tries)"),
                (false, _) => String::new(),
            };
            failed.error.message += &note;
            return Err(failed);
        }
    }

    /// Reads what an HTTP error says about trying again.
    pub fn judge(self, status: StatusCode, headers: &HeaderMap, body: &str, mut error: ConnectorError) -> Failed {
        let header = |name| headers.get(name)?.to_str().ok();
        let body: Value = serde_json::from_str(body).unwrap_or_default();
        // Gemini's compatible endpoint wraps its errors in a list.
        let stated = &body.get(0).unwrap_or(&body)["error"];
        let seconds =
            |text: &str, scale: f64| Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * scale).ok();
        let retry_info = |detail: &Value| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?, 1.0);
        error.retry_after = header("retry-after-ms")
            .and_then(|text| seconds(text, 0.001))
            .or_else(|| retry_after(headers))
            .or_else(|| each(&stated["details"]).find_map(retry_info));

        // A spent daily quota comes with a short delay too.
        let mut quotas = each(&stated["details"]).flat_map(|detail| each(&detail["violations"]));
        let is_daily = quotas.any(|quota| quota["quotaId"].as_str().is_some_and(|id| id.contains("PerDay")));
        if is_daily {
            error.retry_after = None;
            error.message += " (the daily quota is spent)";
        }
        let is_spent = is_daily || ["code", "type"].iter().any(|field| stated[field] == "insufficient_quota");
        let advised = header("x-should-retry").and_then(|advice| advice.parse().ok());
        let may_pass = !is_spent && advised.unwrap_or_else(|| (self.is_transient)(status.as_u16()));
        Failed { error, status: Some(status), may_pass }
    }
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Up to a quarter less, so that runs that failed together do not return together.
fn jittered(wait: Duration) -> Duration {
    wait.mul_f64(1.0 - f64::from(RandomState::new().hash_one(()) as u8) / 1024.0)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use ModelProvider::{Anthropic, Gemini, Ollama, OpenAi};
    use serde_json::json;
    use tokio::time::Instant;

    use super::*;

    /// The tries made, and the milliseconds waited, against a provider that always answers so.
    async fn tried(provider: ModelProvider, status: u16, headers: &[(&'static str, &str)], body: Value) -> (u32, u128) {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let (policy, tries, start) = (Policy::of(provider), Cell::new(0), Instant::now());
        let attempt = || async {
            tries.set(tries.get() + 1);
            let status = StatusCode::from_u16(status).unwrap();
            Err::<(), _>(policy.judge(status, &headers, &body.to_string(), ConnectorError::refused("no")).into())
        };
        let message = policy.run(attempt).await.unwrap_err().error.message;
        assert_eq!(message.ends_with(&format!("(after {} tries)", tries.get())), tries.get() > 1);
        (tries.get(), start.elapsed().as_millis())
    }

    #[tokio::test(start_paused = true)]
    async fn each_vendor_has_its_statuses_and_backoff() {
        for (provider, status, tries, longest) in [
            (Gemini, 503, 5, 15_000),
            (Gemini, 409, 1, 0),
            (OpenAi, 409, 3, 1500),
            (OpenAi, 401, 1, 0),
            (Anthropic, 529, 3, 1500),
            (Ollama, 503, 3, 1500),
            (Ollama, 500, 1, 0),
        ] {
            let (made, waited) = tried(provider, status, &[], json!({})).await;
            assert!(made == tries && (longest * 3 / 4..=longest).contains(&waited), "{status}: {made} {waited}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn headers_are_obeyed() {
        for (status, headers, expected) in [
            (429, &[("retry-after", "7")][..], (3, 14_000)),
            (429, &[("retry-after", "1.5")], (3, 3000)),
            (429, &[("retry-after", "7"), ("retry-after-ms", "250")], (3, 500)),
            (429, &[("retry-after", "7"), ("retry-after-ms", "-1")], (3, 14_000)),
            (429, &[("retry-after", "121")], (1, 0)),
            (500, &[("x-should-retry", "false")], (1, 0)),
            (400, &[("x-should-retry", "true"), ("retry-after", "1")], (3, 2000)),
        ] {
            assert_eq!(tried(Anthropic, status, headers, json!({})).await, expected, "{headers:?}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_rate_limit_is_waited_out_and_a_spent_quota_is_not() {
        let quota = |id| json!({"error": {"details": [{"violations": [{"quotaId": id}]}, {"retryDelay": "36.5s"}]}});
        assert_eq!(tried(Gemini, 429, &[], quota("RequestsPerMinute")).await, (5, 146_000));
        assert_eq!(tried(Gemini, 429, &[], quota("RequestsPerDayPerProject")).await, (1, 0));
        assert_eq!(tried(OpenAi, 429, &[], json!([quota("RequestsPerDayPerProject")])).await, (1, 0));
        assert_eq!(tried(OpenAi, 429, &[], json!({"error": {"code": "insufficient_quota"}})).await, (1, 0));
    }
}
