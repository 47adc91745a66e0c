//! Helm charts, from a chart repository or a registry. Downloading one needs no helm.

use std::fs;

use super::address::Address;
use super::archive::{Layout, unpack};
use super::cache::{Record, cannot_write, key};
use super::http::{Client, Download};
use super::index::{self, Release};
use super::oci::{self, Manifest};
use super::registry::Registry;
use super::store::{Transfer, failed, no_such_ref};
use super::{ChartAccess, OciRef, VersionRange, VersionRules, logins};
use crate::trace::Result;

const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
/// The tags that are versions to helm, which is stricter in a registry than in an index.
const STRICT_TAG: &str = r"^\d+\.\d+\.\d+";

pub(super) fn download(
    transfer: &Transfer,
    mut address: Address,
    chart: &str,
    version: &str,
    access: &ChartAccess,
) -> Result<Record> {
    let range = VersionRange::new(if version.is_empty() { "*" } else { version }, access.rules.clone());
    let downloader = Downloader { transfer, name: format!("{}/{chart}", address.name()), access };
    if !address.url.starts_with("oci://") {
        return downloader.by_index(address, chart, &range);
    }
    address.url = format!("{}/{chart}", address.url.trim_end_matches('/'));
    let reference = match semver::Version::parse(&range.text) {
        Ok(_) => OciRef::Tag(range.text),
        Err(_) => OciRef::Semver { range, filter: (access.rules == VersionRules::Helm).then(|| STRICT_TAG.into()) },
    };
    downloader.in_registry(&address, &reference, None)
}

struct Downloader<'a> {
    transfer: &'a Transfer<'a>,
    /// The repository's and the chart's.
    name: String,
    access: &'a ChartAccess,
}

impl Downloader<'_> {
    /// `version` is the chart's, where the tag may be something else.
    fn in_registry(&self, address: &Address, reference: &OciRef, version: Option<&str>) -> Result<Record> {
        let mut registry = Registry::new(self.transfer, address, self.access.insecure)?;
        let tag = oci::resolve(&mut registry, reference)?;
        let (manifest, digest) = Manifest::get(&mut registry, &tag)?;
        self.keep(version.unwrap_or(&tag.replace('_', "+")), &digest, || {
            registry.blob(manifest.layer(Some(CHART_LAYER))?)
        })
    }

    fn by_index(&self, mut address: Address, chart: &str, range: &VersionRange) -> Result<Record> {
        let mut pass_credentials = self.access.pass_credentials;
        if let (None, Some(stored)) = (&address.login, logins::for_helm_repository(&address)) {
            address.login = Some(stored.login);
            pass_credentials |= stored.pass_credentials;
        }
        let client = Client::new(self.transfer);
        let index = client.download(&beside(&address, "index.yaml", false)?)?;
        let releases = index::releases(fs::read(index.path).map_err(cannot_write)?, chart)?;
        let release = choose(&releases, range)?;
        let url = release.urls.iter().flatten().next().ok_or_else(|| failed("the index gives no URL for it"))?;
        if url.starts_with("oci://") {
            if range.rules == VersionRules::Flux {
                self.warn("its index points into a registry, which Flux does not follow: use `type: oci`".into());
            }
            let (mut registry, reference) = split_reference(url, &release.version);
            registry.login = address.login.filter(|_| pass_credentials);
            return self.in_registry(&registry, &reference, Some(&release.version));
        }
        let digest = release.digest.as_deref().unwrap_or_default();
        self.keep(&release.version, digest, || {
            let download = client.download(&beside(&address, url, pass_credentials)?)?;
            if !digest.is_empty() && !download.has_digest(digest) {
                self.warn(format!("its sha256 is {}, where the index says {digest}", download.sha256));
            }
            Ok(download)
        })
    }

    fn keep(&self, version: &str, digest: &str, download: impl FnOnce() -> Result<Download>) -> Result<Record> {
        let name = format!("{}@{version}", self.name);
        let tree = key(&format!("chart\0{name}\0{digest}"));
        self.transfer.place.make_tree(&tree, |dir| unpack(&download()?.path, dir, Layout::Chart))?;
        Ok(Record { name, revision: version.to_owned(), tree, file: None, hash: None })
    }

    fn warn(&self, text: String) {
        self.transfer.warnings.borrow_mut().push(text);
    }
}

/// A version that is spelled as asked wins. Of equal versions, Flux takes the newest, and helm the first.
fn choose<'a>(releases: &'a [Release], range: &VersionRange) -> Result<&'a Release> {
    if let Some(exact) = releases.iter().find(|release| release.version == range.text) {
        return Ok(exact);
    }
    let versions = || releases.iter().map(|release| release.version.as_str());
    let best = range.highest(versions())?;
    let mut equal = releases.iter().filter(|release| best.contains(&release.version.as_str()));
    let created = |release: &&Release| release.created.as_ref().and_then(|time| time.parse::<jiff::Timestamp>().ok());
    let chosen = if range.rules == VersionRules::Flux { equal.max_by_key(created) } else { equal.next() };
    chosen.ok_or_else(|| no_such_ref("version", &range.text, versions().rev()))
}

/// `oci://HOST/NAME[:TAG][@DIGEST]`. With neither, the tag is the version.
fn split_reference(url: &str, version: &str) -> (Address, OciRef) {
    let (above, last) = url.rsplit_once('/').unwrap_or_default();
    let (last, digest) = last.split_once('@').map_or((last, None), |(last, digest)| (last, Some(digest)));
    let (name, tag) = last.split_once(':').unwrap_or((last, version));
    let reference = digest.map_or(OciRef::Tag(tag.into()), |digest| OciRef::Digest(digest.into()));
    (Address::new(&format!("{above}/{name}")), reference)
}

/// A URL from the repository's index. The repository's credentials go to its own host only, unless they are passed on.
fn beside(repository: &Address, link: &str, pass_credentials: bool) -> Result<Address> {
    let base = url::Url::parse(&format!("{}/", repository.shown().trim_end_matches('/')));
    let joined = base.and_then(|base| Ok((base.join(link)?, base)));
    let (mut url, base) = joined.map_err(|_| failed("that is not a valid URL"))?;
    if url.origin() != base.origin() {
        let other = Address::new(url.as_str());
        return Ok(Address { login: other.login.or(repository.login.clone().filter(|_| pass_credentials)), ..other });
    }
    if url.query().is_none() {
        url.set_query(repository.url.split_once('?').map(|(_, query)| query));
    }
    Ok(Address { url: url.into(), login: repository.login.clone() })
}
