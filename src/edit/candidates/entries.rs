//! The entries of a kustomization that are made for one kind of field: `images`, `replicas` and generators.

use super::{Search, SourceFile, map, text};
use crate::edit::{Edit, syntax};
use crate::objects::{Id, Phase};
use crate::trace::{Action, FileId};
use crate::yaml::{FieldPath, Key, Node, Segment};

impl Search<'_> {
    pub(super) fn entries(&mut self, (file, root): &(SourceFile, Node)) {
        let Some(value) = self.wish.value.as_ref().filter(|value| value.as_scalar().is_some()) else { return };
        let field = &self.wish.field;
        let (key, edit) = if field.0.last() == Some(&Segment::Key("image".into())) {
            ("images", self.image(file, value.text()))
        } else if *field == FieldPath::of_keys(&["spec", "replicas"]) {
            let name = self.entering(file.id).name;
            ("replicas", file.put(None, &entry_field("replicas", &name, "count"), value))
        } else if self.is_data() && self.wish.object.lineage().generated {
            let key = if self.wish.object.kind() == "Secret" { "secretGenerator" } else { "configMapGenerator" };
            (key, self.literal(file, root, key, value))
        } else {
            return;
        };
        self.offer(file.id, format!("uses `{key}` in {}", file.id), edit);
    }

    /// The object's identity as a layer gets it from below.
    pub(super) fn entering(&self, layer: FileId) -> Id {
        let object = &self.wish.object;
        let below =
            object.stages()[1..].iter().take_while(|stage| stage.layer != layer && stage.phase != Phase::Finish);
        Id::of(&below.last().filter(|_| object.birth().layer != layer).unwrap_or(object.birth()).root)
    }

    fn image(&self, file: &SourceFile, wanted: &str) -> Option<Edit> {
        let now = self.wish.field.find(self.wish.object.root())?;
        let is_own = |version: &&Node| {
            version.last_step().cause.is_some_and(|cause| cause.action == Action::Image && cause.layer == Some(file.id))
        };
        let name = image_parts(now.versions().find(|version| !is_own(version))?.text())[0];
        let old = image_parts(now.text());
        let new = image_parts(wanted);
        let mut edited = file.text.clone();
        for (index, key) in ["newName", "newTag", "digest"].into_iter().enumerate() {
            // A digest alone would take the tag away.
            let is_needed = old[index] != new[index] || (index > 0 && !new[1].is_empty() && !new[2].is_empty());
            if is_needed && !new[index].is_empty() {
                edited = syntax::put(&edited, None, &entry_field("images", name, key), &text(new[index]))?;
            }
        }
        file.becomes(Some(edited))
    }

    fn literal(&self, file: &SourceFile, root: &Node, key: &str, value: &Node) -> Option<Edit> {
        let Some(Segment::Key(name)) = self.wish.field.0.last() else { return None };
        let literal = text(&format!("{name}={}", self.plain_data(value)?));
        let id = self.wish.object.original_id();
        if let Some(own) = root.items_at(&[key]).iter().find(|own| own.text_at(&["name"]) == id.name) {
            let mut path = entry_field(key, &id.name, "literals");
            path.push(Segment::Index(own.items_at(&["literals"]).len()));
            return file.put(None, &path, &literal);
        }
        let mut entry = map([("name", text(&id.name))]);
        let namespace = self.wish.object.birth().root.text_at(&["metadata", "namespace"]);
        if !namespace.is_empty() {
            entry.graft(Key::new("namespace", None), text(namespace));
        }
        entry.graft(Key::new("behavior", None), text("merge"));
        entry.graft(Key::new("literals", None), Node::list(vec![literal], None));
        file.append(root, key, &entry)
    }
}

fn entry_field(list: &str, name: &str, key: &str) -> Vec<Segment> {
    vec![Segment::Key(list.into()), Segment::Match { key: "name".into(), value: name.into() }, Segment::Key(key.into())]
}

/// The name, tag and digest, each empty where there is none.
fn image_parts(image: &str) -> [&str; 3] {
    let (named, digest) = image.split_once('@').unwrap_or((image, ""));
    let (name, tag) = named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((named, ""));
    [name, tag, digest]
}
