//! Running a command within its limits.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::Command;
use super::group::Group;
use crate::trace::{Code, Problem, Result, display_path, escape_controls};

const POLL: Duration = Duration::from_millis(10);
/// How long a pipe may stay open after the group has ended, held by a daemon that left it.
const LINGER: Duration = Duration::from_millis(500);
const STDERR_BYTES_KEPT: usize = 64 << 10;
const STDERR_LINES_SHOWN: usize = 20;
/// On Windows, credential helpers and tools from npm are often batch files.
const PROGRAM_ENDINGS: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ".bat", ""] } else { &[""] };

/// What a program printed.
#[derive(Debug, Default)]
pub struct Output {
    pub stdout: Vec<u8>,
}

enum Chunk {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
}

#[derive(Default)]
struct Printed {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Printed {
    fn add(&mut self, chunk: Chunk) {
        match chunk {
            Chunk::Stdout(bytes) => self.stdout.extend(bytes),
            Chunk::Stderr(bytes) => {
                self.stderr.extend(bytes);
                self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_BYTES_KEPT));
            }
        }
    }
}

impl Command {
    /// Runs the program to its end. Failure is a problem whose hints are the program's stderr.
    /// Consent is the caller's business: see [`super::Consent::check`].
    pub fn run(&self) -> Result<Output> {
        self.run_until(&|| false)
    }

    /// Like [`Self::run`], but gives up with the code `cancelled` as soon as `cancelled` says so.
    pub fn run_until(&self, cancelled: &dyn Fn() -> bool) -> Result<Output> {
        self.run_reporting(cancelled, &|_| {})
    }

    /// Like [`Self::run_until`], and passes on the newest line of stderr whenever there is one.
    pub fn run_reporting(&self, cancelled: &dyn Fn() -> bool, report: &dyn Fn(&str)) -> Result<Output> {
        let (mut group, chunks) = self.start()?;
        let mut printed = Printed::default();
        let ending = self.supervise(&mut group, &chunks, &mut printed, cancelled, report);
        drop(group);
        let deadline = Instant::now() + LINGER;
        while let (true, Ok(chunk)) = (printed.stdout.len() <= self.output_limit, chunks.recv_deadline(deadline)) {
            printed.add(chunk);
        }

        let problem = match ending {
            Ok(_) if printed.stdout.len() > self.output_limit => self.printed_too_much(),
            Ok(status) if status.success() => return Ok(Output { stdout: printed.stdout }),
            Ok(status) => Problem::error(Code::CommandFailed, format!("`{self}` failed ({status})")),
            Err(problem) => problem,
        };
        Err(problem.hints(last_lines(&self.presentable(&String::from_utf8_lossy(&printed.stderr)))))
    }

    fn start(&self) -> Result<(Group, Receiver<Chunk>)> {
        if let Some(dir) = self.dir.as_deref().filter(|dir| !dir.is_dir()) {
            let message = format!("cannot run `{self}`: {} is not a folder on disk", display_path(dir));
            return Err(Problem::error(Code::CommandFailed, message));
        }
        let started = Group::start(&self.locate()?, |process| {
            process.args(&self.args).envs(self.env.iter().cloned());
            for (name, value) in &self.unlisted_env {
                match value {
                    Some(value) => process.env(name, value),
                    None => process.env_remove(name),
                };
            }
            if let Some(dir) = &self.dir {
                process.current_dir(dir);
            }
            process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        });
        let mut group =
            started.map_err(|error| Problem::error(Code::CommandFailed, format!("cannot run `{self}`: {error}")))?;

        if let Some(mut pipe) = group.child.stdin.take().filter(|_| !self.stdin.is_empty()) {
            let bytes = self.stdin.clone();
            // A program may well exit without reading its input.
            thread::spawn(move || drop(pipe.write_all(&bytes)));
        }
        let (sender, chunks) = crossbeam_channel::bounded(64);
        forward(group.child.stdout.take(), sender.clone(), Chunk::Stdout);
        forward(group.child.stderr.take(), sender, Chunk::Stderr);
        Ok((group, chunks))
    }

    fn supervise(
        &self,
        group: &mut Group,
        chunks: &Receiver<Chunk>,
        printed: &mut Printed,
        cancelled: &dyn Fn() -> bool,
        report: &dyn Fn(&str),
    ) -> Result<ExitStatus> {
        let started = Instant::now();
        let mut last_heard = started;
        let mut pause = POLL / 100;
        loop {
            match chunks.recv_timeout(POLL) {
                Ok(chunk) => {
                    last_heard = Instant::now();
                    if let Chunk::Stderr(bytes) = &chunk {
                        let text = self.presentable(&String::from_utf8_lossy(bytes));
                        text.rsplit(['\r', '\n']).find(|line| !line.is_empty()).inspect(|line| report(line));
                    }
                    printed.add(chunk);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    thread::sleep(pause);
                    pause = POLL.min(pause * 2);
                }
            }
            let timeout = |what: String| Err(Problem::error(Code::CommandTimeout, format!("`{self}` {what}")));
            match group.child.try_wait() {
                Ok(Some(status)) => return Ok(status),
                Err(error) => return Err(Problem::error(Code::CommandFailed, format!("lost `{self}`: {error}"))),
                Ok(None) if cancelled() => {
                    return Err(Problem::error(Code::Cancelled, format!("`{self}` was cancelled")));
                }
                Ok(None) if printed.stdout.len() > self.output_limit => return Err(self.printed_too_much()),
                Ok(None) if started.elapsed() > self.time_limit => {
                    return timeout(format!("was stopped at its time limit of {:?}", self.time_limit));
                }
                Ok(None) => {}
            }
            if let Some(limit) = self.silence_limit.filter(|limit| last_heard.elapsed() > *limit) {
                return timeout(format!("was stopped after {limit:?} without progress"));
            }
        }
    }

