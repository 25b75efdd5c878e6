//! A hand-written, recovering parser. `docs/language.md` describes what it accepts.

mod arguments;
mod block;
mod call;
mod command;
mod condition;
mod cursor;
mod expr;
mod headers;
mod layout;
mod op;
mod reference;
mod template;
#[cfg(test)]
mod tests;
mod vars;

use foldhash::{HashMap, HashSet};

pub(crate) use call::starts_call;
pub(crate) use cursor::continues_name;
pub(crate) use layout::fenced_block;

use crate::limits;
use crate::span::Span;
use crate::suggest::shortened;
use crate::tree::{AMBIENT, Name, Problem, ProblemKind, Skill, Var};
use crate::value::Text;

type Parsed<T> = Result<T, Box<Problem>>;

/// A message may quote a word of the source, which can be as long as the source.
const MESSAGE_CHARS: usize = 400;

const NO_OPERATORS: &str =
    r#"There are no operators. Add with `${N|add:"1"}` or `${LIST|sum}`, and have a tool do other arithmetic."#;

const RESERVED: [&str; 15] = [
    "default", "needs", "if", "elif", "else", "foreach", "in", "not", "unsafe", "while", "for", "match", "try",
    "catch", "return",
];

struct Parser<'a> {
    /// The source up to the end of what is being parsed.
    text: &'a str,
    at: usize,
    skill: Skill,
    slots: HashMap<Text, usize>,
    /// By slot: the place of each input in the headers.
    inputs: HashMap<usize, usize>,
    has_status: bool,
    nesting: usize,
    /// The indentation of the op that is being parsed.
    op_depth: usize,
    /// Calls so far in this target.
    calls: usize,
    /// Inside a bash script, where `$(…)` usually is bash's own.
    in_script: bool,
    known: &'a Known,
    /// Something was decided that depends on [`Known`].
    guessed: bool,
    /// What follows the colon on each `name: other` line without a block.
    blockless: HashMap<Text, &'a str>,
}

/// Names from the whole skill. Three forms mean one thing or another by them, and cause a second pass:
/// `$(word)` in a script, `A=x, WORD` in `# Vars:`, and `name: other` without a block.
#[derive(Default)]
struct Known {
    bound: HashSet<Text>,
    referenced: HashSet<Text>,
    needed: HashSet<Text>,
}

impl Known {
    fn of(first_pass: &Parser) -> Self {
        let skill = &first_pass.skill;
        let mut known = Self::default();
        known.bound.extend(AMBIENT.map(Text::from));
        known.bound.extend(skill.headers.inputs.iter().map(|input| input.var.name.clone()));
        skill.each_op(&mut |_, op| known.bound.extend(op.binds().map(|var| var.name.clone())));
        skill.each_ref(&mut |reference| known.referenced.extend([reference.var.name.clone()]));
        let needs = skill.targets.iter().flat_map(|target| &target.needs);
        let mut needs: Vec<&str> = needs.chain(&skill.goal).map(|name| name.text.as_str()).collect();
        while let Some(name) = needs.pop() {
            let further = first_pass.blockless.get(name).filter(|_| !known.needed.contains(name));
            needs.extend(further.iter().flat_map(|names| names.split([' ', ',', ':'])));
            known.needed.insert(name.into());
        }
        known
    }
}

/// The source as it is parsed and signed: without a BOM, and with LF for CRLF and CR.
fn normalize(source: &str) -> String {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    if source.contains('\r') { source.replace("\r\n", "\n").replace('\r', "\n") } else { source.to_owned() }
}

impl Skill {
    /// Never fails: what cannot be parsed is left out of the tree and listed in `problems`.
    pub fn parse(source: &str) -> Self {
        if source.len() > limits::SOURCE_BYTES {
            let message = format!("the source is over the limit of {} MiB", limits::SOURCE_BYTES >> 20);
            let remedy = "Split the skill, and keep large data in files or in the data store.";
            return Self {
                problems: vec![*problem(ProblemKind::Syntax, Span::default(), message, remedy)],
                ..Self::default()
            };
        }
        let text = normalize(source);
        let nothing = Known::default();
        let first_pass = Parser::run(&text, &nothing);
        let skill =
            if first_pass.guessed { Parser::run(&text, &Known::of(&first_pass)).skill } else { first_pass.skill };
        Self { text, ..skill }
    }
}

