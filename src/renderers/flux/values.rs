//! A HelmRelease's values, merged as helm-controller merges them.

use super::key::{self, Key};
use super::scope::Scope;
use super::{config, substitute};
use crate::objects::Object;
use crate::secrets::Tracker;
use crate::trace::{Code, OrAt, Problem, Result};
use crate::yaml::{self, Dialect, FieldPath, Node, Scalar, Segment, Source, load_embedded};

/// Helm refuses a list index above this.
const MAX_INDEX: usize = 65_536;

pub struct Values {
    pub tree: Node,
    pub secrets: Tracker,
}

pub fn of(scope: &Scope, release: &Object) -> Result<Values> {
    let spec = key::spec(release);
    let mut inline = as_values(spec.get("values").cloned().into_iter().filter(|values| !values.is_null()).collect())?;
    if let Err(problem) = substitute::require_known(&inline) {
        scope.report(problem);
    }
    let mut values = Values { tree: Node::map(Vec::new(), None), secrets: Tracker::default() };
    values.secrets.note_copies(spec);

    for reference in key::items(spec, "valuesFrom") {
        let Some((text, source)) = find(scope, release, reference) else { continue };

        let Some(path) = key::text(reference, "targetPath") else {
            let more = load_embedded(&text, Dialect::FirstDocument).and_then(as_values).through(reference.at)?;
            values.secrets.note_parsed(&more, &source);
            values.tree = merge(values.tree, &more);
            continue;
        };
        let path = parse_path(path).ok_or_else(|| {
            Problem::error(Code::FluxSpec, "helm cannot read this targetPath").at(key::place(reference, "targetPath"))
        })?;
        let value =
            parse_value(text.text(), key::is_true(reference, "literal")).or_at(text.at).through(reference.at)?;
        values.secrets.note_parsed(&value, &source);
        // Flux's merge shares the maps that only `values` has, so a `targetPath` into one writes to `values` itself.
        let parents = (1..path.len()).map(|length| FieldPath(path[..length].to_vec()));
        let is_shared = |parent: FieldPath| {
            let is_map = |tree: &Node| parent.find(tree).is_some_and(Node::is_map);
            parent.find(&inline).is_some_and(|node| node.is_list() || (node.is_map() && !is_map(&values.tree)))
        };
        if parents.into_iter().any(is_shared) {
            set(&mut inline, &path, value);
        } else {
            set(&mut values.tree, &path, value);
        }
    }
    values.tree = merge(values.tree, &inline);
    Ok(values)
}

/// The text that an entry of `valuesFrom` refers to. If it is not at hand, the render goes on without it and says so.
fn find(scope: &Scope, release: &Object, reference: &Node) -> Option<(Node, Source)> {
    let holder = Key::new(reference.text_at(&["kind"]), release.id().scope(), reference.text_at(&["name"]));
    let name = key::text(reference, "valuesKey").unwrap_or("values.yaml");
    let datum = scope.find(&holder).map(|object| config::data(&object).into_iter().rfind(|datum| datum.name == name));
    let (code, reason) = match datum {
        Some(Some(datum)) => match datum.value {
            Ok(text) => return Some((text, datum.source)),
            Err(reason) => (Code::UnknownVariable, reason),
        },
        _ if key::is_true(reference, "optional") => return None,
        Some(None) => (Code::FluxValues, format!("{holder} has no key {name}")),
        None => (Code::UnknownVariable, format!("only the cluster has {holder}")),
    };
    let problem = Problem::error(code, format!("these values are unknown: {reason}"));
    scope.report(problem.at(key::place(reference, "name")).hint("the chart is rendered without them"));
    None
}

/// The map of a values file, with its scalars typed as Helm types them.
pub fn as_values(documents: Vec<Node>) -> Result<Node> {
    let values = documents.into_iter().next().unwrap_or_else(|| Node::map(Vec::new(), None));
    if !values.is_map() {
        return Err(
            Problem::error(Code::FluxValues, format!("values must be a map, not {}", values.kind_name())).at(values.at)
        );
    }
    let mut retype = |node: &Node| {
        let scalar = Scalar::from_typed(&node.as_scalar()?.typed_as_setting());
        Some(Node { write: node.write.clone(), ..Node::scalar(scalar, node.at) })
    };
    Ok(values.map_scalars(&mut retype).unwrap_or(values))
}

