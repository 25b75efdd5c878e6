//! The router's models. The vectors of skills' own texts are kept in the journal's database; a request's is not.

use std::time::Duration;

use skillfile_connectors::Model;
use skillfile_kinds::routing::Advisers;
use skillfile_lang::body::Boxed;
use sql::{OptionalExtension, params};

use crate::Runtime;
use crate::document::sha256;
use crate::error::Result;

/// For one answer. Past it, the router goes on without.
const PATIENCE: Duration = Duration::from_secs(30);
/// What has been fetched is kept, even if a later batch fails.
const BATCH: usize = 256;

pub(super) struct Models<'a>(pub(super) &'a Runtime);

async fn patiently<T>(runtime: &Runtime, asked: impl Future<Output = Result<T, impl ToString>>) -> Result<T, String> {
    let answer = tokio::time::timeout(PATIENCE, asked).await.map_err(|_| format!("no answer within {PATIENCE:?}"))?;
    answer.map_err(|error| runtime.gate().scrub(&error.to_string()).into_owned())
}

impl Advisers for Models<'_> {
    fn embed<'a>(&'a self, texts: &'a [String], lasting: bool) -> Option<Boxed<'a, Result<Vec<Vec<f32>>, String>>> {
        let model = self.0.connectors().embeddings.as_ref()?;
        Some(if lasting {
            Box::pin(self.kept_vectors(model, texts))
        } else {
            Box::pin(patiently(self.0, model.embed(texts)))
        })
    }

    fn can_ask(&self) -> bool {
        self.0.connectors().model.is_some()
    }

    fn ask<'a>(&'a self, prompt: &'a str) -> Option<Boxed<'a, Result<String, String>>> {
        Some(Box::pin(patiently(self.0, self.0.connectors().model.as_ref()?.complete(prompt, None, None))))
    }
}

impl Models<'_> {
    async fn kept_vectors(&self, model: &Model, texts: &[String]) -> Result<Vec<Vec<f32>>, String> {
        let url = self.0.config().wiring.embeddings.as_ref().map_or("", |config| &config.base_url);
        let keys: Vec<_> = texts.iter().map(|text| sha256([url, model.name(), text].join("\n"))).collect();
        let wanted = keys.clone();
        let mut vectors =
            self.0.blocking(move |runtime| load(runtime, &wanted)).await.map_err(|error| error.to_string())?;
        let lacking: Vec<_> = (0..texts.len()).filter(|index| vectors[*index].is_empty()).collect();
        for batch in lacking.chunks(BATCH) {
            let asked: Vec<_> = batch.iter().map(|index| texts[*index].clone()).collect();
            let fetched = patiently(self.0, model.embed(&asked)).await?;
            let rows: Vec<_> = batch.iter().map(|index| keys[*index].clone()).zip(fetched.clone()).collect();
            self.0.blocking(move |runtime| save(runtime, &rows)).await.map_err(|error| error.to_string())?;
            batch.iter().zip(fetched).for_each(|(index, vector)| vectors[*index] = vector);
        }
        Ok(vectors)
    }
}

/// An empty vector for each that is not there.
fn load(runtime: &Runtime, keys: &[String]) -> Result<Vec<Vec<f32>>> {
    runtime.journal()?.with(|connection| {
        let transaction = connection.snapshot()?;
        let mut statement = transaction.prepare_cached("SELECT vector FROM embeddings WHERE key = ?")?;
        let floats = |row: &sql::Row<'_>| {
            Ok(row.get_ref(0)?.as_blob()?.as_chunks().0.iter().map(|it| f32::from_le_bytes(*it)).collect())
        };
        keys.iter().map(|key| Ok(statement.query_row([key], floats).optional()?.unwrap_or_default())).collect()
    })
}

fn save(runtime: &Runtime, rows: &[(String, Vec<f32>)]) -> Result<()> {
    runtime.journal()?.with(|connection| {
        let transaction = connection.write_transaction()?;
        for (key, vector) in rows {
            let bytes: Vec<u8> = vector.iter().flat_map(|it| it.to_le_bytes()).collect();
            let sql = "INSERT INTO embeddings VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET vector = ?2";
            transaction.send(sql, params![key, bytes])?;
        }
        transaction.commit()
    })
}
