//! Kustomize's remote entries: their URL grammar, and what an entry turns out to be.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use regex::bytes::Regex;

use super::address::Address;
use super::{GitRef, Request, Sources};
use crate::files::{Disk, Entry, Files, normalize, resolve_from};
use crate::trace::{Code, Problem, Result, display_path};
use crate::yaml::fields::go_duration;

/// An entry that names a folder of a git repository.
#[derive(PartialEq)]
struct Remote {
    /// What to clone. It may hold credentials.
    url: String,
    dir: String,
    /// As written: empty for the remote's HEAD.
    reference: String,
    submodules: bool,
    timeout: Option<Duration>,
}

/// What a remote entry is. Both kinds lie on disk and never change.
#[derive(Clone, Debug, PartialEq)]
pub enum Located {
    File(PathBuf),
    Checkout(Checkout),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Checkout {
    /// The top of the repository. Nothing under it may read outside it, whatever the load restrictor.
    pub root: PathBuf,
    /// The folder that the entry names: under `root`, and free of links.
    pub dir: PathBuf,
    /// The clone URL without credentials, for origin annotations.
    pub repository: String,
    /// The ref as written, which may be empty.
    pub reference: String,
}

impl Sources {
    /// Looks up an entry of `resources` or `components`: `None` if it is not remote.
    /// Call it once the entry has failed to be a local file, as kustomize does.
    pub fn locate(&self, entry: &str) -> Result<Option<Located>> {
        let remote = parse(entry);
        let checkout = |remote: &Remote| self.check_out(remote).map(|checkout| Some(Located::Checkout(checkout)));
        if !is_web_url(entry) {
            return remote.as_ref().map_or(Ok(None), checkout);
        }
        let file = Request::File { url: entry.to_owned() };
        let path = file.address().shown().split_once("://").map_or(String::new(), |(_, path)| path.to_owned());
        let named_as_file = [".yaml", ".yml", ".json"].iter().any(|ending| path.ends_with(ending));
        let marked_as_git = ["//", ".git/", "/_git/"].iter().any(|mark| format!("{path}/").contains(mark));
        let Some(remote) = remote.filter(|_| marked_as_git || !named_as_file) else {
            return self.get(&file).map(|file| Some(Located::File(file.path)));
        };
        if (marked_as_git && !named_as_file) || self.holds(&remote.request()) {
            return checkout(&remote);
        }
        // Only the server can tell: a forge answers a repository's URL with an error or a web page.
        match self.get(&file) {
            Ok(file) if holds_objects(&file.path) => Ok(Some(Located::File(file.path))),
            Err(problem) if problem.code == Code::FetchTimeout => Err(problem),
            _ => checkout(&remote),
        }
    }

    /// Looks up any other reference to a file, such as a patch's `path`: `None` if it is not an http(s) URL.
    pub fn locate_file(&self, entry: &str) -> Result<Option<PathBuf>> {
        is_web_url(entry).then(|| Ok(self.get(&Request::File { url: entry.to_owned() })?.path)).transpose()
    }

    fn check_out(&self, remote: &Remote) -> Result<Checkout> {
        let fetched = self.get_within(&remote.request(), remote.timeout)?;
        let wanted = fetched.path.join(&remote.dir);
        let found =
            resolve_from(&Disk, &fetched.path, Path::new(&remote.dir)).map_err(|error| error.problem(&wanted))?;
        if !found.path.starts_with(&fetched.path) {
            return Err(Problem::error(
                Code::OutsideRoot,
                format!("{} leads out of its repository", display_path(&wanted)),
            ));
        }
        if found.entry != Entry::Dir {
            return Err(Problem::error(Code::NotAFolder, format!("{} is a file", display_path(&wanted)))
                .hint("a git URL must name a folder with a kustomization; for one file, use its raw https:// URL"));
        }
        let repository = Address::new(&remote.url).url;
        Ok(Checkout { root: fetched.path, dir: found.path, repository, reference: remote.reference.clone() })
    }
}

impl Remote {
    fn request(&self) -> Request {
        let reference = if self.reference.is_empty() { GitRef::Head } else { GitRef::Name(self.reference.clone()) };
        Request::Git { url: self.url.clone(), reference, submodules: self.submodules }
    }
}

/// Whether kustomize would download this entry, unless it names a local file.
pub fn is_remote(entry: &str) -> bool {
    is_web_url(entry) || parse(entry).is_some()
}

fn is_web_url(entry: &str) -> bool {
    ["https://", "http://"].iter().any(|scheme| strip_start(entry, scheme).is_some())
}

fn holds_objects(path: &Path) -> bool {
    static KIND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m-u)(^|[{,] *)"?kind"? *:"#).expect("the pattern is valid"));
    Disk.read(path).is_ok_and(|file| !file.bytes.trim_ascii_start().starts_with(b"<") && KIND.is_match(&file.bytes))
}

fn strip_start<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    text.split_at_checked(start.len()).filter(|(head, _)| head.eq_ignore_ascii_case(start)).map(|(_, rest)| rest)
}

