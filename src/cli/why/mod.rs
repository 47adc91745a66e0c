//! `overlens why`.

mod json;
mod text;

use super::flags::{Format, RenderFlags, parse_field};
use super::output::stdout;
use super::report::{Exit, Outcome, output_with_unknowns};
use crate::explain::{Excerpts, Explainer, Found, History, full_field};
use crate::files::Disk;
use crate::objects::Object;
use crate::trace::{Cancel, Result};
use crate::yaml::{FieldPath, walk_leaves};

/// How many copies of copies are followed back. The explorer has no such limit.
const DEEPEST_SOURCE: usize = 8;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A folder, a file, ENTRY:NAME, DIR:@RENDERER, or - for standard input
    target: String,
    /// An object, by its rendered or its original name; KIND/NAMESPACE/NAME settles a tie
    #[arg(value_name = "KIND/NAME")]
    object: Option<String>,
    /// A field, as in spec.containers[name=web].image, spec.ports[0] or metadata.labels["a.b/c"]
    field: Option<String>,
    /// json prints one array, with an element for each leaf field
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    flags: RenderFlags,
}

/// What was asked about.
enum Subject<'a> {
    Everything,
    Object(&'a Object),
    /// A map or list, with the history of the whole.
    Branch(&'a Object, History),
    /// A leaf, or a field or object that is gone.
    Single(&'a Object, History),
}

pub fn run(args: Args) -> Outcome {
    let field = args.field.as_deref().map(parse_field).transpose()?;
    let (session, target) = args.flags.open(&args.target)?;
    let render = session.render(&Disk, &target, &Cancel::default());
    let explainer = Explainer::new(output_with_unknowns(&render, args.flags.reveal)?, args.flags.reveal);
    let subject = match &args.object {
        None => Subject::Everything,
        Some(name) => {
            let found = explainer.find(name)?;
            subject(explainer, found, &full_field(&field.unwrap_or_default(), found.object().root()))?
        }
    };

    match args.format {
        Format::Json => json::write(stdout(), explainer, &subject)?,
        Format::Text => {
            let excerpts = Excerpts::new(&render, args.flags.reveal);
            text::write(stdout(), explainer, &excerpts, &subject)?;
        }
    }
    Ok(Exit::Fine)
}

fn subject<'a>(explainer: Explainer<'a>, found: Found<'a>, field: &FieldPath) -> Result<Subject<'a>> {
    Ok(match found {
        Found::Rendered(object) if field.0.is_empty() => Subject::Object(object),
        Found::Rendered(object) => match explainer.field(object, field)? {
            history if history.value.as_ref().is_some_and(|value| !value.is_leaf()) => Subject::Branch(object, history),
            history => Subject::Single(object, history),
        },
        Found::Removed(removed) => {
            let mut history = explainer.field(&removed.object, field)?;
            history.steps.push(explainer.removal(removed));
            Subject::Single(&removed.object, History { value: None, ..history })
        }
    })
}

/// The history of every leaf at or below a field.
fn leaves(explainer: Explainer, object: &Object, under: &FieldPath) -> Vec<History> {
    let mut histories = Vec::new();
    if let Some(top) = under.find(object.root()) {
        walk_leaves(top, |path, _| {
            histories.extend(explainer.field(object, &FieldPath([&under.0[..], &path.0].concat())))
        });
    }
    histories
}
