//! Keeping secret values off the screen.
//!
//! A value is secret if it stands in a Secret's data, or was made from one that does; so is the password in a URL.
//! A masked tree is only for showing: it keeps its places and histories, so compare and explain the real tree, and
//! mask what comes out. [`Tracker`] follows secrets through steps that keep no history, and [`Redactor`] masks them by
//! their text wherever else they turn up.

mod files;
mod lines;
mod redactor;
mod tracker;
mod words;

use base64::Engine;
pub use files::SecretFiles;
pub use lines::Cuts;
pub use redactor::Redactor;
use rustc_hash::FxHashSet;
pub use tracker::Tracker;

use crate::exec::redact_credentials;
use crate::trace::Action;
use crate::yaml::{FieldPath, Node, Scalar, Segment, Source, Value, item_segments};

/// What stands for a secret, whatever its length.
pub const MASK: &str = "••••••";
/// What stands for a secret that differs from the one it is compared with.
pub const MASK_CHANGED: &str = "•••••• (changed)";

/// kubectl copies a whole object, data included, into this annotation.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const OPEN_IN_SECRET: [&str; 8] = ["apiVersion", "kind", "metadata", "type", "immutable", "$patch", "sops", "status"];
/// A shorter secret is not looked for inside other texts, where it would turn up by chance.
const SHORTEST_PART: usize = 6;

/// How much of a subtree is secret because of where it stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Zone {
    Open,
    /// Inside a Secret, but not in its data.
    Around,
    Secret,
}

impl Zone {
    /// The zone of a child of `parent`. A Secret may be nested in another object, as in a template or a policy.
    fn below(self, parent: &Node, key: &str) -> Self {
        match (self, key) {
            (Self::Secret, _) | (Self::Around, LAST_APPLIED | "data" | "stringData") => Self::Secret,
            (_, "data" | "stringData") if is_secret_object(parent) => Self::Secret,
            (_, "metadata") if is_secret_object(parent) => Self::Around,
            // A misspelt `stringData` holds secrets all the same.
            _ if is_whole_secret(parent) && !OPEN_IN_SECRET.contains(&key) => Self::Secret,
            _ => self,
        }
    }

    fn at(root: &Node, field: &FieldPath) -> Self {
        let mut zone = Self::Open;
        let mut node = Some(root);
        for segment in &field.0 {
            match (segment, node) {
                (Segment::Key(key), Some(parent)) => zone = zone.below(parent, key),
                (Segment::Key(key), None) => zone = zone.below(&Node::null(None), key),
                _ => {}
            }
            node = node.and_then(|parent| segment.find(parent));
        }
        zone
    }

    fn of_source(source: &Source) -> Self {
        if !source.object.starts_with("Secret/") {
            return Self::Open;
        }
        Self::at(&Node::map_of([("kind", Node::string("Secret", None))], None), &source.field)
    }
}

fn is_secret_object(node: &Node) -> bool {
    node.text_at(&["kind"]).eq_ignore_ascii_case("Secret")
}

/// As opposed to a reference to one, or a custom resource of that kind.
fn is_whole_secret(node: &Node) -> bool {
    // This is asked for every key, so a wide map must not be searched.
    let is_narrow = node.entries().len() <= 4 * OPEN_IN_SECRET.len();
    is_narrow && is_secret_object(node) && node.text_at(&["apiVersion"]) == "v1" && node.get("metadata").is_some()
}

/// An object's tree with every secret masked. It shares all subtrees that hold none.
pub fn mask(root: &Node) -> Node {
    mask_in(root, Zone::Open)
}

/// Masks `value`, which stands, or once stood, at `field` of the object whose tree is `root`.
pub fn mask_field(root: &Node, field: &FieldPath, value: &Node) -> Node {
    mask_in(value, Zone::at(root, field))
}

/// A source's value, masked if it is secret.
pub fn mask_source(source: &Source) -> Node {
    mask_in(&source.node, Zone::of_source(source))
}

/// Masks every scalar of `value`.
pub fn mask_all(value: &Node) -> Node {
    mask_in(value, Zone::Secret)
}

/// Masks two versions of one object. Where a secret differs, the newer reads [`MASK_CHANGED`].
pub fn mask_pair(before: &Node, after: &Node) -> (Node, Node) {
    let mut shown = mask(after);
    mark_changes(&mut shown, after, before);
    (mask(before), shown)
}

/// Whether whatever stands at `field` is secret: it lies in a Secret's data, or its value was made from a secret.
pub fn is_secret_field(root: &Node, field: &FieldPath) -> bool {
    Zone::at(root, field) == Zone::Secret || field.find(root).is_some_and(is_made_from_secret)
}

/// Whether a source's value is secret, or holds a secret.
pub fn is_secret_source(source: &Source) -> bool {
    masked(&source.node, Zone::of_source(source)).is_some()
}

/// Whether any part of this version of a value was copied from a secret, by however many steps.
fn is_made_from_secret(node: &Node) -> bool {
    let mut pending = Vec::new();
    let mut seen = FxHashSet::default();
    let mut next = Some(node);
    while let Some(node) = next {
        for write in node.versions().map_while(|version| version.write.as_deref()) {
            for source in &write.sources {
                if Zone::of_source(source) == Zone::Secret {
                    return true;
                }
                if seen.insert(std::ptr::from_ref(source)) {
                    pending.push(&source.node);
                }
            }
            if matches!(write.cause.action, Action::MergePatch | Action::JsonPatch | Action::Generated) {
                break;
            }
        }
        next = pending.pop();
    }
    false
}

