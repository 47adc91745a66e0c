//! The history that a piece of output gives to its node.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::origin::{Derivation, Roots};
use super::text::{Part, Piece};
use super::{InputId, Origin, Role, Trace, TracedText};
use crate::trace::{Action, Cause, Condition, FileId, Omission, Place};
use crate::yaml::{Node, Pen, Source, Value};

/// A copy of a node's history that starts from `under`. A version that nothing wrote is recorded by `pen`.
pub fn stack(node: &Node, under: Option<Node>, pen: &Pen) -> Node {
    let versions: smallvec::SmallVec<[&Node; 4]> = node.versions().collect();
    let stacked = versions.into_iter().rev().fold(under, |before, version| {
        let step = version.last_step();
        Some(match step.cause {
            Some(cause) => Pen::new(cause.clone()).record(before, version.clone(), step.sources),
            None => pen.record(before, version.clone(), &[]),
        })
    });
    stacked.unwrap_or_else(|| node.clone())
}

pub(super) struct Historian<'a> {
    pub trace: &'a Trace,
    pub text: &'a TracedText,
    pub layer: FileId,
    pub(super) conditions: FxHashMap<u32, Option<Arc<Condition>>>,
    /// For each guard, a node with the write that all of a template's own text under it shares.
    own_text: FxHashMap<u32, Node>,
    value_pen: Pen,
}

impl<'a> Historian<'a> {
    pub fn new(trace: &'a Trace, text: &'a TracedText, layer: FileId) -> Self {
        let value_pen = Pen::new(Arc::new(Cause::of(Action::Value)));
        Self { trace, text, layer, conditions: FxHashMap::default(), own_text: FxHashMap::default(), value_pen }
    }

    fn cause(&mut self, guard: u32, detail: SmolStr) -> Cause {
        let guards = std::iter::successors(Some(guard), |guard| Some(self.trace.guards[*guard as usize].outer));
        let mut guards = guards.take_while(|guard| *guard != 0).map(|guard| &self.trace.guards[guard as usize]);
        let entry = guards.find(|guard| guard.tested.is_none()).and_then(|call| self.trace.place(call.site));
        let condition = self.condition(guard);
        Cause { layer: Some(self.layer), entry, detail, condition, ..Cause::of(Action::Template) }
    }

    fn mark_own(&mut self, node: &mut Node, at: Option<Place>, guard: u32) {
        if !self.own_text.contains_key(&guard) {
            let pen = Pen::new(Arc::new(self.cause(guard, SmolStr::default())));
            self.own_text.insert(guard, pen.record(None, Node::null(None), &[]));
        }
        node.at = at;
        node.write = self.own_text[&guard].write.clone();
    }

    /// Where the text of a piece is written: in a template, in a file, or at the key of a value.
    fn written_at(&self, piece: Piece) -> Option<Place> {
        if let (Some(position), Part::From(offset)) = (piece.origin.position(), piece.part) {
            return self.trace.place(position + offset);
        }
        let roots = self.trace.roots_of(piece);
        let of_input = match (roots.key, roots.inputs.first(), piece.part) {
            (Some(id), ..) => self.trace.key_place(id),
            (_, Some((id, _)), Part::Key | Part::Whole) if piece.origin.input().is_some() => self.trace.key_place(*id),
            (_, Some((id, offset)), _) => self.trace.place_in_input(*id, *offset),
            _ => None,
        };
        of_input.or_else(|| self.trace.place(roots.literal.unwrap_or(piece.site)))
    }

    /// The place in a template that printed the byte at `offset`.
    pub fn printed_at(&self, offset: usize) -> Option<Place> {
        let piece = self.text.piece_at(offset).or_else(|| self.text.pieces.last().copied())?;
        let is_own_text = piece.origin == Origin::literal(piece.site);
        if is_own_text { self.written_at(piece) } else { self.trace.place(piece.site) }
    }

