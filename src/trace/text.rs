//! Text helpers for messages.

use std::borrow::Cow;

/// Makes text from a file safe to print: control and direction characters show as escapes.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    let unsafe_char = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(unsafe_char) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if unsafe_char(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// "1 problem", "2 problems".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The candidates that `wanted` could be a slip for, closest first, at most three.
pub fn nearest<T: AsRef<str>>(wanted: &str, candidates: impl IntoIterator<Item = T>) -> Vec<T> {
    let wanted = wanted.to_lowercase();
    let mut scored: Vec<(f64, T)> = candidates
        .into_iter()
        .filter_map(|candidate| {
            let text = candidate.as_ref().to_lowercase();
            let score = strsim::normalized_damerau_levenshtein(&wanted, &text);
            let nested = wanted.len().min(text.len()) > 2 && (text.contains(&wanted) || wanted.contains(&text));
            (score >= 0.55 || nested).then_some((score, candidate))
        })
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.as_ref().cmp(b.1.as_ref())));
    scored.dedup_by(|a, b| a.1.as_ref() == b.1.as_ref());
    scored.into_iter().take(3).map(|(_, candidate)| candidate).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_become_text() {
        assert_eq!(escape_controls("a\u{1b}[2Jb\n"), "a\\u{1b}[2Jb\\n");
    }

    #[test]
    fn nearest_ranks_slips_and_drops_strangers() {
        assert_eq!(nearest("resoruces", ["replicas", "resources", "images"]), ["resources"]);
        assert_eq!(nearest("web", ["prod-web", "db"]), ["prod-web"]);
    }
}
