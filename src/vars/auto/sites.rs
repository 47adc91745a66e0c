//! The texts that automatic vars may change.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Scope;
use super::lookup::Lookup;
use super::syntax::descend;
use super::values::PARENT_INLINE;
use crate::trace::Place;
use crate::vars::{KeyPath, escaped_references, has_dollar, place_in, references, scan};
use crate::yaml::Node;

pub struct Site<'a> {
    pub object: usize,
    pub positions: Vec<usize>,
    pub node: &'a Node,
    pub keys: KeyPath<'a>,
    /// Whether declared vars expand here.
    pub covered: bool,
    /// Whether `$$` becomes `$` here even if no automatic reference resolves.
    pub unescapes: bool,
}

impl Site<'_> {
    /// Where its first reference is written.
    pub fn place(&self) -> Option<Place> {
        place_in(self.node, "$(")
    }

    /// An object's own annotations can hold only text.
    pub fn is_annotation(&self) -> bool {
        matches!(self.keys.keys(), ["metadata", "annotations", key] if *key != PARENT_INLINE)
    }
}

/// In the order of objects, then of positions, so that the sites below a node are a run.
pub fn find<'a>(scope: &Scope<'a>, lookup: &Lookup) -> Vec<Site<'a>> {
    let per_object = scope.objects.par_iter().enumerate().flat_map_iter(|(at, object)| {
        let mut sites = Vec::new();
        scan(object.root(), None, &mut |positions, node| {
            if has_dollar(node) && (node.text().contains("$(") || node.text().contains("$$")) {
                let keys = KeyPath::new(object.root(), positions);
                let covered = !scope.declared.is_empty() && keys.cover(&object.id().gvk, scope.covers).is_some();
                let unescapes = covered || escaped_references(node.text()).any(|name| lookup.reference(name).is_some());
                sites.push(Site { object: at, positions: positions.to_vec(), node, keys, covered, unescapes });
            }
        });
        sites
    });
    let mut sites: Vec<Site> = per_object.collect();

    // An automatic reference stands for a `varReference` to its field, in every object of the kind.
    let field = |site: &Site<'a>| (scope.objects[site.object].kind(), site.keys.clone());
    let automatic = |site: &Site| references(site.node.text()).any(|name| is_automatic(scope, lookup, site, name));
    let discovered: FxHashSet<_> = sites.iter().filter(|site| automatic(site)).map(field).collect();
    sites.retain_mut(|site| {
        site.covered |= discovered.contains(&field(site));
        site.covered || site.unescapes
    });
    sites
}

/// A declared var counts only if it reads the very field that its name spells.
fn is_automatic(scope: &Scope, lookup: &Lookup, site: &Site, name: &str) -> bool {
    let Some(reference) = lookup.reference(name) else { return lookup.nested(name).is_some() };
    let Some(declared) = scope.declared.get(name) else { return true };
    let root = scope.objects[declared.object].root();
    lookup.candidates(&scope.objects[site.object], reference).iter().any(|(object, field)| {
        let [spelled, read] = [field, &declared.field].map(|field| descend(root, &field.0).map(std::ptr::from_ref));
        *object == declared.object && spelled == read
    })
}
