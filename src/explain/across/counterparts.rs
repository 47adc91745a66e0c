//! Which object of one target is which of another. Its origin tells, since overlays change its name.

use rustc_hash::FxHashMap;

use crate::objects::Object;
use crate::trace::{Condition, Place};
use crate::yaml::Node;

const ROUNDS: usize = 7;

/// The kind, and some of the place of the definition, a namespace and a name.
type Likeness<'a> = (&'a str, Option<Place>, Option<&'a str>, Option<&'a str>);

/// From the surest likeness to the loosest.
fn likenesses(object: &Object) -> [Likeness<'_>; ROUNDS] {
    let kind = object.kind();
    let place = object.place();
    let born = |key| Some(object.birth().root.text_at(&["metadata", key]));
    let namespace = Some(object.id().scope());
    let name = Some(object.name());
    let (before_release, after_release) = around_release(object).map_or((None, name), |(a, b)| (Some(a), Some(b)));
    let is_only_one_of_line = place.and_then(Place::known_line).is_some() && !is_from_loop(object);
    [
        (kind, place, namespace, name),
        (kind, place, None, born("name")),
        (kind, None, born("namespace"), born("name")),
        (kind, None, None, born("name")),
        (kind, None, None, name),
        (kind, place, before_release, after_release),
        // A template takes its object's name from values.
        (kind, place, None, name.filter(|_| !is_only_one_of_line)),
    ]
}

/// The parts of its name around that of the release which made it.
fn around_release(object: &Object) -> Option<(&str, &str)> {
    let name = object.birth().root.dig(&["metadata", "name"])?;
    name.text().split_once(release_part(name)?)
}

/// The name or namespace of a release, if a template put one into this value.
pub fn release_part(value: &Node) -> Option<&str> {
    let in_version =
        |version: &'_ Node| version.last_step().cause.is_some_and(|cause| cause.detail.starts_with("Release.Name"));
    let mut sources = value.versions().flat_map(|version| version.last_step().sources);
    match sources.find(|source| source.object == "Release" && source.node.at.is_some()) {
        Some(source) => Some(source.node.text()),
        None => value.versions().any(in_version).then(|| value.text()),
    }
}

fn is_from_loop(object: &Object) -> bool {
    let condition = object.birth().root.last_step().cause.and_then(|cause| cause.condition.as_deref());
    condition.into_iter().flat_map(Condition::chain).any(|condition| condition.is_loop)
}

/// A row for each distinct object, with its position in each list that has it.
pub fn align(lists: &[Vec<&Object>]) -> Vec<Vec<Option<usize>>> {
    let mut rows: Vec<Vec<Option<usize>>> = Vec::new();
    let mut known: FxHashMap<(usize, Likeness), Vec<usize>> = FxHashMap::default();
    for (column, objects) in lists.iter().enumerate() {
        let keys: Vec<_> = objects.iter().map(|object| likenesses(object)).collect();
        let mut unplaced: Vec<_> = (0..objects.len()).collect();
        let key = |position: usize, round: usize| (round, keys[position][round]);
        for round in 0..ROUNDS {
            unplaced.retain(|position| {
                let mut candidates = known.get(&key(*position, round)).into_iter().flatten().copied();
                let free = candidates.find(|row| rows[*row][column].is_none());
                free.inspect(|row| rows[*row][column] = Some(*position)).is_none()
            });
        }
        for position in unplaced {
            for key in keys[position].into_iter().enumerate() {
                known.entry(key).or_default().push(rows.len());
            }
            rows.push((0..lists.len()).map(|own| (own == column).then_some(position)).collect());
        }
    }
    rows
}

/// The one of `others` that is `object`, as another target renders it.
pub fn counterpart_of<'a>(object: &Object, others: &'a [Object]) -> Option<&'a Object> {
    let of_kind: Vec<_> = others.iter().filter(|other| other.kind() == object.kind()).collect();
    let mut rounds = likenesses(object).into_iter().enumerate();
    rounds.find_map(|(round, wanted)| of_kind.iter().copied().find(|other| likenesses(other)[round] == wanted))
}
