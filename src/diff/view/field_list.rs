//! A change as a list of fields, each with its old value, its new one and its cause.

use super::hunks::{hunks, replaced};
use super::{Body, Line, Options, Role, Text};
use crate::diff::blame::TextLines;
use crate::diff::{Change, FieldChange, ObjectChange, Origin, OverriddenEdit, inside};
use crate::objects::Object;
use crate::secrets::{MASK, MASK_CHANGED, is_secret_field, mask_all, mask_field};
use crate::yaml::{FieldPath, Node, emit, inline};

/// A field and its values share a line up to this many characters, which leaves room for the place in a narrow pane.
const SHORT: usize = 44;
const CONTEXT: usize = 2;
/// The most lines that are shown of a value that only one side has.
const EXCERPT: usize = 12;
/// The most references that are listed under a renamed object.
const FOLLOWERS: usize = 8;

pub(super) fn changes(change: &ObjectChange, options: Options) -> Vec<Line> {
    change.fields.iter().flat_map(|field| field_lines(change, field, options)).collect()
}

pub(super) fn overridden(change: &ObjectChange, options: Options) -> Vec<Line> {
    change.overridden.iter().flat_map(|overridden| overridden_lines(change, overridden, options)).collect()
}

pub(super) fn overridden_lines(change: &ObjectChange, overridden: &OverriddenEdit, options: Options) -> Vec<Line> {
    let path = &overridden.edit.path;
    let mut lines = field_lines(change, &overridden.edit, options);
    let kept = overridden.kept.as_ref().map(|kept| inline(&shown_value(&change.object, path, kept, options.reveal)));
    let words = match kept {
        None => "overridden: dropped by".into(),
        Some(kept) if kept.len() <= SHORT / 2 => format!("overridden: set to {kept} by"),
        Some(_) => "overridden by".into(),
    };
    let words = if overridden.by.is_some() { words } else { words + " a step with no known line" };
    lines.push(Line::new(1, Text::of(words, Role::Overridden), path, Origin::now(overridden.by)).naming_origin());
    lines
}

pub(super) fn followers(change: &ObjectChange) -> Vec<Line> {
    let listed = if change.followers.len() > FOLLOWERS + 1 { FOLLOWERS } else { change.followers.len() };
    let lines = change.followers[..listed].iter().map(|follower| {
        let id = follower.object.id();
        let field = &follower.field;
        let text = Text::of("followed by ", Role::Muted).with(format!("{}  ", id.label()), Role::Plain);
        let line = Line::new(0, text.with(field.path.to_string(), Role::Field), &field.path, field.origin);
        Line { holder: Some(id.clone()), ..line }
    });
    let more = Some(change.followers.len() - listed).filter(|more| *more > 0);
    let more = more.map(|more| Text::of(format!("and by {more} more references"), Role::Muted));
    lines.chain(more.map(|text| Line::new(0, text, &FieldPath::default(), change.origin))).collect()
}

/// A field's old and new value as they may be shown. A secret that changed says so.
pub fn shown(change: &ObjectChange, field: &FieldChange, reveal: bool) -> [Option<Node>; 2] {
    let old_side = change.before.as_ref().unwrap_or(&change.object);
    let before = field.before.as_ref().map(|value| shown_value(old_side, &field.path, value, reveal));
    let mut after = field.after.as_ref().map(|value| shown_value(&change.object, &field.path, value, reveal));
    if let (Some(old), Some(new)) = (&before, &after)
        && !reveal
        && old.same_value(new)
    {
        after = new.as_str().map(|text| Node::string(text.replace(MASK, MASK_CHANGED), new.at)).or(after.clone());
    }
    [before, after]
}

fn shown_value(object: &Object, path: &FieldPath, value: &Node, reveal: bool) -> Node {
    if reveal {
        return value.clone();
    }
    // What a later layer dropped is known for a secret only in the trees that still had it.
    let was_secret = || object.stages().iter().any(|stage| is_secret_field(&stage.root, path));
    if path.find(object.root()).is_none() && was_secret() {
        mask_all(value)
    } else {
        mask_field(object.root(), path, value)
    }
}

pub(super) fn field_lines(change: &ObjectChange, field: &FieldChange, options: Options) -> Vec<Line> {
    let [before, after] = shown(change, field, options.reveal);
    let embedded = match (&before, &after) {
        // A text of many lines reads best as lines.
        (Some(old), Some(new)) if !is_multi_line(old) || !is_multi_line(new) => inside(&change.object, old, new),
        _ => Vec::new(),
    };
    let name = Text::of(field.path.to_string(), Role::Field);
    let mut lines = if embedded.is_empty() {
        named_values(name, field, [before.as_ref(), after.as_ref()], options)
    } else {
        let inner_lines = embedded.iter().flat_map(|inner| {
            let name = Text::of("inside, ", Role::Muted).with(inner.path.to_string(), Role::Field);
            let whole = FieldChange { path: field.path.clone(), origin: field.origin, ..inner.clone() };
            named_values(name, &whole, [inner.before.as_ref(), inner.after.as_ref()], options)
        });
        let deeper = inner_lines.map(|line| Line { depth: line.depth + 1, ..line });
        std::iter::once(Line::new(0, name, &field.path, field.origin)).chain(deeper).collect()
    };
    lines[0].starts_change = true;
    // The place goes where there is most room for it.
    let length = |line: &Line| if let Body::Across(text) = &line.body { length_of(text) } else { 0 };
    let roomier = usize::from(lines.len() == 2 && length(&lines[1]) < length(&lines[0]));
    lines[roomier].names_origin = true;
    if field.origin.now.is_some() && field.origin.gone.is_some() {
        let text = Text::of("no longer set by", Role::Muted);
        lines.push(Line::new(1, text, &field.path, Origin::now(field.origin.gone)).naming_origin());
    }
    lines
}

