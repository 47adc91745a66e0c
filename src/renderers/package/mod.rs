//! Operator packages, laid out and rendered as kubebuilder-declarative-pattern does it.

mod channel;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::files::{Entry, Files, Memory, Reader, has_extension};
use crate::kustomize::{Options, is_kustomization_file, kustomization_in};
use crate::objects::{Object, Transform, duplicates};
use crate::render::{Claim, Edge, Job, Outline, Output, Relation, Renderer, Target, Via};
use crate::settings;
use crate::trace::{Code, Problem, Result};
use crate::yaml::Node;

const NAME: &str = "package";
/// The stage before the transforms.
const FIRST_STAGE: &str = "package:1";

pub struct Packages;

impl Renderer for Packages {
    fn name(&self) -> &'static str {
        NAME
    }

    fn label(&self) -> &'static str {
        "an operator's packages and channels"
    }

    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        let versions = self.covers(job, paths);
        let mut outlines = Vec::new();
        for dir in &versions {
            let mut outline = Outline::new(Target::renderer(dir, NAME), NAME);
            if !transforms(job, dir).is_empty() {
                let first = Target::renderer(dir, FIRST_STAGE);
                outline.built_from.push(Edge { target: first.clone(), relation: Relation::Stage, at: None });
                outlines.push(Outline { note: "before transforms".into(), ..Outline::new(first, NAME) });
            }
            outlines.push(outline);
        }
        let roots: BTreeSet<_> = versions.iter().filter_map(|dir| root_of(dir)).collect();
        for (root, (path, channel)) in
            roots.iter().flat_map(|root| channel::all_in(job, root).into_iter().map(move |c| (root, c)))
        {
            let is_here = |dir: &&PathBuf| root_of(dir) == Some(root);
            let packages: BTreeSet<_> =
                versions.iter().filter(is_here).filter_map(|dir| dir.parent()?.file_name()?.to_str()).collect();
            outlines.extend(packages.into_iter().filter_map(|package| {
                // Its render says what is wrong with a channel that cannot be read.
                let Some(channel) = &channel else {
                    return Some(Outline::new(Target::member(&path, package), "channel"));
                };
                let (dir, version) = channel.choose(package).ok()?;
                Some(Outline {
                    built_from: vec![Edge {
                        target: Target::renderer(dir, NAME),
                        relation: Relation::Base,
                        at: version.at,
                    }],
                    note: version.text().into(),
                    ..Outline::new(Target::member(&channel.path, package), "channel")
                })
            }));
        }
        outlines
    }

    /// The folders of the package versions.
    fn covers(&self, job: &Job, paths: &[PathBuf]) -> Vec<PathBuf> {
        let dirs: BTreeSet<_> =
            paths.iter().filter_map(|path| path.parent()).filter(|dir| root_of(dir).is_some()).collect();
        dirs.into_iter().filter(|dir| is_version(job, dir)).map(Path::to_owned).collect()
    }

    fn suggest(&self, job: &Job, dir: &Path) -> Vec<Target> {
        if is_version(job, dir) { vec![Target::renderer(dir, NAME)] } else { Vec::new() }
    }

    fn claim(&self, job: &Job) -> Claim {
        Claim::certain_if(match &job.target.via {
            Via::Itself => false,
            Via::Renderer(name) => name == NAME || name == FIRST_STAGE,
            Via::Member(_) => channel::Channel::at(job, &job.target.path).is_some(),
        })
    }

    fn render(&self, job: &Job) -> Result<Output> {
        let Target { path, via } = job.target;
        if let Via::Member(package) = via
            && let Some(channel) = channel::Channel::at(job, path).transpose()?
        {
            let (dir, version) = channel.choose(package)?;
            return render_version(job, &dir).map_err(|problem| problem.through(version.at));
        }
        if via.name() == FIRST_STAGE { load(job, path) } else { render_version(job, path) }
    }
}

/// The `ROOT` of `ROOT/packages/PACKAGE/VERSION`.
fn root_of(version: &Path) -> Option<&Path> {
    version.ancestors().nth(2).filter(|packages| packages.ends_with("packages"))?.parent()
}

/// Monorepos have a `packages` folder too, so the layout alone is no proof.
fn is_version(job: &Job, dir: &Path) -> bool {
    root_of(dir).is_some_and(|root| root.ends_with("channels") || !channel::all_in(job, root).is_empty())
}

