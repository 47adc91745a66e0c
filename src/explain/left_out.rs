//! Why did a template not print it?

use super::Explainer;
use crate::objects::Object;
use crate::trace::{Action, Code, Condition, Omission, Problem};
use crate::yaml::{FieldPath, Node, Segment};

const MOST_NAMED: usize = 3;

/// For a field whose first `depth` segments lead to `parent`, and no further.
pub(super) fn field(object: &Object, field: &FieldPath, depth: usize, parent: &Node) -> Option<Problem> {
    object.birth().root.last_step().cause.filter(|cause| cause.action == Action::Template)?;
    let name = name_of(field.0.get(depth)?);
    let mut omissions = omissions(object, field, depth).filter(|omission| omission.name == name);
    let lacks = format!("{} has no {field}", object.id().label());
    if let Some(first) = omissions.next() {
        let others =
            omissions.take(MOST_NAMED - 1).map(|other| format!("it is also left out because {}", other.condition));
        let problem = Problem::error(Code::NoSuchField, format!("{lacks}, because {}", first.condition));
        return Some(problem.at(first.condition.at).hints(first.condition.remedy()).hints(others));
    }
    let (value, at) = copied_value(parent)?;
    let wanted = FieldPath([&value.0[..], &field.0[depth..]].concat());
    let problem = Problem::error(Code::NoSuchField, format!("{lacks}, because the value {value} has none"));
    Some(problem.at(at).hint(format!("set {wanted}")))
}

/// What a template left out that may have been the segment at `depth` of a field, up to which the field exists.
pub fn omissions<'a>(object: &'a Object, field: &'a FieldPath, depth: usize) -> impl Iterator<Item = &'a Omission> {
    let parent = FieldPath(field.0[..depth].to_vec()).find(object.root());
    let is_it = move |omission: &&Omission| {
        let under = FieldPath::parse(&omission.under).ok().and_then(|under| under.find(object.root()));
        under.zip(parent).is_some_and(|(under, parent)| std::ptr::eq(under, parent))
            && (omission.name.is_empty() || field.0.get(depth).is_some_and(|segment| omission.name == name_of(segment)))
    };
    object.birth().root.last_step().cause.into_iter().flat_map(|cause| &cause.omissions).filter(is_it)
}

fn name_of(segment: &Segment) -> &str {
    match segment {
        Segment::Key(name) | Segment::Match { value: name, .. } => name,
        Segment::Index(_) => "",
    }
}

/// The value that a template printed whole as this map or list, and where it did that.
fn copied_value(node: &Node) -> Option<(FieldPath, Option<crate::trace::Place>)> {
    if node.is_leaf() {
        let printed = node
            .versions()
            .find(|version| version.last_step().action() == Action::Template && !version.shares_write(node))?;
        let path = FieldPath::parse(&printed.last_step().cause?.detail).ok().filter(|path| !path.0.is_empty())?;
        return Some((path, printed.at));
    }
    let entry = node.entries().first()?;
    let (mut path, at) = copied_value(&entry.value)?;
    // A key that the template wrote itself lies in the template.
    let is_copied = entry.key.at.map(|key| key.file) != at.map(|at| at.file);
    (is_copied && path.0.pop()? == Segment::Key(entry.key.text.clone())).then_some((path, at))
}

impl Explainer<'_> {
    /// The fields that conditions kept a template from printing, and that nothing has added since.
    pub fn left_out_fields(&self, object: &Object) -> Vec<FieldPath> {
        let Some(cause) = object.birth().root.last_step().cause else { return Vec::new() };
        let mut fields = Vec::new();
        for omission in cause.omissions.iter().filter(|omission| !omission.name.is_empty()) {
            let Ok(under) = FieldPath::parse(&omission.under) else { continue };
            let Some(parent) = under.find(object.root()) else { continue };
            let field = under.join(if parent.is_list() {
                Segment::Match { key: "name".into(), value: omission.name.clone() }
            } else {
                Segment::Key(omission.name.clone())
            });
            if field.find(object.root()).is_none() && !fields.contains(&field) {
                fields.push(field);
            }
        }
        fields
    }

    /// Tells of the objects of a kind that conditions left out. Their names were never worked out, so those whose
    /// templates are called most like `name` come first.
    pub(super) fn left_out(&self, kind: &str, name: &str) -> Vec<String> {
        let mut found: Vec<_> = self.output.releases.iter().flat_map(|release| release.left_out(kind)).collect();
        found.sort_by_cached_key(|left_out| {
            let path = left_out.at.map(|at| at.file.to_string().to_lowercase()).unwrap_or_default();
            std::cmp::Reverse(name.split('-').filter(|word| path.contains(word)).count())
        });
        let tell = |at: Option<crate::trace::Place>, condition: &Condition| {
            let at = at.map_or("a template".into(), |at| format!("{}:{}", at.file, at.line));
            let remedy = condition.remedy().map(|remedy| format!("; {remedy}")).unwrap_or_default();
            format!("the {kind} of {at} is left out because {condition}{remedy}")
        };
        found.iter().take(MOST_NAMED).map(|left_out| tell(left_out.at, &left_out.condition)).collect()
    }
}
