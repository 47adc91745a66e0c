//! Extending a kustomization's patch for the object, or adding one in the style of those that it has.

use super::{Search, SourceFile, map, text};
use crate::edit::Edit;
use crate::edit::changes::FileEdit;
use crate::edit::spelling::Manner;
use crate::edit::value::{existing_part, nested};
use crate::files::{Entry, normalize};
use crate::objects::Id;
use crate::yaml::{Dialect, FieldPath, Key, Node, Segment, load_embedded};

const OLD_MERGE_KEY: &str = "patchesStrategicMerge";

impl Search<'_> {
    pub(super) fn patches(&mut self, (file, root): &(SourceFile, Node)) {
        for key in [OLD_MERGE_KEY, "patchesJson6902", "patches"] {
            root.items_at(&[key]).iter().rev().for_each(|entry| _ = self.extend(file, entry));
        }
        let id = self.entering(file.id);
        let neighbours = root.items_at(&["patches"]);
        let is_operations = |entry: &Node| entry.text_at(&["patch"]).trim_start().starts_with("- op");
        let prefers_operations = !neighbours.is_empty() && neighbours.iter().all(is_operations);
        if prefers_operations {
            self.add_operation(file, root, &id);
        }
        self.add_merge_patch(file, root, &id);
        self.add_operation(file, root, &id);

        // `patches` run before the namespace, the labels and the images of their own layer, and this runs after them.
        for target in self.selectors(&id) {
            let name = format!("set-{}-{}", id.gvk.kind.to_lowercase(), root.items_at(&["transformers"]).len() + 1);
            let transformer = map([
                ("apiVersion", text("builtin")),
                ("kind", text("PatchTransformer")),
                ("metadata", map([("name", text(&name))])),
                ("target", target),
                ("patch", self.operations()),
            ]);
            let edit = file.append(root, "transformers", &text(&Manner::default().document(&transformer)));
            self.offer(file.id, format!("adds a patch to the `transformers` of {}", file.id), edit);
        }
    }

    fn extend(&mut self, kustomization: &SourceFile, entry: &Node) -> Option<()> {
        let inline = entry.get("patch").or(Some(entry).filter(|entry| entry.text().contains('\n')));
        let own_file = match inline {
            Some(_) => None,
            None => {
                Some(self.open(&normalize(&kustomization.id.dir().join(entry.get("path").unwrap_or(entry).text())))?)
            }
        };
        let file = own_file.as_ref().unwrap_or(kustomization);
        let documents =
            inline.map_or_else(|| file.documents(), |own| load_embedded(own, Dialect::Standard).unwrap_or_default());
        for document in &documents {
            let (kind, name) = match entry.get("target") {
                Some(target) => (target.text_at(&["kind"]), target.text_at(&["name"])),
                None => (document.text_at(&["kind"]), document.text_at(&["metadata", "name"])),
            };
            let object = &self.wish.object;
            if !["", object.kind()].contains(&kind)
                || !(name.is_empty() || object.all_ids().any(|id| id.name == name.replace('\\', "")))
            {
                continue;
            }
            let edit = match self.merge_part() {
                _ if document.is_list() => {
                    file.put(document.at, &[Segment::Index(document.items().len())], &self.operation())
                }
                Some(value) => file.put(document.at, &self.wish.field.0, &value),
                None => None,
            };
            self.offer(kustomization.id, format!("extends the patch in {}", file.id), edit);
        }
        Some(())
    }

    /// What a merge patch has at the field. It cannot address an item by its position.
    fn merge_part(&self) -> Option<Node> {
        let segments = &self.wish.field.0;
        if segments.iter().any(|segment| matches!(segment, Segment::Index(_))) {
            return None;
        }
        Some(match (&self.wish.value, segments.last()) {
            (Some(value), _) => value.clone(),
            (None, Some(Segment::Match { key, value })) => map([(key, text(value)), ("$patch", text("delete"))]),
            (None, _) => Node::null(None),
        })
    }

    fn add_merge_patch(&mut self, file: &SourceFile, root: &Node, id: &Id) {
        let Some(part) = self.merge_part() else { return };
        let mut metadata = map([("name", text(&id.name))]);
        if !id.namespace.is_empty() {
            metadata.graft(Key::new("namespace", None), text(&id.namespace));
        }
        let head =
            map([("apiVersion", text(&id.gvk.api_version())), ("kind", text(&id.gvk.kind)), ("metadata", metadata)]);
        let Some(patch) = crate::edit::value::with_value(&head, &self.wish.field.0, Some(&part)) else { return };
        let document = Manner::default().document(&patch);
        let is_old_style = root.get(OLD_MERGE_KEY).is_some() && root.get("patches").is_none();
        let neighbours = root.items_at(&[if is_old_style { OLD_MERGE_KEY } else { "patches" }]);
        let names = neighbours.iter().filter_map(|entry| entry.get("path").unwrap_or(entry).as_str());
        let edit = match names.rev().find(|name| !name.contains('\n')) {
            Some(neighbour) => self.patch_file(file, root, neighbour, is_old_style, document),
            None => file.append(root, "patches", &map([("patch", text(document.trim_end_matches('\n')))])),
        };
        self.offer(file.id, format!("adds a patch to {}", file.id), edit);
    }

    /// A new file beside `neighbour`, and the entry that lists it.
    fn patch_file(
        &self,
        file: &SourceFile,
        root: &Node,
        neighbour: &str,
        is_old_style: bool,
        document: String,
    ) -> Option<Edit> {
        let folder = neighbour.rfind('/').map_or("", |end| &neighbour[..=end]);
        let folder = if folder.contains("..") || folder.starts_with('/') { "" } else { folder };
        let object = &self.wish.object;
        let stem = format!("{}-{}", object.original_id().name, object.kind()).to_lowercase();
        let stem = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let extension = if neighbour.ends_with(".yml") { "yml" } else { "yaml" };
        let numbers = [String::new()].into_iter().chain((2..100).map(|number| format!("-{number}")));
        let path_of = |name: &String| normalize(&file.id.dir().join(name));
        let name = (numbers.map(|number| format!("{folder}{stem}-patch{number}.{extension}")))
            .find(|name| self.planner.files.entry(&path_of(name)) == Entry::Missing)?;
        let path = path_of(&name);
        // A link could lead out of the repository.
        let is_plain_folder = |dir: &std::path::Path| self.planner.files.entry(dir) == Entry::Dir;
        if !path.ancestors().skip(1).take_while(|dir| *dir != file.id.dir()).all(is_plain_folder) {
            return None;
        }
        let mut edit = match is_old_style {
            true => file.append(root, OLD_MERGE_KEY, &text(&name))?,
            false => file.append(root, "patches", &map([("path", text(&name))]))?,
        };
        let document = if file.text.contains("\r\n") { document.replace('\n', "\r\n") } else { document };
        edit.files.insert(0, FileEdit { path, before: None, after: Some(document) });
        Some(edit)
    }

    fn add_operation(&mut self, file: &SourceFile, root: &Node, id: &Id) {
        for target in self.selectors(id) {
            let edit = file.append(root, "patches", &map([("target", target), ("patch", self.operations())]));
            self.offer(file.id, format!("adds a JSON patch to {}", file.id), edit);
        }
    }

    /// The shortest `target` for the object, and longer ones if it has a namesake.
    pub(super) fn selectors(&self, id: &Id) -> Vec<Node> {
        let selector = |id: &Id, is_long: bool| {
            // The name is a pattern, in which a dot is left to match itself too.
            let name = regex::escape(&id.name).replace("\\-", "-").replace("\\.", ".");
            let fields =
                [("group", &*id.gvk.group), ("kind", &id.gvk.kind), ("name", &name), ("namespace", &id.namespace)];
            let needed = fields
                .into_iter()
                .filter(|(key, value)| !value.is_empty() && (is_long || ["kind", "name"].contains(key)));
            Node::map_of(needed.map(|(key, value)| (key, text(value))), None)
        };
        let object = &self.wish.object;
        let mut others =
            self.render.outcome.iter().flat_map(|output| &output.objects).filter(|other| !other.shares(object));
        if others.any(|other| other.kind() == id.gvk.kind && other.all_ids().any(|own| own.name == id.name)) {
            return vec![selector(id, true), selector(object.id(), true)];
        }
        vec![selector(id, false)]
    }

    /// A JSON patch of one operation, as text.
    pub(super) fn operations(&self) -> Node {
        text(Manner::default().document(&Node::list(vec![self.operation()], None)).trim_end_matches('\n'))
    }

    fn operation(&self) -> Node {
        let root = self.wish.object.root();
        let field = &self.wish.field;
        let mut path = existing_part(root, field);
        let missing = &field.0[path.0.len()..];
        let Some(value) = &self.wish.value else { return map([("op", text("remove")), ("path", pointer(&path))]) };
        let is_null = path.find(root).is_some_and(Node::is_null);
        let (operation, value) = match missing.first() {
            Some(Segment::Key(key)) if !is_null => {
                path.0.push(Segment::Key(key.clone()));
                ("add", nested(&missing[1..], value.clone()))
            }
            Some(_) if !is_null => {
                path.0.push(Segment::Key("-".into()));
                ("add", nested(missing, value.clone()).items()[0].clone())
            }
            _ => ("replace", nested(missing, value.clone())),
        };
        map([("op", text(operation)), ("path", pointer(&path)), ("value", value)])
    }
}

fn pointer(path: &FieldPath) -> Node {
    let part = |segment: &Segment| match segment {
        Segment::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
        Segment::Index(index) => format!("/{index}"),
        Segment::Match { .. } => String::new(),
    };
    text(&String::from_iter(path.0.iter().map(part)))
}
