//! Answering the evaluator's questions, within a time limit.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::RecvTimeoutError;
use indexmap::IndexMap;
use serde_json::Value as Json;

use super::imports::{Origin, Search};
use super::inputs::Input;
use super::process::Evaluator;
use super::protocol::{
    Content, Evaluated, Failure, Field, InputName, MAP_NUMBER, Plan, Reason, Spot, ToHost, ToWorker,
};
use super::syntax::ImportForm;
use super::{programs, tools, walk, worker};
use crate::files::File;
use crate::helm::Usage;
use crate::render::Job;
use crate::trace::{Code, FileId, Place, Problem, Result};
use crate::vars::{Kind, Status};
use crate::yaml::fields::duration;
use crate::yaml::{Node, to_json};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(10);
const TRACES_KEPT: usize = 50;

pub struct Host<'a> {
    pub job: &'a Job<'a>,
    pub search: &'a Search,
    pub inputs: Vec<Input>,
    /// The entry file is the first.
    documents: IndexMap<Origin, File>,
    sent: Vec<usize>,
    refusals: Vec<Problem>,
    pub traces: Vec<Problem>,
    /// Every map that a tool has returned, by the number that the evaluator knows it by.
    pub traced_maps: Vec<Node>,
    /// Of the charts that `helmTemplate` rendered.
    pub releases: RefCell<Vec<Arc<Usage>>>,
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
            traced_maps: Vec::new(),
            releases: RefCell::default(),
        }
    }

    pub fn entry(&self) -> FileId {
        self.documents[0].id
    }

    pub fn place(&self, Spot(number, line, column): Spot) -> Option<Place> {
        self.documents.get_index(number).map(|(_, file)| Place::new(file.id, line, column))
    }

    /// `None` in code that is not the user's.
    pub fn written_place(&self, spot: Spot) -> Option<Place> {
        let (origin, _) = self.documents.get_index(spot.0)?;
        self.place(spot).filter(|_| !matches!(origin, Origin::BuiltIn(_) | Origin::Glue { .. }))
    }

    /// The file whose `std.thisFile` is `name`.
    pub fn file_named(&self, name: &str) -> Option<FileId> {
        self.documents.values().map(|file| file.id).find(|id| id.to_string() == name)
    }

    /// `finish` is the code of a function that makes the final result from the entry's, which it gets as `main`.
    pub fn evaluate(&mut self, finish: Option<Origin>, is_tanka: bool) -> Result<Evaluated> {
        let whole = Place::whole_file(self.entry());
        let spelling = self.job.target.spelled_from(&self.job.session.root);
        let limit =
            self.job.settings.target_node(&spelling, &["jsonnet", "timeout"]).map_or(Ok(TIME_LIMIT), duration)?;
        let name = |input: &Input| InputName {
            name: input.variable.name.clone(),
            is_argument: input.variable.kind == Kind::JsonnetArgument,
            is_code: input.is_code,
        };
        let plan = Plan { inputs: self.inputs.iter().map(name).collect(), has_finish: finish.is_some(), is_tanka };
        let mut evaluator = Evaluator::start()?;
        let mut answer = Some(ToWorker::Start(plan));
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
                Ok(ToHost::Import { site, form, path }) => self.import(site, form, &path),
                Ok(ToHost::Finish) => self.load(finish.clone().unwrap_or(Origin::BuiltIn("")), ImportForm::Code),
                Ok(ToHost::Tool { name, arguments }) => self.call_tool(&name, &arguments),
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
        let at = self.written_place(site);
        let loaded = self.search.locate(self.job, importer, path).and_then(|origin| self.load(origin, form));
        loaded.map_err(|problem| if waits_as_a_whole(&problem) { problem } else { problem.through(at) })
    }

    fn call_tool(&mut self, name: &str, arguments: &[Field]) -> Result<ToWorker> {
        let result = tools::call(self, name, walk::tree(self, arguments).items())?;
        Ok(ToWorker::Traced { value: self.numbered(&result), adds: name == tools::READ_OVERLAY })
    }

    fn numbered(&mut self, node: &Node) -> Json {
        if !node.is_map() {
            return if node.is_list() {
                node.items().iter().map(|item| self.numbered(item)).collect()
            } else {
                to_json(node)
            };
        }
        let number = (MAP_NUMBER, Json::from(self.traced_maps.len()));
        self.traced_maps.push(node.clone());
        node.entries()
            .iter()
            .map(|entry| (entry.key.text.as_str(), self.numbered(&entry.value)))
            .chain([number])
            .collect()
    }

    fn load(&mut self, origin: Origin, form: ImportForm) -> Result<ToWorker> {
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
            Reason::Refused(number) if waits_as_a_whole(&self.refusals[number]) => {
                return self.refusals[number].clone();
            }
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
        for (spot, description) in trace.into_iter().filter(|(spot, _)| self.written_place(*spot).is_some()) {
            let (place, line) = (self.place(spot), |place: Option<Place>| place.map(|place| (place.file, place.line)));
            let is_shown = line(problem.place) == line(place)
                || problem.related.iter().any(|(other, _)| line(Some(*other)) == line(place));
            problem = match problem.place {
                None => problem.at(place),
                Some(_) if is_shown => problem,
                Some(_) if description.contains("<builtin_") => problem.related(place, "a call of `std`"),
                Some(_) => problem.related(place, description.replace(['<', '>'], "`")),
            };
        }
        problem
    }
}

/// A project's dependencies are missing for all of its targets alike, whichever import meets that first.
fn waits_as_a_whole(problem: &Problem) -> bool {
    problem.need.is_some() && problem.place.is_some()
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
