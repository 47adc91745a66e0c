//! Go's `fmt`: how values print, and `printf`.

use super::text::{Part, Piece, bytes_of, stray_byte};
use super::{Data, GoValue, Run, TracedText};
use crate::trace::Result;
use crate::yaml::Typed;

/// Go refuses a width or precision over this.
const WIDEST: usize = 1_000_000;

/// One `%` directive.
#[derive(Clone, Copy, Default)]
struct Directive {
    verb: char,
    plus: bool,
    minus: bool,
    sharp: bool,
    space: bool,
    zero: bool,
    width: usize,
    precision: Option<usize>,
}

/// The arguments of `printf`, as its directives take them.
struct Supply<'a> {
    values: &'a [GoValue],
    next: usize,
    is_reordered: bool,
    has_bad_index: bool,
}

impl Run<'_> {
    /// Adds a value as `%v` prints it.
    pub(super) fn write_value(&mut self, value: &GoValue, out: &mut TracedText) -> Result<()> {
        self.write_as(value, Directive { verb: 'v', ..Directive::default() }, true, out)
    }

    /// A value as a string: Sprig's `toString`.
    pub fn stringify(&mut self, value: &GoValue) -> Result<GoValue> {
        self.touch(value.origin);
        match &value.data {
            Data::Str(_) | Data::Text(_) => return Ok(value.clone()),
            Data::Struct(own) if own.bytes().is_some() => {
                if let Some(text) = own.member(self, "", &[]) {
                    return text;
                }
            }
            _ => {}
        }
        let mut out = TracedText::default();
        self.write_value(value, &mut out)?;
        Ok(out.into())
    }

    fn write_as(&mut self, value: &GoValue, directive: Directive, is_top: bool, out: &mut TracedText) -> Result<()> {
        self.touch(value.origin);
        Self::check_length(out.len())?;
        let is_syntax = directive.verb == 'v' && directive.sharp;
        let (open, between, close) = if is_syntax { ("{", ", ", "}") } else { ("[", " ", "]") };
        match &value.data {
            _ if directive.verb == 'T' => out.push_from(&directive.padded(value.type_name().into()), value.origin),
            Data::Str(_) | Data::Text(_) if directive.keeps_text() => out.append(value),
            Data::List(list, go_type) => {
                out.push(&[if is_syntax { go_type.name } else { "" }, open].concat(), opening(value));
                for (index, item) in list.0.iter().enumerate() {
                    out.pad(if index > 0 { between } else { "" });
                    self.descend(|run| run.write_as(item, directive, false, out))?;
                }
                out.pad(close);
            }
            Data::Map(map, go_type) => {
                out.push(&[if is_syntax { go_type.name } else { "map" }, open].concat(), opening(value));
                for (index, (key, child)) in map.entries().iter().enumerate() {
                    out.pad(if index > 0 { between } else { "" });
                    out.pad(&directive.scalar(&key.as_str().into()));
                    out.pad(":");
                    self.descend(|run| run.write_as(child, directive, false, out))?;
                }
                out.pad(close);
            }
            Data::Absent | Data::Nil if !is_top => {
                out.push_from(if is_syntax { "interface {}(nil)" } else { "<nil>" }, value.origin);
            }
            _ => {
                let origin = self.origin_of(value);
                out.push_from(&directive.scalar(value), origin);
            }
        }
        Ok(())
    }

    pub(super) fn printf(&mut self, format: &GoValue, values: &[GoValue]) -> Result<TracedText> {
        let mut out = TracedText::default();
        let mut supply = Supply { values, next: 0, is_reordered: false, has_bad_index: false };
        let whole = format.str();
        let mut rest = whole;
        while !rest.is_empty() {
            let start = whole.len() - rest.len();
            let length = rest.find('%').unwrap_or(rest.len());
            if length > 0 {
                out.append_part(format, start..start + length);
            }
            let Some(after) = rest.get(length + 1..) else { break };
            rest = after;
            let Some(directive) = supply.directive(&mut rest, &mut out) else {
                out.pad("%!(NOVERB)");
                break;
            };
            match values.get(supply.next) {
                _ if directive.verb == '%' => out.append_part(format, start + length..start + length + 1),
                _ if supply.has_bad_index => out.pad(&format!("%!{}(BADINDEX)", directive.verb)),
                None => out.pad(&format!("%!{}(MISSING)", directive.verb)),
                Some(value) => {
                    supply.next += 1;
                    self.write_as(value, directive, true, &mut out)?;
                }
            }
        }
        if !supply.is_reordered && supply.next < values.len() {
            for (index, value) in values[supply.next..].iter().enumerate() {
                out.pad(if index == 0 { "%!(EXTRA " } else { ", " });
                if !value.is_nil() {
                    out.pad(&format!("{}=", value.type_name()));
                }
                self.write_value(value, &mut out)?;
            }
            out.pad(")");
        }
        Ok(out)
    }
}

