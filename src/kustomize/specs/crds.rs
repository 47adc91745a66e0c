//! `crds`: field specs from the `x-kubernetes-*` marks in a map of OpenAPI type definitions.

use super::{FieldSpec, NameReference, Specs, Table};
use crate::kustomize::fields::lookup;
use crate::objects::Gvk;
use crate::trace::{Code, Problem, Result};
use crate::yaml::{Entry, Node};

const MARKS: [(&str, Table); 3] = [
    ("x-kubernetes-annotation", Table::Annotations),
    ("x-kubernetes-label-selector", Table::CommonLabels),
    ("x-kubernetes-identity", Table::Prefix),
];
/// Types that each use the next several times over have more paths than anyone could mean.
const MAX_FIELDS: usize = 200_000;

struct Collector<'a> {
    types: &'a Node,
    tables: [Vec<FieldSpec>; MARKS.len()],
    references: Vec<NameReference>,
    /// The types on the way to the current field.
    open: Vec<&'a str>,
    fields_seen: usize,
}

impl Specs {
    /// Reads one file of `crds`.
    pub(in crate::kustomize) fn of_types(types: &Node) -> Result<Self> {
        let odd = |node: &&Node| !node.is_map() && !node.is_null();
        if let Some(odd) = [types].into_iter().chain(types.children()).find(odd) {
            return Err(Problem::error(
                Code::WrongType,
                format!("a type definition is a map, not {}", odd.kind_name()),
            )
            .at(odd.at)
            .hint("`crds` takes OpenAPI definitions by type name; a CustomResourceDefinition goes under resources"));
        }
        let mut collector =
            Collector { types, tables: Default::default(), references: Vec::new(), open: Vec::new(), fields_seen: 0 };
        for Entry { key, value } in types.entries() {
            let has = |field: &&str| properties(value).iter().any(|property| property.key.text == *field);
            if ["apiVersion", "kind", "metadata"].iter().all(has) {
                let kind = Gvk::new("", key.text.rsplit('.').next().unwrap_or_default());
                collector.visit(&kind, &key.text, "")?;
            }
        }
        Ok(Self::new(MARKS.iter().map(|(_, table)| *table).zip(collector.tables), collector.references))
    }
}

fn properties(definition: &Node) -> &[Entry] {
    lookup(definition, "schema").and_then(|schema| lookup(schema, "properties")).map(Node::entries).unwrap_or_default()
}

impl<'a> Collector<'a> {
    fn visit(&mut self, kind: &Gvk, name: &'a str, prefix: &str) -> Result<()> {
        let Some(definition) = self.types.get(name).filter(|_| !self.open.contains(&name)) else { return Ok(()) };
        self.open.push(name);
        for Entry { key, value } in properties(definition) {
            self.fields_seen += 1;
            if self.fields_seen > MAX_FIELDS || self.open.len() > crate::yaml::MAX_DEPTH {
                return Err(Problem::error(Code::Limit, "these types nest too deep, or lead to too many fields")
                    .at(key.at)
                    .hint("list only the fields that need it, under configurations"));
            }
            let path = format!("{prefix}{}", key.text);
            let spec = |path: &str| FieldSpec::new(kind.clone(), path, false, key.at);
            let mark = |mark: &str| value.get(mark).and_then(Node::as_str);
            for ((name, _), table) in MARKS.iter().zip(&mut self.tables) {
                table.extend(mark(name).map(|_| spec(&path)));
            }
            let target = |part: &str| mark(&format!("x-kubernetes-object-ref-{part}"));
            if let (Some(version), Some(referent)) = (target("api-version"), target("kind")) {
                self.references.push(NameReference {
                    referent: Gvk { version: version.into(), ..Gvk::new("", referent) },
                    fields: [spec(&format!("{path}/{}", target("name-key").unwrap_or("name")))].into(),
                });
            }
            if let Some(inner) = mark("$ref") {
                self.visit(kind, inner, &format!("{path}/"))?;
            }
        }
        self.open.pop();
        Ok(())
    }
}
