use crate::tree::Skill;

#[derive(Debug, Clone)]
pub struct Finding {
    pub rule: &'static str,
    pub line: usize,
    pub message: String,
    pub remediation: String,
}

pub fn errors_in_text(skill: &Skill) -> Vec<Finding> {
    let finding = |problem: &crate::tree::Problem| Finding {
        rule: "parse-error",
        line: skill.position(problem.span.start).line,
        message: problem.message.clone(),
        remediation: problem.remedy.clone(),
    };
    skill.problems.iter().map(finding).collect()
}