/// The piece that opens a map or list. An empty one has no children to speak for it.
pub(super) fn opening(value: &GoValue) -> Piece {
    Piece::of(value.origin, if value.is_true() { Part::Key } else { Part::Whole })
}

impl Supply<'_> {
    /// Reads what follows a `%`. `None` if the text ends first.
    fn directive(&mut self, rest: &mut &str, out: &mut TracedText) -> Option<Directive> {
        self.has_bad_index = false;
        let (flags, after) = rest.split_at(rest.find(|c| !"+-# 0".contains(c)).unwrap_or(rest.len()));
        *rest = after;
        let mut directive = Directive {
            plus: flags.contains('+'),
            minus: flags.contains('-'),
            sharp: flags.contains('#'),
            space: flags.contains(' '),
            zero: flags.contains('0'),
            ..Directive::default()
        };
        let width = self.number(rest, "%!(BADWIDTH)", out).unwrap_or(0);
        directive.minus |= width < 0;
        directive.width = width.unsigned_abs() as usize;
        if let Some(after) = rest.strip_prefix('.').filter(|after| !after.is_empty()) {
            *rest = after;
            directive.precision = self.number(rest, "%!(BADPREC)", out).and_then(|number| number.try_into().ok());
        }
        self.index(rest);
        directive.verb = rest.chars().next()?;
        *rest = &rest[directive.verb.len_utf8()..];
        Some(directive)
    }

    /// A width or precision: digits, or a `*` that takes an argument.
    fn number(&mut self, rest: &mut &str, complaint: &str, out: &mut TracedText) -> Option<i64> {
        self.index(rest);
        if let Some(after) = rest.strip_prefix('*') {
            *rest = after;
            let taken = self.values.get(self.next).map(|value| &value.data);
            self.next += usize::from(taken.is_some());
            if let Some(Data::Int(number, _)) = taken
                && number.unsigned_abs() as usize <= WIDEST
            {
                return Some(*number);
            }
            out.pad(complaint);
            return None;
        }
        let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let number =
            if digits.is_empty() { Some(0) } else { digits.parse().ok().filter(|n| *n as usize <= WIDEST * 10) };
        *rest = if number.is_some() { after } else { "" };
        number
    }

    fn index(&mut self, rest: &mut &str) {
        let Some(inside) = rest.strip_prefix('[') else { return };
        self.is_reordered = true;
        let (digits, after) = inside.split_once(']').unwrap_or(("", inside));
        *rest = after;
        match digits.parse::<usize>() {
            Ok(number) if (1..=self.values.len()).contains(&number) => self.next = number - 1,
            _ => self.has_bad_index = true,
        }
    }
}

impl Directive {
    fn keeps_text(self) -> bool {
        (self.verb == 's' || (self.verb == 'v' && !self.sharp)) && self.width == 0 && self.precision.is_none()
    }

