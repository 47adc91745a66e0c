//! Checkouts, through the system's git, so that credential helpers and SSH keys work.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::GitRef;
use super::address::Address;
use super::cache::{Record, cannot_write, key};
use super::request::{is_full_hash, is_hash};
use super::store::{Transfer, failed, no_such_ref, stalled};
use super::versions::VersionRange;
use crate::exec::Command;
use crate::files::git_command;
use crate::trace::{Code, Problem, Result};

/// A slow download may take this long in all, as long as it keeps moving.
const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// Hands git the credentials of a URL from the environment, so that they reach no command line or file.
const LOGIN_HELPER: &str =
    r#"!f() { printf 'username=%s\npassword=%s\n' "$OVERLENS_GIT_USER" "$OVERLENS_GIT_PASSWORD"; }; f"#;

/// What a ref stands for on the remote.
struct Wanted {
    /// The full name of a ref, or `None` for a bare commit.
    name: Option<String>,
    /// It may be short, for a bare commit.
    commit: String,
}

struct Git<'a> {
    transfer: &'a Transfer<'a>,
    address: &'a Address,
    dir: PathBuf,
}

pub(super) fn download(transfer: &Transfer, address: &Address, reference: &GitRef, submodules: bool) -> Result<Record> {
    check_url(&address.url)?;
    let git = Git { transfer, address, dir: transfer.place.dir.join("checkout") };
    fs::create_dir(&git.dir).map_err(cannot_write)?;
    git.local(&["init", "--quiet", "--template="])?;
    git.local(&["remote", "add", "--", "origin", &address.url])?;

    let mut wanted = git.resolve(reference)?;
    // Another spelling of the same ref, or an earlier fetch, may have brought this commit already.
    let plain = wanted.record(address, false);
    let plain_tree = transfer.place.cache.tree(&plain.tree);
    if plain_tree.is_dir() && !(submodules && plain_tree.join(".gitmodules").exists()) {
        return Ok(plain);
    }
    let whole = wanted.record(address, true);
    if submodules && transfer.place.cache.tree(&whole.tree).is_dir() {
        return Ok(whole);
    }

    wanted.commit = git.fetch(&wanted)?;
    git.local(&["checkout", "--quiet", "--detach", &wanted.commit])?;
    let submodules = submodules && git.dir.join(".gitmodules").exists();
    if submodules {
        git.remote(&["submodule", "update", "--init", "--recursive", "--checkout", "--progress"])?;
    }
    remove_git_data(&git.dir).map_err(cannot_write)?;
    let record = wanted.record(address, submodules);
    transfer.place.publish_tree(&git.dir, &record.tree)?;
    Ok(record)
}

impl Wanted {
    fn record(&self, address: &Address, submodules: bool) -> Record {
        let short = self.commit.get(..7).unwrap_or(&self.commit);
        let label = match self.name.as_deref() {
            None | Some("HEAD") => short.to_owned(),
            Some(name) if name.starts_with("refs/tags/") => short_name(name).to_owned(),
            Some(name) => format!("{}+{short}", short_name(name)),
        };
        let name = format!("{}@{label}", address.name());
        let tree = key(&format!("git\0{name}\0{}\0{submodules}", self.commit));
        Record { name, revision: label, tree, file: None, hash: Some(self.commit.clone()) }
    }
}

