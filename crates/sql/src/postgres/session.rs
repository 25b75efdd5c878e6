//! One connection, which is made again when it has been lost.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use futures_util::FutureExt;
use futures_util::future::maybe_done;
use tokio::task::AbortHandle;
use tokio_postgres::{Client, Row, Statement};

use super::values::{Param, param};
use super::{Fault, Server, dialect, silence};
use crate::{Result, ToSql};

/// Of each connection.
const PREPARED: usize = 256;
/// Statements that are sent without a wait for their answers.
const DEFERRED: usize = 512;

pub(crate) struct Session {
    server: Server,
    /// The part whose lock a transaction that writes takes.
    part: &'static str,
    link: RefCell<Option<Link>>,
    is_in_transaction: Cell<bool>,
}

struct Link {
    client: Client,
    traffic: AbortHandle,
    prepared: HashMap<String, Statement>,
    deferred: Vec<Bound>,
    /// By their statement.
    gathered: HashMap<String, Vec<String>>,
}

type Bound = (Statement, Vec<Param>);

impl Session {
    pub(super) fn new(server: Server, part: &'static str) -> Self {
        Self { server, part, link: RefCell::default(), is_in_transaction: Cell::default() }
    }

    pub(crate) fn is_in_transaction(&self) -> bool {
        self.is_in_transaction.get()
    }

    /// A transaction never goes on over another connection.
    fn with<T>(&self, work: impl AsyncFnOnce(&mut Link) -> Result<T, tokio_postgres::Error>) -> Result<T> {
        let mut slot = self.link.borrow_mut();
        let link = match &mut *slot {
            Some(link) if self.is_in_transaction() || !link.client.is_closed() => link,
            _ if self.is_in_transaction() => {
                return self.server.note(Err(Fault { message: "the connection was lost".to_owned(), code: None }));
            }
            _ => {
                let (client, traffic) = self.server.connect()?;
                slot.insert(Link {
                    client,
                    traffic,
                    prepared: HashMap::new(),
                    deferred: Vec::new(),
                    gathered: HashMap::new(),
                })
            }
        };
        let result = self.server.wait(work(link)).map_or_else(|| Err(silence()), |result| Ok(result?));
        // After any error, a transaction could only be rolled back, and a `COMMIT` would do that and report success.
        if result.as_ref().is_err_and(|fault| self.is_in_transaction() || !fault.is_lasting()) {
            slot.take().into_iter().for_each(|link| link.traffic.abort());
        }
        self.server.note(result)
    }

    fn prepare(&self, sql: &str) -> Result<Statement> {
        let is_usable = |link: &&Link| !link.client.is_closed();
        if let Some(known) = self.link.borrow().as_ref().filter(is_usable).and_then(|link| link.prepared.get(sql)) {
            return Ok(known.clone());
        }
        self.with(async |link| {
            // What is deferred may make its tables, or begin its transaction.
            link.after_deferred(async |_| Ok(())).await?;
            let statement = link.client.prepare(&dialect::translate(sql)).await?;
            if link.prepared.len() == PREPARED {
                link.prepared.clear();
            }
            Ok(link.prepared.entry(sql.to_owned()).or_insert(statement).clone())
        })
    }

    fn bind(&self, sql: &str, values: &[&dyn ToSql]) -> Result<Bound> {
        let statement = self.prepare(sql)?;
        let params = values.iter().zip(statement.params()).map(|(value, wanted)| param(*value, wanted));
        params.collect::<Result<_>>().map(|params| (statement, params))
    }

    pub(crate) fn defer(&self, sql: &str, values: &[&dyn ToSql]) -> Result<()> {
        let bound = self.bind(sql, values)?;
        if let Some(link) = self.link.borrow_mut().as_mut().filter(|link| link.deferred.len() < DEFERRED) {
            link.deferred.push(bound);
            return Ok(());
        }
        self.execute(sql, values).map(drop)
    }

