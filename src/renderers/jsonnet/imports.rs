//! Finding the file that an import names.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::exec::redact_credentials;
use crate::files::{Entry, File, Files, has_extension, normalize, resolve};
use crate::render::Job;
use crate::settings;
use crate::trace::{Code, FileId, Problem, Result, display_path};

use super::bundler::{self, Bundle};
use super::{EXTENSIONS, MAIN_FILE, overlay, tools};

const BUILT_IN: [(&str, &str); 2] =
    [("kubecfg.libsonnet", include_str!("kubecfg.libsonnet")), ("tk", "{ env: std.extVar('tanka.dev/environment') }")];

/// What a document's own imports are relative to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    File(PathBuf),
    Url(String),
    BuiltIn(&'static str),
    /// Code of ours, which imports as `beside` would.
    Glue {
        code: String,
        beside: Box<Origin>,
    },
    /// The text of `--overlay-code`.
    OverlayCode,
}

impl Origin {
    pub fn glue(code: String, beside: &Origin) -> Self {
        Self::Glue { code, beside: Box::new(beside.clone()) }
    }
}

/// A text as a string of jsonnet.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub struct Search {
    /// In order of priority.
    dirs: Vec<PathBuf>,
    /// How many of them the user gave, and so may lie anywhere.
    given: usize,
    /// The top of the jsonnet-bundler or Tanka project.
    pub project: Option<PathBuf>,
    bundle: OnceLock<Result<Bundle>>,
    /// Discovery downloads nothing, so it knows only the dependencies that are in the repository.
    pub is_local: bool,
    /// The Tanka environment: the nearest folder of the project that has a main file.
    pub environment: Option<PathBuf>,
}

impl Search {
    pub fn new(job: &Job, entry: &Path, settings_used: &mut Vec<String>) -> Self {
        let root = &job.session.root;
        let from_environment = std::env::var_os("KUBECFG_JPATH").unwrap_or_default();
        let mut dirs: Vec<_> =
            std::env::split_paths(&from_environment).filter_map(|dir| std::path::absolute(dir).ok()).collect();
        dirs.extend(job.session.flags.jsonnet.library_paths.iter().cloned());
        dirs.extend(job.handoff.iter().flat_map(|handoff| handoff.library_paths).cloned());
        let given = dirs.len();

        let configured = job.target_settings().jsonnet.jpath;
        settings_used.extend((!configured.is_empty()).then(|| format!("jsonnet.jpath in {}", settings::FILE_NAME)));
        dirs.extend(configured.iter().map(|dir| root.join(dir)));

        // Outside git the top of the repository is a guess, and the project may well start above it.
        let is_git = job.files.entry(&root.join(".git")) != Entry::Missing;
        let above = || entry.ancestors().skip(1).take_while(|dir| !is_git || dir.starts_with(root));
        let holding = |name: &str| above().find(|dir| job.files.entry(&dir.join(name)) != Entry::Missing);
        let project = holding("tkrc.yaml").or_else(|| holding(bundler::FILE));
        let environment = project.and_then(|project| holding(MAIN_FILE).filter(|dir| dir.starts_with(project)));
        if let Some(project) = project {
            dirs.extend(environment.map(Path::to_owned));
            dirs.push(project.join("lib"));
            dirs.extend(environment.into_iter().chain([project]).map(|dir| dir.join("vendor")));
        }
        let dirs = dirs.iter().map(|dir| normalize(dir)).collect();
        Self {
            dirs,
            given,
            project: project.map(Path::to_owned),
            bundle: OnceLock::new(),
            is_local: false,
            environment: environment.map(Path::to_owned),
        }
    }

