//! What the repository says about Argo CD itself, in whichever file: its clusters, options, projects and plugins.
//!
//! The files are read as they are written, since the Application that deploys them may be the one that needs them.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::clusters::{self, Cluster};
use super::kept::{Findings, Kept};
use super::member::{GROUP, hash_of};
use crate::files::{File, Files, Recent, Search, normalize};
use crate::render::Job;
use crate::trace::Result;
use crate::yaml::fields::{items, section};
use crate::yaml::{Dialect, Node, load_embedded};

const BUILD_OPTIONS: [&str; 2] = ["kustomize.buildOptions", "kustomizeBuildOptions"];
const NEW_GLOBBING: &str = "applicationsetcontroller.enable.new.git.file.globbing";
const GLOBAL_PROJECTS: &str = "globalProjects";
const PLUGIN: &str = "ConfigManagementPlugin";

#[derive(Default)]
pub struct Catalog {
    /// Equal for two catalogs that were made from the same texts.
    pub version: u64,
    pub clusters: Vec<Cluster>,
    /// The words of every `kustomize.buildOptions`.
    pub build_options: Vec<String>,
    /// Whether the repository holds Argo CD's settings, so that an option which it lacks is off.
    pub has_settings: bool,
    pub has_new_globbing: bool,
    pub projects: Vec<Node>,
    /// The entries that say which projects inherit from which.
    pub global_projects: Vec<Node>,
    /// The `spec` of each plugin, by its name.
    pub plugins: Vec<(String, Node)>,
    /// The identities of the repository's git remotes.
    pub remotes: Vec<String>,
}

impl Findings for Arc<Catalog> {}

/// `group/Kind` of the custom resources that have no namespace.
pub struct ClusterKinds(pub FxHashSet<String>);

impl Findings for Arc<ClusterKinds> {}

struct Cache {
    settings_search: Arc<Search>,
    definitions_search: Arc<Search>,
    catalogs: Recent<(), Arc<Kept<Arc<Catalog>>>>,
    kinds: Recent<(), Arc<Kept<Arc<ClusterKinds>>>>,
}

impl Default for Cache {
    fn default() -> Self {
        let is_about_argo = |file: &File| {
            let marks =
                [clusters::SECRET_TYPE, "kind: AppProject", "name: argocd-cm", GLOBAL_PROJECTS, NEW_GLOBBING, PLUGIN];
            let defines_plugins = || file.mentions("cmp:") && file.mentions("generate:");
            (marks.iter().chain(&BUILD_OPTIONS).any(|mark| file.mentions(mark)) || defines_plugins())
                && !file.mentions("openAPIV3Schema")
        };
        let defines_cluster_kind =
            |file: &File| file.mentions("scope: Cluster") && file.mentions("CustomResourceDefinition");
        Self {
            settings_search: Search::new(is_about_argo),
            definitions_search: Search::new(defines_cluster_kind),
            catalogs: Recent::default(),
            kinds: Recent::default(),
        }
    }
}

impl Catalog {
    pub fn of(job: &Job) -> Result<Arc<Self>> {
        let cache = job.session.cache::<Cache>();
        let paths = job.files.search(&cache.settings_search, &job.session.root);
        let kept = Kept::get(job, &cache.catalogs, (), hash_of(&paths), |job| {
            // Read again, so that the result depends on them.
            let settings = job.session.settings(job.files)?;
            let job = Job { settings: &settings, ..*job };
            let mut catalog = Self { remotes: job.own_remotes(), ..Self::default() };
            let mut documents: Vec<Node> = paths.iter().flat_map(|path| documents_at(&job, path)).collect();
            let generated: Vec<Node> = documents.iter().flat_map(|document| generator_files(&job, document)).collect();
            documents.extend(generated);
            documents.iter().for_each(|document| catalog.add(document));
            catalog.clusters = clusters::all(&job, &documents);
            catalog.version = super::member::fingerprint(documents.iter().chain(settings.node(&[])));
            Ok(Arc::new(catalog))
        });
        kept.used_by(job).cloned()
    }

    fn add(&mut self, document: &Node) {
        let name = document.text_at(&["metadata", "name"]);
        match document.text_at(&["kind"]) {
            "AppProject" if document.text_at(&["apiVersion"]).starts_with(GROUP) => {
                self.projects.push(document.clone())
            }
            "ConfigMap" if name == "argocd-cm" => self.has_settings = true,
            PLUGIN => self.plugins.push((name.to_owned(), section(document, "spec").clone())),
            _ => {}
        }
        self.add_options(document);
    }

