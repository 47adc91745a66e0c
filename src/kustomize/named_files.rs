//! A build that fails stops reading. This reads what it would have gone on to, so that a change there is known to
//! concern it.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::fields::Text;
use super::include::child;
use super::layer::Layer;
use crate::files::{Entry, Files, resolve_from, walk};
use crate::yaml::{Segment, walk_leaves};

/// The keys whose values, or whose items, are paths.
const PATH_KEYS: &str = "resources bases components crds configurations generators transformers validators \
    patchesStrategicMerge path files envs env valuesFile additionalValuesFiles";

pub fn read(layer: &Layer, seen: &mut FxHashSet<PathBuf>) {
    let root = &layer.kustomization.root;
    walk_leaves(root, |field, leaf| {
        let key =
            field.0.iter().rev().find_map(|segment| if let Segment::Key(key) = segment { Some(key) } else { None });
        if key.is_some_and(|key| PATH_KEYS.split(' ').any(|known| known == key)) && !leaf.text().contains('\n') {
            let path = leaf.text().rsplit('=').next().unwrap_or_default();
            read_path(layer, &Text { value: path.into(), at: leaf.at }, seen);
        }
    });
    let home = root.dig(&["helmGlobals", "chartHome"]).map_or("charts", |home| home.text());
    for chart in root.get("helmCharts").iter().flat_map(|charts| charts.items()) {
        if let Ok(found) = resolve_from(layer.files, layer.dir, &Path::new(home).join(chart.text_at(&["name"])))
            && found.path.starts_with(layer.dir)
        {
            let _only_noted = walk(layer.files, &found.path, &mut |path, entry| {
                Ok(*entry != Entry::File || layer.files.read(path).is_ok())
            });
        }
    }
}

fn read_path(layer: &Layer, path: &Text, seen: &mut FxHashSet<PathBuf>) {
    let Ok(found) = resolve_from(layer.files, layer.dir, Path::new(path.as_str())) else { return };
    if found.entry != Entry::Dir {
        let _only_noted = layer.read_resolved(&found, path);
    } else if layer.check_confined(&found.path).is_ok()
        && seen.insert(found.path.clone())
        && let Ok(included) = child(layer, path, &found.path, None, None)
    {
        read(&included, seen);
    }
}
