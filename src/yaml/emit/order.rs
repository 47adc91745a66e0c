//! The order of keys in the output: other characters before letters, and runs of digits by their value.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::yaml::{Entry, Node};

/// Sorting by insertion is quadratic, so more keys than this are sorted in halves.
const MOST_INSERTED: usize = 1024;

pub fn sorted_entries(node: &Node) -> SmallVec<[&Entry; 16]> {
    let mut entries: SmallVec<[&Entry; 16]> = node.entries().iter().collect();
    if entries.len() > 16 {
        entries.sort_by(|a, b| a.key.text.cmp(&b.key.text));
    }
    sort(&mut entries);
    entries
}

/// The order has cycles (a2 < a10 < a1b < a2), on which the standard sorts may panic.
fn sort(entries: &mut [&Entry]) {
    let before = |a: &Entry, b: &Entry| compare(&a.key.text, &b.key.text).is_lt();
    if entries.len() > MOST_INSERTED {
        let mut unmerged = entries.to_vec();
        let (left, right) = unmerged.split_at_mut(entries.len() / 2);
        sort(left);
        sort(right);
        let mut left = left.iter().peekable();
        let mut right = right.iter().peekable();
        let mut next = || right.next_if(|b| left.peek().is_none_or(|a| before(b, a))).or_else(|| left.next());
        entries.iter_mut().for_each(|slot| *slot = next().unwrap_or(slot));
        return;
    }
    for index in 1..entries.len() {
        let entry = entries[index];
        if before(entry, entries[index - 1]) {
            let place = entries[..index].partition_point(|other| !before(entry, other));
            entries[place..=index].rotate_right(1);
        }
    }
}

fn compare(a: &str, b: &str) -> Ordering {
    let same_bytes = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let (shared, a) = a.split_at(a.floor_char_boundary(same_bytes));
    let b = &b[shared.len()..];
    let (Some(first_a), Some(first_b)) = (a.chars().next(), b.chars().next()) else { return a.len().cmp(&b.len()) };
    if first_a.is_alphabetic() || first_b.is_alphabetic() {
        return (first_a.is_alphabetic(), first_a).cmp(&(first_b.is_alphabetic(), first_b));
    }
    // Inside a number that has already begun, a zero is a digit like any other and not padding.
    let begun = shared.bytes().rev().take_while(u8::is_ascii_digit).any(|digit| digit != b'0');
    let start = i64::from(begun && (first_a == '0' || first_b == '0'));
    let run = |text: &str| {
        let digits = text.bytes().take_while(u8::is_ascii_digit);
        digits.fold((start, 0), |(n, length), d| (n.wrapping_mul(10).wrapping_add(i64::from(d - b'0')), length + 1))
    };
    (run(a), first_a).cmp(&(run(b), first_b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_map_is_sorted_by_the_value_of_its_numbers() {
        let keys: Vec<_> = (0..3 * MOST_INSERTED).map(|number| format!("k{number}")).collect();
        let map = Node::map_of(keys.iter().rev().map(|key| (key.as_str(), Node::null(None))), None);
        assert!(sorted_entries(&map).iter().map(|entry| entry.key.text.as_str()).eq(&keys));
    }
}
