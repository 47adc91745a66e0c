//! Owning the terminal, lending it out, and giving it back whatever happens.

use std::io::{self, BufWriter, Stdout, Write};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;

use crate::workspace::is_render_thread;

/// Whether the terminal is in our modes. A panic hook has no other way to know.
static TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Terminal {
    screen: ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    mouse: bool,
}

impl Terminal {
    pub fn open(mouse: bool) -> io::Result<Self> {
        restore_on_panic();
        let out = BufWriter::with_capacity(1 << 16, io::stdout());
        let mut terminal = Self { screen: ratatui::Terminal::new(CrosstermBackend::new(out))?, mouse };
        terminal.take()?;
        Ok(terminal)
    }

    /// Enters our modes, and has the next frame drawn in full.
    pub fn take(&mut self) -> io::Result<()> {
        if TAKEN.swap(true, Ordering::SeqCst) {
            // After a stop that we never saw, the shell has its own modes, while crossterm believes in ours.
            disable_raw_mode()?;
        }
        enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        self.set_mouse(self.mouse)?;
        // Unlike `clear`, this does not ask the terminal where its cursor is, and so never waits for an answer.
        let size = self.screen.size()?;
        self.screen.resize(size.into())
    }

    pub fn set_mouse(&mut self, on: bool) -> io::Result<()> {
        self.mouse = on;
        match on {
            true if cfg!(windows) => execute!(io::stdout(), crossterm::event::EnableMouseCapture),
            // Buttons and the wheel only: crossterm's own command would wake us at every move of the pointer.
            true => send("\x1b[?1000h\x1b[?1006h"),
            false => execute!(io::stdout(), DisableMouseCapture),
        }
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.screen.draw(paint).map(drop)
    }

    /// OSC 52, which reaches the user's own clipboard through SSH too.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        send(&format!("\x1b]52;c;{}\x07", base64::engine::general_purpose::STANDARD.encode(text)))
    }

    /// Runs `borrower` with the terminal as the shell left it.
    pub fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        restore();
        let result = borrower();
        self.take().map(|()| result)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

fn send(sequence: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(sequence.as_bytes())?;
    out.flush()
}

fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        // If the terminal has gone, there is nobody left to tell.
        let _ = execute!(io::stdout(), DisableMouseCapture, DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
        let _ = disable_raw_mode();
    }
}

/// A panic on the thread that draws ends the explorer, so its message needs the normal screen. One on any other
/// thread is caught and shown as a problem.
fn restore_on_panic() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = std::panic::take_hook();
        let drawing = std::thread::current().id();
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().id() == drawing {
                restore();
            }
            if !TAKEN.load(Ordering::SeqCst) && !is_render_thread() {
                print(panic);
            }
        }));
    });
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::*;

    /// The test runs itself again in a pseudo-terminal, where it does the panicking.
    #[test]
    fn a_panic_gives_the_terminal_back_before_its_message() {
        if std::env::var_os("PANIC_HERE").is_some() {
            let _terminal = Terminal::open(true).unwrap();
            panic!("on purpose");
        }
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let modes = pty.master.get_termios();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "a_panic_gives_the_terminal_back_before_its_message"]);
        command.env("PANIC_HERE", "1");
        command.env("RUST_BACKTRACE", "0");
        let mut child = pty.slave.spawn_command(command).unwrap();
        let mut reader = pty.master.try_clone_reader().unwrap();
        let mut output = String::new();
        let mut chunk = [0; 512];
        while !output.contains("test result") {
            let length = reader.read(&mut chunk).unwrap();
            output += &String::from_utf8_lossy(&chunk[..length]);
        }
        assert!(!child.wait().unwrap().success());
        let at = |text| output.find(text).unwrap();
        assert!(at("\x1b[?1049h") < at("\x1b[?1049l") && at("\x1b[?1049l") < at("on purpose"));
        assert_eq!(pty.master.get_termios(), modes);
    }
}
