//! A HelmRelease, rendered by the real helm.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::key::{self, HELM_GROUP};
use super::scope::Scope;
use super::{apply, chart, finish, top, values};
use crate::exec::{Command, TempTree, fingerprint};
use crate::files::{File, Files, Memory, Reader};
use crate::kustomize::Kustomization;
use crate::objects::{Object, read_objects};
use crate::render::Output;
use crate::secrets::Tracker;
use crate::trace::{Action, Cause, FileId, OrAt, Place, Result};
use crate::yaml::{Dialect, Node, Write, emit, load};

const MAX_RELEASE_NAME: usize = 53;

pub fn render<'a>(scope: &'a Scope<'a>, release: &Object) -> Result<Output> {
    let (job, root) = (&scope.job, Path::new(chart::ROOT));
    let chart = chart::of(scope, release)?;
    let values = values::of(scope, release)?;
    let folder = TempTree::new()?;
    let chart_dir = scope.explain(folder.copy(&chart, root, "chart", root))?;
    let command = command(scope, release, &chart_dir).showing(folder.path(), "$TMP").stdin(emit(&values.tree));
    if !job.session.flags.kustomize.enable_helm {
        let allowed = job.session.consent.check(&command);
        allowed.map_err(|problem| problem.at(release.place()).hint("--enable-helm allows helm alone"))?;
    }
    let printed = command.run_until(&|| job.cancel.is_cancelled()).or_at(release.place())?.stdout;

    let text = File::new(FileId::new(format!("<helm template {}>", key::Key::of(release))), printed);
    job.files.keep_text(text.clone());
    let credit = Credit::new(&text, &chart, release, &values.secrets);
    let roots = post_render(scope, release, &text).through(release.place())?;
    let mut objects: Vec<_> = roots.iter().map(|root| Object::new(credit.given(root), key::layer(release))).collect();
    finish::set_common_metadata(&mut objects, release)?;
    finish::label_owner(&mut objects, release, HELM_GROUP)?;
    Ok(objects.into())
}

fn command(scope: &Scope, release: &Object, chart: &Path) -> Command {
    let (options, spec) = (&scope.job.session.flags.kustomize.helm, key::spec(release));
    let (install, target) = (key::section(spec, "install"), key::text(spec, "targetNamespace"));
    let default_name = || target.map_or(release.name().to_owned(), |target| format!("{target}-{}", release.name()));
    let name = shortened(key::text(spec, "releaseName").map_or_else(default_name, String::from));
    let switches = [
        ("--include-crds", install.text_at(&["crds"]) != "Skip" && !key::is_true(install, "skipCRDs")),
        ("--no-hooks", key::is_true(install, "disableHooks")),
        ("--skip-tests", !key::is_true(key::section(spec, "test"), "enable")),
        ("--skip-schema-validation", key::is_true(install, "disableSchemaValidation")),
        ("--debug", options.debug),
    ];
    Command::new(options.command.as_deref().unwrap_or(Path::new("helm")))
        .args(["template", "--values=-", &format!("--namespace={}", target.unwrap_or(release.id().scope()))])
        .args(switches.into_iter().filter(|(_, on)| *on).map(|(switch, _)| switch))
        .args(options.kube_version.iter().map(|version| format!("--kube-version={version}")))
        .args(options.api_versions.iter().map(|version| format!("--api-versions={version}")))
        .args(["--", &name])
        .arg(chart)
}

/// Flux cuts a name that is too long for Helm, and ends it with a hash of the whole.
fn shortened(name: String) -> String {
    match name.get(..40).filter(|_| name.len() > MAX_RELEASE_NAME) {
        Some(start) => format!("{start}-{}", &fingerprint(name.as_bytes())[..12]),
        None => name,
    }
}

/// Helm's output after `postRenderers`, each of which is a kustomization over the one before.
fn post_render(scope: &Scope, release: &Object, text: &File) -> Result<Vec<Node>> {
    let renderers = key::items(key::spec(release), "postRenderers");
    let plain = read_objects(load(text, Dialect::Resources)?)?;
    if renderers.is_empty() || plain.is_empty() {
        return Ok(plain);
    }
    let (mut files, dir) = (Memory::default(), PathBuf::from("/<post-render>"));
    files.insert(dir.join("helm.yaml"), text.clone());
    let mut kustomization =
        Node::map_of([("resources", Node::list(vec![Node::string("helm.yaml", None)], None))], None);
    for renderer in renderers {
        top::edit(&mut kustomization, key::section(renderer, "kustomize"), &files, &dir)?;
    }
    let (job, top) = (&scope.job, Kustomization::new(kustomization, key::layer(release))?);
    let built = job.session.kustomize.build_with(&Reader::new(&files), &dir, top, &apply::options(&dir), job.host())?;
    Ok(built.objects.iter().map(|object| object.root().clone()).collect())
}

/// Moves places from helm's output to the templates. Helm names each document's template, but no line in it.
struct Credit<'a> {
    output: FileId,
    /// The line of each `# Source:` comment, in order, and the template that it names.
    templates: Vec<(u32, Option<FileId>)>,
    cause: Arc<Cause>,
    secrets: &'a Tracker,
}

impl<'a> Credit<'a> {
    fn new(output: &File, chart: &dyn Files, release: &Object, secrets: &'a Tracker) -> Self {
        let text = String::from_utf8_lossy(&output.bytes);
        let templates = text.lines().zip(1..).filter_map(|(line, number)| {
            let (_, path) = line.strip_prefix("# Source: ")?.split_once('/')?;
            Some((number, chart.read(&key::clamp(Path::new(chart::ROOT), path)).ok().map(|file| file.id)))
        });
        let cause = Cause::detailed(Action::Program, key::layer(release), release.place(), "helm template");
        Self { output: output.id, templates: templates.collect(), cause, secrets }
    }

    fn given(&self, node: &Node) -> Node {
        let mut credited = node.clone();
        let place = |at: Option<Place>| {
            let Some(line) = at.filter(|at| at.file == self.output).map(|at| at.line) else { return at };
            let above = &self.templates[..self.templates.partition_point(|(start, _)| *start < line)];
            above.last().and_then(|(_, file)| file.map(Place::whole_file)).or(at)
        };
        credited.at = place(node.at);
        if node.is_map() {
            let entries = node.entries().iter().cloned().map(|mut entry| {
                (entry.key.at, entry.value) = (place(entry.key.at), self.given(&entry.value));
                entry
            });
            credited.value = Node::map(entries.collect(), None).value;
        } else if node.is_list() {
            credited.value = Node::list(node.items().iter().map(|item| self.given(item)).collect(), None).value;
        }
        let (cause, before, sources) = match node.write.as_deref() {
            Some(write) => (&write.cause, write.before.as_ref().map(|before| self.given(before)), &write.sources[..]),
            None => (&self.cause, None, &[][..]),
        };
        let sources = [sources, &self.secrets.sources_of(node.text())].concat().into();
        credited.write = Some(Arc::new(Write { cause: cause.clone(), before, sources }));
        credited
    }
}
