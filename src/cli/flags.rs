//! The flags that every rendering command takes, and the session that they make.

use std::io::Read;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clap::builder::BoolishValueParser;

use super::helm_flags::{HELM, HelmFlags};
use super::report::{Failure, escaped};
use crate::exec::Consent;
use crate::files::{Disk, File, MAX_FILE_BYTES, ReadError, normalize, read_following, resolve};
use crate::kustomize::{LoadRestrictor, Options};
use crate::render::{ClusterFlag, Flags, JsonnetFlags, Session, Target, repository_root};
use crate::renderers::RENDERERS;
use crate::schema::Release;
use crate::sources::{Policy, Sources};
use crate::trace::{Code, FileId, Place, Problem, Result};
use crate::yaml::FieldPath;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
enum Restrictor {
    #[value(name = "LoadRestrictionsRootOnly", alias = "rootOnly")]
    RootOnly,
    #[value(name = "LoadRestrictionsNone", alias = "none")]
    None,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Reorder {
    Legacy,
    None,
}

const CONSENT: &str = "Consent";
const KUSTOMIZE: &str = "Kustomize";
const FLUX: &str = "Flux, Argo CD and sources";
const JSONNET: &str = "Jsonnet";

#[derive(clap::Args)]
#[group(skip)]
pub struct RenderFlags {
    /// Ignore .overlens.yaml
    #[arg(long)]
    no_settings: bool,
    /// The version of Kubernetes that the targets are deployed to
    #[arg(long, value_name = "VERSION", value_parser = kube_version)]
    kube_version: Option<String>,

    /// Show secret values instead of masking them
    #[arg(long, help_heading = CONSENT)]
    pub reveal: bool,
    /// Run the commands that the repository asks for: generators, plugins, ytt
    #[arg(long, help_heading = CONSENT)]
    pub allow_exec: bool,
    /// Download remote sources that are not in the cache yet
    #[arg(long, help_heading = CONSENT)]
    fetch: bool,
    /// Download remote sources, and update branches and other moving refs
    #[arg(long, help_heading = CONSENT)]
    pub refresh: bool,