    fn printed_too_much(&self) -> Problem {
        let limit = match self.output_limit {
            bytes if bytes >= 1 << 20 => format!("{} MB", bytes >> 20),
            bytes => format!("{bytes} bytes"),
        };
        Problem::error(Code::Limit, format!("`{self}` printed more than its limit of {limit}"))
    }

    /// The program's absolute path. Relative entries of PATH are skipped: they would name the repository's files.
    fn locate(&self) -> Result<PathBuf> {
        let program = Path::new(&self.program);
        let name = program.display();
        if program.components().count() > 1 {
            let path = self.dir.as_deref().unwrap_or(Path::new("")).join(program);
            return match std::path::absolute(path) {
                Ok(path) if is_executable(&path) => Ok(path),
                Ok(path) if path.is_file() => {
                    Err(Problem::error(Code::ProgramMissing, format!("{name} is not executable"))
                        .hint(format!("run `chmod +x {}`", display_path(&path))))
                }
                _ => Err(Problem::error(Code::ProgramMissing, format!("the program {name} does not exist"))),
            };
        }
        let own_path = self.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, value)| value.clone());
        let search = own_path.or_else(|| std::env::var_os("PATH")).unwrap_or_default();
        let file = |ending: &&str| std::ffi::OsString::from_iter([self.program.as_os_str(), ending.as_ref()]);
        let mut candidates = std::env::split_paths(&search)
            .flat_map(|dir| PROGRAM_ENDINGS.iter().map(move |ending| dir.join(file(ending))));
        candidates.find(|path| path.is_absolute() && is_executable(path)).ok_or_else(|| {
            Problem::error(Code::ProgramMissing, format!("`{name}` is not installed, or not on PATH"))
                .hint(format!("install {name} and try again"))
        })
    }
}

fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    return path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
    #[cfg(not(unix))]
    path.is_file()
}

fn forward(pipe: Option<impl Read + Send + 'static>, sender: Sender<Chunk>, wrap: fn(Vec<u8>) -> Chunk) {
    let Some(mut pipe) = pipe else { return };
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match pipe.read(&mut buffer) {
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                Ok(count @ 1..) if sender.send(wrap(buffer[..count].to_vec())).is_ok() => {}
                _ => return,
            }
        }
    });
}

/// The end of stderr, each line as a terminal would have left it.
fn last_lines(stderr: &str) -> Vec<String> {
    let lines = stderr.lines().filter_map(|line| line.rsplit('\r').find(|part| !part.trim().is_empty()));
    let mut lines: Vec<_> =
        lines.map(|line| format!("stderr: {}", escape_controls(&line.trim_end().replace('\t', "  ")))).collect();
    lines.split_off(lines.len().saturating_sub(STDERR_LINES_SHOWN))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn input_larger_than_a_pipe_comes_back_whole() {
        let input = vec![b'x'; 1 << 20];
        assert!(Command::new("cat").stdin(input.clone()).run().unwrap().stdout == input);
    }

    #[test]
    fn a_failure_shows_stderr_as_text() {
        let problem = Command::shell(r"printf 'bad \033[2J\n' >&2; exit 3").run().unwrap_err();
        assert_eq!(
            (problem.code.name(), problem.hints.as_slice()),
            ("command-failed", &[r"stderr: bad \u{1b}[2J".into()][..])
        );
        assert!(problem.message.contains("exit status: 3"), "{problem}");
    }

    #[test]
    fn a_missing_program_is_named() {
        let problem = Command::new("no-such-program").run().unwrap_err();
        assert_eq!(problem.message, "`no-such-program` is not installed, or not on PATH");
    }

    #[test]
    fn limits_and_cancellation_stop_a_program() {
        let brief = Duration::from_millis(30);
        let sleep = Command::new("sleep").arg("600");
        assert_eq!(sleep.clone().time_limit(brief).run().unwrap_err().code, Code::CommandTimeout);
        assert_eq!(sleep.clone().silence_limit(brief).run().unwrap_err().code, Code::CommandTimeout);
        assert_eq!(sleep.run_until(&|| true).unwrap_err().code, Code::Cancelled);
        let mut endless = Command::new("yes");
        endless.output_limit = 1000;
        assert_eq!(endless.run().unwrap_err().code, Code::Limit);
    }

    #[test]
    fn a_background_process_ends_with_the_command() {
        let temp = tempfile::tempdir().unwrap();
        let script = "mkfifo pipe; (exec 3<>pipe; : >ready; exec sleep 600) & until [ -e ready ]; do :; done";
        Command::shell(script).dir(temp.path()).run().unwrap();
        // Opening for writing, without waiting, works only while the sleeper holds the other end.
        let flags = rustix::fs::OFlags::WRONLY | rustix::fs::OFlags::NONBLOCK;
        let held = || rustix::fs::open(temp.path().join("pipe"), flags, rustix::fs::Mode::empty()).is_ok();
        assert!((0..3000).any(|_| !held() || (thread::sleep(POLL), false).1));
    }
}
