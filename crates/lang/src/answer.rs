//! Reads what a model has answered through its dressing.

use crate::value::Value;

/// Without a reasoning model's thoughts, and of a code fence only what is inside.
pub fn unfenced(answer: &str) -> &str {
    let answer = answer.trim();
    let answer =
        answer.strip_prefix("<think>").and_then(|it| it.split_once("</think>")).map_or(answer, |it| it.1.trim());
    let fenced = answer
        .split_once("```")
        .filter(|_| !answer.starts_with(['{', '[', '"']))
        .and_then(|it| it.1.rsplit_once("```"));
    let Some((inside, _)) = fenced else { return answer };
    let is_language = |(first, rest): &(&str, &str)| {
        first.trim().chars().all(|it| it.is_ascii_alphanumeric()) && !rest.trim().is_empty()
    };
    inside.split_once('\n').filter(is_language).map_or(inside, |it| it.1).trim()
}

/// It forgives quotes, a full stop and case, and never picks a choice out of a sentence.
pub fn choose(choices: &[Value], said: &str) -> Option<Value> {
    let bare = |text: &str| text.trim_matches(|it: char| it.is_whitespace() || "\"'`*“”".contains(it)).to_lowercase();
    let plain = |text: &str| bare(bare(text).trim_end_matches(['.', '!', '。']));
    let mut near = choices.iter().filter(|choice| plain(&choice.to_text()) == plain(said));
    choices
        .iter()
        .find(|choice| choice.to_text() == said)
        .or_else(|| near.next().filter(|_| near.next().is_none()))
        .cloned()
}
