//! All that we ask of Graphile Worker: to add a job, and to hand jobs to this node.

use std::any::Any;
use std::time::Duration;

use deadpool_postgres::{Manager, Pool};

use graphile_worker::tokio_postgres::TokioPostgresDatabase;
use graphile_worker::{
    BoxFuture, Database, DatabaseDriver, DbError, DbExecutor, DbParams, DbRow, DbTransaction, IntoTaskHandlerResult,
    LocalQueueConfig, Notification, NotificationStream, RefetchDelayConfig, TaskHandler, WorkerContext, WorkerOptions,
    WorkerRecoveryConfig,
};
use serde::{Deserialize, Serialize};
use sql::{Connection, Server};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{BEAT, ENGINE, SILENCE};

const CONNECTIONS: usize = 4;
/// A new job is announced. This finds those that have been handed back, or have waited for their lane.
const POLL: Duration = Duration::from_millis(150);
/// A job that a busy node has fetched ahead goes back after this, for an idle one.
const HELD_AHEAD: Duration = Duration::from_secs(1);

/// It only says where to look. Delivering one twice does no harm.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Job {
    Run(String),
    /// All the runs of an exclusive lane, in their order. The engine would put a recovered job last.
    Lane(String),
}

/// The job is done when the sender is used. If that is dropped, it is left for the engine to hand out again.
pub(crate) type Assignment = (Job, oneshot::Sender<()>);

impl TaskHandler for Job {
    const IDENTIFIER: &'static str = "run";

    /// The run is no part of this future, so that it outlives an engine that has lost its database.
    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        let (done, finished) = oneshot::channel();
        let _ = context.get_ext::<mpsc::UnboundedSender<Assignment>>().map(|node| node.send((self, done)));
        if finished.await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}

/// In the transaction that queues the run. A lane has one job at work, and at most one that waits.
pub(crate) fn add_job(connection: &Connection, run: &str) -> sql::Result<()> {
    let sql = format!(
        "SELECT 1 FROM {ENGINE}.add_jobs(ARRAY(
             SELECT CAST(('run', json_build_object(kind, name), key, NULL, NULL, key, NULL, NULL) AS {ENGINE}.job_spec)
             FROM (SELECT iif(is_exclusive, 'lane', 'run') AS kind, iif(is_exclusive, lane, run) AS name,
                          iif(is_exclusive, md5(lane), NULL) AS key, min(rowid) AS arrival
                   FROM open_runs WHERE run = ANY (string_to_array(?, ' ')) GROUP BY 1, 2, 3) AS jobs
             ORDER BY arrival))"
    );
    connection.send_at_commit(&sql, run)
}

/// Until `stop`. Then the jobs that are not done go back.
pub(crate) async fn serve_jobs(
    server: Server,
    slots: usize,
    node: mpsc::UnboundedSender<Assignment>,
    stop: CancellationToken,
) {
    let recovery =
        WorkerRecoveryConfig::default().heartbeat_interval(BEAT).sweep_interval(BEAT).sweep_threshold(SILENCE);
    let recovery = recovery.recovery_delay(Duration::ZERO).enabled(true);
    // Without a delay the engine asks an empty queue again at once, for ever. One new job ends the delay.
    let when_empty = RefetchDelayConfig::default().with_duration(POLL).with_max_abort_threshold(1);
    let ahead =
        LocalQueueConfig::default().with_size(slots.div_ceil(2)).with_ttl(HELD_AHEAD).with_refetch_delay(when_empty);
    while !stop.is_cancelled() {
        // The engine does not try again to release a job, and may never hear of one that it has fetched. Under a new name, its
        // sweep frees those.
        let session = stop.child_token();
        let serve = async {
            let engine = options(&server, session.clone())?
                .concurrency(slots)
                .poll_interval(POLL)
                .local_queue(ahead.clone())
                .complete_job_batch_delay(Duration::from_millis(20))
                .worker_recovery(recovery.clone())
                .shutdown_signal(session.clone().cancelled_owned())
                .shutdown_grace_period(Duration::ZERO)
                .shutdown_interrupted_job_retry_delay(Duration::ZERO)
                .add_extension(node.clone())
                .define_job::<Job>();
            engine.init().await?.run().await.map_err(Into::into)
        };
        let served: Result<(), Failed> = serve.await;
        if let Err(cause) = served {
            tracing::warn!(%cause, "the fleet's queue cannot be served, and will be tried again");
        }
        stop.run_until_cancelled(tokio::time::sleep(BEAT)).await;
    }
}

type Failed = Box<dyn std::error::Error + Send + Sync>;

/// Makes or migrates the engine's tables. It blocks, also on one of tokio's threads.
pub(super) fn migrate(server: &Server) -> Result<(), Failed> {
    let work = || -> Result<(), Failed> {
        let executor = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        executor.block_on(async { Ok(options(server, CancellationToken::new())?.init().await.map(drop)?) })
    };
    std::thread::scope(|scope| scope.spawn(work).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

/// `failed` is cancelled when a statement fails.
fn options(server: &Server, failed: CancellationToken) -> Result<WorkerOptions, Failed> {
    let (config, tls) = server.settings();
    let pool = Pool::builder(Manager::new(config, tls)).max_size(CONNECTIONS).build()?;
    let driver = Driver { pool: TokioPostgresDatabase::new(pool), server: server.clone(), failed };
    Ok(WorkerOptions::default().database(Database::new(driver)).schema(ENGINE).listen_os_shutdown_signals(false))
}

/// The engine's own driver cannot listen over our TLS.
#[derive(Debug)]
struct Driver {
    pool: TokioPostgresDatabase,
    server: Server,
    failed: CancellationToken,
}

impl Driver {
    async fn watched<T>(&self, statement: BoxFuture<'_, Result<T, DbError>>) -> Result<T, DbError> {
        let result = statement.await;
        if result.is_err() {
            self.failed.cancel();
            // The engine would fetch again at once.
            tokio::time::sleep(POLL / 10).await;
        }
        result
    }
}

impl DbExecutor for Driver {
    fn execute<'a>(&'a self, sql: &'a str, params: DbParams) -> BoxFuture<'a, Result<u64, DbError>> {
        Box::pin(self.watched(self.pool.execute(sql, params)))
    }

    fn fetch_all<'a>(&'a self, sql: &'a str, params: DbParams) -> BoxFuture<'a, Result<Vec<DbRow>, DbError>> {
        Box::pin(self.watched(self.pool.fetch_all(sql, params)))
    }
}

impl DatabaseDriver for Driver {
    fn as_any(&self) -> &dyn Any {
        self
    }

    fn begin<'a>(&'a self) -> BoxFuture<'a, Result<DbTransaction, DbError>> {
        self.pool.begin()
    }

    fn listen<'a>(&'a self, channel: &'a str) -> BoxFuture<'a, Result<Option<NotificationStream>, DbError>> {
        let (mut listener, channel) = (self.server.listen(channel), channel.to_owned());
        let notifications = futures_util::stream::poll_fn(move |context| {
            listener
                .poll_recv(context)
                .map(|it| it.map(|payload| Ok(Notification { channel: channel.clone(), payload })))
        });
        Box::pin(std::future::ready(Ok(Some(Box::pin(notifications) as NotificationStream))))
    }
}
