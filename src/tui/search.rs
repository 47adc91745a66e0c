//! What `/` looks for.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

/// Literal text. It ignores case unless it holds a capital.
#[derive(Clone)]
pub struct Query {
    pub text: String,
    pattern: Regex,
}

impl Query {
    /// `None` for no text.
    pub fn new(text: &str) -> Option<Self> {
        let mut builder = RegexBuilder::new(&regex::escape(text));
        let pattern = builder.case_insensitive(!text.contains(char::is_uppercase)).build().ok()?;
        (!text.is_empty()).then(|| Self { text: text.to_owned(), pattern })
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.pattern.is_match(text)
    }

    pub fn ranges<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.pattern.find_iter(text).map(|found| found.range())
    }
}

/// The positions below `count`, once each, going round from the one after `from`, or the one before it.
pub fn around(from: usize, count: usize, forward: bool) -> impl Iterator<Item = usize> {
    (1..=count).map(move |step| if forward { (from + step) % count } else { (from + count - step) % count })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capital_makes_case_count_and_nothing_is_a_pattern() {
        let finds = |query, text| Query::new(query).unwrap().is_in(text);
        assert!(finds("web", "Web") && !finds("Web", "web") && !finds("a.c", "abc") && finds("$(", "$(A)"));
        assert_eq!(around(1, 3, false).collect::<Vec<_>>(), [0, 2, 1]);
    }
}
