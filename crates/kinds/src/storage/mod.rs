//! Where the records of CRUD skills and of scripts are kept.

mod database;
mod mcp;
mod memory;
mod own;

#[cfg(test)]
mod tests;

pub use database::SqlStorage;
pub use mcp::{McpStorage, ToolCaller};
pub use memory::MemoryStorage;
pub use own::OwnRecords;
use skillfile_lang::body::Boxed;
use skillfile_lang::{Map, Text};

/// The error says why the storage is not available.
pub type Stored<'a, T> = Boxed<'a, Result<T, String>>;

/// Keeps records, each with an `id`, apart by the `skill` that they belong to. It knows nothing of users.
pub trait Storage: Send + Sync {
    /// Gives the record with its new id.
    fn create<'a>(&'a self, skill: &'a str, item: Map) -> Stored<'a, Map>;
    /// Those that equal `filters` in each of its keys, the oldest first.
    fn query<'a>(&'a self, skill: &'a str, filters: &'a Map) -> Stored<'a, Vec<Map>>;
    fn get<'a>(&'a self, skill: &'a str, id: &'a str) -> Stored<'a, Option<Map>>;
    /// Gives the record as it is afterwards. Its id stays.
    fn update<'a>(&'a self, skill: &'a str, id: &'a str, changes: Map) -> Stored<'a, Option<Map>>;
    /// Gives the record as it was.
    fn delete<'a>(&'a self, skill: &'a str, id: &'a str) -> Stored<'a, Option<Map>>;

    /// Is called while `user` has no records of this skill, and adds `seeds` unless it has done so before.
    /// Storage that cannot remember that adds them each time.
    fn seed<'a>(&'a self, skill: &'a str, _user: &'a str, seeds: Vec<Map>) -> Stored<'a, ()> {
        Box::pin(async move {
            for seed in seeds {
                self.create(skill, seed).await?;
            }
            Ok(())
        })
    }
}

fn id_of(skill: &str, number: i64) -> Text {
    format!("{skill}_{number:03}").into()
}

fn fits(record: &Map, filters: &Map) -> bool {
    filters.iter().all(|(key, value)| record.get(key) == Some(value))
}

fn merge(record: &mut Map, changes: Map) {
    record.extend(changes.into_iter().filter(|(key, _)| key != "id"));
}

fn ready<'a, T: Send + 'a>(result: Result<T, String>) -> Stored<'a, T> {
    Box::pin(std::future::ready(result))
}
