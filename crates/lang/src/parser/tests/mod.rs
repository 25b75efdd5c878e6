mod hostile;
mod problems;
mod sketch;
mod trees;

use crate::tree::Skill;

/// The ops as the body of the target `main`.
fn in_target(ops: &str) -> String {
    format!("main:\n{}default: main\n", ops.lines().map(|line| format!("    {line}\n")).collect::<String>())
}

/// Each problem's message, and the text that it underlines.
fn problems(skill: &Skill) -> Vec<(&str, &str)> {
    skill.problems.iter().map(|problem| (problem.message.as_str(), &skill.text[problem.span.range()])).collect()
}

/// Uses most of the language, in several scripts.
const SAMPLE: &str = r#"# Skill: größe
# Status: Approved
# Description: Übersicht: 在庫
# Vars: ИМЯ=мир, L=[a, "b, c"], N
# Requires: secret.KEY
# Requires: user-var:town → TOWN (fallback: Åre)
# Triggers: cron: 0 8,20 * * *, event: 出荷
# Output: agent: ${ИМЯ}

Привет, ${ИМЯ|trim}! 🌍

مرحبا ${load.output}

load:
    # a comment
    shell(argv=["echo", "é {{secret.KEY}}"],
          timeout=5) -> 結果 (fallback: [])
    shell(command="echo $(date) $(N) $${HOME}", unsafe=true, approved="ü")
    $ json_parse {"k": [1, ${N}]} -> J
else:
    $set J = {"k": null}

report: load
    $set SEEN = []
    foreach X in ${L}:
        if not (${X|contains:"ß"} or ${X} in ${SEEN}) and ${N} >= 2:
            $append SEEN ${X}
        elif ${J.k.0|fallback:"${N}"} == "一":
            $ db.find q="${X}" n=1
                tags=[a, b] -> R
        else:
            emit(text="""
                一行
                  ${X}\t二行
                """)

default: report
"#;
