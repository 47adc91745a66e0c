//! Keeping secret values out of variables.

use rustc_hash::FxHashMap;

use crate::objects::{Id, Object};
use crate::secrets;
use crate::vars::Variable;
use crate::yaml::{Node, Segment, Source};

pub fn mask(variables: &mut [Variable], objects: &[Object]) {
    let roots: FxHashMap<&Id, &Node> = objects.iter().map(|object| (object.id(), object.root())).collect();
    let probe = Node::string("", None);
    for variable in variables {
        // What goes into a Secret is secret wherever it comes from, but an object's name is no secret.
        let is_name = |source: &Source| source.field.0.first() == Some(&Segment::Key("metadata".into()));
        let feeds_secret = !variable.source.as_ref().is_some_and(is_name)
            && variable.uses.iter().any(|usage| match roots.get(&usage.object) {
                Some(root) => secrets::mask_field(root, &usage.field, &probe).text() == secrets::MASK,
                None => usage.object.gvk.kind == "Secret",
            });
        let from_secret = variable.source.as_ref().is_some_and(secrets::is_secret_source);
        let hide = if feeds_secret || from_secret { secrets::mask_all } else { secrets::mask };
        variable.value = variable.value.as_ref().map(hide);
        let hidden = variable.hidden.iter_mut().filter_map(|(_, source)| source.as_mut());
        for source in variable.source.iter_mut().chain(hidden) {
            source.node = if feeds_secret { with_masked_past(&source.node) } else { secrets::mask_source(source) };
        }
    }
}

/// For a value of which nothing in its own history tells that it is secret.
fn with_masked_past(node: &Node) -> Node {
    secrets::mask_all(node).with_history(node.last_step().before.map(with_masked_past), Vec::new())
}
