//! Asking the system's git, in a way that fetches nothing and runs nothing that the repository configures.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Output, Stdio};

use crate::files::{Disk, Entry, Files, MAX_FILE_BYTES, ReadError, git_command};
use crate::trace::{Code, Problem, Result, display_path, nearest};

fn git(root: &Path) -> Command {
    let mut command = git_command(root);
    // A partial clone fetches what it lacks. Older versions of git know only the second way to forbid that.
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none");
    command
}

fn run(root: &Path, arguments: &[&str]) -> Result<Output> {
    git(root).args(arguments).output().map_err(cannot_start)
}

fn cannot_start(error: io::Error) -> Problem {
    let reason = if error.kind() == io::ErrorKind::NotFound { "it is not on PATH".into() } else { error.to_string() };
    Problem::error(Code::ProgramMissing, format!("reading a revision needs git, and {reason}"))
        .hint("install git, or compare two folders with `overlens diff A B`")
}

pub(super) fn resolve(root: &Path, reference: &str) -> Result<String> {
    if Disk.entry(&root.join(".git")) == Entry::Missing {
        return Err(Problem::error(Code::NotInGit, format!("{} is not in a git repository", root.display()))
            .hint("run `git init` and commit, or compare two folders with `overlens diff A B`"));
    }
    let verify = |name: &str| {
        let output = run(root, &["rev-parse", "--quiet", "--verify", name])?;
        let hash = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        Ok::<_, Problem>((output.status.success() && hash.bytes().all(|c| c.is_ascii_hexdigit())).then_some(hash))
    };
    // No name of a commit starts with a dash, so such a word never reaches git.
    if !reference.starts_with('-')
        && !reference.contains('\0')
        && let Some(object) = verify(reference)?
        && let Some(commit) = verify(&format!("{object}^{{commit}}"))?
    {
        return Ok(commit);
    }

    let opened = run(root, &["rev-parse", "--git-dir"])?;
    if !opened.status.success() {
        let said = String::from_utf8_lossy(&opened.stderr);
        return Err(Problem::error(
            Code::NotInGit,
            format!("git cannot open the repository at {}", display_path(root)),
        )
        .hints(said.lines().filter(|line| !line.trim().is_empty()).map(|line| line.trim().to_owned())));
    }
    let known = references(root);
    if verify("HEAD")?.is_none() && (known.is_empty() || reference.starts_with("HEAD")) {
        return Err(Problem::error(Code::NoCommit, "this git repository has no commit yet")
            .hint("commit once, so that there is something to compare with"));
    }
    let hint = match nearest(reference, known.iter().map(String::as_str).chain(["HEAD"])).first() {
        _ if reference.contains("..") => "name one commit, not a range: it is compared with the files on disk".into(),
        Some(near) if !reference.contains(['~', '^']) => format!("did you mean {near}?"),
        _ => "name a branch, tag or commit that this clone has; a shallow clone may need `git fetch`".into(),
    };
    Err(Problem::error(Code::UnknownRef, format!("git knows no commit by the name `{reference}`")).hint(hint))
}

pub(super) fn references(root: &Path) -> Vec<String> {
    let list = ["for-each-ref", "--sort=-creatordate", "--format=%(refname:short)"];
    let output = run(root, &[&list[..], &["refs/heads", "refs/remotes", "refs/tags"]].concat());
    output.map_or(Vec::new(), |output| String::from_utf8_lossy(&output.stdout).lines().map(String::from).collect())
}

/// The untracked files and folders that ignore rules cover.
pub(super) fn ignored(root: &Path) -> BTreeSet<PathBuf> {
    let output = run(root, &["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
    let names = output.map(|output| output.stdout).unwrap_or_default();
    names.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(|name| root.join(os_string(name))).collect()
}

pub(super) fn uncommitted(root: &Path) -> Option<Vec<PathBuf>> {
    if Disk.entry(&root.join(".git")) == Entry::Missing {
        return None;
    }
    // Git passes a touched file through its filter before it compares it, and a filter is any command.
    let filters = run(root, &["config", "-z", "--name-only", "--get-regexp", r"^filter\."]).ok()?.stdout;
    let mut command = git(root);
    for name in filters.split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        // Unlike `-c`, this takes a name with a `=` in it, and a git that is too old for it stops.
        command.arg(os_string(&[b"--config-env=", name, b"=OVERLENS_NO_FILTER"].concat()));
    }
    command.env("OVERLENS_NO_FILTER", "");
    command.args(["status", "--porcelain", "-z", "--untracked-files=all", "--ignore-submodules=all", "--no-renames"]);
    let listing = command.output().ok()?.stdout;
    let names = listing.split(|byte| *byte == 0).filter_map(|entry| entry.get(3..));
    let mut paths: Vec<_> = names.map(|name| root.join(os_string(name))).collect();
    paths.sort_unstable();
    Some(paths)
}

pub(super) fn os_string(bytes: &[u8]) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec());
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// One `git cat-file --batch`, which hands over objects as they are stored, through no filter.
pub(super) struct Batch {
    root: PathBuf,
    child: Child,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Batch {
    pub fn start(root: &Path) -> Result<Self> {
        let mut command = git(root);
        command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(cannot_start)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (questions, answers) = pipes.ok_or_else(|| cannot_start(io::ErrorKind::BrokenPipe.into()))?;
        Ok(Self { root: root.to_owned(), child, questions, answers: BufReader::new(answers) })
    }

    /// `name` is a hash, perhaps followed by `^{tree}`.
    pub fn object(&mut self, name: &str) -> Result<Vec<u8>, ReadError> {
        let asked = self.questions.write_all(format!("{name}\n").as_bytes());
        asked.and_then(|()| read_answer(&mut self.answers)).unwrap_or_else(|_| {
            self.restart();
            Err(absent())
        })
    }

    /// Asks for all at once. If git gives up on the way, there are no answers.
    pub fn objects(&mut self, names: &[String]) -> Vec<Result<Vec<u8>, ReadError>> {
        let Self { child, questions, answers, .. } = self;
        let read: io::Result<Vec<_>> = std::thread::scope(|scope| {
            // Git stops reading while its answers are not read, so the questions need a thread of their own.
            scope.spawn(|| questions.write_all((names.join("\n") + "\n").as_bytes()));
            names.iter().map(|_| read_answer(answers)).collect::<io::Result<_>>().inspect_err(|_| drop(child.kill()))
        });
        read.unwrap_or_else(|_| {
            self.restart();
            Vec::new()
        })
    }

    /// Git may give up altogether over one object that it cannot get.
    fn restart(&mut self) {
        if let Ok(fresh) = Self::start(&self.root) {
            *self = fresh;
        }
    }
}

fn read_answer(answers: &mut BufReader<ChildStdout>) -> io::Result<Result<Vec<u8>, ReadError>> {
    let mut header = String::new();
    if answers.read_line(&mut header)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let Some(size) = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok()) else {
        return Ok(Err(absent()));
    };
    if size > MAX_FILE_BYTES {
        io::copy(&mut answers.take(size + 1), &mut io::sink())?;
        return Ok(Err(ReadError::TooLarge));
    }
    let mut bytes = vec![0; size as usize + 1];
    answers.read_exact(&mut bytes)?;
    bytes.pop();
    Ok(Ok(bytes))
}

fn absent() -> ReadError {
    ReadError::Other("this clone does not hold it for that revision, and overlens fetches nothing for git".into())
}

impl Drop for Batch {
    fn drop(&mut self) {
        // It only reads, so there is nothing for it to finish.
        let _ended = self.child.kill().and_then(|()| self.child.wait());
    }
}