    /// Resolve $(Kind.name.field) anywhere, with no declaration
    #[arg(long, help_heading = KUSTOMIZE)]
    auto_vars: bool,
    /// Merge an object that arrives through two overlays of one base, instead of refusing it
    #[arg(long, help_heading = KUSTOMIZE)]
    merge_diamonds: bool,
    /// Render with this kustomize or kubectl binary
    #[arg(long, value_name = "PATH", help_heading = KUSTOMIZE)]
    pub engine: Option<PathBuf>,
    /// Whether a kustomization may load files from outside its folder
    #[arg(long, value_name = "RULE", help_heading = KUSTOMIZE)]
    load_restrictor: Option<Restrictor>,
    /// Let `build` render helmCharts, as kustomize asks
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = KUSTOMIZE)]
    #[arg(value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    enable_helm: Option<bool>,
    /// The Kubernetes version that charts see
    #[arg(long, value_name = "VERSION", help_heading = KUSTOMIZE)]
    helm_kube_version: Option<String>,
    /// Run helm with --debug
    #[arg(long, help_heading = KUSTOMIZE)]
    helm_debug: bool,
    /// Run exec plugins and container functions
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = KUSTOMIZE)]
    #[arg(value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    enable_alpha_plugins: Option<bool>,
    /// With --enable-alpha-plugins, run exec functions too
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = KUSTOMIZE)]
    #[arg(value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    enable_exec: Option<bool>,
    /// A variable for functions; a bare NAME passes ours on
    #[arg(short, long = "env", value_name = "NAME[=VALUE]", help_heading = KUSTOMIZE, hide_short_help = true)]
    env: Vec<String>,
    /// A mount for container functions, as in type=bind,src=DIR,dst=DIR
    #[arg(long, value_name = "MOUNT", help_heading = KUSTOMIZE, hide_short_help = true)]
    mount: Vec<String>,
    /// Give the network to container functions that ask for it
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = KUSTOMIZE)]
    #[arg(value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true, hide_short_help = true)]
    network: Option<bool>,
    /// Run container functions as you, not as nobody
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = KUSTOMIZE)]
    #[arg(value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true, hide_short_help = true)]
    as_current_user: Option<bool>,
    /// The forerunner of sortOptions
    #[arg(long, hide = true)]
    reorder: Option<Reorder>,
    /// The forerunner of buildMetadata's managedByLabel
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", hide = true)]
    #[arg(value_parser = BoolishValueParser::new())]
    enable_managedby_label: Option<bool>,
    /// Accepted and unused, as in kustomize
    #[arg(long = "network-name", hide = true)]
    _network_name: Option<String>,
    /// Accepted and unused
    #[arg(long = "stack-trace", hide = true)]
    _stack_trace: bool,

    #[command(flatten)]
    helm: HelmFlags,
    /// Render charts with this helm program
    #[arg(long, value_name = "PATH", help_heading = HELM)]
    helm_command: Option<PathBuf>,

    /// Give a Flux variable a value
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = pair, help_heading = FLUX)]
    vars: Vec<(String, String)>,
    /// Let a local folder stand for a source
    #[arg(long = "source", value_name = "NAME=DIR", value_parser = pair, help_heading = FLUX)]
    sources: Vec<(String, String)>,
    /// Describe a cluster to Argo CD's cluster generators
    #[arg(long = "cluster", value_name = "NAME[,LABEL=VALUE...]", value_parser = cluster, help_heading = FLUX)]
    clusters: Vec<ClusterFlag>,

    /// Look for imports here; the first one given wins
    #[arg(short = 'J', long, value_name = "DIR", help_heading = JSONNET)]
    jpath: Vec<PathBuf>,
    /// An external variable; a bare NAME reads the environment
    #[arg(short = 'V', long, value_name = "NAME[=TEXT]", help_heading = JSONNET)]
    ext_str: Vec<String>,
    /// An external variable from a file's text
    #[arg(long, value_name = "NAME=FILE", help_heading = JSONNET, hide_short_help = true)]
    ext_str_file: Vec<String>,
    /// An external variable as jsonnet code
    #[arg(long, value_name = "NAME[=CODE]", help_heading = JSONNET, hide_short_help = true)]
    ext_code: Vec<String>,
    /// An external variable from a jsonnet file
    #[arg(long, value_name = "NAME=FILE", help_heading = JSONNET, hide_short_help = true)]
    ext_code_file: Vec<String>,
    /// A top-level argument; a bare NAME reads the environment
    #[arg(short = 'A', long, value_name = "NAME[=TEXT]", help_heading = JSONNET)]
    tla_str: Vec<String>,
    /// A top-level argument from a file's text
    #[arg(long, value_name = "NAME=FILE", help_heading = JSONNET, hide_short_help = true)]
    tla_str_file: Vec<String>,
    /// A top-level argument as jsonnet code
    #[arg(long, value_name = "NAME[=CODE]", help_heading = JSONNET, hide_short_help = true)]
    tla_code: Vec<String>,
    /// A top-level argument from a jsonnet file
    #[arg(long, value_name = "NAME=FILE", help_heading = JSONNET, hide_short_help = true)]
    tla_code_file: Vec<String>,
    /// Jsonnet to add to the result, or to the field PATH of it
    #[arg(long, value_name = "[PATH=]CODE", help_heading = JSONNET, hide_short_help = true)]
    overlay_code: Option<String>,
    /// The same from a jsonnet, YAML or JSON file
    #[arg(long, value_name = "[PATH=]FILE", conflicts_with = "overlay_code", help_heading = JSONNET, hide_short_help = true)]
    overlay_code_file: Option<String>,
}

fn cluster(text: &str) -> Result<ClusterFlag, String> {
    let mut parts = text.split(',');
    let name =
        parts.next().filter(|name| !name.is_empty() && !name.contains('=')).ok_or("the cluster's name comes first")?;
    Ok(ClusterFlag { name: name.into(), labels: parts.map(pair).collect::<Result<_, _>>()? })
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("an = must follow the name")
}

fn kube_version(text: &str) -> Result<String, &'static str> {
    text.parse::<Release>().map(|_| text.to_owned())
}

/// The current directory, free of links.
pub fn current_dir() -> Result<PathBuf> {
    let dir = std::env::current_dir().and_then(dunce::canonicalize);
    dir.map_err(|error| ReadError::from(error).problem(Path::new(".")).hint("change to a folder that exists"))
}

/// A target as the user typed it.
pub fn parse_target(text: &str) -> Result<Target> {
    Target::parse(text, &current_dir()?, &Disk)
}

/// A field as the user typed it.
pub fn parse_field(text: &str) -> Result<FieldPath, Failure> {
    FieldPath::parse_short(text).map_err(|problem| {
        Failure::Usage(format!("{}\n  hint: {}", escaped(&problem.message), problem.hints.join("; ")))
    })
}

/// `FILE`, `FILE:LINE` or `FILE:LINE:COLUMN`, as places are printed.
pub fn parse_file(text: &str) -> Result<Place> {
    let mut numbers = Vec::new();
    let mut name = text;
    while let Some((start, number)) = name.rsplit_once(':').and_then(|(start, end)| Some((start, end.parse().ok()?)))
        && !Path::new(name).exists()
    {
        numbers.insert(0, number);
        name = start;
    }
    let file = read_following(&Disk, &normalize(&current_dir()?.join(name)))?;
    let line = numbers.first().copied().unwrap_or(0);
    let count = file.lossy_text().lines().count();
    if line as usize > count {
        return Err(
            Problem::error(Code::BadRange, format!("{} has no line {line}", file.id)).hint(format!("it has {count}"))
        );
    }
    Ok(Place::new(file.id, line, 0))
}

