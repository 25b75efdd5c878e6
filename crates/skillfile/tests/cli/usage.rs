use crate::support::Home;

#[test]
fn the_version_stands_alone() {
    for flag in ["-v", "-V", "--version"] {
        Home::new().run(&[flag]).exits(0).prints(concat!(env!("CARGO_PKG_VERSION"), "\n"));
    }
}

#[test]
fn every_command_has_an_example_a_completion_and_a_place_in_the_manual() {
    let home = Home::new();
    let overview = home.run(&[]).exits(0).stdout;
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).filter(|it| *it != "help").collect();
    assert_eq!(names.len(), 44, "{overview}");
    home.run(&["completions", "zsh"]).exits(0).shows(&names).shows(&["--mechanical"]);
    for name in names {
        home.run(&[name, "--help"]).exits(0).shows(&["Example", &format!("Usage: skillfile {name}")]);
        assert!(include_str!("../../../../docs/cli.md").contains(&format!("`{name}")), "{name}");
    }
    home.run(&["help", "execute"]).exits(0).shows(&["Run a skill", "--input"]);
    assert!(!home.path("home").exists());
}

#[test]
fn a_wrong_command_line_is_64() {
    let home = Home::new().skill("s", "# Vars: A\nemit(text=\"${A}\")");
    for (line, cause) in [
        ("polish", "polish"),
        ("execute", "<SKILL>"),
        ("execute s --input A", "NAME=VALUE"),
        ("execute s --input =1", "NAME=VALUE"),
        ("execute s --input A=1 --input A=2", "twice"),
        ("execute s --trace maybe", "sample"),
        ("compile s --format poem", "prose"),
        ("lint s --jsn", "--json"),
        ("list --status Gone", "Disabled"),
        ("approve s --hash abc", "12 to 64"),
        ("fires s --limit many", "--limit"),
        ("serve --port 70000", "--port"),
    ] {
        home.run(&line.split(' ').collect::<Vec<_>>()).exits(64).prints("").complains(&[cause]);
    }
}

#[test]
fn a_missing_skill_has_skillscripts_exit_codes() {
    let home = Home::new().skill("report", "emit(text=\"x\")");
    for (commands, code) in [("execute compile lint", 1), ("diagram sign approve disable delete", 66)] {
        for command in commands.split(' ') {
            home.run(&[command, "reprot"]).exits(code).prints("").complains(&["Did you mean `report`?"]);
        }
    }
    home.run(&["verify", "gone.skill.md", "00"]).exits(66).complains(&["no file gone.skill.md"]);
    home.run(&["replay", "gone"]).exits(66).complains(&["no run `gone`"]);
}

#[test]
fn a_broken_configuration_stops_all_that_needs_it() {
    let home = Home::new().skill("s", "emit(text=\"x\")").file("home/connectors.json", "{");
    for arguments in [&["execute", "s"][..], &["list"], &["mcp"], &["serve", "--port", "0"]] {
        home.run(arguments).exits(1).prints("").complains(&["connectors.json"]);
    }
    home.run(&["completions", "bash"]).exits(0);
}

#[test]
fn a_journal_that_cannot_be_read_is_2() {
    let home = Home::new().file("home/skillfile.db", "not a database ".repeat(100));
    home.run(&["health"]).exits(2).complains(&["skillfile.db"]);
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let home = Home::new().skill("s", "emit(text=\"${NOPE}\")");
    let commands = [&["lint", "s"][..], &["list"], &["execute", "t"], &["--help"]];
    for arguments in commands {
        home.run(arguments).lacks("\x1b");
        home.run_on_terminal(arguments, "").shows(&["\x1b["]);
    }
    let home = home.env("NO_COLOR", "1");
    for arguments in commands {
        home.run_on_terminal(arguments, "").lacks("\x1b");
    }
}
