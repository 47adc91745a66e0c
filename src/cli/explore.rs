//! `overlens [DIR]`.

use std::io::IsTerminal;

use super::flags::RenderFlags;
use super::report::{Exit, Failure, Outcome};
use crate::trace::{Code, Problem};
use crate::tui::{self, Ending, Opening, Preferences};
use crate::workspace::Options;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A folder or other target to select, or - for manifests on standard input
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
    args.flags.explore(&args.target, preferences, Opening::default())?.conclude();
    Ok(Exit::Fine)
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
        // Huge pages speed up a command that soon ends. The explorer's threads would each keep theirs half empty.
        #[cfg(target_os = "linux")]
        let _best_effort = rustix::thread::disable_transparent_huge_pages(true);
        let (session, start) = self.render.open(target)?;
        let opening = Opening { dir: start.path.clone(), ..opening };
        tui::run(session, Options { start, poll: self.poll }, preferences, opening)
            .map_err(|error| Problem::error(Code::Terminal, format!("cannot use the terminal: {error}")))
    }
}
