//! What the lines of one file decide: histories, read the other way.

use std::ops::RangeInclusive;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::entries::Entries;
use crate::explain::step::shadows;
use crate::objects::{Id, Object};
use crate::render::{Render, Target};
use crate::secrets;
use crate::trace::{Action, Cause, FileId, Place};
use crate::yaml::{FieldPath, Node, PastWrite, Scalar, inline, walk};

/// How many copies of copies are followed back.
const DEEPEST_SOURCE: usize = 8;
/// Targets share most subtrees at this depth, so each of those is searched once.
const SHARED_DEPTH: usize = 2;

/// One field that some lines write.
#[derive(Clone, Debug)]
pub struct Effect {
    pub lines: RangeInclusive<u32>,
    pub target: Target,
    pub object: Id,
    /// Empty where a line brings in or deletes the whole object.
    pub field: FieldPath,
    /// What the target ends up with, masked. `true` for a whole object, and `None` for what is removed.
    pub value: Option<Node>,
    /// Whether something of what the lines wrote is left in that value.
    pub wins: bool,
    /// Their own place if they win, and else that of the line that does.
    pub winner: Option<Place>,
}

impl Effect {
    /// The `status` of JSON output: part of the public interface.
    pub fn status(&self) -> &'static str {
        if self.wins { "wins" } else { "overridden" }
    }

    /// The value, on one line.
    pub fn outcome(&self) -> String {
        match &self.value {
            None => "(removed)".into(),
            Some(_) if self.field.0.is_empty() => "(included)".into(),
            Some(value) => inline(value),
        }
    }
}

/// By line, and then in the order of `renders`, which are those that read the file.
pub fn effects(renders: &[&Render], file: FileId, reveal: bool) -> Vec<Effect> {
    let of_render = |known: &mut FxHashMap<usize, bool>, render: &&Render| {
        let Ok(output) = &render.outcome else { return Vec::new() };
        let entries = Entries::of(file, output);
        let mut search = Search { file, entries, reveal, target: &render.target, known, found: Vec::new() };
        output.objects.iter().for_each(|object| search.object(object, None));
        for removed in &output.removed {
            let deletion = removed.at.or(removed.cause.entry);
            search.object(&removed.object, Some(deletion));
            search.deletion(&removed.object, FieldPath::default(), deletion);
            search.deletion(&removed.object, FieldPath::default(), search.component_entry(removed.cause.layer));
        }
        search.found
    };
    let mut all: Vec<_> = renders.par_iter().map_init(FxHashMap::default, of_render).flatten_iter().collect();
    all.sort_by_key(|effect| *effect.lines.start());
    all
}

struct Search<'a> {
    file: FileId,
    /// If the file is a kustomization.
    entries: Option<Entries<'a>>,
    reveal: bool,
    target: &'a Target,
    /// Whether the file took part in a subtree, by its address.
    known: &'a mut FxHashMap<usize, bool>,
    found: Vec<Effect>,
}

/// Some lines of the file that took part in a value.
struct Part {
    lines: RangeInclusive<u32>,
    place: Place,
    wins: bool,
}

impl Part {
    fn line(place: Place, wins: bool) -> Self {
        Self { lines: place.line..=place.line, place, wins }
    }
}

