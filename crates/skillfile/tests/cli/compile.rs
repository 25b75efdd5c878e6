use crate::support::{Home, source};

#[test]
fn audit_sees_that_an_inlined_skill_has_changed() {
    let home =
        Home::new().skill("text", "# Type: data\nemit(text=\"Mind the gap.\")").skill("s", "inline(skill=\"text\")");
    home.run(&["compile", "s"]).exits(0).shows(&["Mind the gap."]).complains(&["s.provenance.json"]);
    home.write("work/saved.json", format!("\u{feff}{}", home.read("work/s.provenance.json")));
    home.run(&["audit", "saved.json"]).exits(0).shows(&["Up to date", "1 data skill "]);
    let home = home.skill("text", "# Type: data\nemit(text=\"Stand clear.\")");
    home.run(&["audit", "s.provenance.json"]).exits(1).shows(&["`text` has changed", "Out of date"]);
    let audit = home.run(&["audit", "s.provenance.json", "--json"]).exits(1).json();
    assert_eq!(audit["findings"][0]["rule"], "stale-data-skill");
    home.run(&["audit", "gone.json"]).exits(1).complains(&["gone.json"]);
}

#[test]
fn the_provenance_goes_where_it_is_asked_to() {
    let home = Home::new().file("work/f.skill.md", source("f", "Draft", "# Vars: A\nemit(text=\"${A}\")"));
    let compile = |more: &[&str]| home.run(&[&["compile", "f.skill.md", "--input", "A=given"], more].concat());
    compile(&["--inline-provenance"]).exits(0).shows(&["given", "## Provenance", "\"source_skill\""]);
    compile(&["--sidecar", "p.json"]).exits(0).lacks("## Provenance");
    assert!(home.path("work/p.json").exists() && !home.path("work/f.skill.provenance.json").exists());
    compile(&[]).exits(0);
    assert!(home.path("work/f.skill.provenance.json").exists());
    compile(&["--sidecar", "no/such.json"]).exits(1).complains(&["no/such.json"]);
}

#[test]
fn a_broken_skill_is_neither_compiled_nor_passed_off_as_drawn() {
    let home = Home::new().skill("s", "emit(text=\"open");
    home.run(&["compile", "s"]).exits(1).prints("").complains(&["--> s:4"]);
    home.run(&["diagram", "s"]).exits(1).shows(&["flowchart"]).complains(&["--> s:4"]);
}

#[test]
fn sign_and_verify_hash_the_bytes() {
    let hash = "6e6c9c56167c53538f1a453031264bb0721b5d5b1cd0c38be68ddadd5e285ae2";
    let home = Home::new().file("work/s.skill.md", "# Skill: s\nAt ${NOW}\n");
    assert_eq!(home.run(&["sign", "s.skill.md"]).exits(0).json()["content_hash"], hash);
    assert_eq!(home.run(&["verify", "s.skill.md", hash]).exits(0).json()["verified"], true);
    assert_eq!(home.run(&["verify", "s.skill.md", &hash[..12]]).exits(1).json()["verified"], false);
}
