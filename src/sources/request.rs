//! What can be asked of the cache.

use std::fmt;

use super::address::Address;
use super::{VersionRange, VersionRules};

/// Something to download. URLs may hold credentials; `Display` never shows them.
#[derive(Clone, PartialEq, Eq)]
pub enum Request {
    /// A checkout, without `.git`.
    Git { url: String, reference: GitRef, submodules: bool },
    /// One file over HTTP, as it is.
    File { url: String },
    /// A folder with the contents of a zip, tar or tar.gz; anything else becomes its one file.
    Archive { url: String, sha256: Option<String> },
    /// A folder made from the layers of an image or artifact. `url` is `[oci://]host/repository`.
    Oci { url: String, reference: OciRef, layer: Layer, insecure: bool },
    /// The folder of a chart, from a Helm repository or an `oci://` one. An empty `version` is the newest.
    Chart { repository: String, name: String, version: String, access: ChartAccess },
}

/// How a chart repository is asked. The default is helm's way.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct ChartAccess {
    pub rules: VersionRules,
    pub insecure: bool,
    /// Whether the repository's credentials also go to other hosts that its index names.
    pub pass_credentials: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GitRef {
    /// The remote's default branch.
    Head,
    Branch(String),
    Tag(String),
    /// The highest tag in a range.
    Semver(VersionRange),
    Commit(String),
    /// What `git fetch` takes: a tag, a branch, a full ref or a full hash.
    Name(String),
    /// What `git checkout` takes in a fresh clone: also `origin/BRANCH` and a short hash.
    Revision(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OciRef {
    Tag(String),
    Digest(String),
    /// The highest tag in a range, among those that match the regular expression.
    Semver {
        range: VersionRange,
        filter: Option<String>,
    },
}

/// Which layers make the folder. A media type picks the first layer of that type; `None` picks the first of all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layer {
    Extract(Option<String>),
    /// The blob itself, as the folder's one file.
    Copy(Option<String>),
    /// Every layer in turn: the files of an image or an imgpkg bundle.
    All,
    /// Only the digest is wanted.
    None,
}

impl Request {
    /// The files of `host/repository[:tag][@digest]`, with Docker's defaults. `range` picks the tag instead.
    pub fn image(image: &str, range: Option<VersionRange>) -> Self {
        Self::image_layers(image, range, Layer::All)
    }

    pub(super) fn image_layers(image: &str, range: Option<VersionRange>, layer: Layer) -> Self {
        let last = image.rfind('/').map_or(0, |slash| slash + 1);
        let (name, digest) = image[last..].split_once('@').map_or((&image[last..], None), |(a, b)| (a, Some(b)));
        let (name, tag) = name.split_once(':').unwrap_or((name, "latest"));
        let reference = match (digest, range) {
            (Some(digest), _) => OciRef::Digest(digest.into()),
            (None, Some(range)) => OciRef::Semver { range, filter: None },
            (None, None) => OciRef::Tag(tag.into()),
        };
        Self::Oci { url: format!("{}{name}", &image[..last]), reference, layer, insecure: false }
    }

    pub(super) fn address(&self) -> Address {
        match self {
            Self::Oci { url, .. } if !url.contains("://") => Address::new(&format!("oci://{url}")),
            Self::Git { url, .. } | Self::File { url } | Self::Archive { url, .. } | Self::Oci { url, .. } => {
                Address::new(url)
            }
            Self::Chart { repository, .. } => Address::new(repository),
        }
    }

    /// What makes two requests the same. The cache is keyed by its hash, so its spelling is a stored format.
    pub(super) fn identity(&self) -> String {
        let address = self.address();
        match self {
            Self::Git { reference, submodules, .. } => {
                let (kind, text) = reference.parts();
                let text = if let GitRef::Semver(range) = reference { &range.identity() } else { text };
                format!("git\0{}\0{kind}\0{text}\0{submodules}", address.name())
            }
            Self::File { .. } => format!("file\0{}", address.url),
            Self::Archive { sha256, .. } => format!("archive\0{}\0{}", address.url, sha256.as_deref().unwrap_or("")),
            Self::Oci { reference, layer, .. } => {
                let reference = match reference {
                    OciRef::Tag(text) | OciRef::Digest(text) => text.clone(),
                    OciRef::Semver { range, filter } => {
                        format!("{}\0{}", range.identity(), filter.as_deref().unwrap_or(""))
                    }
                };
                format!("oci\0{}\0{reference}\0{}", address.name(), layer.identity())
            }
            Self::Chart { name, version, .. } => format!("chart\0{}\0{name}\0{version}", address.name()),
        }
    }

    /// Whether a revision in the cache cannot be the answer, since it is no version to the tool that asks.
    pub(super) fn rules_out(&self, revision: &str) -> bool {
        let rules = match self {
            Self::Git { reference: GitRef::Semver(range), .. } => &range.rules,
            Self::Oci { reference: OciRef::Semver { range, .. }, .. } => &range.rules,
            _ => return false,
        };
        *rules != VersionRules::Helm && revision.matches('.').count() < 2
    }

    /// Whether the answer can never change, so that a refresh has nothing to do.
    pub(super) fn is_pinned(&self) -> bool {
        match self {
            Self::Git { reference: GitRef::Commit(_), .. } | Self::Oci { reference: OciRef::Digest(_), .. } => true,
            Self::Git { reference: GitRef::Name(text) | GitRef::Revision(text), .. } => is_full_hash(text),
            Self::Archive { sha256, .. } => sha256.is_some(),
            _ => false,
        }
    }
}

impl GitRef {
    /// The kind of ref in words, and its text.
    pub(super) fn parts(&self) -> (&'static str, &str) {
        match self {
            Self::Head => ("ref", "HEAD"),
            Self::Branch(text) => ("branch", text),
            Self::Tag(text) => ("tag", text),
            Self::Semver(range) => ("tag in the range", &range.text),
            Self::Commit(text) => ("commit", text),
            Self::Name(text) => ("ref", text),
            Self::Revision(text) => ("revision", text),
        }
    }
}

impl Layer {
    pub(super) fn identity(&self) -> String {
        match self {
            Self::Extract(media_type) => format!("extract {}", media_type.as_deref().unwrap_or("")),
            Self::Copy(media_type) => format!("copy {}", media_type.as_deref().unwrap_or("")),
            Self::All => "all".into(),
            Self::None => "none".into(),
        }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.address().name();
        match self {
            Self::Git { reference, .. } => write!(f, "{name}@{}", reference.parts().1),
            Self::File { .. } | Self::Archive { .. } => f.write_str(self.address().shown()),
            Self::Oci { reference: OciRef::Tag(text) | OciRef::Digest(text), .. }
            | Self::Oci { reference: OciRef::Semver { range: VersionRange { text, .. }, .. }, .. } => {
                write!(f, "{name}@{text}")
            }
            Self::Chart { name: chart, version, .. } => {
                write!(f, "{name}/{chart}@{}", if version.is_empty() { "*" } else { version })
            }
        }
    }
}

pub(super) fn is_hash(text: &str) -> bool {
    (4..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn is_full_hash(text: &str) -> bool {
    is_hash(text) && matches!(text.len(), 40 | 64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn image_names_split_at_the_last_segment() {
        let shown = |image: &str| Request::image(image, None).to_string();
        assert_eq!(shown("localhost:5000/a/b"), "localhost:5000/a/b@latest");
        assert_eq!(shown("me:pw@localhost:5000/a:v1"), "localhost:5000/a@v1");
        assert_eq!(shown("r.example/a:v1@sha256:abc"), "r.example/a@sha256:abc");
    }
}
