//! `overlens why`.

use super::flags::RenderFlags;
use super::report::{Failure, Outcome};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    flags: RenderFlags,
}

pub fn run(_args: Args) -> Outcome {
    Err(Failure::Usage("this command is not here yet".into()))
}
