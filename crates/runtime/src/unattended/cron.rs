//! Turns the instants of cron triggers into runs. The journal knows up to when each trigger has been dealt with, and
//! that mark moves in the transaction that queues the run, so an instant fires once whatever servers there are.

use std::collections::{HashMap, HashSet};

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use skillfile_lang::cron::Schedule;
use skillfile_lang::filter::iso_time;
use skillfile_lang::tree::{Catchup, Overlap, TriggerSource};
use skillfile_lang::{Class, Failure, Map, Outcome, Status, Value};
use sql::Connection;

use crate::error::Result;
use crate::journal::{Door, Durability, RunEnd, RunRow, queue};
use crate::run::Admitted;
use crate::triggers::{header_id, normal_name};
use crate::{Entry, Runtime, Trigger, to_json};

/// An instant that is seen later than this, as after a laptop's sleep, was missed.
const ON_TIME_MS: i64 = 60_000;
/// A mark this far ahead comes from a clock that was wrong. A smaller step back must not repeat what has fired.
const CLOCK_RESET_MS: i64 = 3 * 3_600_000;
/// A trigger that is gone for less than this, as while its file is being saved, keeps its mark.
const ABSENT_MS: i64 = 30_000;
/// The missed instants of one trigger are counted up to here.
const COUNTED: usize = 10_000;

struct Planned {
    trigger: Trigger,
    admitted: Admitted,
    schedule: Schedule,
    /// The key of its mark. In another zone it is another schedule, with nothing to catch up on.
    mark: String,
}

/// A run that did not take place, with the outcome that says why.
type Unrun = (RunRow, Outcome);

impl Runtime {
    /// The first instants after this time at which a trigger fires, as things stand, in its own zone.
    pub fn next_fires(&self, trigger: &Trigger, after_ms: i64, count: usize) -> Vec<ZonedDateTime> {
        let Some(schedule) = self.schedule(trigger) else { return Vec::new() };
        let unexpired =
            schedule.after(after_ms).take_while(|ms| trigger.expires_at.is_none_or(|expiry| ms / 1000 < expiry));
        let zoned = |ms| Some(Timestamp::from_millisecond(ms).ok()?.to_zoned_datetime(schedule.zone().clone()));
        unexpired.take(count).filter_map(zoned).collect()
    }

    /// In the skill's `# Timezone:`, or else the host's. `None` for an event, and for what does not fire.
    fn schedule(&self, trigger: &Trigger) -> Option<Schedule> {
        let is_live = trigger.source == TriggerSource::Cron && trigger.enabled && !trigger.awaiting_approval;
        let entry = is_live.then(|| self.find(&trigger.skill_name))?.filter(|entry| entry.clearance.is_ok())?;
        let zone = match &entry.current.skill.headers.timezone {
            Some(name) => TimeZone::get(name).or_else(|_| jiff::tz::TimeZoneDatabase::bundled().get(name)).ok()?,
            None => TimeZone::try_system().unwrap_or(TimeZone::UTC),
        };
        Schedule::new(&trigger.name, zone).ok()
    }

    /// Deals with every instant up to `now_ms`, and gives the next one. What came before `up_since_ms` was missed.
    /// `absent` has since when each mark has been without its trigger.
    pub(super) async fn fire_due(
        &self,
        now_ms: i64,
        up_since_ms: i64,
        absent: &mut HashMap<String, i64>,
    ) -> Result<Option<i64>> {
        let look = |it: &Self| Ok::<_, crate::Error>((it.plan()?, it.journal()?.with(|it| queue::schedules(it))?));
        let ((plan, stopped), mut marks) = self.blocking(look).await?;
        let next = plan.iter().filter_map(|it| it.schedule.after(now_ms).next()).min();
        let unsettled = |it: &Planned| marks.remove(&it.mark).is_none_or(|done| !it.is_settled(done, now_ms));
        let due: Vec<Planned> = plan.into_iter().filter(unsettled).collect();
        *absent = marks
            .into_keys()
            .map(|mark| (absent.get(&mark).copied().unwrap_or(now_ms), mark))
            .map(|(since, mark)| (mark, since))
            .collect();
        let gone = absent.iter().filter(|(mark, since)| stopped.contains(*mark) || now_ms - **since >= ABSENT_MS);
        let gone: Vec<String> = gone.map(|(mark, _)| mark.clone()).collect();
        if due.is_empty() && gone.is_empty() {
            return Ok(next);
        }
        let runtime = self.clone();
        let fire = move |connection: &_| {
            gone.iter().try_for_each(|mark| queue::set_schedule(connection, mark, None))?;
            runtime.fire(connection, &due, now_ms, up_since_ms)
        };
        for (run, outcome) in self.journal()?.transact(Durability::Synced, 0, fire).await? {
            self.observe_run(&run, &outcome, 0);
        }
        self.wake_dispatcher();
        Ok(next)
    }

