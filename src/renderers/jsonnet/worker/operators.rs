//! Finding the operators that jrsonnet evaluates otherwise than go-jsonnet, so that each can become a call.
//!
//! jrsonnet's syntax tree has no positions for them, so this reads the tokens, one level of brackets at a time. What it
//! cannot read it leaves alone, for the parser to refuse.

use std::ops::Range;

use jrsonnet_lexer::SyntaxKind as Kind;

use super::exact::{ADD, DIFFERS, EQUALS, MODULO, SHIFT_LEFT};
use crate::renderers::jsonnet::syntax::Tokens;

/// `left OPERATOR right`. Positions are byte offsets into the text.
pub struct Operation {
    pub function: &'static str,
    pub whole: Range<u32>,
    pub operator: Range<u32>,
}

/// An operation comes after those that start where it starts and lie inside it.
pub fn operations(text: &str) -> Vec<Operation> {
    let tokens = Tokens::of(text);
    let mut finder = Finder { tokens: &tokens, found: Vec::new() };
    finder.sequence(0..tokens.all.len());
    for (open, close) in tokens.ends.iter().enumerate() {
        finder.sequence(open + 1..*close);
    }
    finder.found
}

struct Finder<'a> {
    tokens: &'a Tokens<'a>,
    found: Vec<Operation>,
}

/// What an expression that starts with a keyword still waits for.
#[derive(PartialEq)]
enum Awaited {
    Semicolon,
    Then,
    OptionalElse,
}

impl Finder<'_> {
    fn kind(&self, at: usize, end: usize) -> Option<Kind> {
        (at < end).then(|| self.tokens.all[at].kind)
    }

    /// The index after a token, or after the bracket that it opens.
    fn after(&self, at: usize) -> usize {
        self.tokens.ends.get(at).map_or(at, |end| end + 1)
    }

    /// Expressions with anything between them.
    fn sequence(&mut self, Range { start: mut at, end }: Range<usize>) {
        while let Some(kind) = self.kind(at, end) {
            at = match kind {
                Kind::FUNCTION_KW => self.after(at + 1),
                _ if starts_open_ended(kind) => at + 1,
                _ => self.expression(at, end, 0).unwrap_or_else(|| self.after(at)),
            };
        }
    }

    /// The index after an expression whose operators bind tighter than `floor`.
    fn expression(&mut self, start: usize, end: usize, floor: u8) -> Option<usize> {
        let mut at = self.operand(start, end)?;
        while let Some(strength) = self.kind(at, end).and_then(precedence).filter(|strength| *strength > floor) {
            let Some(next) = self.expression(at + 1, end, strength) else { break };
            self.note(start..next, at);
            at = next;
        }
        Some(at)
    }

    fn note(&mut self, whole: Range<usize>, operator: usize) {
        let all = &self.tokens.all;
        let is_against_word = operator + 2 == whole.end && is_word(all[operator + 1].kind);
        let function = match all[operator].kind {
            Kind::PLUS => ADD,
            Kind::MODULO => MODULO,
            Kind::LHS => SHIFT_LEFT,
            Kind::EQ if !is_against_word => EQUALS,
            Kind::NE if !is_against_word => DIFFERS,
            _ => return,
        };
        self.found.push(Operation {
            function,
            whole: all[whole.start].range.0..all[whole.end - 1].range.1,
            operator: all[operator].range.0..all[operator].range.1,
        });
    }

    fn operand(&mut self, mut at: usize, end: usize) -> Option<usize> {
        while matches!(self.kind(at, end)?, Kind::PLUS | Kind::MINUS | Kind::NOT | Kind::BIT_NOT) {
            at += 1;
        }
        at = match self.kind(at, end)? {
            kind if starts_open_ended(kind) => {
                let last = self.open_end(at, end);
                self.sequence(at..last);
                return Some(last);
            }
            Kind::IMPORT_KW | Kind::IMPORTSTR_KW | Kind::IMPORTBIN_KW => at + 2,
            kind if is_opening(kind) || is_atom(kind) => self.after(at),
            _ => return None,
        };
        loop {
            at = match self.kind(at, end) {
                Some(Kind::DOT) => at + 2,
                Some(kind) if is_opening(kind) || kind == Kind::TAILSTRICT_KW => self.after(at),
                _ => return (at <= end).then_some(at),
            };
        }
    }

    /// Where an `if`, `local`, `function`, `assert` or `error` ends: each reaches as far as it can.
    fn open_end(&self, mut at: usize, end: usize) -> usize {
        let mut awaited = Vec::new();
        let mut follows_operand = false;
        while let Some(kind) = self.kind(at, end) {
            if matches!(kind, Kind::COMMA | Kind::COLON | Kind::SEMI | Kind::THEN_KW) {
                while awaited.pop_if(|last| *last == Awaited::OptionalElse).is_some() {}
            }
            match (kind, awaited.last()) {
                // The condition of a comprehension.
                (Kind::IF_KW, _) if follows_operand => break,
                (Kind::IF_KW, _) => awaited.push(Awaited::Then),
                (Kind::LOCAL_KW | Kind::ASSERT_KW, _) => awaited.push(Awaited::Semicolon),
                (Kind::THEN_KW, Some(Awaited::Then)) => {
                    awaited.pop();
                    awaited.push(Awaited::OptionalElse);
                }
                (Kind::ELSE_KW, Some(Awaited::OptionalElse)) | (Kind::SEMI, Some(Awaited::Semicolon)) => {
                    awaited.pop();
                }
                (Kind::COMMA | Kind::COLON, Some(Awaited::Semicolon)) => {}
                (Kind::COMMA | Kind::COLON | Kind::SEMI | Kind::THEN_KW | Kind::ELSE_KW | Kind::FOR_KW, _) => break,
                _ => {}
            }
            follows_operand = is_opening(kind) || is_atom(kind) || kind == Kind::TAILSTRICT_KW;
            at = self.after(if kind == Kind::FUNCTION_KW { at + 1 } else { at });
        }
        at.min(end)
    }
}

