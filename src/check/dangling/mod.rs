//! References to an object, key or port that nothing deployed has.
//!
//! Much is supplied by controllers and other teams, so absence alone is no finding. It takes an object of nearly that
//! name, or the very object without that key or port.

mod dependencies;
mod services;
#[cfg(test)]
mod tests;
mod uses;

use std::sync::OnceLock;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use uses::Use;

use super::validation::{ClusterId, Deployed, Mark, is_judged};
use crate::objects::Object;
use crate::schema::{Faults, is_builtin, is_unknown};
use crate::trace::{Code, Problem, nearest};
use crate::yaml::Node;

/// The targets that go to one cluster are judged together.
pub fn marks(deployed: &[Deployed]) -> Vec<Mark> {
    let mut clusters: IndexMap<ClusterId, Vec<Deployed>> = IndexMap::new();
    deployed.iter().for_each(|own| clusters.entry(own.cluster).or_default().push(*own));
    let of_cluster = |members: Vec<Deployed>| {
        let cluster = Cluster::new(members.iter().flat_map(|member| &member.output.objects).collect());
        let is_whole = dependencies::is_whole(&members, &cluster);
        let mut found = Vec::new();
        for Deployed { target, output, .. } in members {
            for object in output.objects.iter().filter(|object| is_judged(object)) {
                let mut faults = Faults::new(object);
                uses::of(object).iter().for_each(|own| cluster.judge(own, &mut faults));
                services::judge(object, &output.objects, &cluster, &mut faults);
                dependencies::judge(object, &cluster, is_whole, &mut faults);
                found.extend(Mark::all(target, object, faults.finish()));
            }
        }
        found
    };
    Vec::from_iter(clusters.into_values()).into_par_iter().flat_map_iter(of_cluster).collect()
}

struct Cluster<'a> {
    objects: Vec<&'a Object>,
    by_name: FxHashMap<(&'a str, &'a str), Vec<&'a Object>>,
    /// By kind and namespace.
    by_kind: FxHashMap<(&'a str, &'a str), Vec<&'a Object>>,
    pods: services::Pods<'a>,
    promised: OnceLock<FxHashSet<&'a str>>,
    /// The kinds and names that something refers to.
    used: OnceLock<FxHashSet<(&'a str, &'a str)>>,
}

impl<'a> Cluster<'a> {
    fn new(objects: Vec<&'a Object>) -> Self {
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut by_kind: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for object in &objects {
            by_name.entry((object.kind(), object.name())).or_default().push(*object);
            by_kind.entry((object.kind(), object.id().scope())).or_default().push(*object);
        }
        Self {
            pods: services::Pods::new(&objects),
            objects,
            by_name,
            by_kind,
            promised: OnceLock::new(),
            used: OnceLock::new(),
        }
    }

    fn judge<'o>(&self, own: &Use<'o>, faults: &mut Faults<'o>) {
        let Some(named) = self.by_name.get(&(own.kind, own.name.text())) else {
            if let Some(problem) = self.misnamed(own) {
                faults.add(own.name, problem);
            }
            return;
        };
        // One of that name in another namespace is let pass, since namespaces may be given at the apply.
        let meant: Vec<_> = named.iter().filter(|object| object.id().scope() == own.namespace).collect();
        let Some(first) = meant.first() else { return };
        for part in own.parts.iter().filter(|part| meant.iter().all(|object| self.lacks(object, part.text()))) {
            faults.add(part, lacking(first, part));
        }
    }

    fn misnamed(&self, own: &Use) -> Option<Problem> {
        let name = own.name.text();
        let others = self.by_kind.get(&(own.kind, own.namespace))?;
        let renamed = others.iter().find(|object| object.all_ids().any(|id| id.name == name));
        let near = renamed
            .or_else(|| others.iter().find(|object| is_slip_for(name, object)))
            .or_else(|| others.iter().find(|object| is_variant(name, object.name()) && !self.is_used(object)))?;
        if name == "default" || self.is_promised(name) {
            return None;
        }
        let problem = Problem::warning(Code::DanglingReference, format!("no {} of this name is deployed", own.kind))
            .related(
                near.root().dig(&["metadata", "name"]).and_then(|name| name.at),
                format!("there is {}", near.id().label()),
            );
        Some(match renamed {
            Some(_) => problem.hint("it had this name before a rename, which this reference did not follow"),
            None => problem.hint(format!("did you mean `{}`?", first_name(near))),
        })
    }

    fn lacks(&self, object: &Object, part: &str) -> bool {
        let parts = parts(object);
        // One that is deployed empty is there for a controller to fill.
        let is_filled_later = parts.is_empty()
            || object.root().text_at(&["type"]) == "kubernetes.io/service-account-token"
            || object.root().text_at(&["spec", "type"]) == "ExternalName";
        if is_filled_later || parts.iter().any(|own| *own == part || is_unknown(own)) {
            return false;
        }
        object.kind() != "Secret" || !self.is_promised(object.name())
    }

    fn is_used(&self, object: &Object) -> bool {
        let names = self.used.get_or_init(|| {
            let uses = self.objects.iter().flat_map(|object| uses::of(object));
            uses.map(|own| (own.kind, own.name.text())).collect()
        });
        names.contains(&(object.kind(), object.name()))
    }

    /// Whether a custom resource or an annotation holds the name, as those do that ask a controller for an object.
    fn is_promised(&self, name: &str) -> bool {
        let texts = self.promised.get_or_init(|| {
            let mut texts = FxHashSet::default();
            for object in &self.objects {
                let root = object.root();
                let annotations = root.dig(&["metadata", "annotations"]);
                annotations.into_iter().for_each(|annotations| add_texts(annotations, &mut texts));
                if !is_builtin(&object.id().gvk) && !only_refers(object) {
                    texts.insert(object.name());
                    root.get("spec").into_iter().for_each(|spec| add_texts(spec, &mut texts));
                }
            }
            texts
        });
        texts.contains(name)
    }
}

