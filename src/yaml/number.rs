//! Numbers and dates as kustomize reads and prints them.

use std::borrow::Cow;

/// An integer in any base, that fits 64 bits signed or unsigned. A leading zero means octal.
pub fn int(text: &str) -> Option<i128> {
    let text = without_underscores(text)?;
    let (sign, digits) = split_sign(&text);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'o' | b'O', ..] => (8, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, &digits[1..]),
        _ => (10, digits),
    };
    if digits.starts_with('+') {
        return None;
    }
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let value = if sign == "-" { -size } else { size };
    (sign.is_empty() || i64::try_from(value).is_ok()).then_some(value)
}

pub fn float(text: &str) -> Option<f64> {
    match split_sign(text) {
        ("-", ".inf" | ".Inf" | ".INF") => return Some(f64::NEG_INFINITY),
        (_, ".inf" | ".Inf" | ".INF") => return Some(f64::INFINITY),
        ("", ".nan" | ".NaN" | ".NAN") => return Some(f64::NAN),
        _ => {}
    }
    if !text.bytes().all(|byte| byte.is_ascii_digit() || b"+-._eE".contains(&byte)) {
        return None;
    }
    let lone_underscore = |(at, _): (usize, &str)| {
        !text[..at].ends_with(|c: char| c.is_ascii_digit()) || !text[at + 1..].starts_with(|c: char| c.is_ascii_digit())
    };
    if text.starts_with('.') && text.match_indices('_').any(lone_underscore) {
        return None;
    }
    without_underscores(text)?.parse().ok().filter(|value: &f64| value.is_finite())
}

fn without_underscores(text: &str) -> Option<Cow<'_, str>> {
    match text.find('_') {
        None => Some(text.into()),
        Some(0) => None,
        Some(_) => Some(text.replace('_', "").into()),
    }
}

fn split_sign(text: &str) -> (&str, &str) {
    text.split_at(usize::from(text.starts_with(['+', '-'])))
}

/// The shortest digits, with an exponent below 0.0001 and from a million up.
pub fn format_float(value: f64) -> String {
    with_exponent_outside(value, -4..6, 2)
}

/// The same in JSON, where the range without an exponent is wider.
pub fn format_json_float(value: f64) -> String {
    with_exponent_outside(value, -6..21, 1)
}

fn with_exponent_outside(value: f64, plain: std::ops::Range<i32>, width: usize) -> String {
    let scientific = format!("{value:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) if !plain.contains(&power) => {
            format!("{digits}e{}{:0width$}", if power < 0 { '-' } else { '+' }, power.abs())
        }
        _ => value.to_string(),
    }
}

/// `1:30` and the like, which YAML 1.1 readers may take for a number in base 60.
pub fn is_sexagesimal(text: &str) -> bool {
    let (_, text) = split_sign(text);
    if !text.starts_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let Some((first, rest)) = whole.split_once(':') else { return false };
    let under_sixty = |part: &str| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    digits(first) && digits(fraction) && rest.split(':').all(under_sixty)
}

/// A date or a date and time, in RFC 3339 form.
pub fn timestamp(text: &str) -> Option<String> {
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let mut rest = Cursor(text);
    let year = rest.number(4, 4)?;
    let month = rest.after('-')?.number(1, 2)?;
    let day = rest.after('-')?.number(1, 2)?;
    let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days = match month {
        2 => 28 + u32::from(leap),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => return None,
    };
    if !(1..=days).contains(&day) {
        return None;
    }
    let time = if rest.0.is_empty() { "00:00:00Z".to_owned() } else { time_of_day(rest)? };
    Some(format!("{year:04}-{month:02}-{day:02}T{time}"))
}

fn time_of_day(Cursor(text): Cursor) -> Option<String> {
    let zoned = text.starts_with(['T', 't']);
    let mut rest = Cursor(if zoned { &text[1..] } else { text.strip_prefix(' ')?.trim_start_matches(' ') });
    let hour = rest.number(1, 2).filter(|hour| *hour < 24)?;
    let minute = rest.after(':')?.number(1, 2).filter(|minute| *minute < 60)?;
    let second = rest.after(':')?.number(1, 2).filter(|second| *second < 60)?;
    let mut fraction = "";
    if let Some(tail) = rest.0.strip_prefix(['.', ',']) {
        rest.0 = tail.trim_start_matches(|c: char| c.is_ascii_digit());
        let length = Some(tail.len() - rest.0.len()).filter(|length| *length > 0)?;
        fraction = tail[..length.min(9)].trim_end_matches('0');
    }
    let zone = match (zoned, rest.0) {
        (false, "") | (true, "Z" | "+00:00" | "-00:00") => "Z",
        (true, zone) if zone.len() == 6 && zone.starts_with(['+', '-']) => {
            let mut offset = Cursor(&zone[1..]);
            offset.number(2, 2).filter(|hours| *hours < 24)?;
            offset.after(':')?.number(2, 2).filter(|minutes| *minutes < 60)?;
            zone
        }
        _ => return None,
    };
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!("{hour:02}:{minute:02}:{second:02}{point}{fraction}{zone}"))
}

struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    fn after(&mut self, separator: char) -> Option<&mut Self> {
        self.0 = self.0.strip_prefix(separator)?;
        Some(self)
    }

    fn number(&mut self, fewest: usize, most: usize) -> Option<u32> {
        let length = self.0.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.0.split_at(length);
        self.0 = rest;
        digits.parse().ok().filter(|_| length >= fewest)
    }
}
