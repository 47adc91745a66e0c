//! External variables and top-level arguments, from the flags, the settings and Tanka's `spec.json`.

use std::path::Path;

use indexmap::IndexMap;

use super::imports::{Origin, Search};
use crate::files::{Entry, File, Files, read_following, resolve};
use crate::render::Job;
use crate::settings;
use crate::trace::{Code, FileId, OrAt, Place, Problem, Result};
use crate::vars::{Kind, Status, Variable};
use crate::yaml::Node;

pub const TANKA_VARIABLE: &str = "tanka.dev/environment";

pub struct Input {
    pub is_code: bool,
    pub text: File,
    /// What the imports of its code are relative to.
    pub origin: Origin,
    pub variable: Variable,
}

/// How a value is given: its key in the settings, which its flag is named after.
struct Form<'a> {
    key: &'static str,
    flag: &'static str,
    typed: &'a [String],
    configured: Vec<String>,
}

impl Form<'_> {
    fn kind(&self) -> Kind {
        if self.key.starts_with("tla") { Kind::JsonnetArgument } else { Kind::JsonnetExternal }
    }
}

impl Input {
    /// A value that is written where it is declared.
    pub fn inline(name: &str, kind: Kind, is_code: bool, value: Node, dir: &Path) -> Self {
        let label = format!("<{} {name}>", kind.name());
        let id = value.at.map_or_else(|| FileId::new(&label), |at| FileId::embedded(&label, at, None));
        let text = File::new(id, value.text());
        let variable = Variable { declared: value.at, value: Some(value), ..Variable::new(name, kind, Status::Unused) };
        Self { is_code, text, origin: Origin::File(dir.join(label)), variable }
    }

    fn in_file(name: &str, kind: Kind, is_code: bool, text: File, path: &Path) -> Self {
        let value = Node::string(String::from_utf8_lossy(&text.bytes), Some(Place::whole_file(text.id)));
        Self { origin: Origin::File(path.to_owned()), text, ..Self::inline(name, kind, is_code, value, path) }
    }
}

/// Every input of this target. A flag wins over a setting.
pub fn all(job: &Job, search: &Search, settings_used: &mut Vec<String>) -> Result<Vec<Input>> {
    let flags = &job.session.flags.jsonnet;
    let set = job.target_settings().jsonnet;
    let forms = [
        ("extStr", "--ext-str", &flags.ext_str, set.ext_str),
        ("extStrFile", "--ext-str-file", &flags.ext_str_file, set.ext_str_file),
        ("extCode", "--ext-code", &flags.ext_code, set.ext_code),
        ("extCodeFile", "--ext-code-file", &flags.ext_code_file, set.ext_code_file),
        ("tlaStr", "--tla-str", &flags.tla_str, set.tla_str),
        ("tlaStrFile", "--tla-str-file", &flags.tla_str_file, set.tla_str_file),
        ("tlaCode", "--tla-code", &flags.tla_code, set.tla_code),
        ("tlaCodeFile", "--tla-code-file", &flags.tla_code_file, set.tla_code_file),
    ]
    .map(|(key, flag, typed, configured)| Form { key, flag, typed, configured: configured.into_keys().collect() });

    let mut inputs: IndexMap<(Kind, String), (Input, Option<String>)> = IndexMap::new();
    let mut add = |mut input: Input, setting: Option<String>| {
        let key = (input.variable.kind, input.variable.name.clone());
        if let Some((Input { variable: lost, .. }, _)) = inputs.shift_remove(&key) {
            input.variable.hidden = lost.hidden.into_iter().chain([(lost.declared, None)]).collect();
        }
        inputs.insert(key, (input, setting));
    };
    if let Some(spec) = search
        .environment
        .as_ref()
        .map(|dir| dir.join("spec.json"))
        .filter(|spec| job.files.entry(spec) != Entry::Missing)
    {
        add(
            Input::in_file(TANKA_VARIABLE, Kind::JsonnetExternal, true, read_following(job.files, &spec)?, &spec),
            None,
        );
    }
    for given in job.handoff.iter().flat_map(|handoff| handoff.variables) {
        let kind = if given.is_argument { Kind::JsonnetArgument } else { Kind::JsonnetExternal };
        add(
            Input::inline(
                &given.name,
                kind,
                given.is_code,
                given.value.clone(),
                job.path().parent().unwrap_or(job.path()),
            ),
            None,
        );
    }
    for (form, name) in forms.iter().flat_map(|form| form.configured.iter().map(move |name| (form, name))) {
        let setting = format!("jsonnet.{}.{name} in {}", form.key, settings::FILE_NAME);
        configured(job, search, form, name)?.into_iter().for_each(|input| add(input, Some(setting.clone())));
    }
    for (form, text) in forms.iter().flat_map(|form| form.typed.iter().map(move |text| (form, text))) {
        add(typed(job, form, text)?, None);
    }
    let (inputs, settings): (_, Vec<_>) = inputs.into_values().unzip();
    settings_used.extend(settings.into_iter().flatten());
    Ok(inputs)
}

fn configured(job: &Job, search: &Search, form: &Form, name: &str) -> Result<Option<Input>> {
    let root = &job.session.root;
    let is_code = form.key.contains("Code");
    let Some(node) = job.settings.target_node(&job.target.spelled_from(root), &["jsonnet", form.key, name]) else {
        return Ok(None);
    };
    if !form.key.ends_with("File") {
        return Ok(Some(Input::inline(name, form.kind(), is_code, Node::string(node.text(), node.at), root)));
    }
    let path = root.join(node.text());
    let path = resolve(job.files, &path).map_err(|error| error.problem(&path).at(node.at))?.path;
    let text = search.read(job, &Origin::File(path.clone())).or_at(node.at)?;
    let mut input = Input::in_file(name, form.kind(), is_code, text, &path);
    input.variable.declared = node.at;
    Ok(Some(input))
}

fn typed(job: &Job, form: &Form, text: &str) -> Result<Input> {
    let here = std::env::current_dir().unwrap_or_default();
    let is_code = form.key.contains("Code");
    let usage = |message: String| Problem::error(Code::JsonnetInput, format!("{} {text}: {message}", form.flag));
    let inline = |name, value: &str| Input::inline(name, form.kind(), is_code, Node::string(value, None), &here);
    let (mut input, note) = match (text.split_once('='), form.key.ends_with("File")) {
        (Some((name, path)), true) => {
            let path = here.join(path);
            (Input::in_file(name, form.kind(), is_code, read_following(job.files, &path)?, &path), form.flag.to_owned())
        }
        (None, true) => return Err(usage("a file must follow the name".into()).hint("write NAME=FILE")),
        (Some((name, value)), false) => (inline(name, value), form.flag.to_owned()),
        (None, false) => {
            let value = std::env::var(text)
                .map_err(|_| usage(format!("the environment has no {text}")).hint("set it, or write NAME=VALUE"))?;
            (inline(text, &value), format!("the environment, by {}", form.flag))
        }
    };
    input.variable.note = Some(format!("from {note}"));
    Ok(input)
}
