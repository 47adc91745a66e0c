//! A HelmRelease's values, merged as helm-controller merges them.

use std::sync::Arc;

use super::key::{self, Key};
use super::scope::Scope;
use super::{config, substitute};
use crate::helm::{SetGrammar, Values, merged_values};
use crate::objects::Object;
use crate::secrets::is_secret_source;
use crate::trace::{Action, Cause, Code, OrAt, Problem, Result};
use crate::yaml::{Dialect, Node, Pen, Source, Value, load_embedded, load_text};

pub fn of(scope: &Scope, release: &Object) -> Result<Vec<Values>> {
    let spec = key::spec(release);
    let mut inline =
        spec.get("values").filter(|values| !values.is_null()).map_or(Node::map(Vec::new(), None), Node::as_printed);
    if let Err(problem) = substitute::require_known(&inline) {
        scope.report(problem);
    }
    let merged = |layers: &[Values]| merged_values(scope.job.helm(), layers);
    let mut layers = Vec::new();
    for reference in key::items(spec, "valuesFrom") {
        let Some((text, source)) = find(scope, release, reference) else { continue };
        let Some(path) = key::text(reference, "targetPath") else {
            layers.push(Values::Tree(parsed(&text, &source).through(reference.at)?));
            continue;
        };
        let assignment = assignment(path, &text, &source, key::is_true(reference, "literal"));
        let is_shared = shares_parent(path, &inline, &merged(&layers)?);
        layers.extend([Values::Tree(inline.clone()), assignment.clone()]);
        merged(&layers).through(reference.at)?;
        if is_shared {
            inline = merged(&[Values::Tree(inline), assignment])?;
        }
    }
    layers.push(Values::Tree(inline));
    Ok(layers)
}

/// `values` wins in the end. But Flux's merge shares its lists, and the maps that nothing before it has, and a
/// `targetPath` into one of those writes to `values` itself.
fn shares_parent(path: &str, inline: &Node, before: &Node) -> bool {
    let mut inline = Some(inline);
    let mut before = Some(before);
    let path = path.replace("\\.", "\0");
    let parents = path.split_inclusive(['.', '[']).filter_map(|part| part.strip_suffix(['.', '[']));
    for key in parents.map(|key| key.replace('\0', ".")) {
        inline = inline.and_then(|map| map.get(&key));
        before = before.and_then(|map| map.get(&key));
        if inline.is_some_and(|own| own.is_list() || (own.is_map() && !before.is_some_and(Node::is_map))) {
            return true;
        }
    }
    false
}

fn pen(action: Action, text: &Node) -> Pen {
    Pen::new(Arc::new(Cause { layer: text.at.map(|at| at.file), ..Cause::of(action) }))
}

/// The values in a ConfigMap's or Secret's text, each at its own line and leading back to that key.
fn parsed(text: &Node, source: &Source) -> Result<Node> {
    let written = text.versions().find(|version| version.last_step().action() != Action::Substitution).unwrap_or(text);
    let mut placed = written.clone();
    if let (Value::Scalar(scalar), Some(now)) = (&mut placed.value, text.as_scalar()) {
        scalar.text = now.text.clone();
    }
    // A generator's text is the whole of its file.
    let documents = match written.at.filter(|at| at.line <= 1 && at.column <= 1) {
        Some(at) => load_text(at.file, text.text())?,
        None => load_embedded(&placed, Dialect::FirstDocument)?,
    };
    let tree = documents.into_iter().next().unwrap_or(Node::map(Vec::new(), text.at));
    // One secret variable in a ConfigMap does not make secrets of the values that were written beside it.
    let has_open_parts = !source.object.starts_with("Secret/") && is_secret_source(source);
    let pen = pen(Action::Value, written);
    let mut link = |leaf: &Node| {
        let is_open = has_open_parts
            && written.text().contains(leaf.text())
            && !is_secret_source(&Source { node: written.clone(), ..source.clone() });
        Some(pen.record(None, leaf.clone(), if is_open { &[] } else { std::slice::from_ref(source) }))
    };
    Ok(tree.map_scalars(&mut link).unwrap_or(tree))
}

/// Flux hands `PATH=TEXT` to the parser of `--set`, or of `--set-string` if the text is in quotes.
fn assignment(path: &str, text: &Node, source: &Source, is_literal: bool) -> Values {
    let is_quoted = ['\'', '"'].into_iter().any(|quote| text.text().starts_with(quote) && text.text().ends_with(quote));
    let linked = |node: Node| pen(Action::Set, text).record(None, node, std::slice::from_ref(source));
    let line = |value: &str| linked(Node::string(format!("{path}={value}"), text.at));
    match (is_literal, is_quoted) {
        (true, _) => {
            let value = linked(Node::scalar(crate::helm::quoted(text.text()), text.at));
            Values::Set(SetGrammar::PathOf(value), Node::string(path, text.at))
        }
        (_, true) => Values::Set(SetGrammar::Strings, line(text.text().trim_matches(['\'', '"']))),
        _ => Values::Set(SetGrammar::Typed, line(text.text())),
    }
}

/// The text that an entry of `valuesFrom` refers to. If it is not at hand, the render goes on without it and says so.
fn find(scope: &Scope, release: &Object, reference: &Node) -> Option<(Node, Source)> {
    let holder = Key::new(reference.text_at(&["kind"]), release.id().scope(), reference.text_at(&["name"]));
    let name = key::text(reference, "valuesKey").unwrap_or("values.yaml");
    let datum = scope.find(&holder).map(|object| config::data(&object).into_iter().rfind(|datum| datum.name == name));
    let (code, reason) = match datum {
        Some(Some(datum)) => match datum.value {
            Ok(text) => return Some((text, datum.source)),
            Err(reason) => {
                scope.note_unknown(format!("{name} of {holder}"), datum.source.node.text());
                (Code::UnknownVariable, reason)
            }
        },
        _ if key::is_true(reference, "optional") => return None,
        Some(None) => (Code::FluxValues, format!("{holder} has no key {name}")),
        None => {
            scope.note_unknown(format!("{name} of {holder}"), reference.text_at(&["targetPath"]));
            (Code::UnknownVariable, format!("only the cluster has {holder}"))
        }
    };
    let problem = Problem::error(code, format!("these values are unknown: {reason}"));
    scope.report(problem.at(key::place(reference, "name")).hint("the chart is rendered without them"));
    None
}
