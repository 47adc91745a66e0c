//! Saying that a set's Applications are not known, and which settings would make them known.

use crate::renderers::argo::catalog::Catalog;
use crate::renderers::argo::clusters::SECRET_TYPE;
use crate::settings::FILE_NAME;
use crate::trace::{Code, Need, Problem};
use crate::yaml::Node;
use crate::yaml::fields::{items, section};

const NAMES_SHOWN: usize = 12;

pub fn clusters(catalog: &Catalog, selector: &Node, merge: Option<&Node>) -> Problem {
    let message = "these Applications are unknown, since no known cluster meets the selector";
    let names = merge.map(|merge| unknown_names(catalog, merge)).unwrap_or_default();
    Problem::error(Code::UnknownApplications, message)
        .at(selector.at)
        .hints(how_to_add(selector, &names))
        .needing(Need::Settings("clusters".into()))
}

/// With no cluster described, a merge gives one Application for `in-cluster`, however many its lists speak of.
pub fn named_in_merge(catalog: &Catalog, selector: &Node, merge: &Node) -> Option<Problem> {
    let names = unknown_names(catalog, merge);
    let message = format!("the Applications for {} are unknown, since only in-cluster is known", names.first()?);
    Some(Problem::warning(Code::UnknownApplications, message).at(merge.at).hints(how_to_add(selector, &names)))
}

pub fn service(set: &str, kind: &str, generator: &Node) -> Problem {
    let example = match kind {
        "pullRequest" => "number: \"1\", branch: main, branch_slug: main, head_sha: HEAD",
        "scmProvider" => "repository: NAME, url: URL, branch: main",
        "clusterDecisionResource" => "name: NAME, server: URL",
        _ => "PARAMETER: VALUE",
    };
    Problem::error(Code::UnknownApplications, format!("these Applications are unknown, since {kind} asks a service"))
        .at(generator.at)
        .hint(format!("give its rows in {FILE_NAME}: `applicationSets: {{{set}: {{{kind}: [{{{example}}}]}}}}`"))
        .needing(Need::Settings(format!("the rows of {kind}")))
}

/// The clusters that a merge's own lists name, and that nothing describes.
fn unknown_names<'a>(catalog: &Catalog, merge: &'a Node) -> Vec<&'a str> {
    let key = items(merge, "mergeKeys").iter().map(Node::text).find(|key| matches!(*key, "name" | "nameNormalized"));
    let elements =
        items(merge, "generators").iter().flat_map(|generator| items(section(generator, "list"), "elements"));
    let mut names: Vec<_> = elements.filter_map(|element| element.get(key?)?.as_str()).collect();
    names.retain(|name| catalog.clusters.iter().all(|cluster| cluster.name.text() != *name));
    names.sort_unstable();
    names.dedup();
    names
}

fn how_to_add(selector: &Node, names: &[&str]) -> [String; 2] {
    let pairs = section(selector, "matchLabels").entries().iter();
    let mut labels: Vec<_> = pairs.map(|pair| (pair.key.text.as_str(), pair.value.text())).collect();
    for expression in items(selector, "matchExpressions") {
        if matches!(expression.text_at(&["operator"]), "In" | "Exists") {
            labels.push((expression.text_at(&["key"]), items(expression, "values").first().map_or("true", Node::text)));
        }
    }
    labels.retain(|(key, _)| *key != SECRET_TYPE);
    let in_flag: String = labels.iter().map(|(key, value)| format!(",{key}={value}")).collect();
    let in_yaml: Vec<_> = labels.iter().map(|(key, value)| format!("{key}: {value:?}")).collect();
    let names = if names.is_empty() { &["NAME"] } else { &names[..names.len().min(NAMES_SHOWN)] };
    let mut settings =
        format!("{}: {}{{labels: {{{}}}}}", names[0], if names.len() > 1 { "&alike " } else { "" }, in_yaml.join(", "));
    names[1..].iter().for_each(|name| settings += &format!(", {name}: *alike "));
    [
        format!("describe the clusters in {FILE_NAME}: `clusters: {{{}}}`", settings.replace(" ,", ",").trim_end()),
        format!("or pass --cluster {}{in_flag}", names[0]),
    ]
}