impl Git<'_> {
    fn resolve(&self, reference: &GitRef) -> Result<Wanted> {
        let (kind, text) = reference.parts();
        let bare = || Wanted { name: None, commit: text.to_ascii_lowercase() };
        let (names, family) = match reference {
            GitRef::Commit(_) if is_hash(text) => return Ok(bare()),
            GitRef::Commit(_) => return Err(failed(format!("`{text}` is not a commit hash"))),
            GitRef::Name(_) | GitRef::Revision(_) if is_full_hash(text) => return Ok(bare()),
            GitRef::Semver(range) => return self.highest_tag(range),
            GitRef::Head => (vec![text.to_owned()], "refs/heads/"),
            GitRef::Branch(_) => (vec![format!("refs/heads/{text}")], "refs/heads/"),
            GitRef::Tag(_) => (vec![format!("refs/tags/{text}")], "refs/tags/"),
            GitRef::Name(_) | GitRef::Revision(_) => {
                let mut names =
                    ["", "refs/", "refs/tags/", "refs/heads/"].map(|start| format!("{start}{text}")).to_vec();
                let branch = text.strip_prefix("origin/").filter(|_| matches!(reference, GitRef::Revision(_)));
                names.extend(branch.map(|branch| format!("refs/heads/{branch}")));
                (names, "refs/")
            }
        };
        let refs = self.list_refs()?;
        if let Some((name, commit)) = names.iter().find_map(|name| refs.get_key_value(name)) {
            return Ok(Wanted { name: Some(name.clone()), commit: commit.clone() });
        }
        if is_hash(text) && matches!(reference, GitRef::Revision(_)) {
            return Ok(bare());
        }
        let known = refs.keys().filter(|name| name.starts_with(family)).map(|name| short_name(name));
        let hash_hint = (is_hash(text) && family == "refs/").then(|| "a commit needs its full hash here".to_owned());
        Err(no_such_ref(kind, text, known).hints(hash_hint))
    }

    fn highest_tag(&self, range: &VersionRange) -> Result<Wanted> {
        let refs = self.list_refs()?;
        let tags = || refs.keys().filter_map(|name| name.strip_prefix("refs/tags/"));
        let mut best: Vec<Wanted> = range
            .highest(tags())?
            .into_iter()
            .map(|tag| format!("refs/tags/{tag}"))
            .map(|name| Wanted { commit: refs[&name].clone(), name: Some(name) })
            .collect();
        if best.iter().any(|other| other.commit != best[0].commit) {
            let date = |wanted: &Wanted| -> Result<u64> {
                let time = self.local(&["log", "-1", "--no-show-signature", "--format=%ct", &self.fetch(wanted)?])?;
                Ok(time.parse().unwrap_or(0))
            };
            let mut dated = best.into_iter().map(|tag| Ok((date(&tag)?, tag))).collect::<Result<Vec<_>>>()?;
            dated.sort_by_key(|(date, _)| *date);
            best = dated.into_iter().map(|(_, tag)| tag).collect();
        }
        best.pop().ok_or_else(|| no_such_ref("tag in the range", &range.text, tags()))
    }

    /// Every ref with its commit. An annotated tag gives the commit that it points at.
    fn list_refs(&self) -> Result<BTreeMap<String, String>> {
        let listing = self.remote(&["ls-remote", "origin"])?;
        let rows = listing.lines().filter_map(|line| line.split_once('\t')).filter(|(commit, _)| is_full_hash(commit));
        Ok(rows.map(|(commit, name)| (name.trim_end_matches("^{}").to_owned(), commit.to_owned())).collect())
    }

    /// Downloads one commit, and returns its full hash.
    fn fetch(&self, wanted: &Wanted) -> Result<String> {
        let fetch = |options: &[&str], specs: &[&str]| {
            self.remote(
                &[&["fetch", "--progress", "--no-tags", "--no-recurse-submodules"], options, &["--", "origin"], specs]
                    .concat(),
            )
        };
        let commit_of = |name: &str| self.local(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]);
        if wanted.name.is_some() || is_full_hash(&wanted.commit) {
            match fetch(&["--depth=1"], &[wanted.name.as_ref().unwrap_or(&wanted.commit)]) {
                Ok(_) => return commit_of("FETCH_HEAD"),
                Err(problem) if problem.code != Code::FetchFailed => return Err(problem),
                // Some servers send no shallow history, and some no commit that is asked for by hash.
                Err(_) => {}
            }
        }
        if let Some(name) = &wanted.name {
            return fetch(&[], &[name]).and_then(|_| commit_of("FETCH_HEAD"));
        }
        fetch(&[], &["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"])?;
        commit_of(&wanted.commit).map_err(|_| no_such_ref("commit", &wanted.commit, []))
    }

    fn local(&self, args: &[&str]) -> Result<String> {
        self.run(self.command().args(args))
    }

    fn remote(&self, args: &[&str]) -> Result<String> {
        self.run(self.command().args(args).silence_limit(self.transfer.patience))
    }

    fn run(&self, command: Command) -> Result<String> {
        let output = command.run_reporting(&|| false, self.transfer.report).map_err(|problem| self.explain(problem))?;
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    fn command(&self) -> Command {
        // Git reports progress by the byte only while it keeps a pack, which it would not do for a few objects.
        let mut settings: Vec<String> =
            ["core.autocrlf=false", "gc.auto=0", "maintenance.auto=false", "fetch.unpackLimit=1"]
                .map(String::from)
                .into();
        if self.address.url.starts_with("file://") {
            // Only a repository on this machine may have submodules on this machine.
            settings.push("protocol.file.allow=always".into());
        }
        let mut git = Command::from(&git_command(&self.dir));
        if let Some(login) = &self.address.login {
            // The empty value keeps the user's helpers from storing what the URL said.
            let helper = format!("credential.{}.helper", self.address.origin());
            settings.extend((!login.password.is_empty()).then(|| format!("{helper}=")));
            settings.push(format!("{helper}={LOGIN_HELPER}"));
            git = git.unlisted_env("OVERLENS_GIT_USER", &login.user);
            git = git.unlisted_env("OVERLENS_GIT_PASSWORD", &login.password);
        }
        if std::env::var_os("SSH_ASKPASS").is_none() {
            git = git.unlisted_env("SSH_ASKPASS", "false");
        }
        git.args(settings.iter().flat_map(|setting| ["-c", setting]))
            .time_limit(TIME_LIMIT)
            .unlisted_env("GIT_TERMINAL_PROMPT", "0")
            .unlisted_env("SSH_ASKPASS_REQUIRE", "force")
            .unlisted_env("GIT_LFS_SKIP_SMUDGE", "1")
    }

    /// Says what a failure of git means, keeping its own last words.
    fn explain(&self, problem: Problem) -> Problem {
        let said = |words: &[&str]| problem.hints.iter().any(|line| words.iter().any(|word| line.contains(word)));
        let explained = match problem.code {
            Code::CommandTimeout => return stalled(self.transfer.patience),
            Code::CommandFailed if said(&["Host key verification failed"]) => {
                Problem::error(Code::FetchDenied, "ssh does not know the server's host key")
                    .hint(format!("run `git ls-remote {}` once, and check the key", self.address.shown()))
            }
            Code::CommandFailed
                if said(&["Authentication failed", "could not read Username", "could not read Password"])
                    || said(&["Permission denied (", "error: 401", "error: 403"]) =>
            {
                Problem::error(Code::FetchDenied, "the server wants credentials, and has accepted none").hint(format!(
                    "overlens never asks for a password: set up a git credential helper or an SSH agent, \
                     so that `git ls-remote {}` works without a prompt",
                    self.address.shown()
                ))
            }
            Code::CommandFailed => failed("git failed"),
            _ => return problem,
        };
        let noise = ["askpass", "%", "done."];
        explained.hints(problem.hints.iter().filter(|line| !noise.iter().any(|word| line.contains(word))).cloned())
    }
}

