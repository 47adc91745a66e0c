//! Reading one object, and asking why.

use std::fmt;

use serde_json::Value;

use super::{Error, Location};
use crate::explain::Explainer;
use crate::objects;
use crate::render::Output;
use crate::yaml::{FieldPath, emit, to_json};

/// One rendered object.
///
/// A field is spelled `spec.containers[name=web].image`, `spec.ports[0]` or `metadata.labels["a.example/b"]`.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    object: &'a objects::Object,
    output: &'a Output,
}

impl<'a> Object<'a> {
    pub(super) fn new(object: &'a objects::Object, output: &'a Output) -> Self {
        Self { object, output }
    }

    /// Such as `apps/v1`.
    pub fn api_version(&self) -> &'a str {
        self.object.root().text_at(&["apiVersion"])
    }

    /// Such as `Deployment`.
    pub fn kind(&self) -> &'a str {
        self.object.kind()
    }

    /// Its name as rendered.
    pub fn name(&self) -> &'a str {
        self.object.name()
    }

    /// `None` where none is written.
    pub fn namespace(&self) -> Option<&'a str> {
        Some(self.object.id().namespace.as_str()).filter(|namespace| !namespace.is_empty())
    }

    /// A field's value, if it is there.
    ///
    /// # Errors
    ///
    /// If `field` is not a field path.
    pub fn get(&self, field: &str) -> Result<Option<Value>, Error> {
        Ok(FieldPath::parse(field).map_err(Error::of)?.find(self.object.root()).map(to_json))
    }

    /// The whole object, ready to be deserialised into a client's types.
    pub fn to_json(&self) -> Value {
        to_json(self.object.root())
    }

    /// The whole object, as one YAML document.
    pub fn to_yaml(&self) -> String {
        emit(self.object.root())
    }

    /// Every write to a field, oldest first. The last step's location is the one to edit. It also explains a field that
    /// a layer removed. Secret values are masked, so the steps are safe to log.
    ///
    /// # Errors
    ///
    /// If the field was never there. The hints name the nearest that are.
    pub fn why(&self, field: &str) -> Result<Vec<Step>, Error> {
        let field = FieldPath::parse(field).map_err(Error::of)?;
        let history = Explainer::new(self.output, false).field(self.object, &field).map_err(Error::of)?;
        let steps = history.steps.iter().map(|step| Step {
            action: step.word(),
            detail: step.detail.to_string(),
            location: step.place.map(Location::of),
            before: step.before.as_ref().map(to_json),
            after: step.after.as_ref().map(to_json),
        });
        Ok(steps.collect())
    }
}

/// `Kind/name`, or `Kind/namespace/name`.
impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.object.id().fmt(f)
    }
}

impl fmt::Debug for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Object({self})")
    }
}

/// One write in a field's history.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    action: &'static str,
    detail: String,
    location: Option<Location>,
    before: Option<Value>,
    after: Option<Value>,
}

impl Step {
    /// The `action` that `overlens why --format json` prints: `defined`, `patched`, `image`, `transform` and so on.
    pub fn action(&self) -> &str {
        self.action
    }

    /// What the action alone does not tell, such as a transform's name. It may be empty.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// Where the value is written. `None` where that is unknown.
    pub fn location(&self) -> Option<&Location> {
        self.location.as_ref()
    }

    /// The value that it replaced.
    pub fn before(&self) -> Option<&Value> {
        self.before.as_ref()
    }

    /// The value that it wrote. `None` for a removal, and for a step that sums up writes below a map or list.
    pub fn after(&self) -> Option<&Value> {
        self.after.as_ref()
    }
}

/// The action, the location and the value as JSON, on one line.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.action)?;
        self.location.iter().try_for_each(|location| write!(f, " {location}"))?;
        self.after.iter().try_for_each(|value| write!(f, " {value}"))
    }
}
