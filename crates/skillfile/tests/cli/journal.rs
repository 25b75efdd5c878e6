use serde_json::json;

use crate::support::Home;

#[test]
fn fires_and_replay_give_the_run_as_it_was() {
    let body = "# Vars: TAG\nshell(command=\"cat f\") -> V\nemit(text=\"${TAG} ${V}\")";
    let home = Home::new().allow("cat").file("work/f", "before").skill("s", body);
    home.run(&["execute", "s", "--input", "TAG=one"]).exits(0);
    home.write("work/f", "after");
    home.run(&["execute", "s", "--input", "TAG=two"]).exits(0);

    let runs = home.run(&["fires", "s"]).exits(0).json();
    assert_eq!([&runs[0]["ops"][0]["result"], &runs[1]["ops"][0]["result"]], ["after", "before"]);
    assert_eq!(home.run(&["fires", "s", "--limit", "1"]).json(), json!([runs[0]]));
    let id = runs[1]["trace_id"].as_str().unwrap();
    home.run(&["fires", "s", "--human"]).exits(0).shows(&[id, "ok"]);
    let replay = home.run(&["replay", id, "--connectors", "current"]).exits(0).json();
    assert_eq!((&replay["matches"], &replay["result"]["emissions"]), (&json!(true), &json!(["one before"])));
}

#[test]
fn a_failed_run_is_counted_and_replays_as_failed() {
    let home = Home::new().allow("false").skill("good", "emit(text=\"x\")").skill("bad", "shell(command=\"false\")");
    home.run(&["execute", "good"]).exits(0);
    let reply = home.run(&["execute", "bad", "--json"]).exits(1).json();
    home.run(&["replay", reply["trace_id"].as_str().unwrap()]).exits(1).complains(&["failed in the same way"]);
    home.run(&["fires", "bad", "--human"]).shows(&["OpError: `false`"]);

    assert_eq!(home.run(&["health"]).exits(0).json()["totalFires"], 2);
    assert_eq!(home.run(&["health", "--skill", "bad"]).json()["totalFires"], 1);
    assert_eq!(home.run(&["health", "--since-ms", &i64::MAX.to_string()]).json()["totalFires"], 0);
    home.run(&["health", "--human"]).exits(0).shows(&["2 runs since", "100.0%", "1 OpError (shell)"]);
}

#[test]
fn an_empty_journal_says_what_to_do() {
    let home = Home::new().skill("report", "emit(text=\"x\")");
    home.run(&["fires", "report"]).exits(0).prints("[]\n");
    home.run(&["fires", "report", "--human"]).exits(0).shows(&["skillfile execute report"]);
    home.run(&["fires", "reprot", "--human"]).exits(0).shows(&["Did you mean `report`?"]);
    home.run(&["health", "--human"]).exits(0).shows(&["No runs since"]);
}
