//! Functions on the words of a text.

use super::Function;
use super::strings::{lower, upper};
use crate::template::{GoValue, Run};
use crate::trace::Result;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("title", "s", |_, args| {
        let divides = |c: char| if c.is_ascii() { !c.is_ascii_alphanumeric() && c != '_' } else { c.is_whitespace() };
        Ok(at_word_starts(args[0].str(), divides, upper))
    }),
    Function::new("untitle", "s", |_, args| Ok(at_word_starts(args[0].str(), char::is_whitespace, lower))),
    Function::new("swapcase", "s", |_, args| {
        Ok(args[0].str().chars().map(|c| if c.is_uppercase() { lower(c) } else { upper(c) }).collect::<String>().into())
    }),
    Function::new("nospace", "s", |_, args| {
        let kept: String = latin1(args[0].str()).filter(|c| !c.is_whitespace()).collect();
        Ok(if kept.chars().count() == args[0].str().len() { args[0].clone() } else { kept.into() })
    }),
    Function::new("initials", "s", |_, args| {
        let text: String = latin1(args[0].str()).collect();
        Ok(text.split_whitespace().filter_map(|word| word.chars().next()).collect::<String>().into())
    }),
    Function::new("abbrev", "is", |_, args| Ok(abbreviate(args[1].str(), 0, args[0].as_int()))),
    Function::new("abbrevboth", "iis", |_, args| Ok(abbreviate(args[2].str(), args[0].as_int(), args[1].as_int()))),
    Function::new("wrap", "is", |run, args| wrap(run, args[1].str(), args[0].as_int(), "", false)),
    Function::new("wrapWith", "iss", |run, args| wrap(run, args[2].str(), args[0].as_int(), args[1].str(), true)),
    Function::new("snakecase", "s", |_, args| Ok(connected(args[0].str(), '_').into())),
    Function::new("kebabcase", "s", |_, args| Ok(connected(args[0].str(), '-').into())),
    Function::new("camelcase", "s", |_, args| Ok(pascal_case(args[0].str()).into())),
];

/// Two of Sprig's functions take each byte for a character.
fn latin1(text: &str) -> impl Iterator<Item = char> {
    text.bytes().map(char::from)
}

fn at_word_starts(text: &str, divides: fn(char) -> bool, change: fn(char) -> char) -> GoValue {
    let before = std::iter::once(' ').chain(text.chars());
    text.chars().zip(before).map(|(c, before)| if divides(before) { change(c) } else { c }).collect::<String>().into()
}

/// At most `width` bytes around `offset`, with dots for what is cut off.
fn abbreviate(text: &str, offset: i64, width: i64) -> GoValue {
    let bytes = text.as_bytes();
    if width < 4 || (offset > 0 && width < 7) || bytes.len() as i64 <= width {
        return text.into();
    }
    let width = width as usize;
    let start = (offset.max(0) as usize).min(bytes.len() - (width - 3));
    let parts: [&[u8]; 3] = match start {
        ..=4 => [b"", &bytes[..width - 3], b"..."],
        _ if start + width - 3 < bytes.len() => [b"...", &bytes[start..start + width - 6], b"..."],
        _ => [b"...", &bytes[start..], b""],
    };
    GoValue::of_bytes(&parts.concat())
}

fn wrap(run: &mut Run, text: &str, width: i64, line_break: &str, cuts_words: bool) -> Result<GoValue> {
    let width = width.max(1) as usize;
    let line_break = if line_break.is_empty() { "\n" } else { line_break };
    let mut rest = text.as_bytes();
    let mut lines = Vec::new();
    while rest.len() > width {
        if rest[0] == b' ' {
            rest = &rest[1..];
            continue;
        }
        let (end, next) = match rest[..=width].iter().rposition(|byte| *byte == b' ') {
            Some(space) => (space, space + 1),
            None if cuts_words => (width, width),
            None => match rest.iter().position(|byte| *byte == b' ') {
                Some(space) => (space, space + 1),
                None => break,
            },
        };
        lines.push(&rest[..end]);
        rest = &rest[next..];
    }
    lines.push(rest);
    run.spend_bytes(lines.len().saturating_mul(line_break.len()))?;
    Ok(GoValue::of_bytes(&lines.join(line_break.as_bytes())))
}

