//! A scratch repository, and the binary run in it with a clean environment.

// Each test file uses its own part of this.
#![allow(dead_code)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Repo {
    scratch: tempfile::TempDir,
    pub root: PathBuf,
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Repo {
    /// A whole tree in one string: a line `#: PATH` starts each file.
    pub fn new(fixture: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("repo");
        fs::create_dir(&root).unwrap();
        let repo = Self { scratch, root };
        for part in format!("\n{fixture}").replace("\n#: ", "\n\0").split('\0').skip(1) {
            let (name, body) = part.split_once('\n').unwrap_or((part, ""));
            repo.write(name, body);
        }
        repo
    }

    /// A copy of a folder of `examples/`.
    pub fn example(name: &str) -> Self {
        let (repo, from) = (Self::new(""), Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name));
        for entry in ignore::WalkBuilder::new(&from).standard_filters(false).build().map(Result::unwrap) {
            if entry.path().is_file() {
                let to = repo.root.join(entry.path().strip_prefix(&from).unwrap());
                fs::create_dir_all(to.parent().unwrap()).unwrap();
                fs::copy(entry.path(), to).unwrap();
            }
        }
        repo
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    #[cfg(unix)]
    pub fn write_program(&self, name: &str, script: &str) {
        use std::os::unix::fs::PermissionsExt;
        self.write(name, script);
        fs::set_permissions(self.root.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    /// Replaces the first `old` in a file.
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} does not hold {old}");
        self.write(name, text.replacen(old, new, 1));
    }

    /// The home folder of the programs run here, which lies outside the repository.
    pub fn home(&self) -> PathBuf {
        self.scratch.path().join("home")
    }

    /// Everything that a program run here finds in its environment.
    pub fn environment(&self) -> Vec<(&'static str, PathBuf)> {
        let home = self.home();
        fs::create_dir_all(&home).unwrap();
        vec![
            ("PATH", std::env::var_os("PATH").unwrap_or_default().into()),
            ("OVERLENS_STATE_DIR", home.join("state")),
            ("OVERLENS_CACHE_DIR", home.join("cache")),
            ("OVERLENS_CONFIG_DIR", home.join("config")),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("HOME", home),
        ]
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(self.environment());
        command
    }

    pub fn overlens(&self) -> Command {
        self.command(env!("CARGO_BIN_EXE_overlens"))
    }

    /// Runs overlens with arguments split as a shell would split them.
    pub fn run(&self, arguments: &str) -> Run {
        Run::of(self.overlens().args(shlex::split(arguments).unwrap()))
    }

    pub fn git(&self, arguments: &str) -> String {
        let identity =
            ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "init.defaultBranch=main"];
        Run::of(self.command("git").args(identity).args(shlex::split(arguments).unwrap())).success()
    }

    /// Commits everything, making this a git repository first if need be.
    pub fn commit(&self) {
        for step in ["init -q", "add -A", "commit -q --allow-empty -m state"] {
            self.git(step);
        }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Standard output, of a run that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.success()).unwrap()
    }

    /// Standard error, of a run that must have exited 1 and printed no result.
    #[track_caller]
    pub fn refusal(self) -> String {
        assert_eq!((self.code, self.stdout.as_str()), (Some(1), ""), "{}", self.stderr);
        self.stderr
    }
}
