//! YAML as Helm writes and reads it. Each leaf keeps its origin.

use super::fail;
use super::json::finite;
use crate::template::evaluate::adopt;
use crate::template::format::{float_text, quoted};
use crate::template::origin::Derivation;
use crate::template::positions::{Positions, indent_at};
use crate::template::run::scalar_value;
use crate::template::text::{Part, Piece, stray_byte};
use crate::template::{Data, GoType, GoValue, Origin, Run, Struct, TracedText};
use crate::trace::{Code, Problem, Result};
use crate::yaml::{self, Layout, Node, Scalar, Segment, Style, Typed};

/// What starts the complaint about YAML of the wrong shape.
pub(super) const BY_WAY_OF_JSON: &str = "error unmarshaling JSON: while decoding JSON: ";

pub(super) fn fields_of(value: &dyn Struct, origin: Origin) -> Vec<(&'static str, GoValue)> {
    value.encoded().into_iter().map(|(name, field)| (name, adopt(field, origin))).collect()
}

/// A struct as the map or scalar that stands for it.
pub(super) fn encodable(value: &GoValue) -> GoValue {
    let Data::Struct(own) = &value.data else { return value.clone() };
    match &fields_of(own.as_ref(), value.origin)[..] {
        [("", only)] => only.clone(),
        fields => GoValue::map(fields.iter().cloned(), GoType::MAP).with_origin(value.origin),
    }
}

fn node_of(run: &mut Run, value: &GoValue) -> Result<Node> {
    run.touch(value.origin);
    run.spend_bytes(64 + value.str().len())?;
    let typed = match &value.data {
        Data::List(_, go_type) | Data::Map(_, go_type) if go_type.is_nil => Typed::Null,
        Data::List(list, _) => {
            let items = run.descend(|run| list.0.iter().map(|item| node_of(run, item)).collect::<Result<_>>())?;
            return Ok(Node::list(items, None));
        }
        Data::Map(map, _) => {
            let entries = map.entries();
            let pairs =
                |run: &mut Run| entries.iter().map(|(key, child)| Ok((key.clone(), node_of(run, child)?))).collect();
            let pairs: Vec<_> = run.descend(pairs)?;
            return Ok(Node::map_of(pairs, None));
        }
        Data::Struct(_) => return node_of(run, &encodable(value)),
        Data::Absent | Data::Nil => Typed::Null,
        Data::Bool(truth) => Typed::Bool(*truth),
        Data::Int(int, _) => Typed::Int((*int).into()),
        Data::Float(float) => Typed::number(finite(*float)?),
        Data::Str(text) if text.is_ascii() => return Ok(Node::string(text.clone(), None)),
        Data::Str(_) | Data::Text(_) => Typed::Str(value.str().replace(|c| stray_byte(c).is_some(), "\u{fffd}").into()),
    };
    Ok(Node::scalar(Scalar::from_typed(&typed), None))
}

/// A value as YAML with no final newline, by way of JSON: Helm's `toYaml`.
pub fn to_yaml(run: &mut Run, value: &GoValue) -> Result<GoValue> {
    let layout = Layout::new(&node_of(run, value)?);
    let text = layout.text.strip_suffix('\n').unwrap_or(&layout.text);
    let mut out = TracedText::default();
    if layout.fields.is_empty() {
        let origin = run.origin_of(value);
        out.push_from(text, origin);
        return Ok(out.into());
    }
    let root = encodable(value);
    // The value of each field, and how many of its items have been seen.
    let mut values: Vec<(GoValue, usize)> = vec![(root, 0)];
    for (index, field) in layout.fields.iter().enumerate() {
        let (parent, seen) = &mut values[field.parent.map_or(0, |parent| parent + 1)];
        let child = match &field.segment {
            Segment::Key(key) => parent.get(key),
            _ => parent.as_list().and_then(|items| items.get(*seen)).cloned(),
        };
        *seen += 1;
        let child = encodable(&child.unwrap_or(GoValue::new(Data::Nil)));
        let end = layout.fields.get(index + 1).map_or(text.len(), |next| next.bytes.start);
        let part = if field.node.is_leaf() { Part::Whole } else { Part::Key };
        let origin = run.origin_of(&child);
        // The line break goes with the next field, so that a leaf's piece ends with its value.
        let own = &text[field.bytes.start..end];
        let length = if field.node.is_leaf() { field.bytes.len().min(own.len()) } else { own.len() };
        out.push(&own[..length], Piece::of(origin, part));
        if length < own.len() {
            out.pad(&own[length..]);
        }
        values.push((child, 0));
    }
    Ok(out.into())
}