fn precedence(kind: Kind) -> Option<u8> {
    Some(match kind {
        Kind::OR => 1,
        Kind::AND => 2,
        Kind::BIT_OR => 3,
        Kind::BIT_XOR => 4,
        Kind::BIT_AND => 5,
        Kind::EQ | Kind::NE => 6,
        Kind::LT | Kind::GT | Kind::LE | Kind::GE | Kind::IN_KW => 7,
        Kind::LHS | Kind::RHS => 8,
        Kind::PLUS | Kind::MINUS => 9,
        Kind::MUL | Kind::DIV | Kind::MODULO => 10,
        _ => return None,
    })
}

fn starts_open_ended(kind: Kind) -> bool {
    matches!(kind, Kind::IF_KW | Kind::LOCAL_KW | Kind::FUNCTION_KW | Kind::ASSERT_KW | Kind::ERROR_KW)
}

fn is_opening(kind: Kind) -> bool {
    matches!(kind, Kind::L_BRACE | Kind::L_BRACK | Kind::L_PAREN)
}

fn is_atom(kind: Kind) -> bool {
    is_word(kind) || matches!(kind, Kind::IDENT | Kind::FLOAT | Kind::SELF_KW | Kind::SUPER_KW | Kind::DOLLAR)
}

/// A constant that is no number.
fn is_word(kind: Kind) -> bool {
    use Kind::{STRING_BLOCK, STRING_DOUBLE, STRING_DOUBLE_VERBATIM, STRING_SINGLE, STRING_SINGLE_VERBATIM};
    matches!(kind, Kind::NULL_KW | Kind::TRUE_KW | Kind::FALSE_KW)
        || matches!(
            kind,
            STRING_BLOCK | STRING_DOUBLE | STRING_DOUBLE_VERBATIM | STRING_SINGLE | STRING_SINGLE_VERBATIM
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operation_reaches_as_far_as_the_grammar_says() {
        for (text, expected) in [
            ("a - b + c * d % e < f", vec!["c * d % e", "a - b + c * d % e"]),
            ("{a+: -x.y[0] + f(z) {}, [k]+: 1}", vec!["-x.y[0] + f(z) {}"]),
            ("if a then b + if c then d else e else f", vec!["b + if c then d else e"]),
            ("[x for x in a + if b then c if d]", vec!["a + if b then c"]),
            ("f(a + local b = 1, c = 2; b, d)", vec!["a + local b = 1, c = 2; b"]),
            ("function(x) [x] + y", vec!["[x] + y"]),
            ("a == 'b' || a == 1 || a + ", vec!["a == 1"]),
        ] {
            let found = operations(text).into_iter().map(|it| &text[it.whole.start as usize..it.whole.end as usize]);
            assert_eq!(found.collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn any_text_is_safe() {
        let pieces =
            ["{", "}", "(", ")", ",", ";", ".", "+", "%", "a", "'", "if", "then", "local", "function", "import"];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let text =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect::<Vec<_>>().join(" ");
            for Operation { whole, operator, .. } in operations(&text) {
                assert!(whole.start < operator.start && operator.end < whole.end, "{text}");
            }
        }
    }
}