/// A version's settings are those of `DIR:@package`, however the version was reached.
fn setting<'a>(job: &Job<'a>, dir: &Path, key: &str) -> Option<&'a Node> {
    let spelling = Target::renderer(dir, NAME).spelled_from(&job.session.root);
    job.settings.target_node(&spelling, &["package", key]).filter(|node| !node.is_null())
}

fn transforms(job: &Job, dir: &Path) -> Vec<(&'static str, Transform)> {
    let spelling = Target::renderer(dir, NAME).spelled_from(&job.session.root);
    let names = job.settings.for_target(&spelling).package.labels.into_keys();
    let labels: Vec<_> = names
        .filter_map(|name| {
            Some((name.clone(), job.settings.target_node(&spelling, &["package", "labels", &name])?.clone()))
        })
        .collect();
    let labels = labels.first().map(|(_, first)| first.at).map(|at| Node::map_of(labels, at));
    let value = |key| if key == "labels" { labels.as_ref() } else { setting(job, dir, key) };
    Transform::KEYS.into_iter().filter_map(|key| Some((key, Transform::read(key, value(key)?).ok()??))).collect()
}

fn render_version(job: &Job, dir: &Path) -> Result<Output> {
    let mut output = load(job, dir)?;
    for (key, transform) in transforms(job, dir) {
        let layer = job.settings.file.ok_or_else(|| Problem::error(Code::Settings, "the settings have no file"))?;
        transform.apply(&mut output.objects, layer)?;
        output.settings_used.push(format!("package.{key} in {}", settings::FILE_NAME));
    }
    Ok(output)
}

/// The objects of the files directly in `dir`, or of their kustomize build, in the order of their applying.
fn load(job: &Job, dir: &Path) -> Result<Output> {
    let mut files = Vec::new();
    for (name, entry) in job.files.list(dir).map_err(|error| error.problem(dir))?.iter() {
        if *entry != Entry::Dir {
            files.push((dir.join(name), job.read_in_repository(&dir.join(name))?));
        }
    }
    let asked = job.settings.for_target(&Target::renderer(dir, NAME).spelled_from(&job.session.root)).package.kustomize;
    let has_kustomization = kustomization_in(job.files, dir).is_some();
    let mut output = Output::default();
    if asked.unwrap_or(has_kustomization) {
        let mut memory = Memory::default();
        files.into_iter().for_each(|(path, file)| memory.insert(path, file));
        let options = Options { keep_order: true, builtins_only: true, ..Options::default() };
        let build = job.session.kustomize.build(&Reader::new(&memory), dir, &options, job.host());
        output = build.map_err(with_layout_hint)?.into();
    } else {
        for (path, file) in files.iter().filter(|(path, _)| !is_kustomization_file(path)) {
            match job.manifests(file) {
                Ok(documents) => {
                    output.objects.extend(documents.objects.into_iter().map(|root| Object::new(root, file.id)))
                }
                // The operator would drop it in silence, like any file that is not an object.
                Err(problem) if has_extension(path, &["yaml", "yml", "json"]) && file.mentions("apiVersion") => {
                    return Err(problem);
                }
                Err(_) => {}
            }
        }
        output.findings = duplicates(&output.objects);
    }
    if asked.is_some_and(|asked| asked != has_kustomization) {
        output.settings_used.push(format!("package.kustomize in {}", settings::FILE_NAME));
    }
    output.objects.sort_by(|a, b| sort_key(a).cmp(&sort_key(b)));
    Ok(output)
}

fn with_layout_hint(problem: Problem) -> Problem {
    match problem.code {
        Code::FileMissing => problem.hint("an operator loads only the files that lie directly in the version's folder"),
        _ => problem,
    }
}

fn sort_key(object: &Object) -> (i32, &str, &str, &str) {
    let group = object.id().gvk.group.as_str();
    let kind = object.kind();
    let score = match (group, kind) {
        ("apiextensions.k8s.io", "CustomResourceDefinition") => -1000,
        ("", "Namespace") => 0,
        ("", "ServiceAccount") | ("rbac.authorization.k8s.io", "ClusterRole") => 1,
        ("rbac.authorization.k8s.io", "ClusterRoleBinding") => 2,
        ("", "ConfigMap" | "Secret") => 100,
        ("autoscaling", "HorizontalPodAutoscaler") => 1001,
        ("", "Service") => 10_000,
        _ => 1000,
    };
    (score, group, kind, object.name())
}
