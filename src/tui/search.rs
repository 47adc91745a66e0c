//! What `/` looks for.

pub use crate::explain::across::Query;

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