/// Maps merge deeply; anything else is replaced.
pub fn merge(mut base: Node, over: &Node) -> Node {
    if !(base.is_map() && over.is_map()) {
        return over.clone();
    }
    for entry in over.entries() {
        let merged = merge(key::section(&base, &entry.key.text).clone(), &entry.value);
        base.graft(entry.key.clone(), merged);
    }
    base
}

fn set(node: &mut Node, path: &[Segment], value: Node) {
    let Some((first, rest)) = path.split_first() else { return *node = value };
    let mut child = first.find(node).cloned().unwrap_or_else(|| Node::null(None));
    set(&mut child, rest, value);
    if let Segment::Index(index) = first {
        let mut items = node.items().to_vec();
        items.resize(items.len().max(index + 1), Node::null(None));
        items[*index] = child;
        *node = Node::list(items, None);
    } else if let Segment::Key(name) = first {
        *node = if node.is_map() { node.clone() } else { Node::map(Vec::new(), None) };
        node.graft(yaml::Key::new(name.clone(), None), child);
    }
}

/// The left side of helm's `--set`: `a.b[0].c\.d`.
fn parse_path(text: &str) -> Option<Vec<Segment>> {
    let mut path = Vec::new();
    for part in split_unescaped(text, '.') {
        let mut pieces = part.split('[');
        path.push(Segment::Key(pieces.next().filter(|name| !name.is_empty())?.into()));
        for index in pieces {
            path.push(Segment::Index(index.strip_suffix(']')?.parse().ok().filter(|index| *index <= MAX_INDEX)?));
        }
    }
    (path.len() <= yaml::MAX_DEPTH).then_some(path)
}

/// The right side of helm's `--set`.
fn parse_value(text: &str, literal: bool) -> Result<Node> {
    if literal {
        return Ok(Node::string(text, None));
    }
    let quoted = ['\'', '"'].into_iter().any(|quote| text.starts_with(quote) && text.ends_with(quote));
    let text = if quoted { text.trim_matches(['\'', '"']) } else { text };
    let typed = |word: &String| {
        let is_keyword = ["true", "false", "null"].iter().any(|keyword| word.eq_ignore_ascii_case(keyword));
        let is_integer = word == "0" || (!word.starts_with('0') && word.parse::<i64>().is_ok());
        let bare = !quoted && (is_keyword || is_integer);
        Node::scalar(if bare { Scalar::plain(word.to_lowercase()) } else { Scalar::string(word.as_str()) }, None)
    };
    if let Some(items) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        return Ok(Node::list(split_unescaped(items, ',').iter().map(typed).collect(), None));
    }
    match &split_unescaped(text, ',')[..] {
        [word] => Ok(typed(word)),
        _ => {
            Err(Problem::error(Code::FluxValues, "helm reads the comma in this value as the start of another setting")
                .hint(r"write it as \, or set literal: true"))
        }
    }
}

fn split_unescaped(text: &str, separator: char) -> Vec<String> {
    let (mut parts, mut part, mut chars) = (Vec::new(), String::new(), text.chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' => part.extend(chars.next()),
            _ if c == separator => parts.push(std::mem::take(&mut part)),
            _ => part.push(c),
        }
    }
    parts.push(part);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_path_is_read_as_helm_reads_set() {
        let mut tree = Node::map(Vec::new(), None);
        for (path, text) in [(r"a.b\.c", "007"), ("a.l[1].n", "7"), ("q", "'7'"), ("t", "{TRUE,x\\,y}")] {
            set(&mut tree, &parse_path(path).unwrap(), parse_value(text, false).unwrap());
        }
        let expected = serde_json::json!({"a": {"b.c": "007", "l": [null, {"n": 7}]}, "q": "7", "t": [true, "x,y"]});
        assert_eq!(yaml::to_json(&tree), expected);
        assert!(parse_value("a,b", false).is_err() && parse_value("a,b", true).is_ok());
        assert_eq!(parse_path("a[99999999]"), None);
    }
}
