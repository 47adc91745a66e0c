//! Patch directives that kustomize does not act on.

use super::RenderIndex;
use super::kustomization::Kustomization;
use crate::objects::Object;
use crate::trace::{Action, Code, Place, Problem};
use crate::yaml::{Entry, Node, walk};

fn is_directive(entry: &Entry) -> bool {
    let key = entry.key.text.as_str();
    match key.split('/').next() {
        Some("$patch") => entry.value.as_scalar().is_some(),
        Some("$retainKeys" | "$setElementOrder" | "$deleteFromPrimitiveList") => entry.value.is_list(),
        _ => false,
    }
}

/// Directives that a patch left in an object. One that was defined deep inside it is meant for another tool.
pub(super) fn leaked(object: &Object) -> Vec<Problem> {
    let problem = |entry: &Entry| {
        Problem::warning(
            Code::LeakedDirective,
            format!("`{}` ends up in the output, in {}", entry.key.text, object.id().label()),
        )
        .at(entry.key.at)
    };
    let mut found = Vec::new();
    if let Some(entry) = object.birth().root.entry("$patch").filter(|_| object.root().get("$patch").is_some()) {
        found.push(problem(entry).hint("this is a patch: list it under `patches`, not `resources`"));
    }
    if !object.stages().iter().flat_map(|stage| &stage.causes).any(|cause| cause.action == Action::MergePatch) {
        return found;
    }
    visit_changed(object.root(), Some(&object.birth().root), &mut |entry| {
        if is_directive(entry) && entry.value.last_step().action() == Action::MergePatch {
            found.push(problem(entry).hint(match entry.key.text.as_str() {
                "$patch" => "with no merge key for this list, the patch's list replaces it as written; use a JSON patch, or write the whole list",
                _ => "kustomize acts only on `$patch`; use a JSON patch for this",
            }));
        }
    });
    found
}

/// Visits the entries of every map that is not shared with the object as it was born.
fn visit_changed(node: &Node, born: Option<&Node>, visit: &mut impl FnMut(&Entry)) {
    if born.is_some_and(|born| born.shares(node)) {
        return;
    }
    for entry in node.entries() {
        visit(entry);
        if !entry.value.is_leaf() {
            visit_changed(&entry.value, born.and_then(|born| born.get(&entry.key.text)), visit);
        }
    }
    for (index, item) in node.items().iter().enumerate() {
        visit_changed(item, born.and_then(|born| born.items().get(index)), visit);
    }
}

/// List items marked `$patch: replace` of which nothing reached any object that their patch matched.
pub(super) fn ignored(own: &Kustomization, index: &RenderIndex) -> Vec<Problem> {
    let entries = own.listed("patches").iter().chain(own.listed("patchesStrategicMerge"));
    let mut found = Vec::new();
    for entry in entries.filter(|entry| own.patch_mentions(entry, "$patch", &index.read_files)) {
        for document in own.patch_documents(entry, &index.read_files) {
            walk(&document, &mut |_, node| {
                let replacing = |item: &&Node| item.text_at(&["$patch"]) == "replace" && item.entries().len() > 1;
                let lost = node.items().iter().filter(replacing).filter(|item| is_lost(item, entry.at, own, index));
                found.extend(lost.map(|item| {
                    Problem::warning(
                        Code::IgnoredDirective,
                        "`$patch: replace` on a list item does nothing, and the rest of the item is lost",
                    )
                    .at(item.entry("$patch").and_then(|directive| directive.key.at))
                    .hint("remove the directive to merge the item, or replace the item with a JSON patch")
                }));
                true
            });
        }
    }
    found
}

fn is_lost(item: &Node, entry: Option<Place>, own: &Kustomization, index: &RenderIndex) -> bool {
    fn holds(node: &Node, at: Option<Place>) -> bool {
        node.at == at || node.children().any(|child| holds(child, at))
    }
    let outputs = index.readers(own.file.id).iter().filter_map(|render| render.outcome.as_ref().ok());
    let mut effects = index.logs.iter().flat_map(|log| &log.effects);
    let mut stages = outputs.flat_map(|output| &output.objects).flat_map(Object::stages);
    effects.any(|effect| effect.entry == entry && effect.matched > 0)
        && !stages.any(|stage| stage.layer == own.file.id && holds(&stage.root, item.at))
}
