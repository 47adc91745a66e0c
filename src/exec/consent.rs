//! Which commands the user has allowed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use etcetera::BaseStrategy;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use sha2::{Digest, Sha256};

use super::Command;
use crate::trace::{Code, Need, Problem, Result};

/// The user's yes to commands in one repository. Clones share their grants; the default allows nothing.
#[derive(Clone, Debug, Default)]
pub struct Consent {
    repository: PathBuf,
    allow_all: bool,
    /// Holds one file per grant, named by a hash of the repository and the line.
    records: Option<PathBuf>,
    granted: Arc<Mutex<FxHashSet<String>>>,
}

impl Consent {
    /// Allows nothing, and touches no stored record.
    pub fn none() -> Self {
        Self::default()
    }

    /// Allows everything with `allow_all`, which is `--allow-exec`; otherwise what was granted for `repository`.
    pub fn new(repository: &Path, allow_all: bool) -> Self {
        Self { allow_all, ..Self::stored_in(state_dir(), repository) }
    }

    fn stored_in(state: Option<PathBuf>, repository: &Path) -> Self {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        // Records that lie inside the repository could have come with it.
        let records = state.map(|dir| real(&dir.join("trust/v1"))).filter(|dir| !dir.starts_with(real(repository)));
        Self { repository: repository.to_owned(), records, ..Self::default() }
    }

    /// Succeeds if `command` may run.
    pub fn check(&self, command: &Command) -> Result<()> {
        self.check_line(&command.line_from(&self.repository))
    }

    /// Like [`Self::check`] for something that is not a command, such as a setting that reaches outside.
    pub fn check_line(&self, line: &str) -> Result<()> {
        if self.allow_all || self.granted.lock().contains(line) || self.record(line).is_some_and(|path| path.is_file())
        {
            return Ok(());
        }
        Err(Problem::error(Code::NeedsConsent, format!("this needs your consent: {line}"))
            .hint("pass --allow-exec, or allow it in the explorer, which remembers your answer for this repository")
            .needing(Need::Consent(line.to_owned())))
    }

    /// Allows the line of a [`Need::Consent`] from now on. On an error it still holds until overlens exits.
    pub fn grant(&self, line: &str) -> Result<()> {
        self.granted.lock().insert(line.to_owned());
        let (Some(dir), Some(path)) = (&self.records, self.record(line)) else { return Ok(()) };
        let record = serde_json::json!({ "repository": self.repository.to_string_lossy(), "command": line });
        fs::create_dir_all(dir).and_then(|()| fs::write(path, format!("{record:#}\n"))).map_err(|error| {
            Problem::warning(Code::ConsentNotSaved, format!("cannot remember the answer in {}: {error}", dir.display()))
                .hint("set OVERLENS_STATE_DIR to a folder that you can write to")
        })
    }

    fn record(&self, line: &str) -> Option<PathBuf> {
        let subject = [self.repository.as_os_str().as_encoded_bytes(), line.as_bytes()].join(&0);
        Some(self.records.as_ref()?.join(fingerprint(&subject) + ".json"))
    }
}

/// Where overlens keeps what it remembers between runs.
pub fn state_dir() -> Option<PathBuf> {
    if let Some(dir) = std::env::var_os("OVERLENS_STATE_DIR").filter(|dir| !dir.is_empty()) {
        return std::path::absolute(dir).ok();
    }
    let folders = etcetera::choose_base_strategy().ok()?;
    Some(folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("overlens"))
}

/// SHA-256, in hexadecimal.
pub fn fingerprint(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(consent: &Consent, command: &Command) -> String {
        match consent.check(command).unwrap_err().need.clone() {
            Some(Need::Consent(line)) => line,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_yes_is_remembered_for_one_command_in_one_repository() {
        let state = tempfile::tempdir().unwrap();
        let open = |repository: &str| Consent::stored_in(Some(state.path().into()), Path::new(repository));
        let command = Command::new("./gen.sh").dir("/repo/a");
        let line = asked(&open("/repo"), &command);
        assert_eq!(line, "cd a && ./gen.sh");
        open("/repo").grant(&line).unwrap();

        assert!(open("/repo").check(&command).is_ok());
        assert!(open("/repo").check(&command.clone().dir("/repo/b")).is_err());
        assert!(open("/repo").check(&command.clone().env("LD_PRELOAD", "x")).is_err());
        assert!(open("/other").check(&command.clone().dir("/other/a")).is_err());
        assert!(Consent::none().check(&command).is_err());
    }

    #[test]
    fn a_record_inside_the_repository_grants_nothing() {
        let temp = tempfile::tempdir().unwrap();
        let repository = temp.path().canonicalize().unwrap();
        let records = Some(repository.join("state/trust/v1"));
        Consent { repository: repository.clone(), records, ..Consent::none() }.grant("make").unwrap();
        assert!(Consent::stored_in(Some(repository.join("state")), &repository).check_line("make").is_err());
    }
}
