//! The codes of warnings. Users silence findings by them, so none ever changes.

use crate::trace::nearest;

pub const PATCH_MATCHES_NOTHING: &str = "patch-matches-nothing";
pub const PATCH_CHANGES_NOTHING: &str = "patch-changes-nothing";
pub const IGNORED_DIRECTIVE: &str = "ignored-directive";
pub const LEAKED_DIRECTIVE: &str = "leaked-directive";
pub const IMAGE_MATCHES_NOTHING: &str = "image-matches-nothing";
pub const IMAGE_CHANGES_NOTHING: &str = "image-changes-nothing";
pub const REPLACEMENT_MATCHES_NOTHING: &str = "replacement-matches-nothing";
pub const MISSED_REFERENCE: &str = "missed-reference";
pub const SUBJECT_LEFT_BEHIND: &str = "subject-left-behind";
pub const DUPLICATE_KEY: &str = "duplicate-key";
pub const JOINED_ENTRIES: &str = "joined-entries";
pub const DROPPED_LIST: &str = "dropped-list";
pub const IGNORED_SORT_OPTIONS: &str = "ignored-sort-options";
pub const UNINCLUDED_MANIFEST: &str = "unincluded-manifest";
pub const DEPRECATED_FIELD: &str = "deprecated-field";
pub const VERSION_LACKS: &str = "version-lacks";
pub const VERSION_DIFFERS: &str = "version-differs";
pub const NOT_FETCHED: &str = "not-fetched";
pub const NOT_RUN: &str = "not-run";
pub const UNKNOWN_VARIABLE: &str = "unknown-variable";
pub const MISSING_NAME: &str = "missing-name";
pub const UNUSED_VAR: &str = "unused-var";
pub const UNRESOLVED_AUTO_VAR: &str = "unresolved-auto-var";
pub const AMBIGUOUS_AUTO_VAR: &str = "ambiguous-auto-var";
pub const INCOMPLETE_BASE: &str = "incomplete-base";

/// Their messages name an object as one target renders it, so two at one place are the same finding in other words.
pub const NAMING_AN_OBJECT: [&str; 4] = [LEAKED_DIRECTIVE, MISSED_REFERENCE, SUBJECT_LEFT_BEHIND, IGNORED_SORT_OPTIONS];

/// This module's own, and those of variables. A renderer may add more.
const ALL: &[&str] = &[
    PATCH_MATCHES_NOTHING,
    PATCH_CHANGES_NOTHING,
    IGNORED_DIRECTIVE,
    LEAKED_DIRECTIVE,
    IMAGE_MATCHES_NOTHING,
    IMAGE_CHANGES_NOTHING,
    REPLACEMENT_MATCHES_NOTHING,
    MISSED_REFERENCE,
    SUBJECT_LEFT_BEHIND,
    DUPLICATE_KEY,
    JOINED_ENTRIES,
    DROPPED_LIST,
    IGNORED_SORT_OPTIONS,
    UNINCLUDED_MANIFEST,
    DEPRECATED_FIELD,
    VERSION_LACKS,
    VERSION_DIFFERS,
    NOT_FETCHED,
    NOT_RUN,
    INCOMPLETE_BASE,
    UNKNOWN_VARIABLE,
    UNUSED_VAR,
    UNRESOLVED_AUTO_VAR,
    AMBIGUOUS_AUTO_VAR,
    "undefined-var",
    "uncovered-var",
];

/// The code that an unknown one looks like a slip for.
pub fn meant_by(code: &str) -> Option<&'static str> {
    let near = nearest(code, ALL.iter().copied()).into_iter().next().filter(|_| !ALL.contains(&code));
    near.filter(|near| strsim::damerau_levenshtein(near, code) <= 3 || near.contains(code))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_code() {
        let manual = include_str!("../../docs/check.md");
        assert_eq!(ALL.iter().find(|code| !manual.contains(&format!("`{code}`"))), None);
    }
}
