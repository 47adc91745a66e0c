//! The `replacements` form.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde_json::{Value as Json, json};

use super::{LeftOut, ODD_KEY, Plan, dotted, selector, source_path};
use crate::secrets;
use crate::vars::auto::{Mention, Outcome, Resolution, push_text};
use crate::vars::{Piece, pieces};
use crate::yaml::{FieldPath, Node, Segment, Source, Typed};

const LONGEST_DELIMITER: usize = 24;

pub(super) fn plan(resolution: &Resolution, left_out: &mut LeftOut) -> Plan {
    // Replacements run in order, and each mention comes after those that it depends on.
    let mut by_source: IndexMap<_, Vec<(usize, &Source)>> = IndexMap::new();
    for (index, mention) in resolution.mentions.iter().enumerate() {
        match &mention.outcome {
            _ if left_out[index].is_some() => {}
            Outcome::Found { object, source } => {
                by_source.entry((*object, &source.field)).or_default().push((index, source));
            }
            Outcome::Escaped => left_out[index] = Some("replacements leave $$( as it is, so write a single $"),
            Outcome::Declared(_) | Outcome::Missed(_) => {}
        }
    }
    // Each text as the replacements so far have left it.
    let mut texts: FxHashMap<(usize, &[usize]), String> = FxHashMap::default();
    let mut plan = Plan::default();
    for ((object, field), mentions) in by_source {
        let path = source_path(resolution, object, field);
        let mut targets = Vec::new();
        for (index, source) in mentions {
            let mention = &resolution.mentions[index];
            let written = || resolution.text_of(mention).text().to_owned();
            let text = texts.entry((mention.object, &mention.positions)).or_insert_with(written);
            match path.clone().and_then(|_| targets_of(resolution, mention, &source.node, text)) {
                Ok(more) => targets.extend(more),
                Err(why) => left_out[index] = Some(why),
            }
        }
        if let Some(path) = path.ok().filter(|_| !targets.is_empty()) {
            let mut source = selector(&resolution.before[object]);
            source["fieldPath"] = path.into();
            plan.entries.push(json!({"source": source, "targets": targets}));
        }
    }
    plan
}

/// A target for each time that the reference stands in `text`, which is brought up to date.
fn targets_of(
    resolution: &Resolution,
    mention: &Mention,
    value: &Node,
    text: &mut String,
) -> Result<Vec<Json>, &'static str> {
    let object = &resolution.before[mention.object];
    let reference = format!("$({})", mention.name);
    let field = target_field(object.root(), &mention.positions);
    let target = json!({"select": selector(object), "fieldPaths": [dotted(&field).ok_or(ODD_KEY)?]});
    let Some(scalar) = value.as_scalar() else {
        return Err("a replacement copies a map or a list only over one that is there, so write {} or [] in its place");
    };
    if *text == reference {
        return match scalar.typed() {
            Typed::Str(_) => Ok(vec![target]),
            _ => Err("a replacement keeps the type of its target, so write a number or a boolean in its place"),
        };
    }
    let mut shown = String::new();
    push_text(&mut shown, value);
    // A delimiter is printed, so it must not quote a secret.
    let longest = if secrets::is_secret_field(object.root(), &field) { 1 } else { LONGEST_DELIMITER };
    let delimiters = delimiters(resolution.text_of(mention).text(), &mention.name, longest);
    let mut targets = Vec::new();
    let mut new = text.clone();
    for _ in pieces(text).filter(|piece| *piece == Piece::Reference(&mention.name)) {
        let isolates = |delimiter: &&str| new.split(delimiter).position(|part| part == reference);
        let (delimiter, index) = (delimiters.iter().find_map(|delimiter| Some((*delimiter, isolates(delimiter)?))))
            .ok_or("it is part of a longer text, and no one delimiter sets it apart")?;
        let mut parts: Vec<_> = new.split(delimiter).collect();
        parts[index] = &shown;
        new = parts.join(delimiter);
        let mut target = target.clone();
        target["options"] = json!({"delimiter": delimiter, "index": index});
        targets.push(target);
    }
    *text = new;
    Ok(targets)
}

/// The texts that touch a reference on either side, the most natural delimiters first.
fn delimiters<'a>(template: &'a str, name: &str, longest: usize) -> Vec<&'a str> {
    let (all, mut found): (Vec<_>, _) = (pieces(template).collect(), Vec::new());
    for pair in all.windows(2) {
        match *pair {
            [Piece::Text(left), Piece::Reference(next)] if next == name => {
                found.extend(left.char_indices().rev().take(longest).map(|(at, _)| &left[at..]));
            }
            [Piece::Reference(previous), Piece::Text(right)] if previous == name => {
                found.extend(right.char_indices().take(longest).map(|(at, c)| &right[..at + c.len_utf8()]));
            }
            _ => {}
        }
    }
    found.sort_by_key(|delimiter| (delimiter.len() > 1, std::cmp::Reverse(delimiter.len())));
    found
}

/// A target matches an item's name as a pattern, so an item goes by its index where the name could match more.
fn target_field(root: &Node, positions: &[usize]) -> FieldPath {
    let mut field = FieldPath::of_positions(root, positions);
    let mut node = root;
    for (segment, position) in field.0.iter_mut().zip(positions) {
        if let Segment::Match { value, .. } = segment {
            let is_word = value.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
            let matches = node.items().iter().filter(|item| item.text_at(&["name"]).contains(value.as_str()));
            if !is_word || matches.count() > 1 {
                *segment = Segment::Index(*position);
            }
        }
        node = node.children().nth(*position).unwrap_or(node);
    }
    field
}