fn is_connector(c: char) -> bool {
    c == '-' || c == '_' || c.is_whitespace()
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Connector,
    Punctuation,
    Capitalized,
    Lowercase,
    Number,
    Other,
}

fn class_of(c: char) -> Class {
    match c {
        _ if is_connector(c) => Class::Connector,
        _ if c.is_ascii_punctuation() && !"$+<=>^`|~".contains(c) => Class::Punctuation,
        _ if c.is_uppercase() => Class::Capitalized,
        _ if c.is_alphabetic() && !('\u{3400}'..='\u{9fff}').contains(&c) => Class::Lowercase,
        _ if c.is_numeric() => Class::Number,
        _ => Class::Other,
    }
}

/// Runs of one class. A capital takes the small letters after it, so `HTTPServer` is `HTTP` and `Server`.
fn words(text: &str) -> Vec<(Class, String)> {
    let chars: Vec<char> = text.chars().collect();
    let class_at = |index: usize| chars.get(index).copied().map(class_of);
    let mut words: Vec<(Class, String)> = Vec::new();
    for (index, c) in chars.iter().enumerate() {
        let class = class_of(*c);
        let continues = match (words.last().map(|word| word.0), class) {
            (Some(Class::Capitalized), Class::Lowercase) => true,
            (Some(Class::Capitalized), Class::Capitalized) => {
                class_at(index - 1) == Some(class) && class_at(index + 1) != Some(Class::Lowercase)
            }
            (Some(Class::Punctuation), Class::Connector) => !c.is_whitespace(),
            (last, _) => last == Some(class),
        };
        match words.last_mut() {
            Some((_, word)) if continues => word.push(*c),
            _ => words.push((class, c.to_string())),
        }
    }
    words
}

/// Small letters, with `connector` between the words. A number joins the small letters after it, or else the word before.
fn connected(text: &str, connector: char) -> String {
    let words = words(text);
    let class_at = |index: usize| words.get(index).map(|word| word.0);
    let is_gap = |class: Option<Class>| matches!(class, None | Some(Class::Connector | Class::Punctuation));
    let mut out = String::new();
    let mut after_number = false;
    for (index, (class, word)) in words.iter().enumerate() {
        let before = index.checked_sub(1).and_then(class_at);
        let is_glued = match class {
            Class::Lowercase | Class::Number if after_number => true,
            Class::Number => class_at(index + 1) != Some(Class::Lowercase),
            _ => false,
        };
        if !is_gap(before) && !is_gap(Some(*class)) && !is_glued {
            out.push(connector);
        }
        after_number = *class == Class::Number || (after_number && *class == Class::Lowercase);
        out.extend(word.chars().map(|c| if *class == Class::Connector { connector } else { lower(c) }));
    }
    out
}

/// The last connector before each word goes, and the word gets a capital. Those at the very start stay.
fn pascal_case(text: &str) -> String {
    let body = text.trim_start_matches(is_connector);
    let mut out = text[..text.len() - body.len()].to_owned();
    if body.is_empty() {
        out.extend(text.chars().next_back());
    }
    let mut chars = body.chars().peekable();
    let mut starts_word = true;
    let mut in_capitals = false;
    while let Some(c) = chars.next() {
        if is_connector(c) {
            starts_word = true;
            if chars.peek().is_none_or(|next| is_connector(*next)) {
                out.push(c);
            }
        } else if std::mem::take(&mut starts_word) {
            in_capitals = c.is_uppercase();
            out.push(upper(c));
        } else {
            in_capitals &= c.is_uppercase();
            out.push(if in_capitals { lower(c) } else { c });
        }
    }
    out
}
