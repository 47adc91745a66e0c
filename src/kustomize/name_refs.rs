//! Making references follow the objects that were renamed.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::layer::Layer;
use super::replay::{FEWEST_OBJECTS, Lookups};
use super::{FieldSpec, Specs};
use crate::objects::{Gvk, Id, Object, ObjectSet};
use crate::trace::{Action, Cause, Code, Problem, Result};
use crate::yaml::{FieldPath, Key, Node, Pen, Tag};

type Candidates<'a> = SmallVec<[&'a Object; 2]>;

type Positions = SmallVec<[u32; 2]>;

/// The objects that have had another name, or might have.
#[derive(Default)]
pub struct Renamed {
    /// The objects that it was made from. It serves any others with the same identities.
    objects: Vec<Object>,
    by_name: FxHashMap<SmolStr, Positions>,
    by_name_and_scope: FxHashMap<(SmolStr, SmolStr), Positions>,
    /// For all objects: where each started, and where it is now.
    moves: FxHashSet<(SmolStr, SmolStr)>,
    account_moves: FxHashSet<(SmolStr, SmolStr)>,
    first_scopes: FxHashSet<SmolStr>,
}

/// One field spec of one referrer.
struct Reference<'a, 'b> {
    all: &'a [Object],
    renamed: &'b Renamed,
    referrer: &'b Object,
    lookups: &'b RefCell<Lookups>,
    referent: &'b Gvk,
    spec: &'b FieldSpec,
}

/// Updates the references in `objects`, which may be to any of `all`.
pub fn follow(root: &Layer, objects: &mut ObjectSet, all: &[Object], specs: &Specs) -> Result<Vec<Lookups>> {
    let renamed = match all.len() {
        ..FEWEST_OBJECTS => Arc::new(Renamed::new(all)),
        _ => root.context.cache.renamed(root.key(), |last| last.fits(all), || Renamed::new(all)),
    };
    let kinds: FxHashSet<&Gvk> = objects.iter().map(|object| &object.original_id().gvk).collect();
    let rules_for = |gvk: &Gvk| -> Vec<(&Gvk, &FieldSpec)> {
        let all = specs.name_references().iter().flat_map(|to| to.fields.iter().map(|spec| (&to.referent, spec)));
        all.filter(|(_, spec)| spec.gvk.selects(gvk)).collect()
    };
    let rules: FxHashMap<_, _> = kinds.into_iter().map(|gvk| (gvk.clone(), rules_for(gvk))).collect();

    objects.map_all(|object| {
        let referrer = object.clone();
        let lookups = RefCell::default();
        let own = rules.get(&referrer.original_id().gvk).into_iter().flatten();
        if referrer.kind() == "RoleBinding" && own.clone().next().is_some() {
            check_subjects(&referrer)?;
        }
        for (referent, spec) in own {
            Reference { all, renamed: &renamed, referrer: &referrer, lookups: &lookups, referent, spec }
                .update(object)?;
        }
        Ok(lookups.into_inner())
    })
}

fn check_subjects(binding: &Object) -> Result<()> {
    let is_text = |node: &Node| node.as_scalar().is_some_and(|scalar| matches!(scalar.tag, Tag::Str | Tag::Unset));
    for subject in binding.root().get("subjects").map(Node::items).unwrap_or_default() {
        let (role, odd) = match (subject.get("kind"), subject.get("namespace")) {
            _ if !subject.is_map() => ("a subject must be a map", subject),
            (Some(kind), Some(_)) if !is_text(kind) => ("a subject's kind must be a string", kind),
            (Some(kind), Some(namespace)) if kind.text() == "ServiceAccount" && !is_text(namespace) => {
                ("a subject's namespace must be a string", namespace)
            }
            _ => continue,
        };
        return Err(Problem::error(Code::WrongType, format!("{role}, and this is {}", odd.kind_name()))
            .at(odd.at)
            .hint("a subject has a kind, a name and perhaps a namespace, none of them blank"));
    }
    Ok(())
}

