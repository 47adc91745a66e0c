//! Which item of one list is which of the other.

use similar::{Algorithm, DiffTag, capture_diff_slices_by_key};
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::pairing::{Matcher, Pair, unhashed};
use crate::trace::Action;
use crate::yaml::{Node, inline};

/// Pairs items by the list's merge keys, then by name; a list with neither is aligned by its values.
pub(super) fn pair(before: &[Node], after: &[Node], merge_keys: &[SmolStr]) -> Vec<Pair> {
    let mut matcher = Matcher::new(before, after);
    let all_have = |key: &str| before.iter().chain(after).all(|item| !item.text_at(&[key]).is_empty());
    let keyed = merge_keys.first().is_some_and(|key| all_have(key));
    let named = all_have("name");
    let equal_first = |a: &Node, b: &Node| Some(f64::from(a.same_value(b)));
    if keyed {
        let values = |item| merge_keys.iter().map(|key| Node::text_at(item, &[key])).collect::<SmallVec<[_; 2]>>();
        matcher.round(|item| Some(values(item)), equal_first);
        matcher.round(|item| Some(item.text_at(&[&merge_keys[0]])), equal_first);
    }
    if keyed || named {
        matcher.round(|item| item.get("name")?.as_str(), equal_first);
        // A name that refers to an object changes with it, and was the same when it was written.
        matcher.round(|item| item.get("name")?.versions().last()?.as_str().map(unhashed), equal_first);
        // Failing a name of its own, only its place tells that an item is the same.
        let is_reference = |name: &Node| name.last_step().action() == Action::NameReference;
        matcher.round(|item| item.at.filter(|_| item.get("name").is_none_or(is_reference)), equal_first);
        return matcher.finish();
    }
    let (head, tail) = matcher.ends(Node::same_value);
    let before = &before[head..before.len() - tail];
    let after = &after[head..after.len() - tail];
    for op in capture_diff_slices_by_key(Algorithm::Myers, before, after, inline) {
        let (tag, olds, news) = op.as_tag_tuple();
        if matches!(tag, DiffTag::Equal | DiffTag::Replace) {
            olds.zip(news).for_each(|(old, new)| matcher.join(head + old, head + new));
        }
    }
    matcher.finish()
}

/// What tells an item from its neighbours, for showing a new order.
pub(super) fn label(item: &Node, merge_keys: &[SmolStr]) -> Node {
    item.get("name").or_else(|| item.get(merge_keys.first()?)).unwrap_or(item).clone()
}
