//! The parts of `.overlens.yaml` that belong to one renderer.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

/// A command that prints a folder's objects.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct RendererSettings {
    /// A line for `sh -c`, run in the folder.
    pub command: String,
    /// The folders that it renders, or globs of them, from the top of the repository.
    #[serde(default = "top_folder")]
    pub dirs: Vec<String>,
    /// Globs of the files that it reads, from the folder.
    #[serde(default)]
    pub watch: Vec<String>,
    /// Such as `90s` or `2m`.
    pub timeout: Option<String>,
}

fn top_folder() -> Vec<String> {
    vec![".".into()]
}

/// Named after kubecfg's flags. Paths start at the top of the repository.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct JsonnetSettings {
    pub jpath: Vec<PathBuf>,
    pub ext_str: BTreeMap<String, String>,
    pub ext_str_file: BTreeMap<String, String>,
    pub ext_code: BTreeMap<String, String>,
    pub ext_code_file: BTreeMap<String, String>,
    pub tla_str: BTreeMap<String, String>,
    pub tla_str_file: BTreeMap<String, String>,
    pub tla_code: BTreeMap<String, String>,
    pub tla_code_file: BTreeMap<String, String>,
    /// Lets `resolveImage` ask the registry for a digest.
    pub resolve_images: Option<bool>,
    /// Such as `90s`. It is read from its node, so that a fault in it has a line.
    timeout: Option<String>,
}

impl JsonnetSettings {
    /// These settings with later ones on top. A variable that is set again loses its earlier form too.
    pub(super) fn then(mut self, later: &Self) -> Self {
        self.resolve_images = later.resolve_images.or(self.resolve_images);
        self.jpath.splice(..0, later.jpath.iter().cloned());
        override_forms(
            [&mut self.ext_str, &mut self.ext_str_file, &mut self.ext_code, &mut self.ext_code_file],
            [&later.ext_str, &later.ext_str_file, &later.ext_code, &later.ext_code_file],
        );
        override_forms(
            [&mut self.tla_str, &mut self.tla_str_file, &mut self.tla_code, &mut self.tla_code_file],
            [&later.tla_str, &later.tla_str_file, &later.tla_code, &later.tla_code_file],
        );
        self
    }
}

fn override_forms(earlier: [&mut BTreeMap<String, String>; 4], later: [&BTreeMap<String, String>; 4]) {
    for (form, same_form) in earlier.into_iter().zip(later) {
        form.retain(|name, _| later.iter().all(|form| !form.contains_key(name)));
        form.extend(same_form.clone());
    }
}

/// What an operator switches on in its code, which its package does not record.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct PackageSettings {
    /// Unset, a package is built with kustomize if it has a kustomization.
    pub kustomize: Option<bool>,
    pub private_registry: Option<String>,
    pub image_pull_secret: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub namespace: Option<String>,
}

impl PackageSettings {
    pub(super) fn then(mut self, later: &Self) -> Self {
        self.labels.extend(later.labels.clone());
        Self {
            kustomize: later.kustomize.or(self.kustomize),
            private_registry: later.private_registry.clone().or(self.private_registry),
            image_pull_secret: later.image_pull_secret.clone().or(self.image_pull_secret),
            labels: self.labels,
            namespace: later.namespace.clone().or(self.namespace),
        }
    }
}
