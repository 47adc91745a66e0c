//! `$patch: delete`, `replace` and `merge`.

use crate::trace::{Code, Place, Problem, Result};
use crate::yaml::Node;

const KEY: &str = "$patch";

pub(super) enum Directive {
    Merge,
    Replace,
    Delete(Option<Place>),
}

impl Directive {
    pub(super) fn is_on(item: &Node) -> bool {
        item.get(KEY).is_some()
    }

    /// A list item as it is once its directive has been obeyed.
    pub(super) fn spend(item: &Node) -> Node {
        let mut rest = item.clone();
        rest.discard(KEY);
        rest
    }

    /// The directive of a map or list, and the rest of it. A list's is an item that holds nothing else.
    pub(super) fn take(patch: &Node) -> Result<(Self, Node)> {
        let in_list =
            || patch.items().iter().find(|item| item.get(KEY).is_some()).filter(|item| item.entries().len() == 1);
        let Some(word) = patch.get(KEY).or_else(|| in_list()?.get(KEY)) else {
            return Ok((Self::Merge, patch.clone()));
        };
        let directive = match word.text() {
            "merge" => Self::Merge,
            "replace" => Self::Replace,
            "delete" => Self::Delete(word.at),
            other => {
                return Err(Problem::error(Code::PatchDirective, format!("`{other}` is not a patch directive"))
                    .at(word.at)
                    .hint("$patch takes delete, replace or merge"));
            }
        };
        let mut rest = patch.clone();
        if rest.discard(KEY).is_none() {
            let others = patch.items().iter().filter(|item| item.get(KEY).map(Node::text) != Some(word.text()));
            rest = Node::list(others.cloned().collect(), patch.at);
        }
        Ok((directive, rest))
    }
}
