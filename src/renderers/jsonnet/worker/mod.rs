//! The evaluator. Only this folder knows jrsonnet's values, which cannot leave their thread.

mod document;
mod exact;
mod format;
mod manifest;
mod natives;
mod operators;
mod tanka_yaml;

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use crossbeam_channel::{Receiver, Sender};
use document::{Document, MARK};
use jrsonnet_evaluator::analyze::DiagLevel;
use jrsonnet_evaluator::error::{ErrorKind, Result};
use jrsonnet_evaluator::function::{CallLocation, FuncVal};
use jrsonnet_evaluator::tla::TlaArg;
use jrsonnet_evaluator::trace::PathResolver;
use jrsonnet_evaluator::{
    AsPathLike, ContextInitializer, Error, IStr, ImportResolver, InitialContextBuilder, ObjValue, Source, SourcePath,
    SourceVirtual, Span, State, Thunk, Val, apply_tla,
};
use jrsonnet_gcmodule::{Acyclic, Trace};

use super::protocol::{Evaluated, Failure, InputName, Plan, Reason, Spot, ToHost, ToWorker};
use super::syntax::accesses;

/// Twenty times the default of other evaluators, since jrsonnet counts `tailstrict` calls too.
pub const MAX_CALL_DEPTH: usize = 10_000;
const FRAMES_KEPT: usize = 12;
/// Starts the path under which an external variable or argument is imported.
const INPUT: char = '\u{2}';

// jrsonnet's callbacks may hold nothing that its garbage collector cannot trace, and a thread evaluates only once.
thread_local! {
    static HOST: OnceCell<(Sender<ToHost>, Receiver<ToWorker>)> = const { OnceCell::new() };
    static DOCUMENTS: RefCell<BTreeMap<usize, Rc<Document>>> = RefCell::default();
}

/// Evaluates what the host asks for, on a thread that has done nothing else.
pub fn run(to_host: Sender<ToHost>, from_host: Receiver<ToWorker>) {
    let Ok(ToWorker::Start(plan)) = from_host.recv() else { return };
    HOST.with(|host| drop(host.set((to_host, from_host))));
    tell(ToHost::Done(evaluate(&plan)));
}

fn evaluate(plan: &Plan) -> Result<Evaluated, Failure> {
    let _depth = jrsonnet_evaluator::stack::limit_stack_depth(MAX_CALL_DEPTH);
    let given = |arguments: bool| -> Vec<(IStr, TlaArg)> {
        let wanted = plan.inputs.iter().enumerate().filter(|(_, input)| input.is_argument == arguments);
        let import = |number, input: &InputName| match input.is_code {
            true => TlaArg::Import(format!("{INPUT}code {number}")),
            false => TlaArg::ImportStr(format!("{INPUT}text {number}")),
        };
        wanted.map(|(number, input)| (input.name.as_str().into(), import(number, input))).collect()
    };
    let mut state = State::builder();
    state.import_resolver(Importer).context_initializer(Globals::new(given(false), plan.is_tanka).map_err(failure)?);
    let state = state.build();
    let _entered = state.enter();

    let top = load(ToHost::Entry, true).and_then(|entry| state.import_resolved(entry)).map_err(failure)?;
    let names = |function: FuncVal| {
        function.params().iter().filter_map(|parameter| Some(parameter.name().as_str()?.to_owned())).collect()
    };
    let parameters = top.as_func().map(names);
    let mut result = apply_tla(&given(true).into_iter().collect::<HashMap<_, _>>(), top).map_err(failure)?;
    if plan.has_finish {
        let finish = load(ToHost::Finish, true).and_then(|code| state.import_resolved(code)).map_err(failure)?;
        result = apply_tla(&HashMap::from([("main".into(), TlaArg::Val(result))]), finish).map_err(failure)?;
    }
    Ok(Evaluated { fields: manifest::flatten(&result)?, parameters })
}

