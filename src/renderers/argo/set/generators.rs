//! The rows of each generator.

use indexmap::IndexMap;

use super::fill::{Filler, has_action};
use super::functions::normalized;
use super::rows::{flattened, of_element, with_values};
use super::{git, unknown};
use crate::objects::{selector_keys, selects};
use crate::render::{Job, Selection};
use crate::renderers::argo::catalog::Catalog;
use crate::renderers::argo::clusters::Cluster;
use crate::renderers::argo::member::Member;
use crate::renderers::argo::merge::{Blank, merged};
use crate::settings;
use crate::trace::{Action, Cause, Code, Problem, Result};
use crate::yaml::fields::{invalid, is_true, items, list, only_keys, scalar, section};
use crate::yaml::{Dialect, Key, Node, Pen, go_json, load_embedded};

pub const KINDS: [&str; 9] =
    ["list", "clusters", "git", "matrix", "merge", "scmProvider", "pullRequest", "clusterDecisionResource", "plugin"];

/// A matrix or merge may hold another, but that one may not hold a third.
const MAX_NESTING: usize = 2;
const MAX_ROWS: usize = 100_000;

pub struct Generators<'a> {
    job: &'a Job<'a>,
    catalog: &'a Catalog,
    set: &'a Member,
    filler: &'a Filler<'a>,
    /// Why some rows are not known. The rows that are given are then only some of the real ones.
    pub unknown: Vec<Problem>,
    pub findings: Vec<Problem>,
    pub settings_used: Vec<String>,
    pub selections: Vec<Selection>,
}

/// Where a generator stands among others.
#[derive(Clone, Copy, Default)]
struct Position<'a> {
    depth: usize,
    /// Its rows only change those of a merge's first generator, so it is normal for it to have none.
    is_override: bool,
    /// The nearest merge around it, whose lists may name clusters.
    merge: Option<&'a Node>,
}

impl<'a> Generators<'a> {
    pub fn new(job: &'a Job<'a>, catalog: &'a Catalog, set: &'a Member, filler: &'a Filler<'a>) -> Self {
        Self {
            job,
            catalog,
            set,
            filler,
            unknown: Vec::new(),
            findings: Vec::new(),
            settings_used: Vec::new(),
            selections: Vec::new(),
        }
    }

    pub fn rows(&mut self, generator: &Node) -> Result<Vec<Node>> {
        self.rows_at(generator, Position::default())
    }

    fn rows_at(&mut self, generator: &Node, position: Position) -> Result<Vec<Node>> {
        only_keys(generator, &[&KINDS[..], &["selector"]].concat())?;
        let kinds: Vec<_> = KINDS.into_iter().filter(|kind| !section(generator, kind).is_null()).collect();
        if kinds.is_empty() && position.depth == 0 {
            let warning =
                Problem::warning(Code::InvalidConfig, "this entry has no generator, so Argo CD passes over it");
            self.findings.push(warning.at(generator.at).hint("write `clusters: {}` for all clusters"));
            return Ok(Vec::new());
        }
        if kinds.is_empty() || (kinds.len() > 1 && position.depth > 0) {
            return Err(invalid(generator, "this entry needs exactly one generator")
                .hint("write `clusters: {}` for all clusters"));
        }
        let mut rows = Vec::new();
        for kind in kinds {
            let body = section(generator, kind);
            let inner = Position { depth: position.depth + 1, ..position };
            rows.extend(match kind {
                "matrix" | "merge" if position.depth >= MAX_NESTING => {
                    return Err(invalid(body, "Argo CD nests a matrix or a merge only one level deep"));
                }
                "list" => self.list(body)?,
                "clusters" => self.clusters(body, position)?,
                "git" => self.git(body)?,
                "matrix" => self.matrix(body, inner)?,
                "merge" => self.merge(body, inner)?,
                service => self.service(service, body)?,
            });
        }
        let Some(selector) = generator.get("selector") else { return Ok(rows) };
        let mut selected = Vec::new();
        for row in rows {
            if self.select(selector, flattened(&row))? {
                selected.push(row);
            }
        }
        Ok(selected)
    }

    /// Whether the selector takes the candidate, which is noted.
    fn select(&mut self, selector: &Node, candidate: Node) -> Result<bool> {
        let is_selected = selects(selector, &candidate)?;
        self.selections.push(Selection {
            selector: selector.clone(),
            keys: selector_keys(selector),
            candidate,
            is_selected,
        });
        Ok(is_selected)
    }

    /// A tree in the form that the set's templates take.
    fn row(&self, tree: Node) -> Node {
        if self.filler.is_go() { tree } else { flattened(&tree) }
    }

    fn note_unknown(&mut self, problem: Problem) {
        if !self.unknown.contains(&problem) {
            self.unknown.push(problem);
        }
    }

