//! The constants of a template, which are spelled as in Go.

use super::syntax::Operand;
use super::text::text_of_bytes;

/// The length of the quoted text at the start of `text`, with its quotes.
pub(super) fn quoted_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let quote = bytes[0];
    if quote == b'`' {
        return memchr::memchr(quote, &bytes[1..]).map(|length| length + 2);
    }
    let mut at = 1;
    loop {
        match *bytes.get(at)? {
            byte if byte == quote => return Some(at + 1),
            b'\\' => at += 2,
            b'\n' => return None,
            _ => at += 1,
        }
    }
}

/// What stands between the quotes, with its escapes read.
pub(super) fn unquote(quoted: &str) -> Option<String> {
    let mut rest = &quoted[1..quoted.len() - 1];
    if quoted.starts_with('`') {
        return Some(rest.replace('\r', ""));
    }
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        let digits = |range, radix| u32::from_str_radix(after.get(range)?, radix).ok();
        let letter = *after.as_bytes().first()?;
        let length = match letter {
            b'x' | b'0'..=b'7' => {
                let code = if letter == b'x' { digits(1..3, 16) } else { digits(0..3, 8) };
                bytes.push(u8::try_from(code?).ok()?);
                3
            }
            b'u' | b'U' => {
                let length = if letter == b'u' { 5 } else { 9 };
                bytes.extend(char::from_u32(digits(1..length, 16)?)?.to_string().bytes());
                length
            }
            _ if letter == b'\\' || letter == quoted.as_bytes()[0] => {
                bytes.push(letter);
                1
            }
            _ => {
                bytes.push(b"\x07\x08\x0c\n\r\t\x0b"[b"abfnrtv".iter().position(|known| *known == letter)?]);
                1
            }
        };
        rest = &after[length..];
    }
    bytes.extend(rest.bytes());
    Some(text_of_bytes(&bytes).into_owned())
}

pub(super) fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_hex = text.trim_start_matches(['+', '-']).get(..2).is_some_and(|start| start.eq_ignore_ascii_case("0x"));
    let continues = |at: usize| match bytes[at] {
        b'+' | b'-' => bytes[at - 1].eq_ignore_ascii_case(if is_hex { &b'p' } else { &b'e' }),
        byte => byte.is_ascii_alphanumeric() || byte == b'.' || byte == b'_',
    };
    (1..bytes.len()).find(|at| !continues(*at)).unwrap_or(bytes.len())
}

pub(super) fn number(text: &str) -> Option<Operand> {
    if let Some(int) = integer(text) {
        return Some(Operand::Int(int));
    }
    if let Some(float) = hexadecimal_float(text) {
        return Some(Operand::Float(float));
    }
    let is_float = text.contains(['.', 'e', 'E']) && !text.contains(['n', 'N']);
    let float: f64 = text.replace('_', "").parse().ok()?;
    (is_float && float.is_finite()).then_some(Operand::Float(float))
}

/// Such as `0x1.8p20`, whose exponent is a power of two.
fn hexadecimal_float(text: &str) -> Option<f64> {
    let plain = text.replace('_', "").to_ascii_lowercase();
    let (digits, power) = plain.trim_start_matches(['+', '-']).strip_prefix("0x")?.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let size = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()? as f64;
    let float = size * 2f64.powi(power.parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32));
    float.is_finite().then_some(if text.starts_with('-') { -float } else { float })
}

/// An integer in any of Go's bases. A leading zero means octal.
pub(super) fn integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    if unsigned.starts_with('_') || digits.ends_with('_') || digits.contains("__") || digits.contains(['+', '-']) {
        return None;
    }
    let size = i128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    i64::try_from(if text.starts_with('-') { -size } else { size }).ok()
}
