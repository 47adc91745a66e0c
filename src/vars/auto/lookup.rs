//! Which object a reference means, and what to say when it means none.

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::syntax::{Reference, descend, parse_field, step};
use crate::objects::Object;
use crate::trace::{Action, nearest};
use crate::yaml::{FieldPath, Node, Segment, item_segments};

/// Why a reference stays as written.
#[derive(Clone, Debug, PartialEq)]
pub struct Miss {
    pub ambiguous: bool,
    pub reason: String,
    pub hint: String,
}

pub struct Lookup<'a> {
    objects: &'a [Object],
    /// By kind, then by every name that they have had.
    named: FxHashMap<&'a str, FxHashMap<&'a str, Vec<usize>>>,
    /// The same by namespace, so that a base with thousands of copies is not searched whole for each of them.
    nearby: FxHashMap<Vicinity<'a>, Vec<usize>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Vicinity<'a> {
    kind: &'a str,
    name: &'a str,
    scope: &'a str,
    /// With a past name, the prefixes and suffixes that it has been given since.
    affixes: Option<[&'a [SmolStr]; 2]>,
}

impl<'a> Vicinity<'a> {
    fn of(object: &'a Object, kind: &'a str, name: &'a str, is_current: bool) -> Self {
        let affixes = (!is_current).then(|| [&object.lineage().prefixes[..], &object.lineage().suffixes[..]]);
        Self { kind, name, scope: object.id().scope(), affixes }
    }
}

fn is_named(object: &Object, name: &str) -> bool {
    object.name() == name || unhashed_name(object) == name
}

/// The name by which other objects know it: that before any content hash.
pub fn unhashed_name(object: &Object) -> &str {
    let name = object.root().dig(&["metadata", "name"]).map(Node::last_step);
    let before_hash = name.filter(|step| step.action() == Action::NameHash).and_then(|step| step.before);
    before_hash.map_or(object.name(), Node::text)
}

impl<'a> Lookup<'a> {
    pub fn new(objects: &'a [Object]) -> Self {
        let mut named: FxHashMap<_, FxHashMap<_, Vec<usize>>> = FxHashMap::default();
        let mut nearby: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for (at, object) in objects.iter().enumerate() {
            let names = named.entry(object.kind()).or_default();
            for name in object.all_ids().map(|id| id.name.as_str()).chain([unhashed_name(object)]) {
                let holders = names.entry(name).or_default();
                if holders.last() != Some(&at) {
                    holders.push(at);
                    nearby
                        .entry(Vicinity::of(object, object.kind(), name, is_named(object, name)))
                        .or_default()
                        .push(at);
                }
            }
        }
        Self { objects, named, nearby }
    }

    /// The text as a reference, unless it reads as another tool's, such as Tekton's `workspaces.source.path`.
    pub fn reference<'t>(&self, text: &'t str) -> Option<Reference<'t>> {
        Reference::parse(text).filter(|reference| {
            reference.kind.starts_with(|c: char| c.is_ascii_uppercase())
                || self.named.keys().any(|kind| kind.eq_ignore_ascii_case(reference.kind))
        })
    }

    /// For a text such as `cat $(Kind.name.field`, where the `)` closed a command and not the reference in it.
    pub fn nested(&self, text: &str) -> Option<Miss> {
        let (_, inner) = text.rsplit_once("$(").filter(|(outer, _)| !outer.ends_with('$'))?;
        self.named.contains_key(Reference::parse(inner)?.kind).then(|| Miss {
            ambiguous: false,
            reason: "a reference cannot stand inside another $(".into(),
            hint: "escape the outer one: $$(command $(Kind.name.field))".into(),
        })
    }

    /// The objects and fields that a reference may mean to `referrer`. The fields need not exist.
    pub fn candidates(&self, referrer: &Object, reference: Reference) -> Vec<(usize, FieldPath)> {
        let mut found = Vec::new();
        for (name, field) in reference.readings() {
            let holders = self.closest(referrer, reference.kind, name);
            if let Some(field) = holders.first().and_then(|_| parse_field(field)) {
                found.extend(holders.into_iter().map(|holder| (holder, field.clone())));
            }
        }
        found
    }

    /// Of the objects that have or had this name, those that are closest to `referrer`.
    fn closest(&self, referrer: &Object, kind: &str, name: &str) -> Vec<usize> {
        let holders = self.named.get(kind).and_then(|names| names.get(name)).map_or(&[][..], Vec::as_slice);
        let distance = |at: &usize| {
            let object = &self.objects[*at];
            let current = is_named(object, name);
            let original = object.original_id().name == name;
            let beside = object.id().scope() == referrer.id().scope();
            let began_beside = object.original_id().scope() == referrer.original_id().scope();
            let tiers = [current && beside, original && began_beside, current, original, true];
            let own = referrer.lineage();
            let other = object.lineage();
            let agree = |a: &[SmolStr], b: &[SmolStr]| a.iter().rev().zip(b.iter().rev()).all(|(a, b)| a == b);
            let apart = !agree(&own.prefixes, &other.prefixes) || !agree(&own.suffixes, &other.suffixes);
            let renamed_alike = own.prefixes == other.prefixes && own.suffixes == other.suffixes;
            (tiers.iter().position(|fits| *fits), apart, !beside, !renamed_alike)
        };
        let nearby = [true, false]
            .into_iter()
            .find_map(|is_current| self.nearby.get(&Vicinity::of(referrer, kind, name, is_current)));
        // Nothing further away can beat one of these that is in the first two tiers.
        let holders =
            nearby.filter(|nearby| nearby.iter().any(|at| distance(at).0 <= Some(1))).map_or(holders, Vec::as_slice);
        let least = holders.iter().map(distance).min();
        holders.iter().copied().filter(|at| Some(distance(at)) == least).collect()
    }

    pub fn ambiguity(&self, found: &[(usize, FieldPath)]) -> Miss {
        let spelled = |(at, field): &(usize, FieldPath)| {
            let id = self.objects[*at].id();
            format!("{field} of {id} ({})", id.gvk.api_version())
        };
        let listed: Vec<_> = found.iter().take(4).map(spelled).collect();
        Miss {
            ambiguous: true,
            reason: format!("it could be {}", listed.join(" or ")),
            hint: "use a name that only one of them has, or choose with a `vars` entry of the same name".into(),
        }
    }

    /// For a reference none of whose `candidates` has a value.
    pub fn miss(&self, reference: Reference, candidates: &[(usize, FieldPath)]) -> Miss {
        let kind = reference.kind;
        let (name, field) = reference.readings().next().unwrap_or_default();
        let (reason, near): (_, Vec<String>) = if let Some((at, path)) = candidates.last() {
            let object = &self.objects[*at];
            let name = reference.readings().find(|(_, field)| parse_field(field).as_ref() == Some(path));
            let name = name.unwrap_or_default().0;
            let reason = match descend(object.root(), &path.0) {
                Some(_) => format!("{path} of {} is null", object.id()),
                None => format!("{} has no field {path}", object.id()),
            };
            (reason, nearest_fields(object.root(), path).iter().map(|path| format!("{kind}.{name}.{path}")).collect())
        } else if let Some(names) = self.named.get(kind) {
            let mut seen = FxHashSet::default();
            let near = reference.readings().flat_map(|(name, field)| {
                let only = names.keys().filter(|_| names.len() == 1);
                nearest(name, names.keys()).into_iter().chain(only).filter_map(move |near| {
                    let holder = *names.get(near)?.first()?;
                    let path = parse_field(field)?;
                    let exists = descend(self.objects[holder].root(), &path.0).is_some();
                    Some((!exists, holder, format!("{kind}.{near}.{field}")))
                })
            });
            let mut near: Vec<_> = near.collect();
            near.sort_by_key(|(lacks_field, ..)| *lacks_field);
            near.retain(|(_, holder, _)| seen.insert(*holder));
            match reference.readings().find(|(name, _)| names.contains_key(name)) {
                Some((_, field)) => (format!("{field} is not a field path"), Vec::new()),
                None => (format!("no {kind} is named {name}"), near.into_iter().take(3).map(|near| near.2).collect()),
            }
        } else {
            let near = nearest(kind, self.named.keys()).into_iter().map(|kind| format!("{kind}.{name}.{field}"));
            (format!("the build has no {kind}"), near.collect())
        };
        let hint = match near.iter().map(|near| format!("$({near})")).collect::<Vec<_>>() {
            near if near.is_empty() => "write $(Kind.name.field), or $$( to keep the text for another tool".into(),
            near => format!("did you mean {}?", near.join(" or ")),
        };
        Miss { ambiguous: false, reason, hint }
    }
}

