//! How targets differ, field by field.

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::{SmolStr, format_smolstr};

use super::counterparts::{align, release_part};
use crate::explain::short_field;
use crate::objects::{Id, Object};
use crate::render::{Render, Target};
use crate::secrets;
use crate::trace::{Action, FileId, Place};
use crate::yaml::{FieldPath, Node, Scalar, Segment, Source, inline, item_segments};

/// One environment: a target, or all that one entry deploys.
pub struct Column<'a> {
    pub name: String,
    pub renders: Vec<&'a Render>,
}

#[derive(Default)]
pub struct Filter {
    /// Only these objects, as any of the columns renders them.
    pub objects: Option<Vec<Object>>,
    /// Only what lies at or below it. A single value of a named object is listed even where it is equal everywhere.
    pub field: FieldPath,
    /// Also the differences that a prefix, a namespace or a hash alone explains.
    pub all: bool,
    pub reveal: bool,
}

#[derive(Default)]
pub struct Matrix {
    pub columns: Vec<String>,
    pub rows: Vec<MatrixRow>,
    /// How many rows [`Filter::all`] would add.
    pub hidden: usize,
}

pub struct MatrixRow {
    /// `Kind/name`, as in its own file.
    pub object: SmolStr,
    /// `None` for the row that tells which columns have the object.
    pub field: Option<FieldPath>,
    /// One for each column.
    pub cells: Vec<Cell>,
}

#[derive(Clone)]
pub struct Cell {
    pub target: Target,
    /// As that target renders it, if it does.
    pub object: Option<Id>,
    /// Masked. It is `true` in the row of a whole object.
    pub value: Option<Node>,
    pub place: Option<Place>,
    /// Whether no other column reads the file of its place.
    pub is_local: bool,
    /// Cells with equal values share a number, and 0 is that of the most. `None` where the target did not render.
    pub group: Option<usize>,
}

impl Matrix {
    pub fn new(columns: &[Column], filter: &Filter) -> Self {
        let mut members: Vec<_> = columns.iter().map(Column::objects).collect();
        if let Some(wanted) = &filter.objects {
            let kinds: FxHashSet<_> = wanted.iter().map(Object::kind).collect();
            members.iter_mut().for_each(|own| own.retain(|(_, object)| kinds.contains(object.kind())));
        }
        let lists: Vec<Vec<_>> = members.iter().map(|own| own.iter().map(|(_, object)| *object).collect()).collect();
        let builder = Builder { columns, filter, readers: readers(columns) };
        let rows_of = |positions: &Vec<Option<usize>>| {
            let counterparts: Vec<_> = positions.iter().zip(&members).map(|(at, own)| at.map(|at| own[at])).collect();
            builder.rows(&counterparts)
        };
        let mut matrix =
            Self { columns: columns.iter().map(|column| column.name.clone()).collect(), ..Self::default() };
        for (rows, hidden) in align(&lists).par_iter().with_min_len(64).map(rows_of).collect::<Vec<_>>() {
            matrix.rows.extend(rows);
            matrix.hidden += hidden;
        }
        matrix
    }

    /// The names of a group of columns. Those of a large majority are only counted.
    pub fn holders(&self, group: &[usize]) -> String {
        if group.len() > 4 && 2 * group.len() > self.columns.len() {
            return format!("{} of {}", group.len(), self.columns.len());
        }
        Vec::from_iter(group.iter().map(|column| self.columns[*column].as_str())).join(", ")
    }
}

impl MatrixRow {
    pub fn short_field(&self) -> String {
        self.field.as_ref().map(short_field).unwrap_or_default()
    }

    /// The columns that hold each value, the most common first, and those that did not render last.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let mut columns: Vec<_> = (0..self.cells.len()).collect();
        columns.sort_by_key(|column| self.cells[*column].group.unwrap_or(usize::MAX));
        columns.chunk_by(|a, b| self.cells[*a].group == self.cells[*b].group).map(<[_]>::to_vec).collect()
    }

    /// Whether a cell's value is its alone, where most of the others agree.
    pub fn is_odd(&self, column: usize) -> bool {
        let size = |group| self.cells.iter().filter(|cell| cell.group == Some(group)).count();
        self.cells[column].group.is_some_and(|own| own > 0 && size(own) == 1 && 2 * size(0) > self.cells.len())
    }

    /// A cell's value on one line. Masked values that differ are numbered.
    pub fn text(&self, column: usize) -> String {
        let cell = &self.cells[column];
        match (&cell.value, cell.group) {
            (_, None) => "?".into(),
            (None, _) => "-".into(),
            (Some(_), _) if self.field.is_none() => "yes".into(),
            (Some(value), Some(group)) if value.text().contains(secrets::MASK) => {
                format!("{} #{}", value.text(), group + 1)
            }
            (Some(value), _) => inline(value),
        }
    }
}

