//! What an older kustomize lacks, or treats differently.

use std::fmt;
use std::str::FromStr;

use super::ReadFiles;
use super::kustomization::Kustomization;
use crate::objects::Object;
use crate::trace::{Action, Code, Place, Problem};
use crate::yaml::{Dialect, FieldPath, Node, PastWrite, Segment, load_embedded, walk_leaves};

/// A release of kustomize.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers: Result<Vec<u32>, _> = text.trim_start_matches('v').split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok([major]) => Ok(Self(*major, 0, 0)),
            Ok([major, minor]) => Ok(Self(*major, *minor, 0)),
            Ok([major, minor, patch]) => Ok(Self(*major, *minor, *patch)),
            _ => Err("write a version such as 4.5.7"),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

const NEW_FIELDS: [(&str, Version); 7] = [
    ("components", Version(3, 7, 0)),
    ("labels", Version(4, 1, 0)),
    ("helmCharts", Version(4, 1, 0)),
    ("helmGlobals", Version(4, 1, 0)),
    ("replacements", Version(4, 1, 3)),
    ("buildMetadata", Version(4, 3, 0)),
    ("sortOptions", Version(5, 0, 0)),
];

/// Which release between this one and 5.7.1 first keeps a `…List` kind that has no items is not known.
const LAST_KNOWN_TO_DROP_LISTS: Version = Version(5, 4, 3);

/// The findings for one release.
pub(super) struct VersionCheck {
    version: Version,
    pub found: Vec<Problem>,
}

impl VersionCheck {
    pub fn new(version: Version) -> Self {
        Self { version, found: Vec::new() }
    }

    fn lacks(&mut self, since: Version, what: &str, at: Option<Place>) {
        if self.version < since {
            let problem = Problem::warning(Code::VersionLacks, format!("kustomize {} lacks {what}", self.version));
            self.found.push(problem.at(at).hint(format!("it needs {since} or later")));
        }
    }

    fn differs(&mut self, since: Version, then: &str, now: &str, at: Option<Place>) {
        if self.version < since {
            let problem = Problem::warning(Code::VersionDiffers, format!("kustomize {} {then}", self.version));
            self.found.push(problem.at(at).hint(format!("from {since} on, {now}")));
        }
    }

    pub fn kustomization(&mut self, own: &Kustomization, read_files: &ReadFiles) {
        for (key, since) in NEW_FIELDS {
            if let Some(entry) = own.root.entry(key) {
                self.lacks(since, &format!("`{key}`"), entry.key.at);
            }
        }
        for entry in ["resources", "bases", "components"].iter().flat_map(|key| own.listed(key)) {
            self.address(entry);
        }
        for patch in own.listed("patches") {
            if let Some(option) = patch.get("options").and_then(|options| options.entry("allowNameChange")) {
                self.lacks(Version(4, 1, 0), "`allowNameChange`", option.key.at);
            }
            if own.patch_documents(patch, read_files).len() > 1 {
                self.lacks(Version(5, 2, 0), "several documents in one `patches` entry", patch.at);
            }
        }
        let generators = || own.listed("configMapGenerator").iter().chain(own.listed("secretGenerator"));
        if let (Some(components), Some(_)) = (own.root.entry("components"), generators().next()) {
            let then = "runs components before this layer's generators";
            self.differs(Version(5, 1, 0), then, "they run after, and see what was generated", components.key.at);
        }
        let env_files = generators().filter_map(|generator| generator.get("envs")).flat_map(Node::items);
        for file in env_files.filter_map(|entry| read_files.get(&own.path_of(entry.text()))) {
            for (line, number) in String::from_utf8_lossy(&file.bytes).lines().map(str::trim).zip(1..) {
                if !line.is_empty() && !line.starts_with('#') && !line.contains('=') {
                    let then = "reads the value of a name with no `=` from the environment";
                    self.differs(Version(5, 0, 0), then, "the value is empty", Some(Place::new(file.id, number, 1)));
                }
            }
        }
    }

    fn address(&mut self, entry: &Node) {
        let (address, query) = entry.text().split_once('?').unwrap_or((entry.text(), ""));
        if address.starts_with("file://") {
            self.lacks(Version(5, 0, 0), "`file://` addresses", entry.at);
        }
        if address.starts_with("http") && [".yaml", ".yml", ".json"].iter().any(|end| address.ends_with(end)) {
            self.lacks(Version(3, 5, 5), "remote files", entry.at);
        }
        if query.split('&').any(|pair| pair.starts_with("timeout=") || pair.starts_with("submodules=")) {
            self.lacks(Version(4, 1, 3), "the `timeout` and `submodules` parameters", entry.at);
        }
    }

    /// What only shows in the histories of a rendered object.
    pub fn object(&mut self, object: &Object) {
        if self.version <= LAST_KNOWN_TO_DROP_LISTS && object.kind().ends_with("List") {
            let message =
                format!("kustomize {} leaves {} out, since its kind ends in List", self.version, object.id().label());
            let at = object.root().get("kind").and_then(|kind| kind.at);
            self.found.push(Problem::warning(Code::VersionDiffers, message).at(at).hint("5.7.1 and later keep it"));
        }
        let causes = || object.stages().iter().flat_map(|stage| &stage.causes);
        let is_patched = causes().any(|cause| cause.action == Action::MergePatch);
        walk_leaves(object.root(), |field, leaf| {
            if is_patched && leaf.is_null() && leaf.write.is_none() && !leaf.text().is_empty() && !has_index(field) {
                self.differs(Version(5, 0, 0), "drops this null when it patches the object", "it stays", leaf.at);
            }
            for step in leaf.versions().map(Node::last_step) {
                let entry = step.cause.and_then(|cause| cause.entry);
                match step.action() {
                    Action::Alias | Action::MergeKey if is_patched => {
                        let then = "does not expand this alias before it patches the object";
                        self.differs(Version(4, 3, 0), then, "aliases are expanded as a file is read", entry);
                    }
                    Action::Namespace if object.kind() == "Namespace" && field.to_string() == "metadata.name" => {
                        self.differs(Version(3, 8, 3), "does not rename Namespace objects", "`namespace` does", entry);
                    }
                    Action::Replacement if step.before.is_some_and(|before| is_edited_inside(before, &step)) => {
                        self.lacks(Version(5, 8, 0), "replacements into JSON or YAML inside a string", entry);
                    }
                    _ => {}
                }
            }
        });
    }
}

/// A list that has no names is left alone by a patch, nulls and all.
fn has_index(field: &FieldPath) -> bool {
    field.0.iter().any(|segment| matches!(segment, Segment::Index(_)))
}

/// Whether a replacement set a field of a document that a string holds, and not the string or a delimited part of it.
fn is_edited_inside(before: &Node, step: &PastWrite) -> bool {
    let parsed = |node: &Node| load_embedded(node, Dialect::Standard).ok()?.pop().filter(|root| !root.is_leaf());
    let (Some(source), Some(old), Some(new)) = (step.sources.first(), parsed(before), parsed(step.after)) else {
        return false;
    };
    let mut is_whole_field = false;
    walk_leaves(&new, |field, leaf| {
        is_whole_field |=
            leaf.text() == source.node.text() && field.find(&old).is_none_or(|old| old.text() != leaf.text());
    });
    is_whole_field
}
