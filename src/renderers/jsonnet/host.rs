//! Answering the evaluator's questions, within a time limit.

use std::time::{Duration, Instant};

use crossbeam_channel::RecvTimeoutError;
use indexmap::IndexMap;

use super::imports::{Origin, Search};
use super::inputs::Input;
use super::process::Evaluator;
use super::protocol::{Content, Evaluated, Failure, InputName, Reason, Spot, ToHost, ToWorker};
use super::syntax::ImportForm;
use super::{programs, worker};
use crate::files::File;
use crate::render::Job;
use crate::trace::{Code, FileId, OrAt, Place, Problem, Result};
use crate::vars::{Kind, Status};
use crate::yaml::fields::duration;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(10);
const TRACES_KEPT: usize = 50;

pub struct Host<'a> {
    job: &'a Job<'a>,
    search: &'a Search,
    pub inputs: Vec<Input>,
    /// The entry file is the first.
    documents: IndexMap<Origin, File>,
    sent: Vec<usize>,
    refusals: Vec<Problem>,
    pub traces: Vec<Problem>,
}

impl<'a> Host<'a> {
    pub fn new(job: &'a Job<'a>, search: &'a Search, inputs: Vec<Input>, entry: Origin, text: File) -> Self {
        Self {
            job,
            search,
            inputs,
            documents: [(entry, text)].into(),
            sent: Vec::new(),
            refusals: Vec::new(),
            traces: Vec::new(),
        }
    }

    pub fn entry(&self) -> FileId {
        self.documents[0].id
    }

    pub fn place(&self, Spot(number, line, column): Spot) -> Option<Place> {
        self.documents.get_index(number).map(|(_, file)| Place::new(file.id, line, column))
    }

    pub fn is_built_in(&self, spot: Spot) -> bool {
        matches!(self.documents.get_index(spot.0), Some((Origin::BuiltIn(_), _)))
    }

    pub fn evaluate(&mut self) -> Result<Evaluated> {
        let whole = Place::whole_file(self.entry());
        let spelling = self.job.target.spelled_from(&self.job.session.root);
        let limit =
            self.job.settings.target_node(&spelling, &["jsonnet", "timeout"]).map_or(Ok(TIME_LIMIT), duration)?;
        let name = |input: &Input| InputName {
            name: input.variable.name.clone(),
            is_argument: input.variable.kind == Kind::JsonnetArgument,
            is_code: input.is_code,
        };
        let mut evaluator = Evaluator::start()?;
        let mut answer = Some(ToWorker::Start(self.inputs.iter().map(name).collect()));
        // Downloads and helm have limits of their own, so only the waiting counts.
        let mut waited = Duration::ZERO;
        while waited <= limit {
            self.job.cancel.check()?;
            // If it has died, the next receive says so.
            let _ = answer.take().map(|answer| evaluator.to_worker.send(answer));
            let started = Instant::now();
            let message = evaluator.from_worker.recv_timeout(POLL);
            waited += started.elapsed();
            let answered = match message {
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => return Err(evaluator.cause_of_death().at(whole)),
                Ok(ToHost::Done(result)) => return result.map_err(|failure| self.problem(failure).at(whole)),
                Ok(ToHost::Trace(text)) => {
                    let trace = Problem::warning(Code::JsonnetTrace, format!("std.trace: {text}")).at(whole);
                    self.traces.extend((self.traces.len() < TRACES_KEPT).then_some(trace));
                    continue;
                }
                Ok(ToHost::Entry) => check_encoding(&self.documents[0], ImportForm::Code).map(|()| self.document(0)),
                Ok(ToHost::Input(number)) => Ok(self.input(number)),
                Ok(ToHost::Import { site, form, path }) => self.import(site, form, &path).through(self.place(site)),
                Ok(ToHost::Native { name, arguments }) => {
                    programs::call(self.job, &name, &arguments).map(ToWorker::Value)
                }
            };
            answer = Some(answered.unwrap_or_else(|problem| {
                self.refusals.push(problem);
                ToWorker::Refused(self.refusals.len() - 1)
            }));
        }
        Err(Problem::error(Code::Limit, format!("the evaluation was stopped at its time limit of {limit:?}"))
            .at(whole)
            .hint("look for a loop that does not end, or raise jsonnet.timeout in the settings"))
    }

