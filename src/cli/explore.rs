//! `overlens [DIR]` and `overlens FILE:LINE`.

use std::io::IsTerminal;
use std::path::Path;

use super::flags::{RenderFlags, parse_file};
use super::report::{Exit, Failure, Outcome};
use crate::render::{Session, Target};
use crate::trace::{Code, Problem};
use crate::tui::{self, Bookmark, Ending, Opening, Preferences};
use crate::workspace::Options;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A folder or other target to select, FILE:LINE for what that line decides, or - for manifests on standard input
    #[arg(default_value = ".", value_name = "DIR")]
    target: String,
    #[command(flatten)]
    flags: ExplorerFlags,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct ExplorerFlags {
    /// dark, light, high-contrast, terminal, mono, or one of your own
    #[arg(long, value_name = "NAME")]
    theme: Option<String>,
    /// Leave the mouse to the terminal
    #[arg(long)]
    no_mouse: bool,
    /// Look for changes on a timer, where the system does not report them
    #[arg(long)]
    poll: bool,
    #[command(flatten)]
    render: RenderFlags,
}

pub fn run(args: Args) -> Outcome {
    let preferences = args.flags.preferences()?;
    if args.target == "-" && std::io::stdin().is_terminal() {
        return Err(Failure::Usage("- reads manifests from a pipe, as in `helm template . | overlens -`".into()));
    }
    let source = names_a_line(&args.target).then(|| parse_file(&args.target)).transpose()?;
    let (session, start) = match source {
        Some(place) => {
            let (session, _) = args.flags.render.open_target(Target::at(place.file.path()))?;
            let top = Target::at(&session.root);
            (session, top)
        }
        None => args.flags.render.open(&args.target)?,
    };
    let opening = Opening { source, bookmark: Bookmark::of(&session.root), ..Opening::default() };
    args.flags.run(session, start, preferences, opening)?.conclude();
    Ok(Exit::Fine)
}

/// Whether it is a file with a line after it, and perhaps a column.
fn names_a_line(text: &str) -> bool {
    let before_number = |text: &str| {
        text.rsplit_once(':').filter(|(_, end)| end.parse::<u32>().is_ok()).map(|(start, _)| start.to_owned())
    };
    let mut names = std::iter::successors(before_number(text), |name| before_number(name));
    !Path::new(text).exists() && names.any(|name| Path::new(&name).is_file())
}

impl ExplorerFlags {
    /// Fails where the explorer cannot open: with no terminal, or with a mistake in the user's settings.
    pub fn preferences(&self) -> Result<Preferences, Failure> {
        if !std::io::stdout().is_terminal() || std::env::var_os("TERM").is_some_and(|name| name == "dumb") {
            return Err(Failure::Usage(
                "the explorer needs a terminal\n  \
                 hint: for scripts there are `overlens build`, `tree`, `why`, `vars`, `diff` and `check`; see --help"
                    .into(),
            ));
        }
        let mut preferences = Preferences::load(self.theme.as_deref())?;
        preferences.mouse &= !self.no_mouse;
        preferences.reveal = self.render.reveal;
        Ok(preferences)
    }

    pub fn explore(&self, target: &str, preferences: Preferences, opening: Opening) -> Result<Ending, Problem> {
        let (session, start) = self.render.open(target)?;
        self.run(session, start, preferences, opening)
    }

    fn run(
        &self,
        session: Session,
        start: Target,
        preferences: Preferences,
        opening: Opening,
    ) -> Result<Ending, Problem> {
        // Huge pages speed up a command that soon ends. The explorer's threads would each keep theirs half empty.
        #[cfg(target_os = "linux")]
        let _best_effort = rustix::thread::disable_transparent_huge_pages(true);
        // Otherwise the allocator gives memory back only in whole huge pages.
        mimalloc::option_set_enabled(mimalloc::sys::mi_option_allow_thp, false);
        let opening = Opening { dir: start.path.clone(), ..opening };
        tui::run(session, Options { start, poll: self.poll }, preferences, opening)
            .map_err(|error| Problem::error(Code::Terminal, format!("cannot use the terminal: {error}")))
    }
}
