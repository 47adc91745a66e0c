//! What went wrong, and where.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{ROOT, ROOT_NAME};
use crate::trace::{Place, Problem};

/// A position in a file of the [`Tree`](crate::Tree), or in the Rust source that called a transform.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    file: PathBuf,
    line: Option<u32>,
    column: Option<u32>,
}

impl Location {
    pub(super) fn of(place: Place) -> Self {
        let path = place.file.path();
        Self {
            file: path.strip_prefix(ROOT).unwrap_or(path).into(),
            line: place.known_line(),
            column: place.known_column(),
        }
    }

    /// The file, from the top of the tree.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// Counted from 1. `None` where only the file is known.
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    /// Counted from 1, in characters.
    pub fn column(&self) -> Option<u32> {
        self.column
    }
}

/// `file:line:column`.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        [self.line, self.column].into_iter().flatten().try_for_each(|number| write!(f, ":{number}"))
    }
}

/// Why a render, a transform or a question failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    code: &'static str,
    message: String,
    location: Option<Location>,
    hints: Vec<String>,
}

impl Error {
    /// An error for a transform of your own to return. Its code is `transform`.
    pub fn new(message: impl Into<String>) -> Self {
        Self { code: "transform", message: message.into(), location: None, hints: Vec::new() }
    }

    pub(super) fn of(problem: Problem) -> Self {
        let from_top = |text: &String| text.replace(&format!("{ROOT_NAME}//"), "").replace(ROOT_NAME, ".");
        Self {
            code: problem.code.name(),
            message: from_top(&problem.message),
            location: problem.place.map(Location::of),
            hints: problem.hints.iter().map(from_top).collect(),
        }
    }

    /// The kind of fault, as `overlens check` names it, such as `file-missing`.
    pub fn code(&self) -> &str {
        self.code
    }

    /// The cause in plain words, without its location.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Where the fault is.
    pub fn location(&self) -> Option<&Location> {
        self.location.as_ref()
    }

    /// What might mend it.
    pub fn hints(&self) -> &[String] {
        &self.hints
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location.iter().try_for_each(|location| write!(f, "{location}: "))?;
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
