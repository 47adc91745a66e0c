//! A tree as the next tool reads it. Kustomize reads a bare `off` as a string and prints it in quotes, while Helm and
//! kubectl, which go by YAML 1.1, would take the bare one for a boolean.

use super::scalar::old_bool;
use super::{Key, Node, Scalar, Style, Tag, Typed, Value};

impl Node {
    /// The tree once kustomize has printed it, so that it reads the same by any version of YAML.
    pub fn as_printed(&self) -> Node {
        self.with_printed_keys().unwrap_or_else(|| self.clone()).with_printed_values()
    }

    /// With quotes around keys such as `y`. `None` if it has none.
    pub fn with_printed_keys(&self) -> Option<Node> {
        self.map_keys(&|key| {
            (key.tag == Tag::Str && key.as_setting() != key.text).then(|| Key::new(key.text.clone(), key.at))
        })
    }

    /// A bare `yes` is a string, and old quotes decide no type.
    pub fn with_printed_values(&self) -> Node {
        let retype = &mut |node: &Node| {
            let scalar = node.as_scalar()?;
            let style = if scalar.tag == Tag::Str { scalar.style } else { Style::Plain };
            let respelled = spelled(&Scalar { style, ..scalar.clone() }.typed(), &scalar.typed_as_setting())?;
            Some(Node { value: Value::Scalar(respelled), ..node.clone() })
        };
        self.map_scalars(retype).unwrap_or_else(|| self.clone())
    }

    /// The tree as YAML 1.1 reads it, where a bare `yes` is a boolean, also as a key, and a date is its text.
    pub fn as_read_by_kubectl(&self) -> Node {
        self.respelled_for_kubectl().unwrap_or_else(|| self.clone())
    }

    /// `None` where kustomize reads the tree in the same way, as it does nearly all.
    fn respelled_for_kubectl(&self) -> Option<Node> {
        if let Some(scalar) = self.as_scalar() {
            let may_differ = scalar.style == Style::Folded
                || matches!(scalar.tag, Tag::Timestamp | Tag::Null)
                || old_bool(&scalar.text).is_some();
            let respelled = may_differ.then(|| spelled(&scalar.typed_as_setting(), &scalar.typed()))??;
            return Some(Node { value: Value::Scalar(respelled), ..self.clone() });
        }
        if let Some(schema) = self.as_deferred() {
            return Some(Node { value: schema.read().respelled_for_kubectl()?.value, ..self.clone() });
        }
        let mut copy: Option<Node> = None;
        for (index, child) in self.children().enumerate() {
            if let Some(respelled) = child.respelled_for_kubectl() {
                *copy.get_or_insert_with(|| self.clone()).child_mut(index)? = respelled;
            }
        }
        let as_boolean = |key: &Key| {
            let is_boolean = old_bool(&key.text).is_some() && key.as_setting() != key.text;
            is_boolean.then(|| Key::new(key.as_setting(), key.at))
        };
        copy.as_ref().unwrap_or(self).map_own_keys(&as_boolean).or(copy)
    }
}

/// A spelling of `value` that every reader agrees on, if the `other` reading differs.
fn spelled(value: &Typed, other: &Typed) -> Option<Scalar> {
    match value {
        _ if value == other => None,
        Typed::Str(text) => Some(Scalar::new(text.as_ref(), Tag::Str, Style::Double)),
        _ => Some(Scalar::from_typed(value)),
    }
}
