//! `show`

use clap::builder::styling::Style;
use skillfile_lang::Value;
use skillfile_runtime::{EffectRecord, MessageState, RunRecord, RunStatus, Runtime};

use crate::exit::{Exit, Result};
use crate::output::{self, BOLD, DIM, GREEN, PLAIN, RED, Stream, YELLOW, visible, words};

pub const HELP: &str = "\
Long values are cut short; --json has all of them.

Example:
  skillfile show \"$(skillfile runs --limit 1 --json | jq -r '.[0].trace_id')\"";

#[derive(clap::Args)]
pub struct Show {
    /// The run's id, from `skillfile runs`
    #[arg(value_name = "RUN")]
    id: String,
    /// Print the whole record as JSON
    #[arg(long)]
    json: bool,
}

impl Show {
    pub fn run(self, runtime: &Runtime) -> Result {
        let record = runtime.run_record(&self.id)?;
        if self.json { output::print_json(&record) } else { timeline(&record) }.map(|()| Exit::SUCCESS)
    }
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn line(&mut self, label: &str, style: Style, text: &str) {
        self.whole_line(label, style, &visible::line(&words::clip(text)));
    }

    fn whole_line(&mut self, label: &str, style: Style, text: &str) {
        let label = format!("{label:>10}");
        self.0 += &format!("{}  {}\n", Stream::Out.paint(DIM, label), Stream::Out.paint(style, text));
    }

    fn gap(&mut self) {
        self.0.push('\n');
    }
}

pub fn timeline(record: &RunRecord) -> Result<()> {
    let mut page = Page::default();
    let style = match record.status {
        RunStatus::Finished => GREEN,
        RunStatus::Failed | RunStatus::Missed => RED,
        _ => YELLOW,
    };
    let took = record.duration_ms.map(|ms| format!(" after {}", words::duration(ms as f64))).unwrap_or_default();

    let by = record.identity.caller.as_ref().map(|caller| format!(", by {caller}")).unwrap_or_default();
    let cause = match record.door.is_attended() {
        true => record.door.as_str().to_owned(),
        false => format!("{} {}", record.trigger.source, record.trigger.name),
    };
    page.line("run", BOLD, &record.trace_id);
    page.line("skill", PLAIN, &format!("{}, version {}", record.skill_name, record.skill_version));
    page.line("status", style, &format!("{}{took}", record.status.as_str()));
    // Whole, since a person decides by it.
    record.note.iter().flat_map(|note| note.lines()).for_each(|line| page.whole_line("", style, &visible::exact(line)));
    page.line("fired", PLAIN, &format!("{} from {cause}{by}", words::time(record.fired_at_ms)));
    for (label, fields) in [("inputs", &record.inputs), ("event", &record.event)] {
        if !fields.is_empty() {
            page.line(label, PLAIN, &Value::from(fields.clone()).to_json());
        }
    }
    for effect in &record.ops {
        page.gap();
        show_effect(&mut page, record, effect);
    }
    page.gap();
    show_ending(&mut page, record);
    Stream::Out.write(&format!("{}\n", page.0.trim_end()))
}

fn show_effect(page: &mut Page, record: &RunRecord, effect: &EffectRecord) {
    let at = format!("+{}", words::duration((effect.started_at_ms - record.fired_at_ms) as f64));
    let took = effect.duration_us.map(|us| format!("  ({})", words::duration(us as f64 / 1000.0))).unwrap_or_default();
    page.line(&at, BOLD, &format!("{}  {}{took}", effect.key, skillfile_lang::suggest::excerpt(&effect.body)));
    effect.request.iter().for_each(|request| page.line("asked", PLAIN, &request.to_json()));
    match (&effect.error, effect.duration_us) {
        (Some(failure), _) => page.line("failed", RED, &format!("{}: {}", failure.class.name(), failure.message)),
        (None, Some(_)) => page.line("got", PLAIN, &effect.result.clone().unwrap_or_default().to_json()),
        (None, None) if matches!(record.status, RunStatus::Running | RunStatus::Waiting) => {
            page.line("got", YELLOW, "no answer so far")
        }
        (None, None) if effect.repeatable => {
            page.line("got", YELLOW, "no answer: it was cut off, and may be done again")
        }
        (None, None) => page.line("got", YELLOW, "no answer: it was cut off, and may have taken place"),
    }
    effect.note.iter().for_each(|note| page.line("note", YELLOW, note));
}

fn show_ending(page: &mut Page, record: &RunRecord) {
    record.emissions.iter().for_each(|line| page.line("emitted", PLAIN, line));
    let emitted = record.emissions.join("\n");
    for (name, text) in record.outputs.iter().map(|(name, value)| (name, value.to_text())).filter(|it| it.1 != emitted)
    {
        page.line("output", PLAIN, &format!("{name}: {text}"));
    }
    for fallback in &record.fallbacks {
        page.line(
            "fallback",
            YELLOW,
            &format!("{} in `{}`: {}", fallback.value.to_json(), fallback.target, fallback.reason),
        );
    }
    for error in &record.errors {
        let line = error.line.map(|line| format!(" at line {line}")).unwrap_or_default();
        let label = if error.handled { "handled" } else { "error" };
        page.line(label, RED, &format!("{}{line}: {}", error.failure.class.name(), error.failure.message));
    }
    for effect in &record.uncertain_effects {
        page.line("uncertain", YELLOW, &format!("`{}` in target `{}` may have taken place", effect.op, effect.target));
    }
    for message in &record.messages {
        let style = if matches!(message.state, MessageState::Delivered | MessageState::Read) { GREEN } else { YELLOW };
        let cause = message.last_error.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
        page.line("message", style, &format!("to {}, {}{cause}", message.agent, message.state.as_str()));
    }
    let id = &record.trace_id;
    match record.status {
        RunStatus::Uncertain => {
            page.line("next", BOLD, &format!("skillfile resume {id} --skip     if it took place"));
            page.line("or", BOLD, &format!("skillfile resume {id} --retry    if it did not"));
            if record.in_doubt().nth(1).is_some() {
                let keys: Vec<_> = record.in_doubt().map(|effect| effect.key.as_str()).collect();
                page.line("", BOLD, &format!("with --effect KEY for one of them alone: {}", keys.join(" ")));
            }
        }
        RunStatus::Waiting => {
            page.line("next", BOLD, &format!("skillfile confirm {id}"));
            page.line("or", BOLD, &format!("skillfile confirm {id} --deny"));
        }
        RunStatus::Interrupted => page.line("next", BOLD, &format!("skillfile resume {id}")),
        _ => return,
    }
    page.line("or", BOLD, &format!("skillfile cancel {id}"));
}
