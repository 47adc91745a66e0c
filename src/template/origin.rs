//! Where values come from. An origin is a number, and a run's trace says what each stands for.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::text::{Part, Piece, piece_at};
use super::{Document, Language};
use crate::secrets;
use crate::trace::Place;
use crate::yaml::{FieldPath, Node, Segment, Source};

/// An input, a derivation, or a position in the text of a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin(u32);

const DERIVED: u32 = 1 << 30;
const LITERAL: u32 = 1 << 31;

/// The number of a node among a run's inputs, which are counted parents first.
pub type InputId = u32;

impl Origin {
    pub const NONE: Self = Self(0);
    /// That of a string whose pieces have the real ones.
    pub(super) const IN_PIECES: Self = Self(LITERAL);

    pub(super) fn literal(position: u32) -> Self {
        Self(LITERAL | position)
    }

    pub(super) fn of_input(id: InputId) -> Self {
        Self(id + 1)
    }

    pub fn input(self) -> Option<InputId> {
        (1..DERIVED).contains(&self.0).then(|| self.0 - 1)
    }

    pub(super) fn position(self) -> Option<u32> {
        (self.0 > LITERAL).then(|| self.0 - LITERAL)
    }
}

/// What an input is to those who read a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is there to be set, so its line is the one to edit. In most languages its numbers are floats, as after JSON.
    Setting,
    /// It describes the circumstances, such as a name or a version.
    Fact,
}

pub(super) struct Input {
    pub node: Node,
    pub parent: Option<InputId>,
    /// Its key or index; for a whole tree, its label.
    pub segment: Segment,
    pub role: Role,
    pub description: OnceLock<Box<Description>>,
}

/// What histories say of an input. One value may decide thousands of fields, so this is worked out once.
pub(super) struct Description {
    pub name: SmolStr,
    /// Whether it is a scalar that was made from a secret.
    pub is_secret: bool,
}

pub(super) enum Derivation {
    /// Made from these of [`Trace::links`].
    Made(Range<u32>),
    /// The text of an input from an offset on.
    Inside(Origin, u32),
    /// The key under which an input stands.
    Key(InputId),
    /// A key that was looked for in vain.
    Missing(Origin, SmolStr),
    /// `value` was taken because of what this guard found.
    Chosen { value: Origin, guard: u32 },
    /// `value` was printed at `site` under `guard`, and then read back as YAML.
    Printed { value: Origin, site: u32, guard: u32 },
    /// It has no source in any file, for this reason.
    Outside(&'static str),
}

/// A condition or a call, under which text is printed.
#[derive(Clone)]
pub(super) struct Guard {
    pub outer: u32,
    pub site: u32,
    /// What the condition read; `None` for a call.
    pub tested: Option<Origin>,
    /// The positions of the block that it left out.
    pub skipped: Range<u32>,
}

/// A text that has a range of positions.
pub(super) struct Placed {
    pub base: u32,
    pub document: Arc<Document>,
    /// For a template that was given as a string, where that came from.
    pub pieces: Vec<Piece>,
}

/// All that a run has recorded.
pub struct Trace {
    pub(super) delimiters: (&'static str, &'static str),
    pub(super) inputs: Vec<Input>,
    pub(super) derivations: Vec<Derivation>,
    pub(super) links: Vec<Origin>,
    /// The first stands for no guard.
    pub(super) guards: Vec<Guard>,
    pub(super) documents: Vec<Placed>,
    /// A map keeps no origins for its keys, so those that were made from secrets are known by their text.
    pub(super) secret_keys: Vec<(SmolStr, Origin)>,
}

/// What some origins come down to.
#[derive(Default)]
pub(super) struct Roots {
    /// Each with the offset into its text.
    pub inputs: SmallVec<[(InputId, u32); 4]>,
    /// The position of the first text that is a template's own.
    pub literal: Option<u32>,
    /// The first input whose key, and not its value, was taken.
    pub key: Option<InputId>,
    pub missing: SmallVec<[Origin; 2]>,
    /// The guards that chose between values.
    pub choices: SmallVec<[u32; 2]>,
    pub outside: Option<&'static str>,
    seen: FxHashSet<Origin>,
}

impl Trace {
    pub(super) fn new(language: &Language) -> Self {
        Self {
            delimiters: (language.left, language.right),
            inputs: Vec::new(),
            derivations: Vec::new(),
            links: Vec::new(),
            guards: vec![Guard { outer: 0, site: 0, tested: None, skipped: 0..0 }],
            documents: Vec::new(),
            secret_keys: Vec::new(),
        }
    }

