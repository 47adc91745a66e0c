//! The values of a chart, and the variables, through which a field can get its value.

use super::Search;
use super::lines::{part_for, sources};
use crate::edit::value::{existing_part, with_value};
use crate::explain::omissions;
use crate::trace::{Action, Condition};
use crate::yaml::{FieldPath, Node, Segment, walk_leaves};

/// What a template reads besides values, and no user can set.
const FACTS: [&str; 4] = ["Chart", "Release", "Capabilities", "Files"];

/// The name of a value or a variable, and what it has to become.
pub(super) type Input = (FieldPath, Node);

impl Search<'_> {
    /// Any one of them may give the field its value.
    pub(super) fn inputs(&self) -> Vec<Input> {
        let wish = self.wish;
        let Some(value) = &wish.value else { return Vec::new() };
        let mut inputs = Vec::from_iter(self.copied_value().map(|name| (name, value.clone())));
        match wish.field.find(wish.object.root()) {
            Some(now) => {
                let all = now.versions().flat_map(|version| sources(version, 1));
                for source in all.filter(|source| !FACTS.contains(&source.object.as_str())) {
                    inputs.extend(part_for(&source.node, now, value).map(|part| (source.field.clone(), part)));
                }
                // A blank value makes a template fall back on another.
                let condition = now.versions().find_map(|version| version.last_step().cause?.condition.as_deref());
                let part = part_for(&Node::null(None), now, value);
                inputs.extend(
                    condition.into_iter().flat_map(blank_values).filter_map(|name| Some((name, part.clone()?))),
                );
            }
            None => inputs.extend(self.omitted_values().into_iter().map(|name| (name, value.clone()))),
        }
        inputs.into_iter().filter_map(|input| self.with_whole_list(input)).collect()
    }

    /// The value of a chart that a template printed as it is. For a new field, that is one below the nearest map or list.
    fn copied_value(&self) -> Option<FieldPath> {
        let field = &self.wish.field;
        let root = self.wish.object.root();
        let known = existing_part(root, field).0.len();
        let mut node = FieldPath(field.0[..known].to_vec()).find(root)?;
        let mut depth = 0;
        // A map that `toYaml` printed has the template's place, and its values have their own.
        while let Some(child) = node.entries().first().map(|entry| &entry.value).or(node.items().last()) {
            node = child;
            depth += 1;
        }
        let is_it =
            |leaf: &Node| leaf.at.is_some() && node.versions().any(|own| own.at == leaf.at && own.same_value(leaf));
        let mut found = None;
        for values in self.values_of_charts() {
            walk_leaves(values, |path, leaf| {
                if found.is_none() && path.0.len() >= depth && is_it(leaf) {
                    found = Some(FieldPath([&path.0[..path.0.len() - depth], &field.0[known..]].concat()));
                }
            });
        }
        found
    }

    /// For a field that a template leaves out while some value is blank, its place in that value.
    fn omitted_values(&self) -> Vec<FieldPath> {
        let field = &self.wish.field;
        let depth = existing_part(self.wish.object.root(), field).0.len();
        // The value is what stands under a key, and it holds an item.
        let inner = &field.0[depth + usize::from(matches!(field.0[depth], Segment::Key(_)))..];
        let conditions = omissions(&self.wish.object, field, depth).map(|omission| &*omission.condition);
        conditions.flat_map(blank_values).map(|name| FieldPath([&name.0[..], inner].concat())).collect()
    }

    /// Helm replaces a list whole, so a value for one item brings a copy of the others. Only defaults are copied, since
    /// any other may have come from a secret or a variable.
    fn with_whole_list(&self, (name, value): Input) -> Option<Input> {
        let Some(depth) = name.0.iter().position(|segment| !matches!(segment, Segment::Key(_))) else {
            return Some((name, value));
        };
        let list_name = FieldPath(name.0[..depth].to_vec());
        let list = self.values_of_charts().find_map(|values| list_name.find(values));
        let list = list.cloned().unwrap_or_else(|| Node::null(None));
        let mut is_default = true;
        for item in list.items() {
            walk_leaves(item, |_, leaf| is_default &= leaf.last_step().action() == Action::Default);
        }
        match is_default {
            true => Some((list_name, with_value(&list, &name.0[depth..], Some(&value))?)),
            false => Some((name, value)),
        }
    }

    fn values_of_charts(&self) -> impl Iterator<Item = &Node> {
        self.render.outcome.iter().flat_map(|output| &output.releases).map(|release| &release.values)
    }
}

fn blank_values(condition: &Condition) -> impl Iterator<Item = FieldPath> {
    condition.blank_settings().filter_map(|name| FieldPath::parse(name).ok())
}
