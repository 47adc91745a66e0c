//! The value of a pipeline: its fields, variables and calls.

use std::rc::Rc;

use smallvec::SmallVec;

use super::execute::Frame;
use super::functions::Body;
use super::run::with_stack;
use super::syntax::{Name, Operand, Pipeline, Term};
use super::{Data, Function, GoType, GoValue, MissingKey, Origin, Run, fail};
use crate::trace::{Code, Problem, Result};

type Arguments = SmallVec<[GoValue; 4]>;

/// What follows a command's first term: its own arguments, and the value that is piped into it.
#[derive(Default)]
struct Given<'a> {
    terms: &'a [Term],
    piped: Option<GoValue>,
}

impl Given<'_> {
    fn count(&self) -> usize {
        self.terms.len() + usize::from(self.piped.is_some())
    }
}

impl Run<'_> {
    pub(super) fn pipeline(&mut self, frame: &Frame, pipeline: &Pipeline, dot: &GoValue) -> Result<GoValue> {
        let site = frame.callable.base + pipeline.at;
        self.spend(1).map_err(|problem| self.placed(problem, site))?;
        let mut piped = None;
        for command in &pipeline.commands {
            if matches!(command[0].operand, Operand::Nil) {
                return Err(self.placed(fail("`nil` can only be an argument"), site));
            }
            let mut value = self.term(frame, &command[0], dot, Given { terms: &command[1..], piped })?;
            if matches!(value.data, Data::Nil) {
                value.data = Data::Absent;
            }
            piped = Some(value);
        }
        let value = piped.unwrap_or_else(|| GoValue::new(Data::Absent));
        for name in &pipeline.variables {
            if pipeline.assigns {
                self.assign(frame, *name, value.clone(), site)?;
            } else {
                self.variables.push((*name, value.clone()));
            }
        }
        Ok(value)
    }

    fn slot(&self, frame: &Frame, name: Name, site: u32) -> Result<usize> {
        match self.variables[frame.floor..].iter().rposition(|(known, _)| *known == name) {
            Some(index) => Ok(frame.floor + index),
            None => Err(self.placed(fail("this variable has not been declared").hint("declare it with :="), site)),
        }
    }

    pub(super) fn assign(&mut self, frame: &Frame, name: Name, value: GoValue, site: u32) -> Result<()> {
        let slot = self.slot(frame, name, site)?;
        self.variables[slot].1 = value;
        Ok(())
    }

    fn term(&mut self, frame: &Frame, term: &Term, dot: &GoValue, given: Given) -> Result<GoValue> {
        let site = frame.callable.base + term.at;
        let Some((last, leading)) = term.fields.split_last() else {
            if let Operand::Function(function) = term.operand {
                return self.call_function(frame, function, site, dot, given);
            }
            if given.count() > 0 {
                return Err(self.placed(fail("this is not a function, so it takes no arguments"), site));
            }
            return self.operand(frame, term, dot);
        };
        let mut value = self.operand(frame, term, dot)?;
        for name in leading {
            value = self.field(&value, name, &[], site)?;
        }
        if given.count() == 0 {
            return self.field(&value, last, &[], site);
        }
        let arguments = self.arguments(frame, dot, given)?;
        self.field(&value, last, &arguments, site)
    }

    fn operand(&mut self, frame: &Frame, term: &Term, dot: &GoValue) -> Result<GoValue> {
        let site = frame.callable.base + term.at;
        let data = match &term.operand {
            Operand::Dot => return Ok(dot.clone()),
            Operand::Variable(name) => return Ok(self.variables[self.slot(frame, *name, site)?].1.clone()),
            Operand::Function(function) => return self.call_function(frame, function, site, dot, Given::default()),
            Operand::Group(pipeline) => return with_stack(|| self.pipeline(frame, pipeline, dot)),
            Operand::Nil => Data::Absent,
            Operand::Bool(value) => Data::Bool(*value),
            Operand::Int(value) => Data::Int(*value, "int"),
            Operand::Float(value) => Data::Float(*value),
            // Its text starts after the quote.
            Operand::Str(text) => {
                return Ok(GoValue { data: Data::Str(text.clone()), origin: Origin::literal(site + 1) });
            }
        };
        Ok(GoValue { data, origin: Origin::literal(site) })
    }

    fn arguments(&mut self, frame: &Frame, dot: &GoValue, given: Given) -> Result<Arguments> {
        let mut arguments = Arguments::new();
        for term in given.terms {
            arguments.push(self.term(frame, term, dot, Given::default())?);
        }
        arguments.extend(given.piped);
        Ok(arguments)
    }

    fn field(&mut self, receiver: &GoValue, name: &str, arguments: &[GoValue], site: u32) -> Result<GoValue> {
        self.site = site;
        let called = match &receiver.data {
            Data::Map(_, go_type) | Data::List(_, go_type) => {
                go_type.methods.and_then(|methods| methods(self, receiver, name, arguments))
            }
            Data::Struct(value) => value.member(self, name, arguments),
            _ => None,
        };
        let result = match called {
            Some(Ok(result)) if result.origin == Origin::NONE => {
                let mut about = Arguments::from(arguments);
                about.push(receiver.clone());
                let origin = self.about(&about, false).origin;
                Ok(adopt(result, origin))
            }
            Some(result) => result.inspect(|result| self.touch(result.origin)),
            None => self.key(receiver, name, arguments.is_empty()),
        };
        result.map_err(|problem| self.placed(self.blame(problem, std::slice::from_ref(receiver)), site))
    }

    fn key(&mut self, receiver: &GoValue, name: &str, is_bare: bool) -> Result<GoValue> {
        let missing_key = self.language.missing_key;
        match &receiver.data {
            Data::Map(..) if !is_bare => Err(fail(format!(".{name} is not a method, so it takes no arguments"))),
            Data::Map(_, go_type) => self.look_up(receiver, name).or_else(|origin| match missing_key {
                MissingKey::Invalid => Ok(GoValue { data: Data::Absent, origin }),
                MissingKey::Zero => Ok(zero_of(go_type).with_origin(origin)),
                MissingKey::Error => {
                    let keys = receiver.entries().into_iter().map(|(key, _)| key);
                    let near = crate::trace::nearest(name, keys).into_iter().take(1);
                    Err(fail(format!("the map has no key {name}"))
                        .hints(near.map(|near| format!("did you mean {near}?"))))
                }
            }),
            Data::Absent if missing_key != MissingKey::Error => Ok(receiver.clone()),
            Data::Absent | Data::Nil => {
                let lacking = self.trace.name(receiver.origin);
                if lacking.0.is_empty() {
                    return Err(fail(format!("cannot take .{name} of nothing")));
                }
                Err(Problem::error(Code::RequiredValue, format!("cannot take .{name} of {lacking}, which is not set")))
            }
            _ => Err(fail(format!("{} has no field {name}", receiver.noun()))),
        }
    }

    fn call_function(
        &mut self,
        frame: &Frame,
        function: &Function,
        site: u32,
        dot: &GoValue,
        given: Given,
    ) -> Result<GoValue> {
        let body = match function.body {
            Body::Plain(body) => body,
            Body::StopsAt(truth) => return self.short_circuit(frame, truth, site, dot, given),
        };
        let mut arguments = self.arguments(frame, dot, given)?;
        self.site = site;
        let result = function.check(&mut arguments).and_then(|()| body(self, &arguments));
        match result.and_then(|result| self.finish(result, &arguments)) {
            Ok(result) => Ok(result),
            Err(problem) if problem.place.is_some() => Err(self.placed(problem, site)),
            Err(problem) => Err(self.placed(self.blame(problem, &arguments), site)),
        }
    }

    fn finish(&mut self, result: GoValue, arguments: &[GoValue]) -> Result<GoValue> {
        let is_passed_on = |argument: &GoValue| argument.origin == result.origin && result.origin != Origin::IN_PIECES;
        if !arguments.iter().any(is_passed_on) && result.origin.input().is_none() {
            match &result.data {
                Data::List(list, _) => self.spend(list.0.len())?,
                Data::Text(text) => self.spend_bytes(text.len()).and_then(|()| self.spend(text.pieces.len()))?,
                _ => self.spend_bytes(result.str().len())?,
            }
        }
        if result.origin == Origin::NONE {
            return Ok(adopt(result, self.origin_of_all(arguments)?));
        }
        self.touch(result.origin);
        Ok(result)
    }

    /// `and` and `or`, which give the first operand that is `truth`, or else the last.
    fn short_circuit(&mut self, frame: &Frame, truth: bool, site: u32, dot: &GoValue, given: Given) -> Result<GoValue> {
        let passed = self.tested.len();
        let mut last = None;
        for term in given.terms {
            let own = self.tested.len();
            let value = self.term(frame, term, dot, Given::default())?;
            if value.is_true() == truth {
                // This operand settled the result, so those before it do not matter. A group keeps what it noted itself.
                let is_group = matches!(term.operand, Operand::Group(_));
                let end = if is_group { own.min(self.tested.len()) } else { self.tested.len() };
                self.tested.drain(passed.min(end)..end);
                return Ok(value);
            }
            let origin = self.origin_of(&value);
            self.tested.push(origin);
            last = Some(value);
        }
        given.piped.or(last).ok_or_else(|| self.placed(fail("this function needs an argument"), site))
    }

    /// Names the inputs behind the values that a problem is about.
    pub(super) fn blame(&self, mut problem: Problem, values: &[GoValue]) -> Problem {
        const MOST: usize = 4;
        if problem.code == Code::Cancelled {
            return problem;
        }
        for value in values {
            let roots = self.trace.roots(value.origin);
            let is_unset = value.is_nil() && !(roots.missing.is_empty() && roots.inputs.is_empty());
            if is_unset && problem.code == Code::TemplateFailed {
                problem.code = Code::RequiredValue;
            }
            for (id, _) in roots.inputs.iter().take(MOST).filter(|(id, _)| self.trace.parent(*id).is_some()) {
                let name = self.trace.name(Origin::of_input(*id));
                problem = problem.related(self.trace.node(*id).at, format!("{name} is set here"));
            }
            for missing in roots.missing.iter().take(MOST) {
                let name = self.trace.name(*missing);
                problem = problem.related(self.trace.removed_at(*missing), format!("{name} is null here"));
                problem = problem.hint(format!("set {name}"));
            }
        }
        problem
    }
}

/// What a map gives for a key that it does not have.
pub(super) fn zero_of(go_type: &GoType) -> GoValue {
    if go_type.name == GoType::STRING_MAP.name { "".into() } else { GoValue::new(Data::Nil) }
}

/// Gives an origin to a fresh value and to those of its children that have none.
pub(super) fn adopt(mut value: GoValue, origin: Origin) -> GoValue {
    fn visit(value: &mut GoValue, origin: Origin) {
        if value.origin != Origin::NONE {
            return;
        }
        value.origin = origin;
        match &mut value.data {
            Data::List(list, _) => {
                Rc::get_mut(list).into_iter().flat_map(|list| &mut list.0).for_each(|item| visit(item, origin))
            }
            Data::Map(map, _) => {
                let entries = Rc::get_mut(map).into_iter().flat_map(|map| map.entries.get_mut());
                entries.for_each(|(_, child)| visit(child, origin));
            }
            _ => {}
        }
    }
    visit(&mut value, origin);
    value
}
