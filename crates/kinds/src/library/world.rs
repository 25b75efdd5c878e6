//! The world of a skill that a [`Library`] runs.

use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use skillfile_effects::command::Family;
use skillfile_effects::sandbox::{Sandbox, Support, support};
use skillfile_lang::body::{Boxed, CallReport, CodeCall, CodeEntry, SkillContext, Step, World};
use skillfile_lang::budget::Budget;
use skillfile_lang::chat::ToolSpec;
use skillfile_lang::effect::Effect;
use skillfile_lang::{Class, Failure, Map, Outcome, Text, Value};

use super::{Library, Member};
use crate::code::Launch;

use crate::folder::Folder;
use crate::harness::Harness;
use crate::reply::Executed;
use crate::shelf::Shelved;
use crate::storage::OwnRecords;

const NESTING: usize = 8;
/// All that a script sees of the environment.
const VARIABLES: [&str; 5] = ["PATH", "HOME", "LANG", "LC_ALL", "TZ"];

/// Lets the embedding program answer effects in the library's place.
pub trait Outside: Sync {
    /// `None` leaves it to the library.
    fn perform<'a>(&'a self, skill: &'a Shelved, effect: &'a Effect) -> Option<Boxed<'a, Result<Value, Failure>>>;
    /// Runs a skill that an agent lists. `None` leaves it to the library.
    fn skill<'a>(&'a self, _name: &'a str, _inputs: &'a Map) -> Option<Boxed<'a, Result<Outcome, Failure>>> {
        None
    }
    fn report(&self, _call: &CallReport) {}
}

/// How one call is made.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub context: &'a SkillContext,
    pub outside: Option<&'a dyn Outside>,
    /// In place of the library's.
    pub harness: Option<&'a Harness>,
    depth: usize,
    budget: Option<&'a Arc<Budget>>,
}

impl<'a> Invocation<'a> {
    pub fn new(context: &'a SkillContext) -> Self {
        Self { context, outside: None, harness: None, depth: 0, budget: None }
    }
}

struct Local<'a> {
    library: &'a Library,
    member: &'a Member,
    invocation: Invocation<'a>,
}

/// Ends what a script has left behind, also when its future is dropped.
struct Ending(Family);

impl Drop for Ending {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl Library {
    /// It sets no time limit, and needs tokio only for what `invocation` leaves to the library.
    pub async fn execute_with(&self, name: &str, inputs: &Map, invocation: Invocation<'_>) -> Executed {
        match self.member(name) {
            Ok(member) => {
                let world = Local { library: self, member, invocation };
                member.skill.definition.execute(&world, invocation.harness.unwrap_or(&self.harness), inputs).await
            }
            Err(failure) => Executed::refused(failure),
        }
    }
}

impl Local<'_> {
    async fn own(&self, effect: &Effect) -> Result<Value, Failure> {
        let (library, skill, context) = (self.library, &self.member.skill, self.invocation.context);
        let needs_home =
            |what: &str| Err(Failure::new(Class::ConnectorNotFound, format!("{what} needs a runtime with a home")));
        match (effect, &self.member.native, &library.model) {
            (Effect::Records(request), ..) => {
                OwnRecords { storage: &*library.storage, records: &skill.definition.records(), user: &context.user_id }
                    .perform(request)
                    .await
            }
            (Effect::Code(CodeCall { entry: CodeEntry::Native, input, .. }), Some(native), _) => {
                Ok(native.run(&input.as_object().cloned().unwrap_or_default(), context).await.to_value())
            }
            (Effect::Code(CodeCall { entry: CodeEntry::Native, .. }), None, _) => {
                Err(Failure::op("no program has registered this native skill"))
            }
            (Effect::Code(call), ..) => self.script(call).await,
            (Effect::Resource { file }, ..) => Folder::resource(skill.resources(), file.as_deref()),
            (Effect::Describe { tools, .. }, ..) if !tools.is_empty() => {
                needs_home(&format!("the connector's tool `{}`", tools[0]))
            }
            (Effect::Describe { skills, .. }, ..) => {
                let describe = |name: &Text| {
                    let ToolSpec { description, parameters, .. } = library.member(name)?.skill.definition.tool();
                    Ok(crate::described(description, parameters, library.mutates(name, None, &mut Vec::new())))
                };
                skills.iter().map(describe).collect::<Result<Vec<_>, Failure>>().map(Value::list)
            }
            (Effect::Chat { conversation, .. }, _, Some(model)) => {
                model.chat(conversation).await.map(|turn| Value::from_serialize(&turn)).map_err(Failure::op)
            }
            (Effect::Chat { .. }, _, None) => {
                Err(Failure::new(Class::ConnectorNotFound, "the agent has no model to ask"))
            }
            (other, ..) => needs_home(&format!("`{}`", other.label())),
        }
    }

    /// It can write only in a temporary folder of its own.
    async fn script(&self, call: &CodeCall) -> Result<Value, Failure> {
        static SANDBOX: LazyLock<Sandbox> =
            LazyLock::new(|| Sandbox::new(Vec::new(), Vec::new(), <_>::default(), std::env::temp_dir()));
        let Shelved { definition, folder, .. } = &*self.member.skill;
        let names = VARIABLES.into_iter().chain(definition.secrets.iter().map(Text::as_str));
        let env: Vec<_> = names.filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?))).collect();
        let family = Ending(Family::new(&uuid::Uuid::now_v7().to_string()));
        let launch = Launch {
            definition,
            folder,
            context: self.invocation.context,
            env: &env,
            sandbox: (support() != Support::None).then(|| &*SANDBOX),
            family: &family.0,
            storage: &*self.library.storage,
            scrub: &|bytes| String::from_utf8_lossy(bytes).into_owned(),
        };
        launch.run(call).await
    }
}

impl World for Local<'_> {
    fn perform<'a>(&'a self, _step: Step<'a>, effect: &'a Effect) -> Boxed<'a, Result<Value, Failure>> {
        let outside = self.invocation.outside.and_then(|outside| outside.perform(&self.member.skill, effect));
        outside.unwrap_or_else(|| Box::pin(self.own(effect)))
    }

    fn skill<'a>(
        &'a self,
        _key: &'a str,
        name: &'a str,
        inputs: &'a Map,
        budget: Option<&'a Arc<Budget>>,
    ) -> Boxed<'a, Result<Outcome, Failure>> {
        if let Some(outside) = self.invocation.outside.and_then(|outside| outside.skill(name, inputs)) {
            return outside;
        }
        Box::pin(async move {
            if self.invocation.depth == NESTING {
                return Err(Failure::new(Class::RecursionDepth, format!("skills are nested over {NESTING} deep")));
            }
            let invocation =
                Invocation { depth: self.invocation.depth + 1, budget: budget.or(self.budget()), ..self.invocation };
            let outcome = self.library.execute_with(name, inputs, invocation).await.into_outcome(&name.into());
            outcome.stopped_by().map(|error| error.failure.clone()).map_or(Ok(outcome), Err)
        })
    }

    fn budget(&self) -> Option<&Arc<Budget>> {
        self.invocation.budget
    }

    fn context(&self) -> &SkillContext {
        self.invocation.context
    }

    fn started_ms(&self) -> i64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
    }

    fn report(&self, call: &CallReport) {
        self.invocation.outside.into_iter().for_each(|outside| outside.report(call));
    }
}
