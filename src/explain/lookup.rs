//! Finding an object by what the user typed, or by what a history calls it.

use super::{Explainer, Link};
use crate::objects::{Id, Object, RemovedObject};
use crate::trace::{Code, Problem, Result, nearest};

#[derive(Clone, Copy, Debug)]
pub enum Found<'a> {
    Rendered(&'a Object),
    /// It is not in the output, because a layer dropped it.
    Removed(&'a RemovedObject),
}

impl<'a> Found<'a> {
    pub fn object(self) -> &'a Object {
        match self {
            Self::Rendered(object) => object,
            Self::Removed(removed) => &removed.object,
        }
    }
}

/// `KIND/NAME` or `KIND/NAMESPACE/NAME`, where the kind may be followed by `.GROUP`.
struct Wanted<'a> {
    kind: &'a str,
    rest: &'a str,
}

impl Wanted<'_> {
    fn has_kind(&self, id: &Id) -> bool {
        let (kind, group) = self.kind.split_once('.').map_or((self.kind, None), |(kind, group)| (kind, Some(group)));
        kind.eq_ignore_ascii_case(&id.gvk.kind)
            && group.is_none_or(|group| [id.gvk.group.as_str(), &versioned(id)].contains(&group))
    }

    /// The namespace may be the one that the object had under that name, or the one that it has now.
    fn is(&self, id: &Id, now: &Id) -> bool {
        let in_namespace = |(namespace, name): (&str, &str)| {
            name == id.name && [id.scope(), &id.namespace, now.scope()].contains(&namespace)
        };
        self.has_kind(id) && (self.rest == id.name || self.rest.split_once('/').is_some_and(in_namespace))
    }
}

fn versioned(id: &Id) -> String {
    format!("{}.{}", id.gvk.version, id.gvk.group)
}

/// Every identity that an object has had, that of its definition included.
fn identities(object: &Object) -> impl Iterator<Item = Id> {
    object.all_ids().cloned().chain(object.stages().iter().map(|stage| Id::of(&stage.root)))
}

impl<'a> Explainer<'a> {
    /// The object that `KIND/NAME` or `KIND/NAMESPACE/NAME` means. A rendered name wins over an earlier one,
    /// and an object in the output over one that was removed.
    pub fn find(&self, text: &str) -> Result<Found<'a>> {
        let Some((kind, rest)) = text.split_once('/') else {
            return Err(self.miss(text, format!("`{text}` is not of the form KIND/NAME")));
        };
        let wanted = Wanted { kind, rest };
        let rendered = || self.output.objects.iter().map(Found::Rendered);
        let ever = |found: &Found| identities(found.object()).any(|id| wanted.is(&id, found.object().id()));
        let mut matches: Vec<_> =
            rendered().filter(|found| wanted.is(found.object().id(), found.object().id())).collect();
        if matches.is_empty() {
            matches.extend(rendered().filter(ever));
        }
        if matches.is_empty() {
            matches.extend(self.output.removed.iter().map(Found::Removed).rfind(ever));
        }
        match matches[..] {
            [] => Err(self.miss(text, format!("there is no {text} in this target, and no layer removed one"))),
            [only] => Ok(only),
            _ => Err(tie(text, &matches)),
        }
    }

    /// The object, rendered or removed, whose field a link leads to.
    pub fn owner(&self, link: &Link) -> Option<&'a Object> {
        let (kind, name) = link.object().split_once('/')?;
        let mut named = self.output.objects_ever_named(name).filter(|object| object.kind() == kind).peekable();
        let first = named.peek().copied();
        named.find(|object| holds_source(object, link)).or(first)
    }

    fn miss(&self, text: &str, message: String) -> Problem {
        let (kind, rest) = text.split_once('/').unwrap_or(("", text));
        let wanted = Wanted { kind, rest };
        let name = rest.rsplit('/').next().unwrap_or(rest);
        let objects = &self.output.objects;
        let of_kind: Vec<_> = objects.iter().filter(|object| wanted.has_kind(object.id())).collect();
        let mut near: Vec<&Object> = Vec::new();
        for close in nearest(name, of_kind.iter().map(|object| object.name())) {
            near.extend(of_kind.iter().filter(|object| object.name() == close));
        }
        near.extend(
            objects.iter().filter(|object| !wanted.has_kind(object.id()) && object.all_ids().any(|id| id.name == name)),
        );
        if near.is_empty() {
            let labels = nearest(text, objects.iter().map(|object| object.id().label()));
            near.extend(labels.iter().filter_map(|label| objects.iter().find(|object| object.id().label() == *label)));
        }
        if near.is_empty() {
            near = if of_kind.is_empty() { objects.iter().collect() } else { of_kind };
        }
        // Kinds are often typed short, as in `deploy/web`.
        let typed_kind = text.split('/').next().unwrap_or_default().to_lowercase();
        near.sort_by_key(|object| !object.kind().to_lowercase().starts_with(&typed_kind));
        let spelled: Vec<_> = near.iter().take(5).map(|object| object.id().to_string()).collect();
        let hint = if spelled.is_empty() {
            "this target renders no objects".into()
        } else {
            format!("nearest: {}", spelled.join(", "))
        };
        Problem::error(Code::NoSuchObject, message)
            .hints(self.left_out(kind.split('.').next().unwrap_or(kind), name))
            .hint(hint)
    }
}

/// Whether the linked value is one that this object's field has had.
pub(super) fn holds_source(object: &Object, link: &Link) -> bool {
    let wanted = &link.source.node;
    link.field().find(object.root()).is_some_and(|node| {
        node.versions().any(|version| match (&version.write, &wanted.write) {
            (Some(own), Some(other)) => std::sync::Arc::ptr_eq(own, other),
            (None, None) => version.at == wanted.at,
            _ => false,
        })
    })
}

fn tie(text: &str, matches: &[Found]) -> Problem {
    let ids: Vec<_> = matches.iter().map(|found| found.object().id()).collect();
    let spell = |id: &&Id| {
        let namesakes: Vec<_> =
            ids.iter().filter(|other| other.name == id.name && other.scope() == id.scope()).collect();
        let group = match namesakes.iter().filter(|namesake| namesake.gvk.group == id.gvk.group).count() {
            _ if namesakes.len() == 1 => String::new(),
            1 => format!(".{}", id.gvk.group),
            _ => format!(".{}", versioned(id)),
        };
        let namespace = if id.cluster_scoped { String::new() } else { format!("{}/", id.scope()) };
        format!("{}{group}/{namespace}{}", id.gvk.kind, id.name)
    };
    Problem::error(Code::AmbiguousObject, format!("{text} could be any of {} objects", ids.len()))
        .hint(format!("name one: {}", ids.iter().take(10).map(spell).collect::<Vec<_>>().join(", ")))
}
