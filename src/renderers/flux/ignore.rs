//! What source-controller leaves out of an artifact.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use ::ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::files::{Entry, SharedFiles, walk};
use crate::trace::Place;

const RULES_FILE: &str = ".sourceignore";

static VERSION_CONTROL: LazyLock<Rules> =
    LazyLock::new(|| Rules::built_in(".git .gitignore .gitmodules .gitattributes"));
static DEFAULTS: LazyLock<Rules> = LazyLock::new(|| {
    Rules::built_in(
        "*.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip .github/ .circleci/ .travis.yml .gitlab-ci.yml \
         appveyor.yml .drone.yml cloudbuild.yaml codeship-services.yml codeship-steps.yml \
         .goreleaser.yml .sops.yaml .flux.yaml",
    )
});

/// Why a path is not in an artifact.
#[derive(Clone, Debug, PartialEq)]
pub struct Exclusion {
    /// Such as "the ignore rule `/*`".
    pub reason: String,
    pub place: Option<Place>,
}

/// Lines in gitignore syntax.
struct Rules {
    matcher: Gitignore,
    /// Each pattern and its place, in order.
    lines: Vec<(String, Option<Place>)>,
}

impl Rules {
    fn built_in(patterns: &str) -> Self {
        Self::new(&patterns.replace(' ', "\n"), |_| None)
    }

    fn new(text: &str, place_of_line: impl Fn(u32) -> Option<Place>) -> Self {
        let mut builder = GitignoreBuilder::new(".");
        let lines = text.lines().map(str::trim_end).zip(1..);
        let lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        // A malformed pattern matches nothing in Flux, too.
        let lines = lines.filter(|(line, _)| builder.add_line(None, line).is_ok());
        let lines = lines.map(|(line, number)| (line.to_owned(), place_of_line(number))).collect();
        Self { matcher: builder.build().unwrap_or_else(|_| Gitignore::empty()), lines }
    }

    /// The last line that matches `path` or a folder above it. Unlike in git, an excluded folder is not final.
    fn last_match(&self, path: &Path, is_dir: bool) -> Option<&(String, Option<Place>)> {
        let levels = path.ancestors().filter(|level| !level.as_os_str().is_empty());
        let matches = levels.filter_map(|level| {
            let found = self.matcher.matched(level, is_dir || level != path);
            let pattern = found.inner()?.original();
            self.lines.iter().rposition(|(line, _)| line == pattern)
        });
        matches.max().map(|index| &self.lines[index])
    }
}

/// The ignore rules of one tree. Rule files are read only along the paths that are asked about.
pub struct Ignore<'a> {
    files: SharedFiles<'a>,
    root: PathBuf,
    spec: Rules,
    by_dir: Mutex<FxHashMap<PathBuf, Option<Arc<Rules>>>>,
    has_custom_rules: OnceLock<bool>,
}

impl<'a> Ignore<'a> {
    /// `spec` is the text of `spec.ignore`, which is written at `spec_place`.
    pub fn new(files: SharedFiles<'a>, root: &Path, spec: &str, spec_place: Option<Place>) -> Self {
        let spec = Rules::new(spec, |_| spec_place);
        Self { files, root: root.into(), spec, by_dir: Mutex::default(), has_custom_rules: OnceLock::new() }
    }

    /// Why `path` is left out, if it is. A folder stays for as long as anything in it does.
    pub fn excludes(&self, path: &Path, entry: &Entry) -> Option<Exclusion> {
        if let Entry::Link(_) | Entry::Special = entry {
            return Some(Exclusion { reason: "Flux's rule that drops symbolic links".into(), place: None });
        }
        let is_dir = *entry == Entry::Dir;
        let exclusion = self.matching_rule(path, is_dir)?;
        let rescues = || {
            let listing = self.files.list(path).unwrap_or_default();
            listing.iter().any(|(name, entry)| self.excludes(&path.join(name), entry).is_none())
        };
        // Walking an excluded folder is worth it only if some rule could bring a file back.
        let could_rescue = |rules: &Rules| rules.matcher.num_whitelists() > 0;
        let worth_a_look = || {
            let mut own = path.ancestors().filter_map(|dir| self.rules_in(dir));
            !path.ends_with(".git") && (could_rescue(&self.spec) || own.any(|rules| could_rescue(&rules)))
        };
        (!(is_dir && worth_a_look() && rescues())).then_some(exclusion)
    }

