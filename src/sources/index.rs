//! A Helm repository's `index.yaml`, which may be JSON.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::store::{failed, no_such_ref};
use crate::files::File;
use crate::trace::{FileId, Result};
use crate::yaml::{self, Node};

#[derive(Default, Deserialize)]
pub(super) struct Release {
    #[serde(default)]
    pub version: String,
    pub urls: Option<Vec<String>>,
    pub digest: Option<String>,
    pub created: Option<String>,
}

/// The releases of one chart, in the index's order.
pub(super) fn releases(index: Vec<u8>, chart: &str) -> Result<Vec<Release>> {
    let charts = if serde_json::from_slice::<serde::de::IgnoredAny>(&index).is_ok() {
        of_json(&index)?
    } else {
        of_yaml(index)?
    };
    let mut charts = charts.ok_or_else(|| failed("its index.yaml is not that of a Helm repository"))?;
    charts.remove(chart).ok_or_else(|| no_such_ref("chart", chart, charts.keys().map(String::as_str)))
}

type Charts = BTreeMap<String, Vec<Release>>;

fn of_json(index: &[u8]) -> Result<Option<Charts>> {
    #[derive(Deserialize)]
    struct Index {
        entries: Option<BTreeMap<String, Vec<Option<Release>>>>,
    }
    let index: Index = serde_json::from_slice(index).map_err(|error| failed(format!("in its index.yaml: {error}")))?;
    let without_nulls =
        |(name, releases): (String, Vec<Option<Release>>)| (name, releases.into_iter().flatten().collect());
    Ok(index.entries.map(|entries| entries.into_iter().map(without_nulls).collect()))
}

fn of_yaml(index: Vec<u8>) -> Result<Option<Charts>> {
    let root = yaml::load_large(&File::new(FileId::new("<index.yaml>"), index)).map_err(|problem| {
        let line = problem.place.and_then(|place| place.known_line());
        failed(format!(
            "in its index.yaml{}: {}",
            line.map(|line| format!(", line {line}")).unwrap_or_default(),
            problem.message
        ))
    })?;
    let release = |node: &Node| Release {
        version: node.text_at(&["version"]).into(),
        urls: Some(node.items_at(&["urls"]).iter().map(|url| url.text().into()).collect()),
        digest: yaml::fields::text(node, "digest").map(String::from),
        created: yaml::fields::text(node, "created").map(String::from),
    };
    let chart = |entry: &yaml::Entry| (entry.key.text.to_string(), entry.value.items().iter().map(release).collect());
    Ok(root.as_ref().and_then(|root| root.get("entries")).map(|entries| entries.entries().iter().map(chart).collect()))
}
