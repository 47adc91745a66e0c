//! Spelling automatic vars out for stock kustomize.

mod replacements;
mod trial;
mod vars;

use serde_json::{Value as Json, json};

use crate::files::Files;
use crate::kustomize::vars::covers;
use crate::objects::Object;
use crate::render::{Output, Session, Target, Via};
use crate::trace::{Code, Problem, Result, escape_controls};
use crate::vars::auto::{Resolution, locate, unhashed_name};
use crate::yaml::{FieldPath, Segment, emit, from_json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Vars,
    Replacements,
}

pub struct Sections {
    /// One YAML document.
    pub text: String,
    /// Each reference that the sections cannot express, and each other way in which the result would differ.
    pub warnings: Vec<Problem>,
}

/// Entries for a kustomization, and for a file that it lists under `configurations`.
#[derive(Default)]
struct Plan {
    entries: Vec<Json>,
    var_references: Vec<Json>,
}

/// For each mention of a resolution, why it cannot be expressed, if it cannot.
type LeftOut = Vec<Option<&'static str>>;

impl Form {
    fn key(self) -> &'static str {
        match self {
            Self::Vars => "vars",
            Self::Replacements => "replacements",
        }
    }
}

/// `output` must come from a render of `target` with automatic vars.
pub fn emit_sections(
    session: &Session,
    files: &dyn Files,
    target: &Target,
    output: &Output,
    form: Form,
) -> Result<Sections> {
    let facts = output.facts.first().filter(|_| target.via == Via::Itself);
    let Some((facts, resolution)) = facts.and_then(|facts| Some((&**facts, facts.vars.automatic.as_ref()?))) else {
        return Err(Problem::error(
            Code::Unsupported,
            format!("--emit needs a kustomization that overlens builds, and {target} is none"),
        )
        .hint("name the folder that holds kustomization.yaml, and leave --engine out"));
    };
    let mut left_out: LeftOut = vec![None; resolution.mentions.len()];
    let trial = trial::Trial { session, files, target, output, facts, resolution, form };
    // The rules of each form catch what they can explain. A build without automatic vars catches the rest.
    let (plan, differences) = loop {
        let plan = match form {
            Form::Vars => vars::plan(resolution, &covers(&facts.specs), &mut left_out),
            Form::Replacements => replacements::plan(resolution, &mut left_out),
        };
        let before = left_out.iter().flatten().count();
        let differences = trial.differences(&plan, &mut left_out);
        if left_out.iter().flatten().count() == before {
            break (plan, differences);
        }
    };

    let mut warnings = resolution.warnings();
    let mut text = String::new();
    for (mention, why) in resolution.mentions.iter().zip(left_out) {
        let Some(why) = why else { continue };
        let message = format!("{} cannot express $({}): {why}", form.key(), mention.name);
        let warning = Problem::warning(Code::NotExpressible, message).at(resolution.place_of(mention));
        if !warnings.contains(&warning) {
            text += &format!("# {}\n", escape_controls(&warning.to_string()));
            warnings.push(warning);
        }
    }
    warnings.extend(differences);
    let section = |key: &str, entries: &[Json]| emit(&from_json(&json!({key: entries}), None));
    text += &format!("# For the kustomization:\n{}", section(form.key(), &plan.entries));
    if form == Form::Vars {
        text += "# For a file that the kustomization lists under `configurations`:\n";
        text += &section("varReference", &plan.var_references);
    }
    Ok(Sections { text, warnings })
}

/// How the top kustomization picks out an object.
fn selector(object: &Object) -> Json {
    let id = object.id();
    let parts = [
        ("group", id.gvk.group.as_str()),
        ("version", &id.gvk.version),
        ("kind", &id.gvk.kind),
        ("name", unhashed_name(object)),
        ("namespace", if id.cluster_scoped { "" } else { &id.namespace }),
    ];
    parts.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

/// A path as kustomize spells it, or `None` for a key that it would read as something else.
fn dotted(field: &FieldPath) -> Option<String> {
    let is_plain = |text: &str| !text.is_empty() && !text.contains(['[', ']', '=', '*', '\\']) && text.trim() == text;
    let steps = field.0.iter().map(|segment| match segment {
        Segment::Key(key) if !is_plain(key) || key.parse::<i64>().is_ok() || key == "-" => None,
        Segment::Key(key) if key.contains('.') => Some(format!("[{key}]")),
        Segment::Key(key) => Some(key.to_string()),
        Segment::Index(index) => Some(index.to_string()),
        Segment::Match { key, value } => is_plain(value).then(|| format!("[{key}={value}]")),
    });
    Some(steps.collect::<Option<Vec<_>>>()?.join("."))
}

const ODD_KEY: &str = "kustomize's field paths cannot spell one of its keys";

/// The field that a mention reads, spelled for kustomize. It must be there before any substitution.
fn source_path(resolution: &Resolution, object: usize, field: &FieldPath) -> Result<String, &'static str> {
    let written = locate(resolution.before[object].root(), field);
    dotted(&written.ok_or("it reads a field that another reference inlines")?).ok_or(ODD_KEY)
}
