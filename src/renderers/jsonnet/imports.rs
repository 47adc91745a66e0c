//! Finding the file that an import names.

use std::path::{Path, PathBuf};

use crate::exec::redact_credentials;
use crate::files::has_extension;
use crate::files::{Entry, File, Files, normalize, resolve};
use crate::render::Job;
use crate::settings;
use crate::trace::{Code, FileId, Problem, Result, display_path};

use super::{EXTENSIONS, MAIN_FILE};

const BUILT_IN: [(&str, &str); 2] =
    [("kubecfg.libsonnet", include_str!("kubecfg.libsonnet")), ("tk", "{ env: std.extVar('tanka.dev/environment') }")];

/// What a document's own imports are relative to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    File(PathBuf),
    Url(String),
    BuiltIn(&'static str),
}

pub struct Search {
    /// In order of priority.
    dirs: Vec<PathBuf>,
    /// How many of them the user gave, and so may lie anywhere.
    given: usize,
    /// The top of the jsonnet-bundler or Tanka project.
    project: Option<PathBuf>,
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
        let project = holding("tkrc.yaml").or_else(|| holding("jsonnetfile.json"));
        let environment = project.and_then(|project| holding(MAIN_FILE).filter(|dir| dir.starts_with(project)));
        if let Some(project) = project {
            dirs.extend(environment.map(Path::to_owned));
            dirs.push(project.join("lib"));
            dirs.extend(environment.into_iter().chain([project]).map(|dir| dir.join("vendor")));
        }
        let dirs = dirs.iter().map(|dir| normalize(dir)).collect();
        Self { dirs, given, project: project.map(Path::to_owned), environment: environment.map(Path::to_owned) }
    }

    /// Where `path` leads when `importer` names it. Nothing is read or downloaded.
    pub fn locate(&self, job: &Job, importer: &Origin, path: &str) -> Result<Origin> {
        let built_in =
            |name: &str| BUILT_IN.iter().find(|(known, _)| *known == name).map(|(name, _)| Origin::BuiltIn(name));
        let unsupported = || Problem::error(Code::ImportMissing, format!("cannot import {}", redact_credentials(path)));
        let path = match path.split_once("://") {
            Some(("http" | "https", _)) => return Ok(Origin::Url(path.into())),
            Some(("internal", name)) => return built_in(name.trim_start_matches('/')).ok_or_else(unsupported),
            Some(("file", path)) => path,
            Some(_) => return Err(unsupported().hint("files and http(s) URLs can be imported")),
            None => path,
        };
        let beside = match importer {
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
        found.map(|found| Origin::File(found.path)).or_else(|| built_in(path)).ok_or_else(|| {
            let mut searched: Vec<_> = dirs().map(display_path).collect();
            searched.dedup();
            let is_uninstalled =
                self.project.as_ref().is_some_and(|top| job.files.entry(&top.join("vendor")) == Entry::Missing);
            Problem::error(Code::ImportMissing, format!("there is no {path} to import"))
                .hint(format!("looked in: {}", searched.join(", ")))
                .hint(match is_uninstalled {
                    true => "if it is a dependency, run `jb install`",
                    false => "add its folder with -J, or under jsonnet.jpath in the settings",
                })
        })
    }

    pub fn read(&self, job: &Job, origin: &Origin) -> Result<File> {
        let path = match origin {
            Origin::BuiltIn(name) => {
                let text = BUILT_IN.iter().find(|(known, _)| known == name).map_or("", |(_, text)| text);
                let file = File::new(FileId::new(format!("<built-in {name}>")), text);
                job.files.keep_text(file.clone());
                return Ok(file);
            }
            Origin::Url(url) => job.session.sources.locate_file(url)?.unwrap_or_default(),
            Origin::File(path) => {
                // Jsonnet itself restricts nothing. Code may lie anywhere, as a base may; other files could be anyone's.
                let given = self.dirs[..self.given]
                    .iter()
                    .filter_map(|dir| resolve(job.files, dir).ok())
                    .map(|found| found.path);
                let is_allowed = has_extension(path, EXTENSIONS)
                    || path.starts_with(&job.session.root)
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