    pub fn key_place(&self, offset: usize) -> Option<Place> {
        self.written_at(self.text.piece_at(offset)?)
    }

    pub fn container(&mut self, node: &mut Node, offset: usize) {
        let piece = self.text.piece_at(offset).unwrap_or(Piece::of(Origin::NONE, Part::Whole));
        self.mark_own(node, self.written_at(piece), piece.guard);
    }

    /// A document's own write tells which fields were left out.
    pub fn mark_root(&mut self, root: &mut Node, offset: usize, omissions: Vec<Omission>) {
        if omissions.is_empty() || root.is_leaf() {
            return;
        }
        let guard = self.text.piece_at(offset).map_or(0, |piece| piece.guard);
        let cause = Cause { omissions: omissions.into(), ..self.cause(guard, SmolStr::default()) };
        *root = Pen::new(Arc::new(cause)).record(None, root.clone(), &[]);
    }

    pub fn roots_in(&self, range: Range<usize>) -> Roots {
        let mut roots = Roots::default();
        self.text.pieces_in(range).for_each(|(_, piece)| self.trace.gather(piece, &mut roots));
        roots
    }

    pub fn leaf(&mut self, node: &mut Node, range: Range<usize>) {
        self.give_history(node, range.clone());
        if node.as_scalar().is_some_and(|block| block.indent > 0)
            && !self.keeps_its_lines(node, range)
            && let Value::Scalar(block) = &mut node.value
        {
            block.indent = 0;
        }
    }

    /// Whether the lines of a block follow its place in a file, as they do not after a `range` or a `toYaml`.
    fn keeps_its_lines(&self, block: &Node, range: Range<usize>) -> bool {
        let printed = self.text.as_str()[range.clone()].trim_end();
        let (Some(header), Some(last_break)) = (block.at, printed.rfind('\n')) else { return false };
        let last_line = printed[last_break..].trim_start();
        let Some(piece) = self.text.piece_at(range.start + printed.len() - last_line.len()) else { return false };
        let line = header.line + printed.matches('\n').count() as u32;
        let is_copied_block =
            |input: &Node| input.at == block.at && input.as_scalar().is_some_and(|own| own.indent > 0);
        self.written_at(piece).is_some_and(|last| last.file == header.file && last.line == line)
            || matches!(self.roots_in(range).inputs[..], [(id, _)] if is_copied_block(self.trace.node(id)))
    }

    fn give_history(&mut self, node: &mut Node, range: Range<usize>) {
        let mut roots = Roots::default();
        // The first piece that says anything, and the piece that brought each input.
        let mut first: Option<Piece> = None;
        let mut bringers: smallvec::SmallVec<[Piece; 4]> = smallvec::SmallVec::new();
        let mut fallback = self.text.piece_at(range.start);
        let mut has_own_lines = false;
        let is_encoded = self.text.is_encoded_at(range.start);
        for (within, mut piece) in self.text.pieces_in(range) {
            // A library chart often prints an object, reads it back to merge it, and encodes it whole.
            if is_encoded && let Some(Derivation::Printed { site, guard, .. }) = self.trace.derivation(piece.origin) {
                piece = Piece { site: *site, guard: *guard, ..piece };
            }
            if matches!(piece.part, Part::Skipped(_)) || (piece.part == Part::Key && piece.origin.input().is_some()) {
                continue;
            }
            if piece.origin.position().is_some() && !within.is_empty() {
                let text = &self.text.as_str()[within];
                let said = text.trim_start_matches([' ', '\t', '\r', '\n', '"', '\'']);
                if said.is_empty() {
                    continue;
                }
                has_own_lines |= said.trim_end().contains('\n');
            }
            first = first.or(Some(piece).filter(|piece| piece.origin != Origin::NONE));
            fallback = fallback.or(Some(piece));
            self.trace.gather(piece, &mut roots);
            bringers.resize(roots.inputs.len(), piece);
        }
        let first = first.or(fallback).unwrap_or(Piece::of(Origin::NONE, Part::Whole));
        let is_plain = roots.missing.is_empty() && roots.choices.is_empty() && roots.outside.is_none();
        if roots.inputs.is_empty() && is_plain {
            return self.mark_own(node, self.written_at(first), first.guard);
        }
        *node = match self.decisive(&roots).filter(|_| !has_own_lines) {
            Some(index) => self.led_by_value(node, &roots, index, bringers[index]),
            None => self.led_by_template(node, &roots, first),
        };
    }