/// Paths that differ from `path` where it leaves the tree.
fn nearest_fields(root: &Node, path: &FieldPath) -> Vec<FieldPath> {
    let mut node = root;
    let mut depth = 0;
    while let Some((_, child)) = path.0.get(depth).and_then(|segment| step(node, segment)) {
        (node, depth) = (child, depth + 1);
    }
    let Some(missing) = path.0.get(depth) else { return Vec::new() };
    let keys = node.entries().iter().map(|entry| Segment::Key(entry.key.text.clone()));
    let siblings: Vec<_> = keys.chain(item_segments(node.items())).collect();
    let spelled: Vec<_> = siblings.iter().map(ToString::to_string).collect();
    // A key that holds dots, written without brackets, is as likely a slip as a misspelt one.
    let whole_rest = FieldPath(path.0[depth..].to_vec()).to_string();
    let mut near = nearest(&missing.to_string(), &spelled);
    near.extend(nearest(&whole_rest, &spelled).into_iter().filter(|found| !near.contains(found)).collect::<Vec<_>>());
    if near.is_empty() {
        near.extend(spelled.iter().take(3));
    }
    let complete = |near: &String| {
        let sibling = &siblings[spelled.iter().position(|text| text == near)?];
        let rest = &path.0[depth + 1..];
        let rest = if descend(sibling.find(node)?, rest).is_some() { rest } else { &[] };
        Some(FieldPath([&path.0[..depth], std::slice::from_ref(sibling), rest].concat()))
    };
    near.into_iter().take(3).filter_map(complete).collect()
}
