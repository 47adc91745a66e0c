//! Keeping the evaluator where it can be stopped.
//!
//! jrsonnet has no way to be interrupted, and a program can make it overflow its stack or exhaust memory, which ends
//! the whole process. So overlens runs it in a copy of itself. A program that embeds the library has no such copy, and
//! gets a thread.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::protocol::{ToHost, ToWorker};
use super::worker;
use crate::trace::{Code, Problem, Result};

const WORKER_ARGUMENT: &str = "--jsonnet-worker";
const STACK_BYTES: usize = 64 << 20;
const MEMORY_BYTES: u64 = 900 << 20;

static CAN_COPY_ITSELF: AtomicBool = AtomicBool::new(false);

/// The binary calls this first. If this process was started to evaluate, it does, and the binary must exit.
pub fn serve_jsonnet() -> Option<ExitCode> {
    CAN_COPY_ITSELF.store(true, Ordering::Relaxed);
    std::env::args_os().nth(1).filter(|argument| argument == WORKER_ARGUMENT)?;
    #[cfg(unix)]
    for (resource, limit) in [(rustix::process::Resource::Data, MEMORY_BYTES), (rustix::process::Resource::Core, 0)] {
        // It fails only where a lower limit is in force already.
        let _ = rustix::process::setrlimit(
            resource,
            rustix::process::Rlimit { current: Some(limit), maximum: Some(limit) },
        );
    }
    let Ok(Evaluator { to_worker, from_worker, .. }) = &Evaluator::on_thread() else { return Some(ExitCode::FAILURE) };
    let to_worker = to_worker.clone();
    // However the host ends, its pipe closes, and so this process never outlives it.
    thread::spawn(move || {
        receive(io::stdin(), &to_worker);
        std::process::exit(0);
    });
    transmit(from_worker, io::stdout());
    Some(ExitCode::SUCCESS)
}

/// A running evaluator. Dropping it ends it, unless it is on a thread.
pub struct Evaluator {
    pub to_worker: Sender<ToWorker>,
    pub from_worker: Receiver<ToHost>,
    child: Option<Child>,
}

impl Evaluator {
    pub fn start() -> Result<Self> {
        let started = if CAN_COPY_ITSELF.load(Ordering::Relaxed) { Self::in_process() } else { Self::on_thread() };
        started.map_err(|error| Problem::error(Code::Jsonnet, format!("cannot start the jsonnet evaluator: {error}")))
    }

    fn on_thread() -> io::Result<Self> {
        let ((to_worker, from_host), (to_host, from_worker)) = (bounded(1), bounded(1));
        thread::Builder::new()
            .name("jsonnet".into())
            .stack_size(STACK_BYTES)
            .spawn(|| worker::run(to_host, from_host))?;
        Ok(Self { to_worker, from_worker, child: None })
    }

    fn in_process() -> io::Result<Self> {
        // This path still leads to the running program after an upgrade has replaced its file.
        let own = std::path::Path::new("/proc/self/exe");
        let mut child = Command::new(if own.exists() { own.to_owned() } else { std::env::current_exe()? })
            .arg(WORKER_ARGUMENT)
            // The allocator's first reservation would otherwise use up the memory limit.
            .env("MIMALLOC_ARENA_RESERVE", "32MiB")
            .env("RAYON_NUM_THREADS", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let ((to_worker, outgoing), (incoming, from_worker)) = (bounded(1), bounded(1));
        if let (Some(stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) {
            thread::spawn(move || transmit(&outgoing, stdin));
            thread::spawn(move || receive(stdout, &incoming));
        }
        Ok(Self { to_worker, from_worker, child: Some(child) })
    }

    /// Why it ended without a result.
    pub fn cause_of_death(&mut self) -> Problem {
        let mut last_words = String::new();
        if let Some(child) = &mut self.child {
            let _ = child.kill();
            let _ = child.stderr.take().map(|stderr| stderr.take(4096).read_to_string(&mut last_words));
        }
        if ["memory allocation", "capacity overflow", "mmap", "allocate"].iter().any(|sign| last_words.contains(sign)) {
            Problem::error(Code::Limit, format!("the evaluation needs over {} MB of memory", MEMORY_BYTES >> 20))
                .hint("look for a range, a repetition or a recursion that does not end")
        } else if last_words.contains("panicked") {
            Problem::error(Code::Jsonnet, "the evaluator failed")
                .hints(last_words.lines().skip_while(|line| !line.contains("panicked")).nth(1).map(String::from))
        } else {
            Problem::error(Code::JsonnetRecursion, "the evaluation recursed until it ran out of stack")
                .hint("look for a field or an object that is defined by way of itself")
        }
    }
}

impl Drop for Evaluator {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            // Both fail only when it is gone already.
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// Writes a line of JSON per message, until either side closes.
fn transmit(messages: &Receiver<impl Serialize>, pipe: impl Write) {
    let mut pipe = BufWriter::with_capacity(1 << 16, pipe);
    let _closed: io::Result<()> = messages.iter().try_for_each(|message| {
        serde_json::to_writer(&mut pipe, &message)?;
        pipe.write_all(b"\n").and_then(|()| pipe.flush())
    });
}

fn receive<T: DeserializeOwned>(pipe: impl Read, messages: &Sender<T>) {
    let lines = BufReader::with_capacity(1 << 16, pipe).lines();
    let _closed =
        lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()).try_for_each(|message| messages.send(message));
}