    fn scalar(self, value: &GoValue) -> String {
        let formatted = match &value.data {
            Data::Absent | Data::Nil if self.verb == 'v' => Some(self.padded("<nil>".into())),
            Data::Absent | Data::Nil => return format!("%!{}(<nil>)", self.verb),
            Data::Bool(value) => matches!(self.verb, 't' | 'v').then(|| self.padded(value.to_string())),
            Data::Int(value, _) => self.integer(*value),
            Data::Float(value) => self.float(*value),
            Data::Struct(own) => match own.bytes() {
                Some(bytes) if !matches!(self.verb, 'v' | 'd') => self.string(&super::text_of_bytes(bytes)),
                _ => Self { verb: if self.verb == 'd' { 's' } else { self.verb }, ..self }.string(&own.text()),
            },
            _ => self.string(value.str()),
        };
        formatted.unwrap_or_else(|| {
            let plain = Self { verb: 'v', sharp: false, ..self }.scalar(value);
            format!("%!{}({}={plain})", self.verb, value.type_name())
        })
    }

    fn padded(self, text: String) -> String {
        let lacking = self.width.saturating_sub(if self.width == 0 { 0 } else { text.chars().count() });
        match lacking {
            0 => text,
            _ if self.minus => text + &" ".repeat(lacking),
            _ => if self.zero { "0" } else { " " }.repeat(lacking) + &text,
        }
    }

    /// Zeros go between the sign and the digits.
    fn signed(self, is_negative: bool, digits: &str) -> String {
        let sign = match is_negative {
            true => "-",
            false if self.plus && self.verb != 'v' => "+",
            false if self.space => " ",
            false => "",
        };
        let zeros = if self.zero && !self.minus { self.width.saturating_sub(sign.len() + digits.len()) } else { 0 };
        self.padded([sign, &"0".repeat(zeros), digits].concat())
    }

    fn integer(self, value: i64) -> Option<String> {
        let size = value.unsigned_abs();
        let character = || u32::try_from(value).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER);
        let (prefix, digits) = match self.verb {
            'd' | 'v' => ("", size.to_string()),
            'b' => ("0b", format!("{size:b}")),
            'o' => (if size == 0 { "" } else { "0" }, format!("{size:o}")),
            'O' => ("0o", format!("{size:o}")),
            'x' => ("0x", format!("{size:x}")),
            'X' => ("0X", format!("{size:X}")),
            'c' => return Some(self.padded(character().into())),
            'q' => return Some(self.padded(quoted(&character().to_string(), '\'', self.plus))),
            'U' => return Some(Self { zero: false, ..self }.padded(format!("U+{value:04X}"))),
            _ => return None,
        };
        let digits = if self.precision == Some(0) && size == 0 { "" } else { &digits };
        let sign = usize::from(value < 0 || self.plus || self.space);
        let filled = if self.zero && !self.minus { self.width.saturating_sub(sign) } else { 0 };
        let zeros = "0".repeat(self.precision.unwrap_or(filled).saturating_sub(digits.len()));
        let prefix = if self.sharp || self.verb == 'O' { prefix } else { "" };
        Some(Self { zero: false, ..self }.signed(value < 0, &[prefix, &zeros, digits].concat()))
    }

    fn float(self, value: f64) -> Option<String> {
        let size = value.abs();
        // Rust's formatter takes no larger one, and a float has no more digits.
        let precision = self.precision.map(|precision| precision.min(u16::MAX.into()));
        let digits = match self.verb {
            'v' | 'g' | 'G' | 'e' | 'E' | 'f' | 'F' if !value.is_finite() => {
                return Some(Self { zero: false, ..self }.padded(float_text(value)));
            }
            'f' | 'F' => format!("{size:.*}", precision.unwrap_or(6)),
            'e' | 'E' => scientific(size, precision.unwrap_or(6)),
            'v' | 'g' | 'G' => {
                precision.map_or_else(|| float_text(size), |precision| significant(size, precision.max(1)))
            }
            _ => return None,
        };
        let digits = if matches!(self.verb, 'E' | 'G') { digits.to_uppercase() } else { digits };
        Some(self.signed(value.is_sign_negative(), &digits))
    }

    fn string(self, text: &str) -> Option<String> {
        let cut = self
            .precision
            .and_then(|precision| text.char_indices().nth(precision))
            .map_or(text, |(end, _)| &text[..end]);
        Some(self.padded(match self.verb {
            'q' if self.sharp && !cut.contains(|c: char| c == '`' || (c.is_control() && c != '\t')) => {
                format!("`{cut}`")
            }
            'q' => quoted(cut, '"', self.plus),
            'v' if self.sharp => quoted(cut, '"', false),
            's' | 'v' => cut.into(),
            'x' | 'X' => {
                let bytes = bytes_of(text);
                let pairs = bytes.iter().take(self.precision.unwrap_or(usize::MAX)).map(|byte| format!("{byte:02x}"));
                let hex = pairs.collect::<Vec<_>>().join(if self.space { " " } else { "" });
                let hex = if self.sharp && !hex.is_empty() { format!("0x{}", hex.replace(' ', " 0x")) } else { hex };
                if self.verb == 'X' { hex.to_uppercase() } else { hex }
            }
            _ => return None,
        }))
    }
}