impl<'a> Parser<'a> {
    fn run(text: &'a str, known: &'a Known) -> Self {
        let region = layout::fenced_block(text).unwrap_or(Span::new(0, text.len()));
        let mut parser = Self {
            text: &text[..region.end],
            at: region.start,
            skill: Skill::default(),
            slots: HashMap::default(),
            inputs: HashMap::default(),
            has_status: false,
            nesting: 0,
            op_depth: 0,
            calls: 0,
            in_script: false,
            known,
            guessed: false,
            blockless: HashMap::default(),
        };
        for name in AMBIENT {
            parser.slot(name);
        }
        parser.document();
        let mut seen = HashSet::default();
        parser.skill.headers.tags.retain(|tag| seen.insert(tag.clone()));
        parser
    }

    fn slot(&mut self, name: &str) -> usize {
        if let Some(&slot) = self.slots.get(name) {
            return slot;
        }
        self.skill.slots.push(name.into());
        self.slots.insert(name.into(), self.slots.len());
        self.slots.len() - 1
    }

    fn var(&mut self, name: Name) -> Var {
        Var { slot: self.slot(&name.text), name: name.text, span: name.span }
    }

    /// A variable that the author introduces here.
    fn declare(&mut self, name: Name) -> Var {
        self.check_not_reserved(&name, "variable");
        self.var(name)
    }

    fn check_not_reserved(&mut self, name: &Name, role: &str) {
        if RESERVED.contains(&name.text.as_str()) {
            let message = format!("`{}` is a reserved word and cannot name a {role}", name.text);
            self.report(*problem(ProblemKind::ReservedKeyword, name.span, message, "Choose another name."));
        }
    }

    fn report(&mut self, mut problem: Problem) {
        match self.skill.problems.len() + 1 {
            ..limits::PARSE_ERRORS => {}
            limits::PARSE_ERRORS => problem.remedy.push_str(" There are too many errors to list those after this one."),
            _ => return,
        }
        self.skill.problems.push(problem);
    }

    fn gave_up(&self) -> bool {
        self.skill.problems.len() >= limits::PARSE_ERRORS
    }

    /// Reports the error, if it is one.
    fn recover<T>(&mut self, result: Parsed<T>) -> Option<T> {
        result.map_err(|problem| self.report(*problem)).ok()
    }

    /// Parses one level deeper, or refuses before the stack can overflow.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting >= limits::SOURCE_NESTING {
            let message = format!("this is nested over {} deep", limits::SOURCE_NESTING);
            return Err(problem(
                ProblemKind::Syntax,
                self.here(),
                message,
                "Flatten it, or move a part to a child skill.",
            ));
        }
        self.nesting += 1;
        let result = parse(self);
        self.nesting -= 1;
        result
    }
}

fn problem(kind: ProblemKind, span: Span, message: impl Into<String>, remedy: impl Into<String>) -> Box<Problem> {
    let [message, remedy] = [message.into(), remedy.into()].map(|text| shortened(&text, MESSAGE_CHARS));
    Box::new(Problem { kind, span, message, remedy })
}

/// Most lists in the tree have one item. Room for four, as a first `push` makes, would triple the tree's memory.
fn room_for_one<T>() -> Vec<T> {
    Vec::with_capacity(1)
}

fn syntax<T>(span: Span, message: impl Into<String>, remedy: impl Into<String>) -> Parsed<T> {
    Err(problem(ProblemKind::Syntax, span, message, remedy))
}

fn malformed<T>(span: Span, message: impl Into<String>, remedy: impl Into<String>) -> Parsed<T> {
    Err(problem(ProblemKind::MalformedOp, span, message, remedy))
}
