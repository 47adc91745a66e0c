//! A tree as the next tool reads it. Kustomize reads a bare `off` as a string and prints it in quotes, while Helm and
//! kubectl, which go by YAML 1.1, would take the bare one for a boolean.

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
        self.retyped(|scalar| {
            let style = if scalar.tag == Tag::Str { scalar.style } else { Style::Plain };
            spelled(&Scalar { style, ..scalar.clone() }.typed(), &scalar.typed_as_setting())
        })
    }

    /// The tree as YAML 1.1 reads it, where a bare `yes` is a boolean and a date is its text.
    pub fn as_read_by_kubectl(&self) -> Node {
        self.retyped(|scalar| spelled(&scalar.typed_as_setting(), &scalar.typed()))
    }

    fn retyped(&self, respell: impl Fn(&Scalar) -> Option<Scalar>) -> Node {
        let retype =
            &mut |node: &Node| Some(Node { value: Value::Scalar(respell(node.as_scalar()?)?), ..node.clone() });
        self.map_scalars(retype).unwrap_or_else(|| self.clone())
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