fn parse(entry: &str) -> Option<Remote> {
    let (text, query) = entry.split_once('?').unwrap_or((entry, ""));
    let text = strip_start(text, "git::").unwrap_or(text);
    let mut schemes = ["ssh://", "https://", "http://", "file://"].into_iter();
    let (scheme, text) = schemes.find_map(|scheme| Some((scheme, strip_start(text, scheme)?))).unwrap_or(("", text));
    let (host, path) = if scheme == "file://" { (scheme.to_owned(), text) } else { split_host(scheme, text)? };
    let (repository, dir) = split_repository(path, scheme == "file://")?;
    let dir = dir.trim_start_matches('/');
    if repository.is_empty() || normalize(Path::new(dir)).starts_with("..") {
        return None;
    }

    let escapes_whole =
        query.split('%').skip(1).all(|rest| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2);
    let query = if escapes_whole && !query.contains(';') { query } else { "" };
    let value = |name: &str| {
        let found = url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name);
        found.map(|(_, value)| value.into_owned()).filter(|value| !value.is_empty())
    };
    Some(Remote {
        url: format!("{host}{repository}"),
        dir: dir.to_owned(),
        reference: value("ref").or_else(|| value("version")).unwrap_or_default(),
        submodules: !matches!(value("submodules").as_deref(), Some("0" | "f" | "F" | "false" | "False" | "FALSE")),
        timeout: value("timeout").and_then(|text| timeout(&text)),
    })
}

/// The start of the clone URL, up to and with the `/` or `:` after the host, and the rest.
fn split_host<'a>(scheme: &str, text: &'a str) -> Option<(String, &'a str)> {
    let is_user = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let (user, text) = text.split_at(text.find('@').filter(|at| is_user(&text[..*at])).map_or(0, |at| at + 1));
    if let Some(path) = strip_start(text, "github.com/").or_else(|| strip_start(text, "github.com:")) {
        let by_ssh = scheme == "ssh://" || !user.is_empty();
        return Some((if by_ssh { format!("{user}github.com:") } else { "https://github.com/".into() }, path));
    }
    if scheme.is_empty() && user.is_empty() {
        return None;
    }
    let (host, path) = text.split_at(text.find(|c| c == '/' || (c == ':' && scheme.is_empty()))? + 1);
    Some((format!("{scheme}{user}{host}"), path))
}

fn split_repository(path: &str, whole_by_default: bool) -> Option<(&str, &str)> {
    let segment_end = |from: usize| path[from..].find('/').map_or(path.len(), |slash| from + slash);
    let end = if let Some(at) = path.find("_git/") {
        segment_end(at + "_git/".len())
    } else if let Some(at) = path.find("//") {
        at
    } else if let Some(at) = path.find(".git") {
        at + ".git".len()
    } else if whole_by_default {
        path.len()
    } else {
        segment_end(path.find('/')? + 1)
    };
    Some(path.split_at(end))
}

/// Whole seconds, or a Go duration such as `1m30s`. Zero stands for the default.
fn timeout(text: &str) -> Option<Duration> {
    let given = text.parse().map(Duration::from_secs).ok().or_else(|| go_duration(text))?;
    if given.is_zero() { None } else { Some(given.min(Duration::from_hours(24))) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(entry: &str) -> Option<String> {
        parse(entry).map(|remote| format!("{} {} {}", remote.url, remote.dir, remote.reference))
    }

    #[test]
    fn entries_split_into_repository_folder_and_ref() {
        for (entry, expected) in [
            ("github.com/acme/shop/k8s/prod?ref=v2", "https://github.com/acme/shop k8s/prod v2"),
            ("git::HTTP://GitHub.com/acme/shop?version=a%2Bb", "https://github.com/acme/shop  a+b"),
            ("ssh://git@github.com/acme/shop.git//k8s", "git@github.com:acme/shop.git k8s "),
            ("git@git.example:org/team/shop.git/k8s", "git@git.example:org/team/shop.git k8s "),
            ("ssh://git@git.example:2222/org/shop/k8s", "ssh://git@git.example:2222/org/shop k8s "),
            ("https://git.example/org/team/shop//k8s?ref=%zz", "https://git.example/org/team/shop k8s "),
            ("https://dev.example/org/_git/shop/k8s?version=a&ref=b", "https://dev.example/org/_git/shop k8s b"),
            ("file:///srv/shop//k8s", "file:///srv/shop k8s "),
            ("file:///srv/a/b/c", "file:///srv/a/b/c  "),
        ] {
            assert_eq!(parts(entry).as_deref(), Some(expected));
        }
        for entry in
            ["../base", "/abs/base", "gitlab.com/o/r", "https://git.example/one", "github.com/a/b/../../..", "a@b"]
        {
            assert_eq!(parts(entry), None, "{entry}");
        }
    }

    #[test]
    fn bad_options_fall_back_to_the_defaults() {
        let options = |query: &str| parse(&format!("github.com/a/b?{query}")).map(|it| (it.submodules, it.timeout));
        assert_eq!(options("submodules=false&timeout=1m30s"), Some((false, Some(Duration::from_secs(90)))));
        assert_eq!(options("timeout=7"), Some((true, Some(Duration::from_secs(7)))));
        assert_eq!(options("submodules=no&timeout=-1"), Some((true, None)));
    }

    #[test]
    fn random_entries_never_climb_out_or_show_a_password() {
        let pieces = [
            "https://",
            "ssh://",
            "file://",
            "git::",
            "git@",
            "github.com",
            "h.example",
            "/",
            "//",
            ":",
            ".git",
            "_git/",
            "..",
            "a",
            "é",
            "?",
            "ref=",
            "timeout=",
            "1.5",
            "m",
            "&",
            "%",
            "%2F",
            "@",
            "-",
            "\0",
        ];
        let mut random = fastrand::Rng::with_seed(8);
        let mut parsed = 0;
        for _ in 0..20_000 {
            let start = ["", "", "https://me:hunter2@"][random.usize(..3)];
            let rest: String = (0..random.usize(..10)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let Some(remote) = parse(&format!("{start}{rest}")) else { continue };
            parsed += 1;
            assert!(normalize(&Path::new("/top/clone").join(&remote.dir)).starts_with("/top/clone"), "{rest}");
            assert!(!remote.request().to_string().contains("hunter2"), "{rest}");
        }
        assert!(parsed > 500, "{parsed}");
    }
}
