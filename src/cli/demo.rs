//! `overlens demo`.

use std::path::Path;

use include_dir::{Dir, include_dir};

use super::explore::ExplorerFlags;
use super::report::{Exit, Outcome};
use crate::exec::TempTree;
use crate::files::{ReadError, git_command};
use crate::objects::{Gvk, Id};
use crate::trace::Result;
use crate::tui::{Opening, Selection};
use crate::yaml::FieldPath;

static SHOP: Dir = include_dir!("$CARGO_MANIFEST_DIR/examples/shop");

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    flags: ExplorerFlags,
}

pub fn run(args: Args) -> Outcome {
    let preferences = args.flags.preferences()?;
    let copy = TempTree::new()?;
    let root = copy.path().join("shop");
    unpack(&SHOP, &copy)?;
    std::env::set_current_dir(&root).map_err(|error| ReadError::from(error).problem(&root))?;
    commit(&root);

    let selection = Selection {
        target: None,
        object: Some(Id::new(Gvk::new("apps/v1", "Deployment"), "shop", "prod-web")),
        field: FieldPath::of_keys(&["spec", "replicas"]),
    };
    let greeting = format!("Press e to edit this line, or ? for help. This copy is in {}", root.display());
    let opening = Opening { selection, greeting: Some(greeting), ..Opening::default() };
    let ending = args.flags.explore("overlays/prod", preferences, opening)?;
    // Some systems will not remove the current directory.
    let _ = std::env::set_current_dir(std::env::temp_dir());
    drop(copy);
    ending.conclude();
    Ok(Exit::Fine)
}

fn unpack(dir: &Dir, copy: &TempTree) -> Result<()> {
    dir.files().try_for_each(|file| copy.write(Path::new("shop").join(file.path()), file.contents()).map(drop))?;
    dir.dirs().try_for_each(|dir| unpack(dir, copy))
}

/// Gives the copy a HEAD to compare with. Without git all else still works, and that baseline says what is missing.
fn commit(root: &Path) {
    let run = |arguments: &[&str]| {
        let mut git = git_command(root);
        // The user's hooks, signing and GIT_DIR are for their own repositories.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("GIT_")) {
            git.env_remove(name);
        }
        git.env("GIT_CONFIG_GLOBAL", root.join(".git/no-config")).env("GIT_CONFIG_NOSYSTEM", "1");
        git.args([
            "-c",
            "user.name=overlens",
            "-c",
            "user.email=demo@example.invalid",
            "-c",
            "init.defaultBranch=main",
        ]);
        git.args(arguments).output().is_ok_and(|output| output.status.success())
    };
    let _committed =
        run(&["init"]) && run(&["add", "--all", "--force"]) && run(&["commit", "--message", "Open the shop"]);
}
