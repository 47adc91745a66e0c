//! Which parts of a secret value can be looked for in other text without turning up there by chance.

use std::sync::LazyLock;

use regex::Regex;

use super::SHORTEST_PART;

/// Letters alone are no word of any language at this length.
const LONGER_THAN_A_WORD: usize = 16;
/// Of a longer part only the start is looked for, and a match runs on to the end of its word.
const LONGEST_PART: usize = 128;

/// The start of a `${NAME}` or `$(NAME)`, and a template's action: they stand for a secret, and are none.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$[{(][-.a-zA-Z0-9_]+|\{\{[^}]*\}\}").expect("a fixed pattern"));

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strictness {
    /// Leaves out what reads as plain words, such as `warning`, which overlens prints for reasons of its own.
    Distinctive,
    /// For a value that is known to have reached a name or a message.
    All,
}

/// The lines of `value` and their words. None holds a quote or a backslash, so each is spelled the same in JSON.
pub(super) fn parts(value: &str, strictness: Strictness) -> Vec<String> {
    // Compiling the pattern takes longer than the rest of a small build's masking.
    let value = if value.contains(['$', '{']) { REFERENCE.replace_all(value, "\n") } else { value.into() };
    let lines = value.split(|c: char| c.is_control() || matches!(c, '"' | '\'' | '\\'));
    let words = value.split(|c: char| !c.is_alphanumeric());
    let all = lines.map(|line| line.trim_matches(|c: char| !c.is_alphanumeric())).chain(words);
    all.filter(|part| part.len() >= SHORTEST_PART && (strictness == Strictness::All || is_distinctive(part)))
        .map(|part| part[..part.floor_char_boundary(LONGEST_PART)].to_owned())
        .collect()
}

fn is_distinctive(text: &str) -> bool {
    let has_symbol = text.contains(|c: char| !c.is_alphanumeric() && !"-_./: ".contains(c));
    text.contains(char::is_alphabetic)
        && (text.len() >= LONGER_THAN_A_WORD || has_symbol || text.contains(|c: char| c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_words_numbers_and_references_are_not_looked_for() {
        let found = |value| parts(value, Strictness::Distinctive);
        assert_eq!(found("level: \"warning\"\n123456\n${DB_PASSWORD_2}"), [""; 0]);
        assert_eq!(found("${PW:=hunter22}"), ["hunter22", "hunter22"]);
        assert_eq!(parts("*swordfish", Strictness::All)[0], "swordfish");
    }
}
