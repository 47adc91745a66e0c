//! One step of a history, ready to show.

use std::sync::Arc;

use smol_str::SmolStr;

use crate::trace::{Action, Cause, Condition, FileId, Place};
use crate::yaml::{self, FieldPath, Node, Source, inline};

#[derive(Clone, Debug)]
pub struct WhyStep {
    pub action: Action,
    /// The file that defines the layer, for [`super::LayerNames`]. `None` where the object's birth is unknown.
    pub layer: Option<FileId>,
    /// Where the written value stands: the line to edit.
    pub place: Option<Place>,
    /// The instruction, where that is another line: the entry that lists a patch, a replacement, an alias.
    pub entry: Option<Place>,
    /// What the action alone does not tell: a variable's name, a program, a branch.
    pub detail: SmolStr,
    pub before: Option<Node>,
    /// `None` for a removal, and for a step that sums up writes below a map or list.
    pub after: Option<Node>,
    /// False for a write of the value that was there already. It holds for masked values too.
    pub changed: bool,
    /// A later step overwrote all that this one wrote.
    pub shadowed: bool,
    pub removed: bool,
    /// For a step of a map or list, how many fields below it wrote or removed; else 0.
    pub fields: usize,
    /// For a template's step, the innermost condition under which it was printed.
    pub condition: Option<Arc<Condition>>,
    /// The fields that it copied or followed: see [`super::Explainer::follow`].
    pub sources: Vec<Link>,
}

/// A field whose value a step took.
#[derive(Clone, Debug)]
pub struct Link {
    pub(super) source: Source,
    /// The value went into a Secret, so that showing it would show the secret.
    pub(super) feeds_secret: bool,
}

impl Link {
    /// `Kind/name`, at that time.
    pub fn object(&self) -> &str {
        &self.source.object
    }

    pub fn field(&self) -> &FieldPath {
        &self.source.field
    }
}

/// A variable's source, so that its history can be followed.
impl From<Source> for Link {
    fn from(source: Source) -> Self {
        Self { source, feeds_secret: false }
    }
}

impl WhyStep {
    /// A step with no values yet. `birth` is the layer of a definition.
    pub(super) fn new(cause: Option<&Cause>, birth: Option<FileId>, place: Option<Place>) -> Self {
        let entry = cause.and_then(|cause| cause.entry);
        let place = place.or(entry);
        let line = |place: Place| (place.file, place.line);
        Self {
            action: cause.map_or(Action::Defined, |cause| cause.action),
            layer: cause.and_then(|cause| cause.layer).or(birth),
            place,
            entry: entry.filter(|entry| Some(line(*entry)) != place.map(line)),
            detail: cause.map(|cause| cause.detail.clone()).unwrap_or_default(),
            condition: cause.and_then(|cause| cause.condition.clone()),
            before: None,
            after: None,
            changed: true,
            shadowed: false,
            removed: false,
            fields: 0,
            sources: Vec::new(),
        }
    }

    /// The word shown for it, and the `action` of JSON output.
    pub fn word(&self) -> &'static str {
        if self.removed { "removed" } else { self.action.name() }
    }

    /// What it left, on one line: the value, or how many fields it touched.
    pub fn outcome(&self) -> String {
        match (&self.after, self.fields) {
            (Some(after), _) => inline(after),
            (None, 0) => String::new(),
            (None, 1) => "1 field".into(),
            (None, count) => format!("{count} fields"),
        }
    }
}

/// For each step of a leaf, whether nothing of what it wrote reaches the final value.
pub(super) fn shadows(steps: &[yaml::PastWrite]) -> Vec<bool> {
    let last_whole = steps.iter().rposition(overwrites).unwrap_or(0);
    // A template goes on printing whichever value wins.
    let prints_value =
        |index: usize| steps[index].action() == Action::Template && steps.iter().any(|step| is_value(step.action()));
    (0..steps.len())
        .map(|index| {
            (index < last_whole && !prints_value(index)) || image_is_shadowed(&steps[index], &steps[index + 1..])
        })
        .collect()
}

pub(super) fn is_value(action: Action) -> bool {
    matches!(action, Action::Default | Action::Value | Action::Set)
}

/// Whether a step's result owes nothing to the value before it.
pub(super) fn overwrites(step: &yaml::PastWrite) -> bool {
    match step.action() {
        Action::Alias
        | Action::MergeKey
        | Action::NameHash
        | Action::Prefix
        | Action::Suffix
        | Action::Image
        | Action::Var
        | Action::NameReference
        | Action::Diamond
        | Action::Substitution
        | Action::Normalized
        | Action::ValueAdd => false,
        // With a delimiter, or inside embedded JSON, it replaces only a part.
        Action::Replacement => step.sources.iter().any(|source| source.node.text() == step.after.text()),
        _ => true,
    }
}

/// An images entry may set the name, the tag or both, so the two are judged apart.
fn image_is_shadowed(step: &yaml::PastWrite, later: &[yaml::PastWrite]) -> bool {
    let images = || later.iter().filter(|later| later.action() == Action::Image);
    let Some(last) = images().next_back() else { return false };
    if step.action() == Action::Image && images().any(|later| later.after.text() == step.after.text()) {
        return true;
    }
    let before = step.before.filter(|_| step.action() == Action::Image);
    let after = image_parts(step.after.text());
    let before = image_parts(before.map_or("", Node::text));
    let survives = |part: usize| after[part] != before[part] && after[part] == image_parts(last.after.text())[part];
    !survives(0) && !survives(1)
}

/// The name, and the tag and digest together.
fn image_parts(image: &str) -> [&str; 2] {
    let after_host = image.rfind('/').unwrap_or(0);
    image.split_at(image[after_host..].find([':', '@']).map_or(image.len(), |at| after_host + at)).into()
}
