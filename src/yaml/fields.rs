//! Reading a tool's configuration from nodes, so that each value keeps its line.

use std::sync::LazyLock;
use std::time::Duration;

use crate::trace::{Code, Place, Problem, Result, nearest};
use crate::yaml::Node;

pub fn invalid(node: &Node, message: impl Into<String>) -> Problem {
    Problem::error(Code::InvalidConfig, message).at(node.at)
}

/// Refuses anything but a map, or a null, whose keys are all `known`.
pub fn only_keys(node: &Node, known: &[&str]) -> Result<()> {
    if !node.is_map() && !node.is_null() {
        return Err(invalid(node, format!("this is {}, and a map is needed", node.kind_name())).hint(valid(known)));
    }
    let Some(entry) = node.entries().iter().find(|entry| !known.contains(&entry.key.text.as_str())) else {
        return Ok(());
    };
    let near = nearest(&entry.key.text, known).first().map(|near| format!("did you mean `{near}`?"));
    let problem = Problem::error(Code::InvalidConfig, format!("`{}` is not a known key", entry.key.text));
    Err(problem.at(entry.key.at).hint(near.unwrap_or_else(|| valid(known))))
}

fn valid(known: &[&str]) -> String {
    if known.is_empty() { "no key is valid here".into() } else { format!("valid here: {}", known.join(", ")) }
}

/// The node under `key`, or a null.
pub fn section<'a>(node: &'a Node, key: &str) -> &'a Node {
    static NOTHING: LazyLock<Node> = LazyLock::new(|| Node::null(None));
    node.get(key).unwrap_or(&NOTHING)
}

/// The text under `key`, unless it is missing or empty.
pub fn text<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.as_str().filter(|text| !text.is_empty())
}

pub fn items<'a>(node: &'a Node, key: &str) -> &'a [Node] {
    section(node, key).items()
}

pub fn is_true(node: &Node, key: &str) -> bool {
    text(node, key).is_some_and(|text| text.eq_ignore_ascii_case("true"))
}

/// The place of `key`, or else of the node that lacks it.
pub fn place(node: &Node, key: &str) -> Option<Place> {
    section(node, key).at.or(node.at)
}

/// The scalar under `key`, unless it is missing, null or empty.
pub fn scalar<'a>(node: &'a Node, key: &str) -> Result<Option<&'a Node>> {
    match node.get(key) {
        Some(value) if value.as_scalar().is_none() => {
            Err(invalid(value, format!("{key} is {}, and a string is needed", value.kind_name())))
        }
        value => Ok(value.filter(|value| value.as_str().is_some_and(|text| !text.is_empty()))),
    }
}

pub fn required<'a>(node: &'a Node, key: &str) -> Result<&'a Node> {
    scalar(node, key)?.ok_or_else(|| invalid(node, format!("{key} is missing here")))
}

/// The items under `key`: none if it is missing or null.
pub fn list<'a>(node: &'a Node, key: &str) -> Result<&'a [Node]> {
    match node.get(key) {
        Some(value) if !value.is_list() && !value.is_null() => {
            Err(invalid(value, format!("{key} is {}, and a list is needed", value.kind_name()))
                .hint("start each item with a dash"))
        }
        value => Ok(value.map(Node::items).unwrap_or_default()),
    }
}

pub fn duration(node: &Node) -> Result<Duration> {
    go_duration(node.text())
        .ok_or_else(|| invalid(node, format!("{} is not a duration", node.text())).hint("write it as 40s or 1m30s"))
}

/// A duration as Go spells it, such as `90s` or `1m30s`.
pub fn go_duration(text: &str) -> Option<Duration> {
    const UNITS: [(&str, f64); 7] =
        [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
    let mut rest = if text == "0" { "" } else { text };
    let mut seconds = 0.0;
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let (name, unit) = UNITS.iter().find(|(name, _)| tail.starts_with(name))?;
        seconds += number.parse::<f64>().ok()? * unit;
        rest = &tail[name.len()..];
    }
    Duration::try_from_secs_f64(seconds).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_need_their_units() {
        let millis = |text| duration(&Node::string(text, None)).map(|time| time.as_millis()).ok();
        assert_eq!(["1m30s", "1.5h", "250ms", "0"].map(millis), [90_000, 5_400_000, 250, 0].map(Some));
        assert_eq!(["40", "s", "-1s", "1d", "1e99h"].map(millis), [None; 5]);
    }
}
