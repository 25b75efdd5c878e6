//! The nine rules.

use skillfile_lang::{Map, Value};

use super::{Issue, Phase, Schema, Severity, Subject, is_missing, missing};
use crate::definition::{Definition, Mode};

const DANGEROUS: [&str; 8] =
    ["rm -rf", "DROP TABLE", "DELETE FROM", "os.system", "subprocess", "__import__", "eval(", "exec("];
const LONG_REPLY: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Builtin {
    RequiredParams,
    FullParamsSchema,
    DispatchParams,
    ReplyNotEmpty,
    NoDangerousContent,
    ResponseLength,
    NoMarkdownFormat,
    NoBrokenEncoding,
    ResultSchema,
}

/// Whether a text would not do for being read aloud.
pub(crate) fn has_markdown(text: &str) -> bool {
    text.matches('|').count() >= 3
        || text.matches("**").count() >= 2
        || ["```", "###", "---"].iter().any(|it| text.contains(it))
}

impl Builtin {
    pub const ALL: [Self; 9] = [
        Self::RequiredParams,
        Self::FullParamsSchema,
        Self::DispatchParams,
        Self::ReplyNotEmpty,
        Self::NoDangerousContent,
        Self::ResponseLength,
        Self::NoMarkdownFormat,
        Self::NoBrokenEncoding,
        Self::ResultSchema,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::RequiredParams => "required_params",
            Self::FullParamsSchema => "full_params_schema",
            Self::DispatchParams => "dispatch_params",
            Self::ReplyNotEmpty => "reply_not_empty",
            Self::NoDangerousContent => "no_dangerous_content",
            Self::ResponseLength => "response_length",
            Self::NoMarkdownFormat => "no_markdown_format",
            Self::NoBrokenEncoding => "no_broken_encoding",
            Self::ResultSchema => "result_schema",
        }
    }

    pub fn phase(self) -> Phase {
        if matches!(self, Self::RequiredParams | Self::FullParamsSchema | Self::DispatchParams) {
            Phase::Before
        } else {
            Phase::After
        }
    }

    pub fn severity(self) -> Severity {
        let warns =
            matches!(self, Self::ResponseLength | Self::NoMarkdownFormat | Self::NoBrokenEncoding | Self::ResultSchema);
        if warns { Severity::Warning } else { Severity::Error }
    }

    pub(crate) fn issue(self, message: String, path: String) -> Issue {
        Issue { rule: self.name().into(), severity: self.severity(), message, path }
    }

    pub(super) fn check(
        self,
        definition: &Definition,
        Subject { inputs, reply, .. }: Subject<'_>,
        issues: &mut Vec<Issue>,
    ) {
        // Only then is there an action to go by, which says what else is needed.
        let dispatch = definition.dispatch().filter(|it| match definition.mode {
            Mode::Dispatch(_) => it.has_actions(),
            _ => !it.modules().is_empty() && !is_missing(inputs.get("action")),
        });
        let said = reply.filter(|reply| !reply.is_report).map(|reply| reply.text.as_str());
        let of_reply =
            |is_wrong: bool, message: &str| is_wrong.then(|| self.issue(message.to_owned(), "reply".to_owned()));
        match (self, said) {
            (Self::RequiredParams, _) if dispatch.is_none() => {
                let lacking = missing(definition.parameters(), inputs);
                issues.extend(
                    lacking
                        .iter()
                        .map(|name| self.issue(format!("the input `{name}` is missing"), format!("params.{name}"))),
                );
            }
            // A missing input has an issue already.
            (Self::FullParamsSchema, _) if dispatch.is_none() && issues.is_empty() => {
                issues.extend(self.misfit(definition.input_schema(), inputs, "params"));
            }
            (Self::DispatchParams, _) => issues.extend(dispatch.into_iter().flat_map(|it| it.check_statically(inputs))),
            (Self::ReplyNotEmpty, Some(text)) => issues.extend(of_reply(text.trim().is_empty(), "the reply is empty")),
            (Self::NoDangerousContent, Some(text)) => {
                let found = DANGEROUS.iter().find(|it| text.contains(*it));
                issues.extend(found.and_then(|it| of_reply(true, &format!("the reply holds `{it}`"))));
            }
            (Self::ResponseLength, Some(text)) => {
                issues.extend(of_reply(text.chars().count() > LONG_REPLY, "the reply has over 2,000 characters"));
            }
            (Self::NoMarkdownFormat, Some(text)) => {
                issues.extend(of_reply(has_markdown(text), "the reply holds Markdown"))
            }
            (Self::NoBrokenEncoding, Some(text)) => {
                issues
                    .extend(of_reply(text.contains(char::REPLACEMENT_CHARACTER), "the reply holds a broken character"));
            }
            (Self::ResultSchema, _) => {
                issues.extend(
                    definition
                        .output
                        .as_ref()
                        .zip(reply)
                        .and_then(|(it, reply)| self.misfit(it, &reply.data, "result.data")),
                );
            }
            _ => {}
        }
    }

    fn misfit(self, schema: &Schema, fields: &Map, root: &str) -> Option<Issue> {
        // Models send null for what they leave out.
        let given = |(name, value): (&skillfile_lang::Text, &Value)| {
            (*value != Value::Null).then(|| (name.clone(), value.clone()))
        };
        let misfit = match schema.misfit(fields) {
            Ok(Some(_)) if self.phase() == Phase::Before => schema.misfit(&fields.iter().filter_map(given).collect()),
            other => other,
        };
        match misfit {
            Ok(misfit) => misfit.map(|(path, cause)| {
                self.issue(
                    format!("`{}` does not fit: {cause}", path.strip_prefix('.').unwrap_or(root)),
                    format!("{root}{path}"),
                )
            }),
            Err(cause) => Some(Issue {
                severity: Severity::Warning,
                ..self.issue(format!("the schema is not valid: {cause}"), root.to_owned())
            }),
        }
    }
}
