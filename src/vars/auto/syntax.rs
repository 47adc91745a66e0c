//! Reading `Kind.name.field.path[2]`.

use crate::yaml::{FieldPath, Node, Segment};

/// The text of an automatic reference. Names may hold dots, so where the name ends depends on the objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference<'a> {
    pub kind: &'a str,
    rest: &'a str,
}

impl<'a> Reference<'a> {
    /// `None` for text with fewer than three parts, or that looks like a shell command.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (kind, rest) = text.split_once('.')?;
        let head = rest.split('[').next().unwrap_or(rest);
        let plausible = kind.starts_with(|c: char| c.is_ascii_alphabetic())
            && kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
            && !head.contains(char::is_whitespace)
            && !rest.contains(['(', ')', '$', '{', '}']);
        let (name, field) = head.split_once('.')?;
        (plausible && !name.is_empty() && !field.is_empty()).then_some(Self { kind, rest })
    }

    /// Each way to part the text into a name and a field, the shortest name first.
    pub fn readings(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        /// The longest name that Kubernetes allows, which also bounds the work on a long text.
        const LONGEST_NAME: usize = 253;
        let end = self.rest.find('[').unwrap_or(self.rest.len());
        let dots = self.rest[..end].match_indices('.').take_while(|(at, _)| *at <= LONGEST_NAME);
        dots.map(move |(at, _)| (&self.rest[..at], &self.rest[at + 1..]))
    }
}

/// A field path in which the key between brackets needs no quotes.
pub fn parse_field(text: &str) -> Option<FieldPath> {
    let mut quoted = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('[') {
        let (inside, tail) = after.split_once(']')?;
        quoted.push_str(before.strip_suffix('.').unwrap_or(before));
        if inside.starts_with(['"', '\'']) || inside.contains('=') || inside.parse::<usize>().is_ok() {
            quoted.push_str(&format!("[{inside}]"));
        } else {
            quoted.push_str(&format!("[{}]", serde_json::Value::from(inside)));
        }
        rest = tail;
    }
    FieldPath::parse(&(quoted + rest)).ok().filter(|path| !path.0.is_empty())
}

/// The child that a segment names, and its position. Digits are an index in a list and a key in a map.
pub fn step<'a>(node: &'a Node, segment: &Segment) -> Option<(usize, &'a Node)> {
    let position = match segment {
        Segment::Key(key) if node.is_list() => key.parse().ok(),
        Segment::Index(index) if node.is_map() => Segment::Key(index.to_string().into()).position(node),
        _ => segment.position(node),
    }?;
    Some((position, node.at_positions(&[position])?))
}

pub fn descend<'a>(node: &'a Node, segments: &[Segment]) -> Option<&'a Node> {
    segments.iter().try_fold(node, |node, segment| step(node, segment).map(|(_, child)| child))
}

/// The path to a field that is there, with digits spelled as the index or the key that they turn out to be.
pub fn locate(root: &Node, field: &FieldPath) -> Option<FieldPath> {
    let mut node = root;
    let segments = field.0.iter().map(|segment| {
        let (position, child) = step(node, segment)?;
        let found = match (node.entries().get(position), segment) {
            (Some(entry), _) => Segment::Key(entry.key.text.clone()),
            (None, Segment::Key(_)) => Segment::Index(position),
            (None, _) => segment.clone(),
        };
        node = child;
        Some(found)
    });
    segments.collect::<Option<_>>().map(FieldPath)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vars::{Piece, pieces, references};

    #[test]
    fn commands_and_short_texts_are_no_references() {
        for text in ["HOST", "params.name", "cat a.b.c", "A.b.c d", "A..c", "A.b.", "A.b.${c}", "./a.b.c", "A.b[c.d]"] {
            assert_eq!(Reference::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_name_may_end_at_any_dot_before_a_bracket() {
        let readings: Vec<_> = Reference::parse("ConfigMap.a.b.data[x.y]").unwrap().readings().collect();
        assert_eq!(readings, [("a", "b.data[x.y]"), ("a.b", "data[x.y]")]);
    }

    #[test]
    fn keys_take_any_quotes_or_none() {
        for text in ["labels[a.io/b].c", "labels['a.io/b'].c", r#"labels["a.io/b"].c"#, "labels.[a.io/b].c"] {
            assert_eq!(parse_field(text), Some(FieldPath::of_keys(&["labels", "a.io/b", "c"])), "{text}");
        }
        assert_eq!(parse_field("l[0][1].x").unwrap().to_string(), "l[0][1].x");
        assert_eq!(parse_field("ports[name=web].port").unwrap().to_string(), "ports[name=web].port");
        assert_eq!(parse_field("ports[0"), None);
    }

    #[test]
    fn any_text_splits_without_loss_and_any_field_reads_back() {
        let bits = ["$(", "$(A.b.", ")", "$", "$$", "A", "b", ".", "[", "]", "=", "'", "\"", "\\", "0", "é", " ", "\n"];
        let mut random = fastrand::Rng::with_seed(5);
        let mut fields = 0;
        for _ in 0..20_000 {
            let text: String = (0..random.usize(..10)).map(|_| bits[random.usize(..bits.len())]).collect();
            let spelled = pieces(&text).map(|piece| match piece {
                Piece::Text(text) => text.to_owned(),
                Piece::Escape => "$$".to_owned(),
                Piece::Reference(name) => format!("$({name})"),
            });
            assert_eq!(spelled.collect::<String>(), text);
            for (written, reference) in references(&text).filter_map(|name| Some((name, Reference::parse(name)?))) {
                for (name, field) in reference.readings() {
                    assert_eq!(format!("{}.{name}.{field}", reference.kind), written);
                    if let Some(path) = parse_field(field) {
                        assert_eq!(FieldPath::parse(&path.to_string()).unwrap(), path);
                        fields += 1;
                    }
                }
            }
        }
        assert!(fields > 100, "only {fields} texts held a field");
    }
}
