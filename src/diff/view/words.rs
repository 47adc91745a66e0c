//! Marking the words that differ between two lines.

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{Piece, Role};

/// Longer lines are compared only at their ends.
const MOST_WORDS: usize = 2000;

/// The pieces of the old line and of the new. Lines with little in common get no marks, which would only be noise.
pub(super) fn mark(old: &str, new: &str) -> [Vec<Piece>; 2] {
    let olds = words(old);
    let news = words(new);
    let runs: Vec<_> = if olds.len().max(news.len()) <= MOST_WORDS {
        capture_diff_slices(Algorithm::Myers, &olds, &news).iter().map(|op| op.as_tag_tuple()).collect()
    } else {
        let head = olds.iter().zip(&news).take_while(|(a, b)| a == b).count();
        let tail = olds[head..].iter().rev().zip(news[head..].iter().rev()).take_while(|(a, b)| a == b).count();
        let old_end = olds.len() - tail;
        let new_end = news.len() - tail;
        vec![
            (DiffTag::Equal, 0..head, 0..head),
            (DiffTag::Replace, head..old_end, head..new_end),
            (DiffTag::Equal, old_end..olds.len(), new_end..news.len()),
        ]
    };
    let mut sides = [Vec::new(), Vec::new()];
    let mut shared = 0;
    for (tag, old_run, new_run) in runs {
        let texts = [olds[old_run].concat(), news[new_run].concat()];
        let is_equal = tag == DiffTag::Equal;
        shared += if is_equal { texts[0].trim().len() } else { 0 };
        let roles = if is_equal { [Role::Removed, Role::Added] } else { [Role::RemovedWord, Role::AddedWord] };
        for ((side, text), role) in sides.iter_mut().zip(texts).zip(roles) {
            side.extend((!text.is_empty()).then(|| Piece::new(text, role)));
        }
    }
    if shared * 4 < old.trim().len().min(new.trim().len()) {
        return [vec![Piece::new(old, Role::Removed)], vec![Piece::new(new, Role::Added)]];
    }
    sides
}

/// Runs of letters and digits, runs of spaces, and each other character alone.
fn words(text: &str) -> Vec<&str> {
    let mut rest = text;
    let next = || {
        let first = rest.chars().next()?;
        let ends_it = |c: char| !(first.is_alphanumeric() && c.is_alphanumeric() || first == ' ' && c == ' ');
        let (word, tail) = rest.split_at(rest.find(ends_it).unwrap_or(rest.len()).max(first.len_utf8()));
        rest = tail;
        Some(word)
    };
    std::iter::from_fn(next).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(old: &str, new: &str) -> Vec<String> {
        let pieces = mark(old, new).concat().into_iter();
        pieces
            .filter(|piece| matches!(piece.role, Role::AddedWord | Role::RemovedWord))
            .map(|piece| piece.text)
            .collect()
    }

    #[test]
    fn only_the_words_that_differ_are_marked_however_long_the_line() {
        assert_eq!(marked("shop/wéb:1.4.2", "shop/wéb:1.15.2"), ["4", "15"]);
        assert_eq!(marked("one thing", "quite different"), [""; 0]);
        let long = "a,".repeat(MOST_WORDS);
        assert_eq!(marked(&format!("{long}x,{long}"), &format!("{long}y,{long}")), ["x", "y"]);
    }
}
