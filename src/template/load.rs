//! From a template's output to nodes, each of which takes the origins of its bytes.

use std::ops::Range;

use super::history::Historian;
use super::positions::{Positions, indent_at};
use super::{Trace, TracedText};
use crate::secrets;
use crate::trace::{FileId, Problem, Result};
use crate::yaml::{Node, Style};

/// The keys under which a manifest holds YAML as text, for another tool to read.
const EMBEDDING_KEYS: [&str; 3] = ["values", "values.yaml", "patch"];

impl Trace {
    /// The YAML documents in a text. `layer` is the layer of the templates' own steps.
    pub fn load(&self, text: &TracedText, layer: FileId) -> Result<Vec<Node>> {
        self.load_at(text, Positions::new(text.as_str(), 0), 0..text.len(), layer)
    }

    /// Like [`Self::load`], for some of a text's bytes with a line break after them.
    pub fn load_part(&self, text: &TracedText, range: Range<usize>, layer: FileId) -> Result<Vec<Node>> {
        let part = [&text.as_str()[range.clone()], "\n"].concat();
        self.load_at(text, Positions::new(&part, range.start), range, layer)
    }

    fn load_at(
        &self,
        text: &TracedText,
        positions: Positions,
        range: Range<usize>,
        layer: FileId,
    ) -> Result<Vec<Node>> {
        let mut historian = Historian::new(self, text, layer);
        let mut documents = positions.load().map_err(|problem| self.in_template(problem, &positions, &historian))?;
        let starts: Vec<usize> = documents.iter().map(|document| positions.offset(document.at)).collect();
        for (index, document) in documents.iter_mut().enumerate() {
            let own = starts[index]..starts.get(index + 1).copied().unwrap_or(range.end);
            let omissions = historian.omissions(document, own, &positions);
            visit(document, 0, &positions, &mut historian);
            historian.mark_root(document, starts[index], omissions);
        }
        Ok(documents)
    }

    /// A whole text as one string, whose history leads to the values in it. So do those of any YAML that it holds.
    pub fn string(&self, text: &TracedText, layer: FileId) -> Node {
        let mut node = Node::string(text.as_str(), None);
        Historian::new(self, text, layer).leaf(&mut node, 0..text.len());
        match text.as_str().contains('\n').then(|| self.load(text, layer)) {
            Some(Ok(documents)) => node.with_printed_documents(documents),
            _ => node,
        }
    }

    /// Moves a fault of the output to the line that printed it, and quotes the output's line.
    fn in_template(&self, mut problem: Problem, positions: &Positions, historian: &Historian) -> Problem {
        const LONGEST: usize = 120;
        let Some(place) = problem.place else { return problem };
        let line = positions.line(place);
        let offset = positions.offset(Some(place)).min(line.end.saturating_sub(1)).max(line.start);
        problem.message = format!("this makes output that is not valid YAML: {}", problem.message);
        problem.place = historian.printed_at(offset);
        for (related, _) in &mut problem.related {
            *related = historian.printed_at(positions.offset(Some(*related))).unwrap_or(*related);
        }
        let roots = historian.roots_in(line.clone());
        for (id, _) in roots.inputs.iter().take(3) {
            problem = problem.related(self.node(*id).at, format!("{} is set here", self.source(*id).field));
        }
        let shown = historian.text.as_str().get(line).unwrap_or_default();
        let may_be_secret = self.is_secret(&roots) || positions.text.contains("kind: Secret");
        let shown = if may_be_secret { secrets::MASK } else { &shown[..shown.floor_char_boundary(LONGEST)] };
        problem.hints.insert(0, format!("line {} of the output is: {shown}", place.line));
        problem
    }
}

/// `indent` is that of the key or dash that holds the node.
fn visit(node: &mut Node, indent: usize, positions: &Positions, historian: &mut Historian) {
    if node.is_leaf() {
        let range = positions.of_leaf(node, indent);
        return historian.leaf(node, range);
    }
    historian.container(node, positions.offset(node.at));
    for item in node.items_mut() {
        let dash = indent_at(item.at).saturating_sub(2);
        visit(item, dash, positions, historian);
    }
    let blocks = embedding_blocks(node, positions);
    for (key_at, value) in node.places_and_values_mut() {
        let is_at_key = value.at == *key_at && !value.is_leaf();
        visit(value, indent_at(*key_at), positions, historian);
        *key_at = if is_at_key { value.at } else { historian.key_place(positions.offset(*key_at)) };
    }
    for (index, lines) in blocks {
        if let Ok(documents) = historian.trace.load_part(historian.text, lines, historian.layer)
            && let Some(block) = node.child_mut(index)
        {
            *block = block.with_printed_documents(documents);
        }
    }
}

/// The position of each entry that holds YAML in a block, and the bytes of that block's lines.
fn embedding_blocks(map: &Node, positions: &Positions) -> Vec<(usize, Range<usize>)> {
    let mut blocks = Vec::new();
    for (index, entry) in map.entries().iter().enumerate() {
        let is_block = entry.value.as_scalar().is_some_and(|scalar| scalar.style == Style::Literal);
        if is_block
            && EMBEDDING_KEYS.contains(&entry.key.text.as_str())
            && let Some(header) = entry.value.at
        {
            let end = positions.of_leaf(&entry.value, indent_at(entry.key.at)).end;
            blocks.push((index, (positions.line(header).end + 1).min(end)..end));
        }
    }
    blocks
}
