//! The `${NAME}` grammar of `postBuild`. It looks like bash's, and differs from it in many corners.

use super::glob;

const MAX_NESTING: usize = 64;
const MAX_EXPANDED_BYTES: usize = 16 << 20;

/// What is known of a variable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lookup<'a> {
    Value(&'a str),
    Unset,
    /// It may have a value in the cluster.
    Unknown,
}

/// What became of one mention of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Filled,
    /// It is unset or empty, and the expansion's default stands in.
    Defaulted,
    /// It is unset, and has no default: an error in Flux's strict mode.
    Unset,
    Unknown,
}

#[derive(Debug, Default, PartialEq)]
pub struct Expanded<'t> {
    /// An expansion that lacks a value stays as it was written.
    pub text: String,
    pub mentions: Vec<(&'t str, Outcome)>,
    /// The defaults that were used, where they are plain text.
    pub defaults: Vec<(&'t str, String)>,
}

/// Why Flux would refuse the text. It names no part of the text, which may be a secret.
pub type Refusal = &'static str;

enum Part<'t> {
    Text(String),
    Expansion { written: &'t str, name: &'t str, operator: Operator, arguments: Vec<Part<'t>> },
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Plain,
    Default,
    Length,
    Case { upper: bool, all: bool },
    Slice,
    Strip { end: bool, longest: bool },
    ReplaceFirst,
    ReplaceAll,
    ReplaceStart,
    ReplaceEnd,
}

/// Expands `text` in one pass: values are not looked at again.
pub fn expand<'t, 'v>(text: &'t str, lookup: &dyn Fn(&str) -> Lookup<'v>) -> Result<Expanded<'t>, Refusal> {
    let mut parser = Parser { rest: text };
    let mut expanded = Expanded::default();
    while !parser.rest.is_empty() {
        let part = parser.part(&[], &["$$"], 0)?;
        let earlier = expanded.mentions.len();
        let value = evaluate(&part, lookup, &mut expanded.mentions)?;
        if let (Some(value), [(name, Outcome::Defaulted)]) = (&value, &expanded.mentions[earlier..]) {
            expanded.defaults.push((name, value.clone()));
        }
        match (value, &part) {
            (Some(value), _) => expanded.text.push_str(&value),
            (None, Part::Expansion { written, .. }) => expanded.text.push_str(written),
            (None, Part::Text(text)) => expanded.text.push_str(text),
        }
        if expanded.text.len() > text.len() + MAX_EXPANDED_BYTES {
            return Err(TOO_LARGE);
        }
    }
    Ok(expanded)
}

const TOO_LARGE: Refusal = "it expands to over 16 MB";
const CUTS_CHARACTER: Refusal = "it counts bytes, and so cuts a character in two";
const UNCLOSED: Refusal = "a `${` has no `}` where one is due";

struct Parser<'t> {
    rest: &'t str,
}

impl<'t> Parser<'t> {
    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn eat_run(&mut self, wanted: char) -> bool {
        let before = self.rest.len();
        self.rest = self.rest.trim_start_matches(wanted);
        self.rest.len() < before
    }

