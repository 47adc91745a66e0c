//! Helm charts, from a chart repository or a registry. Downloading one needs no helm.

use std::fs;

use super::address::Address;
use super::archive::{Layout, unpack};
use super::cache::{Record, cannot_write, key};
use super::http::{Client, Download};
use super::oci::{self, Manifest};
use super::registry::Registry;
use super::store::{Transfer, failed, no_such_ref};
use super::versions::highest;
use super::{OciRef, logins};
use crate::files::File;
use crate::trace::{FileId, Result};
use crate::yaml::{Dialect, load};

const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

pub(super) fn download(
    transfer: &Transfer,
    mut address: Address,
    chart: &str,
    version: &str,
    insecure: bool,
) -> Result<Record> {
    let range = if version.is_empty() { "*" } else { version };
    let full_name = format!("{}/{chart}", address.name());
    let keep = |version: &str, digest: &str, download: &mut dyn FnMut() -> Result<Download>| {
        let name = format!("{full_name}@{version}");
        let tree = key(&format!("chart\0{name}\0{digest}"));
        transfer.place.make_tree(&tree, |dir| unpack(&download()?.path, dir, Layout::Chart))?;
        Ok(Record { name, revision: version.to_owned(), tree, file: None, hash: None })
    };

    if address.url.starts_with("oci://") {
        address.url = format!("{}/{chart}", address.url.trim_end_matches('/'));
        let mut registry = Registry::new(transfer, &address, insecure)?;
        let reference = match semver::Version::parse(range) {
            Ok(_) => OciRef::Tag(range.into()),
            Err(_) => OciRef::Semver { range: range.into(), filter: None },
        };
        let tag = oci::resolve(&mut registry, &reference)?;
        let (manifest, digest) = Manifest::get(&mut registry, &tag)?;
        return keep(&tag.replace('_', "+"), &digest, &mut || registry.blob(manifest.layer(Some(CHART_LAYER))?));
    }

    address.login = address.login.take().or_else(|| logins::for_helm_repository(&address));
    let client = Client::new(transfer, &address.url);
    let index = client.download(&beside(&address, "index.yaml")?)?;
    let index = File::new(FileId::new("<index.yaml>"), fs::read(index.path).map_err(cannot_write)?);
    // One document is read on this thread alone. A pool thread that waited here could take up a transfer that needs our lock.
    let index = load(&index, Dialect::FirstDocument).unwrap_or_default();
    let entries = index.first().and_then(|index| index.get("entries"));
    let entries = entries.ok_or_else(|| failed("its index.yaml is not that of a Helm repository"))?;
    let charts = entries.entries().iter().map(|entry| entry.key.text.as_str());
    let releases = entries.get(chart).ok_or_else(|| no_such_ref("chart", chart, charts))?.items();
    let versions = || releases.iter().map(|release| release.text_at(&["version"]));
    let best = if versions().any(|known| known == range) { vec![range] } else { highest(range, versions())? };
    let release = releases.iter().zip(versions()).find(|(_, version)| best.contains(version));
    let (release, version) = release.ok_or_else(|| no_such_ref("version", range, versions().rev()))?;
    let digest = release.text_at(&["digest"]);
    keep(version, digest, &mut || {
        let url = release.get("urls").and_then(|urls| urls.items().first());
        let url = url.ok_or_else(|| failed("the index gives no URL for it"))?;
        let download = client.download(&beside(&address, url.text())?)?;
        if digest.is_empty() { Ok(download) } else { download.verify(digest) }
    })
}

/// A URL from the repository's index. The repository's credentials go to its own host only.
fn beside(repository: &Address, link: &str) -> Result<Address> {
    let base = url::Url::parse(&format!("{}/", repository.shown().trim_end_matches('/')));
    let joined = base.and_then(|base| Ok((base.join(link)?, base)));
    let (mut url, base) = joined.map_err(|_| failed("that is not a valid URL"))?;
    if url.origin() != base.origin() {
        return Ok(Address::new(url.as_str()));
    }
    if url.query().is_none() {
        url.set_query(repository.url.split_once('?').map(|(_, query)| query));
    }
    Ok(Address { url: url.into(), login: repository.login.clone() })
}