/// As `%v` prints a float: the shortest digits, with an exponent from a million up.
pub(super) fn float_text(value: f64) -> String {
    match value {
        f64::INFINITY => "+Inf".into(),
        f64::NEG_INFINITY => "-Inf".into(),
        _ => Typed::Float(value).to_text().into_owned(),
    }
}

fn scientific(size: f64, precision: usize) -> String {
    let text = format!("{size:.precision$e}");
    let (digits, power) = text.split_once('e').unwrap_or_default();
    format!("{digits}e{:+03}", power.parse::<i32>().unwrap_or(0))
}

fn significant(size: f64, precision: usize) -> String {
    let trimmed = |digits: &str| {
        if digits.contains('.') {
            digits.trim_end_matches('0').trim_end_matches('.').to_owned()
        } else {
            digits.to_owned()
        }
    };
    let text = scientific(size, precision - 1);
    let (digits, power) = text.split_once('e').unwrap_or_default();
    match power.parse::<i64>().unwrap_or(0) {
        exponent if exponent < -4 || exponent >= precision as i64 => format!("{}e{power}", trimmed(digits)),
        exponent => trimmed(&format!("{size:.*}", ((precision as i64 - 1 - exponent) as usize).min(u16::MAX.into()))),
    }
}

/// Whether Go prints a character as it is inside quotes.
pub(super) fn is_printable(c: char) -> bool {
    // Rust's own escaping leaves the same characters alone, once they follow a letter.
    matches!(c, ' '..='~') || (!c.is_ascii() && format!("a{c}").escape_debug().nth(1) == Some(c))
}

/// TracedText in quotes, with Go's escapes.
pub(super) fn quoted(text: &str, quote: char, ascii_only: bool) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push(quote);
    for c in text.chars() {
        match c {
            _ if c == quote || c == '\\' => out.extend(['\\', c]),
            _ if is_printable(c) && (c.is_ascii() || !ascii_only) => out.push(c),
            '\u{7}'..='\r' => out.extend(['\\', char::from(b"abtnvfr"[c as usize - 7])]),
            ..='\u{7f}' => out.push_str(&format!("\\x{:02x}", c as u32)),
            ..='\u{ffff}' => out.push_str(&format!("\\u{:04x}", c as u32)),
            _ => out.push_str(
                &stray_byte(c).map_or_else(|| format!("\\U{:08x}", c as u32), |byte| format!("\\x{byte:02x}")),
            ),
        }
    }
    out.push(quote);
    out
}
