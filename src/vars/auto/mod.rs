//! Automatic vars: `$(Kind.name.field)` anywhere, with no declaration.

mod lookup;
mod resolver;
mod sites;
mod syntax;
#[cfg(test)]
mod tests;
mod values;

use lookup::Miss;
pub use lookup::unhashed_name;
pub use resolver::resolve;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
pub use syntax::{Reference, descend, locate, parse_field};
pub use values::push_text;

use super::Cover;
use crate::objects::Object;
use crate::trace::{Code, FileId, Place, Problem};
use crate::yaml::{FieldPath, Node, Source, item_segments};

/// What references may read.
pub struct Scope<'a> {
    pub objects: &'a [Object],
    /// They win over automatic vars of the same name.
    pub declared: &'a FxHashMap<SmolStr, Declared>,
    pub covers: &'a [Cover],
    /// The layer that the writes are credited to.
    pub layer: FileId,
}

/// The field that a `vars` entry reads.
#[derive(Clone, Debug)]
pub struct Declared {
    pub object: usize,
    pub field: FieldPath,
}

#[derive(Debug)]
pub struct Resolution {
    pub before: Vec<Object>,
    /// In the same order.
    pub after: Vec<Object>,
    /// Each comes after those that its value depends on.
    pub mentions: Vec<Mention>,
}

/// One name in one text of an object, as it was before substitution.
#[derive(Debug)]
pub struct Mention {
    pub object: usize,
    pub positions: Vec<usize>,
    pub name: SmolStr,
    pub outcome: Outcome,
}

#[derive(Debug)]
pub enum Outcome {
    Declared(Source),
    Found {
        object: usize,
        source: Source,
    },
    Missed(Miss),
    /// Written `$$(name)`.
    Escaped,
}

impl Outcome {
    pub fn source(&self) -> Option<&Source> {
        match self {
            Self::Declared(source) | Self::Found { source, .. } => Some(source),
            Self::Missed(_) | Self::Escaped => None,
        }
    }

    fn source_mut(&mut self) -> Option<&mut Source> {
        match self {
            Self::Declared(source) | Self::Found { source, .. } => Some(source),
            Self::Missed(_) | Self::Escaped => None,
        }
    }
}

impl Resolution {
    /// The text that holds a mention.
    pub fn text_of(&self, mention: &Mention) -> &Node {
        let root = self.before[mention.object].root();
        root.at_positions(&mention.positions).unwrap_or(root)
    }

    /// The field that a mention fills, as it is spelled after substitution: for `parent-inline`, the map.
    pub fn field_of(&self, mention: &Mention) -> FieldPath {
        let mut field = FieldPath::of_positions(self.before[mention.object].root(), &mention.positions);
        let mut after = Some(self.after[mention.object].root());
        for (depth, position) in mention.positions.iter().enumerate() {
            if let Some(segment) = after.and_then(|list| item_segments(list.items()).into_iter().nth(*position)) {
                field.0[depth] = segment;
            }
            after = after.and_then(|node| field.0[depth].find(node));
        }
        field.0.truncate(field.0.len() - usize::from(after.is_none()));
        field
    }

    pub fn place_of(&self, mention: &Mention) -> Option<Place> {
        super::place_in(self.text_of(mention), &format!("$({})", mention.name))
    }

    /// A warning for each reference that stays as written.
    pub fn warnings(&self) -> Vec<Problem> {
        let mut seen = FxHashSet::default();
        let warnings = self.mentions.iter().filter_map(|mention| {
            let Outcome::Missed(miss) = &mention.outcome else { return None };
            let code = if miss.ambiguous { Code::AmbiguousAutoVar } else { Code::UnresolvedAutoVar };
            let warning = Problem::warning(code, format!("$({}) stays as written: {}", mention.name, miss.reason));
            Some(warning.at(self.place_of(mention)).hint(&miss.hint))
        });
        // A label or a patch puts one line into many fields.
        warnings.filter(|warning| seen.insert(warning.clone())).collect()
    }
}
