//! What a guard found, in words that are safe to show.

use std::sync::Arc;

use smol_str::{SmolStr, format_smolstr};

use super::history::Historian;
use super::origin::Derivation;
use super::{InputId, Origin, Role, Trace};
use crate::trace::{Condition, Observation, Place, count};
use crate::yaml::{Segment, Typed};

/// A condition that read more values than this names only the first.
const MOST_OBSERVED: usize = 12;

impl Historian<'_> {
    /// The innermost condition at or around a guard that read any input.
    pub fn condition(&mut self, guard: u32) -> Option<Arc<Condition>> {
        if guard == 0 {
            return None;
        }
        if let Some(known) = self.conditions.get(&guard) {
            return known.clone();
        }
        let outer = super::run::with_stack(|| self.condition(self.trace.guards[guard as usize].outer));
        let condition = self.condition_inside(guard, outer);
        self.conditions.insert(guard, condition.clone());
        condition
    }

    pub fn condition_inside(&self, guard: u32, outer: Option<Arc<Condition>>) -> Option<Arc<Condition>> {
        match self.trace.condition_of(guard) {
            // A template that includes itself tests the same thing again and again.
            Some(own) if outer.as_ref().is_none_or(|outer| outer.chain().nth(64).is_none()) => {
                Some(Arc::new(Condition { outer, ..own }))
            }
            _ => outer,
        }
    }
}

impl Trace {
    /// A guard's own condition, unless it read no input.
    pub(super) fn condition_of(&self, guard: u32) -> Option<Condition> {
        let guard = &self.guards[guard as usize];
        let roots = self.roots(guard.tested?);
        let inputs = roots.inputs.iter().filter(|(id, _)| self.parent(*id).is_some());
        let set = inputs.map(|(id, _)| self.observe(*id, guard.site));
        let unset = roots.missing.iter().filter(|missing| self.lacks_setting(**missing)).map(|missing| {
            let at = self.removed_at(*missing);
            let state = if at.is_some() { "is null" } else { "is not set" };
            Observation {
                name: self.name(*missing).to_string(),
                state: state.into(),
                at,
                is_setting: true,
                expected: self.compared_with(guard.site),
            }
        });
        let outside = roots.outside.map(|reason| Observation {
            name: "that".into(),
            state: reason.into(),
            at: None,
            is_setting: false,
            expected: None,
        });
        let mut found: Vec<_> = set.chain(unset).chain(outside).take(MOST_OBSERVED).collect();
        found.dedup();
        if found.is_empty() {
            return None;
        }
        let is_loop = self.action_text(guard.site).trim_start_matches([' ', '-', '{', '<']).starts_with("range");
        Some(Condition { at: self.place(guard.site), found, is_loop, outer: None })
    }

    fn observe(&self, id: InputId, site: u32) -> Observation {
        let node = self.node(id);
        let state: SmolStr = match node.as_scalar().map(|scalar| scalar.typed_as_setting()) {
            Some(Typed::Null) => "is null".into(),
            Some(_) if self.describe(id).is_secret => "is a secret".into(),
            Some(Typed::Bool(value)) => format_smolstr!("= {value}"),
            Some(Typed::Str(text)) if text.is_empty() => "is empty".into(),
            // Any other text or number may be a password that goes into a Secret.
            Some(Typed::Str(text)) if self.action_text(site).contains(&format!("\"{text}\"")) => {
                format_smolstr!("= {text}")
            }
            Some(Typed::Int(value @ 0..100)) => format_smolstr!("= {value}"),
            Some(_) => "is set".into(),
            None if node.is_leaf() => "is empty".into(),
            None if node.is_list() => format_smolstr!("has {}", count(node.items().len(), "item")),
            None => format_smolstr!("has {}", count(node.entries().len(), "key")),
        };
        Observation {
            name: self.describe(id).name.as_str().into(),
            state,
            at: node.at,
            is_setting: self.inputs[id as usize].role == Role::Setting,
            expected: self.compared_with(site).filter(|expected| expected != node.text()),
        }
    }

    /// The text in a condition that is only `eq .Some.value "text"`.
    fn compared_with(&self, site: u32) -> Option<SmolStr> {
        let action = self.action_text(site);
        let (before, operands) = action.split_once("eq ")?;
        let (value, text) = operands.trim_end_matches([' ', '-', '}', '>']).split_once(' ')?;
        let text = text.strip_prefix('"')?.strip_suffix('"').filter(|text| !text.is_empty() && !text.contains('"'))?;
        let is_alone = matches!(before.trim_matches([' ', '-', '{', '<']), "" | "if" | "else if");
        (is_alone && value.starts_with(['.', '$'])).then(|| text.into())
    }

    /// Whether a key was looked for among settings, and not in a map that templates keep for themselves.
    pub(super) fn lacks_setting(&self, missing: Origin) -> bool {
        let Some(Derivation::Missing(parent, _)) = self.derivation(missing) else { return false };
        parent.input().is_some_and(|id| self.inputs[id as usize].role == Role::Setting)
    }

    /// The null that took away a key which a template looked for.
    pub(super) fn removed_at(&self, missing: Origin) -> Option<Place> {
        let Derivation::Missing(parent, key) = self.derivation(missing)? else { return None };
        let mut removals = self.node(parent.input()?).removals().iter();
        removals.rfind(|removal| matches!(&removal.segment, Segment::Key(known) if known == key))?.at
    }
}
