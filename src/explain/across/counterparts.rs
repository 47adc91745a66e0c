//! Which object of one target is which of another. Its origin tells, since overlays change its name.

use rustc_hash::FxHashMap;

use crate::objects::Object;
use crate::trace::Place;

const ROUNDS: usize = 6;

/// The kind, and some of the place of the definition, a namespace and a name.
type Likeness<'a> = (&'a str, Option<Place>, Option<&'a str>, Option<&'a str>);

/// From the surest likeness to the loosest.
fn likenesses(object: &Object) -> [Likeness<'_>; ROUNDS] {
    let kind = object.kind();
    let place = object.place();
    let born = |key| Some(object.birth().root.text_at(&["metadata", key]));
    let namespace = Some(object.id().scope());
    let name = Some(object.name());
    [
        (kind, place, namespace, name),
        (kind, place, None, born("name")),
        (kind, None, born("namespace"), born("name")),
        (kind, None, None, born("name")),
        (kind, None, None, name),
        // A template names its object after the release.
        (kind, place, None, place.and_then(Place::known_line).map_or(name, |_| None)),
    ]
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
