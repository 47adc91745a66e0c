//! A position in a file.

use std::fmt;

use super::FileId;
use super::file_id::Embedding;

/// A line and column, both counted from 1 and from the top of the file. Line 0 means the file as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
}

impl Place {
    pub fn new(file: FileId, line: u32, column: u32) -> Self {
        let Some(Embedding { host, indent, .. }) = file.embedding() else { return Self { file, line, column } };
        match indent.filter(|_| line > 0) {
            Some(indent) => Self { line: host.line + line, column: column + indent, ..host },
            None => host,
        }
    }

    /// For when the file is known and the line is not: a guessed line is worse than none.
    pub fn whole_file(file: FileId) -> Self {
        Self::new(file, 0, 0)
    }

    pub fn known_line(self) -> Option<u32> {
        (self.line > 0).then_some(self.line)
    }

    pub fn known_column(self) -> Option<u32> {
        (self.column > 0).then_some(self.column)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file)?;
        [self.known_line(), self.known_column()].into_iter().flatten().try_for_each(|n| write!(f, ":{n}"))
    }
}
