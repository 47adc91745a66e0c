//! The patterns of `${name#pattern}`: `*`, `?`, `[a-z]`, `[^a]` and `\`.

use std::iter::Peekable;
use std::ops::RangeInclusive;

enum Token {
    Run,
    /// One character in the ranges, or if `negated` outside them.
    One {
        ranges: Vec<RangeInclusive<char>>,
        negated: bool,
    },
}

/// `text` without its shortest or longest non-empty start that matches. A malformed pattern matches nothing.
pub fn strip_start(
    text: impl Iterator<Item = char>,
    pattern: impl Iterator<Item = char>,
    longest: bool,
) -> impl DoubleEndedIterator<Item = char> {
    let text: Vec<char> = text.collect();
    // Whether the tokens so far match the first `length` characters, for every length at once.
    let mut matched = vec![false; text.len() + 1];
    matched[0] = true;
    for token in parse(pattern.peekable()).unwrap_or_default() {
        match token {
            Token::Run => (1..matched.len()).for_each(|length| matched[length] |= matched[length - 1]),
            Token::One { ranges, negated } => {
                for (index, c) in text.iter().enumerate().rev() {
                    matched[index + 1] = matched[index] && ranges.iter().any(|range| range.contains(c)) != negated;
                }
                matched[0] = false;
            }
        }
    }
    let mut lengths = (1..matched.len()).filter(|length| matched[*length]);
    let length = if longest { lengths.next_back() } else { lengths.next() };
    text.into_iter().skip(length.unwrap_or(0))
}

fn parse(mut pattern: Peekable<impl Iterator<Item = char>>) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    while let Some(c) = pattern.next() {
        tokens.push(match c {
            '*' => Token::Run,
            '?' => Token::One { ranges: Vec::new(), negated: true },
            '[' => {
                let negated = pattern.next_if_eq(&'^').is_some();
                let mut ranges = Vec::new();
                while ranges.is_empty() || pattern.next_if_eq(&']').is_none() {
                    let low = class_member(&mut pattern)?;
                    ranges
                        .push(low..=if pattern.next_if_eq(&'-').is_some() { class_member(&mut pattern)? } else { low });
                }
                Token::One { ranges, negated }
            }
            _ => {
                let c = if c == '\\' { pattern.next()? } else { c };
                Token::One { ranges: vec![c..=c], negated: false }
            }
        });
    }
    Some(tokens)
}

fn class_member(pattern: &mut impl Iterator<Item = char>) -> Option<char> {
    match pattern.next()? {
        '-' | ']' => None,
        '\\' => pattern.next(),
        c => Some(c),
    }
}
