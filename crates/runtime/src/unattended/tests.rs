//! Schedules on a simulated clock: a real home, whose scheduler is called at the times that it asks to be woken.

use std::collections::HashMap;

use jiff::Timestamp;
use skillfile_config::{Config, Overrides};

use crate::journal::{Durability, queue};
use crate::{RunRecord, RunStatus, Runtime};

struct Home {
    directory: tempfile::TempDir,
    runtime: Runtime,
}

fn at(time: &str) -> i64 {
    time.parse::<Timestamp>().unwrap().as_millisecond()
}

fn open(directory: &tempfile::TempDir) -> Runtime {
    let overrides = Overrides { home: Some(directory.path().to_owned()), ..Overrides::default() };
    Runtime::open(Config::load_with(&overrides, []).unwrap()).unwrap()
}

impl Home {
    fn new(cron: &str, headers: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        std::fs::create_dir(directory.path().join("skills")).unwrap();
        let home = Self { runtime: open(&directory), directory };
        home.write(cron, headers);
        home
    }

    fn write(&self, cron: &str, headers: &str) {
        let source = format!("# Skill: job\n# Status: Approved\n# Triggers: cron: {cron}\n{headers}\n\nDone.\n");
        std::fs::write(self.directory.path().join("skills/job.skill.md"), source).unwrap();
    }

    /// A server that is up between these times, and starts no run.
    async fn schedule(&self, from: &str, until: &str) {
        let (mut now, mut absent) = (Some(at(from)), HashMap::new());
        while let Some(time) = now.filter(|time| *time <= at(until)) {
            now = self.runtime.fire_due(time + 3, at(from), &mut absent).await.unwrap();
        }
    }

    async fn run_what_is_queued(&self) -> usize {
        let claim = |connection: &_| queue::claim(connection, "test", 100, 100);
        let claimed = self.runtime.journal().unwrap().transact(Durability::Written, 0, claim).await.unwrap();
        for run in &claimed {
            self.runtime.run_claimed(run).await.unwrap();
        }
        claimed.len()
    }

    fn records(&self) -> Vec<RunRecord> {
        self.runtime.fires("job", 1000, true).unwrap().into_iter().rev().collect()
    }

    /// Each run's instant in UTC, and its status.
    fn fires(&self) -> Vec<String> {
        let describe = |record: &RunRecord| {
            let instant = record.event["scheduled_at"].to_text().parse().unwrap();
            format!("{} {}", Timestamp::from_millisecond(instant).unwrap().strftime("%m-%d %R"), record.status.as_str())
        };
        self.records().iter().map(describe).collect()
    }
}