impl<'a> Column<'a> {
    fn objects(&self) -> Vec<(&'a Target, &'a Object)> {
        let of_render = |render: &&'a Render| {
            let render = *render;
            render.outcome.iter().flat_map(|output| &output.objects).map(|object| (&render.target, object))
        };
        self.renders.iter().flat_map(of_render).collect()
    }
}

/// How many columns read each file.
fn readers(columns: &[Column]) -> FxHashMap<FileId, usize> {
    let files_of = |column: &Column| -> FxHashSet<_> {
        column.renders.iter().flat_map(|render| render.reads.files()).map(|file| file.id).collect()
    };
    let mut readers = FxHashMap::default();
    for file in columns.par_iter().map(files_of).collect::<Vec<_>>().into_iter().flatten() {
        *readers.entry(file).or_default() += 1;
    }
    readers
}

/// One object in each column that has it.
type Counterparts<'a> = [Option<(&'a Target, &'a Object)>];

struct Builder<'a> {
    columns: &'a [Column<'a>],
    filter: &'a Filter,
    readers: FxHashMap<FileId, usize>,
}

impl Builder<'_> {
    /// With the number of rows that are hidden.
    fn rows(&self, counterparts: &Counterparts) -> (Vec<MatrixRow>, usize) {
        let Filter { objects: wanted, field, all, .. } = self.filter;
        let present: Vec<_> = counterparts.iter().flatten().map(|(_, object)| *object).collect();
        let is_wanted = |object: &&Object| wanted.as_ref().is_none_or(|all| all.iter().any(|own| own.shares(object)));
        if !present.iter().any(is_wanted) {
            return (Vec::new(), 0);
        }
        let mut rows = Vec::new();
        let is_absent = |(counterpart, column): (&Option<_>, &Column)| counterpart.is_none() && is_known(column);
        if field.0.is_empty() && counterparts.iter().zip(self.columns).any(is_absent) {
            rows.push(self.row(counterparts, None));
        }
        let tops: Vec<_> = present.iter().map(|object| field.find(object.root())).collect();
        if wanted.is_some() && tops.iter().flatten().all(|top| top.is_leaf()) && tops.iter().any(Option::is_some) {
            return (vec![self.row(counterparts, Some(field.clone()))], 0);
        }
        let mut hidden = 0;
        differences(&tops, &mut field.clone(), false, &mut |path, values| {
            let mut plain = values.iter().map(|value| value.and_then(unrenamed));
            let first = plain.next().flatten();
            if !all && (plain.all(|other| is_same(first, other)) || differ_only_by_release(values)) {
                hidden += 1;
            } else {
                rows.push(self.row(counterparts, Some(path.clone())));
            }
        });
        (rows, hidden)
    }

    fn row(&self, counterparts: &Counterparts, field: Option<FieldPath>) -> MatrixRow {
        let exists = Node::scalar(Scalar::plain("true"), None);
        let values: Vec<_> = (counterparts.iter().map(|counterpart| counterpart.map(|(_, object)| object)))
            .map(|object| field.as_ref().map_or(object.map(|_| &exists), |field| field.find(object?.root())))
            .collect();
        let known: Vec<_> = counterparts
            .iter()
            .zip(self.columns)
            .map(|(counterpart, own)| counterpart.is_some() || is_known(own))
            .collect();
        let groups = group_numbers(&values, &known);
        let cell = |column: usize| {
            let object = counterparts[column].map(|(_, object)| object);
            let place = if field.is_some() {
                values[column].and_then(|value| value.at)
            } else {
                object.and_then(Object::place)
            };
            let value = values[column].map(|value| match object.zip(field.as_ref()).filter(|_| !self.filter.reveal) {
                Some((object, field)) => secrets::mask_field(object.root(), field, value),
                None => value.clone(),
            });
            Cell {
                target: counterparts[column]
                    .map_or(&self.columns[column].renders[0].target, |(target, _)| target)
                    .clone(),
                object: object.map(|object| object.id().clone()),
                is_local: place.is_some_and(|place| self.readers.get(&place.file) == Some(&1)),
                group: groups[column],
                value,
                place,
            }
        };
        let label = |(_, object): &(_, &Object)| {
            format_smolstr!("{}/{}", object.kind(), object.birth().root.text_at(&["metadata", "name"]))
        };
        let cells = (0..counterparts.len()).map(cell).collect();
        MatrixRow { object: counterparts.iter().flatten().map(label).next().unwrap_or_default(), field, cells }
    }
}

