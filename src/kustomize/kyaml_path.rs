//! The dotted paths of replacements and vars, as in `spec.containers.[name=web].args.0`.

use std::borrow::Cow;

use crate::trace::{Code, Place, Problem, Result};
use crate::yaml::{MAX_DEPTH, Node, Segment};

/// Splits at `delimiter`, except after a backslash. One leading delimiter is ignored.
pub fn split_escaped(path: &str, delimiter: char) -> Vec<Cow<'_, str>> {
    let mut parts: Vec<Cow<str>> = Vec::with_capacity(8);
    for part in path.strip_prefix(delimiter).unwrap_or(path).split(delimiter) {
        match parts.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => {
                let last = last.to_mut();
                last.pop();
                last.push(delimiter);
                last.push_str(part);
            }
            None => parts.push(part.into()),
        }
    }
    parts
}

/// Splits at dots outside brackets. `[a.b]` is the key `a.b`; `[a=b.c]` stays a choice of item.
pub fn split(path: &str) -> Vec<String> {
    let mut pieces = split_escaped(path, '.').into_iter().map(Cow::into_owned);
    let mut parts = Vec::new();
    while let Some(mut part) = pieces.next() {
        if part.starts_with('[') && !part.ends_with(']') {
            for piece in pieces.by_ref() {
                part = format!("{part}.{piece}");
                if piece.ends_with(']') {
                    break;
                }
            }
            if !part.contains('=') {
                part = part.trim_matches(['[', ']']).to_owned();
            }
        }
        parts.push(part);
    }
    parts
}

/// A path that makes fields must not nest them deeper than a file may.
pub fn check_length(parts: usize, at: Option<Place>) -> Result<()> {
    if parts <= MAX_DEPTH {
        return Ok(());
    }
    Err(Problem::error(Code::Limit, format!("this path has over {MAX_DEPTH} parts")).at(at).hint("shorten it"))
}

/// The key and value of `[key=value]`, or `None` if the part has no brackets.
pub fn item_choice(part: &str) -> Result<Option<(&str, &str)>> {
    let Some(inside) = part.strip_prefix('[').and_then(|part| part.strip_suffix(']')) else { return Ok(None) };
    inside.split_once('=').map(Some).ok_or_else(|| {
        Problem::error(Code::FieldPath, format!("{part} chooses no item")).hint(
            "write [key=value] for an item, and a bare number for an index; brackets around a key need a dot in it",
        )
    })
}

/// The positions, from the root down, of the one field that `parts` name. Items are chosen by equal text.
pub fn lookup(root: &Node, parts: &[String]) -> Result<Option<Vec<usize>>> {
    let mut node = root;
    let mut positions = Vec::new();
    for part in parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()) {
        let choice = item_choice(part)?;
        let index = part.parse::<usize>().ok();
        let wants_list = index.is_some() || part == "-" || choice.is_some();
        if !node.is_null() && (if wants_list { !node.is_list() } else { !node.is_map() }) {
            return Err(wrong_container(part, node, wants_list));
        }
        let position = match (index, choice) {
            (Some(index), _) => Segment::Index(index).position(node),
            (_, Some(("", value))) => node.items().iter().position(|item| item.text() == value),
            (_, Some((key, value))) => Segment::Match { key: key.into(), value: value.into() }.position(node),
            _ if part == "-" => node.items().len().checked_sub(1),
            _ => Segment::Key(part.into()).position(node),
        };
        let Some((position, child)) = position.and_then(|at| Some((at, node.children().nth(at)?))) else {
            return Ok(None);
        };
        positions.push(position);
        node = child;
    }
    Ok(Some(positions))
}

pub fn wrong_container(part: &str, node: &Node, wants_list: bool) -> Problem {
    let (wanted, hint) = match wants_list {
        true => ("a list", "numbers, * and [key=value] choose items of a list"),
        false => ("a map", "choose an item of a list first, as in containers.[name=web].image"),
    };
    Problem::error(Code::FieldPath, format!("`{part}` in this path needs {wanted}, and finds {}", node.kind_name()))
        .related(node.at, "what it finds")
        .hint(hint)
}

/// What to say about a path that leads nowhere in `root`.
pub fn missing_hint(root: &Node, parts: &[String]) -> String {
    if parts.iter().any(|part| part.contains(['"', '\''])) {
        return "a key with dots is written without quotes, as in annotations.[example.com/key]".into();
    }
    if let Some((key, rest)) = parts.iter().find_map(|part| part.split_once('[').filter(|(key, _)| !key.is_empty())) {
        let item = if rest.contains('=') { format!("[{rest}") } else { rest.trim_end_matches(']').into() };
        return format!("an item is a part of its own: write {key}.{item}");
    }
    let reached = (0..parts.len()).rev().find_map(|length| Some((length, lookup(root, &parts[..length]).ok()??)));
    let (length, positions) = reached.unwrap_or_default();
    let parent = root.at_positions(&positions).unwrap_or(root);
    let wanted = parts.get(length).map_or("", String::as_str);
    let rest = parts[length..].join(".");
    let keys = || parent.entries().iter().map(|entry| entry.key.text.as_str());
    match (keys().find(|key| key.contains('.') && rest.starts_with(key)), crate::trace::nearest(wanted, keys()).first())
    {
        (Some(dotted), _) => format!("a key with dots goes in brackets: [{dotted}]"),
        (_, Some(near)) => format!("there is no `{wanted}`; did you mean `{near}`?"),
        _ => format!("the path ends at `{wanted}`, which is not there"),
    }
}
