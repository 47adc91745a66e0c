//! What a build is allowed to do, and what it needs from outside.

use std::path::PathBuf;

use crate::exec::Consent;
use crate::sources::Sources;
use crate::trace::Cancel;

/// Which files a kustomization may load. Bases may always lie anywhere.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum LoadRestrictor {
    /// Only those in or below its own folder.
    #[default]
    RootOnly,
    /// Any inside this folder, which bases may not leave either.
    Within(PathBuf),
    None,
}

/// The default is what `kustomize build` does with no flags.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub load_restrictor: LoadRestrictor,
    /// Leaves objects in input order unless `sortOptions` says otherwise, as kustomize's library does.
    pub keep_order: bool,
    pub managed_by_label: bool,
    /// Refuses helm charts and plugins outright, where otherwise the user could consent to them.
    pub builtins_only: bool,
    /// Refuses helm charts, as `kustomize build` does without `--enable-helm`.
    pub refuses_charts: bool,
    /// Lets another kustomize run helm.
    pub enable_helm: bool,
    pub helm: crate::helm::HelmOptions,
    pub enable_plugins: bool,
    pub enable_exec: bool,
    /// `--env`, `--mount`, `--network` and `--as-current-user`, which are for functions.
    pub function_env: Vec<String>,
    pub function_mounts: Vec<String>,
    pub function_network: bool,
    pub as_current_user: bool,
    pub auto_vars: bool,
    pub merge_diamonds: bool,
}

#[derive(Clone, Copy)]
pub struct Host<'a> {
    pub consent: &'a Consent,
    pub sources: &'a Sources,
    pub charts: &'a crate::helm::ChartCache,
    pub cancel: &'a Cancel,
}
