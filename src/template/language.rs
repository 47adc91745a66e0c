//! What differs between the programs that run Go templates.

use rustc_hash::FxHashMap;

use super::functions::{Function, STANDARD};

/// What a map gives for a key that it does not have: Go's `missingkey` option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingKey {
    /// No value, and the same for any field of that. Go's default.
    Invalid,
    /// Nil, of which no field can be taken.
    Zero,
    Error,
}

#[derive(Clone)]
pub struct Language {
    pub(super) left: &'static str,
    pub(super) right: &'static str,
    pub(super) missing_key: MissingKey,
    pub(super) keeps_integers: bool,
    pub(super) functions: FxHashMap<&'static str, &'static Function>,
}

impl Language {
    /// Go's own functions and Sprig's, without those that read the environment, between `{{` and `}}`.
    pub fn new(missing_key: MissingKey) -> Self {
        let bare =
            Self { left: "{{", right: "}}", missing_key, keeps_integers: false, functions: FxHashMap::default() };
        STANDARD.iter().fold(bare, |language, functions| language.with(functions))
    }

    pub fn delimiters(self, left: &'static str, right: &'static str) -> Self {
        Self { left, right, ..self }
    }

    /// Whole numbers among the settings stay integers, as Kubernetes' JSON reader leaves them.
    pub fn keeping_integers(self) -> Self {
        Self { keeps_integers: true, ..self }
    }

    /// Adds functions, which replace those of the same names.
    pub fn with(mut self, functions: &'static [Function]) -> Self {
        for function in functions {
            self.functions.extend(function.names.split(' ').map(|name| (name, function)));
        }
        self
    }
}
