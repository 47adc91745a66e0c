//! Changing one object on behalf of a transform.

use std::fmt;

use serde_json::Value;

use super::rendered::caller;
use super::{Error, Object};
use crate::objects;
use crate::render::Output;
use crate::trace::{Code, Place, Problem, Result};
use crate::yaml::{FieldPath, Key, Node, Pen, Segment, from_json};

/// One object in the hands of a [`transform`](crate::Rendered::transform). Each write is recorded at your line.
pub struct Editor<'a> {
    object: &'a mut objects::Object,
    pen: &'a mut Pen,
    output: &'a Output,
}

impl<'a> Editor<'a> {
    pub(super) fn new(object: &'a mut objects::Object, pen: &'a mut Pen, output: &'a Output) -> Self {
        Self { object, pen, output }
    }

    /// The object as it stands, with the writes so far.
    pub fn object(&self) -> Object<'_> {
        Object::new(self.object, self.output)
    }

    /// Sets a field, making the maps on the way to it. The index just past the end of a list appends an item.
    ///
    /// # Errors
    ///
    /// If `field` is not a field path, leads through a value that is no map, or names an item that is not there.
    #[track_caller]
    pub fn set(&mut self, field: &str, value: impl Into<Value>) -> Result<(), Error> {
        let at = caller();
        let path = FieldPath::parse(field).map_err(Error::of)?;
        let value = from_json(&value.into(), Some(at));
        let id = self.object.id().clone();
        let unreachable =
            || Problem::error(Code::NoSuchField, format!("{id} has no place for the field {field}")).at(at);
        let written =
            self.object.edit(self.pen, |root, pen| write(root, &path, value, at, pen).ok_or_else(unreachable));
        written.map_err(Error::of)
    }

    /// Removes a field, and tells whether it was there.
    ///
    /// # Errors
    ///
    /// If `field` is not a field path.
    #[track_caller]
    pub fn remove(&mut self, field: &str) -> Result<bool, Error> {
        let at = Some(caller());
        let mut parent = FieldPath::parse(field).map_err(Error::of)?;
        let Some(last) = parent.0.pop() else { return Ok(false) };
        let removed = self.object.edit(self.pen, |root, pen| {
            Ok(parent.find_mut(root).and_then(|holder| match &last {
                Segment::Key(key) => pen.remove(holder, key, at),
                item => pen.remove_item(holder, item.position(holder)?, at),
            }))
        });
        Ok(removed.map_err(Error::of)?.is_some())
    }
}

fn write(root: &mut Node, path: &FieldPath, value: Node, at: Place, pen: &mut Pen) -> Option<()> {
    let (last, way) = path.0.split_last()?;
    let holder = way.iter().try_fold(root, |node, segment| match segment {
        Segment::Key(key) if node.get(key).is_none_or(Node::is_null) => pen.open_map(node, key, Some(at)),
        segment => node.child_mut(segment.position(node)?),
    })?;
    match last {
        Segment::Key(key) if holder.is_map() => pen.put(holder, Key::new(key.clone(), Some(at)), value),
        Segment::Index(index) if holder.is_list() && *index == holder.items().len() => {
            pen.insert(holder, *index, value)
        }
        item => pen.set(holder.child_mut(item.position(holder)?)?, value),
    }
    Some(())
}

impl fmt::Debug for Editor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Editor({})", self.object())
    }
}
