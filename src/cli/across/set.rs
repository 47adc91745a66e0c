//! `overlens set` and `overlens promote`.

use std::io::Write;

use serde_json::{Value, json};

use crate::cli::flags::{Format, RenderFlags, parse_field, parse_target};
use crate::cli::output::{stderr, stdout};
use crate::cli::report::{Exit, Failure, Outcome, escaped, output_of, write_notes};
use crate::diff::{RiskCode, Sides, compare, new_faults};
use crate::edit::{Edit, Planner, Wish, typed};
use crate::explain::across::counterpart_of;
use crate::explain::{Excerpts, Explainer, Found, full_field};
use crate::files::{Cached, Disk, Files};
use crate::objects::Object;
use crate::render::{Render, Session, Target};
use crate::secrets::MASK;
use crate::trace::{Code, Problem, count, display_path};
use crate::workspace::{Graph, Survey, render_all, survey};
use crate::yaml::{FieldPath, Segment, from_json};

#[derive(clap::Args)]
#[group(skip)]
pub struct SetArgs {
    /// A folder, a file, ENTRY:NAME or DIR:@RENDERER
    target: String,
    /// An object, by its rendered or its original name; KIND/NAMESPACE/NAME settles a tie
    #[arg(value_name = "KIND/NAME")]
    object: String,
    /// A field, as in spec.containers[name=web].image, spec.ports[0] or metadata.labels["a.b/c"]
    field: String,
    /// It keeps the field's type, so 5 is a number for replicas and a string for a label
    #[arg(allow_negative_numbers = true)]
    value: String,
    /// Read VALUE as JSON, for a map, a list or a type of your choice
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    delivery: Delivery,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct PromoteArgs {
    /// The target that has the values
    from: String,
    /// The target that gets them
    to: String,
    /// An object of FROM, by its rendered or its original name
    #[arg(long, value_name = "KIND/NAME")]
    object: String,
    /// Only this field, and those below it
    #[arg(long)]
    field: Option<String>,
    #[command(flatten)]
    delivery: Delivery,
}

#[derive(clap::Args)]
#[group(skip)]
struct Delivery {
    /// Change the files, instead of printing a patch for `git apply`
    #[arg(long)]
    write: bool,
    /// json prints one array, with an element for each file
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    flags: RenderFlags,
}

pub fn set(args: SetArgs) -> Outcome {
    let field = parse_field(&args.field)?;
    let (session, target) = args.delivery.flags.open(&args.target)?;
    let files = Cached::new(Disk);
    let Survey { graph, renders } = everything(&session, &files, &[&target]);
    let target = as_listed(&graph, &renders, target);
    let render = render_of(&renders, &target);
    let object = find(render, &args.object, args.delivery.flags.reveal)?;
    let field = full_field(&field, object.root());
    let value = if args.json {
        let value =
            serde_json::from_str(&args.value).map_err(|error| Failure::Usage(format!("VALUE is not JSON: {error}")))?;
        from_json(&value, None)
    } else {
        typed(&args.value, &object, &field)
    };
    let wish = Wish { target, object, field, value: Some(value), is_as_written: false };
    if wish.is_met() {
        write_notes(&mut stderr(), ["the field has this value already"])?;
        return args.delivery.deliver(&session, &Edit::default(), [render; 2]);
    }
    let planner = Planner { session: &session, files: &files, graph: &graph, renders: &Vec::from_iter(&renders) };
    let proposal = planner.local(&wish).map_err(|problem| args.delivery.refusal(problem, render))?;
    let exit = args.delivery.deliver(&session, &proposal.edit, [render, &proposal.renders[0]])?;
    let reach = Vec::from_iter(proposal.reach.iter().map(Target::to_string)).join(", ");
    write_notes(&mut stderr(), [format!("the edit {}, and reaches {reach}", proposal.summary)])?;
    write_notes(&mut stderr(), new_item(&wish))?;
    note_dangers(render, &proposal.renders[0])?;
    note_unproved(&proposal.unproved)?;
    // Freeing every render node by node takes a good part of the time that rendering took.
    std::mem::forget((renders, proposal, session));
    Ok(exit)
}

pub fn promote(args: PromoteArgs) -> Outcome {
    let under = args.field.as_deref().map(parse_field).transpose()?.unwrap_or_default();
    let (session, to) = args.delivery.flags.open(&args.to)?;
    let from = parse_target(&args.from)?;
    let files = Cached::new(Disk);
    let Survey { graph, renders } = everything(&session, &files, &[&from, &to]);
    let source = render_of(&renders, &from);
    let before = render_of(&renders, &to);
    let reveal = args.delivery.flags.reveal;
    let model = find(source, &args.object, reveal)?;
    let under = full_field(&under, model.root());
    let output = output_of(before, reveal)?;
    if counterpart_of(&model, &output.objects).is_none_or(|counterpart| under.find(counterpart.root()).is_none()) {
        Explainer::new(output_of(source, reveal)?, reveal).field(&model, &under)?;
    }
    let planner = Planner { session: &session, files: &files, graph: &graph, renders: &Vec::from_iter(&renders) };
    let promotion = planner
        .promote(&model, &to, &under)
        .map_err(|problem| args.delivery.refusal(problem.hint("--field promotes one part of the object"), before))?;
    let after = promotion.renders.iter().find(|render| render.target == to).unwrap_or(before);
    let exit = args.delivery.deliver(&session, &promotion.edit, [before, after])?;
    let listed = |fields: &[FieldPath]| Vec::from_iter(fields.iter().map(FieldPath::to_string)).join(", ");
    write_notes(
        &mut stderr(),
        [match &promotion.fields[..] {
            [] => format!("there is nothing to promote to {to}"),
            fields => format!("{to} gets {}", listed(fields)),
        }],
    )?;
    if !promotion.left.is_empty() {
        write_notes(
            &mut stderr(),
            [format!("each environment keeps its own {}, unless --field names it", listed(&promotion.left))],
        )?;
    }
    note_dangers(before, after)?;
    note_unproved(&promotion.unproved)?;
    std::mem::forget((renders, promotion, session));
    Ok(exit)
}

/// Every target of the repository, since any of them may read a file that is edited, and those of `named`.
fn everything(session: &Session, files: &dyn Files, named: &[&Target]) -> Survey {
    let mut all = survey(session, files, &Target::at(&session.root));
    let mut missing: Vec<Target> = named.iter().copied().cloned().collect();
    missing.retain(|target| all.renders.iter().all(|render| render.target != *target));
    all.renders.extend(render_all(session, files, &missing));
    all
}

/// A member may be typed by the end of its name alone, and the graph knows it only by the whole.
fn as_listed(graph: &Graph, renders: &[Render], target: Target) -> Target {
    if graph.get(&target).is_some() {
        return target;
    }
    let objects = |render: &Render| {
        let objects = render.outcome.iter().flat_map(|output| &output.objects);
        Vec::from_iter(objects.map(|object| object.id().clone()))
    };
    let own = objects(render_of(renders, &target));
    let last_part = target.via.name().rsplit('/').next();
    let is_it = |other: &&Render| {
        let is_alike = other.target.path == target.path && other.target.via.name().rsplit('/').next() == last_part;
        is_alike && graph.get(&other.target).is_some() && objects(other) == own
    };
    let listed = renders.iter().find(is_it);
    listed.map_or_else(|| target.clone(), |render| render.target.clone())
}

fn render_of<'a>(renders: &'a [Render], target: &Target) -> &'a Render {
    renders.iter().find(|render| render.target == *target).expect("each named target was rendered")
}

