//! A live run's hold on the state of its skills. Runs that write a skill's state take turns, from load to save, in
//! all processes. A run that is cut off or waits for a person lets go, so it then checks that nothing has changed.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skillfile_lang::effect::Site;
use skillfile_lang::{Class, Failure, Text, Value};
use tokio::sync::OwnedMutexGuard;

use super::UNNAMED;
use super::ledger::{journal_failure, replaced};
use crate::journal::{Door, Durability, EffectEnd, EffectRow, Row, RunRow, fence, state};
use crate::{Runtime, sha256};

const LOOK_EVERY: Duration = Duration::from_millis(3);

/// By skill, the queue of this process's runs.
pub(crate) type Turns = Mutex<HashMap<Text, Weak<tokio::sync::Mutex<()>>>>;

#[derive(Default)]
pub(super) struct Holds(Mutex<Vec<Hold>>);

struct Hold {
    /// Of the load.
    key: String,
    skill: Text,
    /// Until it has been seen to be current.
    recorded: Option<Value>,
    _lock: Lock,
    _turn: OwnedMutexGuard<()>,
}

/// Against other processes.
enum Lock {
    File { _held: File },
    Fleet { runtime: Runtime, run: Arc<RunRow>, skill: Text },
}

impl Lock {
    async fn take(runtime: &Runtime, run: &Arc<RunRow>, skill: &Text) -> Result<Self, Failure> {
        if runtime.fleet().is_some() {
            // Made first, so that it is let go of even if the wait is cut off.
            let lock = Self::Fleet { runtime: runtime.clone(), run: run.clone(), skill: skill.clone() };
            loop {
                let (id, skill, journal) = (run.id.clone(), skill.clone(), runtime.journal().map_err(journal_failure)?);
                let taken = journal.transact(Durability::Written, 0, move |it| state::take_turn(it, &skill, &id));
                if taken.await.map_err(journal_failure)? {
                    return Ok(lock);
                }
                tokio::time::sleep(5 * LOOK_EVERY).await;
            }
        }
        let directory = runtime.settings().home.join("locks");
        let file = crate::home::create_private_dir(&directory)
            .and_then(|()| File::create(directory.join(&sha256(skill.as_str())[..32])));
        let file = file.map_err(journal_failure)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self::File { _held: file }),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOOK_EVERY).await,
                Err(TryLockError::Error(error)) => return Err(journal_failure(error)),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Self::Fleet { runtime, run, skill } = self {
            runtime.journal().into_iter().for_each(|journal| journal.add(Row::Release(run.clone(), skill.clone())));
        }
    }
}

impl Holds {
    /// `recorded` is the state that a resumed run has loaded before it stopped.
    pub(super) async fn take(
        &self,
        runtime: &Runtime,
        run: &Arc<RunRow>,
        skill: &Text,
        site: &Site<'_>,
        recorded: Option<Value>,
    ) -> Result<(), Failure> {
        // A skill that runs itself must not wait for itself.
        let is_ancestor =
            |hold: &Hold| hold.skill == *skill && site.key.starts_with(&hold.key[..hold.key.rfind('#').unwrap_or(0)]);
        if self.0.lock().iter().any(is_ancestor) {
            return Ok(());
        }
        let queue = {
            let mut turns = runtime.0.state_turns.lock();
            let queue = turns.get(skill).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(skill.clone(), Arc::downgrade(&queue));
            queue
        };
        let turn = queue.lock_owned().await;
        let lock = Lock::take(runtime, run, skill).await?;
        self.0.lock().push(Hold { key: site.key.clone(), skill: skill.clone(), recorded, _lock: lock, _turn: turn });
        Ok(())
    }

    /// A resumed run does nothing new on the strength of state that has changed while it was stopped.
    pub(super) async fn check_current(&self, runtime: &Runtime) -> Result<(), Failure> {
        let unchecked = |hold: &Hold| Some((hold.key.clone(), hold.skill.clone(), hold.recorded.clone()?));
        let unchecked: Vec<_> = self.0.lock().iter().filter_map(unchecked).collect();
        for (key, skill, recorded) in unchecked {
            if runtime.load_state(&skill).await? != recorded {
                return Err(conflict(&format!("the state of `{skill}`")));
            }
            self.0.lock().iter_mut().filter(|hold| hold.key == key).for_each(|hold| hold.recorded = None);
        }
        Ok(())
    }

    pub(super) fn release(&self, key: &str) {
        self.0.lock().retain(|hold| hold.key != key);
    }
}

fn conflict(what: &str) -> Failure {
    Failure::new(Class::StateConflict, format!("{what} has changed since this run read it, so it goes no further"))
.remedy("Another run saved while this one was stopped. Run it again, or keep the state in a child that runs after the `confirm`.")
}

impl Runtime {
    /// A text that is only being tried out has state of its own, which the stored skill never sees.
    pub(super) fn state_name(&self, run: &RunRow, site: &Site<'_>) -> Text {
        let name = &site.skill.name;
        let is_unstored = !run.is_stored && !site.key.contains('/') && name != UNNAMED;
        let is_trial = is_unstored && (run.skill == UNNAMED || (run.door != Door::Cli && self.find(name).is_none()));
        if is_trial { format!("{name} (trial)").into() } else { name.clone() }
    }

    pub(super) async fn load_state(&self, skill: &Text) -> Result<Value, Failure> {
        if skill == UNNAMED {
            return Err(Failure::new(Class::InvalidInput, "state belongs to a name, and this skill has none")
                .remedy("Add `# Skill: NAME`."));
        }
        let skill = skill.clone();
        self.blocking(move |runtime| runtime.state(&skill)).await.map(Value::from).map_err(journal_failure)
    }

    /// The effect is recorded in the same transaction, so a resumed run never saves twice.
    pub(super) async fn save_state(
        &self,
        skill: &Text,
        values: &Value,
        seen: Option<&Value>,
        effect: Arc<EffectRow>,
    ) -> Result<Value, Failure> {
        let (skill, seen, bytes, since) = (skill.clone(), seen.cloned(), values.weight(), Instant::now());
        let values = values.as_object().cloned().unwrap_or_default();
        let save = move |connection: &_| {
            let end = EffectEnd { duration_us: since.elapsed().as_micros() as i64, result: Ok("null".to_owned()) };
            let (run, row) = (effect.run.clone(), [Row::Effect { effect, repeatable: true, end: Some(end) }]);
            fence::exclude_replaced(connection, &row)?;
            if run.is_fenced() {
                return Ok(Err(replaced()));
            }
            match state::save(connection, &skill, &values, seen.as_ref())? {
                Some(name) => Ok(Err(conflict(&format!("`STATE.{name}`")))),
                None => row[0].write(connection).map(|()| Ok(Value::Null)),
            }
        };
        self.journal()?.transact(Durability::Synced, bytes, save).await.map_err(journal_failure)?
    }
}
