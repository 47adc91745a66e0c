//! The loop: drain events, update the state, draw once, sleep.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use crossterm::event::{self, Event as Input};

use super::app::{App, Effect, Opening};
use super::background::Waker;
use super::terminal::Terminal;
use super::{Preferences, editor};
use crate::render::Session;
use crate::workspace::{Options, Workspace};

/// How often background progress alone may redraw the screen.
const PROGRESS_PAUSE: Duration = Duration::from_millis(25);

enum Event {
    Input(io::Result<Vec<Input>>),
    /// The workspace or a pane's background work has news.
    News,
    #[cfg(unix)]
    Continued,
    #[cfg(unix)]
    Terminated(i32),
}

/// The signal that ended the explorer, if one did.
#[must_use]
pub struct Ending(Option<i32>);

impl Ending {
    /// Dies of that signal, as a shell expects. Call it when all is tidied up.
    pub fn conclude(self) {
        if let Some(signal) = self.0 {
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    }
}

/// Shows the explorer until the user quits or a signal ends it.
pub fn run(session: Session, options: Options, preferences: Preferences, opening: Opening) -> io::Result<Ending> {
    let (events, queue) = unbounded();
    let lent = Arc::new(AtomicBool::new(false));
    #[cfg(unix)]
    forward_signals(events.clone(), lent.clone())?;
    let mut terminal = Terminal::open(preferences.mouse)?;

    let news = events.clone();
    let waker = Waker::new(move || drop(news.send(Event::News)));
    let wake = waker.clone();
    let workspace = Workspace::open(Arc::new(session), options, move || wake.wake());
    let mut app = App::new(workspace, preferences, opening, waker);
    let read_on = forward_input(events);

    let mut typed = VecDeque::new();
    loop {
        app.update();
        while let Some(input) = typed.pop_front_if(|_| app.is_ready_for_input() && !app.needs_frame()) {
            if let Some(effect) = app.handle(input) {
                lent.store(true, Ordering::SeqCst);
                let goes_on = perform(effect, &mut app, &mut terminal)?;
                lent.store(false, Ordering::SeqCst);
                if !goes_on {
                    app.leave();
                    return Ok(Ending(None));
                }
            }
            if typed.is_empty() {
                let _ = read_on.send(());
            }
        }
        terminal.draw(|frame| app.draw(frame))?;

        let has_work = !typed.is_empty() && app.is_ready_for_input();
        for event in if has_work { queue.try_iter().collect() } else { wait(&queue, app.is_catching_up()) } {
            match event {
                Event::Input(inputs) => typed.extend(inputs?),
                Event::News => {}
                #[cfg(unix)]
                Event::Continued => terminal.take()?,
                #[cfg(unix)]
                Event::Terminated(signal) => {
                    app.leave();
                    return Ok(Ending(Some(signal)));
                }
            }
        }
    }
}

/// Sleeps until there is an event, and returns all that there are.
fn wait(queue: &Receiver<Event>, is_catching_up: bool) -> Vec<Event> {
    let mut events = Vec::from_iter(queue.recv());
    // Thousands of renders finish each second, and a frame for each would only slow them down.
    let deadline = Instant::now() + PROGRESS_PAUSE;
    while is_catching_up && matches!(events.last(), Some(Event::News)) {
        let Ok(event) = queue.recv_deadline(deadline) else { break };
        events.push(event);
    }
    events.extend(queue.try_iter());
    events
}

/// Returns whether the explorer goes on.
fn perform(effect: Effect, app: &mut App, terminal: &mut Terminal) -> io::Result<bool> {
    match effect {
        Effect::Quit => return Ok(false),
        Effect::Copy(text) => terminal.copy(&text)?,
        Effect::Mouse(on) => terminal.set_mouse(on)?,
        Effect::Redraw => terminal.take()?,
        Effect::Suspend => terminal.lend(suspend)??,
        Effect::Edit(place) => {
            let outcome = terminal.lend(|| editor::open(place))?;
            app.back_from_editor(outcome);
        }
    }
    Ok(true)
}

/// Reads what has been typed, then waits to be told to read on. So it is never reading while an editor is.
fn forward_input(events: Sender<Event>) -> Sender<()> {
    let (read_on, permission) = bounded(1);
    let read = || {
        let mut inputs = vec![event::read()?];
        // With no time at all, crossterm does not look.
        while event::poll(Duration::from_micros(100))? {
            inputs.push(event::read()?);
        }
        Ok(inputs)
    };
    std::thread::spawn(move || while events.send(Event::Input(read())).is_ok() && permission.recv().is_ok() {});
    read_on
}

#[cfg(unix)]
fn forward_signals(events: Sender<Event>, lent: Arc<AtomicBool>) -> io::Result<()> {
    use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    std::thread::spawn(move || {
        for signal in &mut signals {
            let event = match signal {
                SIGCONT => Event::Continued,
                // Ctrl-C in an editor is meant for the editor.
                SIGINT | SIGQUIT if lent.load(Ordering::SeqCst) => continue,
                _ => Event::Terminated(signal),
            };
            let _ = events.send(event);
        }
    });
    Ok(())
}

/// Stops the whole job, as the terminal would, so that a pipe into `overlens -` stops too.
fn suspend() -> io::Result<()> {
    #[cfg(unix)]
    rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
    Ok(())
}
