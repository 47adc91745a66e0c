//! The order of objects in the output.

use std::cmp::Reverse;

use smol_str::SmolStr;

use super::fields::Fields;
use crate::objects::{Gvk, Object};
use crate::trace::{Code, Problem, Result};

#[rustfmt::skip]
const FIRST: &[&str] = &[
    "Namespace", "ResourceQuota", "StorageClass", "CustomResourceDefinition", "ServiceAccount", "PodSecurityPolicy",
    "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "ConfigMap", "Secret", "Endpoints", "Service",
    "LimitRange", "PriorityClass", "PersistentVolume", "PersistentVolumeClaim", "Deployment", "StatefulSet", "CronJob",
    "PodDisruptionBudget",
];
const LAST: &[&str] = &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

#[derive(Debug)]
pub enum Order {
    Input,
    Legacy,
    Custom {
        first: Vec<SmolStr>,
        last: Vec<SmolStr>,
    },
    /// A fault only in the top kustomization, since no other's order is looked at.
    Invalid(Problem),
}

impl Order {
    pub fn parse(fields: Fields) -> Result<Self> {
        let (order, lists) = (
            fields.text("order")?.unwrap_or_default(),
            fields.child("legacySortOptions", &["orderFirst", "orderLast"])?,
        );
        let invalid = |message: &str, hint: &str| {
            Self::Invalid(Problem::error(Code::SortOptions, message).at(order.at.or(fields.at())).hint(hint))
        };
        Ok(match (order.as_str(), lists) {
            ("fifo", None) => Self::Input,
            ("legacy", None) => Self::Legacy,
            ("legacy", Some(lists)) => {
                let kinds = |key| Ok(lists.texts(key)?.into_iter().map(|kind| kind.value).collect());
                Self::Custom { first: kinds("orderFirst")?, last: kinds("orderLast")? }
            }
            ("fifo", Some(_)) => invalid("legacySortOptions cannot go with the order fifo", "remove one of them"),
            _ => invalid("sortOptions needs an order of fifo or legacy", "write `order: fifo` to keep the input order"),
        })
    }
}

pub fn apply(objects: &mut [Object], order: Option<&Order>, keep_by_default: bool) -> Result<()> {
    match order {
        Some(Order::Invalid(problem)) => return Err(problem.clone()),
        Some(Order::Custom { first, last }) => by_kind(objects, first, last),
        Some(Order::Input) => {}
        None if keep_by_default => {}
        None | Some(Order::Legacy) => by_kind(objects, FIRST, LAST),
    }
    Ok(())
}

fn by_kind(objects: &mut [Object], first: &[impl AsRef<str>], last: &[impl AsRef<str>]) {
    let mut kinds: Vec<Gvk> = objects
        .iter()
        .map(|object| &object.id().gvk)
        .collect::<rustc_hash::FxHashSet<_>>()
        .into_iter()
        .cloned()
        .collect();
    kinds.sort_by_cached_key(|gvk| (rank(&gvk.kind, first, last), spelled(gvk)));
    // The core Namespace goes before any other group's, where by its spelling it would come last.
    let namespaces: Vec<usize> = (0..kinds.len()).filter(|at| kinds[*at].kind == "Namespace").collect();
    let mut moved: Vec<Gvk> = namespaces.iter().map(|at| kinds[*at].clone()).collect();
    moved.sort_by_key(|gvk| Reverse(gvk.group.is_empty().then(|| spelled(gvk))));
    namespaces.into_iter().zip(moved).for_each(|(at, gvk)| kinds[at] = gvk);

    let places: rustc_hash::FxHashMap<&Gvk, usize> = kinds.iter().zip(0..).collect();
    objects.sort_by_cached_key(|object| {
        let id = object.id();
        (places.get(&id.gvk).copied(), [or(&id.namespace, "~X"), or(&id.name, "~N")].join("|"))
    });
}

/// The order of kinds by default, which is also the order of field specs.
pub fn default_key(gvk: &Gvk) -> (isize, String) {
    (rank(&gvk.kind, FIRST, LAST), spelled(gvk))
}

/// Negative for the kinds that go first, positive for those that go last. A kind listed twice counts where it is last.
fn rank(kind: &str, first: &[impl AsRef<str>], last: &[impl AsRef<str>]) -> isize {
    let late = last.iter().rposition(|listed| listed.as_ref() == kind).map(|at| at as isize + 1);
    late.or_else(|| {
        first.iter().rposition(|listed| listed.as_ref() == kind).map(|at| at as isize - first.len() as isize)
    })
    .unwrap_or(0)
}

fn spelled(gvk: &Gvk) -> String {
    [or(&gvk.group, "~G"), or(&gvk.version, "~V"), or(&gvk.kind, "~K")].join("_")
}

fn or<'a>(part: &'a str, if_empty: &'a str) -> &'a str {
    if part.is_empty() { if_empty } else { part }
}
