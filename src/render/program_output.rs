//! Objects that cross an outside program, where histories can only be kept by comparing.

use std::fs;
use std::hash::Hash;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Job, Output};
use crate::exec::{Command, TempTree};
use crate::files::File;
use crate::objects::{Id, Manifests, Object, RemovedObject};
use crate::trace::{Cause, FileId, Place, Result};
use crate::yaml::{Node, Pen};

/// Runs a command that the user has allowed, until it ends or the render is cancelled.
pub fn stdout_of(job: &Job, command: &Command) -> Result<Vec<u8>> {
    Ok(command.run_until(&|| job.cancel.is_cancelled())?.stdout)
}

/// Parses what `program` printed, keeping the text so that an error in it can show its line.
pub fn read_printed(job: &Job, program: &str, stdout: &[u8]) -> Result<Manifests> {
    let target = job.target.spelled_from(&job.session.root);
    let file = File::new(FileId::new(format!("<output of {program} for {target}>")), stdout);
    job.files.keep_text(file.clone());
    job.manifests(&file)
}

/// Writes a file into a temporary tree. Git revisions and mounts carry no modes, so those come from the disk.
pub fn stage(tree: &TempTree, name: &Path, file: &File) -> Result<()> {
    let path = tree.write(name, &file.bytes)?;
    if let Ok(original) = fs::metadata(file.id.path()) {
        // At worst a script is left unable to run, and says so.
        let _ = fs::set_permissions(path, original.permissions());
    }
    Ok(())
}

/// The output of a program that printed `after`, given `before`. A field that it left alone keeps its history; one
/// that it changed or added names `cause`, and lies at the cause's entry if there is one.
pub fn carry_over(before: Output, after: Vec<Node>, cause: &Arc<Cause>, layer: FileId) -> Result<Output> {
    let (counterparts, dropped) = pair(&before.objects, &after);
    let mut pen = Pen::new(cause.clone());
    let mut objects = Vec::with_capacity(after.len());
    for (new, counterpart) in after.into_iter().zip(counterparts) {
        let placed = || cause.entry.map_or_else(|| new.clone(), |at| pinned(&new, at));
        objects.push(match counterpart.cloned() {
            None => Object::new(pen.fresh(placed()), layer),
            Some(object) if object.root().same_value(&new) => object,
            Some(mut object) => {
                if *object.id() != Id::of(&new) {
                    object.remember_id();
                }
                object.edit(&mut pen, |root, pen| {
                    *root = pen.reconcile(root, &placed());
                    Ok(())
                })?;
                object
            }
        });
    }
    let dropped = dropped.into_iter().map(|object| RemovedObject {
        object: object.clone(),
        cause: cause.clone(),
        at: cause.entry,
    });
    let removed = before.removed.iter().cloned().chain(dropped).collect();
    Ok(Output { objects, removed, verbatim: None, ..before })
}

/// A copy of a tree that has no history yet, with every node at one place.
pub fn pinned(node: &Node, at: Place) -> Node {
    let at_or_below = |child| pinned(child, at);
    match node.as_scalar() {
        Some(scalar) => Node::scalar(scalar.clone(), Some(at)),
        None if node.is_list() => Node::list(node.items().iter().map(at_or_below).collect(), Some(at)),
        None => Node::map_of(node.entries().iter().map(|e| (e.key.text.clone(), at_or_below(&e.value))), Some(at)),
    }
}

/// For each of `after`, the object of `before` that it is; and the objects of `before` that are gone.
fn pair<'a>(before: &'a [Object], after: &[Node]) -> (Vec<Option<&'a Object>>, Vec<&'a Object>) {
    let mut pairing = Pairing {
        ids: after.iter().map(Id::of).collect(),
        counterparts: vec![None; after.len()],
        unclaimed: before.iter().collect(),
    };
    pairing.claim(|id| (id.gvk.group.clone(), id.gvk.kind.clone(), id.namespace.clone(), id.name.clone()), |_, _| true);
    pairing.claim(|id| (id.gvk.kind.clone(), id.name.clone()), |_, _| true);
    pairing.claim(|id| id.gvk.kind.clone(), |old, new| looks_renamed(&old.name, &new.name));
    (pairing.counterparts, pairing.unclaimed)
}

struct Pairing<'a> {
    ids: Vec<Id>,
    counterparts: Vec<Option<&'a Object>>,
    unclaimed: Vec<&'a Object>,
}

impl Pairing<'_> {
    /// Pairs what is left where exactly one old object has the same key and `fits`: a guess would blame wrong lines.
    fn claim<K: Hash + Eq>(&mut self, key: impl Fn(&Id) -> K, fits: impl Fn(&Id, &Id) -> bool) {
        let mut candidates: FxHashMap<K, Vec<usize>> = FxHashMap::default();
        for (index, object) in self.unclaimed.iter().enumerate() {
            candidates.entry(key(object.id())).or_default().push(index);
        }
        let mut taken = vec![false; self.unclaimed.len()];
        for (id, counterpart) in
            self.ids.iter().zip(&mut self.counterparts).filter(|(_, counterpart)| counterpart.is_none())
        {
            let listed = candidates.get(&key(id)).into_iter().flatten().copied();
            let mut fitting = listed.filter(|index| !taken[*index] && fits(self.unclaimed[*index].id(), id));
            if let (Some(only), None) = (fitting.next(), fitting.next()) {
                (*counterpart, taken[only]) = (Some(self.unclaimed[only]), true);
            }
        }
        let mut taken = taken.into_iter();
        self.unclaimed.retain(|_| taken.next() == Some(false));
    }
}

/// Whether `new` is `old` with a prefix or suffix, or with another content hash.
fn looks_renamed(old: &str, new: &str) -> bool {
    const HASH_LENGTH: usize = 10;
    fn stem(name: &str) -> Option<&str> {
        name.rsplit_once('-').filter(|(_, hash)| hash.len() == HASH_LENGTH).map(|(stem, _)| stem)
    }
    !old.is_empty() && (new.contains(old) || stem(old).is_some_and(|old| stem(new) == Some(old)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::Action;
    use crate::yaml::load_text;

    #[test]
    fn objects_are_followed_through_a_rename_and_never_guessed() {
        let stream = |file: &str, names: &[&str]| {
            let text: String = names.iter().map(|name| format!("---\nkind: A\nmetadata: {{name: {name}}}\n")).collect();
            load_text(FileId::new(file), &text).unwrap()
        };
        let layer = FileId::new("app");
        let before: Vec<_> = stream("in", &["web", "db"]).into_iter().map(|root| Object::new(root, layer)).collect();
        let cause = Cause::new(Action::Program, layer, Some(Place::new(layer, 7, 1)));
        let output = carry_over(before.into(), stream("out", &["cache", "prod-web"]), &cause, layer).unwrap();

        let place =
            |index: usize, keys: &[&str]| output.objects[index].root().dig(keys).unwrap().at.unwrap().to_string();
        assert_eq!(place(0, &["kind"]), "app:7:1");
        assert_eq!(place(1, &["kind"]), "in:2:7");
        assert_eq!(place(1, &["metadata", "name"]), "app:7:1");
        assert_eq!(output.objects[1].original_id().name, "web");
        assert_eq!(output.removed[0].object.name(), "db");
    }
}
