//! What the command line says about a chart that is the target.

use std::path::PathBuf;

/// As `helm template` takes them.
#[derive(Clone, Debug, Default)]
pub struct ChartFlags {
    /// The folder that paths start at.
    pub dir: PathBuf,
    pub values_files: Vec<PathBuf>,
    pub set: Vec<String>,
    pub set_string: Vec<String>,
    pub set_json: Vec<String>,
    pub set_file: Vec<String>,
    pub set_literal: Vec<String>,
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub include_crds: bool,
    pub no_hooks: bool,
    pub skip_tests: bool,
    pub is_upgrade: bool,
    pub skip_schema_validation: bool,
    pub show_only: Vec<String>,
}
