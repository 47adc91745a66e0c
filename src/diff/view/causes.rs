//! An edit as lines: what it did in sum, then each different change once, with the objects that have it.

use indexmap::{IndexMap, IndexSet};
use smol_str::SmolStr;

use super::{Body, Line, Options, Role, Text, field_list, heading};
use crate::diff::{Change, ChangePart, Edit, EditEffect, Follower, ObjectAt, Origin, RiskCode, TargetDiff};
use crate::objects::{Id, Object};
use crate::trace::{Place, count};
use crate::yaml::FieldPath;

const MOST_OBJECTS: usize = 4;
const MOST_TARGETS: usize = 6;
/// Stands in a sentence for the objects that it is true of.
const OBJECTS: &str = "\0";

/// `a, b and 3 more`.
pub fn some_of(names: impl ExactSizeIterator<Item = impl ToString>, most: usize) -> String {
    let more = if names.len() > most + 1 { names.len() - most } else { 0 };
    let shown = names.len() - more;
    let listed = names.take(shown).map(|name| name.to_string()).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{listed} and {more} more") } else { listed }
}

/// The edited line's place, and how far the edit reaches.
pub fn edit_heading(edit: &Edit, targets: &[TargetDiff]) -> Line {
    let first = edit.effects[0].objects[0];
    let name = match edit.origin.place() {
        _ if edit.is_whole_target => targets[first.target].target.to_string(),
        Some(place) => format!("{}{place}", if edit.origin.now.is_none() { "was " } else { "" }),
        None => "(place unknown)".into(),
    };
    let text = Text::of(name, Role::Field).with(format!("  {}", reach(edit, targets)), Role::Object);
    Line { subject: Some(first), ..Line::new(0, text, &FieldPath::default(), edit.origin) }
}

/// `16 objects in 2 targets, and in 1 base; overridden in 1 target`.
fn reach(edit: &Edit, targets: &[TargetDiff]) -> String {
    let is_overridden = |effect: &&EditEffect| matches!(effect.part, ChangePart::Overridden(_));
    let (overridden, effective): (Vec<_>, Vec<_>) = edit.effects.iter().partition(is_overridden);
    let objects: IndexSet<ObjectAt> = effective.iter().flat_map(|effect| &effect.objects).copied().collect();
    let in_bases = edit.effects.iter().flat_map(|effect| &effect.in_bases);
    let (bases, deployed): (Vec<_>, Vec<_>) = objects.iter().chain(in_bases).partition(|at| targets[at.target].is_base);
    let holders = |objects: &[&ObjectAt]| objects.iter().map(|at| at.target).collect::<IndexSet<_>>().len();

    let mut words = Vec::new();
    if !deployed.is_empty() {
        words.push(format!("{} in {}", count(deployed.len(), "object"), count(holders(&deployed), "target")));
    }
    match (bases.is_empty(), deployed.is_empty()) {
        (true, _) => {}
        (false, true) => {
            words.push(format!("{} in {}", count(objects.len(), "object"), count(holders(&bases), "base")))
        }
        (false, false) => words.push(format!("and in {}", count(holders(&bases), "base"))),
    }
    let overridden: Vec<_> = overridden.iter().flat_map(|effect| &effect.objects).collect();
    if !overridden.is_empty() {
        words.push(format!("overridden in {}", count(holders(&overridden), "target")));
    }
    words.join(", ")
}

/// The lines under an edit's heading. `source` is the edited line's text, if that is to be shown.
pub fn edit_lines(edit: &Edit, targets: &[TargetDiff], source: Option<&str>, options: Options) -> Vec<Line> {
    let first = edit.effects[0].objects[0];
    let note = |depth, text: String, subject: ObjectAt| Line {
        subject: Some(subject),
        ..Line::new(depth, Text::of(text, Role::Muted), &FieldPath::default(), edit.origin)
    };
    let mut lines = Vec::from_iter(source.map(|source| note(0, format!("│ {}", source.trim()), first)));
    let reached = targets_of(edit.effects.iter().flat_map(|effect| &effect.objects));
    let names = |reached: &IndexSet<usize>| some_of(reached.iter().map(|at| targets[*at].target), MOST_TARGETS);

    let mut effects: Vec<_> = edit.effects.iter().collect();
    effects.sort_by_key(|effect| matches!(effect.part, ChangePart::Overridden(_)));
    let is_everywhere = |effect: &&EditEffect| targets_of(effect.objects.iter()).len() == reached.len();
    for (index, effect) in effects.iter().enumerate() {
        let subject = effect.objects[0];
        let own = effect_lines(effect, targets, edit.origin, options);
        lines.extend(own.into_iter().map(|line| Line { subject: Some(subject), ..line }));
        // Changes to the same objects name them once.
        if effects.get(index + 1).is_some_and(|next| next.objects == effect.objects) {
            continue;
        }
        let mut whereabouts = Vec::new();
        if effect.part != ChangePart::Whole || effect.objects.len() > 1 {
            whereabouts.push(objects_of(effect, targets));
        }
        if !is_everywhere(effect) {
            whereabouts.push(names(&targets_of(effect.objects.iter())));
        }
        if !whereabouts.is_empty() {
            let line = note(1, format!("in {}", whereabouts.join(" of ")), subject);
            lines.push(Line { field: lines.last().map(|last| last.field.clone()).unwrap_or_default(), ..line });
        }
    }
    lines.extend(consequences(edit, targets, options));
    if !edit.is_whole_target && effects.iter().any(is_everywhere) && targets.len() > 1 {
        lines.push(note(0, format!("reaches {}", names(&reached)), first));
    }
    lines
}