    /// Which of the inputs has the line to edit: the last of those that were set over their defaults, or the last.
    fn decisive(&self, roots: &Roots) -> Option<usize> {
        let is_alone = roots.inputs.len() == 1 && roots.literal.is_none();
        let candidates = roots.inputs.iter().enumerate().filter(|(_, (id, _))| {
            let input = &self.trace.inputs[*id as usize];
            input.node.at.is_some() && (is_alone || input.role == Role::Setting)
        });
        let rank = |id: InputId| {
            let node = self.trace.node(id);
            // A string that holds the action counts only if no other value has a part.
            (
                !node.text().is_empty() && !node.text().contains(self.trace.delimiters.0),
                node.last_step().action() != Action::Default,
            )
        };
        candidates.max_by_key(|(_, (id, _))| rank(*id)).map(|(index, _)| index)
    }

    fn sources(&self, roots: &Roots) -> Vec<Source> {
        let placed = roots.inputs.iter().filter(|(id, _)| {
            let node = self.trace.node(*id);
            node.at.is_some() || node.write.is_some()
        });
        placed.map(|(id, _)| self.trace.source(*id)).collect()
    }

    fn template_pen(&mut self, roots: &Roots, guard: u32, detail: SmolStr) -> Pen {
        let mut cause = self.cause(guard, roots.outside.map_or(detail, SmolStr::new_static));
        for choice in roots.choices.iter().rev().take(4) {
            cause.condition = self.condition_inside(*choice, cause.condition.take());
        }
        Pen::new(Arc::new(cause))
    }

    fn led_by_template(&mut self, node: &Node, roots: &Roots, first: Piece) -> Node {
        let has_own_text = first.origin.position().is_some() || (roots.inputs.is_empty() && roots.literal.is_some());
        let at =
            if has_own_text && roots.outside.is_none() { self.written_at(first) } else { self.trace.place(first.site) };
        let unset = roots.missing.first().map(|missing| format!("{} is not set", self.trace.name(*missing)));
        let pen = self.template_pen(roots, first.guard, unset.unwrap_or_default().into());
        pen.record(None, Node { at, ..node.clone() }, &self.sources(roots))
    }

    fn led_by_value(&mut self, node: &Node, roots: &Roots, index: usize, piece: Piece) -> Node {
        let (id, offset) = roots.inputs[index];
        let input = self.trace.node(id);
        let name = self.trace.describe(id).name.clone();
        let is_copy =
            roots.inputs.len() == 1 && input.is_leaf() && (input.text() == node.text() || input.same_value(node));
        let action = Node::string(self.trace.action_text(piece.site), self.trace.place(piece.site));
        let detail = if is_copy { name.clone() } else { SmolStr::default() };
        let printed = self.template_pen(roots, piece.guard, detail).record(None, action, &[]);
        if is_copy {
            return Node { value: node.value.clone(), ..stack(input, Some(printed), &self.value_pen) };
        }
        let layer = input.last_step().cause.and_then(|cause| cause.layer);
        let action = if input.last_step().action() == Action::Default { Action::Default } else { Action::Value };
        let pen = Pen::new(Arc::new(Cause { layer, detail: name, ..Cause::of(action) }));
        let at = self.trace.place_in_input(id, offset);
        pen.record(Some(printed), Node { at, ..node.clone() }, &self.sources(roots))
    }
}
