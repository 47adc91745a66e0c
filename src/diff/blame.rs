//! Which line made a value differ.

use super::pairing::unhashed;
use super::{FieldChange, Origin};
use crate::trace::{Action, Place};
use crate::yaml::{FieldPath, Node, PastWrite};

/// A generator wraps encoded text at this width.
const BASE64_COLUMNS: usize = 70;

/// The last write, unless it only passes on a difference in what it was given: a prefix is not to blame for a new name.
pub(super) fn of_change(old: &Node, new: &Node) -> Origin {
    let was = old.last_step();
    let is = new.last_step();
    if was.action() == is.action() {
        let mut sources = was.sources.iter().zip(is.sources);
        if let Some((a, b)) = sources.find(|(a, b)| a.field == b.field && !a.node.same_value(&b.node)) {
            return of_change(&a.node, &b.node);
        }
        if let (Some(a), Some(b)) = (was.before, is.before)
            && passes_on(&was, &is)
            && !a.same_value(b)
        {
            return of_change(a, b);
        }
    }
    // Deleting the last line under a key leaves it with no value.
    if new.is_null()
        && new.text().is_empty()
        && new.write.is_none()
        && let Some(first) = old.children().next()
    {
        return Origin::gone(first.at);
    }
    // The old side had this very value too, until a write that the new side lacks.
    let overridden = |version: &&Node| version.last_step().before.is_some_and(|under| same_write(under, new));
    // Of several such writes, the last gave the old value.
    let gave_value = |version: &&Node| overridden(version) || !only_rewrites(version.last_step().action());
    let gone = old.versions().find(overridden).and_then(|_| old.versions().find(gave_value)?.at);
    Origin { now: first_changed_line(old, new).or(new.at), gone: gone.or_else(|| first_deleted_line(old, new)) }
}

/// For a text that only lost a run of lines in its own file, the first of them.
fn first_deleted_line(old: &Node, new: &Node) -> Option<Place> {
    let old_lines = old.text().lines();
    let new_lines = new.text().lines();
    let start = old_lines.clone().zip(new_lines.clone()).take_while(|(a, b)| a == b).count();
    let lost = old_lines.clone().count().checked_sub(new_lines.clone().count()).filter(|lost| *lost > 0)?;
    let only_lost = old_lines.skip(start + lost).eq(new_lines.skip(start));
    line_of_text(old, start).filter(|line| only_lost && new.at.is_some_and(|at| at.file == line.file))
}

/// Whether two versions of a field have one value, from the same kind of write in the same file.
pub(super) fn same_write(a: &Node, b: &Node) -> bool {
    let file = |node: &Node| node.at.map(|place| place.file);
    a.last_step().action() == b.last_step().action() && file(a) == file(b) && a.same_value(b)
}

/// Whether both steps are one instruction that builds on the value before it.
fn passes_on(was: &PastWrite, is: &PastWrite) -> bool {
    let same_layer = was.cause.map(|cause| cause.layer) == is.cause.map(|cause| cause.layer);
    let runs_once = !matches!(is.action(), Action::Prefix | Action::Suffix | Action::Image);
    only_rewrites(is.action()) && (runs_once || same_layer)
}

/// Whether an action builds on a value that is there, and never brings a field into being.
pub(super) fn only_rewrites(action: Action) -> bool {
    use Action::*;
    matches!(action, NameHash | NameReference | Var | Substitution | Prefix | Suffix | Image)
}

/// The line that brings a field that only one side has.
pub(super) fn of_presence(node: &Node) -> Option<Place> {
    node.versions().find(|version| !only_rewrites(version.last_step().action())).unwrap_or(node).at
}

fn first_changed_line(old: &Node, new: &Node) -> Option<Place> {
    line_of_text(new, old.text().lines().zip(new.text().lines()).take_while(|(a, b)| a == b).count())
}

/// Where a line of a string is written, if the string's lines are those of its file. Past its end, the last line.
pub fn line_of_text(string: &Node, line: usize) -> Option<Place> {
    let at = string.at?;
    let scalar = string.as_scalar()?;
    let is_base64 = || scalar.text.bytes().all(|c| c.is_ascii_alphanumeric() || b"+/=\n".contains(&c));
    let is_wrapped = || scalar.text.find('\n') == Some(BASE64_COLUMNS) && is_base64();
    let is_generated = || string.versions().any(|version| version.last_step().action() == Action::Generated);
    let (first_line, column) = match scalar.indent {
        indent @ 1.. => (at.line + 1, u32::from(indent) + 1),
        // The whole of a file that a generator read.
        _ if is_generated() && at.line.max(at.column) <= 1 && !is_wrapped() => (1, 1),
        _ => return None,
    };
    let line = line.min(scalar.text.lines().count().checked_sub(1)?);
    Some(Place::new(at.file, first_line + u32::try_from(line).ok()?, column))
}

/// Where the lines of a string are written, if it was edited in its own file.
#[derive(Clone, Copy)]
pub(super) struct TextLines {
    first: Place,
    last: Place,
}

impl TextLines {
    pub fn of(field: &FieldChange) -> Option<Self> {
        let old = field.before.as_ref()?;
        let new = field.after.as_ref()?;
        Self::of_text(new).filter(|_| field.origin.now == first_changed_line(old, new))
    }

    pub fn of_text(string: &Node) -> Option<Self> {
        Some(Self { first: line_of_text(string, 0)?, last: line_of_text(string, usize::MAX)? })
    }

    /// For a line of the new text, counted from 0.
    pub fn origin(self, line: usize) -> Origin {
        let line = u32::try_from(line).map_or(u32::MAX, |line| self.first.line.saturating_add(line));
        Origin::now(Some(Place { line: line.min(self.last.line), ..self.first }))
    }
}

/// For an item that moved forward: a patch that names an item puts it first, else it moved in its own file.
pub(super) fn of_new_order(old: &Node, new: &Node) -> Origin {
    let newly_written = |(key, child): (&str, &Node)| {
        let place = child.write.as_ref().and(child.at)?;
        old.get(key).is_none_or(|counterpart| !same_write(counterpart, child)).then_some(place)
    };
    let mut children = new.entries().iter().map(|entry| (entry.key.text.as_str(), &entry.value));
    Origin::now(children.find_map(newly_written).or(new.at))
}

/// A name that differs only in its hash has the cause of the content.
pub(super) fn credit_name_hash(fields: &mut [FieldChange]) {
    let is_new_hash = |field: &FieldChange| {
        let names = field.before.as_ref().zip(field.after.as_ref());
        names.is_some_and(|(old, new)| {
            unhashed(old.text()) == unhashed(new.text()) && unhashed(old.text()) != old.text()
        }) && field.path == FieldPath::of_keys(&["metadata", "name"])
    };
    let in_content = |field: &&FieldChange| field.path.0.first().is_some_and(|top| top.to_string() != "metadata");
    if let Some(name) = fields.iter().position(is_new_hash)
        && let Some(content) = fields.iter().find(in_content)
    {
        fields[name].origin = content.origin;
    }
}