impl Search<'_> {
    /// `deletion` is set for an object that is not in the output, and holds the line that took it out.
    fn object(&mut self, object: &Object, deletion: Option<Option<Place>>) {
        self.inclusion(object, deletion);
        // A component's writes do not mention the file that lists it.
        let has_component = object.stages()[1..].iter().any(|stage| self.component_entry(Some(stage.layer)).is_some());
        if !has_component && !self.touches(object.root(), 0) {
            return;
        }
        walk(object.root(), &mut |path, node| {
            if !has_component && path.0.len() == SHARED_DEPTH && !self.touches(node, SHARED_DEPTH) {
                return false;
            }
            if node.is_leaf() {
                self.leaf(object, path, node, deletion);
            }
            // A field that was taken away and written again is told of by its new history.
            for removal in node.removals().iter().filter(|removal| removal.segment.find(node).is_none()) {
                let field = path.join(removal.segment.clone());
                let at = removal.at.or(removal.cause.entry);
                crate::yaml::walk_leaves(&removal.node, |below, leaf| {
                    self.leaf(object, &FieldPath([&field.0[..], &below.0].concat()), leaf, Some(at));
                });
                if deletion.is_none() {
                    self.deletion(object, field.clone(), at);
                    self.deletion(object, field, self.component_entry(removal.cause.layer));
                }
            }
            true
        });
    }

    fn leaf(&mut self, object: &Object, field: &FieldPath, leaf: &Node, deletion: Option<Option<Place>>) {
        let may_have_component = self.entries.is_some() && leaf.write.is_some();
        if !may_have_component && !mentions(leaf, self.file, DEEPEST_SOURCE) {
            return;
        }
        let mut parts = Vec::new();
        self.parts(leaf, true, DEEPEST_SOURCE, &mut parts);
        parts.sort_by_key(|part| (part.place.line, !part.wins));
        parts.dedup_by_key(|part| part.place.line);
        let shown = if self.reveal { leaf.clone() } else { secrets::mask_field(object.root(), field, leaf) };
        for Part { lines, place, wins } in parts {
            self.found.push(Effect {
                lines,
                target: self.target.clone(),
                object: object.id().clone(),
                field: field.clone(),
                value: deletion.is_none().then(|| shown.clone()),
                wins: wins && deletion.is_none(),
                winner: deletion.unwrap_or(if wins { Some(place) } else { leaf.at }),
            });
        }
    }

    fn inclusion(&mut self, object: &Object, deletion: Option<Option<Place>>) {
        let Some(entry) = self.entries.as_ref().and_then(|entries| entries.bringing(object)) else { return };
        self.found.push(Effect {
            lines: entry.line..=entry.line,
            target: self.target.clone(),
            object: object.id().clone(),
            field: FieldPath::default(),
            value: deletion.is_none().then(|| Node::scalar(Scalar::plain("true"), None)),
            wins: deletion.is_none(),
            winner: deletion.unwrap_or(Some(entry)),
        });
    }

    fn component_entry(&self, layer: Option<FileId>) -> Option<Place> {
        self.entries.as_ref()?.applying(layer?)
    }

    fn deletion(&mut self, object: &Object, field: FieldPath, at: Option<Place>) {
        let Some(place) = at.filter(|place| place.file == self.file) else { return };
        let target = self.target.clone();
        let object = object.id().clone();
        self.found.push(Effect {
            lines: place.line..=place.line,
            target,
            object,
            field,
            value: None,
            wins: true,
            winner: at,
        });
    }

    fn parts(&self, value: &Node, counts: bool, depth: usize, parts: &mut Vec<Part>) {
        let steps = value.steps();
        for (step, shadowed) in steps.iter().zip(shadows(&steps)) {
            let wins = counts && !shadowed;
            let image_parts = self.image_parts(step);
            if let Some(place) = step.after.at.filter(|place| place.file == self.file && image_parts.is_empty()) {
                parts.push(Part { lines: lines_of(step, place), place, wins });
            }
            // A later `images` entry may replace the tag and leave the name, or the other way round.
            for part in image_parts {
                let last_image = steps.iter().rfind(|step| step.action() == Action::Image);
                let wins = wins && last_image.is_some_and(|last| last.after.text().contains(part.text()));
                parts.extend(part.at.map(|place| Part::line(place, wins)));
            }
            if let Some(place) = self.component_entry(step.cause.and_then(|cause| cause.layer)) {
                parts.push(Part::line(place, wins));
            }
            // An alias, a replacement or the entry that lists a patch decides the field as much as the value does.
            if let Some(place) = step.cause.and_then(|cause| cause.entry).filter(|place| place.file == self.file) {
                parts.push(Part::line(place, wins));
            }
            for place in
                step.cause.into_iter().flat_map(|cause| switches(cause)).filter(|place| place.file == self.file)
            {
                parts.push(Part::line(place, counts));
            }
            for source in step.sources.iter().filter(|_| depth > 0) {
                self.parts(&source.node, wins, depth - 1, parts);
            }
        }
    }

    fn image_parts(&self, step: &PastWrite) -> Vec<&Node> {
        let entry = step.cause.filter(|cause| cause.action == Action::Image).and_then(|cause| cause.entry);
        self.entries.as_ref().zip(entry).map(|(entries, entry)| entries.image_parts(entry)).unwrap_or_default()
    }

    fn touches(&mut self, node: &Node, depth: usize) -> bool {
        if let Some(schema) = node.as_deferred() {
            return schema.lies_in(self.file) || mentions(node, self.file, DEEPEST_SOURCE);
        }
        let Some(first) = node.children().next().filter(|_| depth == SHARED_DEPTH) else {
            return self.touches_anew(node, depth);
        };
        let address = std::ptr::from_ref(first).addr();
        if let Some(known) = self.known.get(&address) {
            return *known;
        }
        let touches = self.touches_anew(node, depth);
        *self.known.entry(address).or_insert(touches)
    }

    fn touches_anew(&mut self, node: &Node, depth: usize) -> bool {
        let file = self.file;
        mentions(node, file, DEEPEST_SOURCE)
            || node.children().any(|child| self.touches(child, depth + 1))
            || node.removals().iter().any(|removal| {
                removal.at.or(removal.cause.entry).is_some_and(|at| at.file == file)
                    || self.touches(&removal.node, depth + 1)
            })
    }
}

/// Whether the file has a place anywhere in a value's history.
fn mentions(value: &Node, file: FileId, depth: usize) -> bool {
    let is_in = |place: Option<Place>| place.is_some_and(|place| place.file == file);
    value.versions().any(|version| {
        is_in(version.at)
            || version.write.as_deref().is_some_and(|write| {
                is_in(write.cause.entry)
                    || switches(&write.cause).any(|place| place.file == file)
                    || (depth > 0 && write.sources.iter().any(|own| mentions(&own.node, file, depth - 1)))
            })
    })
}

/// The lines whose `true`, `false` or blank value let a template print the value.
fn switches(cause: &Cause) -> impl Iterator<Item = Place> {
    let read = cause.condition.iter().flat_map(|condition| condition.chain()).flat_map(|condition| &condition.found);
    read.filter(|found| found.is_switch()).filter_map(|found| found.at)
}

/// A block of text takes several lines, and a generator may take a whole file.
fn lines_of(step: &PastWrite, place: Place) -> RangeInclusive<u32> {
    let is_block = step.after.as_scalar().is_some_and(|scalar| scalar.indent > 0);
    let count = step.after.text().lines().count() as u32;
    match place.line {
        0 => 1..=u32::MAX,
        1 if step.action() == Action::Generated && count > 1 => 1..=count,
        line if is_block => line..=line + count,
        line => line..=line,
    }
}
