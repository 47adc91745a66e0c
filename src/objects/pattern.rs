//! The regular expressions of selectors. Most are plain names, which need no compiling.

use regex::Regex;
use smol_str::SmolStr;

use super::go_regex;
use crate::trace::{Code, Problem, Result};

#[derive(Clone, Debug)]
pub struct Pattern {
    text: SmolStr,
    /// `None` where the only special character is the dot.
    regex: Option<Regex>,
    whole: bool,
}

impl Pattern {
    /// A pattern that must match all of a text.
    pub fn whole(text: &str) -> Result<Self> {
        Self::new(text, true)
    }

    /// A pattern that may match any part of a text.
    pub fn anywhere(text: &str) -> Result<Self> {
        Self::new(text, false)
    }

    pub fn is_plain(text: &str) -> bool {
        text.is_ascii() && !text.contains(['\\', '+', '*', '?', '(', ')', '|', '[', ']', '{', '}', '^', '$'])
    }

    fn new(text: &str, whole: bool) -> Result<Self> {
        if Self::is_plain(text) {
            return Ok(Self { text: text.into(), regex: None, whole });
        }
        let regex = go_regex(text, whole).map_err(|reason| {
            Problem::error(Code::BadPattern, format!("{text} is not a regular expression: {reason}"))
                .hint("selectors are regular expressions, not globs: write .* for any text")
        })?;
        Ok(Self { text: text.into(), regex: Some(regex), whole })
    }

    pub fn matches(&self, text: &str) -> bool {
        match &self.regex {
            Some(regex) => regex.is_match(text),
            None if self.whole => Self::strip_plain(&self.text, text) == Some(""),
            None => text
                .char_indices()
                .map(|(at, _)| at)
                .chain([text.len()])
                .any(|at| Self::strip_plain(&self.text, &text[at..]).is_some()),
        }
    }

    /// What is left of `text` after a plain pattern, in which a dot is any character, has matched its start.
    pub fn strip_plain<'a>(pattern: &str, text: &'a str) -> Option<&'a str> {
        let mut chars = text.chars();
        let fits = |wanted: u8| chars.next().is_some_and(|c| c == char::from(wanted) || (wanted == b'.' && c != '\n'));
        pattern.bytes().all(fits).then_some(chars.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_patterns_match_as_compiled_ones_do() {
        let whole = |pattern, text| Pattern::whole(pattern).unwrap().matches(text);
        assert!(whole("a.c", "abc") && !whole("a.c", "abcd") && whole("a|b+", "bb") && whole("a{2}", "aa"));
        assert!(whole("x{NAME}", "x{NAME}"));
        assert!(Pattern::anywhere("b.").unwrap().matches("abcd"));
        assert_eq!(Pattern::whole("*").unwrap_err().code, Code::BadPattern);
    }
}
