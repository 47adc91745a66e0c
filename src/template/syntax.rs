//! A parsed template. Every position is an offset into its text.

use std::ops::Range;
use std::sync::Arc;

use smol_str::SmolStr;

use super::{Document, Function, Language, parse};
use crate::trace::{FileId, Result};
use crate::yaml::Node;

pub struct Template {
    pub(super) document: Arc<Document>,
    pub(super) body: Block,
    pub(super) definitions: Vec<(SmolStr, Block)>,
}

impl Template {
    /// Parses a text that is the whole of `file`.
    pub fn parse(language: &Language, file: FileId, text: &str) -> Result<Arc<Self>> {
        parse::template(language, Document::new(Some(file), text))
    }

    /// Parses a string of a YAML file. The lines of a block keep their own places.
    pub fn in_node(language: &Language, node: &Node) -> Result<Arc<Self>> {
        let indent = node.as_scalar().map(|scalar| u32::from(scalar.indent)).filter(|indent| *indent > 0);
        let file = node.at.map(|at| FileId::embedded(at.file.path(), at, indent));
        parse::template(language, Document::new(file, node.text()))
    }

    /// Whether either could take the other's place, and leave every name with the file that defines it.
    pub fn defines_same_names(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.defined_names().eq(other.defined_names())
    }

    fn defined_names(&self) -> impl Iterator<Item = (&SmolStr, bool)> {
        self.definitions.iter().map(|(name, block)| (name, Self::is_blank(&self.document.text, block)))
    }

    /// Whether a block would print nothing but white space. Such a definition replaces no other.
    pub(super) fn is_blank(text: &str, block: &Block) -> bool {
        block.items.iter().all(|item| matches!(item, Item::Text(range) if text[range.clone()].trim().is_empty()))
    }
}

#[derive(Default)]
pub(super) struct Block {
    pub items: Box<[Item]>,
    pub range: Range<u32>,
}

pub(super) enum Item {
    Text(Range<usize>),
    Action(Pipeline),
    Branch(Box<Branch>),
    Template { at: u32, name: SmolStr, argument: Option<Box<Pipeline>> },
    Break,
    Continue,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keyword {
    If,
    With,
    Range,
}

pub(super) struct Branch {
    pub keyword: Keyword,
    pub pipeline: Pipeline,
    pub then: Block,
    pub otherwise: Block,
}

/// A variable's name, as a number that holds within one template. `$` is 0.
pub(super) type Name = u32;

pub(super) struct Pipeline {
    /// The start of the action, or of the parenthesis.
    pub at: u32,
    pub variables: Box<[Name]>,
    /// `=` as opposed to `:=`.
    pub assigns: bool,
    /// Each is a term and its arguments.
    pub commands: Box<[Box<[Term]>]>,
}

pub(super) struct Term {
    pub at: u32,
    pub operand: Operand,
    /// The fields that are taken of it, one after another.
    pub fields: Box<[SmolStr]>,
}

pub(super) enum Operand {
    Dot,
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(SmolStr),
    Variable(Name),
    Function(&'static Function),
    Group(Box<Pipeline>),
}
