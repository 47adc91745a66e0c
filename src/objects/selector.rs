//! Choosing objects by kind, name, namespace, labels and annotations.

use smol_str::SmolStr;

use super::{Id, LabelSelector, Object, Pattern};
use crate::trace::{OrAt, Place, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelectorField {
    Name,
    Kind,
    Namespace,
    Group,
    Version,
    Labels,
    Annotations,
}

impl SelectorField {
    /// The most telling first, so that most objects fail on the first test.
    pub const ALL: [Self; 7] =
        [Self::Name, Self::Kind, Self::Namespace, Self::Group, Self::Version, Self::Labels, Self::Annotations];
    pub const IDENTITY: [Self; 5] = [Self::Name, Self::Kind, Self::Namespace, Self::Group, Self::Version];

    /// Its key in a kustomization.
    pub fn key(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::Kind => "kind",
            Self::Namespace => "namespace",
            Self::Group => "group",
            Self::Version => "version",
            Self::Labels => "labelSelector",
            Self::Annotations => "annotationSelector",
        }
    }

    /// The part of an identity that it tests; `None` for labels and annotations.
    pub fn of(self, id: &Id) -> Option<&str> {
        match self {
            Self::Name => Some(&id.name),
            Self::Kind => Some(&id.gvk.kind),
            Self::Namespace => Some(id.scope()),
            Self::Group => Some(&id.gvk.group),
            Self::Version => Some(&id.gvk.version),
            Self::Labels | Self::Annotations => None,
        }
    }
}

/// One line of a selector.
#[derive(Clone, Debug)]
pub struct Criterion {
    pub field: SelectorField,
    pub text: SmolStr,
    pub at: Option<Place>,
    test: Test,
}

#[derive(Clone, Debug)]
enum Test {
    Pattern(Pattern),
    Exact,
    Labels(LabelSelector),
}

impl Criterion {
    /// Parts of the identity are regular expressions.
    pub fn new(field: SelectorField, text: &str, at: Option<Place>) -> Result<Self> {
        let test = match field {
            SelectorField::Labels | SelectorField::Annotations => LabelSelector::parse(text).map(Test::Labels),
            _ => Pattern::whole(text).map(Test::Pattern),
        };
        Ok(Self { field, text: text.into(), at, test: test.or_at(at)? })
    }

    /// A part of the identity that must be this very text.
    pub fn exact(field: SelectorField, text: &str, at: Option<Place>) -> Self {
        Self { field, text: text.into(), at, test: Test::Exact }
    }

    /// Tests an object as if `id` were its identity.
    pub fn holds(&self, object: &Object, id: &Id) -> bool {
        let part = || self.field.of(id).unwrap_or_default();
        match &self.test {
            Test::Pattern(pattern) => pattern.matches(part()),
            Test::Exact => self.text == part(),
            Test::Labels(selector) => {
                let key = if self.field == SelectorField::Labels { "labels" } else { "annotations" };
                selector.matches(object.root().dig(&["metadata", key]))
            }
        }
    }

    /// As a patch's target tests: a name or namespace may be the original or the current one.
    pub fn selects(&self, object: &Object) -> bool {
        let renamable = matches!(self.field, SelectorField::Name | SelectorField::Namespace);
        self.holds(object, object.id()) || (renamable && self.holds(object, object.original_id()))
    }

    pub fn tests_identity(&self) -> bool {
        !matches!(self.test, Test::Labels(_))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Selector {
    pub criteria: Vec<Criterion>,
    pub at: Option<Place>,
}

impl Selector {
    /// As a patch's target selects.
    pub fn selects(&self, object: &Object) -> bool {
        self.criteria.iter().all(|criterion| criterion.selects(object))
    }

    /// The name that it asks for, unless that is a pattern which other names could match.
    pub fn exact_name(&self) -> Option<&str> {
        let name = &self.criteria.iter().find(|criterion| criterion.field == SelectorField::Name)?.text;
        (Pattern::is_plain(name) && !name.is_empty() && !name.contains('.')).then_some(name)
    }

    /// As a replacement selects: any one identity that the object has had must pass every test.
    pub fn selects_any_id(&self, object: &Object) -> bool {
        object.all_ids().any(|id| self.criteria.iter().all(|criterion| criterion.holds(object, id)))
    }
}