/// Whether an object that a column does not show is known to be absent from it.
fn is_known(column: &Column) -> bool {
    column.renders.iter().all(|render| render.outcome.is_ok())
}

fn group_numbers(values: &[Option<&Node>], known: &[bool]) -> Vec<Option<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for column in (0..values.len()).filter(|column| known[*column]) {
        match groups.iter_mut().find(|group| is_same(values[group[0]], values[column])) {
            Some(group) => group.push(column),
            None => groups.push(vec![column]),
        }
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let mut numbers = vec![None; values.len()];
    for (number, group) in groups.iter().enumerate() {
        group.iter().for_each(|column| numbers[*column] = Some(number));
    }
    numbers
}

/// A release's name does what a prefix does.
fn differ_only_by_release(values: &[Option<&Node>]) -> bool {
    let mut rests = values.iter().map(|value| value.and_then(|value| value.text().split_once(release_part(value)?)));
    let first = rests.next().flatten();
    first.is_some() && rests.all(|rest| rest == first)
}

fn is_same(one: Option<&Node>, other: Option<&Node>) -> bool {
    one.zip(other).map_or(one.is_none() && other.is_none(), |(one, other)| one.same_value(other))
}

/// A value as it was before any prefix, suffix, hash or namespace, and before it copied one. `None` if one made it.
pub fn unrenamed(value: &Node) -> Option<&Node> {
    let is_renamed = |source: &Source| unrenamed(&source.node).is_none_or(|own| !own.same_value(&source.node));
    value.versions().find(|version| {
        let step = version.last_step();
        match step.action() {
            Action::Prefix | Action::Suffix | Action::NameHash | Action::NameReference | Action::Namespace => false,
            Action::Var | Action::Replacement => step.sources.is_empty() || !step.sources.iter().all(is_renamed),
            _ => true,
        }
    })
}

/// Whether these are lists of named items whose order matters, and differs from that of the first. With `appending`,
/// the items of the first that another lacks count as standing at its end.
fn differ_in_order(path: &FieldPath, lists: &[Option<&Node>], appending: bool) -> bool {
    // A variable can refer only to those before it.
    let has_references = |list: &&Node| list.items().iter().any(|item| item.text_at(&["value"]).contains("$("));
    let order_matters = match path.0.last() {
        Some(Segment::Key(key)) if key == "env" => lists.iter().flatten().any(has_references),
        Some(Segment::Key(key)) => key == "initContainers",
        _ => false,
    };
    if !order_matters {
        return false;
    }
    let mut orders = lists.iter().flatten().map(|list| IndexSet::<Segment>::from_iter(item_segments(list.items())));
    let Some(first) = orders.next() else { return false };
    orders.any(|mut other| {
        if appending {
            other.extend(first.iter().cloned());
        }
        !first.intersection(&other).eq(other.intersection(&first))
    })
}

/// Visits each leaf below `path` in which `values` differ, and each list that differs in an order that matters. With
/// `whole`, it stops at such a list, and at a map or list that one lacks.
pub fn differences<'a>(
    values: &[Option<&'a Node>],
    path: &mut FieldPath,
    whole: bool,
    visit: &mut dyn FnMut(&FieldPath, &[Option<&'a Node>]),
) {
    if values.windows(2).all(|pair| is_same(pair[0], pair[1])) {
        return;
    }
    let nodes = || values.iter().flatten();
    let mut segments: IndexSet<Segment> = IndexSet::new();
    if nodes().all(|node| node.is_map()) {
        segments.extend(nodes().flat_map(|node| node.entries()).map(|entry| Segment::Key(entry.key.text.clone())));
    } else if nodes().all(|node| node.is_list()) {
        segments.extend(nodes().flat_map(|node| item_segments(node.items())));
        if segments.iter().any(|segment| matches!(segment, Segment::Index(_))) {
            segments = (0..nodes().map(|node| node.items().len()).max().unwrap_or(0)).map(Segment::Index).collect();
        }
    }
    if segments.is_empty() || (whole && values.iter().any(Option::is_none)) {
        return visit(path, values);
    }
    if differ_in_order(path, values, whole) {
        visit(path, values);
        if whole {
            return;
        }
    }
    for segment in segments {
        let children: Vec<_> = values.iter().map(|value| segment.find((*value)?)).collect();
        path.0.push(segment);
        differences(&children, path, whole, visit);
        path.0.pop();
    }
}