    fn matching_rule(&self, path: &Path, is_dir: bool) -> Option<Exclusion> {
        let relative = path.strip_prefix(&self.root).ok().filter(|rest| !rest.as_os_str().is_empty())?;
        let from_files = || {
            let mut dirs = path.ancestors().skip(1);
            dirs.find_map(|dir| self.rules_in(dir)?.last_match(path.strip_prefix(dir).ok()?, is_dir).cloned())
        };
        if let Some((pattern, place)) = self.spec.last_match(relative, is_dir).cloned().or_else(from_files) {
            return (!pattern.starts_with('!'))
                .then(|| Exclusion { reason: format!("the ignore rule `{pattern}`"), place });
        }
        let by_default = || DEFAULTS.last_match(relative, is_dir).filter(|_| !self.has_custom_rules());
        let (pattern, _) = VERSION_CONTROL.last_match(relative, is_dir).or_else(by_default)?;
        Some(Exclusion { reason: format!("Flux's built-in ignore rule `{pattern}`"), place: None })
    }

    fn rules_in(&self, dir: &Path) -> Option<Arc<Rules>> {
        if !dir.starts_with(&self.root) {
            return None;
        }
        let read = || {
            let path = dir.join(RULES_FILE);
            let file = (self.files.entry(&path) == Entry::File).then(|| self.files.read(&path).ok())??;
            Some(Arc::new(Rules::new(&String::from_utf8_lossy(&file.bytes), |line| Some(Place::new(file.id, line, 1)))))
        };
        self.by_dir.lock().entry(dir.into()).or_insert_with(read).clone()
    }

    /// One pattern anywhere in the tree turns the defaults off.
    fn has_custom_rules(&self) -> bool {
        *self.has_custom_rules.get_or_init(|| {
            let mut found = !self.spec.lines.is_empty();
            // A folder that cannot be read is reported by the build that needs it.
            let _unreadable = walk(&*self.files, &self.root, &mut |path, entry| {
                if let Some(dir) = path.parent().filter(|_| path.ends_with(RULES_FILE)) {
                    found |= self.rules_in(dir).is_some_and(|rules| !rules.lines.is_empty());
                }
                Ok(!found && *entry == Entry::Dir && self.files.list(path).is_ok())
            });
            found
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::{Files, Memory};

    fn kept(fixture: &str, spec: &str, paths: &[&str]) -> Vec<String> {
        let tree = format!("{fixture}{}", paths.iter().map(|path| format!("#: {path}\n")).collect::<String>());
        let files = Arc::new(Memory::fixture(&tree));
        let ignore = Ignore::new(files.clone(), Path::new("/repo"), spec, None);
        let stays = |path: &Path| ignore.excludes(path, &files.entry(path)).is_none();
        let kept = paths.iter().filter(|path| Path::new("/repo").join(path).ancestors().all(stays));
        kept.map(ToString::to_string).collect()
    }

    #[test]
    fn any_custom_pattern_turns_the_defaults_off() {
        let paths = [".git/config", ".github/ci.yml", "a/.sops.yaml", "a/web.yaml"];
        assert_eq!(kept("#: .sourceignore\n# none\n", "", &paths), ["a/web.yaml"]);
        assert_eq!(kept("#: deep/down/.sourceignore\nx\n", "", &paths), paths[1..]);
        assert_eq!(kept("", "x", &paths), paths[1..]);
    }

    #[test]
    fn the_last_match_wins_file_by_file() {
        let rules = "#: .sourceignore\n/*\n!/apps/\n!/docs/keep/a.yaml\n#: apps/.sourceignore\n/test\n*.md\n";
        let paths = ["apps/a.yaml", "apps/b.md", "apps/c.md", "apps/test/a.yaml", "docs/keep/a.yaml", "docs/b.yaml"];
        assert_eq!(kept(rules, "!c.md", &paths), ["apps/a.yaml", "apps/c.md", "docs/keep/a.yaml"]);
    }
}
