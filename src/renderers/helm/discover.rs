//! The charts of a repository, with their subcharts and values files.

use std::path::{Path, PathBuf};

use super::{NAME, target_of};
use crate::files::{Files, has_extension, normalize};
use crate::helm::{CHART_FILE, Chart};
use crate::render::{Edge, Job, Outline, Relation, Target};

pub(super) fn chart_folders(paths: &[PathBuf]) -> impl Iterator<Item = &Path> {
    paths.iter().filter(|path| path.ends_with(CHART_FILE)).filter_map(|path| path.parent())
}

pub(super) fn outlines(job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
    let charts: Vec<&Path> = chart_folders(paths).collect();
    let mut outlines = Vec::new();
    for dir in &charts {
        let parent = charts.iter().find(|other| is_subchart(dir, other));
        // Such as the test data or the starter of another chart.
        if parent.is_none() && charts.iter().any(|other| dir.starts_with(other.join("templates"))) {
            continue;
        }
        let mut own = outline(job, dir, &charts);
        own.is_part |= parent.is_some();
        if !own.is_part {
            let edge = Edge { target: own.target.clone(), relation: Relation::Base, at: None };
            outlines.extend(values_files(job, dir, paths).into_iter().map(|name| Outline {
                built_from: vec![edge.clone()],
                is_repeatable: true,
                ..Outline::new(Target::member(dir, name), NAME)
            }));
        }
        outlines.push(own);
    }
    outlines
}

fn is_subchart(dir: &Path, parent: &Path) -> bool {
    dir.parent().is_some_and(|above| above.ends_with("charts") && above.parent() == Some(parent))
}

fn outline(job: &Job, dir: &Path, charts: &[&Path]) -> Outline {
    let mut outline = Outline { is_repeatable: true, ..Outline::new(target_of(job, dir), NAME) };
    let mut link = |path: &Path, at| {
        outline.built_from.push(Edge { target: target_of(job, path), relation: Relation::Component, at })
    };
    charts.iter().filter(|other| is_subchart(other, dir)).for_each(|subchart| link(subchart, None));
    let file = job.files.read(&dir.join(CHART_FILE)).ok();
    let Some(about) = file.and_then(|file| Chart::read_about(job.helm(), &file).ok()) else { return outline };
    for dependency in about.dependencies.iter().flatten() {
        let path =
            dependency.node.text_at(&["repository"]).strip_prefix("file://").map(|path| normalize(&dir.join(path)));
        if let Some(path) =
            path.filter(|path| path != dir && charts.contains(&path.as_path()) && !is_subchart(path, dir))
        {
            link(&path, dependency.node.at);
        }
    }
    Outline { is_part: about.is_library(), note: about.version.to_string(), ..outline }
}

/// Those that are named as such beside the chart, and those that the settings name as targets.
fn values_files(job: &Job, dir: &Path, paths: &[PathBuf]) -> Vec<String> {
    let inside = paths[paths.partition_point(|path| path.as_path() < dir)..]
        .iter()
        .map_while(|path| path.strip_prefix(dir).ok());
    let inside = inside
        .filter(|path| has_extension(path, &["yaml", "yml"]))
        .map(|path| path.to_string_lossy().replace('\\', "/"));
    let mut names: Vec<String> = inside.filter(|name| is_values_file(name)).collect();
    let prefix = Target::member(dir, "").spelled_from(&job.session.root);
    let configured = job.settings.targets.keys().filter_map(|target| target.strip_prefix(&prefix));
    names.extend(configured.filter(|name| !name.starts_with('@') && !name.contains(['*', '?', '['])).map(String::from));
    names.sort();
    names.dedup();
    names
}

fn is_values_file(name: &str) -> bool {
    if let Some((folder, _)) = name.split_once('/') {
        return matches!(folder, "ci" | "values");
    }
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    (stem.starts_with("values-") || stem.starts_with("values.") || stem.ends_with("-values")) && stem != "values.schema"
}
