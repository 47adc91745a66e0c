//! The command line: a file per command.

mod across;
mod annotations;
mod build;
mod check;
mod demo;
mod diff;
mod explore;
mod fetch;
mod flags;
mod helm_flags;
mod output;
mod report;
mod threads;
mod tree;
mod vars;
mod why;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use report::{Exit, Outcome};

/// Explore rendered Kubernetes overlays: what they render, why each field has its value, and what an edit changes.
///
/// With no command, overlens opens the explorer on the repository around DIR.
#[derive(Parser)]
#[command(
    name = "overlens",
    version,
    disable_version_flag = true,
    args_override_self = true,
    args_conflicts_with_subcommands = true,
    max_term_width = 110
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    explore: explore::Args,
    /// Print version
    // Not -V, which is kubecfg's flag for an external variable.
    #[arg(long, action = clap::ArgAction::Version)]
    version: (),
}

// Deferred, so that a run sets up only its own command's flags.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Open the explorer on an editable copy of a small example
    Demo(demo::Args),
    /// Print a target's objects; for a kustomization, the bytes that `kustomize build` prints
    Build(build::Args),
    /// Print the tree from bases to overlays
    Tree(tree::Args),
    /// Print the history of a field, of an object's fields, or of all fields
    Why(why::Args),
    /// Print every variable: its declaration, source, value and uses
    Vars(vars::Args),
    /// Compare two targets, or every target against a git revision or another kustomize
    Diff(diff::Args),
    /// Report errors, and configuration that does nothing, in every target
    Check(check::Args),
    /// Print how environments differ, field by field
    Matrix(across::matrix::Args),
    /// Print the fields that a file's lines decide, and where they are overridden
    Effects(across::effects::Args),
    /// Print where a text, such as an image or a host, is deployed
    Find(across::find::Args),
    /// Print the edit that gives a field a value in one target alone
    Set(across::set::SetArgs),
    /// Print the edit that gives one target the values of another
    Promote(across::set::PromoteArgs),
    /// Download remote sources into the cache
    Fetch(fetch::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man {
        /// Write it into this folder instead, with a page for each command
        #[arg(long)]
        dir: Option<PathBuf>,
    },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    if let Some(code) = crate::renderers::serve_jsonnet() {
        return code;
    }
    let cli = Cli::parse();
    report::finish(match cli.command {
        None => explore::run(cli.explore),
        Some(Command::Demo(args)) => demo::run(args),
        Some(Command::Build(args)) => build::run(args),
        Some(Command::Tree(args)) => tree::run(args),
        Some(Command::Why(args)) => why::run(args),
        Some(Command::Vars(args)) => vars::run(args),
        Some(Command::Diff(args)) => diff::run(args),
        Some(Command::Check(args)) => check::run(args),
        Some(Command::Matrix(args)) => across::matrix::run(args),
        Some(Command::Effects(args)) => across::effects::run(args),
        Some(Command::Find(args)) => across::find::run(args),
        Some(Command::Set(args)) => across::set::set(args),
        Some(Command::Promote(args)) => across::set::promote(args),
        Some(Command::Fetch(args)) => fetch::run(args),
        Some(Command::Completions { shell }) => completions(shell),
        Some(Command::Man { dir }) => manual(dir),
    })
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "overlens", &mut script);
    let mut out = output::stdout();
    out.write_all(&script)?;
    out.flush()?;
    Ok(Exit::Fine)
}

fn manual(dir: Option<PathBuf>) -> Outcome {
    let mut command = Cli::command();
    command.build();
    match dir {
        Some(dir) => {
            std::fs::create_dir_all(&dir)?;
            clap_mangen::generate_to(command, dir)?;
        }
        None => clap_mangen::Man::new(command).render(&mut std::io::stdout())?,
    }
    Ok(Exit::Fine)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_build_writes_to_the_terminal_without_masking() {
        let raw = regex::Regex::new(r"(io|anstream)::std(out|err)\(\)(\.is_terminal)?|println!").unwrap();
        for entry in ignore::Walk::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src/cli")).map(Result::unwrap) {
            let is_exempt =
                ["cli/mod.rs", "cli/output.rs", "cli/build.rs"].iter().any(|own| entry.path().ends_with(own));
            let text = std::fs::read_to_string(entry.path()).unwrap_or_default();
            let writes = raw.find_iter(&text).any(|found| !found.as_str().ends_with("is_terminal"));
            assert!(is_exempt || !writes, "{} must print through cli::output", entry.path().display());
        }
    }

    #[test]
    fn no_two_flags_clash() {
        Cli::command().debug_assert();
    }
}
