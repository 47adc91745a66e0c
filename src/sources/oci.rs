//! OCI artifacts and images as folders.

use std::fs;
use std::path::Path;

use serde::Deserialize;

use super::address::Address;
use super::archive::{Layout, unpack};
use super::cache::{Record, cannot_write, key};
use super::registry::Registry;
use super::store::{Transfer, failed, no_such_ref};
use super::{Layer, OciRef};
use crate::trace::Result;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Manifest {
    layers: Vec<Descriptor>,
    /// Set in an index, which lists a manifest per platform.
    manifests: Vec<Descriptor>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Descriptor {
    media_type: String,
    digest: String,
    platform: serde_json::Value,
}

pub(super) fn download(
    transfer: &Transfer,
    address: &Address,
    reference: &OciRef,
    layer: &Layer,
    insecure: bool,
) -> Result<Record> {
    let mut registry = Registry::new(transfer, address, insecure)?;
    let tag = resolve(&mut registry, reference)?;
    let (manifest, digest) = Manifest::get(&mut registry, &tag)?;
    let short = &digest["sha256:".len()..][..7];
    let revision = if tag == digest { short.to_owned() } else { format!("{tag}+{short}") };
    let name = format!("{}@{revision}", address.name());
    let tree = key(&format!("oci\0{name}\0{digest}\0{}", layer.identity()));
    transfer.place.make_tree(&tree, |dir| fill(&mut registry, &manifest, layer, dir))?;
    let hash = digest.strip_prefix("sha256:").map(String::from);
    Ok(Record { hash, name, revision: if *layer == Layer::None { digest } else { revision }, tree, file: None })
}

/// The tag or digest to ask the registry for.
pub(super) fn resolve(registry: &mut Registry, reference: &OciRef) -> Result<String> {
    let (range, filter) = match reference {
        // A tag cannot hold the `+` of a version, so Helm writes `_`.
        OciRef::Tag(text) | OciRef::Digest(text) => return Ok(text.replace('+', "_")),
        OciRef::Semver { range, filter } => (range, filter.as_deref().unwrap_or_default()),
    };
    let pattern = regex::Regex::new(filter).map_err(|_| failed(format!("`{filter}` is not a regular expression")))?;
    let tags = registry.tags()?;
    let versions: Vec<_> = tags.iter().filter(|tag| pattern.is_match(tag)).map(|tag| tag.replace('_', "+")).collect();
    let best = range.highest(versions.iter().map(String::as_str))?.first().map(|version| version.replace('+', "_"));
    best.ok_or_else(|| no_such_ref("tag in the range", &range.text, tags.iter().map(String::as_str)))
}

fn fill(registry: &mut Registry, manifest: &Manifest, layer: &Layer, dir: &Path) -> Result<()> {
    match layer {
        Layer::None => Ok(()),
        Layer::Extract(media_type) => {
            unpack(&registry.blob(manifest.layer(media_type.as_deref())?)?.path, dir, Layout::AsIs)
        }
        Layer::Copy(media_type) => {
            let blob = registry.blob(manifest.layer(media_type.as_deref())?)?;
            fs::rename(blob.path, dir.join("layer.tar.gz")).map_err(cannot_write)
        }
        Layer::All => manifest
            .layers
            .iter()
            .try_for_each(|layer| unpack(&registry.blob(&layer.digest)?.path, dir, Layout::ImageLayer)),
    }
}

impl Manifest {
    /// The manifest behind a tag or digest, and the digest of what that names. An index gives its linux/amd64 entry.
    pub fn get(registry: &mut Registry, reference: &str) -> Result<(Self, String)> {
        let (manifest, digest): (Self, _) = registry.manifest(reference)?;
        let usual = |entry: &&Descriptor| entry.platform["os"] == "linux" && entry.platform["architecture"] == "amd64";
        match manifest.manifests.iter().find(usual).or(manifest.manifests.first()) {
            Some(entry) => Ok((registry.manifest(&entry.digest)?.0, digest)),
            None => Ok((manifest, digest)),
        }
    }

    /// The digest of the first layer, or of the first with this media type.
    pub fn layer(&self, media_type: Option<&str>) -> Result<&str> {
        let found = self.layers.iter().find(|layer| media_type.is_none_or(|wanted| layer.media_type == wanted));
        let known = self.layers.iter().map(|layer| layer.media_type.as_str());
        found.map(|layer| layer.digest.as_str()).ok_or_else(|| match media_type {
            Some(wanted) => no_such_ref("layer of type", wanted, known),
            None => failed("it has no layers"),
        })
    }
}