/// With indented lists, unfolded lines, and no trip through JSON.
pub(super) fn to_pretty_yaml(run: &mut Run, value: &GoValue) -> Result<GoValue> {
    let mut out = TracedText::default();
    write_pretty(run, value, 0, &mut out)?;
    let length = out.as_str().strip_suffix('\n').map_or(out.len(), str::len);
    Ok(crate::template::text::slice(&out.into(), 0..length))
}

/// Writes a value that starts at the current position, and ends its last line.
fn write_pretty(run: &mut Run, value: &GoValue, indent: usize, out: &mut TracedText) -> Result<()> {
    run.touch(value.origin);
    Run::check_length(out.len())?;
    let value = &encodable(value);
    let has_children = |value: &GoValue| value.is_true() && (value.as_map().is_some() || value.as_list().is_some());
    if !has_children(value) {
        let text = match &value.data {
            Data::List(..) => "[]".into(),
            Data::Map(..) => "{}".into(),
            Data::Absent | Data::Nil => "null".into(),
            Data::Float(float) => float_text(*float),
            Data::Str(_) | Data::Text(_) => pretty_string(value.str(), indent.max(2)),
            _ => run.stringify(value)?.str().to_owned(),
        };
        let origin = run.origin_of(value);
        out.push_from(text.strip_suffix('\n').unwrap_or(&text), origin);
        out.pad("\n");
        return Ok(());
    }
    let keys = Node::map_of(value.entries().into_iter().map(|(key, _)| (key, Node::null(None))), None);
    let keys = yaml::sorted_entries(&keys);
    let entries = keys.iter().filter_map(|entry| Some((Some(&entry.key.text), value.get(&entry.key.text)?)));
    let items = value.as_list().unwrap_or_default().iter().map(|item| (None, item.clone()));
    for (index, (key, child)) in entries.chain(items).enumerate() {
        out.pad(&" ".repeat(if index > 0 { indent } else { 0 }));
        let lead = match key {
            None => "- ".into(),
            Some(key) if has_children(&encodable(&child)) => {
                format!("{}:\n{}", pretty_string(key, 0), " ".repeat(indent + 2))
            }
            Some(key) => format!("{}: ", pretty_string(key, 0)),
        };
        out.push(&lead, Piece::of(child.origin, Part::Key));
        run.descend(|run| write_pretty(run, &child, indent + 2, out))?;
    }
    Ok(())
}

/// A string as version 3 of Go's YAML library writes it. `indent` is that of a block's lines.
pub fn pretty_string(text: &str, indent: usize) -> String {
    let style = yaml::style_for(text);
    // This writer lets a block hold tabs.
    let is_block =
        style == Style::Literal || (text.contains('\n') && yaml::style_for(&text.replace('\t', "x")) == Style::Literal);
    match style {
        _ if is_block => {
            let body = text.trim_end_matches('\n');
            let hint = if text.starts_with([' ', '\n']) { "2" } else { "" };
            let ending = match text.len() - body.len() {
                0 => "-",
                1 if !body.is_empty() => "",
                _ => "+",
            };
            let padding = " ".repeat(indent);
            let lines = text
                .split_inclusive('\n')
                .map(|line| if line == "\n" { line.into() } else { format!("{padding}{line}") });
            format!("|{hint}{ending}\n{}", lines.collect::<String>())
        }
        Style::Plain => text.into(),
        Style::Single => format!("'{}'", text.replace('\'', "''")),
        _ => quoted(text, '"', false),
    }
}

/// The first document of a string, read by YAML 1.1 with every number a float.
pub fn from_yaml(run: &mut Run, string: &GoValue) -> Result<GoValue> {
    run.spend(string.str().len() / 8)?;
    let mut text = TracedText::default();
    text.append(string);
    let (end, outdent) = first_document(text.as_str());
    let mut positions = Positions::new(&text.as_str()[..end], 0);
    let mut loaded = positions.load();
    // Go's reader stops without a word at a line that is indented less than the first.
    if let (Err(_), Some(outdent)) = (&loaded, outdent) {
        positions = Positions::new(&text.as_str()[..outdent], 0);
        loaded = positions.load();
    }
    let documents = loaded.map_err(|problem| match problem.code {
        Code::Limit => Problem::error(Code::Limit, problem.message.clone()),
        _ => {
            let line = problem.place.map_or(0, |place| place.line);
            fail(format!("error converting YAML to JSON: yaml: line {line}: {}", problem.message))
        }
    })?;
    match documents.first() {
        Some(document) => Ok(value_of(run, document, 0, &text, &positions)),
        None => Ok(GoValue::new(Data::Nil)),
    }
}

