//! Errors and warnings, as data. Inner code says what went wrong; its callers add where.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

use super::{Code, Place};

pub type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// Something that only the user can grant, after which the render may succeed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    /// A yes to this exact command.
    Consent(String),
    /// A download of this source, named without credentials.
    Fetch(String),
    /// Settings that give this, since only a cluster or a service knows it.
    Settings(String),
}

/// Boxed, so that a `Result` stays small on the paths where nothing fails.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Details {
    pub severity: Severity,
    pub code: Code,
    /// One cause in plain words. It never quotes a value that may be a secret.
    pub message: String,
    pub place: Option<Place>,
    pub hints: Vec<String>,
    /// Other places that take part, each with its role.
    pub related: Vec<(Place, String)>,
    /// The entries through which the place was reached, innermost first.
    pub included_from: Vec<Place>,
    pub need: Option<Need>,
    /// Whatever it does to `build`, `check` reports it as a warning.
    pub is_advisory: bool,
    /// The path that was not found.
    pub missing: Option<PathBuf>,
}

impl Problem {
    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            severity: Severity::Error,
            code,
            message: message.into(),
            place: None,
            hints: Vec::new(),
            related: Vec::new(),
            included_from: Vec::new(),
            need: None,
            is_advisory: false,
            missing: None,
        }))
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        let mut problem = Self::error(code, message);
        problem.severity = Severity::Warning;
        problem
    }

    /// Sets the place, unless inner code already knew a better one.
    pub fn at(mut self, place: impl Into<Option<Place>>) -> Self {
        self.place = self.place.or(place.into());
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    pub fn hints(mut self, hints: impl IntoIterator<Item = String>) -> Self {
        self.hints.extend(hints);
        self
    }

    pub fn related(mut self, place: impl Into<Option<Place>>, role: impl Into<String>) -> Self {
        self.related.extend(place.into().map(|place| (place, role.into())));
        self
    }

    /// Adds a link to the chain of includes. A problem with no place yet takes this one instead.
    pub fn through(mut self, entry: impl Into<Option<Place>>) -> Self {
        match (self.place, entry.into()) {
            (None, entry) => self.place = entry,
            (Some(own), Some(entry)) if own != entry && !self.has_link_on(entry) => self.included_from.push(entry),
            _ => {}
        }
        self
    }

    fn has_link_on(&self, place: Place) -> bool {
        self.included_from.iter().any(|link| (link.file, link.line) == (place.file, place.line))
    }

    pub fn advisory(mut self) -> Self {
        self.is_advisory = true;
        self
    }

    pub fn lacking(mut self, path: &Path) -> Self {
        self.missing = Some(path.to_owned());
        self
    }

    pub fn needing(mut self, need: Need) -> Self {
        self.need = Some(need);
        self
    }
}

impl Deref for Problem {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for Problem {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = self.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

/// Adds places to the error of a `Result`.
pub trait OrAt {
    /// See [`Problem::at`].
    fn or_at(self, place: impl Into<Option<Place>>) -> Self;
    /// See [`Problem::through`].
    fn through(self, entry: impl Into<Option<Place>>) -> Self;
}

impl<T> OrAt for Result<T> {
    fn or_at(self, place: impl Into<Option<Place>>) -> Self {
        self.map_err(|problem| problem.at(place))
    }

    fn through(self, entry: impl Into<Option<Place>>) -> Self {
        self.map_err(|problem| problem.through(entry))
    }
}