    /// Gives a text its positions, and returns the first.
    pub(super) fn add_document(&mut self, document: Arc<Document>, pieces: Vec<Piece>) -> u32 {
        let base = self.documents.last().map_or(1, |last| last.base + last.document.text.len() as u32 + 1);
        self.documents.push(Placed { base, document, pieces });
        base
    }

    pub(super) fn derive(&mut self, derivation: Derivation) -> Origin {
        self.derivations.push(derivation);
        Origin(DERIVED + self.derivations.len() as u32 - 1)
    }

    pub(super) fn derivation(&self, origin: Origin) -> Option<&Derivation> {
        self.derivations.get(origin.0.checked_sub(DERIVED)? as usize)
    }

    /// The origin of something that was made from all of these.
    pub(super) fn join(&mut self, origins: &[Origin]) -> Origin {
        let start = self.links.len() as u32;
        self.links.extend(origins);
        self.derive(Derivation::Made(start..self.links.len() as u32))
    }

    /// Adds the origins of the pieces of `text`. Of a template's own text, only the first that is not blank counts.
    pub(super) fn add_origins(
        &mut self,
        text: &str,
        pieces: impl Iterator<Item = (Range<usize>, Piece)>,
        origins: &mut Vec<Origin>,
    ) {
        origins.extend(self.secret_keys_in(text));
        let mut has_literal = false;
        for (range, piece) in pieces {
            let origin = match (piece.origin.position(), piece.part) {
                (_, Part::Skipped(_)) => continue,
                (None, Part::Key) => continue,
                (Some(position), part) => {
                    let blank = range.len() - text[range.clone()].trim_start().len();
                    let is_nested = self.document_at(position).is_some_and(|(placed, _)| !placed.pieces.is_empty());
                    if !is_nested && (has_literal || (blank == range.len() && blank > 0)) {
                        continue;
                    }
                    has_literal = true;
                    if let Part::From(offset) = part {
                        Origin::literal(position + offset + blank as u32)
                    } else {
                        piece.origin
                    }
                }
                (None, Part::From(offset @ 1..)) if piece.origin.input().is_some() => {
                    self.derive(Derivation::Inside(piece.origin, offset))
                }
                _ => piece.origin,
            };
            if origin != Origin::NONE && origins.last() != Some(&origin) {
                origins.push(origin);
            }
        }
    }

    pub(super) fn document_at(&self, position: u32) -> Option<(&Placed, usize)> {
        let placed =
            &self.documents[self.documents.partition_point(|placed| placed.base <= position).checked_sub(1)?];
        Some((placed, placed.document.text.len().min((position - placed.base) as usize)))
    }

    pub(super) fn place(&self, position: u32) -> Option<Place> {
        let (placed, offset) = self.document_at(position)?;
        let Some(piece) = piece_at(&placed.pieces, offset) else { return placed.document.place(offset) };
        let roots = self.roots_of(piece);
        match (roots.inputs.first(), roots.literal) {
            (Some((id, offset)), _) => self.place_in_input(*id, *offset),
            (None, literal) => self.place(literal.unwrap_or(piece.site)),
        }
    }

    /// The line of a block that holds the byte at `offset`, or else the place of the whole value.
    pub(super) fn place_in_input(&self, id: InputId, offset: u32) -> Option<Place> {
        let node = &self.inputs[id as usize].node;
        let at = node.at?;
        let indent = node.as_scalar().map_or(0, |scalar| u32::from(scalar.indent));
        let Some(before) = node.text().get(..offset as usize).filter(|_| indent > 0 && offset > 0) else {
            return Some(at);
        };
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() as u32;
        Some(Place { line: at.line + 1 + before.matches('\n').count() as u32, column: indent + column + 1, ..at })
    }

    /// Where the key or dash of an input stands.
    pub(super) fn key_place(&self, id: InputId) -> Option<Place> {
        let input = &self.inputs[id as usize];
        let entry = match (&input.segment, input.parent) {
            (Segment::Key(key), Some(parent)) => self.node(parent).entry(key),
            _ => None,
        };
        entry.and_then(|entry| entry.key.at).or(input.node.at)
    }

    pub(super) fn roots_of(&self, piece: Piece) -> Roots {
        let mut roots = Roots::default();
        self.gather(piece, &mut roots);
        roots
    }

    pub(super) fn roots(&self, origin: Origin) -> Roots {
        self.roots_of(Piece::of(origin, Part::Whole))
    }

