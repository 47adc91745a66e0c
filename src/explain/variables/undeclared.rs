//! A `$(NAME)` that no kustomization declares: a run-time variable, a slip, or some other program's text.

use indexmap::IndexMap;

use super::scan::{Scan, Spot};
use crate::objects::Object;
use crate::secrets;
use crate::trace::{Code, Place, Problem, nearest};
use crate::vars::{ContainerField, KeyPath, Kind, Status, Stores, Use, Variable};
use crate::yaml::FieldPath;

/// Below a key with one of these words, a custom resource passes text on to a container or a shell.
const PASSED_ON: [&str; 6] = ["arg", "cmd", "command", "env", "flag", "script"];

enum Verdict {
    NoVariable,
    /// With what may set it.
    SetElsewhere(String),
    Undefined,
}

/// One name may mean something else in each container: its name, its entry, where its value is written, and its note.
type Meaning = (String, Option<Place>, Option<Place>, Option<String>);

pub struct Undeclared<'a> {
    stores: Stores<'a>,
    /// The names of the build's vars.
    declared: Vec<&'a str>,
    variables: IndexMap<Meaning, Variable>,
    findings: Vec<Problem>,
}

impl<'a> Undeclared<'a> {
    pub fn new(objects: &'a [Object], declared: Vec<&'a str>) -> Self {
        Self { stores: Stores::new(objects), declared, variables: IndexMap::new(), findings: Vec::new() }
    }

    /// Notes the name if the container around the text sets it, and tells whether it does.
    pub fn runtime(&mut self, spot: &Spot<'a>, name: &str) -> bool {
        let defined = ContainerField::at(spot.object, &spot.positions).and_then(|it| it.defined(name, &self.stores));
        defined.map(|variable| self.add(variable, spot.use_of(name))).is_some()
    }

    /// Notes a name that nothing is known to set, unless it reads as a command.
    pub fn other(&mut self, spot: &Spot<'a>, name: &str) {
        let container = ContainerField::at(spot.object, &spot.positions);
        match self.judge(spot, container.as_ref(), name) {
            Verdict::NoVariable => {}
            Verdict::SetElsewhere(note) => {
                let variable = Variable { note: Some(note), ..Variable::new(name, Kind::Runtime, Status::Unknown) };
                self.add(variable, spot.use_of(name));
            }
            Verdict::Undefined => self.undefined(spot, container, name),
        }
    }

    fn judge(&self, spot: &Spot, container: Option<&ContainerField<'a>>, name: &str) -> Verdict {
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        if !is_name {
            return Verdict::NoVariable;
        }
        let object = spot.object;
        let text = spot.node.text();
        let keys = KeyPath::new(object.root(), &spot.positions).spelled().to_lowercase();
        let passed_on = PASSED_ON.iter().any(|word| keys.contains(word));
        let in_script =
            text.contains(char::is_whitespace) || container.map_or(passed_on, ContainerField::may_be_script);
        let lower = name.contains(char::is_lowercase);
        let upper = name.contains(char::is_uppercase);
        let dashed = name.contains('-');
        // Commands are lower case, or for PowerShell a verb, a dash and a noun.
        let is_command = in_script && lower && (dashed || !upper);
        // `$(hostname)` is no slip for a var HOSTNAME.
        let is_slip = (dashed || !is_command) && self.declared.iter().any(|declared| is_slip_for(name, declared));
        // Tekton has its own `$(uid)` and `$(body)`, and in a Secret this may be a piece of a password.
        let is_foreign = || {
            let field = FieldPath::of_positions(object.root(), &spot.positions);
            (lower && object.id().gvk.group.ends_with("tekton.dev")) || secrets::is_secret_field(object.root(), &field)
        };
        if !is_slip && (is_command || is_foreign()) {
            return Verdict::NoVariable;
        }
        // No environment has names such as `app-name` or `appName`, which kustomizations often give their vars.
        let may_be_foreign = self.declared.is_empty() && !dashed && !(lower && upper) && is_free_form(object, &keys);
        let elsewhere = match container {
            Some(container) if container.defined_later(name).is_some() => None,
            Some(container) => container.outside_source(name, &self.stores),
            None => (!is_slip && (passed_on || may_be_foreign || text.trim_end().contains('\n')))
                .then(|| "nothing here sets it; the program that reads the field may".into()),
        };
        elsewhere.map_or(Verdict::Undefined, Verdict::SetElsewhere)
    }

    fn undefined(&mut self, spot: &Spot, container: Option<ContainerField<'a>>, name: &str) {
        let kind = if container.is_some() { Kind::Runtime } else { Kind::Var };
        let usage = spot.use_of(name);
        let later = container.as_ref().and_then(|container| container.defined_later(name));
        let known = self.declared.iter().copied().chain(container.iter().flat_map(ContainerField::names));
        let hint = match (later, nearest(name, known).first(), &container) {
            (Some(_), ..) => format!("an env entry sees only those before it: move {name} up"),
            (_, Some(near), _) => format!("did you mean $({near})?"),
            (.., Some(_)) => "add it to the container's env or envFrom, or write $$( for a literal $(".into(),
            _ => "declare it under vars, or fill the field with a replacement".into(),
        };
        let warning =
            Problem::warning(Code::UndefinedVar, format!("nothing defines $({name}), so it stays as written"));
        self.findings.push(warning.at(usage.at).related(later.and_then(|entry| entry.at), "set too late").hint(&hint));
        self.add(Variable { note: Some(hint), ..Variable::new(name, kind, Status::Undefined) }, usage);
    }

    pub fn finish(self, scan: &mut Scan) {
        scan.findings.extend(self.findings);
        scan.variables.extend(self.variables.into_values());
    }

    fn add(&mut self, variable: Variable, usage: Use) {
        let value_at = variable.value.as_ref().and_then(|value| value.at);
        let key = (variable.name.clone(), variable.declared, value_at, variable.note.clone());
        self.variables.entry(key).or_insert(variable).uses.push(usage);
    }
}

fn is_slip_for(name: &str, declared: &str) -> bool {
    name.eq_ignore_ascii_case(declared) || (name.len() > 4 && strsim::damerau_levenshtein(name, declared) == 1)
}

/// Whether the field's meaning is up to some program other than Kubernetes.
fn is_free_form(object: &Object, keys: &str) -> bool {
    let gvk = &object.id().gvk;
    let is_custom = gvk.group.contains('.') && !gvk.group.ends_with(".k8s.io");
    keys.contains("annotations/") || (!keys.starts_with("metadata/") && (is_custom || gvk.kind == "ConfigMap"))
}
