//! Expanding each text after the texts that it reads.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::lookup::{Lookup, Miss};
use super::sites::{self, Site};
use super::syntax::{Reference, descend, step};
use super::values::{PARENT_INLINE, lay_over, measure, push_text, without_history};
use super::{Mention, Outcome, Resolution, Scope};
use crate::trace::{Action, Cause, Code, Problem, Result};
use crate::vars::{Piece, escaped_references, pieces, references};
use crate::yaml::{FieldPath, MAX_DEPTH, Node, Pen, Segment, Source};

/// What all expansions of one build may add up to.
const MAX_EXPANDED_BYTES: usize = 256 << 20;
/// A history is freed recursively, so that of a very long chain starts afresh after this many links.
const LINKS_REMEMBERED: usize = 200;

/// The objects and fields that a reference may mean.
type Candidates = Vec<(usize, FieldPath)>;

enum State {
    Waiting,
    /// On the stack, until the sites that it reads are done.
    Active,
    Done {
        node: Node,
        links: usize,
    },
}

struct Resolver<'a> {
    scope: &'a Scope<'a>,
    lookup: &'a Lookup<'a>,
    sites: &'a [Site<'a>],
    states: Vec<State>,
    mentions: Vec<Mention>,
    /// Near names are slow to find, and one slip is often repeated.
    misses: FxHashMap<(&'a str, Candidates), Miss>,
    spent: usize,
    /// Of the attempt under way: the sites that it lacks, and the longest chain behind those that it read.
    needs: Vec<usize>,
    links: usize,
}

/// A node of an object as it was before substitution, and the run of sites at or below it.
#[derive(Clone)]
struct Cursor<'a> {
    node: &'a Node,
    depth: usize,
    sites: Range<usize>,
}

pub fn resolve(scope: &Scope) -> Result<Resolution> {
    let lookup = &Lookup::new(scope.objects);
    let sites = &sites::find(scope, lookup);
    let mut resolver = Resolver {
        scope,
        lookup,
        sites,
        states: sites.iter().map(|_| State::Waiting).collect(),
        mentions: Vec::new(),
        misses: FxHashMap::default(),
        spent: 0,
        needs: Vec::new(),
        links: 0,
    };
    (0..sites.len()).try_for_each(|site| resolver.settle(site))?;

    let mut after = scope.objects.to_vec();
    let mut pen = Pen::new(Cause::new(Action::Var, scope.layer, None));
    for (at, object) in after.iter_mut().enumerate() {
        let cursor = resolver.root(at);
        let Some(expanded) = resolver.assemble(&cursor)?.filter(|root| !root.shares(cursor.node)) else { continue };
        object.edit(&mut pen, |root, pen| {
            *root = expanded;
            pen.note_change();
            Ok(())
        })?;
    }
    Ok(Resolution { before: scope.objects.to_vec(), after, mentions: resolver.mentions })
}

impl<'a> Resolver<'a> {
    /// Expands a site and all that it depends on. The stack is our own, so a chain may be of any length.
    fn settle(&mut self, first: usize) -> Result<()> {
        // Each site that is under way, with the sites that it still waits for.
        let mut stack = vec![(first, Vec::new())];
        while let Some((site, needs)) = stack.last_mut() {
            let site = *site;
            match needs.pop().map(|need: usize| (need, &self.states[need])) {
                Some((need, State::Waiting)) => stack.push((need, Vec::new())),
                Some((need, State::Active)) => {
                    let ring = stack.iter().map(|(site, _)| *site).skip_while(|site| *site != need);
                    return Err(self.cycle(&ring.collect::<Vec<_>>()));
                }
                Some((_, State::Done { .. })) => {}
                None if matches!(self.states[site], State::Done { .. }) => drop(stack.pop()),
                None => {
                    let node = self.attempt(site).map_err(|problem| problem.at(self.sites[site].place()))?;
                    self.states[site] = node.map_or(State::Active, |node| State::Done { node, links: self.links + 1 });
                    *needs = std::mem::take(&mut self.needs);
                }
            }
        }
        Ok(())
    }

    /// The site's node after expansion; `None` if other sites must come first.
    fn attempt(&mut self, at: usize) -> Result<Option<Node>> {
        let site = &self.sites[at];
        self.links = 0;
        let mut outcomes: FxHashMap<&str, Option<Outcome>> = FxHashMap::default();
        let mut names = Vec::new();
        for name in references(site.node.text()) {
            if !outcomes.contains_key(name) {
                outcomes.insert(name, self.outcome(site, name)?);
                names.push(name);
            }
        }
        if !self.needs.is_empty() {
            return Ok(None);
        }
        if self.links >= LINKS_REMEMBERED {
            self.links = 0;
            for source in outcomes.values_mut().flatten().filter_map(Outcome::source_mut) {
                source.node = without_history(&source.node);
            }
        }
        let node = self.write(site, &names, &|name| outcomes.get(name)?.as_ref()?.source())?;
        let escaped = escaped_references(site.node.text()).filter(|name| self.lookup.reference(name).is_some());
        let found = names.into_iter().filter_map(|name| Some((name, outcomes.remove(name)??)));
        self.mentions.extend(found.chain(escaped.map(|name| (name, Outcome::Escaped))).map(|(name, outcome)| {
            Mention { object: site.object, positions: site.positions.clone(), name: name.into(), outcome }
        }));
        Ok(Some(node))
    }