/// Whether the API server accepts `key` in the data of a Secret or ConfigMap.
pub fn is_legal_key(key: &str) -> bool {
    key.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}

/// The text that `text` spells in base64, if it does.
pub fn decoded(text: &str) -> Option<String> {
    String::from_utf8(base64::engine::general_purpose::STANDARD.decode(text.replace('\n', "")).ok()?).ok()
}

fn mask_in(node: &Node, zone: Zone) -> Node {
    masked(node, zone).unwrap_or_else(|| node.clone())
}

/// `None` where there is nothing to mask.
fn masked(node: &Node, zone: Zone) -> Option<Node> {
    if let Some(scalar) = node.as_scalar() {
        return match zone {
            _ if node.is_null() => None,
            Zone::Secret => Some(with_text(node, MASK)),
            _ if node.write.is_some() && is_made_from_secret(node) => Some(with_text(node, MASK)),
            _ => {
                let embedded = lines::mask_embedded(&scalar.text);
                let shown = redact_credentials(embedded.as_deref().unwrap_or(&scalar.text));
                (shown != scalar.text.as_str()).then(|| with_text(node, &shown))
            }
        };
    }
    let mut copy: Option<Node> = None;
    for (index, child) in node.children().enumerate() {
        let zone = node.entries().get(index).map_or(zone, |entry| zone.below(node, &entry.key.text));
        if let Some(new) = masked(child, zone)
            && let Some(slot) = copy.get_or_insert_with(|| node.clone()).child_mut(index)
        {
            *slot = new;
        }
    }
    copy
}

fn with_text(node: &Node, text: &str) -> Node {
    Node { value: Value::Scalar(Scalar::string(text)), ..node.clone() }
}

fn mark_changes(shown: &mut Node, real: &Node, old: &Node) {
    if shown.shares(real) {
        return;
    }
    if real.as_scalar().is_some() {
        let looks_same = shown.text() == MASK || shown.text() == mask(old).text();
        if looks_same && shown.text() != real.text() && !real.same_value(old) {
            *shown = with_text(real, &MASK_CHANGED.replace(MASK, shown.text()));
        }
        return;
    }
    let keys = real.entries().iter().map(|entry| Segment::Key(entry.key.text.clone()));
    for (index, (segment, child)) in keys.chain(item_segments(real.items())).zip(real.children()).enumerate() {
        if let (Some(old), Some(slot)) = (segment.find(old), shown.child_mut(index)) {
            mark_changes(slot, child, old);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::{Cause, FileId};
    use crate::yaml::{Pen, inline, load_text};

    fn doc(text: &str) -> Node {
        load_text(FileId::new("secrets"), text).unwrap().remove(0)
    }

    #[test]
    fn only_the_data_of_secrets_is_masked_however_deep_they_stand() {
        let shown = |text| inline(&mask(&doc(text))).replace(MASK, "#");
        assert_eq!(shown("{kind: Secret, type: t, data: {a: x}}"), "{data: {a: #}, kind: Secret, type: t}");
        assert_eq!(shown("{of: [{kind: Secret, stringData: {a: 1}}]}"), "{of: [{kind: Secret, stringData: {a: #}}]}");
        let misspelt = "{apiVersion: v1, kind: Secret, metadata: {name: s}, strinData: {a: x}}";
        assert_eq!(shown(misspelt), misspelt.replace('x', "#"));
        for slip in ["{kind: Secret, metadata: {stringData: {a: x}}}", "{data: {a: x}, kind: secret}"] {
            assert_eq!(shown(slip), slip.replace('x', "#"));
        }
        let plain = doc("{kind: ConfigMap, data: {a: x}}");
        assert!(mask(&plain).shares(&plain));
    }

    #[test]
    fn a_copy_of_a_copy_is_secret_until_a_patch_overwrites_it() {
        let pen = |action| Pen::new(Cause::new(action, FileId::new("k"), None));
        let source =
            |object: &str, node| Source { object: object.into(), field: FieldPath::of_keys(&["data", "a"]), node };
        let mut first = Node::string("", None);
        let mut second = Node::string("", None);
        pen(Action::Replacement).copy(&mut first, &source("Secret/s", Node::string("pw", None)));
        pen(Action::Var).set_from(&mut second, Node::string("u:pw", None), &[source("ConfigMap/c", first)]);
        pen(Action::Suffix).set(&mut second, Node::string("u:pw-x", None));
        assert_eq!(mask(&second).text(), MASK);
        pen(Action::MergePatch).set(&mut second, Node::string("open", None));
        assert_eq!(mask(&second).text(), "open");
    }

    #[test]
    fn a_masked_change_still_shows() {
        let (_, after) =
            mask_pair(&doc("{kind: Secret, data: {a: x, b: x}}"), &doc("{kind: Secret, data: {a: x, b: z}}"));
        assert_eq!([after.text_at(&["data", "a"]), after.text_at(&["data", "b"])], [MASK, MASK_CHANGED]);
    }
}