fn tell(message: ToHost) {
    // A host that has gone no longer wants the result.
    HOST.with(|host| drop(host.get().map(|(to_host, _)| to_host.send(message))));
}

fn ask(question: ToHost) -> Result<ToWorker> {
    tell(question);
    match HOST.with(|host| host.get()?.1.recv().ok()) {
        Some(ToWorker::Refused(number)) => Err(ErrorKind::ImportCallbackError(number.to_string()).into()),
        answer => answer.ok_or_else(|| runtime_error("the render was cancelled")),
    }
}

fn runtime_error(message: impl AsRef<str>) -> Error {
    ErrorKind::RuntimeError(message.as_ref().into()).into()
}

fn document(number: usize) -> Option<Rc<Document>> {
    DOCUMENTS.with_borrow(|documents| documents.get(&number).cloned())
}

/// Gets a document from the host. As code it is marked, and so has another path than as text.
fn load(question: ToHost, as_code: bool) -> Result<SourcePath> {
    let ToWorker::Document { number, name, content } = ask(question)? else { return Err(runtime_error("no document")) };
    if document(number).is_none() {
        DOCUMENTS.with_borrow_mut(|all| all.insert(number, Document::new(number, name, content).into()));
    }
    Ok(SourcePath::new(SourceVirtual(format!("{} {number}", if as_code { "code" } else { "text" }).into())))
}

/// Reads `code 3` or `text 3`.
fn numbered(text: &str) -> Option<(usize, bool)> {
    text.split_once(' ').and_then(|(form, number)| Some((number.parse().ok()?, form == "code")))
}

fn document_at(path: &SourcePath) -> Option<(Rc<Document>, bool)> {
    let (number, as_code) = numbered(&path.downcast_ref::<SourceVirtual>()?.0)?;
    Some((document(number)?, as_code))
}

#[derive(Acyclic)]
struct Importer;

impl ImportResolver for Importer {
    fn resolve_from(&self, _: &SourcePath, path: &dyn AsPathLike) -> Result<SourcePath> {
        let path = path.as_path().to_owned().to_string();
        if let Some((number, as_code)) = path.strip_prefix(INPUT).and_then(numbered) {
            return load(ToHost::Input(number), as_code);
        }
        let question = || {
            let (number, index) = path.split(MARK).nth(1)?.split_once(':')?;
            let importer = document(number.parse().ok()?)?;
            let import = importer.parsed().syntax.imports.get(index.parse::<usize>().ok()?)?;
            Some((
                ToHost::Import { site: importer.spot(import.at), form: import.form, path: import.path.clone() },
                import.form == super::syntax::ImportForm::Code,
            ))
        };
        let (question, as_code) =
            question().ok_or_else(|| runtime_error("an import's path must be a quoted string"))?;
        load(question, as_code)
    }

    fn load_file_contents(&self, path: &SourcePath) -> Result<Vec<u8>> {
        let (document, as_code) = document_at(path).ok_or_else(|| runtime_error("no document"))?;
        Ok(if as_code { document.marked_text().into_bytes() } else { document.bytes.clone() })
    }
}

#[derive(Acyclic)]
struct Tracer;

impl jrsonnet_stdlib::TracePrinter for Tracer {
    fn print_trace(&self, _: CallLocation, value: IStr) {
        tell(ToHost::Trace(value.to_string()));
    }
}

/// Gives each file its `std`.
#[derive(Trace)]
struct Globals(ObjValue);

impl Globals {
    fn new(variables: Vec<(IStr, TlaArg)>, is_tanka: bool) -> Result<Self> {
        let library = jrsonnet_stdlib::ContextInitializer::new(PathResolver::FileName);
        library.settings_mut().ext_vars.extend(variables);
        library.settings_mut().trace_printer = Rc::new(Tracer);
        natives::all(is_tanka).for_each(|(name, native)| library.add_native(name, native));
        exact::all().for_each(|(name, operator)| library.add_native(name, operator));
        let mut state = State::builder();
        state.context_initializer(library);
        let std = state.build().evaluate_snippet("std", include_str!("prelude.libsonnet"))?;
        std.as_obj().map(Self).ok_or_else(|| runtime_error("std is not an object"))
    }
}

