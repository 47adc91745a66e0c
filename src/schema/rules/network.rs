//! Services, Ingresses and network policies.

use rustc_hash::FxHashMap;

use super::{at_least_one, at_most_one, exactly_one, given, integer, later, require, unique};
use crate::schema::Release;
use crate::schema::faults::{Faults, Subject};
use crate::schema::syntax::Syntax;
use crate::yaml::Node;

pub fn service<'a>(spec: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let kind = given(spec, "type").map_or("ClusterIP", Node::text);
    let cluster_ip = given(spec, "clusterIP").or(spec.items_at(&["clusterIPs"]).first());
    match cluster_ip {
        Some(ip) if ip.text() != "None" => Syntax::Ip.check(ip, Subject::Field("clusterIP"), faults),
        Some(ip) if kind == "NodePort" || kind == "LoadBalancer" => {
            let blamed = spec.get("type").map_or(ip, |kind| later(ip, kind).0);
            faults.invalid(blamed, format!("a {kind} Service cannot have `clusterIP: None`"));
        }
        Some(_) => {}
        None if kind == "ExternalName" => require(spec, "externalName", faults),
        None => require(spec, "ports", faults),
    }
    if kind == "ClusterIP"
        && given(spec, "externalIPs").is_none()
        && let Some(policy) = given(spec, "externalTrafficPolicy")
    {
        faults.invalid(policy, "`externalTrafficPolicy` needs the type NodePort or LoadBalancer");
    }

    let ports = spec.items_at(&["ports"]);
    unique(ports, "name", "ports", faults);
    let mut numbers: FxHashMap<_, &Node> = FxHashMap::default();
    for port in ports {
        if ports.len() > 1 && given(port, "name").is_none() {
            faults.missing(port, "name").hint("a Service with several ports names each");
        }
        if let Some(node_port) = port.get("nodePort").filter(|number| kind == "ClusterIP" && integer(number) > Some(0))
        {
            faults.invalid(node_port, "`nodePort` needs the type NodePort or LoadBalancer");
        }
        if let Some(number) = given(port, "port")
            && let Some(first) =
                numbers.insert((number.text(), given(port, "protocol").map_or("TCP", Node::text)), number)
        {
            let (blamed, other) = later(number, first);
            faults.invalid(blamed, "two ports have this number and protocol").related(other.at, "the other one");
        }
    }
}

pub fn ingress<'a>(spec: &'a Node, _: Release, faults: &mut Faults<'a>) {
    at_least_one(spec, &["rules", "defaultBackend"], faults);
}

pub fn ingress_path<'a>(rule: &'a Node, _: Release, faults: &mut Faults<'a>) {
    match given(rule, "path") {
        Some(path) if !path.text().starts_with('/') => _ = faults.invalid(path, "`path` must start with a slash"),
        None if ["Exact", "Prefix"].contains(&rule.text_at(&["pathType"])) => _ = faults.missing(rule, "path"),
        _ => {}
    }
}

pub fn ingress_backend<'a>(backend: &'a Node, _: Release, faults: &mut Faults<'a>) {
    exactly_one(backend, &["service", "resource"], faults);
}

pub fn backend_port<'a>(port: &'a Node, _: Release, faults: &mut Faults<'a>) {
    if port.text_at(&["number"]) != "0" {
        exactly_one(port, &["name", "number"], faults);
    }
}

pub fn peer<'a>(peer: &'a Node, _: Release, faults: &mut Faults<'a>) {
    at_least_one(peer, &["podSelector", "namespaceSelector", "ipBlock"], faults);
    at_most_one(peer, &["podSelector", "ipBlock"], faults);
    at_most_one(peer, &["namespaceSelector", "ipBlock"], faults);
}
