//! The `$(NAME)` that Kubernetes expands from a container's environment when it starts.

use base64::Engine;
use rustc_hash::FxHashMap;

use super::{Kind, Status, Variable};
use crate::objects::Object;
use crate::yaml::{FieldPath, Node, Segment};

const WORKLOADS: [&str; 9] = [
    "CronJob",
    "DaemonSet",
    "Deployment",
    "Job",
    "Pod",
    "PodTemplate",
    "ReplicaSet",
    "ReplicationController",
    "StatefulSet",
];

/// A field of a container in which Kubernetes expands references.
pub struct ContainerField<'a> {
    object: &'a Object,
    container: &'a Node,
    path: FieldPath,
    /// How many `env` entries come before it: an entry sees only those.
    visible: usize,
}

/// The ConfigMaps and Secrets of a render, by kind and name.
pub struct Stores<'a>(FxHashMap<(&'a str, &'a str), Vec<&'a Object>>);

impl<'a> Stores<'a> {
    pub fn new(objects: &'a [Object]) -> Self {
        let mut stores: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for object in objects.iter().filter(|object| matches!(object.kind(), "ConfigMap" | "Secret")) {
            stores.entry((object.kind(), object.name())).or_default().push(object);
        }
        Self(stores)
    }

    /// One that names no namespace goes wherever the whole render is applied, so it may well be beside `user`.
    fn find(&self, kind: &'a str, name: &'a str, user: &Object) -> Option<&'a Object> {
        let named = || self.0.get(&(kind, name)).into_iter().flatten().copied();
        let unplaced = |store: &&Object| store.id().namespace.is_empty() || user.id().namespace.is_empty();
        named().find(|store| store.id().scope() == user.id().scope()).or_else(|| named().find(unplaced))
    }
}

impl<'a> ContainerField<'a> {
    /// `None` unless the positions lead to such a field. Custom resources count if they have a container's shape.
    pub fn at(object: &'a Object, positions: &[usize]) -> Option<Self> {
        let mut path = FieldPath::of_positions(object.root(), positions);
        let keys: Vec<_> = path.0.iter().map(|step| if let Segment::Key(key) = step { key } else { "" }).collect();
        let (depth, visible) = match keys[..] {
            [.., "livenessProbe" | "readinessProbe" | "startupProbe", "exec", "command", ""] => (4, usize::MAX),
            [.., "exec", "command", ""] => return None,
            [.., "command" | "args", ""] => (2, usize::MAX),
            [.., "env", "", "value"] => (3, positions[positions.len() - 2]),
            [.., "volumeMounts", "", "subPathExpr"] => (3, usize::MAX),
            _ => return None,
        };
        path.0.truncate(keys.len() - depth);
        Some(Self { object, container: path.find(object.root())?, path, visible })
    }

    /// Whether a shell will read the text, so that `$(date)` is a command.
    pub fn may_be_script(&self) -> bool {
        let words = ["command", "args"].iter().filter_map(|key| self.container.get(key)).flat_map(Node::items);
        let is_shell = |word: &Node| {
            let program = word.text().rsplit('/').next().unwrap_or_default();
            matches!(program, "sh" | "bash" | "ash" | "dash" | "ksh" | "zsh" | "pwsh" | "powershell" | "-c")
        };
        self.visible == usize::MAX && words.into_iter().any(is_shell)
    }

