//! Differences as JSON. Its keys are part of the public interface.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::report::{Compared, Report, Status};
use crate::diff::view::shown;
use crate::diff::{Change, FieldChange, ObjectChange, Origin, Risk, inside};
use crate::trace::Place;
use crate::yaml::to_json;

pub fn write(out: &mut impl Write, report: &Report, reveal: bool) -> io::Result<()> {
    let mut elements = Vec::new();
    for compared in &report.targets {
        let start = |mut element: Value, rest: Value| {
            if report.compared.is_some() {
                if let Some(destination) = compared.destination() {
                    element["cluster"] = destination.cluster.as_str().into();
                }
                element["targetChange"] = compared.word().replace("overridden", "masked").into();
            }
            joined(element, rest)
        };
        let target = compared.target.to_string();
        if compared.remark.is_some() || (compared.diff.is_empty() && compared.differs()) {
            let head =
                json!({"target": target, "object": null, "change": whole_change(compared), "fields": [], "risks": []});
            let at = compared.problem.as_ref().and_then(|(problem, _)| problem.place);
            elements.push(start(head, joined(json!({"message": compared.remark}), place(at))));
        }
        for change in &compared.diff.objects {
            let head = json!({"target": target, "object": change.object.id().label().as_str(), "change": change.change.name()});
            let mut element = start(head, object(change, reveal));
            if let Some(old) = change.before.as_ref().filter(|_| change.change == Change::Recreated) {
                let namespace = Some(old.id().namespace.as_str()).filter(|namespace| !namespace.is_empty());
                element["recreated"] = json!({"object": old.id().label().as_str(), "namespace": namespace});
            }
            elements.push(element);
        }
    }
    serde_json::to_writer_pretty(&mut *out, &elements)?;
    writeln!(out)
}

fn whole_change(compared: &Compared) -> &'static str {
    match compared.status {
        Status::Added => "added",
        Status::Deleted => "removed",
        Status::Broken => "broken",
        Status::Waiting | Status::Blocked => "unknown",
        Status::Compared | Status::Repaired => "changed",
    }
}

fn object(change: &ObjectChange, reveal: bool) -> Value {
    let changed = change.fields.iter().map(|field| joined(values(change, field, reveal), origin(field.origin)));
    // An overridden field names the line that overrides it, since that is the one to edit.
    let overridden = change.overridden.iter().map(|overridden| {
        let edit = json!({"masked": true, "edit": origin(overridden.edit.origin)});
        joined(joined(values(change, &overridden.edit, reveal), place(overridden.by)), edit)
    });
    let followers = change.followers.iter().map(|follower| {
        let [before, after] = shown(change, &follower.field, reveal).map(|value| value.as_ref().map(to_json));
        let object = follower.object.id().label().to_string();
        let field = follower.field.path.to_string();
        json!({"object": object, "field": field, "before": before, "after": after})
    });
    let namespace = Some(change.object.id().namespace.as_str()).filter(|namespace| !namespace.is_empty());
    let lists = json!({"fields": changed.chain(overridden).collect::<Value>(), "followers": followers.collect::<Value>(), "risks": Value::from_iter(change.risks.iter().map(risk))});
    joined(joined(json!({"namespace": namespace}), origin(change.origin)), lists)
}

fn values(change: &ObjectChange, field: &FieldChange, reveal: bool) -> Value {
    let [before, after] = shown(change, field, reveal);
    let embedded = before.as_ref().zip(after.as_ref()).map(|(old, new)| inside(&change.object, old, new));
    let plain = |field: &FieldChange| {
        let [before, after] = [&field.before, &field.after].map(|value| value.as_ref().map(to_json));
        json!({"field": field.path.to_string(), "before": before, "after": after})
    };
    let mut element = plain(&FieldChange { before, after, ..field.clone() });
    if field.reordered {
        element["reordered"] = true.into();
    }
    if let Some(embedded) = embedded.filter(|embedded| !embedded.is_empty()) {
        element["inside"] = embedded.iter().map(plain).collect();
    }
    element
}

fn risk(risk: &Risk) -> Value {
    let field = risk.field.as_ref().map(ToString::to_string);
    let head = json!({"code": risk.code.name(), "field": field, "message": risk.message, "object": risk.object.id().label().as_str()});
    joined(head, place(risk.origin.place()))
}

fn origin(origin: Origin) -> Value {
    let mut element = place(origin.place());
    if origin.gone.is_some() {
        element["was"] = place(origin.gone);
    }
    element
}

fn place(place: Option<Place>) -> Value {
    json!({"file": place.map(|place| place.file.to_string()), "line": place.and_then(Place::known_line)})
}

fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}
