//! One strategic merge patch on one object: the rules about identity that surround the merge itself.

use crate::kustomize::annotations;
use crate::objects::{Gvk, Object, References, Schema};
use crate::trace::Result;
use crate::yaml::{Key, Node, Pen, Scalar, Style, Tag, Value};

pub struct MergePatch {
    pub root: Node,
    /// `root` without the fields that only say which object is meant.
    changes: Node,
    renames: bool,
    rekinds: bool,
    copied: bool,
}

impl MergePatch {
    /// A patch that is `copied` for each of its objects has its labels and annotations turned into strings on the way,
    /// so that a null there sets the text "null" instead of deleting the key.
    pub fn new(root: Node, renames: bool, rekinds: bool, copied: bool) -> Self {
        let mut changes = root.clone();
        if copied {
            annotations::stringify_at(&mut changes, &["metadata", "labels"]);
        }
        if copied || renames || rekinds {
            annotations::stringify_at(&mut changes, &annotations::PATH);
        }
        changes.discard("apiVersion");
        if !rekinds {
            changes.discard("kind");
        }
        if let Some(metadata) = changes.get_mut("metadata") {
            metadata.discard("namespace");
            if !renames {
                metadata.discard("name");
            }
        }
        Self { root, changes, renames, rekinds, copied }
    }

    pub fn changes_identity(&self) -> bool {
        self.renames || self.rekinds
    }

    /// Tells whether the object is still there.
    pub fn apply(&self, object: &mut Object, schema: &Schema, references: References, pen: &mut Pen) -> Result<bool> {
        if self.changes_identity() {
            annotations::remember_id(object)?;
        }
        // Kustomize works out the replacement of a whole object, and then forgets to use it.
        if replaces(&self.changes) {
            return Ok(true);
        }
        let old = object.root().clone();
        let writes = pen.writes();
        // An object of an unknown kind merges as the patch's own kind would, under the object's apiVersion.
        let gvk = &object.id().gvk;
        let as_patch = || Gvk { kind: self.root.text_at(&["kind"]).into(), ..gvk.clone() };
        let shape = schema.shape_of_kind(gvk).or_else(|| schema.shape_of_kind(&as_patch()));
        let Some(mut new) = schema.merge_as(shape, &old, &self.changes_for(&old), references, pen)? else {
            return Ok(false);
        };
        self.restore_identity(&mut new, pen);
        if pen.writes() > writes {
            object.commit(new, pen.cause());
            super::shared_labels::follow(object, &old);
        } else if !new.shares(&old) {
            object.respell(new);
        }
        if self.replaces_annotations() {
            annotations::lose_bookkeeping(object);
        } else if self.changes.dig(&annotations::PATH).is_some_and(|own| own.get(annotations::NEEDS_HASH).is_some()) {
            object.lineage_mut().hash = None;
        }
        Ok(true)
    }

    /// Kustomize puts the name and the namespace back after a merge, as text with no type.
    fn restore_identity(&self, root: &mut Node, pen: &mut Pen) {
        // A copy of a patch is given its object's apiVersion, and hands a missing one back as a null.
        if self.copied && root.get("apiVersion").is_none() {
            pen.put(root, Key::new("apiVersion", self.root.at), Node::null(self.root.at));
        }
        if root.dig(&["metadata", "namespace"]).is_some() && root.text_at(&["metadata", "namespace"]).is_empty() {
            root.get_mut("metadata").and_then(|metadata| metadata.discard("namespace"));
        }
        if !self.renames
            && root.dig(&["metadata", "name"]).is_none()
            && let Some(metadata) = root.get_mut("metadata").filter(|metadata| metadata.is_map())
        {
            metadata.graft(Key::new("name", metadata.at), Node::string("", metadata.at));
        }
        // The type shows once a replacement writes a number there, or a prefix makes a word of a number.
        let loses_type = |own: &&Scalar| match own.tag {
            Tag::Int | Tag::Float | Tag::Bool => true,
            tag => tag == Tag::Str && own.style == Style::Plain && Tag::of(&own.text) == Tag::Str,
        };
        for key in ["namespace"].into_iter().chain((!self.renames).then_some("name")) {
            if let Some(own) = root.dig(&["metadata", key]).and_then(Node::as_scalar).filter(loses_type).cloned()
                && let Some(slot) = root.dig_mut(&["metadata", key])
            {
                slot.value = Value::Scalar(Scalar { tag: Tag::Unset, ..own });
            }
        }
    }

    /// Where the patch replaces the metadata whole, it must carry the identity along.
    fn changes_for(&self, object: &Node) -> Node {
        let mut changes = if is_json(object) { in_braces(&self.changes) } else { self.changes.clone() };
        if changes.get("metadata").is_some_and(replaces)
            && let Some(metadata) = changes.get_mut("metadata")
        {
            for entry in ["name", "namespace"].into_iter().filter_map(|key| object.get("metadata")?.entry(key)) {
                if metadata.get(&entry.key.text).is_none() {
                    metadata.graft(Key::new(entry.key.text.clone(), entry.key.at), entry.value.clone());
                }
            }
        }
        changes
    }

    fn replaces_annotations(&self) -> bool {
        let wipes = |node: &Node| node.is_null() || matches!(node.text_at(&["$patch"]), "replace" | "delete");
        (0..=2).filter_map(|depth| self.changes.dig(&annotations::PATH[..depth])).any(wipes)
    }
}

/// Whether an object is written as JSON, as the items of a list also come to be. Its quotes are the sign.
pub fn is_json(object: &Node) -> bool {
    ["apiVersion", "kind"]
        .iter()
        .all(|key| object.get(key).and_then(Node::as_scalar).is_some_and(|own| own.style == Style::Double))
}

/// Values that land between braces are quoted where they could not stand bare, and then print as they were written.
pub fn in_braces(patch: &Node) -> Node {
    let quoted = patch.map_scalars(&mut |node| {
        let scalar = node.as_scalar()?;
        let style = match scalar.style {
            Style::Folded => Style::Double,
            Style::Plain if scalar.text.is_empty() || (scalar.tag == Tag::Timestamp && scalar.text.contains(':')) => {
                Style::Single
            }
            _ => return None,
        };
        Some(Node { value: Value::Scalar(Scalar { style, ..scalar.clone() }), ..node.clone() })
    });
    quoted.unwrap_or_else(|| patch.clone())
}

fn replaces(map: &Node) -> bool {
    map.text_at(&["$patch"]) == "replace"
}
