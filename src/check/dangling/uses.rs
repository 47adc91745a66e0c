//! The names by which one object refers to another.

use crate::objects::Object;
use crate::schema::{containers, pod_template};
use crate::yaml::Node;

pub struct Use<'a> {
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a Node,
    /// The keys of a ConfigMap or Secret, or the port of a Service.
    pub parts: Vec<&'a Node>,
}

/// Those that are marked optional are left out.
pub fn of(object: &Object) -> Vec<Use<'_>> {
    let mut uses = Uses { namespace: object.id().scope(), found: Vec::new() };
    if let Some(spec) = pod_template(object).and_then(|(_, template)| template.get("spec")) {
        uses.of_pod(spec);
    }
    let root = object.root();
    match (object.id().gvk.group.as_str(), object.kind()) {
        ("apps", "StatefulSet") => uses.add("Service", root.get("spec"), "serviceName", []),
        ("autoscaling", "HorizontalPodAutoscaler") | ("keda.sh", "ScaledObject") => {
            let target = root.dig(&["spec", "scaleTargetRef"]);
            let kind = target.and_then(|target| target.get("kind")).map_or("Deployment", Node::text);
            uses.add(kind, target, "name", []);
        }
        ("networking.k8s.io", "Ingress") => {
            let paths = root.items_at(&["spec", "rules"]).iter().flat_map(|rule| rule.items_at(&["http", "paths"]));
            for backend in paths.filter_map(|path| path.get("backend")).chain(root.dig(&["spec", "defaultBackend"])) {
                let port = backend.dig(&["service", "port"]).into_iter().flat_map(Node::children);
                uses.add("Service", backend.get("service"), "name", port);
            }
            root.items_at(&["spec", "tls"]).iter().for_each(|tls| uses.add("Secret", Some(tls), "secretName", []));
        }
        ("gateway.networking.k8s.io", "HTTPRoute" | "GRPCRoute" | "TCPRoute" | "TLSRoute" | "UDPRoute") => {
            let backends = root.items_at(&["spec", "rules"]).iter().flat_map(|rule| rule.items_at(&["backendRefs"]));
            for backend in backends.filter(|backend| ["", "Service"].contains(&backend.text_at(&["kind"]))) {
                uses.add("Service", Some(backend), "name", backend.get("port"));
            }
        }
        ("admissionregistration.k8s.io", _) => {
            for service in root.items_at(&["webhooks"]).iter().filter_map(|own| own.dig(&["clientConfig", "service"])) {
                uses.add("Service", Some(service), "name", service.get("port"));
            }
        }
        ("rbac.authorization.k8s.io", _) => {
            for subject in root.items_at(&["subjects"]).iter().filter(|own| own.text_at(&["kind"]) == "ServiceAccount")
            {
                uses.add("ServiceAccount", Some(subject), "name", []);
            }
        }
        _ => {}
    }
    uses.found
}

struct Uses<'a> {
    namespace: &'a str,
    found: Vec<Use<'a>>,
}

impl<'a> Uses<'a> {
    fn add(&mut self, kind: &'a str, holder: Option<&'a Node>, key: &str, parts: impl IntoIterator<Item = &'a Node>) {
        let Some(holder) = holder.filter(|holder| holder.text_at(&["optional"]) != "true") else { return };
        let Some(name) = holder.get(key).filter(|name| name.as_str().is_some_and(|name| !name.is_empty())) else {
            return;
        };
        let namespace = holder.get("namespace").and_then(Node::as_str).unwrap_or(self.namespace);
        self.found.push(Use {
            kind,
            namespace,
            name,
            parts: parts.into_iter().filter(|part| !part.is_null()).collect(),
        });
    }

    fn of_pod(&mut self, spec: &'a Node) {
        self.add("ServiceAccount", Some(spec), "serviceAccountName", []);
        spec.items_at(&["imagePullSecrets"]).iter().for_each(|secret| self.add("Secret", Some(secret), "name", []));
        for container in containers(spec) {
            for source in container.items_at(&["env"]).iter().filter_map(|variable| variable.get("valueFrom")) {
                for (kind, key) in [("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")] {
                    self.add(kind, source.get(key), "name", source.dig(&[key, "key"]));
                }
            }
            for source in container.items_at(&["envFrom"]) {
                self.add("ConfigMap", source.get("configMapRef"), "name", []);
                self.add("Secret", source.get("secretRef"), "name", []);
            }
        }
        for volume in spec.items_at(&["volumes"]) {
            self.add("PersistentVolumeClaim", volume.get("persistentVolumeClaim"), "claimName", []);
            self.of_files(volume, "secretName");
            volume.items_at(&["projected", "sources"]).iter().for_each(|source| self.of_files(source, "name"));
        }
    }

    fn of_files(&mut self, source: &'a Node, secret_name: &str) {
        let keys = |holder| source.items_at(&[holder, "items"]).iter().filter_map(|item| item.get("key"));
        self.add("ConfigMap", source.get("configMap"), "name", keys("configMap"));
        self.add("Secret", source.get("secret"), secret_name, keys("secret"));
    }
}
