//! Where a jsonnet file defines its fields and names its imports, read from its tokens alone.

use std::ops::Range;

use jrsonnet_lexer::{Lexeme, Lexer, SyntaxKind as Kind};

use super::protocol::Value;

/// Positions are byte offsets into the text.
#[derive(Default)]
pub struct Syntax {
    pub literals: Vec<Literal>,
    pub imports: Vec<Import>,
    /// Each `extVar('name')`.
    pub variables: Vec<(String, u32)>,
    line_starts: Vec<u32>,
}

/// An object literal or comprehension that has fields.
pub struct Literal {
    /// From its opening brace to just after its closing one.
    pub span: Range<u32>,
    pub members: Vec<Member>,
}

pub struct Member {
    /// `None` where it is computed.
    pub name: Option<String>,
    pub at: u32,
    /// Whether it is written with `+:`.
    pub adds: bool,
    pub value: Range<u32>,
    /// Its value, if that is one plain token.
    pub constant: Option<Value>,
    /// Where each item starts, if its value is an array literal.
    pub items: Option<Vec<u32>>,
}

pub struct Import {
    pub path: String,
    pub form: ImportForm,
    pub at: u32,
    /// Just inside the opening quote.
    pub path_start: u32,
}

/// `import`, `importstr` or `importbin`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum ImportForm {
    Code,
    Text,
    Bytes,
}

impl Syntax {
    pub fn of(text: &str) -> Self {
        let tokens = Tokens::of(text);
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect();
        let mut syntax = Self { line_starts, ..Self::default() };
        for (index, token) in tokens.all.iter().enumerate() {
            let next = |ahead: usize| tokens.all.get(index + ahead);
            match token.kind {
                Kind::L_BRACE => syntax.literals.extend(tokens.literal(index)),
                Kind::IMPORT_KW | Kind::IMPORTSTR_KW | Kind::IMPORTBIN_KW => {
                    syntax.imports.extend(next(1).and_then(|path| {
                        let path_start = path.range.0 + if path.text.starts_with('@') { 2 } else { 1 };
                        let form = match token.kind {
                            Kind::IMPORT_KW => ImportForm::Code,
                            Kind::IMPORTSTR_KW => ImportForm::Text,
                            _ => ImportForm::Bytes,
                        };
                        Some(Import { path: string(path)?, form, at: path.range.0, path_start })
                    }));
                }
                Kind::IDENT if token.text == "extVar" => {
                    syntax.variables.extend(next(2).and_then(|name| Some((string(name)?, name.range.0))));
                }
                _ => {}
            }
        }
        syntax
    }

    /// The line and column of an offset into `text`, from 1.
    pub fn position(&self, text: &str, offset: u32) -> (u32, u32) {
        let line = self.line_starts.partition_point(|start| *start <= offset);
        let before = text.get(self.line_starts[line - 1] as usize..offset as usize).unwrap_or_default();
        (line as u32, before.chars().count() as u32 + 1)
    }
}

/// Whether the file's value is one object literal, all of whose fields add to those of another.
pub fn is_mixin(text: &str) -> bool {
    let tokens = Tokens::of(text);
    let outer: Vec<usize> = tokens.outer(0..tokens.all.len()).collect();
    let value = outer.rsplit(|at| tokens.all[*at].kind == Kind::SEMI).next().unwrap_or_default();
    let [only] = value else { return false };
    tokens.literal(*only).is_some_and(|literal| literal.members.iter().all(|member| member.adds))
}

/// Where `.name` is written.
pub fn accesses(text: &str, name: &str) -> Vec<u32> {
    let tokens = Tokens::of(text).all;
    tokens
        .windows(2)
        .filter(|pair| pair[0].kind == Kind::DOT && pair[1].text == name)
        .map(|pair| pair[1].range.0)
        .collect()
}

/// A text's tokens without its comments, and which brackets belong together.
pub struct Tokens<'a> {
    pub all: Vec<Lexeme<'a>>,
    /// For an opening bracket, the index of its partner; for any other token, its own.
    pub ends: Vec<usize>,
}

impl<'a> Tokens<'a> {
    pub fn of(text: &'a str) -> Self {
        use Kind::{MULTI_LINE_COMMENT, SINGLE_LINE_HASH_COMMENT, SINGLE_LINE_SLASH_COMMENT, WHITESPACE};
        let is_blank = |kind| {
            matches!(kind, WHITESPACE | SINGLE_LINE_SLASH_COMMENT | SINGLE_LINE_HASH_COMMENT | MULTI_LINE_COMMENT)
        };
        let all: Vec<_> = Lexer::new(text).filter(|token| !is_blank(token.kind)).collect();
        let mut ends = Vec::from_iter(0..all.len());
        let mut open = Vec::new();
        for (index, token) in all.iter().enumerate() {
            match token.kind {
                Kind::L_BRACE | Kind::L_BRACK | Kind::L_PAREN => open.push(index),
                Kind::R_BRACE | Kind::R_BRACK | Kind::R_PAREN => {
                    open.pop().into_iter().for_each(|start| ends[start] = index)
                }
                _ => {}
            }
        }
        Self { all, ends }
    }

