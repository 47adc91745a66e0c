//! The kustomization file: finding it, and the fields that are checked as soon as it is read.

use std::path::{Path, PathBuf};

use super::fields::{Fields, Rigour, Text};
use super::metadata::BuildMetadata;
use super::sort::Order;
use crate::files::{Entry, File, Files, ReadError, resolve_from};
use crate::sources::submodule_hint;
use crate::trace::{Code, FileId, Place, Problem, Result, display_path};
use crate::yaml::fields::section;
use crate::yaml::{Key, Node};

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The path of the kustomization file in `dir`, whether or not it can be read.
pub fn kustomization_in(files: &dyn Files, dir: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| dir.join(name)).find(|path| matches!(files.entry(path), Entry::File | Entry::Link(_)))
}

/// Adds entries to a list of a kustomization as it is written, for a tool that edits the file before it builds.
pub fn append_entries(top: &mut Node, field: &str, more: impl IntoIterator<Item = Node>) {
    let old = section(top, field);
    let more: Vec<_> = more.into_iter().collect();
    // A value that is no list stays, for the build to refuse.
    if let Some(first) = more.first().filter(|_| old.is_list() || old.is_null()) {
        let at = old.at.or(first.at);
        let list = Node::list([old.items(), &more].concat(), at);
        top.graft(Key::new(field, at), list);
    }
}

pub fn is_kustomization_file(path: &Path) -> bool {
    path.file_name().is_some_and(|own| FILE_NAMES.iter().any(|name| own == *name))
}

#[rustfmt::skip]
const FIELDS: &[&str] = &[
    "apiVersion", "kind", "metadata", "resources", "bases", "components", "crds", "configurations", "openapi",
    "configMapGenerator", "secretGenerator", "generatorOptions", "helmGlobals", "helmCharts",
    "helmChartInflationGenerator", "generators", "patchesStrategicMerge", "patches", "namespace", "namePrefix",
    "nameSuffix", "labels", "commonLabels", "commonAnnotations", "patchesJson6902", "replicas", "images", "imageTags",
    "replacements", "transformers", "validators", "vars", "sortOptions", "buildMetadata",
];

#[derive(Debug)]
pub struct Kustomization {
    /// The file that its writes are credited to.
    pub file: FileId,
    /// Another file that has put entries into it, and is credited with what those write.
    editor: Option<FileId>,
    /// As written. Each generator and transformer reads its own fields from it.
    pub root: Node,
    pub is_component: bool,
    /// With `bases` after them.
    pub(super) resources: Vec<Text>,
    pub(super) components: Vec<Text>,
    /// Objects that it works on besides its resources, which keep their histories.
    pub given: Vec<crate::objects::Object>,
    pub(super) sort: Option<Order>,
    pub(super) metadata: BuildMetadata,
}

impl Kustomization {
    pub fn new(root: Node, file: FileId) -> Result<Self> {
        let fields = Fields::new(&root, "a kustomization", FIELDS, Rigour::Strict)?;
        let is_component = check_kind(fields)?;
        // `bases` and `imageTags` are emptied into their successors before kustomize looks.
        let says_something = |key: &&str| {
            let blank =
                |node: &Node| node.as_str() == Some("") || (["bases", "imageTags"].contains(key) && node.is_empty());
            fields.node(key).is_some_and(|node| !blank(node))
        };
        if !FIELDS[2..].iter().any(says_something) {
            return Err(Problem::error(Code::EmptyKustomization, "this kustomization is empty")
                .at(root.at.unwrap_or(Place::whole_file(file)))
                .hint("list something under resources, or write `resources: []` if it is meant to be empty"));
        }
        if let Some(metadata) = fields.child("metadata", &["name", "namespace", "labels", "annotations"])? {
            ["name", "namespace"].iter().try_for_each(|key| metadata.text(key).map(drop))?;
            ["labels", "annotations"].iter().try_for_each(|key| metadata.pairs(key).map(drop))?;
        }
        let sort = fields.child("sortOptions", &["order", "legacySortOptions"])?;
        Ok(Self {
            file,
            editor: None,
            given: Vec::new(),
            is_component,
            resources: [fields.texts("resources")?, fields.texts("bases")?].concat(),
            components: fields.texts("components")?,
            sort: sort.map(Order::parse).transpose()?,
            metadata: BuildMetadata::parse(&fields.texts("buildMetadata")?),
            root,
        })
    }

    pub fn edited_by(self, editor: FileId) -> Self {
        Self { editor: Some(editor), ..self }
    }

    /// The file that is credited with the writes of one entry.
    pub(super) fn layer_of(&self, entry: Option<Place>) -> FileId {
        self.editor.filter(|editor| entry.is_some_and(|entry| entry.file == *editor)).unwrap_or(self.file)
    }

    pub(super) fn fields(&self) -> Fields<'_> {
        Fields { node: &self.root, rigour: Rigour::Strict }
    }

    pub(super) fn kind_place(&self) -> Option<Place> {
        self.fields().node("kind").unwrap_or(&self.root).at
    }
}

/// Whether it is a component.
fn check_kind(fields: Fields) -> Result<bool> {
    let kind = fields.text("kind")?;
    let api_version = fields.text("apiVersion")?;
    let is_component = kind.as_ref().is_some_and(|kind| kind.as_str() == "Component");
    if let Some(kind) = kind.filter(|kind| !is_component && kind.as_str() != "Kustomization") {
        return Err(Problem::error(Code::WrongKind, format!("a kustomization cannot be of kind {kind}"))
            .at(kind.at)
            .hint("write Kustomization or Component"));
    }
    let wanted = if is_component { "kustomize.config.k8s.io/v1alpha1" } else { "kustomize.config.k8s.io/v1beta1" };
    match api_version.filter(|version| version.as_str() != wanted) {
        Some(version) => Err(Problem::error(Code::WrongKind, format!("{version} is not the apiVersion of this kind"))
            .at(version.at)
            .hint(format!("write {wanted}"))),
        None => Ok(is_component),
    }
}

/// The one kustomization file of a resolved folder. A link to a file that is not `within` a folder does not count.
pub(super) fn find(files: &dyn Files, dir: &Path, within: Option<&Path>) -> Result<File> {
    let (mut found, mut stray): (Option<File>, _) = (None, None);
    for name in FILE_NAMES {
        let Ok(resolved) = resolve_from(files, dir, Path::new(name)) else { continue };
        if resolved.entry != Entry::File {
            continue;
        }
        if let Some(within) = within.filter(|within| !resolved.path.starts_with(within)) {
            let message = format!("{} links to a file outside {}", display_path(&dir.join(name)), display_path(within));
            stray =
                Some(Problem::error(Code::OutsideRoot, message).hint("copy the file in, or list its folder as a base"));
            continue;
        }
        let file = files.read(&resolved.path).map_err(|error| error.problem(&resolved.path))?;
        if let Some(first) = found.replace(file.clone()) {
            return Err(Problem::error(
                Code::SeveralKustomizations,
                format!("{} has more than one kustomization file", display_path(dir)),
            )
            .at(Place::whole_file(file.id))
            .related(Place::whole_file(first.id), "the other")
            .hint("keep only one"));
        }
    }
    found.ok_or_else(|| match (stray, files.entry(dir)) {
        (Some(stray), _) => stray,
        (_, Entry::Missing) => ReadError::Missing.problem(dir),
        _ => Problem::error(Code::NoKustomization, format!("{} has no kustomization.yaml", display_path(dir))).hint(
            submodule_hint(files, dir).unwrap_or_else(|| "add one, or list the folder's files one by one".into()),
        ),
    })
}
