//! Why a template printed something, or left it out.

use std::fmt;
use std::sync::Arc;

use smol_str::SmolStr;

use super::Place;

/// An `if`, `with`, `range` or `default` of a template, or a dependency's switch, as it turned out.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub at: Option<Place>,
    pub found: Vec<Observation>,
    /// Whether it is a `range`, under which one line can print many things.
    pub is_loop: bool,
    /// The condition under which this one was tested.
    pub outer: Option<Arc<Condition>>,
}

/// A value that a condition read.
#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub name: String,
    /// Such as `= false` or `is not set`. It never quotes a value that may be a secret.
    pub state: SmolStr,
    pub at: Option<Place>,
    /// Whether a user can set it, as opposed to a fact such as the version of Kubernetes.
    pub is_setting: bool,
    /// The template's own text that it had to equal, and did not.
    pub expected: Option<SmolStr>,
}

/// A field that a template would have printed, but for a condition.
#[derive(Clone, Debug, PartialEq)]
pub struct Omission {
    /// The path of the map or list that would hold it.
    pub under: Arc<str>,
    /// Its key, or the name of its item; empty for an item with no name.
    pub name: SmolStr,
    pub condition: Arc<Condition>,
}

impl Observation {
    /// Whether only its truth counted, so that it is in no field that it decides.
    pub fn is_switch(&self) -> bool {
        matches!(self.state.as_str(), "= true" | "= false") || self.is_blank()
    }

    pub fn is_blank(&self) -> bool {
        matches!(self.state.as_str(), "is not set" | "is empty" | "is null")
    }
}

impl Condition {
    /// What would turn it the other way, if it read a value that can be set.
    pub fn remedy(&self) -> Option<String> {
        let step = |found: &Observation| {
            let name = &found.name;
            match found.state.as_str() {
                _ if let Some(expected) = &found.expected => format!("set {name} to {expected}"),
                "= false" => format!("set {name} to true"),
                "= true" => format!("set {name} to false"),
                _ if found.is_blank() => format!("set {name}"),
                _ => format!("change {name}"),
            }
        };
        let steps = self.found.iter().filter(|found| found.is_setting).take(3).map(step);
        Some(steps.collect::<Vec<_>>().join(", or ")).filter(|steps| !steps.is_empty())
    }

    /// The values that it found blank, and that a user can set.
    pub fn blank_settings(&self) -> impl Iterator<Item = &str> {
        self.found.iter().filter(|found| found.is_setting && found.is_blank()).map(|found| found.name.as_str())
    }

    /// This one and those around it, innermost first.
    pub fn chain(&self) -> impl Iterator<Item = &Condition> {
        std::iter::successors(Some(self), |condition| condition.outer.as_deref())
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST: usize = 4;
        match self.at {
            Some(at) => write!(f, "{} found ", Place { column: 0, ..at })?,
            None => f.write_str("a template found ")?,
        }
        for (index, found) in self.found.iter().take(MOST).enumerate() {
            write!(f, "{}{} {}", if index > 0 { ", " } else { "" }, found.name, found.state)?;
            if let Some(at) = found.at {
                write!(f, " ({})", Place { column: 0, ..at })?;
            }
        }
        if self.found.len() > MOST { write!(f, " and {} more", self.found.len() - MOST) } else { Ok(()) }
    }
}
