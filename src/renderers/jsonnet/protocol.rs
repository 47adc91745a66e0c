//! What the evaluator and its host say to each other. The evaluator reads no file: it asks.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// A document's number, and a line and column in it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spot(pub usize, pub u32, pub u32);

#[derive(Serialize, Deserialize)]
pub enum ToHost {
    Import {
        site: Spot,
        form: super::syntax::ImportForm,
        path: String,
    },
    /// The text of the input with this number.
    Input(usize),
    Entry,
    /// A native function that needs a program or a registry.
    Native {
        name: String,
        arguments: Vec<Json>,
    },
    /// A native function whose result has a history. The arguments are one list, with the places of its fields.
    Tool {
        name: String,
        arguments: Vec<Field>,
    },
    /// The code of a function that makes the final result from that of the entry, its parameter `main`.
    Finish,
    /// A `std.trace`, which gets no answer.
    Trace(String),
    Done(Result<Evaluated, Failure>),
}

#[derive(Serialize, Deserialize)]
pub enum ToWorker {
    Start(Plan),
    Document {
        number: usize,
        name: String,
        content: Content,
    },
    Value(Json),
    /// Each map in it has the key [`MAP_NUMBER`], by which the host knows where its fields came from.
    Traced {
        value: Json,
        /// Whether its maps add to those below them, as `+:` does.
        adds: bool,
    },
    /// The host keeps the problem, under this number.
    Refused(usize),
}

#[derive(Serialize, Deserialize)]
pub enum Content {
    Text(String),
    Bytes(Vec<u8>),
    /// It was sent before.
    Known,
}

pub const MAP_NUMBER: &str = "\u{1}";

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub inputs: Vec<InputName>,
    pub has_finish: bool,
    /// Whether the native functions are Tanka's, where kubecfg's differ.
    pub is_tanka: bool,
}

/// The map of a traced value that defines a field.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Traced {
    pub map: usize,
    pub is_overridden: bool,
}

#[derive(Serialize, Deserialize)]
pub struct InputName {
    pub name: String,
    pub is_argument: bool,
    pub is_code: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Evaluated {
    /// The result, parents first. It is flat, so that no decoder has to recurse.
    pub fields: Vec<Field>,
    /// If the file is a function, its parameters.
    pub parameters: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
pub struct Field {
    /// Empty for an item of a list.
    pub key: String,
    pub value: Value,
    pub at: Option<Spot>,
    /// The literals that it overrides, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overridden: Vec<(Value, Spot)>,
    /// The external variables that its definition reads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<(String, Spot)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traced: Option<Traced>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Null,
    Bool(bool),
    /// The bits of the float, which decimal text might not give back exactly.
    Number(u64),
    Text(String),
    /// With the number of children, which follow it.
    List(usize),
    Map(usize),
}

#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub reason: Reason,
    /// Innermost first.
    pub trace: Vec<(Spot, String)>,
}

#[derive(Serialize, Deserialize)]
pub enum Reason {
    Refused(usize),
    Syntax(String),
    Recursion,
    TooLarge(String),
    UndefinedVariable(String),
    MissingArgument(String),
    NoSuchField { name: String, similar: Vec<String> },
    Other(String),
}