    fn import(&mut self, site: Spot, form: ImportForm, path: &str) -> Result<ToWorker> {
        let importer = self.documents.get_index(site.0).map_or(&Origin::BuiltIn(""), |(origin, _)| origin);
        let origin = self.search.locate(self.job, importer, path)?;
        let number = match self.documents.get_index_of(&origin) {
            Some(number) => number,
            None => self.documents.insert_full(origin.clone(), self.search.read(self.job, &origin)?).0,
        };
        check_encoding(&self.documents[number], form)?;
        Ok(self.document(number))
    }

    fn input(&mut self, number: usize) -> ToWorker {
        let Input { origin, text, variable, .. } = &mut self.inputs[number];
        variable.status = Status::Resolved;
        let number = self.documents.insert_full(origin.clone(), text.clone()).0;
        self.document(number)
    }

    fn document(&mut self, number: usize) -> ToWorker {
        let file = &self.documents[number];
        let content = match self.sent.binary_search(&number) {
            Ok(_) => Content::Known,
            Err(position) => {
                self.sent.insert(position, number);
                String::from_utf8(file.bytes.to_vec())
                    .map_or_else(|error| Content::Bytes(error.into_bytes()), Content::Text)
            }
        };
        ToWorker::Document { number, name: file.id.to_string(), content }
    }

    fn problem(&self, Failure { reason, trace }: Failure) -> Problem {
        let set_it = |flag: &str, key: &str, name: &str| {
            format!("pass {flag} {name}=VALUE, or set it under jsonnet.{key} in the settings")
        };
        let mut problem = match reason {
            Reason::Refused(number) => self.refusals[number].clone(),
            Reason::Syntax(message) => Problem::error(Code::JsonnetSyntax, one_line(&message)),
            Reason::Recursion => Problem::error(Code::JsonnetRecursion, "this recursion does not end").hint(format!(
                "a value is defined by way of itself, or calls are nested over {} deep",
                worker::MAX_CALL_DEPTH
            )),
            Reason::TooLarge(excess) => {
                Problem::error(Code::Limit, format!("the result {excess}")).hint("look for an object that holds itself")
            }
            Reason::UndefinedVariable(name) => {
                Problem::error(Code::JsonnetInput, format!("the external variable {name} has no value"))
                    .hint(set_it("-V", "extStr", &name))
            }
            Reason::MissingArgument(name) => {
                Problem::error(Code::JsonnetInput, format!("the top-level argument {name} has no value"))
                    .hint(set_it("-A", "tlaStr", &name))
            }
            Reason::NoSuchField { name, similar } => Problem::error(Code::Jsonnet, format!("there is no field {name}"))
                .hints(similar.first().map(|near| format!("did you mean {near}?"))),
            Reason::Other(message) => Problem::error(Code::Jsonnet, one_line(&message)),
        };
        for (spot, description) in trace.into_iter().filter(|(spot, _)| !self.is_built_in(*spot)) {
            let (place, line) = (self.place(spot), |place: Option<Place>| place.map(|place| (place.file, place.line)));
            let is_shown = line(problem.place) == line(place)
                || problem.related.iter().any(|(other, _)| line(Some(*other)) == line(place));
            problem = match problem.place {
                None => problem.at(place),
                Some(_) if is_shown => problem,
                Some(_) => problem.related(place, description.replace(['<', '>'], "`")),
            };
        }
        problem
    }
}

fn one_line(message: &str) -> String {
    message.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

fn check_encoding(file: &File, form: ImportForm) -> Result<()> {
    if form != ImportForm::Bytes && file.utf8()?.starts_with('\u{feff}') && form == ImportForm::Code {
        return Err(Problem::error(
            Code::Encoding,
            format!("{} starts with a byte order mark, which jsonnet refuses", file.id),
        )
        .at(Place::new(file.id, 1, 1))
        .hint("save the file as UTF-8 without one"));
    }
    Ok(())
}