    /// One expansion, or text up to the next one or to any of `stops`. Each of `escapes` stands for its last character.
    fn part(&mut self, stops: &[char], escapes: &[&str], depth: usize) -> Result<Part<'t>, Refusal> {
        if self.rest.starts_with("${") {
            return self.expansion(depth + 1);
        }
        let mut text = String::new();
        loop {
            let plain = self.rest.find(|c| c == '$' || c == '\\' || stops.contains(&c)).unwrap_or(self.rest.len());
            text.push_str(&self.rest[..plain]);
            self.rest = &self.rest[plain..];
            if let Some(escape) = escapes.iter().find(|escape| self.eat(escape)) {
                text.push_str(&escape[1..]);
            } else if self.rest.is_empty() || self.rest.starts_with("${") || self.rest.starts_with(stops) {
                break;
            } else {
                text.push_str(&self.rest[..1]);
                self.rest = &self.rest[1..];
            }
        }
        match (text.is_empty(), self.rest.is_empty()) {
            (false, _) => Ok(Part::Text(text)),
            (true, false) => Err("an operator lacks its argument"),
            (true, true) => Err(UNCLOSED),
        }
    }

    fn expansion(&mut self, depth: usize) -> Result<Part<'t>, Refusal> {
        if depth > MAX_NESTING {
            return Err("expansions are nested over 64 deep");
        }
        let start = self.rest;
        self.eat("${");
        let length = self.eat("#");
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest.len());
        let name;
        (name, self.rest) = self.rest.split_at(end);
        if name.is_empty() {
            return Err("a `${` is not followed by a name");
        }
        let mut arguments = Vec::new();
        let operator = if length { Operator::Length } else { self.operator(&mut arguments, depth)? };
        if !self.eat("}") {
            return Err(match self.rest.chars().next() {
                Some('-' | '+' | '?') if operator == Operator::Plain => {
                    "a name holds only letters, digits and `_`, and a default is written `${name:-text}`"
                }
                Some(_) if operator == Operator::Plain => "a name holds only letters, digits and `_`",
                Some(_) if !arguments.is_empty() => "this operator takes plain text or one `${...}`, not a mix",
                _ => UNCLOSED,
            });
        }
        Ok(Part::Expansion { written: &start[..start.len() - self.rest.len()], name, operator, arguments })
    }

    fn operator(&mut self, arguments: &mut Vec<Part<'t>>, depth: usize) -> Result<Operator, Refusal> {
        const REPLACE_ESCAPES: &[&str] = &["$$", r"\/", r"\\"];
        let spellings = [
            ("=", Operator::Default),
            (":=", Operator::Default),
            (":-", Operator::Default),
            (":+", Operator::Default),
            (":?", Operator::Default),
            (":", Operator::Slice),
            ("^^", Operator::Case { upper: true, all: true }),
            (",,", Operator::Case { upper: false, all: true }),
            ("^", Operator::Case { upper: true, all: false }),
            (",", Operator::Case { upper: false, all: false }),
            ("##", Operator::Strip { end: false, longest: true }),
            ("%%", Operator::Strip { end: true, longest: true }),
            ("#", Operator::Strip { end: false, longest: false }),
            ("%", Operator::Strip { end: true, longest: false }),
            ("//", Operator::ReplaceAll),
            ("/#", Operator::ReplaceStart),
            ("/%", Operator::ReplaceEnd),
            ("/", Operator::ReplaceFirst),
        ];
        let operator = spellings.into_iter().find(|(text, _)| self.eat(text)).map_or(Operator::Plain, |found| found.1);
        match operator {
            Operator::Plain | Operator::Length | Operator::Case { .. } => {}
            Operator::Default => {
                while !self.rest.starts_with('}') {
                    arguments.push(self.part(&['}'], &[], depth)?);
                }
            }
            Operator::Slice => {
                arguments.push(self.part(&[':', '}'], &[], depth)?);
                if self.eat_run(':') {
                    arguments.push(self.part(&['}'], &[], depth)?);
                }
            }
            Operator::Strip { .. } => arguments.push(self.part(&['}'], &[], depth)?),
            Operator::ReplaceFirst | Operator::ReplaceAll | Operator::ReplaceStart | Operator::ReplaceEnd => {
                arguments.push(self.part(&['/'], REPLACE_ESCAPES, depth)?);
                if !self.eat_run('/') {
                    return Err("a replacement needs its second `/`, as in `${name/old/}`");
                }
                if !self.rest.starts_with('}') {
                    arguments.push(self.part(&['}'], REPLACE_ESCAPES, depth)?);
                }
            }
        }
        Ok(operator)
    }
}

