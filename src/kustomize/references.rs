//! The fields that name another object, whether or not a rename had to be followed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{FieldSpec, Specs};
use crate::objects::{Gvk, Id, Object};
use crate::yaml::{FieldPath, Node};

/// Finds references in any number of objects, choosing the field specs for each kind once.
pub struct References<'a> {
    specs: &'a Specs,
    by_kind: FxHashMap<&'a Gvk, Vec<(&'a Gvk, &'a FieldSpec)>>,
}

pub struct Reference<'a> {
    pub referrer: &'a Object,
    /// The kind that it names.
    pub referent: &'a Gvk,
    pub name: &'a Node,
    /// The namespace that is written beside the name.
    namespace: Option<&'a str>,
    positions: Vec<usize>,
}

impl<'a> References<'a> {
    pub fn new(specs: &'a Specs) -> Self {
        Self { specs, by_kind: FxHashMap::default() }
    }

    pub fn of(&mut self, referrer: &'a Object) -> Vec<Reference<'a>> {
        let root = referrer.root();
        let gvk = &referrer.id().gvk;
        let rules = self.by_kind.entry(gvk).or_insert_with(|| {
            let all = self.specs.name_references().iter();
            let all = all.flat_map(|to| to.fields.iter().map(|spec| (&to.referent, spec)));
            all.filter(|(_, spec)| spec.gvk.selects(gvk)).collect()
        });
        let mut found: Vec<Reference<'a>> = Vec::new();
        for (referent, spec) in rules.iter() {
            spec.find(root, &mut |way, field| {
                let items = (0..field.items().len()).map(|at| [way, &[at]].concat());
                let ways = items.chain((!field.is_list()).then(|| way.to_vec()));
                found.extend(ways.filter_map(|way| Reference::at(referrer, referent, way)));
            });
        }
        // A configurations file often repeats a built-in spec in another spelling.
        let mut seen = FxHashSet::default();
        found.retain(|reference| seen.insert((&reference.referent.kind, reference.positions.clone())));
        found
    }
}

impl<'a> Reference<'a> {
    /// The field at `positions` is a name, or a map that holds one.
    fn at(referrer: &'a Object, referent: &'a Gvk, mut positions: Vec<usize>) -> Option<Self> {
        let root = referrer.root();
        let field = root.at_positions(&positions)?;
        positions.extend(field.position("name"));
        let name = root.at_positions(&positions).filter(|name| name.as_str().is_some_and(|text| !text.is_empty()))?;
        let holder = root.at_positions(positions.split_last()?.1)?;
        let stated_kind = if positions.len() > 1 { holder.text_at(&["kind"]) } else { "" };
        let namespace = holder.get("namespace").and_then(Node::as_str);
        (stated_kind.is_empty() || stated_kind == referent.kind).then_some(Self {
            referrer,
            referent,
            name,
            namespace,
            positions,
        })
    }

    pub fn field(&self) -> FieldPath {
        FieldPath::of_positions(self.referrer.root(), &self.positions)
    }

    /// The namespace in which a cluster looks for the referent; `None` for any.
    pub fn scope(&self) -> Option<&str> {
        let own = self.referrer.id();
        self.namespace.or((!own.cluster_scoped).then(|| own.scope()))
    }

    /// Whether a cluster would take it to mean this object.
    pub fn means(&self, id: &Id) -> bool {
        id.name == self.name.text()
            && self.referent.selects(&id.gvk)
            && (id.cluster_scoped || self.scope().is_none_or(|scope| scope == id.scope()))
    }
}
