//! Forcing the result, and finding where each of its fields is defined.

use std::ops::ControlFlow;
use std::rc::Rc;

use jrsonnet_evaluator::{EnumFields, Error, IStr, ObjValue, Val};
use rustc_hash::{FxHashMap, FxHashSet};

use super::document::{Document, Mark};
use super::{document, failure, runtime_error};
use crate::renderers::jsonnet::protocol::{Failure, Field, Reason, Spot, Traced, Value};
use crate::renderers::jsonnet::syntax::{Literal, Member};
use crate::yaml::MAX_DEPTH;

const MAX_FIELDS: usize = 2_000_000;
const MAX_TEXT_BYTES: usize = 128 << 20;

/// One layer's definition of a field.
#[derive(Clone)]
struct Definition {
    document: Rc<Document>,
    literal: usize,
    /// `None` where it is one of several with computed names.
    member: Option<usize>,
}

/// A field's definitions, the last layer's first. `None` is a layer that a built-in function made.
type Definitions = Vec<Option<Definition>>;

impl Definition {
    fn literal(&self) -> &Literal {
        &self.document.parsed().syntax.literals[self.literal]
    }

    fn member(&self) -> Option<&Member> {
        self.literal().members.get(self.member?)
    }

    fn spot(&self, part: impl Fn(&Member) -> u32) -> Spot {
        self.document.spot(self.member().map_or(self.literal().span.start, part))
    }

    /// Whether the layers below it contribute to the value, or may.
    fn adds(&self) -> bool {
        self.member().map_or_else(|| self.literal().members.iter().any(|member| member.adds), |member| member.adds)
    }
}

pub fn flatten(result: &Val) -> Result<Vec<Field>, Failure> {
    let mut walk = Walk::default();
    walk.value(String::new(), result, &[], None, 0)?;
    Ok(walk.fields)
}

#[derive(Default)]
struct Walk {
    fields: Vec<Field>,
    text_bytes: usize,
}

impl Walk {
    /// `around` is the expression that is known to yield this value, for when it has no definition of its own.
    fn value(
        &mut self,
        key: String,
        value: &Val,
        definitions: &[Option<Definition>],
        around: Option<Spot>,
        depth: usize,
    ) -> Result<(), Failure> {
        let last = definitions.first().and_then(Option::as_ref);
        let is_leaf = !matches!(value, Val::Arr(_) | Val::Obj(_));
        // A map or list that layers add to stands where the first of them defines it.
        let first = definitions.iter().map_while(Option::as_ref).find(|definition| !definition.adds());
        let at = match is_leaf {
            true => last.map(|last| last.spot(|member| member.value.start)),
            false => first.or(last).map(|first| first.spot(|member| member.at)),
        }
        .or(around);
        let traced = |mut failure: Failure| {
            failure.trace.extend(at.map(|at| (at, "the field being rendered".into())));
            failure
        };
        self.text_bytes += key.len() + if let Val::Str(text) = value { text.len() } else { 0 };
        self.check_limits(depth).map_err(traced)?;
        let field = |value, at| Field { key, value, at, overridden: Vec::new(), variables: Vec::new(), traced: None };

        // Where layers add up, the last one's line says nothing about the parts of the others.
        let within = at.filter(|_| definitions.len() < 2 || !last.is_some_and(Definition::adds));
        let scalar = match value {
            Val::Null => Value::Null,
            Val::Bool(value) => Value::Bool(*value),
            Val::Num(number) => Value::Number(number.get().to_bits()),
            Val::Str(text) => Value::Text(text.to_string()),
            Val::Func(_) => return Err(traced(failure(runtime_error("a function cannot be part of the result")))),
            Val::Arr(items) => {
                self.fields.push(field(Value::List(items.len() as usize), at));
                let spots = item_spots(definitions).filter(|spots| spots.len() == items.len() as usize);
                for (index, item) in items.iter().enumerate() {
                    let at = spots.as_ref().map(|spots| spots[index]).or(within);
                    let item = item.map_err(|error| failed_at(error, at))?;
                    self.value(String::new(), &item, &[], at, depth + 1)?;
                }
                return Ok(());
            }
            Val::Obj(object) => {
                object.run_assertions().map_err(|error| traced(failure(error)))?;
                let names = object.fields();
                let Layers { mut defined, traced, top } = layers_of(object);
                self.fields.push(field(Value::Map(names.len()), at.or(top)));
                for name in names {
                    let definitions = defined.remove(&name).unwrap_or_default();
                    let at = || definitions.first()?.as_ref().map(|last| last.spot(|member| member.at));
                    let child = object.get_or_bail(name.clone()).map_err(|error| failed_at(error, at().or(within)))?;
                    let own = self.fields.len();
                    self.value(name.to_string(), &child, &definitions, within, depth + 1)?;
                    if let Some((map, layer)) = traced.get(&name).copied() {
                        note_traced(&mut self.fields[own], map, definitions.split_at(layer));
                    }
                }
                return Ok(());
            }
        };
        self.fields.push(Field {
            overridden: overridden(definitions),
            variables: last.map(variables).unwrap_or_default(),
            ..field(scalar, at)
        });
        Ok(())
    }

