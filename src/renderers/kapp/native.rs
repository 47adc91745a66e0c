//! The steps that need no program: kustomize, jsonnet and the transforms.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Transform;
use super::chain::{Stream, Turn};
use super::root::Root;
use crate::files::{Entry, File, Memory, Mounts, Reader};
use crate::objects::Object;
use crate::render::fields::{invalid, scalar};
use crate::render::manifests::Documents;
use crate::render::program_output::carry_over;
use crate::render::{Job, Output};
use crate::renderers::jsonnet;
use crate::renderers::kustomize;
use crate::renderers::kustomize::binary::Engine;
use crate::trace::{Action, Cause, FileId, Place, Result};
use crate::yaml::{Node, Write};

pub fn kustomize(turn: &Turn) -> Result<Stream> {
    let Turn { job, root, step, .. } = turn;
    let dir = root.find(scalar(step.body, "path")?)?.1.path;
    let (options, mut settings_used) = job.kustomize_options();
    let named =
        scalar(step.body, "engine")?.and_then(|name| Some(Engine::named(job, Path::new(name.text()), name.at?)));
    let engine =
        named.filter(|_| job.session.flags.engine.is_none()).or_else(|| Engine::of_target(job, &mut settings_used));

    let mut tree = Mounts::default();
    tree.mount("/", root.files.clone(), "/");
    let mut fed = None;
    if let Some(name) = scalar(step.body, "input")? {
        let stream = turn.stream(name)?;
        let path = dir.join(Root::relative(name.text()).ok_or_else(|| invalid(name, "input must lie in the folder"))?);
        let text = Stream::from(stream.output.clone()).bytes();
        let file = File::new(FileId::new(format!("<{} of {}>", name.text(), turn.pipeline.name)), text);
        let mut memory = Memory::default();
        memory.insert(path.clone(), file.clone());
        tree.mount(&path, Arc::new(memory), &path);
        fed = Some((stream, file));
    }
    let files = Reader::new(&tree);
    let built = kustomize::build(&Job { files: &files, ..**job }, &dir, &options, engine.as_ref());
    keep_texts(job, files);
    let mut output = Output { settings_used, verbatim: None, ..built? };

    match fed {
        Some((stream, file)) => {
            continue_histories(&mut output.objects, &stream.output.objects, &Documents::read(job, &file)?.objects);
            output.facts.extend(stream.output.facts.iter().cloned());
        }
        None => output.findings.extend(turn.discarded().findings),
    }
    Ok(output.into())
}

pub fn jsonnet(turn: &Turn) -> Result<Stream> {
    let Turn { job, root, step, .. } = turn;
    let found = root.find(scalar(step.body, "path")?)?.1;
    let entry = if found.entry == Entry::Dir { found.path.join(jsonnet::MAIN_FILE) } else { found.path };
    let files = Reader::new(&*root.files);
    let input = turn.input.map(|stream| stream.output.objects.as_slice());
    let evaluated = jsonnet::evaluate(&Job { files: &files, ..**job }, &entry, input);
    keep_texts(job, files);
    let (mut output, read_input) = evaluated?;
    match turn.input.filter(|_| read_input) {
        Some(stream) => {
            let cause = Cause::detailed(Action::Transform, turn.pipeline.layer, step.at, step.name);
            let roots = output.objects.iter().map(|object| object.root().clone()).collect();
            let carried = carry_over(stream.output.clone(), roots, &cause, turn.pipeline.layer)?;
            output = Output { objects: carried.objects, removed: carried.removed, facts: carried.facts, ..output };
        }
        None => output.findings.extend(turn.discarded().findings),
    }
    Ok(output.into())
}

pub fn transform(turn: &Turn, transform: &Transform) -> Result<Stream> {
    let Some(stream) = turn.input else {
        return Err(invalid(turn.step.body, format!("{} has no objects to change", turn.step.name))
            .hint("put a step that renders before it, or start the pipeline `from` a target"));
    };
    let mut output = stream.output.clone();
    transform.apply(&mut output.objects, turn.pipeline.layer)?;
    Ok(output.into())
}

/// The root reads through the job's own reader, so only the texts that have no file are news to that one.
fn keep_texts(job: &Job, files: Reader) {
    let reads = files.finish();
    reads
        .files()
        .into_iter()
        .filter(|file| !file.id.path().has_root())
        .for_each(|file| job.files.keep_text(file.clone()));
}

/// Where a history starts in `printed`, the text made of `originals`, puts the original field's history before it.
fn continue_histories(objects: &mut [Object], originals: &[Object], printed: &[Node]) {
    fn index<'a>(printed: &Node, original: &'a Node, fields: &mut FxHashMap<Place, &'a Node>) {
        fields.extend(printed.at.filter(|_| printed.as_scalar().is_some()).map(|at| (at, original)));
        printed.items().iter().zip(original.items()).for_each(|(printed, original)| index(printed, original, fields));
        for entry in printed.entries() {
            original.get(&entry.key.text).inspect(|original| index(&entry.value, original, fields));
        }
    }
    fn continued(node: &Node, fields: &FxHashMap<Place, &Node>) -> Option<Node> {
        let Some(write) = &node.write else {
            return fields.get(&node.at?).map(|original| Node { value: node.value.clone(), ..(*original).clone() });
        };
        let before = Some(continued(write.before.as_ref()?, fields)?);
        let write = Write { cause: write.cause.clone(), before, sources: write.sources.clone() };
        Some(Node { write: Some(Arc::new(write)), ..node.clone() })
    }
    let mut fields = FxHashMap::default();
    printed.iter().zip(originals).for_each(|(printed, original)| index(printed, original.root(), &mut fields));
    let tops: FxHashMap<_, _> =
        printed.iter().zip(originals).filter_map(|(printed, original)| Some((printed.at?, original.root()))).collect();
    for object in objects {
        let mut root =
            object.root().map_scalars(&mut |node| continued(node, &fields)).unwrap_or_else(|| object.root().clone());
        if let Some(original) = root.at.filter(|_| root.write.is_none()).and_then(|at| tops.get(&at)) {
            (root.at, root.write) = (original.at, original.write.clone());
        }
        object.respell(root);
    }
}