fn find(render: &Render, name: &str, reveal: bool) -> Result<Object, Failure> {
    match Explainer::new(output_of(render, reveal)?, reveal).find(name)? {
        Found::Rendered(object) => Ok(object.clone()),
        Found::Removed(removed) => {
            Err(Problem::error(Code::ObjectRemoved, format!("{name} is not in the output: this line removes it"))
                .at(removed.at)
                .into())
        }
    }
}

/// A note for a field below an item that its list lacks, since the item's name may be a slip.
fn new_item(wish: &Wish) -> Option<String> {
    let (_, above) = wish.field.0.split_last()?;
    let mut node = wish.object.root();
    for segment in above {
        node = match (segment.find(node), segment) {
            (Some(child), _) => child,
            (None, Segment::Match { key, value }) if !node.items().is_empty() => {
                let others = Vec::from_iter(node.items().iter().map(|item| item.text_at(&[key]))).join(", ");
                return Some(format!("it adds the new item {value}, beside {others}"));
            }
            _ => return None,
        };
    }
    None
}

/// Says what the cluster would refuse in the edited target, and what applying it would destroy.
fn note_dangers(before: &Render, after: &Render) -> std::io::Result<()> {
    let (Ok(before), Ok(after)) = (&before.outcome, &after.outcome) else { return Ok(()) };
    for change in compare(before, after, Sides::Versions).objects {
        let faults = new_faults(&change).into_iter();
        write_notes(&mut stderr(), faults.map(|own| format!("the cluster would refuse it: {}", own.problem.message)))?;
        let risks = change.risks.into_iter().filter(|risk| risk.code != RiskCode::RestartsPods);
        write_notes(&mut stderr(), risks.map(|risk| risk.message))?;
    }
    Ok(())
}

fn note_unproved(targets: &[Target]) -> std::io::Result<()> {
    let note = |first| {
        format!("{} that may read an edited file did not render, such as {first}", count(targets.len(), "target"))
    };
    write_notes(&mut stderr(), targets.first().map(note))
}

impl Delivery {
    fn refusal(&self, problem: Problem, render: &Render) -> Failure {
        Failure::Problem(problem, Some((render.reads.clone(), self.flags.reveal)))
    }

    /// `renders` are those of the target before the edit and after it.
    fn deliver(&self, session: &Session, edit: &Edit, renders: [&Render; 2]) -> Outcome {
        let [before, after] = renders.map(|render| Excerpts::new(render, false));
        let shown = |edit: &Edit| {
            let patch = edit.patch(&session.root, (!self.flags.reveal).then_some([&before, &after]));
            if self.flags.reveal { patch } else { session.redactor.redact(&patch).into_owned() }
        };
        if self.write {
            edit.write()?;
            edit.files.iter().try_for_each(|file| writeln!(stderr(), "wrote {}", escaped(display_path(&file.path))))?;
        }
        let mut out = stdout();
        match self.format {
            Format::Text if self.write => {}
            Format::Text => out.write_all(printable(&shown(edit)).as_bytes())?,
            Format::Json => {
                let files = edit.files.iter().map(|file| json!({"file": display_path(&file.path), "patch": shown(&Edit { files: vec![file.clone()] })}));
                writeln!(out, "{:#}", Value::from_iter(files))?;
            }
        }
        out.flush()?;
        if !self.write && shown(edit).contains(MASK) {
            write_notes(&mut stderr(), ["secrets are masked, so this patch will not apply; pass --write or --reveal"])?;
        }
        Ok(Exit::Fine)
    }
}

/// With the control characters escaped that no YAML file needs.
fn printable(patch: &str) -> String {
    patch
        .split_inclusive(['\n', '\r', '\t'])
        .map(|part| {
            let text = part.trim_end_matches(['\n', '\r', '\t']);
            escaped(text) + &part[text.len()..]
        })
        .collect()
}