/// The line that names a field, and its values as they may be shown: on that line if they fit, else below it.
fn named_values(name: Text, field: &FieldChange, [old, new]: [Option<&Node>; 2], options: Options) -> Vec<Line> {
    let name = if field.reordered { name.with("  new order", Role::Muted) } else { name };
    let line = |depth, text| Line::new(depth, text, &field.path, field.origin);
    let is_block = |node: &Node| is_multi_line(node) || !node.is_leaf() && inline(node).len() > SHORT;
    let text_of = |node: &Node| if is_multi_line(node) { node.text().to_owned() } else { emit(node) };
    let (name, below) = match (old, new) {
        _ if field.reordered || !old.into_iter().chain(new).any(is_block) => short_values(name, old, new, options),
        (Some(old), Some(new)) => {
            return [
                vec![line(0, name)],
                edited_text(&field.path, field.origin, TextLines::of(field), &text_of(old), &text_of(new)),
            ]
            .concat();
        }
        (Some(old), None) => (name, excerpt(Change::Removed, &text_of(old))),
        (None, new) => (name, excerpt(Change::Added, &new.map(text_of).unwrap_or_default())),
    };
    std::iter::once(line(0, name)).chain(below.into_iter().map(|text| line(1, text))).collect()
}

fn short_values(name: Text, old: Option<&Node>, new: Option<&Node>, options: Options) -> (Text, Vec<Text>) {
    let mut values = match (old.map(inline), new.map(inline)) {
        (Some(old), Some(new)) => Vec::from(replaced(&old, &new)),
        (Some(old), None) => vec![Text::signed(Change::Removed, &old)],
        (None, new) => Vec::from_iter(new.map(|new| Text::signed(Change::Added, &new))),
    };
    if options.stacked {
        return (name, values);
    }
    if let [old, new] = values.as_slice()
        && length_of(old) + length_of(new) <= SHORT
    {
        let mut both = Text { sign: None, ..old.clone() }.with(" → ", Role::Muted);
        both.pieces.extend(new.pieces.iter().cloned());
        values = vec![both];
    }
    match values.as_slice() {
        [only] if length_of(&name) + length_of(only) <= SHORT => {
            let mut joined = name.with("  ", Role::Plain);
            joined.pieces.extend(only.sign.map(|_| only.margin()).into_iter().chain(only.pieces.iter().cloned()));
            (joined, Vec::new())
        }
        _ => (name, values),
    }
}

fn excerpt(sign: Change, text: &str) -> Vec<Text> {
    let more = text.lines().count().saturating_sub(EXCERPT);
    let lines = text.lines().take(EXCERPT + usize::from(more == 1)).map(|line| Text::signed(sign, line));
    lines.chain((more > 1).then(|| Text::of(format!("… {more} more lines"), Role::Muted))).collect()
}

fn edited_text(path: &FieldPath, origin: Origin, in_file: Option<TextLines>, old: &str, new: &str) -> Vec<Line> {
    let line = |text, at| Line::new(1, text, path, in_file.map_or(origin, |lines| lines.origin(at)));
    let mut lines = Vec::new();
    for hunk in hunks(&split(old), &split(new), CONTEXT) {
        if let Some(run) = hunk.iter().find(|run| run.changed).filter(|_| !lines.is_empty()) {
            let gap = line(Text::of("…", Role::Muted), run.start).starting_change();
            lines.push(Line { names_origin: in_file.is_some(), ..gap });
        }
        for run in hunk {
            let start = run.start;
            let in_new_text = |at, text: &Text| if text.sign == Some(Change::Removed) { start } else { at };
            lines.extend(
                run.stacked().map(|(at, text)| (in_new_text(at, &text), text)).map(|(at, text)| line(text, at)),
            );
        }
    }
    let remark = match (old.ends_with('\n'), new.ends_with('\n')) {
        (false, true) => Some("it gains a final newline"),
        (true, false) => Some("it loses its final newline"),
        _ => lines.is_empty().then_some("its type changes, or a secret inside it"),
    };
    lines.extend(remark.map(|remark| Line::new(1, Text::of(remark, Role::Muted), path, origin)));
    lines
}

/// Unlike `lines`, this keeps a carriage return, which may be the whole difference.
fn split(text: &str) -> Vec<&str> {
    text.split_terminator('\n').collect()
}

fn is_multi_line(node: &Node) -> bool {
    node.text().trim_end_matches('\n').contains('\n')
}

fn length_of(text: &Text) -> usize {
    text.pieces.iter().map(|piece| piece.text.chars().count()).sum()
}

/// Two texts line by line, if they differ and either has several lines. Each line leads to its own line in the file.
pub fn text_changes(before: Option<&Node>, after: Option<&Node>) -> Vec<Line> {
    let (Some(before), Some(after)) = (before, after) else { return Vec::new() };
    if before.text() == after.text() || !(is_multi_line(before) || is_multi_line(after)) {
        return Vec::new();
    }
    edited_text(&FieldPath::default(), Origin::now(after.at), TextLines::of_text(after), before.text(), after.text())
}

/// A value on one line. A text of several lines is told by their number.
pub fn brief(value: &Node) -> String {
    if is_multi_line(value) { format!("a text of {} lines", value.text().lines().count()) } else { inline(value) }
}
