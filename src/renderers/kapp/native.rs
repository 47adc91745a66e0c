//! The steps that need no program: kustomize, jsonnet and the transforms.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::chain::{StepRun, Stream};
use super::root::Root;
use crate::files::{Entry, File, Memory, Mounts, Reader};
use crate::objects::{Object, Transform};
use crate::render::program_output::carry_over;
use crate::render::{Handoff, Job, Output};
use crate::trace::{Action, Cause, FileId, Place, Result};
use crate::yaml::fields::{invalid, scalar};
use crate::yaml::{Node, Pen};

pub fn kustomize(run: &StepRun) -> Result<Stream> {
    let StepRun { job, root, step, .. } = run;
    let dir = root.find(scalar(step.body, "path")?)?.1.path;
    let mut tree = Mounts::default();
    tree.mount("/", root.files.clone(), "/");
    let mut fed = None;
    if let Some(name) = scalar(step.body, "input")? {
        let stream = run.stream(name)?;
        let path = dir.join(Root::relative(name.text()).ok_or_else(|| invalid(name, "input must lie in the folder"))?);
        let text = Stream::from(stream.output.clone()).bytes();
        let file = File::new(FileId::new(format!("<{} of {}>", name.text(), run.pipeline.name)), text);
        let mut memory = Memory::default();
        memory.insert(path.clone(), file.clone());
        tree.mount(&path, Arc::new(memory), &path);
        fed = Some((stream, file));
    }
    let files = Reader::new(&tree);
    let handoff = Handoff { program: scalar(step.body, "engine")?, ..Handoff::of(&dir) };
    let built = Job { files: &files, ..**job }.hand_to("kustomize", handoff);
    keep_texts(job, files);
    let mut output = Output { verbatim: None, ..built? };

    match fed {
        Some((stream, file)) => {
            continue_histories(&mut output.objects, &stream.output.objects, &job.manifests(&file)?.objects);
            output.facts.extend(stream.output.facts.iter().cloned());
        }
        None => output.findings.extend(run.discarded().findings),
    }
    Ok(output.into())
}

pub fn jsonnet(run: &StepRun) -> Result<Stream> {
    let StepRun { job, root, step, .. } = run;
    let found = root.find(scalar(step.body, "path")?)?.1;
    let entry = if found.entry == Entry::Dir { found.path.join("main.jsonnet") } else { found.path };
    let files = Reader::new(&*root.files);
    let input = run.input.map(|stream| stream.output.objects.as_slice());
    let evaluated = Job { files: &files, ..**job }.hand_to("jsonnet", Handoff { input, ..Handoff::of(&entry) });
    keep_texts(job, files);
    let mut output = evaluated?;
    match run.input.filter(|_| output.read_input) {
        Some(stream) => {
            let cause = Cause::detailed(Action::Transform, run.pipeline.layer, step.at, step.name);
            let roots = output.objects.iter().map(|object| object.root().clone()).collect();
            let carried = carry_over(stream.output.clone(), roots, &cause, run.pipeline.layer)?;
            output = Output { objects: carried.objects, removed: carried.removed, facts: carried.facts, ..output };
        }
        None => output.findings.extend(run.discarded().findings),
    }
    Ok(output.into())
}

pub fn transform(run: &StepRun, transform: &Transform) -> Result<Stream> {
    let Some(stream) = run.input else {
        return Err(invalid(run.step.body, format!("{} has no objects to change", run.step.name))
            .hint("put a step that renders before it, or start the pipeline `from` a target"));
    };
    let mut output = stream.output.clone();
    transform.apply(&mut output.objects, run.pipeline.layer)?;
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
        Some(Pen::new(write.cause.clone()).record(before, node.clone(), &write.sources))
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
