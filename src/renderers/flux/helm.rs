//! A HelmRelease, as helm-controller installs it.

use std::path::Path;

use super::key::{self, HELM_GROUP};
use super::scope::Scope;
use super::{apply, chart, finish, top, values};
use crate::exec::fingerprint;
use crate::files::{Memory, Reader};
use crate::helm::{self, Purpose, Release};
use crate::kustomize::Kustomization;
use crate::objects::Object;
use crate::render::Output;
use crate::trace::{OrAt, Problem, Result};
use crate::yaml::Node;

const MAX_RELEASE_NAME: usize = 53;

/// `check` fails for a release only with `--enable-helm`, since a pipeline without that flag never asked for it.
pub fn render<'a>(scope: &'a Scope<'a>, release: &Object) -> Result<Output> {
    let outcome = install(scope, release);
    if scope.job.session.flags.kustomize.enable_helm {
        return outcome;
    }
    scope.notes.lock().findings.iter_mut().for_each(|finding| finding.is_advisory = true);
    outcome.map_err(Problem::advisory)
}

fn install<'a>(scope: &'a Scope<'a>, release: &Object) -> Result<Output> {
    // The values come first, so that a release whose chart is not at hand still depends on them.
    let settings = settings(scope, release);
    let chart = scope.explain(chart::of(scope, release))?;
    let rendered = helm::render(scope.job.helm(), &chart, &settings?)?;
    let mut output = Output { releases: Vec::from_iter(rendered.usage.clone()), ..Output::default() };

    let strategy = key::text(key::spec(release), "postRenderStrategy").unwrap_or("combined");
    let [mut definitions, mut resources, mut hooks] = [Vec::new(), Vec::new(), Vec::new()];
    for manifest in &rendered.manifests {
        let (group, is_post_rendered) = match manifest.purpose {
            Purpose::Definition => (&mut definitions, false),
            Purpose::Hook | Purpose::Test if strategy != "combined" => (&mut hooks, strategy == "separate"),
            _ => (&mut resources, true),
        };
        // The controller's labels are set by kustomize, so even a release with no `postRenderers` is read by it.
        let manifest = if is_post_rendered { manifest } else { &manifest.as_read_by_kubectl() };
        manifest.add_objects(group, &mut output.findings);
    }
    // The controller applies the files of crds/ itself, so no post-renderer sees them.
    finish::label_owner(&mut definitions, release, HELM_GROUP)?;
    let resources = post_render(scope, release, resources, &mut output)?;
    if strategy == "separate" {
        hooks = post_render(scope, release, hooks, &mut output)?;
    }
    Ok(Output { objects: [definitions, resources, hooks].concat(), ..output })
}

fn settings(scope: &Scope, release: &Object) -> Result<Release> {
    let spec = key::spec(release);
    let metadata = key::section(release.root(), "metadata");
    let given = |map: &Node, name: &str| key::text(map, name).and(map.get(name).cloned());
    let target = given(spec, "targetNamespace");
    let name = given(spec, "releaseName").unwrap_or_else(|| {
        let prefix = target.as_ref().map_or(String::new(), |target| format!("{}-", target.text()));
        Node::string(prefix + release.name(), key::place(metadata, "name"))
    });
    let install = key::section(spec, "install");
    Ok(Release {
        at: release.place(),
        name: Some(Node { value: Node::string(shortened(name.text().into()), None).value, ..name }),
        namespace: target.or(given(metadata, "namespace")),
        values: values::of(scope, release)?,
        kube_version: scope.job.kube_version(),
        include_crds: install.text_at(&["crds"]) != "Skip" && !key::is_true(install, "skipCRDs"),
        no_hooks: key::is_true(install, "disableHooks"),
        skip_tests: !key::is_true(key::section(spec, "test"), "enable"),
        skip_schema_validation: key::is_true(install, "disableSchemaValidation"),
        ..Release::default()
    })
}

/// Flux cuts a name that is too long for Helm, and ends it with a hash of the whole.
fn shortened(name: String) -> String {
    match name.get(..40).filter(|_| name.len() > MAX_RELEASE_NAME) {
        Some(start) => format!("{start}-{}", &fingerprint(name.as_bytes())[..12]),
        None => name,
    }
}

/// Each of `postRenderers` is a kustomization over the one before. The controller's own labels come last.
fn post_render(scope: &Scope, release: &Object, mut objects: Vec<Object>, output: &mut Output) -> Result<Vec<Object>> {
    let files = Memory::default();
    let dir = Path::new("/<post-render>");
    for renderer in key::items(key::spec(release), "postRenderers") {
        let mut root = Node::map_of([("resources", Node::list(Vec::new(), None))], None);
        top::edit(&mut root, key::section(renderer, "kustomize"), &files, dir)?;
        let mut top = Kustomization::new(root, key::layer(release))?;
        top.given = objects;
        let engine = &scope.job.session.kustomize;
        let built = engine.build_with(&Reader::new(&files), dir, top, &apply::options(dir), scope.job.host());
        let built = built.through(release.place())?;
        output.removed.extend(built.removed);
        output.post_renders.push(built.facts);
        objects = built.objects;
    }
    finish::set_common_metadata(&mut objects, release)?;
    finish::label_owner(&mut objects, release, HELM_GROUP)?;
    Ok(objects)
}
