//! A file as the evaluator gets it: marked, since jrsonnet does not tell where a field was defined.
//!
//! Each object literal `{…}` becomes `{…}{MARK::0}`, where the hidden field's name says which literal it follows. An
//! object's fields are listed layer by layer, so the marks show which literal each came from. `prelude.libsonnet` keeps
//! them out of the program's sight. Some [operators](super::operators) become calls, too.

use super::operators::operations;
use crate::renderers::jsonnet::protocol::{Content, Spot};
use crate::renderers::jsonnet::syntax::Syntax;

/// Starts the name of a mark, and surrounds what is put in front of an import's path.
pub const MARK: char = '\u{1}';

pub struct Document {
    pub number: usize,
    pub name: String,
    pub bytes: Vec<u8>,
    parsed: std::cell::OnceCell<Parsed>,
}

pub struct Parsed {
    pub text: String,
    pub syntax: Syntax,
    /// The texts that are put in, each with its offset in the original, in order.
    insertions: Vec<(u32, String)>,
    /// The operators that become the comma between two arguments.
    operators: Vec<std::ops::Range<u32>>,
}

/// A mark, read back.
pub enum Mark {
    /// The fields that follow are those of this literal of this document.
    Literal(usize, usize),
    /// They are those of this map of a [traced value](crate::renderers::jsonnet::protocol::ToWorker::Traced).
    Traced(usize),
    /// They end here. Only a literal with computed names has this, since any other's are known.
    End,
}

impl Mark {
    pub fn read(name: &str) -> Option<Self> {
        Some(match name.strip_prefix(MARK)?.split_once(':') {
            Some(("", map)) => Self::Traced(map.parse().ok()?),
            Some((document, literal)) => Self::Literal(document.parse().ok()?, literal.parse().ok()?),
            None => Self::End,
        })
    }
}

impl Document {
    pub fn new(number: usize, name: String, content: Content) -> Self {
        let bytes = match content {
            Content::Text(text) => text.into_bytes(),
            Content::Bytes(bytes) => bytes,
            Content::Known => Vec::new(),
        };
        Self { number, name, bytes, parsed: Default::default() }
    }

    /// `None` unless it was imported as code.
    pub fn as_code(&self) -> Option<&Parsed> {
        self.parsed.get()
    }

    pub fn parsed(&self) -> &Parsed {
        self.parsed.get_or_init(|| {
            let text = String::from_utf8_lossy(&self.bytes).into_owned();
            let syntax = Syntax::of(&text);
            let mut insertions = Vec::new();
            for (index, literal) in syntax.literals.iter().enumerate() {
                insertions.push((literal.span.end, format!("{{'{MARK}{}:{index}'::0}}", self.number)));
            }
            let operations = operations(&text);
            insertions.extend(operations.iter().map(|it| (it.whole.end, ")".into())));
            insertions.extend(operations.iter().rev().map(|it| (it.whole.start, format!(" {}(", it.function))));
            let computing =
                syntax.literals.iter().filter(|literal| literal.members.iter().any(|member| member.name.is_none()));
            insertions.extend(computing.map(|literal| (literal.span.start, format!("{{'{MARK}'::0}}"))));
            for (index, import) in syntax.imports.iter().enumerate() {
                insertions.push((import.path_start, format!("{MARK}{}:{index}{MARK}", self.number)));
            }
            // The sort is stable, so in `{…}{…}` the first literal's mark comes before the second's.
            insertions.sort_by_key(|(offset, _)| *offset);
            Parsed { text, syntax, insertions, operators: operations.into_iter().map(|it| it.operator).collect() }
        })
    }

    pub fn marked_text(&self) -> String {
        let Parsed { text, insertions, operators, .. } = self.parsed();
        let mut text = text.clone();
        for operator in operators {
            text.replace_range(operator.start as usize..operator.end as usize, &", "[..operator.len()]);
        }
        let mut marked = String::with_capacity(text.len() * 2);
        let mut done = 0;
        for (offset, insertion) in insertions {
            marked.extend([&text[done..*offset as usize], insertion]);
            done = *offset as usize;
        }
        marked + &text[done..]
    }

    pub fn spot(&self, offset: u32) -> Spot {
        let Parsed { text, syntax, .. } = self.parsed();
        let (line, column) = syntax.position(text, offset);
        Spot(self.number, line, column)
    }

    /// For an offset into the marked text.
    pub fn marked_spot(&self, marked: u32) -> Spot {
        let mut added = 0;
        for (offset, insertion) in &self.parsed().insertions {
            if marked < offset + added + insertion.len() as u32 {
                return self.spot((marked - added).min(*offset));
            }
            added += insertion.len() as u32;
        }
        self.spot(marked - added)
    }
}
