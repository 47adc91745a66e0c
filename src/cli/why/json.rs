//! `overlens why --format json`. Its keys are part of the public interface.

use std::io::{self, Write};

use serde::ser::{SerializeSeq, Serializer};
use serde_json::{Map, Value as Json, json};

use super::{DEEPEST_SOURCE, Subject, leaves};
use crate::explain::{Explainer, History, WhyStep};
use crate::objects::Object;
use crate::trace::{Condition, Place};
use crate::yaml::{FieldPath, to_json};

pub(super) fn write(mut out: impl Write, explainer: Explainer, subject: &Subject) -> io::Result<()> {
    let mut serializer = serde_json::Serializer::pretty(&mut out);
    let mut array = serializer.serialize_seq(None)?;
    let mut add = |object: &Object, histories: &[History]| {
        histories.iter().try_for_each(|history| array.serialize_element(&element(explainer, Some(object), history, 0)))
    };
    let whole = |object| leaves(explainer, object, &FieldPath::default());
    match subject {
        Subject::Everything => explainer.output.objects.iter().try_for_each(|object| add(object, &whole(object)))?,
        Subject::Object(object) => add(object, &whole(object))?,
        Subject::Branch(object, history) => add(object, &leaves(explainer, object, &history.field))?,
        Subject::Single(object, history) => add(object, std::slice::from_ref(history))?,
    }
    array.end()?;
    writeln!(out)?;
    out.flush()
}

fn element(explainer: Explainer, object: Option<&Object>, history: &History, depth: usize) -> Json {
    json!({
        "object": history.object.as_str(),
        "namespace": object.map(|object| object.id().namespace.as_str()).filter(|namespace| !namespace.is_empty()),
        "field": history.field.to_string(),
        "value": history.value.as_ref().map(to_json),
        "steps": Json::from_iter(history.steps.iter().map(|one| step(explainer, one, depth))),
    })
}

fn step(explainer: Explainer, step: &WhyStep, depth: usize) -> Json {
    let mut keys = Map::from_iter([("action".to_owned(), step.word().into())]);
    keys.extend(place(step.place));
    let mut add = |key: &str, value: Json| keys.insert(key.into(), value);
    add("before", step.before.as_ref().map(to_json).into());
    add("after", step.after.as_ref().map(to_json).into());
    add("layer", step.layer.map(|layer| layer.to_string()).into());
    add("changed", step.changed.into());
    add("shadowed", step.shadowed.into());
    if step.entry.is_some() {
        add("entry", place(step.entry).into());
    }
    if !step.detail.is_empty() {
        add("detail", step.detail.as_str().into());
    }
    if let Some(innermost) = &step.condition {
        add("conditions", innermost.chain().map(condition).collect());
    }
    if !step.sources.is_empty() && depth < DEEPEST_SOURCE {
        let follow = |link| element(explainer, explainer.owner(link), &explainer.follow(link), depth + 1);
        add("sources", step.sources.iter().map(follow).collect());
    }
    keys.into()
}

fn condition(condition: &Condition) -> Json {
    let found = condition.found.iter().map(|found| {
        let mut keys = Map::from_iter([
            ("name".into(), found.name.as_str().into()),
            ("state".into(), found.state.as_str().into()),
        ]);
        keys.extend(place(found.at));
        Json::from(keys)
    });
    let mut keys = place(condition.at);
    keys.insert("found".into(), found.collect());
    keys.into()
}

fn place(place: Option<Place>) -> Map<String, Json> {
    Map::from_iter([
        ("file".into(), place.map(|place| place.file.to_string()).into()),
        ("line".into(), place.and_then(Place::known_line).into()),
        ("column".into(), place.and_then(Place::known_column).into()),
    ])
}
