//! What a matrix compares, and the table that comes of it.

use std::path::PathBuf;

use crate::explain::across::{Filter, Matrix, MatrixRow, counterpart_of};
use crate::objects::Object;
use crate::render::{Render, Target};
use crate::tui::row::width;
use crate::tui::snapshot::Snapshot;
use crate::workspace::{baseless_beside, columns, siblings};
use crate::yaml::FieldPath;

/// The widths of the columns are taken from this many rows.
const MEASURED_ROWS: usize = 200;
const FEW_COLUMNS: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub enum Among {
    /// The deployed targets in it.
    Folder(PathBuf),
    SiblingsOf(Target),
}

#[derive(Clone)]
pub struct Subject {
    pub among: Among,
    /// As it was rendered when the user asked.
    pub object: Option<Object>,
    pub field: FieldPath,
    /// Also the differences that a prefix, a namespace or a hash alone explains.
    pub with_renames: bool,
}

impl Subject {
    pub fn all_of(among: Among) -> Self {
        Self { among, object: None, field: FieldPath::default(), with_renames: false }
    }
}

impl PartialEq for Subject {
    fn eq(&self, other: &Self) -> bool {
        self.among == other.among
            && self.object.as_ref().map(Object::id) == other.object.as_ref().map(Object::id)
            && self.field == other.field
            && self.with_renames == other.with_renames
    }
}

#[derive(Default)]
pub struct Table {
    pub matrix: Matrix,
    /// The column of the target that the user came from.
    pub home: usize,
    /// How many columns have a target that did not render.
    pub unknown: usize,
    pub is_complete: bool,
    pub label_width: usize,
    /// That of each column's name or widest value.
    pub widths: Vec<usize>,
}

impl Table {
    pub fn of(subject: &Subject, snapshot: &Snapshot) -> Self {
        let mut renders = compared(subject, snapshot);
        if let Some(object) = &subject.object {
            // Many targets of which few have the object are other applications, and no environments of this one.
            let has_it = |render: &&Render| !counterparts(object, &[*render], None).is_empty();
            let rendered = renders.iter().filter(|render| render.outcome.is_ok()).count();
            if rendered > FEW_COLUMNS && 4 * renders.iter().copied().filter(has_it).count() < rendered {
                renders.retain(has_it);
            }
        }
        let columns = columns(&snapshot.graph, &renders);
        let is_home = |render: &&Render| matches!(&subject.among, Among::SiblingsOf(own) if *own == render.target);
        let filter = Filter {
            objects: subject
                .object
                .as_ref()
                .map(|object| counterparts(object, &renders, renders.iter().copied().find(is_home))),
            field: subject.field.clone(),
            all: subject.with_renames,
            reveal: snapshot.reveal,
        };
        let matrix = if columns.len() > 1 { Matrix::new(&columns, &filter) } else { Matrix::default() };
        let measured = || matrix.rows.iter().take(MEASURED_ROWS);
        let widest = |column: usize| measured().map(|row| width(&row.text(column))).max().unwrap_or(0);
        Self {
            home: columns.iter().position(|column| column.renders.iter().any(is_home)).unwrap_or(0),
            unknown: columns.iter().filter(|own| own.renders.iter().any(|render| render.outcome.is_err())).count(),
            is_complete: snapshot.is_complete,
            label_width: measured().map(|row| width(&label(row))).max().unwrap_or(0),
            widths: matrix.columns.iter().enumerate().map(|(column, name)| widest(column).max(width(name))).collect(),
            matrix,
        }
    }
}

/// The row that tells which columns have an object is that object's heading too.
fn label(row: &MatrixRow) -> String {
    if row.field.is_some() { format!("  {}", row.short_field()) } else { row.object.to_string() }
}

fn compared<'a>(subject: &Subject, snapshot: &'a Snapshot) -> Vec<&'a Render> {
    let inside = |folder: &std::path::Path| {
        let mut renders = snapshot.whole();
        renders.retain(|render| render.target.path.starts_with(folder));
        crate::workspace::deployed(&snapshot.graph, &renders)
    };
    let target = match &subject.among {
        Among::Folder(folder) => return inside(folder),
        Among::SiblingsOf(target) => target,
    };
    let graph = &snapshot.graph;
    let mut beside: Vec<_> = siblings(graph, target).iter().filter_map(|sibling| snapshot.render(sibling)).collect();
    let unplaced = baseless_beside(graph, target);
    beside.extend(unplaced.iter().filter_map(|other| snapshot.render(other)).filter(|render| render.outcome.is_err()));
    beside.sort_by_key(|render| &render.target);
    // A cluster's entry stands for all that it deploys.
    let is_cluster = graph.is_entry(target) && subject.object.is_none();
    if beside.len() > 1 && !is_cluster { beside } else { inside(target.path.parent().unwrap_or(&target.path)) }
}

/// `object` as it is rendered now: by the target that it came from, or else by each of the others.
fn counterparts(object: &Object, renders: &[&Render], home: Option<&Render>) -> Vec<Object> {
    let counterpart = |render: &Render| counterpart_of(object, &render.outcome.as_ref().ok()?.objects).cloned();
    match home.and_then(counterpart) {
        Some(own) => vec![own],
        None => renders.iter().copied().filter_map(counterpart).collect(),
    }
}
