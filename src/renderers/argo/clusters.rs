//! The clusters that Argo CD knows: from Secrets in the repository, the settings, and `--cluster`.

use indexmap::IndexMap;

use crate::render::Job;
use crate::secrets::decoded;
use crate::yaml::Node;
use crate::yaml::fields::section;

pub const SECRET_TYPE: &str = "argocd.argoproj.io/secret-type";
pub const LOCAL_NAME: &str = "in-cluster";
pub const LOCAL_SERVER: &str = "https://kubernetes.default.svc";

/// Each part is a string at the line that gives it.
#[derive(Clone)]
pub struct Cluster {
    pub name: Node,
    pub server: Node,
    pub project: Node,
    pub labels: Node,
    pub annotations: Node,
    /// False for the cluster that Argo CD runs in, for as long as nothing describes it. No selector meets it then.
    pub has_secret: bool,
    pub is_in_settings: bool,
}

impl Cluster {
    /// Where nothing gives its address, one is made of its name.
    fn named(name: Node) -> Self {
        let server =
            if name.text() == LOCAL_NAME { LOCAL_SERVER.to_owned() } else { format!("https://{}", name.text()) };
        Self {
            server: Node::string(server, name.at),
            project: Node::string("", name.at),
            labels: Node::map_of([(SECRET_TYPE, Node::string("cluster", name.at))], name.at),
            annotations: Node::map(Vec::new(), name.at),
            has_secret: true,
            is_in_settings: false,
            name,
        }
    }

    /// Takes the `labels` and `annotations` of `holder`.
    fn describe(&mut self, holder: &Node) {
        for (own, key) in [(&mut self.labels, "labels"), (&mut self.annotations, "annotations")] {
            for entry in section(holder, key).entries() {
                own.graft(entry.key.clone(), Node::string(entry.value.text(), entry.value.at));
            }
        }
    }
}

/// In the order of their names. A later description adds to an earlier one of the same name.
pub fn all(job: &Job, documents: &[Node]) -> Vec<Cluster> {
    let mut clusters = IndexMap::new();
    for secret in documents.iter().filter(|document| is_cluster_secret(document)) {
        let (Some(name), Some(server)) = (datum(secret, "name"), datum(secret, "server")) else { continue };
        let cluster = named(&mut clusters, name);
        cluster.server = server;
        cluster.project = datum(secret, "project").unwrap_or(cluster.project.clone());
        cluster.describe(section(secret, "metadata"));
    }
    for entry in job.settings.node(&["clusters"]).map(Node::entries).unwrap_or_default() {
        let cluster = named(&mut clusters, Node::string(entry.key.text.clone(), entry.key.at));
        cluster.server = entry.value.get("server").unwrap_or(&cluster.server).clone();
        cluster.project = entry.value.get("project").unwrap_or(&cluster.project).clone();
        cluster.describe(&entry.value);
        cluster.is_in_settings = true;
    }
    for flag in &job.session.flags.clusters {
        let labels = flag.labels.iter().map(|(key, value)| (key.as_str(), Node::string(value.as_str(), None)));
        let cluster = named(&mut clusters, Node::string(flag.name.as_str(), None));
        cluster.describe(&Node::map_of([("labels", Node::map_of(labels, None))], None));
    }
    if clusters.values().all(|cluster| cluster.server.text() != LOCAL_SERVER) {
        named(&mut clusters, Node::string(LOCAL_NAME, None)).has_secret = false;
    }
    clusters.sort_keys();
    clusters.into_values().collect()
}

fn named(clusters: &mut IndexMap<String, Cluster>, name: Node) -> &mut Cluster {
    clusters.entry(name.text().to_owned()).or_insert_with(|| Cluster::named(name))
}

fn is_cluster_secret(document: &Node) -> bool {
    document.text_at(&["kind"]) == "Secret" && document.text_at(&["metadata", "labels", SECRET_TYPE]) == "cluster"
}

/// `None` for a value that is missing, encrypted, or left for a template to fill.
fn datum(secret: &Node, key: &str) -> Option<Node> {
    let (text, at) = match secret.dig(&["stringData", key]) {
        Some(plain) => (plain.as_str()?.to_owned(), plain.at),
        None => secret.dig(&["data", key]).and_then(|encoded| Some((decoded(encoded.text())?, encoded.at)))?,
    };
    if text.starts_with("ENC[") || text.contains("{{") { None } else { Some(Node::string(text, at)) }
}