    fn check_limits(&self, depth: usize) -> Result<(), Failure> {
        let excess = if depth > MAX_DEPTH {
            format!("is nested over {MAX_DEPTH} deep")
        } else if self.fields.len() > MAX_FIELDS {
            format!("has over {MAX_FIELDS} fields")
        } else if self.text_bytes > MAX_TEXT_BYTES {
            format!("holds over {} MB of text", MAX_TEXT_BYTES >> 20)
        } else {
            return Ok(());
        };
        Err(Failure { reason: Reason::TooLarge(excess), trace: Vec::new() })
    }
}

fn failed_at(error: Error, at: Option<Spot>) -> Failure {
    let mut failure = failure(error);
    failure.trace.extend(at.map(|at| (at, "the field being rendered".into())));
    failure
}

/// `above` are the definitions that came after the traced one, which is the first of `rest`.
fn note_traced(field: &mut Field, map: usize, (above, rest): (&[Option<Definition>], &[Option<Definition>])) {
    let is_leaf = !matches!(field.value, Value::List(_) | Value::Map(_));
    let is_overridden = above.iter().any(|later| is_leaf || !later.as_ref().is_some_and(Definition::adds));
    field.traced = Some(Traced { map, is_overridden });
    if is_leaf && !is_overridden {
        field.overridden = constants(rest);
    }
}

struct Layers {
    defined: FxHashMap<IStr, Definitions>,
    /// The last traced map that defines a field, and its position among the field's definitions.
    traced: FxHashMap<IStr, (usize, usize)>,
    /// Where the last literal starts.
    top: Option<Spot>,
}

#[expect(clippy::mutable_key_type, reason = "only the reference count of an interned string changes")]
fn layers_of(object: &ObjValue) -> Layers {
    let mut traced = FxHashMap::default();
    let mut traced_map = None;
    let mut all = FxHashMap::<IStr, Definitions>::default();
    let mut top = None;
    let mut current = None::<Definition>;
    let mut seen = FxHashSet::default();
    let mut by_name = FxHashMap::<String, usize>::default();
    let mut computed = Vec::new();
    object.enum_fields(&mut |_, _, name, how| {
        match (Mark::read(&name), how) {
            (_, EnumFields::Omit(_)) => {}
            (Some(Mark::End), _) => {
                current = None;
                traced_map = None;
            }
            (Some(Mark::Traced(map)), _) => {
                current = None;
                traced_map = Some(map);
            }
            (Some(Mark::Literal(number, literal)), _) => {
                let exists = |document: &Rc<Document>| literal < document.parsed().syntax.literals.len();
                current =
                    document(number).filter(exists).map(|document| Definition { document, literal, member: None });
                top = top.or(current.as_ref().map(|current| current.spot(|member| member.at)));
                let members = current.iter().flat_map(|current| current.literal().members.iter().enumerate());
                by_name = members.clone().filter_map(|(index, member)| Some((member.name.clone()?, index))).collect();
                computed = members.filter(|(_, member)| member.name.is_none()).map(|(index, _)| index).collect();
                seen.clear();
            }
            (None, _) => {
                let definition = current.clone().filter(|_| seen.insert(name.clone())).and_then(|literal| {
                    match (by_name.get(name.as_str()), &computed[..]) {
                        (Some(member), _) | (None, [member]) => Some(Definition { member: Some(*member), ..literal }),
                        (None, []) => None,
                        (None, _) => Some(literal),
                    }
                });
                let definitions = all.entry(name.clone()).or_default();
                if let Some(map) = traced_map {
                    traced.entry(name).or_insert((map, definitions.len()));
                }
                definitions.push(definition);
            }
        }
        ControlFlow::Continue(())
    });
    Layers { defined: all, traced, top }
}

/// Where each item is written, if every layer that adds to the array is an array literal.
fn item_spots(definitions: &[Option<Definition>]) -> Option<Vec<Spot>> {
    let mut spots = Vec::new();
    for definition in definitions {
        let definition = definition.as_ref()?;
        spots.splice(..0, definition.member()?.items.as_ref()?.iter().map(|at| definition.document.spot(*at)));
        if !definition.adds() {
            break;
        }
    }
    Some(spots)
}

/// Only constants are listed: evaluating what the program overrides could fail, or never end.
fn overridden(definitions: &[Option<Definition>]) -> Vec<(Value, Spot)> {
    match definitions.split_first() {
        Some((Some(last), earlier)) if !last.adds() => constants(earlier),
        _ => Vec::new(),
    }
}

fn constants(definitions: &[Option<Definition>]) -> Vec<(Value, Spot)> {
    let constant = |definition: &Definition| {
        let value = definition.member().filter(|member| !member.adds)?.constant.clone()?;
        Some((value, definition.spot(|member| member.value.start)))
    };
    definitions.iter().rev().flatten().filter_map(constant).collect()
}

fn variables(definition: &Definition) -> Vec<(String, Spot)> {
    let all = definition.document.parsed().syntax.variables.iter();
    let inside = all.filter(|(_, at)| definition.member().is_some_and(|member| member.value.contains(at)));
    inside.map(|(name, at)| (name.clone(), definition.document.spot(*at))).collect()
}
