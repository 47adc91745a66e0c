//! Channels: which version of each package an operator picks.

use std::path::{Path, PathBuf};

use semver::Version;

use crate::files::{Entry, Files};
use crate::render::Job;
use crate::trace::{Code, Problem, Result, display_path};
use crate::yaml::fields::{invalid, list, required};
use crate::yaml::{Dialect, Node};

pub struct Channel {
    pub path: PathBuf,
    document: Node,
}

/// The channels in `root`, each with its path. One that cannot be read is `None`.
pub fn all_in(job: &Job, root: &Path) -> Vec<(PathBuf, Option<Channel>)> {
    let listing = job.files.list(root).unwrap_or_default();
    let paths = listing.iter().map(|(name, _)| root.join(name));
    paths.filter_map(|path| Channel::at(job, &path).map(|channel| (path, channel.ok()))).collect()
}

impl Channel {
    /// `None` unless `path` is named like a channel and lists manifests.
    pub fn at(job: &Job, path: &Path) -> Option<Result<Self>> {
        let is_named_so = path.file_name()?.as_encoded_bytes().iter().all(u8::is_ascii_lowercase);
        if !is_named_so || job.files.entry(path) != Entry::File {
            return None;
        }
        let documents = match job.files.read(path) {
            Ok(file) if !file.mentions("manifests") => return None,
            Ok(file) => file.utf8().and_then(|_| job.documents(&file, Dialect::FirstDocument)),
            Err(error) => Err(error.problem(path)),
        };
        let channel = |document: &Node| Self { path: path.to_owned(), document: document.clone() };
        documents.map(|all| all.iter().find(|document| document.get("manifests").is_some()).map(channel)).transpose()
    }

    /// The folder of the version of `package` that this channel picks, and the `version` that says so.
    pub fn choose(&self, package: &str) -> Result<(PathBuf, &Node)> {
        let entries = list(&self.document, "manifests")?;
        let fitting = entries.iter().filter(|entry| ["", package].contains(&entry.text_at(&["name"])));
        let rank = |entry: &&Node| (!entry.text_at(&["name"]).is_empty(), lenient_version(entry.text_at(&["version"])));
        // Of equal ones, `max_by_key` gives the last.
        let Some(entry) = fitting.rev().max_by_key(rank) else {
            let mut names: Vec<_> = entries.iter().map(|entry| entry.text_at(&["name"])).collect();
            names.dedup();
            return Err(Problem::error(
                Code::UnknownTarget,
                format!("{} lists no {package}", display_path(&self.path)),
            )
            .hint(format!("it lists: {}", names.join(", "))));
        };
        let version = required(entry, "version")?;
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '-' | '.');
        if let Some(name) =
            [package, version.text()].iter().find(|name| name.starts_with('.') || !name.chars().all(is_allowed))
        {
            return Err(invalid(version, format!("{name} cannot name a package or a version"))
                .hint("use lower-case letters, digits, dashes and dots, and no dot first"));
        }
        Ok((self.path.with_file_name("packages").join(package).join(version.text()), version))
    }
}

/// Takes `v1.2` and `1.02.0` too. `None` ranks below every version.
fn lenient_version(text: &str) -> Option<Version> {
    let text = text.trim().trim_start_matches('v');
    let (numbers, rest) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let mut numbers: Vec<u64> = numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    numbers.resize(numbers.len().max(3), 0);
    let [major, minor, patch] = numbers[..] else { return None };
    Version::parse(&format!("{major}.{minor}.{patch}{rest}")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::FileId;
    use crate::yaml::load_text;

    #[test]
    fn a_named_entry_wins_then_the_highest_version_then_the_first() {
        let chosen = |entries: &str| {
            let document = load_text(FileId::new("stable"), &format!("manifests: [{entries}]")).unwrap().remove(0);
            Channel { path: "/c/stable".into(), document }
                .choose("web")
                .map(|(dir, _)| dir)
                .map_err(|problem| problem.code.name())
        };
        let version = |name: &str| Ok(Path::new("/c/packages/web").join(name));
        assert_eq!(chosen("{version: 9.0.0}, {name: web, version: 1.0.0}, {name: db, version: 5}"), version("1.0.0"));
        assert_eq!(
            chosen("{version: latest}, {version: 1.9.0}, {version: v1.10}, {version: 1.10.0}"),
            version("v1.10")
        );
        assert_eq!(chosen("{version: 2.0.0-rc.1}, {version: 2.0.0}"), version("2.0.0"));
        assert_eq!(chosen("{name: db, version: 1}"), Err("unknown-target"));
        assert_eq!(chosen("{version: ../x}"), Err("invalid-config"));
    }
}
