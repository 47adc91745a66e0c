//! `.helmignore`, whose rules are not git's.

use globset::{GlobBuilder, GlobMatcher};

use crate::files::File;
use crate::trace::{Code, Place, Problem, Result};

#[derive(Default)]
pub(super) struct Ignore(Vec<Rule>);

struct Rule {
    pattern: Pattern,
    is_negated: bool,
    is_for_folders: bool,
    /// Whether it is matched with the whole path, and not with the last name.
    is_anchored: bool,
}

/// Most rules are a name or an extension, for which compiling a glob would take longer than reading the chart.
enum Pattern {
    Exact(String),
    Ending(String),
    Glob(GlobMatcher),
}

/// A pattern of Go's `filepath.Match`.
pub(super) fn shell_pattern(text: &str) -> Option<GlobMatcher> {
    let text = text.replace('{', "\\{").replace('}', "\\}");
    Some(GlobBuilder::new(&text).literal_separator(true).backslash_escape(true).build().ok()?.compile_matcher())
}

impl Pattern {
    fn new(text: &str) -> Option<Self> {
        let is_literal = |text: &str| !text.contains(['*', '?', '[', '\\']);
        match text.strip_prefix('*') {
            _ if is_literal(text) => Some(Self::Exact(text.into())),
            Some(ending) if is_literal(ending) && !ending.contains('/') => Some(Self::Ending(ending.into())),
            _ => shell_pattern(text).map(Self::Glob),
        }
    }

    fn matches(&self, path: &str) -> bool {
        match self {
            Self::Exact(text) => path == text,
            Self::Ending(ending) => path.ends_with(ending) && !path.contains('/'),
            Self::Glob(glob) => glob.is_match(path),
        }
    }
}

impl Ignore {
    pub fn parse(file: &File) -> Result<Self> {
        let text = String::from_utf8_lossy(&file.bytes);
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        let rules = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(|(line, number)| {
            let positive = line.strip_prefix('!').unwrap_or(line);
            let path = positive.strip_suffix('/').unwrap_or(positive);
            let pattern = Pattern::new(path.strip_prefix('/').unwrap_or(path)).filter(|_| !line.contains("**"));
            let pattern = pattern.ok_or_else(|| {
                Problem::error(Code::BadPattern, "Helm cannot read this pattern")
                    .at(Place::new(file.id, number, 1))
                    .hint("it knows *, ? and [a-z], but not **")
            })?;
            Ok(Rule {
                pattern,
                is_negated: line.starts_with('!'),
                is_for_folders: line.ends_with('/'),
                is_anchored: path.contains('/'),
            })
        });
        rules.collect::<Result<_>>().map(Self)
    }

    /// A negated rule ignores all that it does not match.
    pub fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        let is_hidden_template = path.strip_prefix("templates/") == Some(name) && name.starts_with('.');
        is_hidden_template
            || self.0.iter().any(|rule| {
                let matches = (is_folder || !rule.is_for_folders)
                    && rule.pattern.matches(if rule.is_anchored { path } else { name });
                matches != rule.is_negated
            })
    }
}