impl Renamed {
    fn new(objects: &[Object]) -> Self {
        let mut index = Self { objects: objects.to_vec(), ..Self::default() };
        for (position, object) in (0..).zip(objects) {
            let first = SmolStr::from(object.original_id().scope());
            let now = SmolStr::from(object.id().scope());
            if first != Id::CLUSTER {
                if object.kind() == "ServiceAccount" {
                    index.account_moves.insert((first.clone(), object.id().namespace.clone()));
                }
                index.moves.insert((first.clone(), now.clone()));
                index.first_scopes.insert(first);
            }
            let past = &object.lineage().past_ids;
            for (_, id) in
                past.iter().enumerate().filter(|(at, id)| past[..*at].iter().all(|earlier| earlier.name != id.name))
            {
                index.by_name.entry(id.name.clone()).or_default().push(position);
                index.by_name_and_scope.entry((id.name.clone(), now.clone())).or_default().push(position);
            }
        }
        index
    }

    fn fits(&self, objects: &[Object]) -> bool {
        self.objects.len() == objects.len()
            && self.objects.iter().zip(objects).all(|(old, new)| old.shares(new) || old.all_ids().eq(new.all_ids()))
    }
}

impl<'a> Reference<'a, '_> {
    fn update(&self, object: &mut Object) -> Result<()> {
        let mut root = object.root().clone();
        let mut causes = Vec::new();
        self.spec.map_existing(&mut root, &mut |field| {
            if !field.is_list() {
                return self.rewritten(field, &mut causes);
            }
            let mut list = None;
            for (at, item) in field.items().iter().enumerate() {
                if let Some(new) = self.rewritten(item, &mut causes)? {
                    list.get_or_insert_with(|| field.clone()).items_mut()[at] = new;
                }
            }
            Ok(list)
        })?;
        causes.iter().for_each(|cause| object.commit(root.clone(), cause));
        Ok(())
    }

    /// A name, or a map with a name and perhaps a namespace.
    fn rewritten(&self, field: &Node, causes: &mut Vec<Arc<Cause>>) -> Result<Option<Node>> {
        let mut copy = |old: Option<&Node>, referent: &Object, key: &str| {
            let source = referent.source(FieldPath::of_keys(&["metadata", key]))?;
            let text = source.node.as_str().filter(|text| !text.is_empty() && Some(*text) != old.map(Node::text))?;
            let layer = referent.layer_of(&source.node.last_step());
            causes.push(Cause::detailed(Action::NameReference, layer, self.spec.at, source.object.clone()));
            let mut pen = Pen::new(causes.last()?.clone());
            Some(pen.text_over(old, text, Tag::Unset, source.node.at, std::slice::from_ref(&source)))
        };
        if let Some(name) = field.as_str() {
            return Ok(self.choose(field, name, None, false)?.and_then(|referent| copy(Some(field), referent, "name")));
        }
        if field.is_null() {
            return Ok(None);
        }
        let Some(name) = field.get("name") else {
            return Err(Problem::error(
                Code::ReferenceShape,
                format!("{} should refer to a {} by name, and has none", self.spec.path, self.referent.kind),
            )
            .at(field.at)
            .related(self.spec.at, "the field spec")
            .hint("add `name`, or make the field spec's path end at the name itself"));
        };
        let Some(referent) = self.choose(name, name.text(), field.get("namespace").map(Node::text), true)? else {
            return Ok(None);
        };
        let mut map = None;
        for key in ["name", "namespace"] {
            if let Some(new) = copy(field.get(key), referent, key) {
                map.get_or_insert_with(|| field.clone()).graft(Key::new(key, new.at), new);
            }
        }
        Ok(map)
    }

    fn choose(
        &self,
        field: &Node,
        name: &str,
        namespace: Option<&str>,
        with_namespace: bool,
    ) -> Result<Option<&'a Object>> {
        let mut candidates = self.within_reach(name);
        let role = self.role_kind();
        let had_kind = |object: &Object, gvk: &Gvk| object.lineage().past_ids.iter().any(|id| gvk.selects(&id.gvk));
        candidates.retain(|object| {
            had_kind(object, self.referent) && role.as_ref().is_none_or(|role| had_kind(object, role))
        });
        if let Some(namespace) = namespace.filter(|_| !candidates.is_empty()) {
            let by_origin = self.any_started_in(namespace);
            candidates
                .retain(|object| (if by_origin { object.original_id() } else { object.id() }).scope() == namespace);
        }
        // Of several, the one whose prefixes and suffixes end as the referrer's do: at first, having none will do.
        for strict in [false, true] {
            if candidates.len() > 1 {
                let own = self.referrer.lineage();
                candidates.retain(|other| {
                    end_alike(&own.prefixes, &other.lineage().prefixes, strict)
                        && end_alike(&own.suffixes, &other.lineage().suffixes, strict)
                });
            }
        }
        let Some(first) = candidates.first() else { return Ok(None) };
        if candidates.iter().all(|other| {
            other.name() == first.name() && (!with_namespace || other.id().namespace == first.id().namespace)
        }) {
            return Ok(Some(first));
        }
        let problem = Problem::error(
            Code::ReferenceAmbiguous,
            format!("this reference could mean {} objects that were all once called {name}", candidates.len()),
        );
        let problem = candidates.iter().fold(problem.at(field.at), |problem, object| {
            problem.related(object.place(), format!("now {}", object.id()))
        });
        Err(problem.hint("write the current name of the one that is meant"))
    }

    /// The objects once called `name` that the referrer could refer to from its namespace.
    fn within_reach(&self, name: &str) -> Candidates<'a> {
        self.lookups.borrow_mut().note(name);
        let id = self.referrer.id();
        let renamed = self.renamed;
        let at = |positions: Option<&Positions>| -> Candidates<'a> {
            positions.into_iter().flatten().map(|position| &self.all[*position as usize]).collect()
        };
        if id.cluster_scoped {
            return at(renamed.by_name.get(name));
        }
        let within = |scope: &str| at(renamed.by_name_and_scope.get(&(name.into(), scope.into()))).into_iter();
        let mut found: Candidates = within(id.scope()).chain(within(Id::CLUSTER)).collect();
        for namespace in self.subject_namespaces().filter(|namespace| *namespace != id.scope()) {
            let accounts = within(namespace);
            for account in
                accounts.filter(|object| object.kind() == "ServiceAccount" && object.id().namespace == namespace)
            {
                if !found.iter().any(|known| known.shares(account)) {
                    found.push(account);
                }
            }
        }
        found
    }

    /// A role binding also reaches the service accounts in its subjects' namespaces.
    fn subject_namespaces(&self) -> impl Iterator<Item = &str> {
        let subjects = self.referrer.root().get("subjects").filter(|_| self.referrer.kind() == "RoleBinding");
        let accounts = subjects
            .map(Node::items)
            .unwrap_or_default()
            .iter()
            .filter(|subject| subject.text_at(&["kind"]) == "ServiceAccount");
        accounts.filter_map(|subject| subject.get("namespace")?.as_str())
    }

    /// Whether any object within reach, of any kind, started in `namespace`. If so, a reference means that namespace of old.
    fn any_started_in(&self, namespace: &str) -> bool {
        let id = self.referrer.id();
        let renamed = self.renamed;
        if id.cluster_scoped {
            return renamed.first_scopes.contains(namespace);
        }
        renamed.moves.contains(&(namespace.into(), id.scope().into()))
            || self.subject_namespaces().any(|now| renamed.account_moves.contains(&(namespace.into(), now.into())))
    }

    /// A `roleRef` says itself whether it means a Role or a ClusterRole.
    fn role_kind(&self) -> Option<Gvk> {
        let role = self.referrer.root().get("roleRef").filter(|_| self.spec.path.ends_with("roleRef/name"))?;
        Some(Gvk {
            group: role.get("apiGroup")?.text().into(),
            version: SmolStr::default(),
            kind: role.get("kind")?.text().into(),
        })
    }
}

fn end_alike(own: &[SmolStr], other: &[SmolStr], strict: bool) -> bool {
    if own.is_empty() || other.is_empty() {
        return !strict || own.len() == other.len();
    }
    own.iter().rev().zip(other.iter().rev()).all(|(a, b)| a == b)
}
