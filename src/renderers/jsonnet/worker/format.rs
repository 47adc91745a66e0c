//! `TEXT % VALUES`. Numbers are taken apart with floating-point arithmetic, since go-jsonnet's rounding comes of that.

use std::sync::LazyLock;

use jrsonnet_evaluator::Val;
use jrsonnet_evaluator::error::Result;
use regex::Regex;

use super::exact::to_text;
use super::runtime_error;

/// A key, the flags, the width, the precision and the conversion.
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%(?:\(([^)]*)\))?([#0\- +]*)(\*|[0-9]*)(?:\.(\*|[0-9]*))?[hlL]?(?s:(.))?")
        .expect("the pattern is valid")
});

pub fn format(template: &str, values: Val) -> Result<String> {
    let mut unused = match &values {
        Val::Arr(items) => items.iter().collect::<Result<Vec<_>>>()?,
        Val::Obj(_) => Vec::new(),
        single => vec![single.clone()],
    }
    .into_iter();
    let mut text = String::new();
    let mut done = 0;
    for field in FIELD.captures_iter(template) {
        let part = |group: usize| field.get(group).map(|found| found.as_str());
        let mut next = || match (&values, part(1)) {
            (Val::Obj(object), Some(key)) => object.get_or_bail(key.into()),
            (Val::Obj(_), None) => Err(runtime_error("to format an object, name its fields, as in %(name)s")),
            _ => unused.next().ok_or_else(|| runtime_error("there are too few values to format")),
        };
        let mut size = |written: &str| match written {
            "*" => next()?.as_num().ok_or_else(|| runtime_error("a * in a format needs a number")),
            digits => Ok(digits.parse().unwrap_or(0.0)),
        };
        let flags = part(2).unwrap_or_default();
        let width = size(part(3).unwrap_or_default())? as usize;
        let precision = part(4).map(size).transpose()?.map(|digits| digits as usize);
        let printed = match part(5).ok_or_else(|| runtime_error("the format ends inside a % field"))? {
            "%" => "%".into(),
            "s" => to_text(&next()?)?,
            "c" => character(&next()?)?,
            conversion => {
                let number = next()?.as_num().ok_or_else(|| runtime_error(format!("%{conversion} needs a number")))?;
                let zero_padded = if flags.contains('0') && !flags.contains('-') { width } else { 0 };
                Numeral { flags, zero_padded }.print(number, conversion, precision)?
            }
        };
        let padding = " ".repeat(width.saturating_sub(printed.chars().count()));
        let whole = field.get_match();
        text += &template[done..whole.start()];
        text.extend(if flags.contains('-') { [printed, padding] } else { [padding, printed] });
        done = whole.end();
    }
    if unused.next().is_some() {
        return Err(runtime_error("there are too many values to format"));
    }
    Ok(text + &template[done..])
}

fn character(value: &Val) -> Result<String> {
    let text = match value {
        Val::Num(code) => char::from_u32(code.get() as u32).map(String::from),
        _ => value.as_str().filter(|text| text.chars().count() == 1).map(|text| text.to_string()),
    };
    text.ok_or_else(|| runtime_error("%c needs one character, or its code"))
}

#[derive(Clone, Copy)]
struct Numeral<'a> {
    flags: &'a str,
    /// The width up to which zeros go after the sign.
    zero_padded: usize,
}

impl Numeral<'_> {
    fn print(self, number: f64, conversion: &str, precision: Option<usize>) -> Result<String> {
        let is_alternate = self.flags.contains('#');
        let whole = |number: f64, radix: u32, prefix: &str| {
            let digits = digits(number.abs().floor(), radix, precision.unwrap_or(0));
            let has_prefix = is_alternate && !(prefix == "0" && digits.starts_with('0'));
            self.signed(number <= -1.0, if has_prefix { prefix } else { "" }, &digits)
        };
        let places = precision.unwrap_or(6);
        let significant = places.max(1);
        let exponent = if number == 0.0 { 0 } else { (number.abs().ln() / 10_f64.ln()).floor() as i32 };
        let text = match conversion {
            "d" | "i" | "u" => whole(number, 10, ""),
            "o" => whole(number, 8, "0"),
            "x" | "X" => whole(number.floor(), 16, "0x"),
            "f" | "F" => self.decimal(number, places, true)?,
            "e" | "E" => self.scientific(number, exponent, places, true)?,
            "g" | "G" if exponent < -4 || exponent >= significant as i32 => {
                self.scientific(number, exponent, significant - 1, is_alternate)?
            }
            "g" | "G" => self.decimal(number, significant - 1 - exponent.max(0) as usize, is_alternate)?,
            _ => return Err(runtime_error(format!("%{conversion} is not a conversion"))),
        };
        Ok(if conversion.contains(char::is_uppercase) { text.to_uppercase() } else { text })
    }

    fn signed(self, is_negative: bool, prefix: &str, digits: &str) -> String {
        let sign =
            if is_negative { "-" } else { ["+", " "].into_iter().find(|sign| self.flags.contains(sign)).unwrap_or("") };
        let zeros = "0".repeat(self.zero_padded.saturating_sub(sign.len() + prefix.len() + digits.len()));
        [sign, prefix, &zeros, digits].concat()
    }

    /// Leaves room for what follows.
    fn narrower(self, by: usize) -> Self {
        Self { zero_padded: self.zero_padded.saturating_sub(by), ..self }
    }

    fn decimal(self, number: f64, places: usize, keeps_zeros: bool) -> Result<String> {
        let scale = 10_f64.powi(i32::try_from(places).unwrap_or(i32::MAX));
        let scaled = number.abs() * scale + 0.5;
        if !scaled.is_finite() {
            return Err(runtime_error("this number has too many digits to format"));
        }
        let fraction = match places {
            0 => if self.flags.contains('#') { "." } else { "" }.to_owned(),
            _ => format!(".{}", digits(scaled.floor() % scale, 10, places)),
        };
        let whole = self.narrower(fraction.len()).signed(number < 0.0, "", &digits((scaled / scale).floor(), 10, 0));
        Ok(whole + if keeps_zeros { &fraction } else { fraction.trim_end_matches('0').trim_end_matches('.') })
    }

    fn scientific(self, number: f64, exponent: i32, places: usize, keeps_zeros: bool) -> Result<String> {
        let suffix = format!("e{exponent:+03}");
        Ok(self.narrower(suffix.len()).decimal(number / 10_f64.powi(exponent), places, keeps_zeros)? + &suffix)
    }
}

/// Of a whole number that is not negative, with zeros in front to make up the `fewest`.
fn digits(mut number: f64, radix: u32, fewest: usize) -> String {
    let mut backwards = Vec::new();
    while number >= 1.0 || backwards.len() < fewest.max(1) {
        backwards.extend(char::from_digit((number % f64::from(radix)) as u32, radix));
        number = (number / f64::from(radix)).floor();
    }
    backwards.into_iter().rev().collect()
}
