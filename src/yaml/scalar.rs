//! Scalars, and the value that kustomize prints for each.

use std::borrow::Cow;

use smol_str::SmolStr;

use super::dollars::Dollars;
use super::number;

/// The type that a scalar had when it was written. It can outlive the text that it was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// No type of its own: the text decides when it is printed.
    Unset,
    Str,
    Int,
    Float,
    Bool,
    Null,
    Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Single,
    Double,
    Literal,
    Folded,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scalar {
    pub text: SmolStr,
    pub tag: Tag,
    pub style: Style,
    /// For a block whose lines are those of its file, their indent; else 0.
    pub indent: u16,
    /// For a block whose lines were folded.
    pub dollars: Dollars,
    /// Whether kustomize may hold this very value in other fields too, so that new text for one is new text for all.
    pub shared: bool,
}

/// A scalar's value in the output.
#[derive(Clone, Debug, PartialEq)]
pub enum Typed<'a> {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str(Cow<'a, str>),
}

impl Tag {
    /// The type of unquoted text, by YAML 1.2 with the older spellings of numbers.
    pub fn of(text: &str) -> Self {
        match text.as_bytes().first() {
            None => Self::Null,
            Some(b'~' | b'n' | b'N') if matches!(text, "~" | "null" | "Null" | "NULL") => Self::Null,
            Some(b't' | b'T') if matches!(text, "true" | "True" | "TRUE") => Self::Bool,
            Some(b'f' | b'F') if matches!(text, "false" | "False" | "FALSE") => Self::Bool,
            Some(b'0'..=b'9' | b'+' | b'-' | b'.') => {
                if number::timestamp(text).is_some() {
                    Self::Timestamp
                } else if number::int(text).is_some() {
                    Self::Int
                } else if number::float(text).is_some() {
                    Self::Float
                } else {
                    Self::Str
                }
            }
            _ => Self::Str,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Unset | Self::Str => "a string",
            Self::Int => "an integer",
            Self::Float => "a number",
            Self::Bool => "a boolean",
            Self::Null => "null",
            Self::Timestamp => "a date",
        }
    }
}

/// The words that YAML 1.1, and so a kustomization file, reads as booleans, and YAML 1.2 as strings.
pub fn old_bool(text: &str) -> Option<bool> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

impl Scalar {
    pub fn new(text: impl Into<SmolStr>, tag: Tag, style: Style) -> Self {
        Self { text: text.into(), tag, style, indent: 0, dollars: Dollars::default(), shared: false }
    }

    pub fn string(text: impl Into<SmolStr>) -> Self {
        Self::new(text, Tag::Str, Style::Plain)
    }

    /// A string as kustomize adds one to an object. Its style decides what a later patch makes of the field.
    pub fn added(text: impl Into<SmolStr>) -> Self {
        let text = text.into();
        let style = if Self::is_quoted_when_set(&text) { Style::Double } else { Style::Plain };
        Self::new(text, Tag::Str, style)
    }

    /// Whether kustomize puts quotes on this text as it sets a field. A date gets none.
    pub fn is_quoted_when_set(text: &str) -> bool {
        !text.is_empty() && Self::needs_quotes(text) && Tag::of(text) != Tag::Timestamp
    }

    /// Unquoted text, typed by its look.
    pub fn plain(text: impl Into<SmolStr>) -> Self {
        let text = text.into();
        let tag = Tag::of(&text);
        Self::new(text, tag, Style::Plain)
    }

    /// Unquoted text inside brackets, where kustomize quotes a colon, and so leaves a time as it is written.
    pub fn in_brackets(text: impl Into<SmolStr>) -> Self {
        let plain = Self::plain(text);
        if plain.tag == Tag::Timestamp && plain.text.contains(':') {
            Self { style: Style::Single, ..plain }
        } else {
            plain
        }
    }

    pub fn from_typed(value: &Typed) -> Self {
        match value {
            Typed::Null => Self::plain("null"),
            Typed::Bool(value) => Self::plain(value.to_string()),
            Typed::Int(value) => Self::plain(value.to_string()),
            Typed::Float(value) => Self::plain(number::format_float(*value)),
            Typed::Str(text) => Self::string(text.as_ref()),
        }
    }

