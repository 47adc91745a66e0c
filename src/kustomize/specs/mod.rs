//! Field specs: the tables that tell each transformer which fields of which kinds to visit.

mod builtin;
mod crds;
mod field_spec;
mod openapi;
#[cfg(test)]
mod tests;

use std::sync::{Arc, LazyLock};

pub use field_spec::{Create, FieldSpec};
pub use openapi::{ChosenSchema, choose_schema};

use super::fields::{Fields, Rigour};
use super::sort::default_key;
use crate::objects::Gvk;
use crate::trace::{Code, Problem, Result};
use crate::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Prefix,
    Suffix,
    Namespace,
    CommonLabels,
    Labels,
    TemplateLabels,
    Annotations,
    Vars,
    Images,
    Replicas,
}

/// The keys of a `configurations` file: one for each [`Table`] in order, and then the name references.
#[rustfmt::skip]
const KEYS: [&str; 11] = [
    "namePrefix", "nameSuffix", "namespace", "commonLabels", "labels", "templateLabels", "commonAnnotations",
    "varReference", "images", "replicas", "nameReference",
];

pub type SpecList = Arc<[FieldSpec]>;

/// The fields that hold the name of an object of one kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NameReference {
    pub referent: Gvk,
    pub fields: SpecList,
}

/// Tables are shared until a layer adds to them, so merging the usual ones is a comparison of pointers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Specs {
    tables: [Option<SpecList>; 10],
    references: Option<Arc<[NameReference]>>,
}

impl Specs {
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Specs> = LazyLock::new(builtin::specs);
        &BUILTIN
    }

    pub fn table(&self, table: Table) -> &[FieldSpec] {
        self.tables[table as usize].as_deref().unwrap_or_default()
    }

    pub fn shared(&self, table: Table) -> SpecList {
        self.tables[table as usize].clone().unwrap_or_default()
    }

    pub fn name_references(&self) -> &[NameReference] {
        self.references.as_deref().unwrap_or_default()
    }

    pub(super) fn new(
        tables: impl IntoIterator<Item = (Table, Vec<FieldSpec>)>,
        mut references: Vec<NameReference>,
    ) -> Self {
        references.sort_by_cached_key(|reference| default_key(&reference.referent));
        let mut specs = Self { references: (!references.is_empty()).then(|| references.into()), ..Self::default() };
        for (table, list) in tables {
            specs.tables[table as usize] = (!list.is_empty()).then(|| sorted(list));
        }
        specs
    }

    /// Reads a `configurations` file.
    pub(super) fn parse(document: &Node) -> Result<Self> {
        let fields = Fields::new(document, "a configurations file", &KEYS, Rigour::KnownFields)?;
        let mut references = Vec::new();
        for entry in fields.children("nameReference", &["group", "version", "kind", "fieldSpecs"])? {
            references
                .push(NameReference { referent: entry.gvk()?, fields: FieldSpec::list(entry, "fieldSpecs")?.into() });
        }
        let mut specs = Self::new([], references);
        for (slot, key) in specs.tables.iter_mut().zip(KEYS) {
            *slot = Some(FieldSpec::list(fields, key)?).filter(|list| !list.is_empty()).map(sorted);
        }
        Ok(specs)
    }

    pub(super) fn merge(&mut self, other: &Self) -> Result<()> {
        for (index, (own, incoming)) in self.tables.iter_mut().zip(&other.tables).enumerate() {
            let Some(incoming) = incoming else { continue };
            if own.as_ref().or(Self::builtin().tables[index].as_ref()).is_some_and(|own| Arc::ptr_eq(own, incoming)) {
                own.get_or_insert_with(|| incoming.clone());
            } else if let Some(longer) = extended(own.as_deref().unwrap_or_default(), incoming)? {
                *own = Some(if own.is_none() && longer.len() == incoming.len() {
                    incoming.clone()
                } else {
                    sorted(longer)
                });
            }
        }
        match (&self.references, &other.references) {
            (Some(own), Some(incoming)) if !Arc::ptr_eq(own, incoming) => self.merge_references(incoming),
            (None, Some(incoming)) if incoming.is_sorted_by(|a, b| a.referent != b.referent) => {
                self.references = Some(incoming.clone());
                Ok(())
            }
            (None, Some(incoming)) => self.merge_references(incoming),
            _ => Ok(()),
        }
    }

    fn merge_references(&mut self, incoming: &[NameReference]) -> Result<()> {
        let mut all = self.name_references().to_vec();
        let mut changed = false;
        for new in incoming {
            match all.iter_mut().find(|known| known.referent == new.referent) {
                Some(known) if Arc::ptr_eq(&known.fields, &new.fields) => continue,
                Some(known) => match extended(&known.fields, &new.fields)? {
                    Some(longer) => known.fields = longer.into(),
                    None => continue,
                },
                None => all.push(new.clone()),
            }
            changed = true;
        }
        if changed {
            self.references = Self::new([], all).references;
        }
        Ok(())
    }
}

fn sorted(mut list: Vec<FieldSpec>) -> SpecList {
    list.sort_by_cached_key(|spec| default_key(&spec.gvk));
    list.into()
}

/// `own` and the new specs among `incoming`; `None` if there are none. A spec is not new if one with its path is there
/// for any kind that it covers: so a spec for one kind hides a later one for all kinds, as it does in kustomize.
pub fn extended(own: &[FieldSpec], incoming: &[FieldSpec]) -> Result<Option<Vec<FieldSpec>>> {
    let mut added: Vec<&FieldSpec> = Vec::new();
    for new in incoming {
        match own
            .iter()
            .chain(added.iter().copied())
            .find(|known| new.gvk.selects(&known.gvk) && known.path == new.path)
        {
            None => added.push(new),
            Some(known) if known.create != new.create => {
                return Err(Problem::error(
                    Code::FieldSpecConflict,
                    format!("two field specs for {} disagree about create", new.path),
                )
                .at(new.at.or(known.at))
                .related(known.at.filter(|_| new.at.is_some()), "the other")
                .hint("give both the same `create`, or drop the one that repeats a default"));
            }
            Some(_) => {}
        }
    }
    Ok((!added.is_empty()).then(|| own.iter().chain(added).cloned().collect()))
}
