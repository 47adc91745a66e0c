//! The native functions whose results have histories: charts, kustomizations and overlays.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::host::Host;
use super::imports::Origin;
use crate::files::normalize;
use crate::helm::{self, Chart, ChartPath, Release, Values};
use crate::kustomize::{Kustomization, Options};
use crate::objects::Object;
use crate::render::{Handoff, Job};
use crate::template::{Chance, Language, MissingKey, Role, Run, Template};
use crate::trace::{Code, Problem, Result};
use crate::yaml::{Dialect, Key, Node};

/// What an import of `kustomize+https://` calls.
pub const REMOTE_BUILD: &str = "overlens.remoteBuild";
/// Reads a YAML or JSON file as a layer.
pub const READ_OVERLAY: &str = "overlens.readOverlay";

const DEFAULT_NAME_FORMAT: &str = r#"{{ print .kind "_" .metadata.name | snakecase }}"#;

pub fn call(host: &Host, name: &str, arguments: &[Node]) -> Result<Node> {
    let job = host.job;
    match (name, arguments) {
        ("helmTemplate", [release, chart, options]) => {
            by_name(job, &render_chart(host, release, beside_caller(host, chart, options)?, options)?, options)
        }
        ("kustomizeBuild", [path, options]) => {
            let output = job.hand_to("kustomize", Handoff::of(&beside_caller(host, path, options)?))?;
            by_name(job, &output.objects, options)
        }
        (REMOTE_BUILD, [url]) => {
            let root = Node::map_of([("resources", Node::list(vec![Node::string(url.text(), None)], None))], None);
            let top = Kustomization::new(root, host.entry())?;
            let options = Options { keep_order: true, builtins_only: true, ..Options::default() };
            let built = job.session.kustomize.build_with(job.files, host.entry().dir(), top, &options, job.host())?;
            Ok(Node::list(built.objects.iter().map(|object| object.root().clone()).collect(), None))
        }
        (READ_OVERLAY, [path]) => {
            let file = host.search.read(job, &host.search.locate(job, &Origin::OverlayCode, path.text())?)?;
            Ok(job.documents(&file, Dialect::Standard)?.first().cloned().unwrap_or_else(|| Node::map(Vec::new(), None)))
        }
        _ => Err(Problem::error(Code::Jsonnet, format!("{name} cannot take these arguments"))),
    }
}

/// The option that Go's JSON reader would find, which ignores case.
fn option<'a>(options: &'a Node, name: &str) -> Option<&'a Node> {
    let found = options.entries().iter().find(|entry| entry.key.text.eq_ignore_ascii_case(name));
    found.map(|entry| &entry.value).filter(|value| !value.is_null())
}

fn beside_caller(host: &Host, path: &Node, options: &Node) -> Result<PathBuf> {
    let caller = option(options, "calledFrom").and_then(|name| host.file_named(name.text())).ok_or_else(|| {
        Problem::error(Code::Jsonnet, "calledFrom does not name the file that makes this call")
            .hint("set it to std.thisFile, or use `helm.new(std.thisFile)`")
    })?;
    Ok(normalize(&caller.dir().join(path.text().trim_start_matches('/'))))
}

fn render_chart(host: &Host, name: &Node, path: PathBuf, options: &Node) -> Result<Vec<Object>> {
    let job = host.job;
    let within = job.session.sources.tree_around(&path).unwrap_or_else(|| job.session.root.clone());
    let chart = Chart::load(job.helm(), ChartPath { files: job.files, path: &path, within: &within })?;
    let switch = |name: &str| option(options, name).map(|value| value.text() == "true");
    let api_versions = option(options, "apiVersions").map_or(&[][..], Node::items);
    let release = Release {
        at: options.at,
        name: Some(name.clone()),
        namespace: option(options, "namespace").cloned(),
        values: Vec::from_iter(option(options, "values").map(Node::as_printed).map(Values::Tree)),
        kube_version: option(options, "kubeVersion").map(|version| version.text().to_owned()),
        api_versions: api_versions.iter().map(|version| version.text().to_owned()).collect(),
        include_crds: switch("includeCRDs").unwrap_or(true),
        no_hooks: switch("noHooks").unwrap_or(false),
        skip_tests: switch("skipTests").unwrap_or(false),
        ..Release::default()
    };
    let rendered = helm::render(job.helm(), &chart, &release)?;
    host.releases.borrow_mut().extend(rendered.usage.clone());
    // Tanka reads helm's output by YAML 1.2.
    let mut objects = Vec::new();
    rendered.manifests.iter().for_each(|manifest| manifest.add_objects(&mut objects, &mut Vec::new()));
    Ok(objects)
}

/// Tanka returns objects as a map, whose keys a template makes.
fn by_name(job: &Job, objects: &[Object], options: &Node) -> Result<Node> {
    static LANGUAGE: LazyLock<Language> = LazyLock::new(|| Language::new(MissingKey::Invalid));
    let format = option(options, "nameFormat").filter(|format| !format.text().is_empty()).cloned();
    let template = Template::in_node(&LANGUAGE, &format.unwrap_or_else(|| Node::string(DEFAULT_NAME_FORMAT, None)))?;
    let mut named = Node::map(Vec::new(), None);
    for object in objects {
        let mut run = Run::new(&LANGUAGE, Chance::Stable, job.cancel);
        let dot = run.input(object.root(), "object", Role::Setting);
        let name = run.render(&template, &dot)?;
        if let Some(first) = named.get(name.as_str()) {
            return Err(Problem::error(Code::DuplicateObject, format!("two objects get the key {}", name.as_str()))
                .at(object.place())
                .related(first.at, "the first")
                .hint("set a nameFormat that tells them apart, such as one with .metadata.namespace"));
        }
        named.graft(Key::new(name.as_str(), None), object.root().clone());
    }
    Ok(named)
}
