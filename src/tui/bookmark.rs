//! Where the user left off in a repository. It is kept in the state folder, beside the consents.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::pane::Selection;
use crate::exec::{fingerprint, state_dir};
use crate::files::Disk;
use crate::objects::{Gvk, Id};
use crate::render::Target;
use crate::secrets::Redactor;
use crate::yaml::FieldPath;

pub struct Bookmark {
    root: PathBuf,
    file: PathBuf,
}

#[derive(Deserialize, Serialize)]
struct Stored {
    target: String,
    /// Its `apiVersion`, kind, namespace and name.
    object: Option<[String; 4]>,
    field: String,
}

impl Bookmark {
    /// `None` where it would lie inside the repository, to which the explorer writes only on a yes.
    pub fn of(root: &Path) -> Option<Self> {
        let name = fingerprint(root.as_os_str().as_encoded_bytes()) + ".json";
        let file = state_dir()?.join("bookmarks/v1").join(name);
        (!file.starts_with(root)).then(|| Self { root: root.to_owned(), file })
    }

    pub(super) fn read(&self) -> Option<Selection> {
        let stored: Stored = serde_json::from_slice(&fs::read(&self.file).ok()?).ok()?;
        let id = |[version, kind, namespace, name]: [String; 4]| Id::new(Gvk::new(&version, &kind), &namespace, &name);
        Some(Selection {
            target: Some(Target::parse(&stored.target, &self.root, &Disk).ok()?),
            object: stored.object.map(id),
            field: FieldPath::parse(&stored.field).unwrap_or_default(),
        })
    }

    pub(super) fn write(&self, selection: &Selection, redactor: &Redactor) {
        let Some(target) = selection.target.as_ref().filter(|target| !target.is_stdin()) else { return };
        let parts = |id: &Id| [&id.gvk.api_version(), &*id.gvk.kind, &*id.namespace, &*id.name].map(String::from);
        let stored = Stored {
            target: target.spelled_from(&self.root),
            object: selection.object.as_ref().map(parts),
            field: selection.field.to_string(),
        };
        let text = serde_json::to_string_pretty(&stored).unwrap_or_default();
        let folder = self.file.parent().unwrap_or(&self.file);
        // Without it the explorer only opens elsewhere, which is not worth a message as it ends.
        let _best_effort = fs::create_dir_all(folder).and_then(|()| fs::write(&self.file, &*redactor.redact(&text)));
    }
}
