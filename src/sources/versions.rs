//! Version ranges as Flux and Helm read them, which is not as Cargo does: `1.2.3` is exact, and `||` is "or".

use std::cmp::Ordering;

use semver::{BuildMetadata, Prerelease, Version};

use crate::trace::{Code, Problem, Result};

/// The candidates with the highest version in `range`: several if they differ only in spelling or build metadata.
pub fn highest<'a>(range: &str, candidates: impl IntoIterator<Item = &'a str>) -> Result<Vec<&'a str>> {
    let alternatives: Option<Vec<_>> = range.split("||").map(parse_bounds).collect();
    let alternatives = alternatives.ok_or_else(|| {
        Problem::error(Code::BadRange, format!("`{range}` is not a version range"))
            .hint("write it like 1.2.3, 1.x, ~1.2, ^1.2 or \">=1.0.0 <2.0.0\"")
    })?;
    let in_range = |version: &Version| alternatives.iter().any(|bounds| all_admit(bounds, version));
    let versions = candidates.into_iter().filter_map(|text| Some((parse_version(text, false)?.0, text)));
    let matching: Vec<_> = versions.filter(|(version, _)| in_range(version)).collect();
    let best = matching.iter().map(|(version, _)| version).max();
    Ok(matching.iter().filter(|(version, _)| Some(version) == best).map(|(_, text)| *text).collect())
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
    let (mut numbers, mut given) = ([0; 3], 0);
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
