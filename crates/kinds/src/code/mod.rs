//! Runs a skill's own scripts, each time in a new child.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use std::process::Stdio;

use skillfile_effects::command::{self, Command, Extras, Family, Output};
use skillfile_effects::sandbox::Sandbox;
use skillfile_lang::body::{CodeCall, CodeEntry, SkillContext};
use skillfile_lang::{Failure, Map, Text, Value, limits};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::context::zone_name;
use crate::definition::Definition;
use crate::folder::Folder;
use crate::storage::{OwnRecords, Storage};

/// Loads skillify's modules and calls into them. The Python package uses it too, in its own process.
pub const RUNNER: &str = include_str!("runner.py");
pub const PYTHON: &str = "python3";

/// Where and for whom a script runs.
pub struct Launch<'a> {
    pub definition: &'a Definition,
    pub folder: &'a Folder,
    pub context: &'a SkillContext,
    /// Its whole environment.
    pub env: &'a [(String, String)],
    pub sandbox: Option<&'a Sandbox>,
    pub family: &'a Family,
    pub storage: &'a dyn Storage,
    /// Takes secrets out of what it has written to stderr.
    pub scrub: &'a (dyn Fn(&[u8]) -> String + Sync),
}

/// The name under which the operator sets up the sandbox for this call.
pub fn program(call: &CodeCall) -> &str {
    call.files.first().filter(|_| call.entry == CodeEntry::Executable).map_or(PYTHON, Text::as_str)
}

impl Launch<'_> {
    /// The result of an [`Effect::Code`](skillfile_lang::effect::Effect::Code).
    pub async fn run(&self, call: &CodeCall) -> Result<Value, Failure> {
        let (files, mut readable) = (&self.definition.bundle.files, Vec::new());
        for file in files {
            readable.push(self.folder.pinned(file)?);
        }
        let real = |name: &Text| {
            let found = files.iter().zip(&readable).find(|(file, _)| file.path == *name).map(|(_, path)| path.clone());
            found.ok_or_else(|| {
                Failure::op(format!("there is no `{name}` beside the definition of `{}`", self.definition.name))
            })
        };
        let paths = call.files.iter().map(real).collect::<Result<Vec<_>, _>>()?;
        readable.extend(self.folder.path.canonicalize().ok().filter(|_| self.folder.is_own));
        let program = program(call);
        let failed = |error: &dyn std::fmt::Display| Failure::op(format!("`{program}` could not be run: {error}"));
        if call.entry == CodeEntry::Executable {
            let (mut ours, theirs) = tokio::net::unix::pipe::pipe().map_err(|error| failed(&error))?;
            let stdin = theirs.into_blocking_fd().map_err(|error| failed(&error))?.into();
            let input = self.with_caller(&call.input).to_json() + "\n";
            let feed = async move {
                // A program may well exit without reading its input.
                let _ = ours.write_all(input.as_bytes()).await;
                drop(ours);
                std::future::pending().await
            };
            let extras = Extras { stdin, file: paths.into_iter().next(), also_reads: readable };
            let output = tokio::select! { output = self.start(vec![program.to_owned()], extras) => output?, never = feed => never };
            self.succeeded(program, &output)?;
            return Value::from_json(&output.stdout)
                .map_err(|error| Failure::op(format!("`{program}` printed no JSON: {error}")));
        }
        let (ours, theirs) = UnixStream::pair().map_err(|error| failed(&error))?;
        let ours = ours
            .set_nonblocking(true)
            .and_then(|()| tokio::net::UnixStream::from_std(ours))
            .map_err(|error| failed(&error))?;
        let request = Value::object([
            ("entry", Value::from_serialize(&call.entry)),
            ("files", Value::list(paths.iter().map(|path| path.to_string_lossy().into_owned()))),
            ("input", call.input.clone()),
            (
                "context",
                Value::from_serialize(&SkillContext {
                    timezone: zone_name(self.context).into(),
                    ..self.context.clone()
                }),
            ),
        ]);
        let argv = [PYTHON, "-I", "-B", "-X", "utf8", "-c", RUNNER].map(str::to_owned).to_vec();
        let extras = Extras { stdin: Stdio::from(OwnedFd::from(theirs)), file: None, also_reads: readable };
        let (output, answer) =
            tokio::try_join!(self.start(argv, extras), async { Ok(self.converse(ours, request).await) })?;
        let answer = answer
            .ok_or_else(|| self.succeeded(program, &output).err().unwrap_or_else(|| failed(&"it gave no result")))?;
        match answer.get("error") {
            Some(error) => Err(Failure::op(error.to_text())),
            None => Ok(answer.get("result").cloned().unwrap_or_default()),
        }
    }

    /// These win over inputs of the same names.
    fn with_caller(&self, input: &Value) -> Value {
        let mut fields: Map = input.as_object().cloned().unwrap_or_default();
        let SkillContext { user_id, locale, .. } = self.context.clone();
        let own = [("_user_id", user_id), ("_locale", locale), ("_timezone", zone_name(self.context).into())];
        fields.extend(own.map(|(name, text)| (name.into(), text.into())));
        fields.into()
    }

    async fn start(&self, argv: Vec<String>, extras: Extras) -> Result<Output, Failure> {
        let spec = Command {
            argv: &argv,
            env: self.env,
            max_output: limits::VALUE_BYTES,
            family: self.family,
            sandbox: self.sandbox,
        };
        command::run_with(spec, extras).await.map_err(Failure::op)
    }

    fn succeeded(&self, program: &str, output: &Output) -> Result<(), Failure> {
        output.ending(program, &(self.scrub)(&output.stderr_tail)).map_or(Ok(()), |ending| Err(Failure::op(ending)))
    }

    /// A line of JSON each way. The child asks for its records until it has a result.
    async fn converse(&self, stream: tokio::net::UnixStream, mut message: Value) -> Option<Value> {
        let (mut stream, records) = (BufReader::new(stream), self.definition.records());
        let own = OwnRecords { storage: self.storage, records: &records, user: &self.context.user_id };
        loop {
            stream.write_all((message.to_json() + "\n").as_bytes()).await.ok()?;
            let mut line = Vec::new();
            (&mut stream).take(limits::VALUE_BYTES as u64).read_until(b'\n', &mut line).await.ok()?;
            let said = Value::from_json(line).ok()?;
            let Some((method, arguments)) = said.get("storage").and_then(Value::as_str).zip(said.get("arguments"))
            else {
                return Some(said);
            };
            message = Value::object([own
                .serve(method, arguments)
                .await
                .map_or_else(|it| ("error", it.into()), |it| ("result", it))]);
        }
    }
}
