//! Records in skillify's table, where only the start of an id tells whose a row is.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::Mutex;
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params, params_from_iter};
use skillfile_effects::sqlite;
use skillfile_lang::{Map, Text, Value};

use super::{Storage, Stored, fits, id_of, merge, ready};

const MIGRATIONS: &[&str] = &["
    CREATE TABLE IF NOT EXISTS skill_items (id TEXT PRIMARY KEY, data TEXT NOT NULL);
    CREATE INDEX skill_items_by_skill ON skill_items (rtrim(id, '0123456789'));
    CREATE TABLE skill_counters (skill TEXT PRIMARY KEY, last INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE skill_seeded (skill TEXT NOT NULL, user TEXT NOT NULL, PRIMARY KEY (skill, user)) WITHOUT ROWID;
"];
/// Spelt as in the indexes, which are used only then.
const OF_SKILL: &str = "rtrim(id, '0123456789')";

/// A write is on disk when it returns. Any number of processes may share the file.
#[derive(Clone)]
pub struct SqliteStorage {
    path: Arc<PathBuf>,
    database: Arc<Mutex<Database>>,
}

struct Database {
    connection: Connection,
    /// The expressions that are known to have an index.
    indexed: HashSet<String>,
}

type Sql<T> = rusqlite::Result<T>;

impl SqliteStorage {
    /// Creates the file if there is none.
    pub fn open(path: &Path) -> Result<Self, String> {
        Self::of(path, sqlite::open(path, MIGRATIONS))
    }

    /// For a process that may open the file with another copy of SQLite too. See [`sqlite::open_without_log`].
    pub fn open_without_log(path: &Path) -> Result<Self, String> {
        Self::of(path, sqlite::open_without_log(path, MIGRATIONS))
    }

    fn of(path: &Path, opened: Result<Connection, sqlite::Problem>) -> Result<Self, String> {
        let failed = |error: &dyn std::fmt::Display| format!("{}: {error}", path.display());
        let connection = opened.map_err(|error| failed(&error))?;
        connection.pragma_update(None, "synchronous", "FULL").map_err(|error| failed(&error))?;
        Ok(Self {
            path: Arc::new(path.to_owned()),
            database: Arc::new(Mutex::new(Database { connection, indexed: HashSet::default() })),
        })
    }

    /// Moves the log into the file, so that a copy of the file alone has all records.
    pub fn checkpoint(&self) {
        // Another process that still reads will do it later.
        let _ = self.database.lock().connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
    }

    /// Within tokio it waits for the disk on a thread that may.
    fn with<'a, T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Database) -> Sql<T> + Send + 'static,
    ) -> Stored<'a, T> {
        let Self { path, database } = self.clone();
        let work = move || {
            work(&mut database.lock()).map_err(|error| format!("{}: {}", path.display(), sqlite::explain(&error)))
        };
        match tokio::runtime::Handle::try_current() {
            Ok(tokio) => Box::pin(async move { tokio.spawn_blocking(work).await.map_err(|error| error.to_string())? }),
            Err(_) => ready(work()),
        }
    }

    fn write<'a, T: Send + 'static>(&self, work: impl FnOnce(&Connection) -> Sql<T> + Send + 'static) -> Stored<'a, T> {
        self.with(|database| {
            let transaction = database.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            work(&transaction).and_then(|result| transaction.commit().map(|()| result))
        })
    }
}

/// Of a row's id and data.
fn record(row: &rusqlite::Row<'_>) -> Sql<Map> {
    let id = row.get_ref(0)?.as_str()?;
    let broken = || {
        rusqlite::Error::FromSqlConversionFailure(1, Type::Text, format!("the record {id} is not a JSON object").into())
    };
    let mut record =
        Value::from_json(row.get_ref(1)?.as_bytes()?).ok().and_then(|it| it.as_object().cloned()).ok_or_else(broken)?;
    record.insert("id".into(), id.into());
    Ok(record)
}

fn get(connection: &Connection, skill: &str, id: &str) -> Sql<Option<Map>> {
    let sql = format!("SELECT id, data FROM skill_items WHERE id = ? AND {OF_SKILL} = ? || '_'");
    connection.prepare_cached(&sql)?.query_row([id, skill], record).optional()
}

fn create(connection: &Connection, skill: &str, mut item: Map) -> Sql<Map> {
    let sql = "SELECT last FROM skill_counters WHERE skill = ?";
    let counted: Option<i64> = connection.prepare_cached(sql)?.query_row([skill], |row| row.get(0)).optional()?;
    // skillify keeps no counter, and may have added rows.
    let is_free =
        |last: i64| get(connection, skill, &id_of(skill, last.saturating_add(1))).map(|found| found.is_none());
    let last = match counted {
        Some(last) if is_free(last)? => last,
        _ => {
            let sql = format!(
                "SELECT max(CAST(substr(id, length(?1) + 2) AS INTEGER)) FROM skill_items WHERE {OF_SKILL} = ?1 || '_'"
            );
            connection.query_row(&sql, [skill], |row| row.get::<_, Option<i64>>(0))?.unwrap_or_default()
        }
    };
    let (number, id) = (last.saturating_add(1), id_of(skill, last.saturating_add(1)));
    item.insert("id".into(), id.clone().into());
    connection.prepare_cached("REPLACE INTO skill_counters VALUES (?, ?)")?.execute(params![skill, number])?;
    connection
        .prepare_cached("INSERT INTO skill_items VALUES (?, ?)")?
        .execute([id.as_str(), &Value::from(item.clone()).to_json()])?;
    Ok(item)
}

impl Database {
    /// The first two filters that are text get an index, which is made when it is first wanted.
    fn query(&mut self, skill: &str, filters: &Map) -> Sql<Vec<Map>> {
        let is_plain =
            |key: &Text| !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || " _-.".contains(it));
        let texts = filters.iter().filter_map(|(key, value)| Some((key, value.as_str().filter(|_| is_plain(key))?)));
        // The user's filter is the last, and belongs in every index.
        let (first, last) = (texts.clone().next(), texts.skip(1).last());
        let (keys, values): (Vec<_>, Vec<_>) = first.into_iter().chain(last).unzip();
        let fields: Vec<_> = keys.iter().map(|key| format!("json_extract(data, '$.\"{key}\"')")).collect();
        let (name, mut conditions) =
            (keys.iter().fold("skill_items_by_skill".to_owned(), |name, key| name + ":" + key), String::new());
        // Names of indexes ignore case, and those of fields do not.
        let name = if keys.is_empty() { name } else { format!("{name}:{}", &crate::sha256(&name)[..6]) };
        if !keys.is_empty() && !self.indexed.contains(&name) {
            let sql =
                format!("CREATE INDEX IF NOT EXISTS \"{name}\" ON skill_items ({OF_SKILL}, {})", fields.join(", "));
            self.connection.execute_batch(&sql)?;
            self.indexed.insert(name.clone());
        }
        fields.iter().for_each(|field| conditions.extend([" AND ", field, " = ?"]));
        let sql = format!(
            "SELECT id, data FROM skill_items INDEXED BY \"{name}\" WHERE {OF_SKILL} = ? || '_'{conditions} ORDER BY rowid"
        );
        let mut statement = self.connection.prepare_cached(&sql)?;
        let found = statement.query_map(params_from_iter(std::iter::once(skill).chain(values)), record)?;
        found.filter(|record| record.as_ref().map_or(true, |record| fits(record, filters))).collect()
    }
}

