//! Version ranges as Flux and Helm read them, which is not as Cargo does: `1.2.3` is exact, and `||` is "or".

use std::cmp::Ordering;

use semver::{BuildMetadata, Prerelease, Version};

use crate::trace::{Code, Problem, Result};

/// A version range, and the tool that reads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VersionRange {
    pub text: String,
    pub rules: VersionRules,
}

/// The tools disagree on what a version is, on prereleases and on ties.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum VersionRules {
    /// Helm's and Argo CD's: `1.2` and `4821937` are versions too.
    #[default]
    Helm,
    /// A version has three parts.
    Flux,
    /// A version is strict, and build metadata breaks a tie. Prereleases count only where `prereleases` is set, and
    /// unless it is empty, only those that hold one of its identifiers.
    Vendir { prereleases: Option<Vec<String>> },
}

impl VersionRange {
    pub fn new(text: impl Into<String>, rules: VersionRules) -> Self {
        Self { text: text.into(), rules }
    }

    /// The candidates with the highest version in the range: several if only spelling or build metadata parts them.
    pub fn highest<'a>(&self, candidates: impl IntoIterator<Item = &'a str>) -> Result<Vec<&'a str>> {
        let alternatives: Option<Vec<_>> = self.text.split("||").map(parse_bounds).collect();
        let alternatives = alternatives.ok_or_else(|| {
            Problem::error(Code::BadRange, format!("`{}` is not a version range", self.text))
                .hint("write it like 1.2.3, 1.x, ~1.2, ^1.2 or \">=1.0.0 <2.0.0\"")
        })?;
        let versions = candidates.into_iter().filter_map(|text| Some((self.rules.read(text)?, text)));
        let in_range = |version: &Version| alternatives.iter().any(|bounds| self.rules.admits(bounds, version));
        let matching: Vec<_> = versions.filter(|(version, _)| in_range(version)).collect();
        let best = matching.iter().map(|(version, _)| version).max();
        let mut best: Vec<_> =
            matching.iter().filter(|(version, _)| Some(version) == best).map(|(_, text)| *text).collect();
        if matches!(self.rules, VersionRules::Vendir { .. }) {
            best.drain(..best.len().saturating_sub(1));
        }
        Ok(best)
    }

    /// Its part of a cache key, whose spelling is a stored format.
    pub(super) fn identity(&self) -> String {
        match &self.rules {
            VersionRules::Helm => format!("{}\0helm", self.text),
            VersionRules::Flux => self.text.clone(),
            VersionRules::Vendir { prereleases } => {
                let bound = if prereleases.is_some() { " >=0.0.0-0" } else { "" };
                let alternatives: Vec<_> =
                    self.text.split("||").map(|own| format!("{own}{bound}").trim().to_owned()).collect();
                prereleases
                    .iter()
                    .flatten()
                    .fold(alternatives.join(" || "), |key, identifier| format!("{key}\0{identifier}"))
            }
        }
    }
}

impl VersionRules {
    fn read(&self, text: &str) -> Option<Version> {
        match self {
            Self::Helm => Some(parse_version(text, false)?.0),
            Self::Flux => parse_version(text, false).filter(|(_, parts)| *parts == 3).map(|(version, _)| version),
            Self::Vendir { .. } => Version::parse(text.strip_prefix('v').unwrap_or(text)).ok(),
        }
    }

    fn admits(&self, bounds: &[Bound], version: &Version) -> bool {
        let Self::Vendir { prereleases } = self else { return all_admit(bounds, version) };
        let is_named = |wanted: &Vec<String>| {
            wanted.is_empty() || version.pre.split('.').any(|part| wanted.iter().any(|it| it == part))
        };
        let without_build = Version { build: BuildMetadata::EMPTY, ..version.clone() };
        (version.pre.is_empty() || prereleases.as_ref().is_some_and(is_named))
            && bounds.iter().all(|bound| bound.admits(&without_build))
    }
}

/// `None` if `range` is not one.
pub fn is_in_range(range: &str, version: &Version) -> Option<bool> {
    let alternatives: Vec<_> = range.split("||").map(parse_bounds).collect::<Option<_>>()?;
    let version = Version { build: BuildMetadata::EMPTY, ..version.clone() };
    Some(alternatives.iter().any(|bounds| all_admit(bounds, &version)))
}

/// A version as Helm reads one: it may start with `v`, and leave out its minor and patch.
pub fn lenient_version(text: &str) -> Option<Version> {
    let build = text.split_once('+').map_or("", |(_, build)| build);
    let version = Version { build: BuildMetadata::new(build).ok()?, ..parse_version(text, false)?.0 };
    (!text.ends_with('+') && (!version.pre.is_empty() || !text.ends_with('-'))).then_some(version)
}

fn all_admit(bounds: &[Bound], version: &Version) -> bool {
    let prereleases_wanted = bounds.iter().any(|bound| !bound.version.pre.is_empty());
    (version.pre.is_empty() || prereleases_wanted) && bounds.iter().all(|bound| bound.admits(version))
}

struct Bound {
    operator: &'static str,
    version: Version,
    /// How many of major, minor and patch were written out.
    given: usize,
}

