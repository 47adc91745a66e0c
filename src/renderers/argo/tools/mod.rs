//! Rendering one source, with the tool that Argo CD would choose for it.

mod chart;
mod directory;
mod kustomization;
mod plugin;

use std::path::Path;
use std::sync::Arc;

use super::catalog::Catalog;
use super::environment::Environment;
use super::kept::{Kept, SharedRenders};
use super::member::{fingerprint, hash_of};
use super::merge::{Blank, merged};
use super::source::SourceTree;
use crate::files::{Entry, Files, read_following};
use crate::kustomize::kustomization_in;
use crate::render::{Job, Output};
use crate::trace::{Action, Cause, OrAt, Result};
use crate::yaml::fields::{invalid, place, section, text};
use crate::yaml::{Dialect, Node, Pen};

/// The keys of a source that hold a tool's options.
pub const KEYS: [&str; 4] = ["kustomize", "helm", "directory", "plugin"];

/// One source on its way to its tool.
pub struct Build<'a> {
    pub catalog: &'a Catalog,
    pub environment: &'a Environment<'a>,
    pub dir: &'a Path,
    /// What the source has under the tool's key.
    pub options: &'a Node,
    /// The sources that have a `ref`, by that name.
    pub named: &'a [(&'a str, &'a SourceTree)],
}

impl Build<'_> {
    /// Runs `work`, unless an Application has already rendered this folder with these `options`.
    fn shared<'n>(
        &self,
        job: &Job,
        tool: &str,
        options: impl IntoIterator<Item = &'n Node>,
        work: impl FnOnce(&Job) -> Result<Output>,
    ) -> Result<Arc<Kept<Output>>> {
        let named: Vec<_> = self.named.iter().map(|(name, tree)| (name, &tree.root)).collect();
        let inputs = hash_of((tool, self.dir, named, self.catalog.version, fingerprint(options)));
        Ok(job.session.cache::<SharedRenders>().get(job, inputs, work))
    }
}

pub fn render(
    job: &Job,
    catalog: &Catalog,
    environment: &Environment,
    named: &[(&str, &SourceTree)],
) -> Result<Arc<Kept<Output>>> {
    let Environment { source, tree, .. } = environment;
    let path = text(source, "path").filter(|_| text(source, "chart").is_none()).unwrap_or_default();
    if path.starts_with('/') {
        return Err(invalid(section(source, "path"), "path may not start with a slash")
            .hint("it starts at the top of the repository"));
    }
    let found = tree.find(job, &tree.join(&tree.root, path)).or_at(place(source, "path"))?;
    if found.entry != Entry::Dir {
        return Err(invalid(section(source, "path"), format!("{path} is a file, and path needs a folder"))
            .hint("name its folder, and pick the file with directory.include"));
    }
    let source = with_overrides(job, environment, &found.path)?;
    let tool = tool_of(job, &source, &found.path)?;
    let build = Build { catalog, environment, dir: &found.path, options: section(&source, tool), named };
    match tool {
        "kustomize" => kustomization::render(job, &build),
        "helm" => chart::render(job, &build),
        "plugin" => plugin::render(job, &build),
        _ => directory::render(job, &build),
    }
}

/// The source after the `.argocd-source*.yaml` files in its folder, which image updaters write.
fn with_overrides(job: &Job, environment: &Environment, dir: &Path) -> Result<Node> {
    let mut source = environment.source.clone();
    for name in [
        ".argocd-source.yaml".into(),
        format!(".argocd-source-{}.yaml", environment.application.object.name().replace(['/', '\\'], "")),
    ] {
        let path = dir.join(name);
        if matches!(job.files.entry(&path), Entry::Missing | Entry::Dir) {
            continue;
        }
        let file = read_following(job.files, &environment.tree.find(job, &path)?.path)?;
        if let Some(patch) = job.documents(&file, Dialect::FirstDocument)?.first().filter(|patch| !patch.is_null()) {
            if !patch.is_map() {
                return Err(invalid(patch, format!("this is {}, and a map is needed", patch.kind_name()))
                    .hint("write the options as they stand under spec.source"));
            }
            source =
                merged(&source, patch, Blank::NullDeletes, &Pen::new(Cause::new(Action::MergePatch, file.id, None)));
        }
    }
    Ok(source)
}

/// The tool that the source has options for, or else the one whose file its folder holds.
fn tool_of(job: &Job, source: &Node, dir: &Path) -> Result<&'static str> {
    // The controller drops options that say nothing. An empty `plugin` asks it to discover one.
    fn says_something(node: &Node) -> bool {
        node.children().any(says_something) || node.as_str().is_some_and(|text| !text.is_empty() && text != "false")
    }
    let is_asked = |key: &&str| {
        source.get(key).is_some_and(|options| says_something(options) || (*key == "plugin" && options.is_map()))
    };
    let asked: Vec<_> = KEYS.into_iter().filter(is_asked).collect();
    match asked[..] {
        [tool] => Ok(tool),
        [first, second, ..] => {
            Err(invalid(section(source, second), format!("this source has options for both {first} and {second}"))
                .hint("a source has one tool: remove the other's options"))
        }
        [] if kustomization_in(job.files, dir).is_some() => Ok("kustomize"),
        [] if job.files.entry(&dir.join("Chart.yaml")) != Entry::Missing => Ok("helm"),
        [] => Ok("directory"),
    }
}
