//! A command as data: what to run, and how it reads to the user.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);
const DEFAULT_OUTPUT_LIMIT: usize = 256 << 20;

/// A program with its arguments and limits. No shell is involved unless the program is one.
#[derive(Clone)]
pub struct Command {
    pub(super) program: OsString,
    pub(super) args: Vec<OsString>,
    pub(super) dir: Option<PathBuf>,
    pub(super) env: Vec<(OsString, OsString)>,
    /// `None` removes the variable.
    pub(super) unlisted_env: Vec<(OsString, Option<OsString>)>,
    pub(super) stdin: Vec<u8>,
    pub(super) time_limit: Duration,
    pub(super) silence_limit: Option<Duration>,
    /// The most bytes that the program may print to stdout.
    pub(super) output_limit: usize,
    stand_ins: Vec<(String, String)>,
}

impl Command {
    /// A bare name is looked up on PATH; a relative path starts at [`Self::dir`].
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            program: program.as_ref().into(),
            args: Vec::new(),
            dir: None,
            env: Vec::new(),
            unlisted_env: Vec::new(),
            stdin: Vec::new(),
            time_limit: DEFAULT_TIME_LIMIT,
            silence_limit: None,
            output_limit: DEFAULT_OUTPUT_LIMIT,
            stand_ins: Vec::new(),
        }
    }

    /// A line for `sh -c`.
    pub fn shell(script: &str) -> Self {
        Self::new("sh").arg("-c").arg(script)
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().into());
        self
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        args.into_iter().fold(self, Self::arg)
    }

    pub fn dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.dir = Some(dir.into());
        self
    }

    /// A variable that is part of the line that the user agrees to, as any that a repository names must be.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// A variable of our own choosing, left out of the line: plumbing, input data or a secret.
    pub fn unlisted_env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.unlisted_env.push((name.as_ref().into(), Some(value.as_ref().into())));
        self
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = bytes.into();
        self
    }

    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// Stops the program once it has printed nothing for this long.
    pub fn silence_limit(mut self, limit: Duration) -> Self {
        self.silence_limit = Some(limit);
        self
    }

    /// Shows a temporary path as `label`, such as `$TMP`, so that a yes holds for the next run too.
    pub fn showing(mut self, path: &Path, label: &str) -> Self {
        self.stand_ins.push((path.to_string_lossy().into_owned(), label.to_owned()));
        self
    }

    /// The line with the folder in which it runs, which is part of what it means.
    pub(super) fn line_from(&self, repository: &Path) -> String {
        match self.dir.as_deref().map(|dir| dir.strip_prefix(repository).unwrap_or(dir)) {
            Some(dir) if !dir.as_os_str().is_empty() => format!("cd {} && {self}", self.word(dir.as_os_str())),
            _ => self.to_string(),
        }
    }

    /// Text that came from the program or goes to it, fit to be shown.
    pub(super) fn presentable(&self, text: &str) -> String {
        let text = self.stand_ins.iter().fold(text.to_owned(), |text, (path, label)| text.replace(path, label));
        redact_credentials(&text).into_owned()
    }

    fn word(&self, word: &OsStr) -> String {
        let word = word.to_string_lossy();
        let plain = |c: char| c.is_alphanumeric() || "-_./:=@%+,".contains(c);
        let shown = self.presentable(&word);
        if !word.is_empty() && word.chars().all(plain) { shown } else { format!("'{}'", shown.replace('\'', r"'\''")) }
    }
}

/// Its variables are of our own choosing, so they are left out of the line.
impl From<&std::process::Command> for Command {
    fn from(plain: &std::process::Command) -> Self {
        let mut command = Self::new(plain.get_program()).args(plain.get_args());
        command.dir = plain.get_current_dir().map(Into::into);
        command.unlisted_env = plain.get_envs().map(|(name, value)| (name.into(), value.map(Into::into))).collect();
        command
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, value) in &self.env {
            write!(f, "{}={} ", self.word(name), self.word(value))?;
        }
        f.write_str(&self.word(&self.program))?;
        self.args.iter().try_for_each(|arg| write!(f, " {}", self.word(arg)))
    }
}

/// Hides the `user:password@` of every web URL in `text`. Shell syntax is never hidden: it could be a command.
pub fn redact_credentials(text: &str) -> Cow<'_, str> {
    static USER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u:(https?|oci))://[^/ \t\r\n'"`$;|&<>()\\]+@"#).expect("the pattern is valid")
    });
    if text.contains('@') { USER.replace_all(text, "$1://***@") } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_splits_back_into_its_words() {
        let words = ["my tool", "it's", "", "$HOME", "--set=a.b=c", "a\nb"];
        let command = Command::new(words[0]).args(&words[1..]);
        assert_eq!(shlex::split(&command.to_string()).unwrap(), words);
    }

    #[test]
    fn the_line_is_stable_and_holds_no_secret() {
        let command = Command::new("helm")
            .args(["template", "/tmp/x1/chart", "https://me:hunter2@charts.example/a"])
            .env("MODE", "a b")
            .unlisted_env("TOKEN", "hunter2")
            .dir("/repo/apps")
            .showing(Path::new("/tmp/x1"), "$TMP");
        assert_eq!(
            command.line_from(Path::new("/repo")),
            "cd apps && MODE='a b' helm template $TMP/chart https://***@charts.example/a"
        );
    }

    #[test]
    fn shell_code_cannot_hide_as_a_password() {
        assert_eq!(redact_credentials("http://a;reboot;@b"), "http://a;reboot;@b");
    }
}
