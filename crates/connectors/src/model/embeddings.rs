//! Texts to vectors, in batches that every provider takes.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::json;
use skillfile_config::ModelProvider;

use super::provider::{Provider, gemini_id, unexpected};
use crate::error::{ConnectorError, Result};

const GEMINI_BATCH_TEXTS: usize = 100;
/// OpenAI takes 2,048, but so many long vectors would be over our limit for a reply.
const BATCH_TEXTS: usize = 256;
/// OpenAI takes this many tokens in a request, and no token is shorter than a byte.
const BATCH_BYTES: usize = 300_000;
const BATCHES_AT_ONCE: usize = 4;

pub(super) async fn embed(provider: &Provider, model: &str, texts: &[String]) -> Result<Vec<Vec<f32>>> {
    let most = if provider.kind == ModelProvider::Gemini { GEMINI_BATCH_TEXTS } else { BATCH_TEXTS };
    let requests: Vec<_> = batches(texts, most).map(|batch| embed_batch(provider, model, batch)).collect();
    let vectors: Vec<Vec<f32>> = stream::iter(requests).buffered(BATCHES_AT_ONCE).try_concat().await?;
    let length = vectors.first().map_or(0, Vec::len);
    if let Some(other) = vectors.iter().find(|vector| vector.len() != length) {
        return Err(ConnectorError::refused(format!("it gave vectors of {length} and of {} numbers", other.len())));
    }
    if vectors.iter().any(|vector| vector.is_empty() || !vector.iter().all(|number| number.is_finite())) {
        return Err(ConnectorError::refused("it gave a vector that is empty or out of range"));
    }
    Ok(vectors)
}

fn batches(mut texts: &[String], most: usize) -> impl Iterator<Item = &[String]> {
    std::iter::from_fn(move || {
        let mut bytes = 0;
        let fitting = texts.iter().take(most).take_while(|text| {
            bytes += text.len().max(1);
            bytes <= BATCH_BYTES
        });
        texts.split_off(..fitting.count().max(1))
    })
}

async fn embed_batch(provider: &Provider, model: &str, texts: &[String]) -> Result<Vec<Vec<f32>>> {
    // One empty text would fail its whole batch.
    let input = texts.iter().map(|text| if text.is_empty() { " " } else { text });
    let request = if provider.kind == ModelProvider::Gemini {
        let model = format!("models/{}", gemini_id(model));
        let requests = input.map(|text| json!({"model": model, "content": {"parts": [{"text": text}]}}));
        json!({"requests": requests.collect::<Vec<_>>()})
    } else {
        json!({"model": model, "input": input.collect::<Vec<_>>()})
    };
    let body = provider.embed(model, &request.to_string()).await?;
    let vectors = read(provider.kind, &body).ok_or_else(|| unexpected(&body))?;
    if vectors.len() != texts.len() {
        return Err(ConnectorError::refused(format!("it gave {} vectors for {} texts", vectors.len(), texts.len())));
    }
    Ok(vectors)
}

fn read(provider: ModelProvider, body: &[u8]) -> Option<Vec<Vec<f32>>> {
    #[derive(Deserialize)]
    struct Reply<T> {
        #[serde(alias = "data")]
        embeddings: Vec<T>,
    }
    #[derive(Deserialize)]
    struct Item {
        index: Option<usize>,
        #[serde(alias = "embedding")]
        values: Vec<f32>,
    }
    if provider == ModelProvider::Ollama {
        return Some(serde_json::from_slice::<Reply<_>>(body).ok()?.embeddings);
    }
    let items = serde_json::from_slice::<Reply<Item>>(body).ok()?.embeddings;
    let mut ordered = vec![None; items.len()];
    for (position, item) in items.into_iter().enumerate() {
        *ordered.get_mut(item.index.unwrap_or(position))? = Some(item.values);
    }
    ordered.into_iter().collect()
}