    pub(crate) fn execute(&self, sql: &str, values: &[&dyn ToSql]) -> Result<usize> {
        let (statement, params) = self.bind(sql, values)?;
        self.with(async |link| link.after_deferred(async |it| it.execute(&statement, &borrowed(&params)).await).await)
            .map(|count| count as usize)
    }

    pub(super) fn query(&self, sql: &str, values: &[&dyn ToSql]) -> Result<Vec<Row>> {
        let (statement, params) = self.bind(sql, values)?;
        self.with(async |link| link.after_deferred(async |it| it.query(&statement, &borrowed(&params)).await).await)
    }

    /// For a statement whose columns are not the same each time.
    pub(super) fn query_unprepared(&self, sql: &str) -> Result<Vec<Row>> {
        self.with(async |link| link.after_deferred(async |it| it.query_typed(sql, &[]).await).await)
    }

    pub(crate) fn flush(&self) -> Result<()> {
        self.with(async |link| link.after_deferred(async |_| Ok(())).await)
    }

    pub(crate) fn execute_batch(&self, sql: &str) -> Result<()> {
        self.with(async |link| link.after_deferred(async |it| it.batch_execute(sql).await).await)
    }

    pub(crate) fn column_names(&self, sql: &str) -> Result<Vec<String>> {
        Ok(self.prepare(sql)?.columns().iter().map(|column| column.name().to_owned()).collect())
    }

    pub(crate) fn begin(&self, writes: bool) -> Result<()> {
        self.defer(
            if writes { "BEGIN ISOLATION LEVEL READ COMMITTED" } else { "BEGIN ISOLATION LEVEL REPEATABLE READ" },
            &[],
        )?;
        self.is_in_transaction.set(true);
        let lock = "SELECT pg_advisory_xact_lock(hashtext('skillfile'), hashtext(?))";
        if writes { self.defer(lock, &[&self.part]).inspect_err(|_| self.roll_back()) } else { Ok(()) }
    }

    pub(crate) fn gather(&self, sql: &str, word: &str) {
        self.link
            .borrow_mut()
            .iter_mut()
            .for_each(|it| it.gathered.entry(sql.to_owned()).or_default().push(word.to_owned()));
    }

    pub(crate) fn commit(&self) -> Result<()> {
        let gathered = self.link.borrow_mut().as_mut().map(|link| std::mem::take(&mut link.gathered));
        gathered.into_iter().flatten().try_for_each(|(sql, words)| self.defer(&sql, &[&words.join(" ")]))?;
        self.execute("COMMIT", &[]).map(|_| self.is_in_transaction.set(false))
    }

    pub(crate) fn roll_back(&self) {
        if self.is_in_transaction() {
            self.link.borrow_mut().iter_mut().for_each(|link| (link.deferred, link.gathered) = <_>::default());
            // If this fails the connection is dropped, which rolls it back too.
            if self.link.borrow().is_some() {
                let _ = self.execute_batch("ROLLBACK");
            }
            self.is_in_transaction.set(false);
        }
    }
}

impl Link {
    /// All go out in their order before any answer is waited for.
    async fn after_deferred<T>(
        &mut self,
        last: impl AsyncFnOnce(&Client) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, tokio_postgres::Error> {
        let (deferred, client) = (std::mem::take(&mut self.deferred), &self.client);
        let send = async |(statement, params): &Bound| client.execute(statement, &borrowed(params)).await;
        let mut earlier: Vec<_> = deferred.iter().map(|bound| Box::pin(maybe_done(send(bound)))).collect();
        let mut last = std::pin::pin!(maybe_done(last(client)));
        // A statement is sent when it is first polled.
        earlier.iter_mut().for_each(|sent| _ = sent.now_or_never());
        let _ = last.as_mut().now_or_never();
        for mut sent in earlier {
            sent.as_mut().await;
            sent.as_mut().take_output().transpose()?;
        }
        loop {
            if let Some(result) = last.as_mut().take_output() {
                return result;
            }
            last.as_mut().await;
        }
    }
}

fn borrowed(params: &[Param]) -> Vec<&(dyn tokio_postgres::types::ToSql + Sync)> {
    params.iter().map(|param| &**param as _).collect()
}