async fn instants(cron: &str, zone: &str, from: &str, until: &str) -> Vec<String> {
    let home = Home::new(cron, &format!("# Timezone: {zone}\n# Overlap: allow"));
    home.schedule(from, until).await;
    home.fires().iter().map(|fire| fire.strip_suffix(" queued").unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_fixed_time_fires_once_when_the_clocks_change() {
    let new_york = "America/New_York";
    let autumn = instants("30 1 * * *", new_york, "2026-10-31T12:00-04", "2026-11-02T12:00-05").await;
    assert_eq!(autumn, ["11-01 05:30", "11-02 06:30"]);
    // 07:00 UTC is 03:00 in summer time.
    let spring = instants("30 2 * * *", new_york, "2027-03-13T12:00-05", "2027-03-15T12:00-04").await;
    assert_eq!(spring, ["03-14 07:00", "03-15 06:30"]);
    let list = instants("30 2,14 * * *", new_york, "2027-03-14T00:00-05", "2027-03-14T23:00-04").await;
    assert_eq!(list, ["03-14 07:00", "03-14 18:30"]);
    let half_hour =
        instants("45 1 * * *", "Australia/Lord_Howe", "2026-04-05T00:00+11", "2026-04-05T23:00+10:30").await;
    assert_eq!(half_hour, ["04-04 14:45"]);
}

#[tokio::test]
async fn an_interval_keeps_firing_through_a_repeated_half_hour() {
    let fired = instants("*/15 * * * *", "Australia/Lord_Howe", "2026-04-05T01:20+11", "2026-04-05T02:15+10:30").await;
    assert_eq!(fired, ["14:30", "14:45", "15:00", "15:15", "15:30", "15:45"].map(|time| format!("04-04 {time}")));
}

#[tokio::test]
async fn a_restart_inside_the_repeated_hour_fires_nothing_again() {
    let home = Home::new("30 1 * * *", "# Timezone: America/New_York");
    home.schedule("2026-11-01T01:00-04", "2026-11-01T01:40-04").await;
    home.schedule("2026-11-01T01:10-05", "2026-11-01T03:00-05").await;
    assert_eq!(home.fires(), ["11-01 05:30 queued"]);
}

#[tokio::test]
async fn names_ranges_steps_and_shorthands_are_standard() {
    // From a Friday to the Tuesday after.
    let days = async |cron| instants(cron, "UTC", "2027-01-01T00:00:01Z", "2027-01-05T23:59Z").await.join(", ");
    assert_eq!(days("0 8 * * MON-FRI").await, "01-01 08:00, 01-04 08:00, 01-05 08:00");
    assert_eq!(days("@daily").await, "01-02 00:00, 01-03 00:00, 01-04 00:00, 01-05 00:00");
    assert_eq!(days("10-50/20 9 * jan 7").await, "01-03 09:10, 01-03 09:30, 01-03 09:50");
    assert_eq!(days("0 6 2 * MON").await, "01-02 06:00, 01-04 06:00");
}

#[tokio::test]
async fn an_instant_during_a_restart_runs_once_or_is_recorded_as_missed() {
    for (catchup, expected) in [("", "01-04 08:30 finished"), ("# Catchup: none", "01-04 08:30 missed")] {
        let home = Home::new("30 8 * * *", &format!("# Timezone: UTC\n{catchup}"));
        home.schedule("2027-01-04T08:00Z", "2027-01-04T08:29:47Z").await;
        home.schedule("2027-01-04T08:31:05Z", "2027-01-04T08:31:10Z").await;
        home.schedule("2027-01-04T08:31:20Z", "2027-01-04T20:00Z").await;
        home.run_what_is_queued().await;
        assert_eq!(home.fires(), [expected]);
    }
}

#[tokio::test]
async fn a_long_outage_gives_one_late_run_and_one_record_of_the_rest() {
    for (back, latest, missed) in [
        ("2027-01-04T08:05:30Z", "01-04 08:05", "the 4 runs from 2027-01-04T08:01Z to 2027-01-04T08:04Z were missed"),
        ("2027-06-01T12:00:30Z", "06-01 12:00", "10000 or more runs from 2027-01-04T08:01Z on were missed"),
    ] {
        let home = Home::new("* * * * *", "");
        home.schedule("2027-01-04T08:00:10Z", "2027-01-04T08:00:20Z").await;
        home.schedule(back, back).await;
        assert_eq!(home.fires(), ["01-04 08:01 missed".to_owned(), format!("{latest} queued")]);
        assert!(home.records()[0].errors[0].failure.message.starts_with(missed), "{:?}", home.records()[0]);
    }
}

#[tokio::test]
async fn two_servers_fire_each_instant_once() {
    let home = Home::new("* * * * *", "# Overlap: allow");
    let (other, start) = (open(&home.directory), at("2027-01-04T08:00:30Z"));
    for now in (0..=20).map(|minute| start + minute * 60_000) {
        let (mut ours, mut theirs) = <_>::default();
        let (ours, theirs) =
            tokio::join!(home.runtime.fire_due(now, start, &mut ours), other.fire_due(now + 1, start, &mut theirs));
        assert_eq!(ours.unwrap(), theirs.unwrap());
    }
    assert_eq!(home.fires(), (1..=20).map(|minute| format!("01-04 08:{minute:02} queued")).collect::<Vec<_>>());
}

#[tokio::test]
async fn overlap_skips_queues_or_allows() {
    for (overlap, skipped, at_once) in [("", 2, 1), ("# Overlap: queue", 0, 1), ("# Overlap: allow", 0, 3)] {
        let home = Home::new("* * * * *", overlap);
        home.schedule("2027-01-04T08:00:30Z", "2027-01-04T08:03:30Z").await;
        assert_eq!(home.records().iter().filter(|it| it.status == RunStatus::Skipped).count(), skipped, "{overlap}");
        assert_eq!(home.run_what_is_queued().await, at_once, "{overlap}");
        assert_eq!(home.fires()[0], "01-04 08:01 finished");
    }
}

#[tokio::test]
async fn a_pause_or_another_zone_leaves_nothing_to_catch_up_on() {
    let home = Home::new("0 8 * * *", "# Timezone: UTC");
    let id = home.runtime.triggers(None).unwrap().remove(0).id;
    home.schedule("2027-01-04T07:00Z", "2027-01-04T07:10Z").await;
    home.runtime.set_trigger_enabled(&id, false).unwrap();
    home.schedule("2027-01-04T07:20Z", "2027-01-04T09:00Z").await;
    home.runtime.set_trigger_enabled(&id, true).unwrap();
    home.schedule("2027-01-04T09:10Z", "2027-01-04T09:20Z").await;
    home.write("0 8 * * *", "# Timezone: America/New_York");
    home.schedule("2027-01-04T15:00Z", "2027-01-05T14:00Z").await;
    assert_eq!(home.fires(), ["01-05 13:00 queued"]);
}

#[tokio::test]
async fn a_clock_that_steps_back_repeats_nothing_and_one_that_was_years_ahead_blocks_nothing() {
    let home = Home::new("0 8 * * *", "# Timezone: UTC\n# Overlap: allow");
    home.schedule("2027-01-04T07:00Z", "2027-01-04T08:10Z").await;
    home.schedule("2027-01-04T07:50Z", "2027-01-04T08:10Z").await;
    assert_eq!(home.fires(), ["01-04 08:00 queued"]);

    let home = Home::new("0 8 * * *", "# Timezone: UTC");
    home.schedule("2099-01-01T00:00Z", "2099-01-01T00:01Z").await;
    home.schedule("2027-01-04T07:00Z", "2027-01-04T08:10Z").await;
    assert_eq!(home.fires(), ["01-04 08:00 queued"]);
}

#[tokio::test]
async fn a_file_that_is_empty_for_a_moment_loses_no_instant_and_a_disabled_skill_catches_up_on_none() {
    for (meanwhile, expected) in
        [("", 1), ("# Status: Disabled\n# Triggers: cron: 0 8 * * *\n# Timezone: UTC\n\nDone.", 0)]
    {
        let home = Home::new("0 8 * * *", "# Timezone: UTC");
        home.schedule("2027-01-04T07:00Z", "2027-01-04T07:10Z").await;
        std::fs::write(home.directory.path().join("skills/job.skill.md"), meanwhile).unwrap();
        home.schedule("2027-01-04T08:00Z", "2027-01-04T08:00Z").await;
        home.write("0 8 * * *", "# Timezone: UTC");
        home.schedule("2027-01-04T08:00:01Z", "2027-01-04T08:10Z").await;
        assert_eq!(home.fires().len(), expected);
    }
}
