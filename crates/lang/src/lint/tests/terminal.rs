use super::{Fake, findings};
use crate::lint::{check, render};
use crate::tree::Skill;

fn rendered(source: &str, color: bool) -> String {
    let skill = Skill::parse(source);
    render(&check(&skill, &Fake::new()), &skill, "stock.skill.md", color)
}

const MISSPELT: &str = "# Timout: 5\n# Vars: TOTAL\nmain:\n    emit(text=\"在庫 ${TOTL}\")\ndefault: main\n";

#[test]
fn findings_read_like_a_compilers() {
    let expected = r#"warning[misspelt-header]: `# Timout:` is not a header, so this line is a comment
 --> stock.skill.md:1:3
  |
1 | # Timout: 5
  |   ^^^^^^
  |
  = help: Did you mean `# Timeout:`? If it is a comment, reword it.

error[undeclared-var]: there is no variable `TOTL`
 --> stock.skill.md:4:21
  |
4 |     emit(text="在庫 ${TOTL}")
  |                       ^^^^
  |
  = help: Did you mean `TOTAL`? Declare it with `# Vars: TOTL`, or bind it with `$set TOTL = …` or `-> TOTL`.

"#;
    assert_eq!(rendered(MISSPELT, false), expected);
    assert_eq!(rendered(&format!("\u{feff}{}", MISSPELT.replace('\n', "\r\n")), false), expected);
    assert!(rendered(MISSPELT, true).contains('\u{1b}'));
}

#[test]
fn a_finding_as_json() -> serde_json::Result<()> {
    let found = findings(MISSPELT);
    let (header, op) = (serde_json::to_value(&found[0])?, serde_json::to_value(&found[1])?);
    let expected = serde_json::json!({
        "rule": "undeclared-var", "severity": "error", "message": found[1].message,
        "remediation": found[1].remediation, "block": "main", "line": 4, "column": 21,
    });
    assert_eq!(op, expected);
    assert_eq!(header.get("block"), None);
    Ok(())
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let text = rendered(
        "# Delivery-context: \u{1b}[2J\u{9b}\u{202e}\u{7}\nmain:\n    inline(skill=\"a\\n\u{1b}[1m\")\n",
        false,
    );
    assert_eq!(text.matches("-->").count(), 3);
    assert!(!text.contains(|letter: char| letter == '\u{202e}' || (letter.is_control() && letter != '\n')), "{text:?}");
}

#[test]
fn a_long_line_is_cut_and_keeps_its_column() {
    let text = rendered(&format!("{0}${{GONE}}{0}", "x".repeat(100_000)), false);
    assert!(text.len() < 1000 && text.contains("stock.skill.md:1:100003") && text.contains("${GONE}"), "{text}");
}
