//! Collects what is wrong with one object, each fault at the line to edit.

use rustc_hash::FxHashMap;

use crate::kustomize::is_kustomization_file;
use crate::objects::Object;
use crate::trace::{Action, Code, Place, Problem, nearest};
use crate::yaml::{Entry, FieldPath, Node, Scalar, Segment, Typed, walk};

/// A problem, and the field of the object that it is about.
#[derive(Clone, Debug)]
pub struct Fault {
    pub field: FieldPath,
    pub problem: Problem,
}

pub struct Faults<'a> {
    object: &'a Object,
    /// Each with the field that it is about.
    found: Vec<(&'a Node, Problem)>,
    /// How many are unknown fields or wrong types, beside which other faults are mostly echoes.
    misshapen: usize,
}

/// Whether a text still waits for a value: a `${NAME}`, or a placeholder of Argo CD's Vault plugin.
pub fn is_unknown(text: &str) -> bool {
    text.contains("${") || text.contains("<path:")
}

impl<'a> Faults<'a> {
    pub fn new(object: &'a Object) -> Self {
        Self { object, found: Vec::new(), misshapen: 0 }
    }

    /// A collector for a trial, whose faults are not reported.
    pub fn fresh(&self) -> Self {
        Self::new(self.object)
    }

    pub fn is_empty(&self) -> bool {
        self.found.iter().all(|(node, _)| is_unknown(node.text()))
    }

    pub fn misshapen(&self) -> usize {
        self.misshapen
    }

    pub fn add(&mut self, node: &'a Node, problem: Problem) -> &mut Self {
        self.found.push((node, problem.at(node.at).at(self.object.place())));
        self
    }

    pub fn invalid(&mut self, node: &'a Node, message: impl Into<String>) -> &mut Self {
        self.add(node, Problem::warning(Code::SchemaInvalidValue, message))
    }

    pub fn invalid_key(&mut self, entry: &'a Entry, message: impl Into<String>) -> &mut Self {
        self.add(&entry.value, Problem::warning(Code::SchemaInvalidValue, message).at(entry.key.at))
    }

    /// A text of which `is_bad` holds. A prefix, suffix or hash is not blamed for what was bad before it.
    pub fn invalid_text(&mut self, node: &'a Node, message: String, is_bad: impl Fn(&str) -> bool) -> &mut Self {
        let only_extends = |version: &Node| {
            let step = version.last_step();
            matches!(step.action(), Action::Prefix | Action::Suffix | Action::NameHash | Action::NameReference)
                && step.before.is_some_and(|before| is_bad(before.text()))
        };
        let culprit = node.versions().find(|version| !only_extends(version)).unwrap_or(node);
        self.add(node, Problem::warning(Code::SchemaInvalidValue, message).at(culprit.at))
    }

    pub fn wrong_type(&mut self, node: &'a Node, subject: Subject, wanted: &str) -> &mut Self {
        // kubectl reads a bare `yes` as a boolean, but kustomize hands it on in quotes.
        let is_old_boolean = wanted == "a boolean"
            && node.as_scalar().is_some_and(|scalar| matches!(scalar.typed_as_setting(), Typed::Bool(_)));
        if is_old_boolean && !is_kustomization_file(self.object.birth().layer.path()) {
            return self;
        }
        self.misshapen += 1;
        let found = match node.as_scalar().map(Scalar::typed) {
            Some(Typed::Str(_)) => "a string",
            Some(Typed::Int(_)) => "an integer",
            Some(Typed::Float(_)) => "a number",
            Some(Typed::Bool(_)) => "a boolean",
            Some(Typed::Null) | None => node.kind_name(),
        };
        self.invalid(node, format!("{subject} must be {wanted}, and is {found}"));
        let is_quoted_word =
            found == "a string" && (node.text().parse::<f64>().is_ok() || node.text().parse::<bool>().is_ok());
        match wanted {
            _ if is_old_boolean => self.hint("write true or false"),
            "a string" if node.last_step().action() == Action::Substitution => {
                self.hint("quotes are dropped before a variable is filled in: define `quote: '\"'` and write ${quote}${NAME}${quote}")
            }
            "a string" if node.as_scalar().is_some() => self.hint("put it in quotes"),
            "an integer" | "a number" | "a boolean" if is_quoted_word => self.hint("take the quotes away"),
            "a list" => self.hint("start each item with a dash"),
            _ => self,
        }
    }