impl RenderFlags {
    /// The target that `text` spells, and a session on the repository around it.
    pub fn open(&self, text: &str) -> Result<(Session, Target)> {
        self.open_target(parse_target(text)?)
    }

    pub fn open_target(&self, target: Target) -> Result<(Session, Target)> {
        let here = current_dir()?;
        let root = repository_root(&target.path, &here);
        let policy = match (self.refresh, self.fetch) {
            (true, _) => Policy::Refresh,
            (_, true) => Policy::Fetch,
            _ => Policy::Offline,
        };
        let mut session = Session::new(&root, RENDERERS);
        session.flags = self.resolved(&here)?;
        session.consent = Consent::new(&root, self.allow_exec);
        session.sources = Sources::new(policy);
        session.redactor = super::output::redactor(self.reveal);
        session.stdin = (target.is_stdin() || self.helm.reads_stdin()).then(read_stdin).transpose()?;
        for pipe in self.helm.values_pipes() {
            let source = std::fs::File::open(pipe).map_err(|error| ReadError::from(error).problem(pipe))?;
            session.piped_values.insert(pipe.clone(), read_stream(source, &format!("<{}>", pipe.display()))?);
        }
        if policy != Policy::Offline {
            super::fetch::show_progress(&session.sources);
        }
        Ok((session, target))
    }

    fn resolved(&self, here: &Path) -> Result<Flags> {
        let folder = |dir: &Path| {
            let dir = here.join(dir);
            resolve(&Disk, &dir).map(|found| found.path).map_err(|error| error.problem(&dir))
        };
        // A bare name is looked up on PATH; anything else must not depend on where the program is started.
        let program = |path: &PathBuf| if path.components().count() > 1 { here.join(path) } else { path.clone() };
        Ok(Flags {
            kustomize: Options {
                load_restrictor: match self.load_restrictor {
                    Some(Restrictor::None) => LoadRestrictor::None,
                    _ => LoadRestrictor::RootOnly,
                },
                keep_order: self.reorder == Some(Reorder::None),
                managed_by_label: self.enable_managedby_label == Some(true)
                    || std::env::var_os("KUSTOMIZE_ENABLE_MANAGEDBY_LABEL").is_some_and(|value| value == "on"),
                enable_helm: self.enable_helm == Some(true),
                helm: crate::helm::HelmOptions {
                    command: self.helm_command.as_ref().map(program),
                    api_versions: self.helm.api_versions.clone(),
                    chance: crate::template::Chance::Stable,
                    kube_version: self.helm_kube_version.clone().or(self.kube_version.clone()),
                    debug: self.helm_debug,
                },
                enable_plugins: self.enable_alpha_plugins == Some(true),
                enable_exec: self.enable_exec == Some(true),
                function_env: self.env.clone(),
                function_mounts: self.mount.clone(),
                function_network: self.network == Some(true),
                as_current_user: self.as_current_user == Some(true),
                auto_vars: self.auto_vars,
                merge_diamonds: self.merge_diamonds,
                ..Options::default()
            },
            engine: self.engine.as_ref().map(program),
            no_settings: self.no_settings,
            kube_version: self.kube_version.clone(),
            chart: self.helm.resolved(here),
            vars: self.vars.iter().cloned().collect(),
            sources: self
                .sources
                .iter()
                .map(|(name, dir)| Ok((name.clone(), folder(dir.as_ref())?)))
                .collect::<Result<_>>()?,
            clusters: self.clusters.clone(),
            jsonnet: JsonnetFlags {
                library_paths: self.jpath.iter().map(|dir| here.join(dir)).collect(),
                ext_str: self.ext_str.clone(),
                ext_str_file: self.ext_str_file.clone(),
                ext_code: self.ext_code.clone(),
                ext_code_file: self.ext_code_file.clone(),
                tla_str: self.tla_str.clone(),
                tla_str_file: self.tla_str_file.clone(),
                tla_code: self.tla_code.clone(),
                tla_code_file: self.tla_code_file.clone(),
                overlay_code: self.overlay_code.clone(),
                overlay_code_file: self.overlay_code_file.clone(),
            },
        })
    }
}

fn read_stdin() -> Result<File> {
    read_stream(std::io::stdin(), Target::STDIN)
}

/// What can be read only once, as a file with no path.
fn read_stream(source: impl Read, label: &str) -> Result<File> {
    let mut bytes = Vec::new();
    match source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes) {
        Ok(length) if length as u64 <= MAX_FILE_BYTES => Ok(File::new(FileId::new(label), bytes)),
        Ok(_) => Err(ReadError::TooLarge.problem(Path::new(label))),
        Err(error) => Err(ReadError::from(error).problem(Path::new(label))),
    }
}
