//! The sources, destinations and kinds that an Application's AppProject forbids.

use super::catalog::Catalog;
use super::clusters::Cluster;
use super::destination;
use super::hierarchy::Link;
use super::member::{GROUP, Member};
use super::source::sources_of;
use crate::files::{glob, loose_glob};
use crate::kustomize::append_entries;
use crate::objects::{Object, selects};
use crate::render::Job;
use crate::trace::{Code, Problem};
use crate::yaml::Node;
use crate::yaml::fields::{items, place, section, text};

/// The versions of one project. Where the repository has several, such as a base and its patches, what any of them
/// permits is taken as permitted.
struct Project<'a> {
    name: &'a str,
    specs: Vec<Node>,
}

/// The lists that a project inherits from a global one.
const INHERITED: [&str; 6] = [
    "sourceRepos",
    "destinations",
    "clusterResourceWhitelist",
    "clusterResourceBlacklist",
    "namespaceResourceWhitelist",
    "namespaceResourceBlacklist",
];

pub fn findings(job: &Job, catalog: &Catalog, chain: &[Link], objects: &[Object]) -> Vec<Problem> {
    let Some(application) = chain.last().map(|link| &link.member) else { return Vec::new() };
    let Some(project) = Project::find(catalog, chain, application.spec().text_at(&["project"])) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for url in sources_of(application.spec()).iter().filter_map(|source| source.get("repoURL")) {
        if project.forbids(|spec| permits_source(spec, url.text())) {
            found.push(project.refusal(&format!("the source {}", url.text()), url, "sourceRepos"));
        }
    }
    let wanted = section(application.spec(), "destination");
    found.extend(project.forbidden_destination(catalog, application, wanted.get("namespace")));
    let scopes = destination::scopes(job, objects).unwrap_or_default();
    for (object, is_cluster_wide) in objects.iter().zip(scopes) {
        let permits = |spec: &Node| match is_cluster_wide {
            Some(is_cluster_wide) => permits_kind(spec, object, is_cluster_wide),
            None => permits_kind(spec, object, true) || permits_kind(spec, object, false),
        };
        let elsewhere = |own: &&Node| is_cluster_wide == Some(false) && own.text() != wanted.text_at(&["namespace"]);
        if let Some(namespace) = object.root().dig(&["metadata", "namespace"]).filter(elsewhere) {
            found.extend(project.forbidden_destination(catalog, application, Some(namespace)));
        }
        if project.forbids(permits) {
            let scope = if is_cluster_wide == Some(true) { "cluster" } else { "namespace" };
            let is_denied =
                project.specs.iter().any(|spec| is_listed(spec, &format!("{scope}ResourceBlacklist"), object));
            let list = format!("{scope}Resource{}", if is_denied { "Blacklist" } else { "Whitelist" });
            found.push(project.refusal(&format!("the kind {}", object.kind()), section(object.root(), "kind"), &list));
        }
    }
    found
}

impl<'a> Project<'a> {
    /// As it is rendered on the way to the Application, or else as it is written anywhere in the repository.
    fn find(catalog: &'a Catalog, chain: &'a [Link], name: &'a str) -> Option<Self> {
        let is_it = |root: &&Node| {
            root.text_at(&["kind"]) == "AppProject"
                && root.text_at(&["apiVersion"]).starts_with(GROUP)
                && root.text_at(&["metadata", "name"]) == name
        };
        let parents = chain.iter().filter_map(|link| link.parent.value.as_ref().ok());
        let mut roots: Vec<_> =
            parents.flat_map(|parent| &parent.output.objects).map(Object::root).filter(is_it).collect();
        if roots.is_empty() {
            roots.extend(catalog.projects.iter().filter(is_it));
        }
        let specs: Vec<_> = roots.into_iter().map(|root| with_inherited(catalog, root)).collect();
        if specs.is_empty() { None } else { Some(Self { name, specs }) }
    }

    fn forbids(&self, permits: impl Fn(&Node) -> bool) -> bool {
        !self.specs.iter().any(permits)
    }

    /// For the Application's own namespace, or for that of one of its objects.
    fn forbidden_destination(
        &self,
        catalog: &Catalog,
        application: &Member,
        namespace: Option<&Node>,
    ) -> Option<Problem> {
        let wanted = section(application.spec(), "destination");
        let cluster = destination::cluster_of(catalog, application);
        let name = namespace.and_then(Node::as_str).unwrap_or_default();
        if !self.forbids(|spec| permits_destination(spec, wanted, name, cluster)) {
            return None;
        }
        let name = if name.is_empty() { "\"\"" } else { name };
        let what = format!("the namespace {name} on {}", destination::cluster_name(catalog, application));
        Some(self.refusal(&what, namespace.unwrap_or(wanted), "destinations"))
    }