fn targets_of<'a>(objects: impl Iterator<Item = &'a ObjectAt>) -> IndexSet<usize> {
    objects.map(|at| at.target).collect()
}

fn effect_lines(effect: &EditEffect, targets: &[TargetDiff], edit: Origin, options: Options) -> Vec<Line> {
    let change = effect.objects[0].of(targets);
    let mut lines = match effect.part {
        ChangePart::Whole => vec![Line { names_origin: false, ..heading(change) }],
        ChangePart::Field(at) => field_list::field_lines(change, &change.fields[at], options),
        ChangePart::Overridden(at) => field_list::overridden_lines(change, &change.overridden[at], options),
    };
    // The heading names the edited line already.
    let line_of = |place: Option<Place>| place.map(|place| (place.file, place.line));
    for line in &mut lines {
        line.names_origin &= line_of(line.origin.place()) != line_of(edit.place());
    }
    lines
}

/// An object that several targets have goes by the name in its own file.
fn objects_of(effect: &EditEffect, targets: &[TargetDiff]) -> String {
    let mut by_origin: IndexMap<_, Vec<_>> = IndexMap::new();
    for object in effect.objects.iter().map(|at| &at.of(targets).object) {
        by_origin.entry(object.original_id()).or_default().push(object.id());
    }
    let name = |(original, ids): (&&Id, &Vec<&Id>)| {
        if ids.iter().all(|id| id.name == ids[0].name) { ids[0].label() } else { original.label() }
    };
    match effect.part {
        ChangePart::Whole => count(targets_of(effect.objects.iter()).len(), "target"),
        _ => some_of(by_origin.iter().map(name), MOST_OBJECTS),
    }
}

/// What follows from the changes, such as an object that is recreated: each kind of news once.
fn consequences(edit: &Edit, targets: &[TargetDiff], options: Options) -> Vec<Line> {
    let effective = edit.effects.iter().filter(|effect| !matches!(effect.part, ChangePart::Overridden(_)));
    let objects: IndexSet<ObjectAt> = effective.flat_map(|effect| &effect.objects).copied().collect();
    let is_this_edit = |origin: Origin| {
        let places = [origin.now, origin.gone].map(|place| place.map(|place| Place { column: 0, ..place }));
        edit.is_whole_target || places.contains(&edit.origin.place())
    };
    let mut by_words: IndexMap<String, (Line, Role, IndexSet<SmolStr>)> = IndexMap::new();
    for at in objects {
        let change = at.of(targets);
        let mut note = |words: String, role, object: &Object, field: &FieldPath, origin| {
            let holder = Some(object.id().clone()).filter(|id| id != change.object.id());
            let line = || Line { subject: Some(at), holder, ..Line::new(0, Text::default(), field, origin) };
            if is_this_edit(origin) {
                by_words.entry(words).or_insert_with(|| (line(), role, IndexSet::new())).2.insert(object.id().label());
            }
        };
        for field in change.fields.iter().filter(|field| change.change == Change::Recreated && is_identity(&field.path))
        {
            let words = format!("± deleted and created anew, as {OBJECTS}");
            note(words, Role::Removed, &change.object, &field.path, field.origin);
        }
        for Follower { object, field } in &change.followers {
            note(format!("its new name is followed by {OBJECTS}"), Role::Muted, object, &field.path, field.origin);
        }
        for risk in change.risks.iter().filter(|_| options.risks) {
            let mut words = risk.message.replace(risk.object.id().label().as_str(), OBJECTS);
            if risk.code == RiskCode::ImmutableField {
                words = format!("in {OBJECTS}, {words}");
            }
            let role = if risk.code == RiskCode::RestartsPods { Role::Changed } else { Role::Removed };
            note(
                format!("! {}  {words}", risk.code.name()),
                role,
                &risk.object,
                &risk.field.clone().unwrap_or_default(),
                risk.origin,
            );
        }
    }
    let line = |(words, (line, role, labels)): (String, (Line, Role, IndexSet<SmolStr>))| Line {
        body: Body::Across(Text::of(words.replace(OBJECTS, &some_of(labels.iter(), MOST_OBJECTS)), role)),
        ..line
    };
    by_words.into_iter().map(line).collect()
}

fn is_identity(field: &FieldPath) -> bool {
    ["kind", "metadata.name", "metadata.namespace"].contains(&field.to_string().as_str())
}