    /// Where `path` leads when `importer` names it.
    pub fn locate(&self, job: &Job, importer: &Origin, path: &str) -> Result<Origin> {
        if let Origin::Glue { beside, .. } = importer {
            return self.locate(job, beside, path);
        }
        let built_in =
            |name: &str| BUILT_IN.iter().find(|(known, _)| *known == name).map(|(name, _)| Origin::BuiltIn(name));
        let unsupported = || Problem::error(Code::ImportMissing, format!("cannot import {}", redact_credentials(path)));
        let path = match path.split_once("://") {
            Some(("http" | "https", _)) => return Ok(Origin::Url(path.into())),
            Some(("internal", name)) => return built_in(name.trim_start_matches('/')).ok_or_else(unsupported),
            Some(("binary", path)) => return Ok(Origin::glue(format!("importbin {}", quoted(path)), importer)),
            Some(("kustomize+https", _)) => {
                let url = quoted(&path["kustomize+".len()..]);
                return Ok(Origin::glue(format!("std.native('{}')({url})", tools::REMOTE_BUILD), importer));
            }
            Some((overlay::SCHEME, _)) => return Ok(Origin::OverlayCode),
            Some(("file", path)) => path,
            Some(_) => {
                return Err(unsupported().hint("files, http(s) URLs, binary:// and kustomize+https:// can be imported"));
            }
            None => path,
        };
        let here = std::env::current_dir().unwrap_or_default();
        let beside = match importer {
            Origin::OverlayCode => Some(here.as_path()),
            Origin::Url(url) if built_in(path).is_none() => {
                return url::Url::parse(url)
                    .and_then(|url| url.join(path))
                    .map(|url| Origin::Url(url.into()))
                    .map_err(|_| unsupported());
            }
            Origin::File(file) => file.parent(),
            _ => None,
        };
        let dirs = || beside.into_iter().chain(self.dirs.iter().map(PathBuf::as_path));
        let found =
            dirs().find_map(|dir| resolve(job.files, &dir.join(path)).ok().filter(|found| found.entry != Entry::Dir));
        if let Some(found) = found.map(|found| Origin::File(found.path)).or_else(|| built_in(path)) {
            return Ok(found);
        }
        if let Some(project) = &self.project {
            let vendor = project.join(bundler::VENDOR);
            for wanted in dirs().map(|dir| normalize(&dir.join(path))) {
                let Ok(in_vendor) = wanted.strip_prefix(&vendor) else { continue };
                let bundle = self.bundle.get_or_init(|| Bundle::of(job, project, self.is_local));
                if let Some(found) = bundle.as_ref().map_err(Problem::clone)?.find(job, in_vendor)? {
                    return Ok(Origin::File(found));
                }
            }
        }
        let mut searched: Vec<_> = dirs().map(display_path).collect();
        searched.dedup();
        Err(Problem::error(Code::ImportMissing, format!("there is no {path} to import"))
            .hint(format!("looked in: {}", searched.join(", ")))
            .hints(self.project.is_some().then(|| format!("if it is a dependency, list it in {}", bundler::FILE)))
            .hint("to search another folder, add it with -J, or under jsonnet.jpath in the settings"))
    }

    pub fn read(&self, job: &Job, origin: &Origin) -> Result<File> {
        let kept = |name: &str, text: &str| {
            let file = File::new(FileId::new(format!("<{name}>")), text);
            job.files.keep_text(file.clone());
            Ok(file)
        };
        let path = match origin {
            Origin::BuiltIn(name) => {
                let text = BUILT_IN.iter().find(|(known, _)| known == name).map_or("", |(_, text)| text);
                return kept(&format!("built-in {name}"), text);
            }
            Origin::Glue { code, .. } => return kept("built-in", code),
            Origin::OverlayCode => return kept(overlay::SCHEME, overlay::code(job)),
            Origin::Url(url) => job.session.sources.locate_file(url)?.unwrap_or_default(),
            Origin::File(path) => {
                // Jsonnet itself restricts nothing. Code may lie anywhere, as a base may; other files could be anyone's.
                let given = self.dirs[..self.given]
                    .iter()
                    .filter_map(|dir| resolve(job.files, dir).ok())
                    .map(|found| found.path);
                let is_allowed = has_extension(path, EXTENSIONS)
                    || path.starts_with(&job.session.root)
                    || job.session.sources.tree_around(path).is_some()
                    || self.project.iter().cloned().chain(given).any(|dir| path.starts_with(dir));
                if !is_allowed {
                    job.session.consent.check_line(&format!("read {}", path.display()))?;
                }
                path.clone()
            }
        };
        job.files.read(&path).map_err(|error| error.problem(&path))
    }
}
