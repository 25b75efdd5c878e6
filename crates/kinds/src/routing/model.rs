//! The last step: a model chooses among a few skills.

use std::fmt::Write;

use skillfile_lang::Value;
use skillfile_lang::suggest::shortened;
use skillfile_router::Decision;

use super::{Advisers, Routing};

const DESCRIPTION_LETTERS: usize = 300;
pub(super) const REQUEST_BYTES: usize = 4000;

impl Routing {
    pub(super) async fn by_model(
        &self,
        text: &str,
        decision: &Decision,
        advisers: &dyn Advisers,
    ) -> Result<Option<usize>, String> {
        let routes = self.router.routes();
        let shown: Vec<_> = if routes.len() <= advisers.shown_whole() {
            (0..routes.len()).collect()
        } else {
            decision.candidates.iter().map(|it| it.route).collect()
        };
        let mut prompt = "Which of these skills does the request ask for?\n\n".to_owned();
        for route in shown.iter().filter_map(|index| routes.get(*index)) {
            let example =
                route.examples.first().map(|it| format!(" Example: {}", shortened(it, 100))).unwrap_or_default();
            // Writing to a string cannot fail.
            let _ = writeln!(
                prompt,
                "- {}: {}{example}",
                route.name,
                shortened(&route.description.replace('\n', " "), DESCRIPTION_LETTERS)
            );
        }
        let request = Value::from(&text[..text.floor_char_boundary(REQUEST_BYTES)]).to_json();
        let _ = write!(
            prompt,
            "\nThe request, as a JSON string: {request}\n\nAnswer with the skill's name alone, or with none if no skill fits."
        );
        let Some(asked) = advisers.ask(&prompt).filter(|_| !shown.is_empty()) else { return Ok(None) };
        let names: Vec<Value> = shown.iter().map(|index| self.name(*index).into()).collect();
        let answer = asked.await?;
        let chosen = skillfile_lang::answer::choose(&names, skillfile_lang::answer::unfenced(&answer));
        Ok(chosen.and_then(|name| names.iter().position(|it| *it == name)).map(|place| shown[place]))
    }
}