impl Bound {
    fn admits(&self, version: &Version) -> bool {
        let numbers = |version: &Version| [version.major, version.minor, version.patch];
        let leading = |count: usize| numbers(version)[..count].cmp(&numbers(&self.version)[..count]);
        let order = if self.given == 3 { version.cmp(&self.version) } else { leading(self.given) };
        let at_least = *version >= self.version;
        match self.operator {
            "!=" => order.is_ne(),
            ">" => order.is_gt(),
            "<" => !at_least,
            ">=" | "=>" => at_least,
            "<=" | "=<" => order.is_le(),
            "~" | "~>" => at_least && leading(self.given.min(2)).is_eq(),
            "^" => {
                let first_nonzero = numbers(&self.version).iter().position(|number| *number > 0).unwrap_or(2);
                at_least && leading(self.given.min(first_nonzero + 1)).is_eq()
            }
            _ => at_least && order == Ordering::Equal,
        }
    }
}

fn parse_bounds(text: &str) -> Option<Vec<Bound>> {
    const OPERATORS: [&str; 11] = ["!=", ">=", "=>", "<=", "=<", "~>", ">", "<", "~", "^", "="];
    let separator = |c: char| c == ',' || c.is_whitespace();
    let mut bounds: Vec<Bound> = Vec::new();
    let mut rest = text.trim_start_matches(separator);
    while !rest.is_empty() {
        let mut operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator)).unwrap_or("");
        rest = rest[operator.len()..].trim_start();
        if let Some(upper) = rest.strip_prefix("- ") {
            bounds.last_mut()?.operator = ">=";
            (operator, rest) = ("<=", upper.trim_start());
        }
        let (word, after) = rest.split_once(separator).unwrap_or((rest, ""));
        let (version, given) = parse_version(word, true)?;
        bounds.push(Bound { operator, version, given });
        rest = after.trim_start_matches(separator);
    }
    (!bounds.is_empty()).then_some(bounds)
}

fn parse_version(text: &str, wildcards: bool) -> Option<(Version, usize)> {
    let text = text.strip_prefix('v').unwrap_or(text).split('+').next()?;
    let (core, pre) = text.split_once('-').unwrap_or((text, ""));
    let mut numbers = [0; 3];
    let mut given = 0;
    for (index, part) in core.split('.').enumerate() {
        let slot = numbers.get_mut(index)?;
        if !(wildcards && matches!(part, "x" | "X" | "*")) {
            let number = part.parse().ok()?;
            if given == index {
                (*slot, given) = (number, given + 1);
            }
        }
    }
    let [major, minor, patch] = numbers;
    Some((Version { major, minor, patch, pre: Prerelease::new(pre).ok()?, build: BuildMetadata::EMPTY }, given))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn highest<'a>(range: &str, tags: impl IntoIterator<Item = &'a str>) -> Result<Vec<&'a str>> {
        VersionRange::new(range, VersionRules::Helm).highest(tags)
    }

    #[test]
    fn each_tool_has_its_own_versions_prereleases_and_ties() {
        let tags = ["4821937", "3.1", "1.2.3+build.10", "1.2.3+build.9", "2.0.0-rc.1", "2.1.0-alpha.1"];
        let vendir = |wanted: Option<&[&str]>| VersionRules::Vendir {
            prereleases: wanted.map(|wanted| wanted.iter().map(|it| it.to_string()).collect()),
        };
        for (rules, range, best) in [
            (VersionRules::Helm, ">=1.0.0", &["4821937"][..]),
            (VersionRules::Flux, ">=1.0.0", &["1.2.3+build.10", "1.2.3+build.9"]),
            (VersionRules::Flux, ">=1.0.0-0", &["2.1.0-alpha.1"]),
            (vendir(None), ">=1.0.0-0", &["1.2.3+build.10"]),
            (vendir(Some(&[])), ">=1.0.0", &["2.1.0-alpha.1"]),
            (vendir(Some(&["rc"])), ">=1.0.0", &["2.0.0-rc.1"]),
        ] {
            assert_eq!(VersionRange::new(range, rules.clone()).highest(tags).unwrap(), best, "{rules:?} {range}");
        }
    }

    #[test]
    fn ranges_pick_the_highest_match() {
        let tags = ["0.2.1", "0.3.0", "v1.2.3", "1.2.9", "1.10", "2.0.0-rc.1", "latest"];
        for (range, best) in [
            ("*", "1.10"),
            ("1.2.3", "v1.2.3"),
            ("1.2", "1.2.9"),
            ("1.x", "1.10"),
            ("~1.2.3", "1.2.9"),
            ("^0.2", "0.2.1"),
            ("^1.2.3", "1.10"),
            (">= 1.0.0, <1.2.9", "v1.2.3"),
            (">=1.0.0 !=1.10.x", "1.2.9"),
            ("<=1.2", "1.2.9"),
            ("0.1 - 0.3", "0.3.0"),
            ("0.2.x || 0.3.x", "0.3.0"),
            (">=1.0.0-0", "2.0.0-rc.1"),
            (">1", ""),
        ] {
            assert_eq!(highest(range, tags).unwrap().concat(), best, "{range}");
        }
        assert_eq!(highest("1", ["1.0.0+a", "v1.0.0"]).unwrap().len(), 2);
        assert_eq!(highest("newest", tags).unwrap_err().code, Code::BadRange);
    }
}