impl ContextInitializer for Globals {
    fn populate(&self, file: Source, globals: &mut InitialContextBuilder) {
        let mut std = self.0.clone().extend();
        let name = document_at(file.source_path()).map(|(document, _)| document.name.clone());
        std.field("thisFile").hide().value(name.unwrap_or_default());
        globals.bind("std", Thunk::evaluated(Val::Obj(std.build())));
        exact::all().for_each(|(name, operator)| {
            globals.bind(name, Thunk::evaluated(Val::function(FuncVal::builtin(operator))))
        });
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}

fn spot(span: &Span) -> Option<Spot> {
    document_at(span.0.source_path()).map(|(document, _)| document.marked_spot(span.1))
}

fn failure(error: Error) -> Failure {
    let mut innermost = None;
    let reason = match error.error() {
        ErrorKind::ImportCallbackError(number) => number.parse().map_or(Reason::Other(number.clone()), Reason::Refused),
        ErrorKind::ImportSyntaxError { error, .. } => Reason::Syntax(error.message.clone()),
        ErrorKind::StaticAnalysisError(findings) => {
            let first = findings.iter().find(|finding| matches!(finding.level, DiagLevel::Error));
            innermost = first.and_then(|finding| spot(finding.span.as_ref()?));
            Reason::Syntax(first.map(|finding| finding.message.clone()).unwrap_or_default())
        }
        ErrorKind::StackOverflow | ErrorKind::InfiniteRecursionDetected => Reason::Recursion,
        ErrorKind::UndefinedExternalVariable(name) => Reason::UndefinedVariable(name.to_string()),
        ErrorKind::FunctionParameterNotBoundInCall(name, _)
            if error.trace().0.iter().all(|frame| frame.location.is_none())
                && error.trace().0.iter().any(|frame| frame.desc.contains("TLA")) =>
        {
            Reason::MissingArgument(name.to_string())
        }
        ErrorKind::NoSuchField(name, similar) => {
            innermost = only_access(name);
            Reason::NoSuchField { name: name.to_string(), similar: similar.iter().map(IStr::to_string).collect() }
        }
        ErrorKind::RuntimeError(message) => Reason::Other(message.to_string()),
        other => Reason::Other(other.to_string()),
    };
    let frames = error.trace().0.iter().filter_map(|frame| Some((frame.location.as_ref()?, &frame.desc)));
    let mut trace = Vec::from_iter(innermost.map(|at| (at, String::new())));
    let mut seen: Vec<&Span> = Vec::new();
    for (span, description) in frames {
        // The program has no such call: it is worth showing only as the place of the error.
        let is_operator = description.contains(exact::PREFIX);
        if seen.len() < FRAMES_KEPT
            && (trace.is_empty() || !is_operator)
            && !seen.iter().any(|other| (other.1, other.0.source_path()) == (span.1, span.0.source_path()))
        {
            seen.push(span);
            trace.extend(spot(span).map(|at| (at, description.clone())));
        }
    }
    Failure { reason, trace }
}

/// jrsonnet gives no place for a missing field. If only one line asks for it by name, that is the place.
fn only_access(name: &str) -> Option<Spot> {
    let documents = DOCUMENTS.with_borrow(|all| all.values().cloned().collect::<Vec<_>>());
    let in_one = |document: &Rc<Document>| {
        let code = document.as_code().filter(|code| code.text.contains(name));
        code.map(|code| accesses(&code.text, name))
            .unwrap_or_default()
            .into_iter()
            .map(|at| document.spot(at))
            .collect::<Vec<_>>()
    };
    match documents.iter().flat_map(in_one).collect::<Vec<_>>()[..] {
        [only] => Some(only),
        _ => None,
    }
}