    /// An option may stand in a ConfigMap, a patch, a generator's literals, a chart's values or an operator's object.
    fn add_options(&mut self, node: &Node) {
        for entry in node.entries() {
            self.set_option(&entry.key.text, entry.value.text());
            if entry.key.text == GLOBAL_PROJECTS {
                let lists = load_embedded(&entry.value, Dialect::Standard).unwrap_or_default();
                self.global_projects.extend(lists.iter().flat_map(Node::items).cloned());
            }
        }
        if let Some(key) = node.text_at(&["path"]).strip_prefix("/data/") {
            self.set_option(key, node.text_at(&["value"]));
        }
        for (key, value) in items(node, "literals").iter().filter_map(|literal| literal.text().split_once('=')) {
            self.set_option(key, value.trim_matches(['"', '\'']));
        }
        for plugin in node.dig(&["cmp", "plugins"]).map(Node::entries).unwrap_or_default() {
            self.plugins.push((plugin.key.text.to_string(), plugin.value.clone()));
        }
        let is_document =
            |text: &str| text.contains('\n') && [PLUGIN, BUILD_OPTIONS[0]].iter().any(|mark| text.contains(mark));
        if is_document(node.text()) {
            let inner = load_embedded(node, Dialect::Standard).unwrap_or_default();
            inner.iter().filter(|inner| inner.as_scalar().is_none()).for_each(|inner| self.add(inner));
        }
        node.children().for_each(|child| self.add_options(child));
    }

    fn set_option(&mut self, key: &str, value: &str) {
        if BUILD_OPTIONS.contains(&key) {
            self.build_options.extend(value.split([' ', '\n', '=']).filter(|word| !word.is_empty()).map(String::from));
        }
        self.has_new_globbing |= key == NEW_GLOBBING && value == "true";
    }

    pub fn has_build_option(&self, word: &str) -> bool {
        self.build_options.iter().any(|option| option == word)
    }
}

impl ClusterKinds {
    /// From the CustomResourceDefinitions that are written out in the repository.
    pub fn of(job: &Job) -> Result<Arc<Self>> {
        let cache = job.session.cache::<Cache>();
        let paths = job.files.search(&cache.definitions_search, &job.session.root);
        let kept = Kept::get(job, &cache.kinds, (), hash_of(&paths), |job| {
            let documents: Vec<Node> = paths.iter().flat_map(|path| documents_at(job, path)).collect();
            Ok(Arc::new(Self(crate::objects::cluster_scoped_custom_kinds(&documents))))
        });
        kept.used_by(job).cloned()
    }
}

/// What a kustomization's generators of Argo CD's ConfigMaps take from files, as a map for each file.
fn generator_files(job: &Job, kustomization: &Node) -> Vec<Node> {
    let read = |entry: &Node, path: &str| {
        let file = job.read_in_repository(&normalize(&entry.at?.file.dir().join(path))).ok()?;
        Some(file.lossy_text().into_owned())
    };
    let mut found = Vec::new();
    for generator in items(kustomization, "configMapGenerator") {
        if !matches!(generator.text_at(&["name"]), "argocd-cm" | "argocd-cmd-params-cm") {
            continue;
        }
        for entry in items(generator, "files") {
            let name = entry.text().rsplit('/').next().unwrap_or_default();
            let (key, path) = entry.text().split_once('=').unwrap_or((name, entry.text()));
            found.extend(read(entry, path).map(|text| Node::map_of([(key, Node::string(text, entry.at))], entry.at)));
        }
        for entry in items(generator, "envs") {
            let text = read(entry, entry.text()).unwrap_or_default();
            let pairs = text.lines().filter_map(|line| line.trim().split_once('='));
            found.push(Node::map_of(pairs.map(|(key, value)| (key, Node::string(value, entry.at))), entry.at));
        }
    }
    found
}

/// A file that does not parse is a template, or is reported by the target that it belongs to.
fn documents_at(job: &Job, path: &Path) -> Vec<Node> {
    let Ok(file) = job.files.read(path) else { return Vec::new() };
    job.documents(&file, Dialect::Standard).map(|documents| documents.to_vec()).unwrap_or_default()
}