/// Whether a custom resource is one of those whose references are judged, and which create nothing.
fn only_refers(object: &Object) -> bool {
    ["gateway.networking.k8s.io", "keda.sh"].contains(&object.id().gvk.group.as_str())
}

fn add_texts<'a>(node: &'a Node, texts: &mut FxHashSet<&'a str>) {
    texts.extend(node.as_str());
    node.children().for_each(|child| add_texts(child, texts));
}

/// The keys of a ConfigMap or Secret, or the names and numbers of a Service's ports.
fn parts(object: &Object) -> Vec<&str> {
    let root = object.root();
    let holders = ["data", "binaryData", "stringData"].into_iter().filter_map(|key| root.get(key));
    let keys = holders.flat_map(Node::entries).map(|entry| entry.key.text.as_str());
    let ports = root.items_at(&["spec", "ports"]).iter().flat_map(|port| [port.get("name"), port.get("port")]);
    keys.chain(ports.flatten().map(Node::text)).collect()
}

fn lacking(object: &Object, part: &Node) -> Problem {
    let parts = parts(object);
    let (noun, hint) = match object.kind() {
        "Service" => ("port", Some(format!("it has {}", parts.join(", ")))),
        _ => ("key", nearest(part.text(), &parts).first().map(|near| format!("did you mean `{near}`?"))),
    };
    Problem::warning(Code::DanglingReference, format!("the {} has no such {noun}", object.kind()))
        .related(object.place(), format!("this is {}", object.id().label()))
        .hints(hint)
}

/// Its name in its own file, which is the one that references are written with.
fn first_name(object: &Object) -> &str {
    &object.original_id().name
}

fn is_slip_for(name: &str, object: &Object) -> bool {
    object.all_ids().any(|id| is_slip(name, &id.name))
}

/// A letter or two apart. Names that differ in their digits or in a short word are those of siblings.
fn is_slip(written: &str, real: &str) -> bool {
    let most = if real.len() < 12 { 1 } else { 2 };
    if written.len().abs_diff(real.len()) > most || real.len() < 3 {
        return false;
    }
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let mut words = written.split(['-', '.']).zip(real.split(['-', '.']));
    let has_other_word = words.any(|(own, other)| own != other && own.len().max(other.len()) < 3);
    strsim::damerau_levenshtein(written, real) <= most && letters(written) != letters(real) && !has_other_word
}

/// One is the other with a word before it, or with a few more letters at its end.
fn is_variant(written: &str, real: &str) -> bool {
    let (short, long) = if written.len() < real.len() { (written, real) } else { (real, written) };
    let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_lowercase());
    long.strip_prefix(short).is_some_and(|end| end.len() <= 4 && is_word(end))
        || long.strip_suffix(short).and_then(|start| start.strip_suffix('-')).is_some_and(is_word)
}
