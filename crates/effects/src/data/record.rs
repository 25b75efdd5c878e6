//! What the store gives back, in Skillscript's JSON shapes.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sql::{Connection, OptionalExtension};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Receipt {
    pub id: String,
    /// Unix seconds.
    pub created_at: i64,
}

#[derive(Debug, Clone, Serialize)]
pub struct Record {
    pub id: String,
    /// The first line of the content, at most 200 characters.
    pub summary: String,
    /// Unix seconds.
    pub created_at: i64,
    /// The whole content. Only a record that another program stored can lack it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub domain_tags: Vec<String>,
    /// A JSON object, which also holds `recipients` and `expires_at`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Box<RawValue>>,
    /// BM25, negated as SQLite does: the lower, the better the match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
}

impl Record {
    /// Tags or metadata that another program left malformed do not hide the rest of the record.
    pub(super) fn load(connection: &Connection, row: i64, score: Option<f64>) -> sql::Result<Option<Self>> {
        let sql =
            "SELECT id, summary, CAST(created_at AS BIGINT), detail, tags, metadata FROM memories WHERE rowid = ?";
        let record = connection.prepare_cached(sql)?.query_row([row], |row| {
            let (tags, metadata): (Option<String>, Option<String>) = (row.get(4)?, row.get(5)?);
            Ok(Self {
                id: row.get(0)?,
                summary: row.get(1)?,
                created_at: row.get(2)?,
                detail: row.get(3)?,
                domain_tags: tags.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default(),
                metadata: metadata.and_then(|json| RawValue::from_string(json).ok()),
                score,
            })
        });
        record.optional()
    }

    pub(super) fn expired_at(&self, now: i64) -> bool {
        #[derive(Deserialize)]
        struct Expiry {
            expires_at: f64,
        }
        let expiry = self.metadata.as_ref().and_then(|json| serde_json::from_str::<Expiry>(json.get()).ok());
        expiry.is_some_and(|expiry| expiry.expires_at <= now as f64)
    }
}