    fn refusal(&self, what: &str, asking: &Node, list: &str) -> Problem {
        Problem::warning(Code::ProjectForbids, format!("the project {} does not permit {what}", self.name))
            .at(asking.at)
            .related(place(&self.specs[0], list), format!("the project's {list}"))
            .hint(format!("Argo CD refuses to sync it: change {list}, or use another project"))
    }
}

/// A project's `spec`, with the lists of the global projects that select it.
fn with_inherited(catalog: &Catalog, project: &Node) -> Node {
    let mut spec = section(project, "spec").clone();
    let labels = section(section(project, "metadata"), "labels");
    for entry in &catalog.global_projects {
        if !entry.get("labelSelector").is_some_and(|selector| selects(selector, labels).unwrap_or(false)) {
            continue;
        }
        let is_named = |global: &&Node| global.text_at(&["metadata", "name"]) == entry.text_at(&["projectName"]);
        for global in catalog.projects.iter().filter(is_named) {
            for list in INHERITED {
                append_entries(&mut spec, list, global.items_at(&["spec", list]).to_vec());
            }
        }
    }
    spec
}

/// A rule that starts with `!` matches all but its pattern.
fn rule_matches(rule: &str, matches: impl Fn(&str) -> bool) -> bool {
    rule.strip_prefix('!').map_or_else(|| rule == "*" || matches(rule), |pattern| !matches(pattern))
}

fn permits_source(spec: &Node, url: &str) -> bool {
    let spelled = |url: &str| {
        let url = url.trim().to_lowercase();
        let url = url.strip_suffix(".git").unwrap_or(&url);
        match url.strip_prefix("ssh://") {
            Some(rest) => rest.to_owned(),
            None if url.contains('@') && !url.contains("://") => url.replacen(':', "/", 1),
            None => url.to_owned(),
        }
    };
    let url = spelled(url);
    // A double star crosses slashes wherever it stands.
    let fits = |pattern: &str| {
        let pattern = spelled(pattern);
        let glob = if pattern.contains("**") { loose_glob(&pattern) } else { glob(&pattern) };
        glob.is_ok_and(|glob| glob.is_match(&url))
    };
    let rules = || items(spec, "sourceRepos").iter().map(Node::text);
    rules().any(|rule| rule_matches(rule, fits))
        && rules().all(|rule| !rule.starts_with('!') || rule_matches(rule, fits))
}

fn permits_destination(spec: &Node, wanted: &Node, namespace: &str, cluster: Option<&Cluster>) -> bool {
    let name = cluster.map(|cluster| cluster.name.text()).or(text(wanted, "name"));
    let server = cluster.map(|cluster| cluster.server.text()).or(text(wanted, "server"));
    let mut is_permitted = false;
    for rule in items(spec, "destinations") {
        let fits = |key: &str, value: Option<&str>| match (text(rule, key), value) {
            (Some(rule), Some(value)) => rule_matches(rule, |pattern| is_like(pattern, value)),
            // Only the cluster knows the other half of its identity, which may well fit.
            (Some(_), None) => true,
            (None, _) => false,
        };
        let denies = |key: &str| rule.text_at(&[key]).starts_with('!');
        let fits_namespace = fits("namespace", Some(namespace)) || rule.text_at(&["namespace"]) == namespace;
        let fits_name = fits("name", name);
        let fits_server = fits("server", server);
        if (fits_name || fits_server) && fits_namespace {
            is_permitted = true;
        } else if (denies("name") && !fits_name)
            || (denies("server") && !fits_server && fits_namespace)
            || (denies("namespace") && !fits_namespace && fits_server)
        {
            return false;
        }
    }
    is_permitted
}

/// Cluster-wide kinds are forbidden unless listed; namespaced ones only once there is a list.
fn permits_kind(spec: &Node, object: &Object, is_cluster_wide: bool) -> bool {
    let [allowed, denied] = match is_cluster_wide {
        true => ["clusterResourceWhitelist", "clusterResourceBlacklist"],
        false => ["namespaceResourceWhitelist", "namespaceResourceBlacklist"],
    };
    let is_open = !is_cluster_wide && section(spec, allowed).is_null();
    (is_open || is_listed(spec, allowed, object)) && !is_listed(spec, denied, object)
}

fn is_listed(spec: &Node, list: &str, object: &Object) -> bool {
    items(spec, list).iter().any(|rule| {
        is_like(rule.text_at(&["kind"]), object.kind())
            && is_like(rule.text_at(&["group"]), &object.id().gvk.group)
            && text(rule, "name").is_none_or(|name| is_like(name, object.name()))
    })
}

fn is_like(pattern: &str, text: &str) -> bool {
    let is_glob = pattern.contains(['*', '?', '[', '{']);
    pattern == "*" || pattern == text || (is_glob && loose_glob(pattern).is_ok_and(|glob| glob.is_match(text)))
}