    pub(super) fn gather(&self, piece: Piece, roots: &mut Roots) {
        let offset_of = |piece: Piece| if let Part::From(offset) = piece.part { offset } else { 0 };
        let mut pending: SmallVec<[(Origin, u32); 8]> = smallvec::smallvec![(piece.origin, offset_of(piece))];
        while let Some((origin, offset)) = pending.pop() {
            if let Some(position) = origin.position() {
                let position = position + offset;
                match self.document_at(position).and_then(|(placed, offset)| piece_at(&placed.pieces, offset)) {
                    Some(outer) => pending.push((outer.origin, offset_of(outer))),
                    None => roots.literal = roots.literal.or(Some(position)),
                }
                continue;
            }
            // Most fields have one input, and need no set.
            let is_first = roots.inputs.is_empty() && origin.input().is_some();
            let repeats_first =
                origin.input().is_some_and(|id| roots.inputs.first().is_some_and(|first| first.0 == id));
            if origin == Origin::NONE || repeats_first || (!is_first && !roots.seen.insert(origin)) {
                continue;
            }
            match self.derivation(origin) {
                None => roots.inputs.extend(origin.input().map(|id| (id, offset))),
                Some(Derivation::Made(links)) => {
                    let links = &self.links[links.start as usize..links.end as usize];
                    pending.extend(links.iter().rev().map(|link| (*link, 0)));
                }
                Some(Derivation::Inside(input, offset)) => pending.push((*input, *offset)),
                Some(Derivation::Key(id)) => roots.key = roots.key.or(Some(*id)),
                Some(Derivation::Missing(..)) => roots.missing.push(origin),
                Some(Derivation::Chosen { value, guard }) => {
                    roots.choices.push(*guard);
                    pending.push((*value, offset));
                }
                Some(Derivation::Printed { value, .. }) => pending.push((*value, offset)),
                Some(Derivation::Outside(reason)) => roots.outside = Some(reason),
            }
        }
    }

    pub fn input_count(&self) -> InputId {
        self.inputs.len() as InputId
    }

    pub fn node(&self, id: InputId) -> &Node {
        &self.inputs[id as usize].node
    }

    pub fn parent(&self, id: InputId) -> Option<InputId> {
        self.inputs[id as usize].parent
    }

    /// An input under the label of its tree.
    pub fn source(&self, id: InputId) -> Source {
        let chain = std::iter::successors(Some(id), |id| self.parent(*id));
        let mut segments: Vec<Segment> = chain.map(|id| self.inputs[id as usize].segment.clone()).collect();
        let object = match segments.pop() {
            Some(Segment::Key(label)) => label,
            _ => SmolStr::default(),
        };
        segments.reverse();
        Source { object, field: FieldPath(segments), node: self.node(id).clone() }
    }

    /// An input, or a key that it lacks, as its user would write it: a setting by its path, a fact with its label.
    pub(super) fn name(&self, origin: Origin) -> FieldPath {
        if let Some(Derivation::Missing(parent, key)) = self.derivation(origin) {
            return self.name(*parent).join(Segment::Key(key.clone()));
        }
        let Some(id) = origin.input() else { return FieldPath::default() };
        let Source { object, mut field, .. } = self.source(id);
        if self.inputs[id as usize].role == Role::Fact {
            field.0.insert(0, Segment::Key(object));
        }
        field
    }

    pub(super) fn describe(&self, id: InputId) -> &Description {
        let input = &self.inputs[id as usize];
        input.description.get_or_init(|| {
            let may_be_secret = input.node.write.is_some() && input.node.as_scalar().is_some();
            Box::new(Description {
                name: self.name(Origin::of_input(id)).to_string().into(),
                is_secret: may_be_secret && secrets::is_secret_source(&self.source(id)),
            })
        })
    }

    /// Whether any part of what has this origin came from a secret.
    pub(super) fn is_secret(&self, roots: &Roots) -> bool {
        roots.inputs.iter().any(|(id, _)| secrets::is_secret_source(&self.source(*id)))
    }

    /// The action that starts at a position, on one line.
    pub(super) fn action_text(&self, site: u32) -> SmolStr {
        const LONGEST: usize = 200;
        let Some((placed, offset)) = self.document_at(site) else { return SmolStr::default() };
        if piece_at(&placed.pieces, offset).is_some_and(|piece| self.is_secret(&self.roots_of(piece))) {
            return secrets::MASK.into();
        }
        let rest = placed.document.text.get(offset..).unwrap_or_default();
        let rest = &rest[..rest.floor_char_boundary(LONGEST)];
        let right = self.delimiters.1;
        let action = rest.find(right).map_or(rest, |end| &rest[..end + right.len()]);
        if action.contains('\n') {
            action.split_whitespace().collect::<Vec<_>>().join(" ").into()
        } else {
            action.into()
        }
    }
}