    pub fn unknown_field<'k>(
        &mut self,
        entry: &'a Entry,
        owner: impl std::fmt::Display,
        known: impl IntoIterator<Item = &'k str>,
    ) -> &mut Self {
        self.misshapen += 1;
        let key = &entry.key.text;
        let problem = Problem::warning(Code::SchemaUnknownField, format!("`{key}` is not a field of {owner}"));
        let near = nearest(key, known).first().map(|near| format!("did you mean `{near}`?"));
        self.add(&entry.value, problem.at(entry.key.at).hints(near))
    }

    /// At the line that emptied or deleted the field, or else at its parent.
    pub fn missing(&mut self, parent: &'a Node, key: &str) -> &mut Self {
        if let Some(empty) = parent.get(key) {
            return self.add(empty, Problem::warning(Code::SchemaMissingField, format!("`{key}` must not be empty")));
        }
        self.lacks(parent, &[key], format!("`{key}` is required here"))
    }

    /// None of `keys` is in `parent`.
    pub fn lacks(&mut self, parent: &'a Node, keys: &[&str], message: String) -> &mut Self {
        let is_one = |segment: &Segment| matches!(segment, Segment::Key(key) if keys.contains(&key.as_str()));
        let deletion = parent.removals().iter().rfind(|removal| is_one(&removal.segment));
        let problem = Problem::warning(Code::SchemaMissingField, message);
        match deletion.and_then(|removal| removal.at.or(removal.cause.entry)) {
            Some(at) => self.add(parent, problem.at(at).hint("this line takes it away")),
            None => self.add(parent, problem),
        }
    }

    /// Adds to the last fault.
    pub fn hint(&mut self, hint: impl Into<String>) -> &mut Self {
        if let Some((_, problem)) = self.found.last_mut() {
            problem.hints.push(hint.into());
        }
        self
    }

    /// Adds to the last fault.
    pub fn related(&mut self, place: Option<Place>, role: &str) -> &mut Self {
        if let Some((_, problem)) = self.found.last_mut().filter(|(_, problem)| problem.place != place) {
            problem.related.extend(place.map(|place| (place, role.to_owned())));
        }
        self
    }

    /// The object and field go into the last hint, so that a line which many objects share gives one message.
    pub fn finish(mut self) -> Vec<Fault> {
        // A variable in a value does not excuse its key.
        self.found.retain(|(node, problem)| problem.code == Code::SchemaUnknownField || !is_unknown(node.text()));
        if self.found.is_empty() {
            return Vec::new();
        }
        let mut paths: FxHashMap<*const Node, FieldPath> =
            self.found.iter().map(|(node, _)| (std::ptr::from_ref(*node), FieldPath::default())).collect();
        walk(self.object.root(), &mut |path, node| {
            if let Some(slot) = paths.get_mut(&std::ptr::from_ref(node)) {
                *slot = path.clone();
            }
            true
        });
        let label = self.object.id().label();
        let located = |(node, problem): (&Node, Problem)| {
            let field = paths[&std::ptr::from_ref(node)].clone();
            Fault { problem: problem.hint(format!("in {label} {field}").trim_end()), field }
        };
        self.found.into_iter().map(located).collect()
    }
}

/// How a message names a value.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Field(&'a str),
    ItemOf(&'a str),
}

impl<'a> Subject<'a> {
    pub fn item(self) -> Self {
        let (Self::Field(key) | Self::ItemOf(key)) = self;
        Self::ItemOf(key)
    }
}

impl std::fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Field(key) => write!(f, "`{key}`"),
            Self::ItemOf(key) => write!(f, "an item of `{key}`"),
        }
    }
}
