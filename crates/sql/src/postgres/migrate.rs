//! Brings a part's tables up to date, however many processes try at once.

use super::{Server, Session, dialect};
use crate::connection::Backend;
use crate::{Connection, OptionalExtension, Problem, Schema};

const BASE: Schema = Schema { part: "base", sqlite: &[], postgres: &[dialect::WORDS_OF_SQLITE] };

impl Server {
    pub(crate) fn open(&self, schema: &Schema) -> Result<Connection, Problem> {
        let mut connection = Connection(Backend::Postgres(Box::new(Session::new(self.clone(), schema.part))));
        if has_versions(&connection)? && pending(&connection, &BASE)?.len() + pending(&connection, schema)?.len() == 0 {
            return Ok(connection);
        }
        let transaction = connection.write_transaction()?;
        transaction.execute_batch("SELECT pg_advisory_xact_lock(hashtext('skillfile'), hashtext('migrations'))")?;
        if !has_versions(&transaction)? {
            transaction.execute_batch(
                "CREATE SCHEMA IF NOT EXISTS skillfile;
                 CREATE TABLE IF NOT EXISTS versions (part text PRIMARY KEY, version bigint NOT NULL)",
            )?;
        }
        for schema in [&BASE, schema] {
            for migration in pending(&transaction, schema)? {
                // Text is ordered by its bytes, as in SQLite.
                transaction.execute_batch(&migration.replace(" TEXT", r#" text COLLATE "C""#))?;
            }
            let sql = "INSERT INTO versions VALUES (?, ?) ON CONFLICT (part) DO UPDATE SET version = excluded.version";
            transaction.send(sql, crate::params![schema.part, schema.postgres.len() as u32])?;
        }
        transaction.commit()?;
        Ok(connection)
    }
}

fn has_versions(connection: &Connection) -> crate::Result<bool> {
    let sql = "SELECT 1 FROM pg_tables WHERE schemaname = 'skillfile' AND tablename = 'versions'";
    connection.prepare_cached(sql)?.exists([])
}

fn pending(connection: &Connection, schema: &Schema) -> Result<&'static [&'static str], Problem> {
    let found = connection.query_row("SELECT version FROM versions WHERE part = ?", [schema.part], |row| row.get(0));
    let found: u32 = found.optional()?.unwrap_or_default();
    schema.postgres.get(found as usize..).ok_or(Problem::Newer { found, known: schema.postgres.len() })
}
