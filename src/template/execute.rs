//! Walking a template's blocks, and printing.

use std::hash::BuildHasher;
use std::sync::Arc;

use smol_str::SmolStr;

use super::origin::{Derivation, Guard};
use super::run::{Callable, limit, with_stack};
use super::syntax::{Block, Branch, Item, Keyword, Pipeline};
use super::text::{Part, Piece};
use super::{Data, Document, GoValue, Origin, Reading, Run, Template, TracedText, fail, parse};
use crate::trace::{OrAt, Problem, Result, nearest};

/// How many templates may run inside one another.
const MAX_CALLS: usize = 1_000;

/// The template that is running.
pub(super) struct Frame<'a> {
    pub callable: &'a Callable,
    /// Where its variables start.
    pub floor: usize,
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

impl Callable {
    fn block(&self) -> &Block {
        self.definition.map_or(&self.template.body, |index| &self.template.definitions[index].1)
    }

    fn is_blank(&self) -> bool {
        Template::is_blank(&self.template.document.text, self.block())
    }

    fn definitions(&self) -> impl Iterator<Item = (SmolStr, Callable)> {
        let definitions = self.template.definitions.iter().enumerate();
        definitions.map(|(index, (name, _))| (name.clone(), Callable { definition: Some(index), ..self.clone() }))
    }
}