/// The value of `part`, or `None` if it needs one that is not at hand.
fn evaluate<'t, 'v>(
    part: &Part<'t>,
    lookup: &dyn Fn(&str) -> Lookup<'v>,
    mentions: &mut Vec<(&'t str, Outcome)>,
) -> Result<Option<String>, Refusal> {
    let (name, operator, arguments) = match part {
        Part::Text(text) => return Ok(Some(text.clone())),
        Part::Expansion { name, operator, arguments, .. } => (*name, *operator, arguments),
    };
    let found = lookup(name);
    let outcome = match found {
        Lookup::Unknown => Outcome::Unknown,
        Lookup::Value("") | Lookup::Unset if operator == Operator::Default => Outcome::Defaulted,
        Lookup::Value(_) => Outcome::Filled,
        Lookup::Unset => Outcome::Unset,
    };
    mentions.push((name, outcome));

    let mut inner = Vec::new();
    let mut values = Vec::new();
    let mut size = 0;
    for argument in arguments {
        values.push(evaluate(argument, lookup, &mut inner)?);
        size += values.last().into_iter().flatten().map(String::len).sum::<usize>();
        if size > MAX_EXPANDED_BYTES {
            return Err(TOO_LARGE);
        }
    }
    // A default that is not needed cannot change the result, but Flux still refuses an unset name in it.
    let unneeded = operator == Operator::Default && outcome == Outcome::Filled;
    mentions.extend(inner.into_iter().filter(|(_, outcome)| !unneeded || *outcome == Outcome::Unset));
    let values: Option<Vec<String>> = if unneeded { Some(Vec::new()) } else { values.into_iter().collect() };
    match (found, values) {
        (_, Some(values)) if outcome == Outcome::Defaulted => Ok(Some(values.concat())),
        (Lookup::Value(value), Some(values)) => apply(operator, value, &values).map(Some),
        _ => Ok(None),
    }
}

fn apply(operator: Operator, value: &str, arguments: &[String]) -> Result<String, Refusal> {
    let first = arguments.first().map_or("", String::as_str);
    let second = arguments.get(1).map(String::as_str);
    Ok(match operator {
        Operator::Plain | Operator::Default => value.into(),
        Operator::Length => value.len().to_string(),
        Operator::Case { upper, all } => {
            let changed = value.chars().enumerate().map(|(index, c)| {
                let other = if upper { c.to_uppercase().to_string() } else { c.to_lowercase().to_string() };
                // Go maps one character to one, so `ß` stays.
                other.parse().ok().filter(|_| all || index == 0).unwrap_or(c)
            });
            changed.collect()
        }
        Operator::Slice => {
            byte_range(value, first, second).map_or(Some(value), |range| value.get(range)).ok_or(CUTS_CHARACTER)?.into()
        }
        Operator::Strip { end: false, longest } => {
            let rest: String = glob::strip_start(value.chars(), first.chars(), longest).collect();
            // Flux tries ever longer runs of bytes, so a final `?` is content with a character's first byte.
            let ends_wide = value[..value.len() - rest.len()].ends_with(|c: char| !c.is_ascii());
            if !longest && first.ends_with('?') && ends_wide {
                return Err(CUTS_CHARACTER);
            }
            rest
        }
        Operator::Strip { end: true, longest } => {
            // Flux reverses the pattern too, which is why `[0-9]` does not work here.
            glob::strip_start(value.chars().rev(), first.chars().rev(), longest).rev().collect()
        }
        Operator::ReplaceFirst => value.replacen(first, second.unwrap_or(""), 1),
        Operator::ReplaceAll => {
            let new = second.unwrap_or("");
            if value.matches(first).count().saturating_mul(new.len()) > MAX_EXPANDED_BYTES {
                return Err(TOO_LARGE);
            }
            value.replace(first, new)
        }
        Operator::ReplaceStart => {
            value.strip_prefix(first).zip(second).map_or_else(|| value.into(), |(rest, new)| format!("{new}{rest}"))
        }
        Operator::ReplaceEnd => {
            value.strip_suffix(first).zip(second).map_or_else(|| value.into(), |(rest, new)| format!("{rest}{new}"))
        }
    })
}

/// Negative numbers count from the end.
fn byte_range(value: &str, offset: &str, length: Option<&str>) -> Option<std::ops::Range<usize>> {
    let position =
        |from: usize, by: isize| (if by < 0 { value.len() } else { from }).saturating_add_signed(by).min(value.len());
    let start = position(0, offset.parse().ok()?);
    let end = match length {
        Some(length) => position(start, length.parse().ok()?).max(start),
        None => value.len(),
    };
    Some(start..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lookup(name: &str) -> Lookup<'static> {
        match name {
            "v" => Lookup::Value("eu/west-1.a.b"),
            "n" => Lookup::Value("-3"),
            "empty" => Lookup::Value(""),
            "again" => Lookup::Value("${v}"),
            "secret" => Lookup::Unknown,
            _ => Lookup::Unset,
        }
    }

    #[test]
    fn every_operator_does_what_flux_does() {
        for (text, expected) in [
            ("$v $(v) $$ $${v} $$$ ${again} a\\/b", "$v $(v) $ ${v} $$ ${v} a\\/b"),
            ("${x=a} ${x:=a} ${empty:-a} ${x:+a} ${x:?a} ${n:+a} ${x:=}.", "a a a a a -3 ."),
            ("${x:-a${n}b${y:-c}$$}", "a-3bc$$"),
            ("${#v} ${v^} ${v^^} ${v,,}", "13 Eu/west-1.a.b EU/WEST-1.A.B eu/west-1.a.b"),
            ("${v:3} ${v:3:4} ${v:99}. ${v: -2} ${v:${n}} ${v:8:-2}", "west-1.a.b west . eu/west-1.a.b a.b 1.a"),
            ("${v#*.} ${v##*.} ${v%.*} ${v%%.*} ${v#[a-f]?/}", "a.b b eu/west-1.a eu/west-1 west-1.a.b"),
            ("${v%[a-z]} ${v#[}", "eu/west-1.a.b eu/west-1.a.b"),
            (r"${v/./_} ${v//./} ${v/\//$$} ${v/*/x}", "eu/west-1_a.b eu/west-1ab eu$west-1.a.b eu/west-1.a.b"),
            ("${v/#eu/us} ${v/%b/${n}} ${v/#eu/}", "us/west-1.a.b eu/west-1.a.-3 eu/west-1.a.b"),
        ] {
            assert_eq!(expand(text, &lookup).unwrap().text, expected);
        }
    }

    #[test]
    fn what_bash_takes_and_flux_does_not_is_refused() {
        for text in ["${v-a}", "${v+a}", "${v?a}", "${a.b}", "${}", "${v", "${v:-a", "${v/a}", "${v#}", "${v#a${n}}"] {
            assert!(expand(text, &lookup).is_err(), "{text}");
        }
        assert!(expand(&"${a:-".repeat(100_000), &lookup).is_err());
    }

    #[test]
    fn a_value_that_is_not_at_hand_never_becomes_empty() {
        let expanded = expand("${secret:-a} ${x^^} ${y:-${secret}} ${n:-${secret}${z}}", &lookup).unwrap();
        assert_eq!(expanded.text, "${secret:-a} ${x^^} ${y:-${secret}} -3");
        let unknown = ("secret", Outcome::Unknown);
        let unset = Outcome::Unset;
        let expected =
            [unknown, ("x", unset), ("y", Outcome::Defaulted), unknown, ("n", Outcome::Filled), ("z", unset)];
        assert_eq!(expanded.mentions, expected);
    }

    #[test]
    fn random_text_never_panics_and_doubled_dollars_protect_it() {
        let pieces = [
            "${", "${v", "${n", "${x", "}", "}", "}", "$", ":", "-", "=", "#", "%", "/", "\\", "^", ",", "*", "[", "]",
            "é", "1",
        ];
        let mut random = fastrand::Rng::with_seed(8);
        let mut filled = 0;
        for _ in 0..30_000 {
            let text: String = (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            filled += expand(&text, &|_| Lookup::Value("aé/1")).map_or(0, |expanded| expanded.mentions.len());
            assert_eq!(expand(&text.replace('$', "$$"), &lookup).unwrap().text, text);
        }
        assert!(filled > 300, "{filled}");
    }
}
