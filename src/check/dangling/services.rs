//! Services that reach no pod, or no port of one.

use rustc_hash::FxHashMap;

use super::{Cluster, is_slip};
use crate::objects::Object;
use crate::schema::{Faults, containers, is_builtin, is_unknown, pod_template};
use crate::trace::{Code, Problem};
use crate::yaml::{Entry, Node};

/// Labels that controllers give to pods, and that no template shows.
const ADDED_LABELS: [&str; 5] = ["pod-template-hash", "pod-name", "pod-index", "controller-revision-hash", "job-name"];

/// Pod templates by the key and value of each label.
pub struct Pods<'a>(FxHashMap<(&'a str, &'a str), Vec<(&'a Object, &'a Node)>>);

impl<'a> Pods<'a> {
    pub fn new(objects: &[&'a Object]) -> Self {
        let mut by_label: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for object in objects {
            let Some((_, template)) = pod_template(object) else { continue };
            for label in labels(template) {
                by_label.entry((label.key.text.as_str(), label.value.text())).or_default().push((*object, template));
            }
        }
        Self(by_label)
    }

    /// The templates that meet a selector. One with no namespace may get any.
    fn selected(&self, selector: &Node, service: &Object) -> Vec<(&'a Object, &'a Node)> {
        let having = |label: &Entry| self.0.get(&(label.key.text.as_str(), label.value.text())).cloned();
        let lists = selector.entries().iter().map(|label| (label, self.count(label)));
        let rarest = lists.min_by_key(|(_, count)| *count).and_then(|(label, _)| having(label));
        let mut selected = rarest.unwrap_or_default();
        selected
            .retain(|(object, template)| may_share_namespace(object, service) && unmet(selector, template).is_empty());
        selected
    }

    fn count(&self, label: &Entry) -> usize {
        self.0.get(&(label.key.text.as_str(), label.value.text())).map_or(0, Vec::len)
    }
}

/// `beside` are the objects of the Service's own target.
pub fn judge<'o>(service: &'o Object, beside: &[Object], cluster: &Cluster, faults: &mut Faults<'o>) {
    if service.kind() != "Service" || !service.id().gvk.group.is_empty() {
        return;
    }
    let Some(selector) = service.root().dig(&["spec", "selector"]).filter(|selector| !selector.is_leaf()) else {
        return;
    };
    let is_open = |label: &Entry| {
        is_unknown(label.value.text()) || ADDED_LABELS.iter().any(|added| label.key.text.ends_with(added))
    };
    if selector.entries().iter().any(is_open) {
        return;
    }
    let selected = cluster.pods.selected(selector, service);
    if selected.is_empty()
        && let Some(problem) = misses_pods(service, selector, beside, cluster)
    {
        faults.add(selector, problem);
    }
    for port in service.root().items_at(&["spec", "ports"]).iter().filter_map(|port| port.get("targetPort")) {
        if let Some(problem) = misses_port(port, &selected) {
            faults.add(port, problem);
        }
    }
}

