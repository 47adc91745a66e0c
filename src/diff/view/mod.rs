//! Changes as lines of text with roles, for the command line and the explorer to colour. Secrets are masked here.

mod causes;
mod columns;
mod field_list;
mod hunks;
mod whole;
mod words;

pub use causes::{edit_heading, edit_lines, some_of};
pub use columns::side_by_side;
pub use field_list::{brief, shown, text_changes};

use super::{Change, ObjectAt, ObjectChange, Origin, Risk, RiskCode};
use crate::objects::Id;
use crate::yaml::FieldPath;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    /// By edited line, across all targets. One object alone is shown as in `Fields`.
    #[default]
    Causes,
    Fields,
    Unified,
    SideBySide,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub view: View,
    pub reveal: bool,
    /// Gives even short values a `-` line and a `+` line, for where only whole lines can be coloured.
    pub stacked: bool,
    /// Whether to tell what applying the change would do.
    pub risks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    Muted,
    Object,
    /// A field path, whose end says most.
    Field,
    Added,
    Removed,
    Changed,
    Overridden,
    AddedWord,
    RemovedWord,
}

/// Text as it stands in the files: whoever prints it escapes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub text: String,
    pub role: Role,
}

#[derive(Clone, Debug, Default)]
pub struct Text {
    /// `Added` or `Removed` for a line that only one side has; for an object's heading, what became of it.
    pub sign: Option<Change>,
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
pub enum Body {
    Across(Text),
    /// The old side and the new.
    Split([Text; 2]),
}

#[derive(Clone, Debug)]
pub struct Line {
    /// In levels below the object's heading.
    pub depth: usize,
    pub body: Body,
    pub origin: Origin,
    /// Whether the origin is printed beside it. The other lines of a change only lead there.
    pub names_origin: bool,
    pub field: FieldPath,
    /// The object that holds the field, if not the one in the heading.
    pub holder: Option<Id>,
    pub starts_change: bool,
    /// Among the lines of an edit, the object that it leads to.
    pub subject: Option<ObjectAt>,
}

impl Change {
    pub fn sign(self) -> char {
        match self {
            Self::Added => '+',
            Self::Removed => '-',
            Self::Changed => '~',
            Self::Recreated => '±',
            Self::Overridden => '=',
        }
    }

    pub fn role(self) -> Role {
        match self {
            Self::Added => Role::Added,
            Self::Removed => Role::Removed,
            Self::Changed | Self::Recreated => Role::Changed,
            Self::Overridden => Role::Overridden,
        }
    }
}

impl Piece {
    pub fn new(text: impl Into<String>, role: Role) -> Self {
        Self { text: text.into(), role }
    }
}

impl Text {
    fn of(text: impl Into<String>, role: Role) -> Self {
        Self::default().with(text, role)
    }

    fn signed(sign: Change, text: &str) -> Self {
        Self { sign: Some(sign), ..Self::of(text, sign.role()) }
    }

    fn with(mut self, text: impl Into<String>, role: Role) -> Self {
        self.pieces.push(Piece::new(text, role));
        self
    }

    /// Its sign and a space, or two spaces.
    pub fn margin(&self) -> Piece {
        self.sign.map_or(Piece::new("  ", Role::Plain), |sign| Piece::new(format!("{} ", sign.sign()), sign.role()))
    }
}

impl Line {
    fn new(depth: usize, text: Text, field: &FieldPath, origin: Origin) -> Self {
        let body = Body::Across(text);
        let field = field.clone();
        Self { depth, body, origin, names_origin: false, field, holder: None, starts_change: false, subject: None }
    }

    fn naming_origin(self) -> Self {
        Self { names_origin: true, ..self }
    }

    fn starting_change(self) -> Self {
        Self { starts_change: true, ..self }
    }

    /// What to print before the place of its origin.
    pub fn origin_prefix(&self) -> &'static str {
        if self.origin.now.is_none() { "was " } else { "" }
    }
}

/// The line that names an object.
pub fn heading(change: &ObjectChange) -> Line {
    let mut text = Text { sign: Some(change.change), ..Text::of(change.object.id().to_string(), Role::Object) };
    if change.change == Change::Overridden {
        text = text.with("  overridden", Role::Overridden);
    }
    if let Some(old) = change.before.as_ref().filter(|_| change.change == Change::Recreated) {
        text = text.with(format!("  is created, and {} is deleted", old.id()), Role::Removed);
    }
    let is_whole = change.before.is_none();
    Line { names_origin: is_whole, starts_change: is_whole, ..Line::new(0, text, &FieldPath::default(), change.origin) }
}

/// The lines under an object's heading.
pub fn lines(change: &ObjectChange, options: Options) -> Vec<Line> {
    let mut lines = match options.view {
        View::Causes | View::Fields => field_list::changes(change, options),
        View::Unified | View::SideBySide => whole::changes(change, options),
    };
    lines.extend(field_list::overridden(change, options));
    lines.extend(field_list::followers(change));
    lines.extend(change.risks.iter().filter(|_| options.risks).map(|risk| risk_line(change, risk)));
    lines
}

fn risk_line(change: &ObjectChange, risk: &Risk) -> Line {
    let role = if risk.code == RiskCode::RestartsPods { Role::Changed } else { Role::Removed };
    let text = Text::of(format!("! {}", risk.code.name()), role).with(format!("  {}", risk.message), Role::Plain);
    let holder = Some(risk.object.id().clone()).filter(|id| id != change.object.id());
    Line { holder, ..Line::new(0, text, &risk.field.clone().unwrap_or_default(), risk.origin) }
}
