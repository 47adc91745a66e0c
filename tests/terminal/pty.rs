//! A program in a pseudo-terminal. Tests wait for what it shows, never for time to pass.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, ExitStatus, PtyPair, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

use crate::common::Repo;

pub const OVERLENS: &str = env!("CARGO_BIN_EXE_overlens");
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Terminal {
    pty: PtyPair,
    child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    chunks: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    /// The line discipline before the program started.
    modes: String,
    pub written: Vec<u8>,
}

fn size(columns: u16, rows: u16) -> PtySize {
    PtySize { rows, cols: columns, ..PtySize::default() }
}

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap()
}

impl Terminal {
    pub fn start(repo: &Repo, command: &[&str], environment: &[(&str, &str)]) -> Self {
        let pty = native_pty_system().openpty(size(160, 38)).unwrap();
        let modes = format!("{:?}", pty.master.get_termios());
        let mut builder = CommandBuilder::from_argv(command.iter().map(Into::into).collect());
        builder.cwd(&repo.root);
        builder.env_clear();
        repo.environment().into_iter().for_each(|(name, value)| builder.env(name, value));
        let usual = [("TERM", "xterm-256color"), ("COLORTERM", "truecolor")];
        usual.iter().chain(environment).for_each(|(name, value)| builder.env(name, value));
        let child = pty.slave.spawn_command(builder).unwrap();

        let (mut reader, (sender, chunks)) = (pty.master.try_clone_reader().unwrap(), channel());
        std::thread::spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            while reader
                .read(&mut chunk)
                .is_ok_and(|length| length > 0 && sender.send(chunk[..length].to_vec()).is_ok())
            {}
        });
        let keys = pty.master.take_writer().unwrap();
        Self {
            pty,
            child,
            keys,
            chunks,
            parser: vt100::Parser::new(cells(38), cells(160), 0),
            modes,
            written: Vec::new(),
        }
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    /// Runs of spaces count as one.
    pub fn shows(&self, text: &str) -> bool {
        self.screen().contents().split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").contains(text)
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.parser.screen_mut().set_size(cells(rows), cells(columns));
        self.pty.master.resize(size(columns, rows)).unwrap();
        self
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.child.process_id().unwrap() as i32).unwrap(), signal).unwrap();
    }

    fn take_output(&mut self, patience: Duration) -> bool {
        let Ok(chunk) = self.chunks.recv_timeout(patience) else { return false };
        self.parser.process(&chunk);
        self.written.extend(chunk);
        true
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, test: impl Fn(&Self) -> bool) -> &mut Self {
        while !test(self) {
            assert!(self.take_output(PATIENCE), "still waiting for {what}:\n{}", self.screen().contents());
        }
        self
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |terminal| terminal.shows(text))
    }

    #[track_caller]
    pub fn wait_for_no(&mut self, text: &str) -> &mut Self {
        self.wait_until(&format!("{text} to go"), |terminal| !terminal.shows(text))
    }

    /// For a picture, which should not catch a frame half drawn.
    pub fn rest(&mut self) {
        while self.take_output(Duration::from_millis(500)) {}
    }

    /// Waits until the terminal is as a shell expects to find it.
    #[track_caller]
    pub fn wait_until_restored(&mut self) -> &mut Self {
        self.wait_until("the normal screen", |terminal| {
            let screen = terminal.screen();
            let is_listening =
                screen.bracketed_paste() || screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
            !screen.alternate_screen() && !screen.hide_cursor() && !is_listening
        })
    }

    pub fn has_its_first_modes(&self) -> bool {
        format!("{:?}", self.pty.master.get_termios()) == self.modes
    }

    /// Waits for the program to end, which must leave the terminal as it found it.
    #[track_caller]
    pub fn finish(&mut self) -> ExitStatus {
        let status = self.wait_until_restored().child.wait().unwrap();
        assert!(self.has_its_first_modes());
        status
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
        }
    }
}
