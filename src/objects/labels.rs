//! Kubernetes label selectors, as in `app=web,tier in (a, b),!canary`.

use std::sync::LazyLock;

use regex::Regex;
use smol_str::SmolStr;

use crate::trace::{Code, Problem, Result};
use crate::yaml::Node;
use crate::yaml::fields::{invalid, items, section};

#[derive(Clone, Debug)]
pub struct LabelSelector(Vec<(String, Test)>);

#[derive(Clone, Debug)]
enum Test {
    Exists,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

impl LabelSelector {
    pub fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self(Vec::new()));
        }
        let mut depth = 0;
        let outer_comma = |c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        };
        let requirements = text.split(outer_comma).map(|part| {
            requirement(part.trim()).ok_or_else(|| {
                Problem::error(Code::BadSelector, format!("`{}` is not a valid part of a label selector", part.trim()))
                    .hint("write key=value, key!=value, key in (a, b), key or !key; values cannot be patterns")
            })
        });
        requirements.collect::<Result<_>>().map(Self)
    }

    /// Tests a map of labels or annotations.
    pub fn matches(&self, labels: Option<&Node>) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = labels.and_then(|labels| labels.get(key)).map(Node::text);
            let among = |values: &[String]| value.is_some_and(|value| values.iter().any(|listed| listed == value));
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::Exists => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(values) => among(values),
                Test::NotIn(values) => !among(values),
                Test::Above(limit) => number().is_some_and(|number| number > *limit),
                Test::Below(limit) => number().is_some_and(|number| number < *limit),
            }
        })
    }
}

/// Whether a map of strings meets a selector with `matchLabels` and `matchExpressions`.
pub fn selects(selector: &Node, labels: &Node) -> Result<bool> {
    let value_of = |key: &str| labels.get(key).map(Node::text);
    let mut fits = section(selector, "matchLabels")
        .entries()
        .iter()
        .all(|wanted| value_of(&wanted.key.text) == Some(wanted.value.text()));
    for expression in items(selector, "matchExpressions") {
        let value = value_of(expression.text_at(&["key"]));
        let is_among = items(expression, "values").iter().any(|listed| Some(listed.text()) == value);
        fits &= match expression.text_at(&["operator"]) {
            "In" => is_among,
            "NotIn" => !is_among,
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            other => {
                return Err(invalid(
                    expression.get("operator").unwrap_or(expression),
                    format!("`{other}` is not an operator of a selector"),
                )
                .hint("write In, NotIn, Exists or DoesNotExist"));
            }
        };
    }
    Ok(fits)
}

/// The keys that a selector with `matchLabels` and `matchExpressions` looks at.
pub fn selector_keys(selector: &Node) -> Vec<SmolStr> {
    let labels = section(selector, "matchLabels").entries().iter().map(|entry| entry.key.text.clone());
    let expressions = items(selector, "matchExpressions").iter().map(|expression| expression.text_at(&["key"]).into());
    labels.chain(expressions).collect()
}

fn requirement(text: &str) -> Option<(String, Test)> {
    if let Some(key) = text.strip_prefix('!').map(str::trim) {
        return is_key(key).then(|| (key.to_owned(), Test::Absent));
    }
    let (key, rest) = text.split_at(text.find([' ', '\t', '=', '!', '<', '>', '(']).unwrap_or(text.len()));
    let rest = rest.trim();
    let value = |text: &str| Some(text.trim().to_owned()).filter(|value| value.is_empty() || is_name(value));
    let set =
        |text: &str| text.trim().strip_prefix('(')?.strip_suffix(')')?.split(',').map(value).collect::<Option<_>>();
    let operators = ["==", "=", "!=", ">", "<", "in", "notin", ""];
    let test = match operators.iter().find_map(|operator| Some((*operator, rest.strip_prefix(operator)?)))? {
        ("==" | "=", operand) => Test::In(vec![value(operand)?]),
        ("!=", operand) => Test::NotIn(vec![value(operand)?]),
        (">", operand) => Test::Above(value(operand)?.parse().ok()?),
        ("<", operand) => Test::Below(value(operand)?.parse().ok()?),
        ("in", operand) => Test::In(set(operand)?),
        ("notin", operand) => Test::NotIn(set(operand)?),
        (_, "") => Test::Exists,
        _ => return None,
    };
    is_key(key).then(|| (key.to_owned(), test))
}

fn is_key(key: &str) -> bool {
    static DOMAIN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$").ok());
    match key.split_once('/') {
        Some((domain, name)) => {
            domain.len() <= 253 && DOMAIN.as_ref().is_some_and(|d| d.is_match(domain)) && is_name(name)
        }
        None => is_name(key),
    }
}

fn is_name(text: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(alphanumeric)
        && text.ends_with(alphanumeric)
        && text.chars().all(|c| alphanumeric(c) || matches!(c, '-' | '_' | '.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_works_and_patterns_are_refused() {
        let labels = Node::map_of([("a.io/app", Node::string("web", None)), ("n", Node::string("3", None))], None);
        let matches = |text| LabelSelector::parse(text).unwrap().matches(Some(&labels));
        assert!(matches("a.io/app in (db, web), n>2, !x, n, x!=y, x notin (z), n==3"));
        assert!(!matches("a.io/app=db") && !matches("n<3") && !matches("x"));
        for bad in ["app=w.*", "a=b,", "a b", "a in b", "=b"] {
            assert!(LabelSelector::parse(bad).is_err(), "{bad}");
        }
    }
}
