//! Rule skills: a fixed reply for each pattern.

use skillfile_lang::body::SkillContext;
use skillfile_lang::{Map, Text, Value};
use skillfile_router::Phrases;

use super::given;
use crate::context::{Language, fill};
use crate::definition::Rules;
use crate::reply::Reply;

impl Rules {
    pub(super) fn answer(&self, name: &str, inputs: &Map, context: &SkillContext) -> Reply {
        let text = given(inputs, "text").or_else(|| given(inputs, "raw_input")).unwrap_or_default();
        let patterns =
            self.patterns.get_or_init(|| Phrases::new(self.rules.iter().map(|(pattern, _)| pattern.as_str())));
        match patterns
            .longest(&text)
            .and_then(|index| self.rules.get(index))
            .map(|rule| &rule.1)
            .or(self.default.as_ref())
        {
            Some(response) if response.contains('{') => Reply::success(fill(response, |name| known(name, context))),
            Some(response) => Reply::success(response.clone()),
            None => Reply::success(
                Language::of(context).say(["{0} received: {1}", "{0} 收到：{1}", "{0} recibió: {1}"], &[name, &text]),
            ),
        }
    }
}

fn known(name: &str, context: &SkillContext) -> Option<Text> {
    let preference = name.strip_prefix("preferences").and_then(|key| key.strip_prefix(['_', '.']));
    match (name, preference) {
        ("user_id", _) => Some(context.user_id.clone()).filter(|user| !user.is_empty()),
        ("location", _) => given(&context.extras, name),
        (_, key) => context.extras.get("preferences")?.get(key?).map(Value::to_text),
    }
}