/// It takes a workload that the Service is plainly meant for: one of its name, or one that it misses by a slip.
fn misses_pods(service: &Object, selector: &Node, beside: &[Object], cluster: &Cluster) -> Option<Problem> {
    let workloads = beside.iter().filter(|object| object.id().scope() == service.id().scope());
    let workloads: Vec<_> = workloads.filter_map(|object| Some((object, pod_template(object)?.1))).collect();
    let is_slip_from = |template: &Node| match unmet(selector, template)[..] {
        [wanted] => labels(template).iter().any(|own| {
            (own.key.text == wanted.key.text && is_slip(wanted.value.text(), own.value.text()))
                || (own.value.text() == wanted.value.text() && is_slip(&wanted.key.text, &own.key.text))
        }),
        _ => false,
    };
    let is_namesake =
        |object: &Object| object.name() == service.name() || super::first_name(object) == super::first_name(service);
    let (workload, template) = (workloads.iter().find(|(object, _)| is_namesake(object)))
        .or_else(|| workloads.iter().find(|(_, template)| is_slip_from(template)))
        .or_else(|| {
            workloads.first().filter(|(_, template)| {
                workloads.len() == 1 && has_keys_of(selector, template) && is_only_service(service, beside)
            })
        })?;
    let has_pods = |object: &&Object| !is_builtin(&object.id().gvk) && holds_labels(object.root(), selector);
    if labels(template).iter().any(|own| is_unknown(own.value.text())) || cluster.objects.iter().any(has_pods) {
        return None;
    }
    let wanted = *unmet(selector, template).first()?;
    let key = &wanted.key.text;
    let holder = template.dig(&["metadata", "labels"]).unwrap_or(template);
    let problem = Problem::warning(Code::DanglingReference, "the Service's selector meets no pod template");
    let pods = format!("the pods of {}", workload.id().label());
    Some(match holder.get(key) {
        Some(own) if own.write.is_some() && wanted.value.write.is_none() => {
            problem.at(own.at).related(wanted.value.at, format!("the selector asks for another `{key}`"))
        }
        Some(own) => problem.at(wanted.value.at).related(own.at, format!("{pods} have another `{key}`")),
        None => problem.at(wanted.value.at).related(holder.at, format!("{pods} have no label `{key}`")),
    })
}

/// A number needs no declaration, but a name does.
fn misses_port(port: &Node, selected: &[(&Object, &Node)]) -> Option<Problem> {
    let name = port.as_str().filter(|name| name.parse::<u32>().is_err() && !name.is_empty() && !is_unknown(name))?;
    let specs = selected.iter().filter_map(|(_, template)| template.get("spec"));
    let ports = specs.flat_map(containers).flat_map(|container| container.items_at(&["ports"]));
    let names: Vec<_> = ports.filter_map(|own| own.get("name")).map(Node::text).collect();
    // Istio's injector adds these to the pod.
    if names.iter().any(|own| *own == name || is_unknown(own)) || name.contains("envoy") {
        return None;
    }
    let (workload, _) = selected.first()?;
    let problem = Problem::warning(Code::DanglingReference, "no pod that the Service selects has a port of this name")
        .related(workload.place(), format!("it selects the pods of {}", workload.id().label()));
    Some(problem.hints((!names.is_empty()).then(|| format!("they have {}", names.join(", ")))))
}

fn labels(template: &Node) -> &[Entry] {
    template.dig(&["metadata", "labels"]).map_or(&[], Node::entries)
}

/// The labels of a selector that a template does not have.
fn unmet<'s>(selector: &'s Node, template: &Node) -> Vec<&'s Entry> {
    let is_met = |wanted: &Entry| {
        template.dig(&["metadata", "labels", &wanted.key.text]).map(Node::text) == Some(wanted.value.text())
    };
    selector.entries().iter().filter(|wanted| !is_met(wanted)).collect()
}

fn has_keys_of(selector: &Node, template: &Node) -> bool {
    selector.entries().iter().all(|wanted| template.dig(&["metadata", "labels", &wanted.key.text]).is_some())
}

fn is_only_service(service: &Object, beside: &[Object]) -> bool {
    beside.iter().all(|other| other.kind() != "Service" || other.shares(service))
}

fn may_share_namespace(one: &Object, other: &Object) -> bool {
    let namespaces = [&one.id().namespace, &other.id().namespace];
    namespaces[0] == namespaces[1] || namespaces.iter().any(|namespace| namespace.is_empty())
}

/// Whether some map in a custom resource has all of a selector's labels, as the pod template of a Rollout does.
fn holds_labels(node: &Node, selector: &Node) -> bool {
    let has = |wanted: &Entry| node.get(&wanted.key.text).is_some_and(|own| own.text() == wanted.value.text());
    selector.entries().iter().all(has) || node.children().any(|child| holds_labels(child, selector))
}