    fn write<'s>(&mut self, site: &Site, names: &[&str], source: &dyn Fn(&str) -> Option<&'s Source>) -> Result<Node> {
        let mut node = site.node.clone();
        let template = site.node.text();
        let (resolved, sources): (Vec<&str>, Vec<Source>) =
            names.iter().filter_map(|name| Some((*name, source(name)?.clone()))).unzip();
        if resolved.is_empty() && !(site.unescapes && template.contains("$$")) {
            return Ok(node);
        }
        let mut pen = Pen::new(Cause::detailed(Action::Var, self.scope.layer, node.at, resolved.join(", ")));
        if let ([name], [whole]) = (&resolved[..], &sources[..])
            && template.len() == name.len() + "$()".len()
            && (whole.node.as_scalar().is_some() || !site.is_annotation())
        {
            let (bytes, depth) = measure(&whole.node);
            self.spend(bytes * (1 + depth / 8))?;
            if site.positions.len() + depth > MAX_DEPTH {
                return Err(runaway(format!("references nest this value more than {MAX_DEPTH} levels deep")));
            }
            if site.keys.ends_in(PARENT_INLINE) && !whole.node.is_map() {
                let message = format!("parent-inline needs a map, and $({name}) is {}", whole.node.kind_name());
                return Err(Problem::error(Code::ParentInline, message)
                    .related(whole.node.at, "the value")
                    .hint("refer to the map that holds this value, or put the reference under a key of its own"));
            }
            pen.copy(&mut node, whole);
            return Ok(node);
        }
        let mut text = String::new();
        for piece in pieces(template) {
            match piece {
                Piece::Text(literal) => text.push_str(literal),
                Piece::Escape => text.push('$'),
                Piece::Reference(name) => match source(name) {
                    Some(source) => {
                        self.spend(measure(&source.node).0)?;
                        push_text(&mut text, &source.node);
                    }
                    None => text.extend(["$(", name, ")"]),
                },
            }
        }
        pen.set_from(&mut node, Node::string(text, site.node.at), &sources);
        Ok(node)
    }

    /// `None` for a name that is not ours to expand. Meaningless while `needs` is not empty.
    fn outcome(&mut self, site: &Site, name: &'a str) -> Result<Option<Outcome>> {
        if let Some(declared) = self.scope.declared.get(name) {
            let source = if site.covered { self.read(declared.object, &declared.field)? } else { None };
            return Ok(source.map(Outcome::Declared));
        }
        let Some(reference) = self.lookup.reference(name) else {
            return Ok(self.lookup.nested(name).map(Outcome::Missed));
        };
        let candidates = self.lookup.candidates(&self.scope.objects[site.object], reference);
        let mut found = Vec::new();
        for (object, field) in &candidates {
            found.extend(self.read(*object, field)?.map(|source| (*object, source)));
        }
        Ok(match &found[..] {
            _ if !self.needs.is_empty() => None,
            [(object, source)] => Some(Outcome::Found { object: *object, source: source.clone() }),
            [] => Some(Outcome::Missed(self.miss(name, reference, candidates))),
            several => {
                let fields: Vec<_> = several.iter().map(|(object, source)| (*object, source.field.clone())).collect();
                Some(Outcome::Missed(self.lookup.ambiguity(&fields)))
            }
        })
    }

    fn miss(&mut self, name: &'a str, reference: Reference, candidates: Candidates) -> Miss {
        let known = self.misses.entry((name, candidates));
        known.or_insert_with_key(|(_, candidates)| self.lookup.miss(reference, candidates)).clone()
    }

    /// A field as it is after substitution, unless it is missing or null.
    fn read(&mut self, object: usize, field: &FieldPath) -> Result<Option<Source>> {
        let node = self.find(&self.root(object), &field.0)?.filter(|node| !node.is_null());
        Ok(node.map(|node| Source { object: self.scope.objects[object].id().label(), field: field.clone(), node }))
    }

    /// Waits only for the sites on the way and below, so that a field may refer to its own sibling.
    fn find(&mut self, from: &Cursor<'a>, segments: &[Segment]) -> Result<Option<Node>> {
        let (Some((first, rest)), None) = (segments.split_first(), from.node.as_scalar()) else {
            return Ok(self.assemble(from)?.and_then(|node| descend(&node, segments).cloned()));
        };
        let local = match step(from.node, first) {
            Some((position, child)) => self.find(&self.child(from, position, child), rest)?,
            None => None,
        };
        let wins = local.as_ref().is_some_and(|local| local.as_str().is_some());
        let inline = step(from.node, &Segment::Key(PARENT_INLINE.into())).filter(|_| !wins && self.needs.is_empty());
        let inherited = match inline.filter(|(_, reference)| reference.as_scalar().is_some()) {
            Some((position, reference)) => self.find(&self.child(from, position, reference), segments)?,
            None => None,
        };
        match (inherited, local) {
            (Some(inherited), Some(local)) => lay_over(&inherited, &local).map(Some),
            (inherited, local) => Ok(inherited.or(local)),
        }
    }

    /// A node with every site below it expanded; `None`, with `needs` filled in, if some are not done yet.
    fn assemble(&mut self, from: &Cursor<'a>) -> Result<Option<Node>> {
        self.spend(from.sites.len() * size_of::<usize>())?;
        let known = self.needs.len();
        for site in from.sites.clone() {
            match self.states[site] {
                State::Done { links, .. } => self.links = self.links.max(links),
                _ => self.needs.push(site),
            }
        }
        (self.needs.len() == known).then(|| self.put_together(from)).transpose()
    }

    fn put_together(&self, from: &Cursor<'a>) -> Result<Node> {
        let mut node = from.node.clone();
        let mut next = from.sites.start;
        let mut inlines = false;
        while next < from.sites.end {
            let site = &self.sites[next];
            let child = site.positions.get(from.depth).and_then(|at| Some((*at, from.node.at_positions(&[*at])?)));
            let Some((position, child)) = child else {
                return Ok(if let State::Done { node, .. } = &self.states[next] { node.clone() } else { node });
            };
            let cursor = self.child(from, position, child);
            let expanded = self.put_together(&cursor)?;
            let unchanged = expanded.shares(child) || (child.as_scalar().is_some() && expanded.shares_write(child));
            inlines |= child.as_scalar().is_some() && expanded.is_map() && site.keys.ends_in(PARENT_INLINE);
            if !unchanged && let Some(slot) = node.child_mut(position) {
                *slot = expanded;
            }
            next = cursor.sites.end;
        }
        match inlines.then(|| node.discard(PARENT_INLINE)).flatten() {
            Some(inherited) => lay_over(&inherited, &node),
            None => Ok(node),
        }
    }

    fn root(&self, object: usize) -> Cursor<'a> {
        let start_of = |object| self.sites.partition_point(|site| site.object < object);
        Cursor { node: self.scope.objects[object].root(), depth: 0, sites: start_of(object)..start_of(object + 1) }
    }

    fn child(&self, parent: &Cursor, position: usize, node: &'a Node) -> Cursor<'a> {
        let run = &self.sites[parent.sites.clone()];
        let start_of = |at| parent.sites.start + run.partition_point(|site| site.positions[parent.depth] < at);
        Cursor { node, depth: parent.depth + 1, sites: start_of(position)..start_of(position + 1) }
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.spent += bytes;
        if self.spent > MAX_EXPANDED_BYTES {
            return Err(runaway(format!("references expand to more than {} MB", MAX_EXPANDED_BYTES >> 20)));
        }
        Ok(())
    }

    fn cycle(&self, ring: &[usize]) -> Problem {
        const LINKS_SHOWN: usize = 12;
        let name = |at: &usize| {
            let site = &self.sites[*at];
            let object = &self.scope.objects[self.sites[*at].object];
            let field = FieldPath::of_positions(object.root(), &site.positions);
            format!("{}.{}.{field}", object.kind(), object.original_id().name)
        };
        let mut names: Vec<_> = ring.iter().take(LINKS_SHOWN).map(name).collect();
        names.extend((ring.len() > LINKS_SHOWN).then(|| format!("{} more", ring.len() - LINKS_SHOWN)));
        names.extend(ring.first().map(name));
        let problem = Problem::error(Code::VarCycle, format!("references form a loop: {}", names.join(" → ")))
            .at(ring.first().and_then(|at| self.sites[*at].place()))
            .hint("give one of these fields a value of its own");
        let others = ring.iter().take(LINKS_SHOWN).skip(1);
        others.fold(problem, |problem, at| problem.related(self.sites[*at].place(), "the loop goes on here"))
    }
}

fn runaway(message: String) -> Problem {
    Problem::error(Code::VarTooLarge, message).hint("look for values that each repeat the one before")
}
