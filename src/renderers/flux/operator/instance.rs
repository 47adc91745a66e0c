//! The source and the root Kustomization that a FluxInstance's `sync` makes.

use std::path::PathBuf;

use crate::files::{File, Memory, Reader};
use crate::kustomize::Kustomization;
use crate::objects::Object;
use crate::render::Job;
use crate::renderers::flux::key::{self, KUSTOMIZE_GROUP};
use crate::renderers::flux::{apply, top};
use crate::trace::{FileId, Place, Result};
use crate::yaml::{Node, emit};

/// The source, then the Kustomization, before the instance's patches. None if it syncs nothing.
pub fn unpatched(instance: &Object) -> Vec<Object> {
    let Some(sync) = key::spec(instance).get("sync").filter(|sync| sync.is_map()) else { return Vec::new() };
    let text = |text: &str| Node::string(text, sync.at);
    let map = |pairs: Vec<(&str, Node)>| Node::map_of(pairs, sync.at);
    let own = |field: &str| sync.get(field).cloned().unwrap_or_else(|| text(""));
    let namespace = text(instance.id().scope());
    let name = if key::text(sync, "name").is_some() { own("name") } else { namespace.clone() };
    let object = |group: &str, kind: Node, spec| {
        let metadata = map(vec![("name", name.clone()), ("namespace", namespace.clone())]);
        let parts = vec![
            ("apiVersion", text(&format!("{group}/v1"))),
            ("kind", kind),
            ("metadata", metadata),
            ("spec", map(spec)),
        ];
        Object::new(map(parts), key::layer(instance))
    };

    let mut source = match sync.text_at(&["kind"]) {
        "Bucket" => vec![("endpoint", own("url")), ("bucketName", own("ref"))],
        "OCIRepository" => vec![("url", own("url")), ("ref", map(vec![("tag", own("ref"))]))],
        _ => vec![("url", own("url")), ("ref", map(vec![("name", own("ref"))]))],
    };
    source.extend(sync.get("pullSecret").map(|secret| ("secretRef", map(vec![("name", secret.clone())]))));
    let reference = map(vec![("kind", own("kind")), ("name", name.clone())]);
    let root = vec![("path", own("path")), ("sourceRef", reference)];
    vec![object("source.toolkit.fluxcd.io", own("kind"), source), object(KUSTOMIZE_GROUP, text("Kustomization"), root)]
}

/// The same for the instance among `objects`, after its patches, which give the Kustomization decryption and variables.
pub fn synced_by(job: &Job, objects: &[Object]) -> Result<Vec<Object>> {
    let Some(instance) = objects.iter().find(|object| super::is_instance(object)) else { return Ok(Vec::new()) };
    let objects = unpatched(instance);
    // A patch with no target is for the controllers, which are not built here.
    let patches = key::items(key::section(key::spec(instance), "kustomize"), "patches");
    let patches: Vec<_> = patches.iter().filter(|patch| patch.get("target").is_some()).cloned().collect();
    if objects.is_empty() || patches.is_empty() {
        return Ok(objects);
    }
    let layer = key::layer(instance);
    let dir = PathBuf::from("/<instance>").join(instance.name());
    let path = dir.join("sync.yaml");
    let id = FileId::embedded(&path, objects[0].place().unwrap_or(Place::whole_file(layer)), None);
    let mut files = Memory::default();
    files.insert(
        path,
        File::new(id, objects.iter().map(|object| emit(object.root())).collect::<Vec<_>>().join("---\n")),
    );
    let mut root = Node::map_of([("resources", Node::list(vec![Node::string("sync.yaml", None)], None))], None);
    top::edit(&mut root, &Node::map_of([("patches", Node::list(patches, None))], None), &files, &dir)?;
    let top = Kustomization::new(root, layer)?;
    Ok(job.session.kustomize.build_with(&Reader::new(&files), &dir, top, &apply::options(&dir), job.host())?.objects)
}