fn short_name(name: &str) -> &str {
    ["refs/heads/", "refs/tags/", "refs/"].into_iter().find_map(|start| name.strip_prefix(start)).unwrap_or(name)
}

/// Keeps out what git would take for an option, or for a program to run such as `ext::`.
fn check_url(url: &str) -> Result<()> {
    let (known, rest) = match url.split_once("://") {
        Some((scheme, rest)) => (["https", "http", "ssh", "git", "file"].contains(&&*scheme.to_lowercase()), rest),
        None => (url.split_once(':').is_some_and(|(host, path)| !host.contains('/') && !path.starts_with(':')), url),
    };
    let authority = rest.split('/').next().unwrap_or(rest);
    let odd = authority.contains('=') || authority.split('@').any(|part| part.starts_with('-'));
    if known && !odd && !url.contains(char::is_control) {
        return Ok(());
    }
    Err(failed("that is not a git URL").hint("write it with https://, ssh:// or file://, or as user@host:path"))
}

fn remove_git_data(dir: &Path) -> std::io::Result<()> {
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        match (entry.file_name() == ".git", entry.file_type()?.is_dir()) {
            (true, true) => fs::remove_dir_all(entry.path())?,
            (true, false) => fs::remove_file(entry.path())?,
            (false, true) => remove_git_data(&entry.path())?,
            (false, false) => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_never_an_option_or_a_program() {
        for url in ["--upload-pack=x:y", "ext::sh -c x", "ssh://-oProxyCommand/a", "git@-o:a", "fd://1", "/srv/a"] {
            assert!(check_url(url).is_err(), "{url}");
        }
        for url in ["https://git.example/a", "git@git.example:a/b.git", "file:///srv/a"] {
            assert!(check_url(url).is_ok(), "{url}");
        }
    }
}
