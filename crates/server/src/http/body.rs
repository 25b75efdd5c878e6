//! Reads the body of a request, within the limits on size and time.

use axum::body::{Body, Bytes, HttpBody};

use super::{READ_TIMEOUT, Refusal};
use crate::REQUEST_BYTES;

pub(crate) async fn read(body: Body) -> Result<Bytes, Refusal> {
    let too_large =
        || Refusal::new(413, format!("the request is over the limit of {} MiB, or was cut short", REQUEST_BYTES >> 20));
    if body.size_hint().lower() > REQUEST_BYTES as u64 {
        return Err(too_large());
    }
    let bytes = tokio::time::timeout(READ_TIMEOUT, axum::body::to_bytes(body, REQUEST_BYTES)).await;
    bytes
        .map_err(|_| Refusal::new(408, format!("the request did not arrive within {READ_TIMEOUT:?}")))?
        .map_err(|_| too_large())
}