impl Storage for SqliteStorage {
    fn create<'a>(&'a self, skill: &'a str, item: Map) -> Stored<'a, Map> {
        let skill = Text::from(skill);
        self.write(move |connection| create(connection, &skill, item))
    }

    fn query<'a>(&'a self, skill: &'a str, filters: &'a Map) -> Stored<'a, Vec<Map>> {
        let (skill, filters) = (Text::from(skill), filters.clone());
        self.with(move |database| database.query(&skill, &filters))
    }

    fn get<'a>(&'a self, skill: &'a str, id: &'a str) -> Stored<'a, Option<Map>> {
        let (skill, id) = (Text::from(skill), Text::from(id));
        self.with(move |database| get(&database.connection, &skill, &id))
    }

    fn update<'a>(&'a self, skill: &'a str, id: &'a str, changes: Map) -> Stored<'a, Option<Map>> {
        let (skill, id) = (Text::from(skill), Text::from(id));
        self.write(move |connection| {
            let Some(mut record) = get(connection, &skill, &id)? else { return Ok(None) };
            merge(&mut record, changes);
            let json = Value::from(record.clone()).to_json();
            connection.prepare_cached("UPDATE skill_items SET data = ? WHERE id = ?")?.execute([&json, id.as_str()])?;
            Ok(Some(record))
        })
    }

    fn delete<'a>(&'a self, skill: &'a str, id: &'a str) -> Stored<'a, Option<Map>> {
        let (skill, id) = (Text::from(skill), Text::from(id));
        self.write(move |connection| {
            let sql = format!("DELETE FROM skill_items WHERE id = ? AND {OF_SKILL} = ? || '_' RETURNING id, data");
            connection.prepare_cached(&sql)?.query_row([id.as_str(), &skill], record).optional()
        })
    }

    fn seed<'a>(&'a self, skill: &'a str, user: &'a str, seeds: Vec<Map>) -> Stored<'a, ()> {
        let (skill, user) = (Text::from(skill), Text::from(user));
        self.write(move |connection| {
            let is_first =
                connection.execute("INSERT OR IGNORE INTO skill_seeded VALUES (?, ?)", [skill.as_str(), &user])? == 1;
            seeds.into_iter().filter(|_| is_first).try_for_each(|seed| create(connection, &skill, seed).map(drop))
        })
    }
}