/// Where the first document ends, even an empty one, and where a line of it is first indented less than its start.
fn first_document(text: &str) -> (usize, Option<usize>) {
    let mut end = 0;
    let mut has_started = false;
    let mut first_indent = None;
    let mut outdent = None;
    for line in text.split_inclusive('\n') {
        let after_marker = line.strip_prefix("---").or(line.strip_prefix("..."));
        let is_marker = after_marker.is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        if is_marker && has_started {
            break;
        }
        let content = line.trim_start();
        let has_content = !content.is_empty() && !content.starts_with(['#', '%']);
        let indent = line.len() - content.len();
        if has_content && !is_marker && indent < *first_indent.get_or_insert(indent) {
            outdent = outdent.or(Some(end));
        }
        has_started |= has_content;
        end += line.len();
    }
    (end, outdent)
}

/// `empty` stands for a text with no value in it.
pub(super) fn from_yaml_or(run: &mut Run, string: &GoValue, empty: GoValue) -> Result<GoValue> {
    from_yaml(run, string).map(|value| if value.is_nil() { empty } else { value })
}

fn value_of(run: &mut Run, node: &Node, indent: usize, text: &TracedText, positions: &Positions) -> GoValue {
    let value = match &node.value {
        yaml::Value::Scalar(scalar) => scalar_value(scalar),
        yaml::Value::List(_) => {
            let item = |item: &Node| value_of(run, item, indent_at(item.at).saturating_sub(2), text, positions);
            GoValue::list(node.items().iter().map(item), GoType::LIST)
        }
        yaml::Value::Map(_) => {
            let entries = node.entries().iter();
            GoValue::map(
                entries.map(|e| (e.key.as_setting(), value_of(run, &e.value, indent_at(e.key.at), text, positions))),
                GoType::MAP,
            )
        }
    };
    let mut origins = Vec::new();
    let mut printer = None;
    if node.is_leaf() {
        let range = positions.of_leaf(node, indent);
        run.trace.add_origins(text.as_str(), text.pieces_in(range.clone()), &mut origins);
        if !text.is_encoded_at(range.start) {
            let pieces = || text.pieces_in(range.clone()).map(|(_, piece)| piece).filter(|piece| piece.site != 0);
            let is_action = |piece: &Piece| piece.origin != Origin::NONE && piece.origin.position().is_none();
            printer = pieces().find(is_action).or_else(|| pieces().find(|piece| piece.origin != Origin::NONE));
        }
    } else if let Some(piece) = text.piece_at(positions.offset(node.at)) {
        let part = if piece.part == Part::Key { Part::Whole } else { piece.part };
        run.trace.add_origins("x", std::iter::once((0..1, Piece { part, ..piece })), &mut origins);
    }
    // A value that went through unchanged is still that input, and its key has a line.
    let is_same = |id| run.trace.node(id).text() == node.text();
    let origin = match origins[..] {
        [only] if only.input().is_none_or(is_same) && only.position().is_none() => only,
        _ => run.trace.join(&origins),
    };
    value.with_origin(match printer {
        Some(Piece { site, guard, .. }) => run.trace.derive(Derivation::Printed { value: origin, site, guard }),
        None => origin,
    })
}

pub(super) fn map_or_error(read: Result<GoValue>, lead: &str) -> Result<GoValue> {
    let error = |message: String| Ok(GoValue::map([("Error", message.into())], GoType::MAP));
    match read {
        Ok(value) if value.as_map().is_some() => Ok(value),
        Ok(value) if value.is_nil() => Ok(GoValue::map::<&str>([], GoType::NIL_MAP)),
        Ok(value) => error(lead.to_owned() + &mismatch(&value, GoType::MAP)),
        Err(problem) if problem.code == Code::TemplateFailed => error(problem.message.clone()),
        Err(problem) => Err(problem),
    }
}

pub(super) fn list_or_error(read: Result<GoValue>, lead: &str) -> Result<GoValue> {
    let error = |message: String| Ok(GoValue::list([message.into()], GoType::LIST));
    match read {
        Ok(value) if value.as_list().is_some() => Ok(value),
        Ok(value) if value.is_nil() => Ok(GoValue::list([], GoType::NIL_LIST)),
        Ok(value) => error(lead.to_owned() + &mismatch(&value, GoType::LIST)),
        Err(problem) if problem.code == Code::TemplateFailed => error(problem.message.clone()),
        Err(problem) => Err(problem),
    }
}

/// In Go's words, since templates print them.
fn mismatch(value: &GoValue, wanted: &GoType) -> String {
    let found = match value.kind() {
        "slice" => "array",
        "map" => "object",
        "float64" => "number",
        other => other,
    };
    format!("json: cannot unmarshal {found} into Go value of type {}", wanted.name)
}
