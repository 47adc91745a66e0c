//! Giving a chart a value: in a values file that the target has, or in its kustomization's `helmCharts`.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::{Search, SourceFile};
use crate::files::has_extension;
use crate::helm::CHART_FILE;
use crate::kustomize::is_kustomization_file;
use crate::render::Via;
use crate::yaml::{FieldPath, Node, Segment, walk_leaves};

/// Each costs a render, and a release seldom has more.
const MOST_VALUES_FILES: usize = 8;

impl Search<'_> {
    pub(super) fn chart_values(&mut self) {
        let inputs = self.inputs();
        if inputs.is_empty() || self.render.outcome.iter().all(|output| output.releases.is_empty()) {
            return;
        }
        for file in self.values_files() {
            for (name, value) in &inputs {
                let edit = file.put(None, &name.0, value);
                self.offer(file.id, format!("sets {name} in {}", file.id), edit);
            }
        }
        for (file, root) in self.layers() {
            for index in 0..root.items_at(&["helmCharts"]).len() {
                let inline = FieldPath::of_keys(&["helmCharts"])
                    .join(Segment::Index(index))
                    .join(Segment::Key("valuesInline".into()));
                for (name, value) in &inputs {
                    let edit = file.put(None, &[&inline.0[..], &name.0].concat(), value);
                    self.offer(file.id, format!("sets {name} in the `valuesInline` of {}", file.id), edit);
                }
            }
        }
    }

    /// The files that the render read and that may be values, the target's own and the last read first.
    fn values_files(&self) -> Vec<SourceFile> {
        let target = &self.wish.target;
        let own = matches!(target.via, Via::Member(_)).then(|| target.path.join(target.via.name()));
        let read = self.render.reads.files();
        let charts: Vec<_> =
            read.iter().filter(|file| file.id.path().ends_with(CHART_FILE)).map(|file| file.id.dir()).collect();
        let is_of_chart = |path: &Path| charts.iter().any(|chart| is_part_of(chart, path));
        let mut paths: Vec<_> =
            read.iter().rev().filter(|file| !file.mentions("\napiVersion:")).map(|file| file.id.path()).collect();
        paths
            .retain(|path| has_extension(path, &["yaml", "yml"]) && !is_kustomization_file(path) && !is_of_chart(path));
        // A chart reads every file in its folder, so those that did give a value come first.
        let mut givers = FxHashSet::default();
        for release in self.render.outcome.iter().flat_map(|output| &output.releases) {
            walk_leaves(&release.values, |_, leaf| {
                givers.extend(leaf.versions().filter_map(|own| Some(own.at?.file.path())))
            });
        }
        paths.sort_by_key(|path| !givers.contains(path));
        let is_values = |file: &SourceFile| {
            let is_plain_map = |root: &Node| root.is_null() || (root.is_map() && root.get("apiVersion").is_none());
            file.documents().iter().all(is_plain_map) && !file.id.path().ends_with(".overlens.yaml")
        };
        let files = own.as_deref().into_iter().chain(paths).filter_map(|path| self.open(path));
        files.filter(is_values).take(MOST_VALUES_FILES).collect()
    }
}

/// Whether a file is the chart's own, as opposed to a values file that lies in its folder.
pub(super) fn is_part_of(chart: &Path, file: &Path) -> bool {
    let parts = [CHART_FILE, "values.yaml", "templates", "charts", "crds"];
    file.strip_prefix(chart).is_ok_and(|inner| parts.iter().any(|part| inner.starts_with(part)))
}
