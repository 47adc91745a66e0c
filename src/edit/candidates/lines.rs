//! Changing a line that already writes the value, or a part of it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Search, SourceFile};
use crate::edit::{Edit, syntax};
use crate::trace::{Action, Place};
use crate::yaml::{Dialect, Node, Scalar, Segment, Source, Typed, load_embedded, walk_leaves};

const DEEPEST_SOURCE: usize = 4;

impl Search<'_> {
    pub(super) fn written_lines(&mut self) {
        let wish = self.wish;
        let (Some(now), Some(value)) = (wish.field.find(wish.object.root()), &wish.value) else { return };
        // The line may well lie in the object that deploys the target, or reach the target through it.
        let deployer = self.planner.deployer(&wish.target).map(|(_, object, _)| object);
        for version in now.versions().filter(|_| now.is_leaf()) {
            let layer = wish.object.layer_of(&version.last_step());
            let sources = sources(version, DEEPEST_SOURCE).into_iter().flat_map(|source| source.node.versions());
            for place in [version].into_iter().chain(sources).filter_map(|node| node.at) {
                let edit =
                    self.open(place.file.path()).and_then(|file| self.rewrite(&file, place, version, now, value));
                if let Some(candidate) = self.offer(layer, format!("changes {}", Place { column: 0, ..place }), edit) {
                    candidate.through.clone_from(&deployer);
                    candidate.rewritten = Some(place);
                }
            }
        }
    }

    fn rewrite(&self, file: &SourceFile, place: Place, version: &Node, now: &Node, value: &Node) -> Option<Edit> {
        if version.last_step().action() != Action::Generated || !self.is_data() {
            let written = scalar_at(file, place)?;
            return file.becomes(syntax::replace(&file.text, place, &part_for(&written, now, value)?));
        }
        let old = self.plain_data(now)?;
        let new = self.plain_data(value)?;
        if file.text == old {
            return file.becomes(Some(new));
        }
        if let Some(literal) =
            scalar_at(file, place).filter(|_| file.id == self.wish.object.layer_of(&version.last_step()))
        {
            let (key, _) = literal.text().split_once('=')?;
            return file.becomes(syntax::replace(&file.text, place, &super::text(&format!("{key}={new}"))));
        }
        let start = syntax::offset_of(&file.text, Place { column: 1, ..place })?;
        let line = file.text[start..].lines().next()?;
        file.becomes(Some(syntax::splice(&file.text, start + line.find('=')? + 1..start + line.len(), &new)))
    }

    /// Whether the field is a key of a ConfigMap or Secret.
    pub(super) fn is_data(&self) -> bool {
        matches!(&self.wish.field.0[..], [Segment::Key(holder), Segment::Key(_)] if holder == "data")
    }

    /// A value of a generated object, as its generator is given it.
    pub(super) fn plain_data(&self, value: &Node) -> Option<String> {
        match self.wish.object.kind() {
            "Secret" => String::from_utf8(STANDARD.decode(value.text().replace('\n', "")).ok()?).ok(),
            _ => value.as_str().map(str::to_owned),
        }
    }

    /// A field that the object's own definition lacks is added there.
    pub(super) fn definition(&mut self) {
        let wish = self.wish;
        let birth = wish.object.birth();
        let (Some(place), Some(value)) = (wish.object.place().filter(|_| birth.causes.is_empty()), &wish.value) else {
            return;
        };
        let edit = self.open(place.file.path()).and_then(|file| file.put(Some(place), &wish.field.0, value));
        self.offer(birth.layer, format!("writes it in {}", place.file), edit);
    }
}

pub(super) fn sources(version: &Node, depth: usize) -> Vec<&Source> {
    let direct = version.last_step().sources.iter().filter(|_| depth > 0);
    let with_own = direct.flat_map(|source| {
        [source].into_iter().chain(source.node.versions().flat_map(move |own| sources(own, depth - 1)))
    });
    with_own.collect()
}

/// What `written` must become for `now`, which holds it, to become `value`.
pub(super) fn part_for(written: &Node, now: &Node, value: &Node) -> Option<Node> {
    if written.same_value(now) || (written.is_empty() && !now.text().contains(':')) {
        return Some(value.clone());
    }
    let old = now.text();
    let new = value.as_str()?;
    let part = match written.as_str().filter(|text| !text.is_empty()) {
        Some(written) => old
            .rmatch_indices(written)
            .find_map(|(at, _)| new.strip_prefix(&old[..at])?.strip_suffix(&old[at + written.len()..]))?,
        // An empty value lets a chart fall back on its own, as is usual for an image's tag.
        None => new.strip_prefix(&old[..=old.rfind(':')?])?,
    };
    let plain = Scalar::plain(part);
    let was_string = written.as_scalar().is_none_or(|own| matches!(own.typed(), Typed::Str(_) | Typed::Null));
    Some(if was_string || plain.typed().to_text() != part { super::text(part) } else { Node::scalar(plain, None) })
}

/// The scalar that a file has at a place, in a patch that a block of text holds too.
fn scalar_at(file: &SourceFile, place: Place) -> Option<Node> {
    leaf_at(&file.documents(), place)
}

fn leaf_at(roots: &[Node], place: Place) -> Option<Node> {
    let mut found = None;
    for root in roots {
        walk_leaves(root, |_, leaf| {
            let is_block = leaf.as_scalar().is_some_and(|scalar| scalar.indent > 0);
            let spans = |at: Place| (at.line..=at.line + leaf.text().lines().count() as u32).contains(&place.line);
            if leaf.at == Some(place) {
                found = Some(leaf.clone());
            } else if is_block && found.is_none() && leaf.at.is_some_and(spans) {
                found = leaf_at(&load_embedded(leaf, Dialect::Standard).unwrap_or_default(), place);
            }
        });
    }
    found
}
