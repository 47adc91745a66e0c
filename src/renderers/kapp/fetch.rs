//! An App's `fetch` entries, put together in memory as vendir would lay them out.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Pipeline;
use super::data::inline_files;
use super::root::Root;
use crate::files::{Entry, Memory, Mounts, resolve};
use crate::render::Job;
use crate::secrets::Tracker;
use crate::sources::{GitRef, Request, VersionRange, VersionRules};
use crate::trace::{Code, OrAt, Problem, Result, display_path};
use crate::yaml::Node;
use crate::yaml::fields::{invalid, list, only_keys, required, scalar};

/// In the order in which the controller looks for them.
const KINDS: [&str; 6] = ["inline", "image", "http", "git", "helmChart", "imgpkgBundle"];

pub fn root<'a>(
    job: &Job<'a>,
    app: &Pipeline,
    secrets: &RefCell<Tracker>,
    settings_used: &mut Vec<String>,
) -> Result<Root<'a>> {
    let entries = list(app.spec(), "fetch")?;
    if entries.is_empty() {
        return Err(invalid(app.spec(), "fetch needs at least one entry"));
    }
    let mut top = app.entry.clone().into_os_string();
    top.push(format!(":{}", app.name.replace('/', "-")));
    let top = PathBuf::from(top);
    let mut mounts = Mounts::default();
    let mut taken = Vec::<PathBuf>::new();
    // A kustomization among the fetched files may have remote bases of its own.
    if let Some(cache) = job.session.sources.trees_dir() {
        mounts.mount(&cache, Arc::new(job.files), &cache);
    }

    for (number, entry) in entries.iter().enumerate() {
        let dir = match scalar(entry, "path")? {
            None if entries.len() == 1 => top.clone(),
            None => top.join(number.to_string()),
            Some(path) => top.join(
                Root::relative(path.text())
                    .filter(|path| !path.as_os_str().is_empty())
                    .ok_or_else(|| invalid(path, "path must name a folder below the template root"))?,
            ),
        };
        if taken.iter().any(|other| other.starts_with(&dir) || dir.starts_with(other)) {
            return Err(invalid(entry, "the path of this entry overlaps that of an earlier one"));
        }
        let Some((kind, source)) = KINDS.iter().find_map(|kind| Some((*kind, entry.get(kind)?))) else {
            only_keys(entry, &[&KINDS[..], &["path"]].concat())?;
            return Err(invalid(entry, "this entry names no source").hint(format!("one of: {}", KINDS.join(", "))));
        };
        if kind == "inline" {
            let mut memory = Memory::default();
            inline_files(job, app, source, &dir, secrets)?
                .into_iter()
                .for_each(|(path, file)| memory.insert(dir.join(path), file));
            mounts.mount(&dir, Arc::new(memory), &dir);
        } else {
            let only_one = entries.iter().filter(|entry| entry.get("inline").is_none()).count() == 1;
            let names = [entry.text_at(&["path"]), app.metadata("name").filter(|_| only_one).unwrap_or_default()];
            let folder = folder(job, kind, source, &names, settings_used).or_at(source.at)?;
            mounts.mount(&dir, Arc::new(job.files), below(job, &folder, scalar(source, "subPath")?)?);
        }
        taken.push(dir);
    }
    Ok(Root { files: Arc::new(mounts), path: top })
}

/// The folder that stands for a source: one that the user mapped to it, the working tree, or its download.
fn folder(job: &Job, kind: &str, source: &Node, names: &[&str], settings_used: &mut Vec<String>) -> Result<PathBuf> {
    let address = match kind {
        "helmChart" => required(source, "name")?,
        "imgpkgBundle" => required(source, "image")?,
        _ => required(source, "url")?,
    };
    let last_part = address.text().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let short = last_part.split([':', '@', '?']).next().unwrap_or_default().trim_end_matches(".git");
    let names: Vec<_> = [address.text(), short].iter().chain(names).copied().filter(|name| !name.is_empty()).collect();
    if let Some((folder, setting)) = job.mapped_folder(&names)? {
        settings_used.extend(setting);
        return Ok(folder);
    }
    if kind == "git" && job.is_own_remote(address.text()) {
        return Ok(job.session.root.clone());
    }
    let fetched = job.session.sources.get(&request(kind, source, address.text())?).or_at(address.at);
    Ok(fetched
        .map_err(|problem| problem.hint(format!("or let a local folder stand for it: --source {short}=DIR")))?
        .path)
}

fn request(kind: &str, source: &Node, address: &str) -> Result<Request> {
    let text = |keys: &[&str]| Some(source.text_at(keys)).filter(|text| !text.is_empty());
    let range = |key| {
        let prereleases = source.dig(&[key, "semver"])?.get("prereleases").filter(|wanted| !wanted.is_null());
        let identifiers = |wanted: &Node| wanted.items_at(&["identifiers"]).iter().map(|it| it.text().into()).collect();
        let rules = VersionRules::Vendir { prereleases: prereleases.map(identifiers) };
        Some(VersionRange::new(text(&[key, "semver", "constraints"]).unwrap_or("*"), rules))
    };
    Ok(match kind {
        "git" => {
            let reference = match (text(&["ref"]), range("refSelection")) {
                (Some(name), _) => GitRef::Revision(name.into()),
                (None, Some(range)) => GitRef::Semver(range),
                (None, None) => {
                    return Err(invalid(source, "ref is missing here").hint("write a branch as origin/main"));
                }
            };
            Request::Git { url: address.into(), reference, submodules: true }
        }
        "http" => Request::Archive { url: address.into(), sha256: text(&["sha256"]).map(String::from) },
        "helmChart" => Request::Chart {
            repository: required(source.get("repository").unwrap_or(source), "url")?.text().into(),
            name: address.into(),
            version: source.text_at(&["version"]).into(),
            access: Default::default(),
        },
        _ => Request::image(address, range("tagSelection")),
    })
}

fn below(job: &Job, folder: &Path, sub_path: Option<&Node>) -> Result<PathBuf> {
    let Some(sub_path) = sub_path else { return Ok(folder.to_owned()) };
    let leads_out =
        || Problem::error(Code::OutsideRoot, format!("subPath leads out of {}", display_path(folder))).at(sub_path.at);
    let path = folder.join(Root::relative(sub_path.text()).ok_or_else(leads_out)?);
    match resolve(job.files, &path).map_err(|error| error.problem(&path).at(sub_path.at))? {
        found if !found.path.starts_with(folder) => Err(leads_out()),
        found if found.entry != Entry::Dir => Err(invalid(sub_path, "subPath must name a folder")),
        found => Ok(found.path),
    }
}
