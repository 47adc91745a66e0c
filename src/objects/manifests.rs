//! Objects from documents as `kubectl apply` reads them, which asks for less than kustomize does.

use rustc_hash::FxHashMap;

use super::Object;
use crate::trace::{Code, Problem, Result};
use crate::yaml::{Node, check_printable};

/// A stream's documents, sorted into objects and the rest. Lists are unwrapped where they stand.
#[derive(Default)]
pub struct Manifests {
    pub objects: Vec<Node>,
    /// Those that have no `kind`.
    pub others: Vec<Node>,
}

impl Manifests {
    pub fn of(documents: &[Node]) -> Result<Self> {
        let mut manifests = Self::default();
        for document in documents {
            manifests.add(document)?;
        }
        Ok(manifests)
    }

    fn add(&mut self, node: &Node) -> Result<()> {
        let kind = node.text_at(&["kind"]);
        match node.get("items").filter(|items| kind.ends_with("List") && (items.is_list() || items.is_null())) {
            Some(items) => items.items().iter().try_for_each(|item| self.add(item))?,
            None if node.is_empty() => {}
            None if kind.is_empty() => self.others.push(node.clone()),
            None if check_printable(node).is_ok() => self.objects.push(node.clone()),
            None => {
                // On its way to JSON, a key such as 9000 becomes a string.
                let object = node.with_text_keys().unwrap_or_else(|| node.clone());
                check_printable(&object)?;
                self.objects.push(object);
            }
        }
        Ok(())
    }

    /// The objects, of a stream that may hold nothing else.
    pub fn only_objects(self) -> Result<Vec<Node>> {
        self.others.first().map_or(Ok(self.objects), |other| Err(not_an_object(other)))
    }
}

pub fn not_an_object(document: &Node) -> Problem {
    let message = match document.is_map() {
        true => "this document has no kind".into(),
        false => format!("this document is {}, not an object", document.kind_name()),
    };
    Problem::error(Code::NotAnObject, message)
        .at(document.at)
        .hint("an object is a map with apiVersion, kind and metadata")
}

/// A warning for each object whose group, kind, namespace and name an earlier one has.
pub fn duplicates(objects: &[Object]) -> Vec<Problem> {
    let mut seen = FxHashMap::default();
    let named = objects.iter().filter(|object| !object.name().is_empty());
    let repeated = named.filter_map(|object| {
        let id = object.id();
        let first: &Object = seen.entry((&id.gvk.group, &id.gvk.kind, id.scope(), &id.name)).or_insert(object);
        (!std::ptr::eq(first, object)).then(|| {
            Problem::warning(Code::DuplicateObject, format!("there are two of {id}"))
                .at(object.place())
                .related(first.place(), "the first")
                .hint("whichever is applied last wins; rename or remove one")
        })
    });
    repeated.collect()
}