    /// The variable, if the container's own `env` or `envFrom` is known to set it.
    pub fn defined(&self, name: &str, stores: &Stores<'a>) -> Option<Variable> {
        let mut variable = Variable::new(name, Kind::Runtime, Status::Unknown);
        // The index of names spares a long list the search for one that it lacks.
        let first = self.container.get("env").and_then(|env| env.position_of_name(name)).unwrap_or(usize::MAX);
        let mut entries = self.list("env").iter().enumerate().take(self.visible).skip(first);
        let Some((index, entry)) = entries.rfind(|(_, entry)| entry.text_at(&["name"]) == name) else {
            return self.imports().rev().find_map(|(entry, kind, store)| {
                let key = name.strip_prefix(entry.text_at(&["prefix"]))?;
                read(&mut variable, stores.find(kind, store.text(), self.object)?, key)?;
                Some(Variable { declared: entry.at, note: Some("through envFrom".into()), ..variable.clone() })
            });
        };
        variable.declared = entry.get("name").and_then(|name| name.at);
        let Some(from) = entry.get("valueFrom").filter(|from| from.is_map()) else {
            let field = [Segment::Key("env".into()), Segment::Index(index), Segment::Key("value".into())];
            variable.source = self.object.source(FieldPath([&self.path.0[..], &field].concat()));
            variable.value = Some(entry.get("value").cloned().unwrap_or_else(|| Node::string("", entry.at)));
            return Some(Variable { status: Status::Resolved, ..variable });
        };
        let keyed = [("configMapKeyRef", "ConfigMap"), ("secretKeyRef", "Secret")];
        variable.note = match keyed.into_iter().find_map(|(key, kind)| Some((from.get(key)?, kind))) {
            Some((reference, kind)) => {
                let [store, key] = ["name", "key"].map(|key| reference.text_at(&[key]));
                match stores.find(kind, store, self.object).map(|store| read(&mut variable, store, key)) {
                    Some(Some(())) => None,
                    Some(None) => Some(format!("{kind}/{store} has no key {key} in this render")),
                    None => Some(format!("the key {key} of {kind}/{store}, which is not in this render")),
                }
            }
            None => Some(match from.text_at(&["fieldRef", "fieldPath"]) {
                "" => "the cluster sets it when the container starts".into(),
                field => format!("the pod's own {field}"),
            }),
        };
        Some(variable)
    }

    /// For a name that is not [`Self::defined`]: what outside this render could still set it.
    pub fn outside_source(&self, name: &str, stores: &Stores<'a>) -> Option<String> {
        let absent = self.imports().find(|(entry, kind, store)| {
            name.starts_with(entry.text_at(&["prefix"])) && stores.find(kind, store.text(), self.object).is_none()
        });
        let of_service =
            ["_SERVICE_HOST", "_SERVICE_PORT", "_TCP_ADDR", "_TCP_PORT"].iter().any(|it| name.contains(it));
        let built_in = WORKLOADS.contains(&self.object.kind()) && !self.object.id().gvk.group.contains('.');
        match absent {
            Some((_, kind, store)) => {
                Some(format!("it may come from {kind}/{}, which is not in this render", store.text()))
            }
            None if of_service => Some("Kubernetes sets it for a Service in the pod's namespace".into()),
            None if !built_in => Some(format!("the controller of {} may set it", self.object.kind())),
            None => None,
        }
    }

    /// The `env` entry that sets the name too late for this field to see it.
    pub fn defined_later(&self, name: &str) -> Option<&'a Node> {
        let later = self.list("env").iter().skip(self.visible.saturating_add(1));
        later.filter_map(|entry| entry.get("name")).find(|found| found.text() == name)
    }

    /// The names in `env`, for suggestions.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.list("env").iter().take(self.visible).map(|entry| entry.text_at(&["name"]))
    }

    fn list(&self, key: &str) -> &'a [Node] {
        self.container.get(key).map_or(&[], Node::items)
    }

    /// Each `envFrom` entry, with the kind and name of what it imports.
    fn imports(&self) -> impl DoubleEndedIterator<Item = (&'a Node, &'static str, &'a Node)> {
        self.list("envFrom").iter().filter_map(|entry| {
            let kinds = [("configMapRef", "ConfigMap"), ("secretRef", "Secret")];
            kinds.into_iter().find_map(|(key, kind)| Some((entry, kind, entry.dig(&[key, "name"])?)))
        })
    }
}

/// Gives the variable the value of a key, if the ConfigMap or Secret has it.
fn read(variable: &mut Variable, store: &Object, key: &str) -> Option<()> {
    let source = |section| Some((section, store.source(FieldPath::of_keys(&[section, key]))?));
    let (section, source) = source("stringData").or_else(|| source("data"))?;
    let mut value = source.node.clone();
    if store.kind() == "Secret" && section == "data" {
        let decoded = base64::engine::general_purpose::STANDARD.decode(value.text().replace('\n', ""));
        if let Some(text) = decoded.ok().and_then(|bytes| String::from_utf8(bytes).ok()) {
            value.value = Node::string(text, None).value;
        }
    }
    (variable.status, variable.value, variable.source) = (Status::Resolved, Some(value), Some(source));
    Some(())
}