    /// The indices of the tokens in `range` that are not inside brackets.
    fn outer(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |at| Some(self.ends.get(*at)? + 1))
            .take_while(move |at| *at < range.end)
    }

    /// The runs of tokens between the commas inside a bracket. A comma of `local a = 1, b = 2; …` splits too.
    fn parts(&self, open: usize) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        let mut start = open + 1;
        let close = self.ends[open];
        for end in self.outer(open + 1..close).filter(|at| self.all[*at].kind == Kind::COMMA).chain([close]) {
            parts.extend((start < end).then_some(start..end));
            start = end + 1;
        }
        parts
    }

    fn literal(&self, open: usize) -> Option<Literal> {
        let close = self.all.get(self.ends[open]).filter(|close| close.kind == Kind::R_BRACE)?;
        let members: Vec<_> = self.parts(open).into_iter().filter_map(|part| self.member(part)).collect();
        (!members.is_empty()).then(|| Literal { span: self.all[open].range.0..close.range.1, members })
    }

    /// `None` for a local, an assertion or a method.
    fn member(&self, part: Range<usize>) -> Option<Member> {
        let first = &self.all[part.start];
        let name = match first.kind {
            Kind::IDENT => Some(first.text.to_owned()),
            Kind::L_BRACK | Kind::STRING_BLOCK => None,
            Kind::STRING_DOUBLE | Kind::STRING_SINGLE | Kind::STRING_DOUBLE_VERBATIM | Kind::STRING_SINGLE_VERBATIM => {
                string(first)
            }
            _ => return None,
        };
        let after_name = self.ends[part.start] + 1;
        let adds = self.all.get(after_name)?.kind == Kind::PLUS;
        let colon = after_name + usize::from(adds);
        let start = (colon..part.end).find(|at| self.all[*at].kind != Kind::COLON).filter(|start| *start > colon)?;
        let is_array = self.all[start].kind == Kind::L_BRACK && self.ends[start] + 1 == part.end;
        let is_plain = || {
            self.outer(start + 1..part.end - 1).all(|at| !matches!(self.all[at].kind, Kind::FOR_KW | Kind::LOCAL_KW))
        };
        Some(Member {
            name,
            at: first.range.0,
            adds,
            value: self.all[start].range.0..self.all[part.end - 1].range.1,
            constant: if start + 1 == part.end { constant(&self.all[start]) } else { None },
            items: (is_array && is_plain())
                .then(|| self.parts(start).iter().map(|item| self.all[item.start].range.0).collect()),
        })
    }
}

fn constant(token: &Lexeme) -> Option<Value> {
    match token.kind {
        Kind::NULL_KW => Some(Value::Null),
        Kind::TRUE_KW | Kind::FALSE_KW => Some(Value::Bool(token.kind == Kind::TRUE_KW)),
        Kind::FLOAT => token.text.parse().ok().map(|number: f64| Value::Number(number.to_bits())),
        _ => string(token).map(Value::Text),
    }
}

/// The text of a quoted string.
fn string(token: &Lexeme) -> Option<String> {
    let inside = |skipped: usize| token.text.get(skipped..token.text.len() - 1);
    match token.kind {
        Kind::STRING_DOUBLE | Kind::STRING_SINGLE => jrsonnet_ir::unescape::unescape(inside(1)?),
        Kind::STRING_DOUBLE_VERBATIM => Some(inside(2)?.replace("\"\"", "\"")),
        Kind::STRING_SINGLE_VERBATIM => Some(inside(2)?.replace("''", "'")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_told_from_locals_methods_and_text() {
        let text = "{ local a = 1, b: local c = 1, d = 2; c, f(x): x, 'g h'+:: [1, [2, 3]], [a]: '{e: 1}', // i: 1\n}";
        let syntax = Syntax::of(text);
        let [Literal { members, .. }] = &syntax.literals[..] else { panic!("one literal") };
        assert_eq!(
            members.iter().map(|member| member.name.as_deref()).collect::<Vec<_>>(),
            [Some("b"), Some("g h"), None]
        );
        assert_eq!((members[1].adds, members[1].items.as_ref().map(Vec::len)), (true, Some(2)));
        assert_eq!(members[2].constant, Some(Value::Text("{e: 1}".into())));
    }

    #[test]
    fn any_text_is_safe() {
        let pieces =
            ["{", "}", "[", "]", "(", ")", ",", ":", "+", "a", "'é'", "\"", "@", "import ", "extVar", "|||", "\n", " "];
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..14)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for literal in Syntax::of(&text).literals {
                let written = &text[literal.span.start as usize..literal.span.end as usize];
                assert!(written.starts_with('{') && written.ends_with('}'), "{text}");
            }
        }
    }
}