    /// The value, or `None` where the text no longer fits the type, or is a number that JSON cannot hold.
    pub fn try_typed(&self) -> Option<Typed<'_>> {
        let text = self.text.as_str();
        let string = || match self.style {
            Style::Folded => Typed::Str(refold(text)),
            _ => Typed::Str(text.into()),
        };
        if self.tag == Tag::Str {
            return Some(string());
        }
        let looks = Tag::of(text);
        // Quotes beat a type that agrees with the text. One that disagrees is spelled out, and then must fit.
        if (self.tag == Tag::Unset || self.tag == looks) && (self.style != Style::Plain || looks == Tag::Str) {
            return Some(string());
        }
        if ![Tag::Unset, looks].contains(&self.tag) && (self.tag, looks) != (Tag::Float, Tag::Int) {
            return None;
        }
        match looks {
            Tag::Null => Some(Typed::Null),
            Tag::Bool => Some(Typed::Bool(text.starts_with(['t', 'T']))),
            Tag::Timestamp => number::timestamp(text).map(|time| Typed::Str(time.into())),
            Tag::Int if self.tag != Tag::Float => number::int(text).map(Typed::Int),
            Tag::Int => number::int(text).map(|int| Typed::number(int as f64)),
            _ => number::float(text).filter(|float| float.is_finite()).map(Typed::number),
        }
    }

    /// The value. Text that does not fit its type counts as a string: [`super::check_printable`] reports it.
    pub fn typed(&self) -> Typed<'_> {
        self.try_typed().unwrap_or(Typed::Str(self.text.as_str().into()))
    }

    /// The value by YAML 1.1, in which kustomize reads its own settings and JSON patches.
    pub fn typed_as_setting(&self) -> Typed<'_> {
        match (self.tag, self.style, old_bool(&self.text)) {
            (Tag::Str, Style::Plain, Some(value)) => Typed::Bool(value),
            (Tag::Null, ..) => Typed::Null,
            (Tag::Str | Tag::Timestamp, ..) => Typed::Str(self.text.as_str().into()),
            _ => self.typed(),
        }
    }

    /// Such a float prints as 0, but keeps its sign in JSON.
    pub fn is_negative_zero(&self) -> bool {
        self.tag == Tag::Float && self.text.starts_with('-') && self.try_typed() == Some(Typed::Int(0))
    }

    pub fn same_value(&self, other: &Self) -> bool {
        self == other || self.typed() == other.typed()
    }

    /// Whether the text, unquoted, would be read as something other than a string by any YAML version.
    pub fn needs_quotes(text: &str) -> bool {
        Tag::of(text) != Tag::Str || old_bool(text).is_some()
    }
}

impl Typed<'_> {
    /// A float as it survives a trip through JSON, where whole numbers become integers.
    pub fn number(value: f64) -> Self {
        let whole = (value.fract() == 0.0 && value.abs() < 1e21).then(|| number::int(&value.to_string()));
        whole.flatten().map_or(Self::Float(value), Self::Int)
    }

    /// The value as bare text.
    pub fn to_text(&self) -> Cow<'_, str> {
        match self {
            Self::Null => "null".into(),
            Self::Bool(value) => if *value { "true" } else { "false" }.into(),
            Self::Int(value) => value.to_string().into(),
            Self::Float(value) => number::format_float(*value).into(),
            Self::Str(text) => text.as_ref().into(),
        }
    }
}

/// Kustomize writes a `>` block out and reads it back, and its writer judges every line break by the block's first
/// line. That adds a blank line before indented lines, or drops one between the others.
fn refold(text: &str) -> Cow<'_, str> {
    let indented = |line: &str| line.starts_with([' ', '\t']);
    let unblockable = text.ends_with(' ') || text.contains(" \n") || text.contains(|c| c > '\u{ffff}');
    if unblockable {
        return text.into();
    }
    let doubles_breaks = !indented(text.trim_start_matches('\n'));
    let mut result = String::with_capacity(text.len() + 8);
    let mut rest = text;
    while let Some(end) = rest.find('\n') {
        let (line, tail) = rest.split_at(end);
        let next = tail.trim_start_matches('\n');
        let mut breaks = tail.len() - next.len();
        if !line.is_empty() && !indented(line) {
            if next.is_empty() {
                breaks += usize::from(doubles_breaks && breaks > 1);
            } else {
                breaks = breaks + usize::from(doubles_breaks) - usize::from(!indented(next));
            }
        }
        result.push_str(line);
        if breaks == 0 {
            result.push(' ')
        } else {
            result.extend(std::iter::repeat_n('\n', breaks))
        }
        rest = next;
    }
    result.push_str(rest);
    result.into()
}