    fn list(&self, body: &Node) -> Result<Vec<Node>> {
        let elements = list(body, "elements")?.iter();
        let row = |element: &Node| if self.filler.is_go() { Ok(element.clone()) } else { of_element(element) };
        let mut rows: Vec<_> = elements.map(row).collect::<Result<_>>()?;
        if let Some(text) = scalar(body, "elementsYaml")?
            && let Some(more) = load_embedded(text, Dialect::FirstDocument)?.into_iter().find(|more| !more.is_null())
        {
            if !more.is_list() {
                return Err(invalid(text, format!("elementsYaml is {}, and a list is needed", more.kind_name())));
            }
            rows.extend_from_slice(more.items());
        }
        match items(body, "elements").iter().chain(&rows).find(|row| !row.is_map()) {
            Some(other) => Err(invalid(other, format!("this element is {}, and a map is needed", other.kind_name()))),
            None => Ok(rows),
        }
    }

    fn clusters(&mut self, body: &Node, position: Position) -> Result<Vec<Node>> {
        let selector = section(body, "selector");
        let takes_all = selector.children().all(Node::is_empty);
        let mut rows = Vec::new();
        for cluster in &self.catalog.clusters {
            if (cluster.has_secret || takes_all) && self.select(selector, cluster_candidate(cluster, selector))? {
                rows.push(with_values(self.row(cluster_row(cluster, body)), body, self.filler)?);
                if cluster.is_in_settings {
                    self.settings_used.push(format!("clusters in {}", settings::FILE_NAME));
                }
            }
        }
        if rows.is_empty() && !position.is_override {
            self.note_unknown(unknown::clusters(self.catalog, selector, position.merge));
            return Ok(rows);
        }
        if let Some(merge) =
            position.merge.filter(|_| !position.is_override && self.catalog.clusters.iter().all(|it| !it.has_secret))
        {
            self.findings.extend(unknown::named_in_merge(self.catalog, selector, merge));
        }
        if is_true(body, "flatList") {
            return Ok(vec![Node::map_of([("clusters", Node::list(rows, body.at))], body.at)]);
        }
        Ok(rows)
    }

    fn git(&mut self, body: &Node) -> Result<Vec<Node>> {
        match git::rows(self.job, self.catalog, body, self.filler.is_go(), &mut self.settings_used) {
            Ok(rows) => rows.into_iter().map(|row| with_values(row, body, self.filler)).collect(),
            Err(problem) if problem.need.is_some() => {
                self.note_unknown(problem);
                Ok(Vec::new())
            }
            Err(problem) => Err(problem),
        }
    }

    /// A generator that would ask a service. The settings answer in its place.
    fn service(&mut self, kind: &str, body: &Node) -> Result<Vec<Node>> {
        let name = self.set.object.name();
        let Some(given) = self.job.settings.node(&["applicationSets", name, kind]) else {
            self.note_unknown(unknown::service(name, kind, body));
            return Ok(Vec::new());
        };
        self.settings_used.push(format!("applicationSets.{name}.{kind} in {}", settings::FILE_NAME));
        let row = |given: &Node| {
            let mut row = self.row(given.clone());
            if let Some(input) = body.get("input").filter(|_| kind == "plugin") {
                row.graft(Key::new("generator", input.at), Node::map_of([("input", input.clone())], input.at));
            }
            with_values(row, body, self.filler)
        };
        given.items().iter().map(row).collect()
    }

    /// Every row of the first generator with every row of the second, which may use the first one's parameters.
    fn matrix(&mut self, body: &Node, position: Position) -> Result<Vec<Node>> {
        let [first, second] = list(body, "generators")? else {
            return Err(
                invalid(body, "a matrix has exactly two generators").hint("to combine three, nest a matrix in it")
            );
        };
        let left_rows = self.rows_at(first, position)?;
        let is_constant = !has_action(second) && !left_rows.is_empty();
        let constant = if is_constant { Some(self.rows_at(second, position)?) } else { None };
        let mut rows = Vec::new();
        for left in &left_rows {
            self.job.cancel.check()?;
            let right_rows = match &constant {
                Some(rows) => rows.clone(),
                None => self.rows_at(&self.filled_generator(second, left)?, position)?,
            };
            if rows.len() + right_rows.len() > MAX_ROWS {
                return Err(Problem::error(Code::Limit, format!("this matrix has over {MAX_ROWS} rows")).at(body.at));
            }
            for right in &right_rows {
                rows.push(self.combined(left, right)?);
            }
        }
        Ok(rows)
    }

