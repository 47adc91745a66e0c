//! The flags of `helm template`, which every rendering command takes.

use std::path::{Path, PathBuf};

use crate::render::ChartFlags;

pub const HELM: &str = "Helm";

#[derive(clap::Args)]
#[group(skip)]
pub struct HelmFlags {
    /// A values file for the chart; later ones win
    #[arg(short = 'f', long, value_name = "FILE", value_delimiter = ',', help_heading = HELM)]
    values: Vec<PathBuf>,
    /// Values for the chart, as in a.b=1,c[0]=x
    #[arg(long, value_name = "KEY=VALUE", help_heading = HELM)]
    set: Vec<String>,
    /// Like --set, and every value is a string
    #[arg(long, value_name = "KEY=VALUE", help_heading = HELM, hide_short_help = true)]
    set_string: Vec<String>,
    /// Like --set, and every value is JSON
    #[arg(long, value_name = "KEY=JSON", help_heading = HELM, hide_short_help = true)]
    set_json: Vec<String>,
    /// A value from a file's text
    #[arg(long, value_name = "KEY=FILE", help_heading = HELM, hide_short_help = true)]
    set_file: Vec<String>,
    /// One string, taken as it is written
    #[arg(long, value_name = "KEY=VALUE", help_heading = HELM, hide_short_help = true)]
    set_literal: Vec<String>,
    /// The release's name, which may be a template
    #[arg(long, visible_alias = "release", value_name = "NAME", help_heading = HELM)]
    name_template: Option<String>,
    /// The release's namespace
    #[arg(short, long, value_name = "NAME", help_heading = HELM)]
    namespace: Option<String>,
    /// An API version that charts see as available
    #[arg(short, long, alias = "helm-api-versions", value_name = "VERSION", help_heading = HELM)]
    pub api_versions: Vec<String>,
    /// Add the files of the chart's crds/
    #[arg(long, help_heading = HELM, hide_short_help = true)]
    include_crds: bool,
    /// Leave out hooks
    #[arg(long, help_heading = HELM, hide_short_help = true)]
    no_hooks: bool,
    /// Leave out the hooks that are tests
    #[arg(long, help_heading = HELM, hide_short_help = true)]
    skip_tests: bool,
    /// Set .Release.IsUpgrade instead of .Release.IsInstall
    #[arg(long, help_heading = HELM, hide_short_help = true)]
    is_upgrade: bool,
    /// Ignore values.schema.json
    #[arg(long, help_heading = HELM, hide_short_help = true)]
    skip_schema_validation: bool,
}

impl HelmFlags {
    /// The values files that a shell feeds, as `-f <(sops -d values.yaml)` does.
    pub fn values_pipes(&self) -> impl Iterator<Item = &PathBuf> {
        self.values
            .iter()
            .filter(|path| ["/dev/fd", "/dev/stdin", "/proc/self/fd"].iter().any(|own| path.starts_with(own)))
    }

    pub fn reads_stdin(&self) -> bool {
        self.values.iter().any(|path| path == Path::new("-"))
    }

    pub fn resolved(&self, here: &Path) -> ChartFlags {
        ChartFlags {
            dir: here.to_owned(),
            values_files: self.values.clone(),
            set: self.set.clone(),
            set_string: self.set_string.clone(),
            set_json: self.set_json.clone(),
            set_file: self.set_file.clone(),
            set_literal: self.set_literal.clone(),
            name: self.name_template.clone(),
            namespace: self.namespace.clone(),
            include_crds: self.include_crds,
            no_hooks: self.no_hooks,
            skip_tests: self.skip_tests,
            is_upgrade: self.is_upgrade,
            skip_schema_validation: self.skip_schema_validation,
            show_only: Vec::new(),
        }
    }
}