    /// The schedules that fire, and the marks of those that somebody has paused or disabled.
    fn plan(&self) -> Result<(Vec<Planned>, HashSet<String>)> {
        let (mut plan, mut stopped) = (Vec::new(), HashSet::new());
        let mark = |id: &str, entry: &Entry| {
            format!("{id} {}", entry.current.skill.headers.timezone.as_deref().unwrap_or_default())
        };
        for trigger in self.triggers(None)?.into_iter().filter(|trigger| trigger.source == TriggerSource::Cron) {
            let Some(entry) = self.find(&trigger.skill_name) else { continue };
            let mark = mark(&trigger.id, &entry);
            match (self.schedule(&trigger), self.admit_stored(&trigger.skill_name, false)) {
                (Some(schedule), Ok(admitted)) => plan.push(Planned { trigger, admitted, schedule, mark }),
                _ => stopped.extend((!trigger.enabled || entry.current.status() == Status::Disabled).then_some(mark)),
            }
        }
        for entry in self.skills()?.iter().filter(|entry| entry.current.status() == Status::Disabled) {
            stopped.extend(
                entry
                    .current
                    .skill
                    .headers
                    .triggers
                    .iter()
                    .map(|it| mark(&header_id(&entry.name, it.source, &normal_name(it.source, &it.name.text)), entry)),
            );
        }
        Ok((plan, stopped))
    }

    fn fire(
        &self,
        connection: &Connection,
        plan: &[Planned],
        now_ms: i64,
        up_since_ms: i64,
    ) -> sql::Result<Vec<Unrun>> {
        let (mut marks, mut unrun): (HashMap<_, _>, Vec<Unrun>) = (queue::schedules(connection)?, Vec::new());
        for planned in plan {
            let done_ms = marks.remove(&planned.mark);
            if done_ms.is_some_and(|done| planned.is_settled(done, now_ms)) {
                continue;
            }
            queue::set_schedule(connection, &planned.mark, Some(now_ms))?;
            let Some((mut missed, latest)) = done_ms.and_then(|done| planned.due(done, now_ms)) else { continue };
            let mut pass_over = |instant_ms, why| {
                let (run, outcome) = (
                    self.scheduled_run(planned, instant_ms, now_ms),
                    Outcome::refused(&planned.trigger.skill_name, why),
                );
                queue::record_unrun(connection, &run, &RunEnd::new(&outcome, now_ms))
                    .map(|()| unrun.push((run, outcome)))
            };
            let headers = &planned.admitted.source.skill.headers;
            let is_on_time = latest >= up_since_ms && now_ms - latest <= ON_TIME_MS;
            let takes_place = is_on_time || headers.catchup == Catchup::Latest;
            missed.extend((!takes_place).then_some(latest));
            if let Some(&first) = missed.first() {
                pass_over(first, missed_failure(&missed))?;
            }
            if takes_place {
                let run = self.scheduled_run(planned, latest, now_ms);
                let skips = headers.overlap.is_none_or(|overlap| overlap == Overlap::Skip);
                match queue::scheduled_run_in(connection, &run.lane())?.filter(|_| skips) {
                    Some(earlier) => pass_over(latest, skipped_failure(&earlier))?,
                    None => queue::enqueue(connection, &run, &run.lane())?,
                }
            }
        }

        Ok(unrun)
    }

    fn scheduled_run(&self, planned: &Planned, instant_ms: i64, fired_ms: i64) -> RunRow {
        let event =
            Value::object([("scheduled_at", instant_ms.into()), ("scheduled_at_unix", (instant_ms / 1000).into())]);
        let (trigger, event) = (Some(planned.trigger.name.as_str().into()), Some(to_json(&event)));
        RunRow { trigger, event, ..self.new_run(&planned.admitted, Door::Cron, &Map::default(), fired_ms) }
    }
}

impl Planned {
    /// There is nothing to fire, and the mark is sound.
    fn is_settled(&self, done_ms: i64, now_ms: i64) -> bool {
        done_ms <= now_ms + CLOCK_RESET_MS && self.schedule.after(done_ms).next().is_none_or(|next| next > now_ms)
    }

    /// The instants since the mark: those before the latest, and that one.
    fn due(&self, done_ms: i64, now_ms: i64) -> Option<(Vec<i64>, i64)> {
        let since = |start| self.schedule.after(start).take_while(move |instant| *instant <= now_ms);
        let mut earlier: Vec<i64> = since(done_ms).take(COUNTED + 1).collect();
        let last = earlier.pop()?;
        // Past the count, the latest is looked for from the present backwards.
        let windows = (0..32).map(|doublings| (now_ms - (60_000 << doublings)).max(last - 1));
        windows.filter_map(|start| since(start).last()).next().map(|latest| (earlier, latest))
    }
}

fn missed_failure(instants: &[i64]) -> Failure {
    let time = |ms: &i64| iso_time(*ms).unwrap_or_default().replace(":00.000Z", "Z");
    let which = match instants {
        [first, .., _] if instants.len() >= COUNTED => format!("{COUNTED} or more runs from {} on were", time(first)),
        [first, .., last] => format!("the {} runs from {} to {} were", instants.len(), time(first), time(last)),
        _ => format!("the run of {} was", instants.first().map(time).unwrap_or_default()),
    };
    Failure::new(Class::Missed, format!("{which} missed: no server was up, or none could write the journal"))
}

fn skipped_failure(earlier: &str) -> Failure {
    Failure::new(Class::Skipped, format!("the run before it, {earlier}, had not ended"))
        .remedy("`# Overlap: queue` runs it afterwards, and `# Overlap: allow` at once.")
}