    /// Its `values` may also use parameters that it has yet to give, so those stay for later.
    fn filled_generator(&self, node: &Node, row: &Node) -> Result<Node> {
        let mut generator = node.clone();
        let mut waiting = Vec::new();
        for kind in KINDS {
            let Some(body) = generator.get_mut(kind) else { continue };
            body.discard("template");
            waiting.extend(body.discard("values").map(|values| (kind, values)));
        }
        let mut generator = self.filler.with(row).tree(&generator)?;
        for (kind, values) in waiting {
            let mut strict = self.filler.strictly_with(row);
            let values = values.map_scalars(&mut |value| strict.tree(value).ok()).unwrap_or(values);
            generator
                .get_mut(kind)
                .into_iter()
                .for_each(|body| body.graft(Key::new("values", values.at), values.clone()));
        }
        Ok(generator)
    }

    /// With Go templates the first generator wins. Without, the two may not disagree.
    fn combined(&self, left: &Node, right: &Node) -> Result<Node> {
        let differs =
            |entry: &&crate::yaml::Entry| left.get(&entry.key.text).is_some_and(|own| !own.same_value(&entry.value));
        if let Some(entry) = right.entries().iter().find(differs).filter(|_| !self.filler.is_go()) {
            return Err(invalid(
                &entry.value,
                format!("both generators of this matrix give {}, with different values", entry.key.text),
            )
            .related(section(left, &entry.key.text).at, "the other")
            .hint("rename one; for two git generators, set pathParamPrefix"));
        }
        let pen = Pen::new(Cause::detailed(Action::MergePatch, self.set.layer(), None, "matrix"));
        Ok(Node { at: right.at.or(left.at), ..merged(right, left, Blank::Overrides, &pen) })
    }

    /// The rows of the first generator, each changed by the later rows that have its values for the `mergeKeys`.
    fn merge(&mut self, body: &Node, position: Position) -> Result<Vec<Node>> {
        let (generators @ [_, _, ..], keys @ [_, ..]) = (list(body, "generators")?, list(body, "mergeKeys")?) else {
            return Err(invalid(body, "a merge needs at least two generators, and at least one of mergeKeys"));
        };
        let pen = Pen::new(Cause::detailed(Action::MergePatch, self.set.layer(), body.at, "merge"));
        let mut base = IndexMap::new();
        for (index, generator) in generators.iter().enumerate() {
            let position = Position { is_override: position.is_override || index > 0, merge: Some(body), ..position };
            let rows = by_keys(self.rows_at(generator, position)?, keys)?;
            if index == 0 {
                base = rows;
                continue;
            }
            for (key, row) in rows {
                base.entry(key).and_modify(|own| *own = merged(own, &row, Blank::Overrides, &pen));
            }
        }
        Ok(base.into_values().collect())
    }
}

fn by_keys(rows: Vec<Node>, keys: &[Node]) -> Result<IndexMap<Vec<String>, Node>> {
    let mut indexed: IndexMap<Vec<String>, Node> = IndexMap::new();
    for row in rows {
        let values: Vec<_> = keys.iter().map(|key| go_json(section(&row, key.text()), 0)).collect();
        if let Some(first) = indexed.get(&values) {
            return Err(invalid(&row, format!("two rows have {} for the mergeKeys", values.join(", ")))
                .at(keys[0].at)
                .related(first.at, "the first")
                .hint("the keys must tell a generator's rows apart; with goTemplate they cannot be nested"));
        }
        indexed.insert(values, row);
    }
    Ok(indexed)
}

/// The labels that the selector tests, and the cluster's name under a key that no label can have.
fn cluster_candidate(cluster: &Cluster, selector: &Node) -> Node {
    let tested = selector_keys(selector).into_iter().filter_map(|key| cluster.labels.entry(&key).cloned());
    let mut candidate = Node::map(Vec::new(), cluster.name.at);
    tested.for_each(|label| candidate.graft(label.key, label.value));
    candidate.graft(Key::new("(name)", None), cluster.name.clone());
    candidate
}

/// What nothing in the repository describes stands at the generator's line.
fn cluster_row(cluster: &Cluster, generator: &Node) -> Node {
    let mut row = vec![
        ("name", cluster.name.clone()),
        ("nameNormalized", Node::string(normalized(cluster.name.text()), cluster.name.at)),
        ("server", cluster.server.clone()),
        ("project", cluster.project.clone()),
    ];
    if cluster.has_secret {
        let metadata = [("labels", cluster.labels.clone()), ("annotations", cluster.annotations.clone())];
        row.push(("metadata", Node::map_of(metadata.into_iter().filter(|(_, map)| !map.is_empty()), cluster.name.at)));
    }
    let row = Node::map_of(row, cluster.name.at.or(generator.at));
    row.map_scalars(&mut |leaf| leaf.at.is_none().then(|| Node { at: generator.at, ..leaf.clone() })).unwrap_or(row)
}
