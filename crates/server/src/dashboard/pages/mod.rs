//! One file to a page.

mod activity;
mod audit;
mod connectors;
mod fleet;
mod inbox;
mod login;
mod refused;
mod review;
mod run;
mod runs;
mod skill;
mod skills;
mod timeline;
mod triggers;

pub(super) use login::page as login;
use skillfile_runtime::{Error, Result};

use super::view::{Page, Visit};

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;

pub(super) async fn show(visit: Visit, path: &[&str]) -> Result<Page> {
    let (runtime, name) = (visit.runtime.clone(), path.get(1).copied().unwrap_or_default().to_owned());
    let page: fn(&Visit, &str) -> Result<Page> = match path {
        ["review", _] => return review::page(visit, name).await,
        ["runs", _, "replay"] => return run::replay(&runtime, &name).await,
        ["connectors", _, "tools"] => return Ok(connectors::tools(&runtime, &name).await),
        ["connectors", "model"] => return Ok(connectors::model(&runtime).await),
        [] => |visit, _| inbox::page(visit),
        ["skills"] => |visit, _| skills::page(visit),
        ["skills", _] => skill::page,
        ["runs"] => |visit, _| runs::page(visit),
        ["runs", _] => run::page,
        ["activity"] => |visit, _| activity::page(visit),
        ["triggers"] => |visit, _| triggers::page(visit),
        ["connectors"] => |visit, _| connectors::page(visit),
        ["fleet"] => |visit, _| fleet::page(visit),
        ["refused"] => |visit, _| refused::page(visit),
        ["audit"] => |visit, _| audit::page(visit),
        _ => return Err(Error::NotFound("There is no such page.".to_owned())),
    };
    runtime.blocking(move |_| page(&visit, &name)).await
}