impl Run<'_> {
    /// Makes a template and its definitions known by name. Later ones replace earlier ones.
    pub fn define(&mut self, name: &str, template: &Arc<Template>) {
        let base = self.trace.add_document(template.document.clone(), Vec::new());
        let number = Some(self.last_called.len());
        self.last_called.push(0);
        let whole = Callable { template: template.clone(), definition: None, base, number, string: None };
        for (name, callable) in std::iter::once((name.into(), whole.clone())).chain(whole.definitions()) {
            if !callable.is_blank() || !self.named.contains_key(&name) {
                self.named.insert(name, callable);
            }
        }
    }

    /// Executes a template that was given to [`Self::define`].
    pub fn execute(&mut self, name: &str, dot: &GoValue) -> Result<TracedText> {
        self.execution += 1;
        self.reading = Reading::default();
        self.dice.seed(rustc_hash::FxBuildHasher.hash_one(name));
        self.variables.clear();
        self.tested.clear();
        self.guard = 0;
        self.action = 0;
        self.include(name, dot)
    }

    /// Defines and executes a template that stands alone.
    pub fn render(&mut self, template: &Arc<Template>, dot: &GoValue) -> Result<TracedText> {
        self.named.remove("");
        self.define("", template);
        self.execute("", dot)
    }

    /// For a function: the output of a named template.
    pub fn include(&mut self, name: &str, dot: &GoValue) -> Result<TracedText> {
        let mut out = TracedText::default();
        let callable = self.find(name)?;
        self.call(&callable, dot, &mut out)?;
        Ok(out)
    }

    /// For a function: the output of a template that is given as a string.
    pub fn expand(&mut self, string: &GoValue, dot: &GoValue) -> Result<TracedText> {
        let mut out = TracedText::default();
        out.append(string);
        if !string.str().contains(self.language.left) {
            return Ok(out);
        }
        self.spend_bytes(string.str().len())?;
        let pieces = std::mem::take(&mut out).pieces;
        let template = match self.parsed.get(string.str()) {
            Some(template) => template.clone(),
            None => self.parse_string(string, &pieces)?,
        };
        let base = self.trace.add_document(template.document.clone(), pieces);
        let callable = Callable { template, definition: None, base, number: None, string: Some(string.clone()) };
        let outside = self.passing.len();
        self.passing.extend(callable.definitions().filter(|(_, callable)| !callable.is_blank()));
        let called = self.call(&callable, dot, &mut out);
        self.passing.truncate(outside);
        called.map(|()| out)
    }

    fn parse_string(&mut self, string: &GoValue, pieces: &[Piece]) -> Result<Arc<Template>> {
        let document = || Document::new(Some(super::positions::scratch_file()), string.str());
        let template = parse::template(self.language, document()).map_err(|mut problem| {
            let lines = super::document::Lines::of(string.str());
            let offset = problem.place.map_or(0, |place| lines.offset(string.str(), place));
            let base = self.trace.add_document(Arc::new(Document::new(None, string.str())), pieces.to_vec());
            problem.place = self.trace.place(base + offset as u32);
            if self.shown(string) != string.str() {
                problem.message = "this secret value is not a valid template".into();
                problem.hints.clear();
            }
            problem
        })?;
        self.parsed.insert(template.document.text.clone(), template.clone());
        Ok(template)
    }

    fn find(&self, name: &str) -> Result<Callable> {
        let passing = self.passing.iter().rev().find(|(known, _)| known == name).map(|(_, callable)| callable);
        passing.or_else(|| self.named.get(name)).cloned().ok_or_else(|| {
            fail(format!("no template is named {name}")).hint(match nearest(name, self.named.keys()).first() {
                Some(near) => format!("did you mean {near}?"),
                None => "define it, or add the chart that does".into(),
            })
        })
    }

    fn call(&mut self, callable: &Callable, dot: &GoValue, out: &mut TracedText) -> Result<()> {
        if self.calls > MAX_CALLS {
            return Err(limit(format!("templates run inside one another over {MAX_CALLS} deep")));
        }
        if let Some(number) = callable.number
            && std::mem::replace(&mut self.last_called[number], self.execution) != self.execution
        {
            self.reading.templates.push(number);
        }
        let Self { guard, site, action, .. } = *self;
        if action != 0 {
            self.enter(Guard { outer: guard, site: action, tested: None, skipped: 0..0 });
        }
        let frame = Frame { callable, floor: self.variables.len() };
        self.variables.push((0, dot.clone()));
        self.calls += 1;
        let walked = with_stack(|| self.walk(&frame, callable.block(), dot, out));
        self.calls -= 1;
        self.variables.truncate(frame.floor);
        self.guard = guard;
        self.site = site;
        self.action = action;
        walked.map(drop)
    }

    fn enter(&mut self, guard: Guard) {
        self.guard = self.trace.guards.len() as u32;
        self.trace.guards.push(guard);
    }

    /// Gives a problem the place of `position`, or adds that to its chain of includes, once.
    pub(super) fn placed(&self, problem: Problem, position: u32) -> Problem {
        let place = self.trace.place(position);
        if place.is_some_and(|place| problem.included_from.contains(&place)) { problem } else { problem.through(place) }
    }

    fn walk(&mut self, frame: &Frame, block: &Block, dot: &GoValue, out: &mut TracedText) -> Result<Flow> {
        let base = frame.callable.base;
        for item in &block.items {
            match item {
                Item::Text(range) => self.copy_text(frame, range.clone(), out)?,
                Item::Action(pipeline) => self.print(frame, pipeline, dot, out)?,
                Item::Branch(branch) => {
                    let flow = with_stack(|| self.branch(frame, branch, dot, out))?;
                    if flow != Flow::Next {
                        return Ok(flow);
                    }
                }
                Item::Template { at, name, argument } => {
                    self.action = base + at;
                    let argument = match argument {
                        Some(pipeline) => self.pipeline(frame, pipeline, dot)?,
                        None => GoValue::new(Data::Absent),
                    };
                    let called = self.spend(1).and_then(|()| self.find(name));
                    let called = called.and_then(|callable| self.call(&callable, &argument, out));
                    called.map_err(|problem| self.placed(problem, base + at))?;
                }
                Item::Break => return Ok(Flow::Break),
                Item::Continue => return Ok(Flow::Continue),
            }
        }
        Ok(Flow::Next)
    }

    fn copy_text(&mut self, frame: &Frame, range: std::ops::Range<usize>, out: &mut TracedText) -> Result<()> {
        let position = frame.callable.base + range.start as u32;
        let first = out.pieces.len();
        match &frame.callable.string {
            Some(string) => out.append_part(string, range.clone()),
            None => {
                let text = &frame.callable.template.document.text[range.clone()];
                out.push(text, Piece { site: position, ..Piece::of(Origin::literal(position), Part::From(0)) });
            }
        }
        out.pieces[first..].iter_mut().for_each(|piece| piece.guard = self.guard);
        let spent = Self::check_length(out.len()).and_then(|()| self.spend_bytes(range.len()));
        spent.map_err(|problem| self.placed(problem, position))
    }

    fn print(&mut self, frame: &Frame, pipeline: &Pipeline, dot: &GoValue, out: &mut TracedText) -> Result<()> {
        let site = frame.callable.base + pipeline.at;
        self.action = site;
        let fresh_guards = self.trace.guards.len() as u32;
        let value = self.pipeline(frame, pipeline, dot)?;
        if !pipeline.variables.is_empty() {
            return Ok(());
        }
        let first = out.pieces.len();
        let start = out.len();
        if let Some(string) = &frame.callable.string {
            // The string that holds the action has a part in its output.
            let at = pipeline.at as usize;
            let holder = match &string.data {
                Data::Text(text) => text.piece_at(at),
                _ => Some(Piece::of(string.origin, Part::From(pipeline.at))),
            };
            if let Some(holder) = holder.filter(|holder| holder.origin.position().is_none()) {
                out.push("", holder);
            }
        }
        match &value.data {
            Data::Absent | Data::Nil => out.push_from("<no value>", value.origin),
            Data::Struct(own) => out.push_from(&own.printed(), value.origin),
            _ => self.write_value(&value, out).map_err(|problem| self.placed(problem, site))?,
        }
        for piece in &mut out.pieces[first..] {
            if piece.site == 0 {
                piece.site = site;
            }
            if piece.guard < fresh_guards && !matches!(piece.part, Part::Skipped(_)) {
                piece.guard = self.guard;
            }
        }
        let spent = Self::check_length(out.len());
        let spent =
            spent.and_then(|()| self.spend_bytes(out.len() - start + (out.pieces.len() - first) * size_of::<Piece>()));
        spent.map_err(|problem| self.placed(problem, site))
    }

    fn branch(&mut self, frame: &Frame, branch: &Branch, dot: &GoValue, out: &mut TracedText) -> Result<Flow> {
        let base = frame.callable.base;
        let site = base + branch.pipeline.at;
        let outer = self.guard;
        let variables = self.variables.len();
        self.action = site;
        let (value, tested) = self.condition(frame, &branch.pipeline, dot)?;
        let holds = match (branch.keyword, &value.data) {
            (Keyword::Range, Data::Int(..)) if branch.pipeline.variables.len() > 1 => {
                return Err(self.placed(fail("`range` over a number sets one variable, not two"), site));
            }
            (Keyword::Range, Data::Int(count, _)) => *count > 0,
            (Keyword::Range, Data::Bool(_) | Data::Float(_) | Data::Str(_) | Data::Text(_) | Data::Struct(_)) => {
                let problem = fail(format!("`range` needs a list or a map, and got {}", value.noun()));
                return Err(self.placed(self.blame(problem, &[value]), site));
            }
            _ => value.is_true(),
        };
        let skipped = if holds { &branch.otherwise.range } else { &branch.then.range };
        self.enter(Guard { outer, site, tested: Some(tested), skipped: base + skipped.start..base + skipped.end });
        if !skipped.is_empty() {
            out.push("", Piece { site, guard: self.guard, ..Piece::of(Origin::NONE, Part::Skipped(0)) });
        }
        let flow = match branch.keyword {
            _ if !holds => self.walk(frame, &branch.otherwise, dot, out),
            Keyword::If => self.walk(frame, &branch.then, dot, out),
            Keyword::With => self.walk(frame, &branch.then, &value, out),
            Keyword::Range => self.repeat(frame, branch, &value, out).map(|()| Flow::Next),
        };
        self.guard = outer;
        self.variables.truncate(variables);
        flow
    }

    /// A pipeline's value, and one origin for all that decided whether it is true.
    fn condition(&mut self, frame: &Frame, pipeline: &Pipeline, dot: &GoValue) -> Result<(GoValue, Origin)> {
        let passed = self.tested.len();
        let guards = self.trace.guards.len();
        let value = self.pipeline(frame, pipeline, dot)?;
        let own = self.origin_of(&value);
        if self.tested.len() == passed && self.trace.guards.len() == guards {
            return Ok((value, own));
        }
        let mut origins = self.tested.split_off(passed);
        origins.push(own);
        // An included template that prints `true` under a condition hands that condition on.
        origins.extend(self.trace.guards[guards..].iter().filter_map(|guard| guard.tested));
        self.spend(origins.len() / 4).or_at(self.trace.place(self.action))?;
        Ok((value, self.trace.join(&origins)))
    }

    fn repeat(&mut self, frame: &Frame, branch: &Branch, over: &GoValue, out: &mut TracedText) -> Result<()> {
        let site = frame.callable.base + branch.pipeline.at;
        let counted = self.trace.join(&[over.origin]);
        let mut entries = over.entries().into_iter();
        let count = match over.data {
            Data::Int(count, _) => count as usize,
            _ => over.as_list().map_or(entries.len(), <[GoValue]>::len),
        };
        let variables = self.variables.len();
        for index in 0..count {
            self.spend(1).map_err(|problem| self.placed(problem, site))?;
            let position = GoValue::int(index as i64).with_origin(counted);
            let (key, item) = match &over.data {
                Data::List(list, _) => (position, list.0[index].clone()),
                Data::Int(_, name) => (position, GoValue { data: Data::Int(index as i64, name), origin: counted }),
                _ => {
                    let Some((key, item)) = entries.next() else { break };
                    (self.key_value(&key, &item), item)
                }
            };
            self.touch(item.origin);
            for (name, value) in branch.pipeline.variables.iter().rev().zip([item.clone(), key]) {
                self.assign(frame, *name, value, site)?;
            }
            let flow = self.walk(frame, &branch.then, &item, out)?;
            self.variables.truncate(variables);
            if flow == Flow::Break {
                break;
            }
        }
        Ok(())
    }

    /// A map's key as a string that leads to the line of its entry.
    pub(super) fn key_value(&mut self, key: &SmolStr, value: &GoValue) -> GoValue {
        let printed = match self.trace.derivation(value.origin) {
            Some(Derivation::Printed { value, .. }) => *value,
            _ => value.origin,
        };
        if let Some(origin) = self.trace.secret_key(key) {
            return GoValue { data: Data::Str(key.clone()), origin };
        }
        let origin = match printed.input() {
            Some(id) if self.trace.describe(id).is_secret => printed,
            Some(id) => self.trace.derive(Derivation::Key(id)),
            None => self.trace.join(&[if value.origin.position().is_some() { value.origin } else { Origin::NONE }]),
        };
        GoValue { data: Data::Str(key.clone()), origin }
    }
}
