//! Functions on strings. Those that cut, join or indent keep the origin of each byte.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig, STANDARD};

use super::{Function, fail};
use crate::template::format::quoted;
use crate::template::text::{Part, Piece, bytes_of, slice, slice_of};
use crate::template::{Data, GoType, GoValue, Run, TracedText};
use crate::trace::Result;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("hello", "", |_, _| Ok("Hello!".into())),
    Function::new("toString", "a", |run, args| run.stringify(&args[0])),
    Function::new("toStrings", "a", |run, args| Ok(GoValue::strings(texts_of(run, &args[0])?).with_origin(run.here()))),
    Function::new("trim", "s", |_, args| Ok(slice_of(&args[0], args[0].str().trim()))),
    Function::new("trimAll trimall", "ss", |_, args| {
        Ok(slice_of(&args[1], args[1].str().trim_matches(|c| args[0].str().contains(c))))
    }),
    Function::new("trimPrefix", "ss", |_, args| {
        Ok(slice_of(&args[1], args[1].str().strip_prefix(args[0].str()).unwrap_or(args[1].str())))
    }),
    Function::new("trimSuffix", "ss", |_, args| {
        Ok(slice_of(&args[1], args[1].str().strip_suffix(args[0].str()).unwrap_or(args[1].str())))
    }),
    Function::new("trunc", "is", |_, args| {
        let length = args[1].str().len();
        let kept = length.min(args[0].as_int().unsigned_abs() as usize);
        Ok(slice(&args[1], if args[0].as_int() < 0 { length - kept..length } else { 0..kept }))
    }),
    Function::new("substr", "iis", substring),
    Function::new("upper", "s", |_, args| Ok(args[0].str().chars().map(upper).collect::<String>().into())),
    Function::new("lower", "s", |_, args| Ok(args[0].str().chars().map(lower).collect::<String>().into())),
    Function::new("contains", "ss", |_, args| Ok(args[1].str().contains(args[0].str()).into())),
    Function::new("hasPrefix", "ss", |_, args| Ok(args[1].str().starts_with(args[0].str()).into())),
    Function::new("hasSuffix", "ss", |_, args| Ok(args[1].str().ends_with(args[0].str()).into())),
    Function::new("repeat", "is", |run, args| {
        let count = count_of(&args[0])?;
        run.spend_bytes(count.saturating_mul(args[1].str().len()))?;
        Ok(args[1].str().repeat(count).into())
    }),
    Function::new("quote", "a*", |run, args| spaced(run, args, double_quote)),
    Function::new("squote", "a*", |run, args| {
        spaced(run, args, |run, value, out| {
            out.pad("'");
            run.write_value(value, out).map(|()| out.pad("'"))
        })
    }),
    Function::new("cat", "a*", |run, args| spaced(run, args, |run, value, out| run.write_value(value, out))),
    Function::new("indent", "is", |_, args| indent("", &args[0], &args[1])),
    Function::new("nindent", "is", |_, args| indent("\n", &args[0], &args[1])),
    Function::new("replace", "sss", |run, args| {
        let matches = args[2].str().match_indices(args[0].str());
        replace(run, &args[2], matches.map(|(at, found)| (at..at + found.len(), args[1].clone())))
    }),
    Function::new("plural", "ssi", |run, args| Ok(run.chosen(&args[usize::from(args[2].as_int() != 1)], &args[2..]))),
    Function::new("join", "sa", join),
    Function::new("splitList", "ss", |run, args| {
        let parts = split(run, &args[0], -1, &args[1])?;
        Ok(run.about(&args[1..], GoValue::strings(parts)))
    }),
    Function::new("split", "ss", |run, args| numbered(run, &args[0], -1, &args[1])),
    Function::new("splitn", "sis", |run, args| numbered(run, &args[0], args[1].as_int(), &args[2])),
    Function::new("b64enc", "s", |_, args| Ok(STANDARD.encode(bytes_of(args[0].str())).into())),
    Function::new("b64dec", "s", |_, args| {
        let error = |at| format!("illegal base64 data at input byte {at}").into();
        Ok(decode_base64(args[0].str()).map_or_else(error, |bytes| GoValue::of_bytes(&bytes)))
    }),
    Function::new("b32enc", "s", |_, args| Ok(data_encoding::BASE32.encode(&bytes_of(args[0].str())).into())),
    Function::new("b32dec", "s", |_, args| {
        Ok(match data_encoding::BASE32.decode(args[0].str().replace(['\r', '\n'], "").as_bytes()) {
            Ok(bytes) => GoValue::of_bytes(&bytes),
            Err(error) => {
                let stranger = args[0].str().find(|c| !matches!(c, 'A'..='Z' | '2'..='7' | '='));
                format!("illegal base32 data at input byte {}", stranger.unwrap_or(error.position)).into()
            }
        })
    }),
];

/// Go changes the case of one character at a time, and never into two.
pub(super) fn upper(c: char) -> char {
    let mut changed = c.to_uppercase();
    if changed.len() == 1 { changed.next().unwrap_or(c) } else { c }
}

pub(super) fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

pub(super) fn count_of(value: &GoValue) -> Result<usize> {
    usize::try_from(value.as_int()).map_err(|_| fail("a count cannot be negative"))
}

/// The error is the offset that Go complains of.
pub(super) fn decode_base64(text: &str) -> std::result::Result<Vec<u8>, usize> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    let packed = text.replace(['\r', '\n'], "");
    LENIENT.decode(&packed).map_err(|_| {
        let is_digit = |c: char| c.is_ascii_alphanumeric() || "+/\r\n".contains(c);
        let Some(stop) = text.find(|c| !is_digit(c)) else { return text.len() - packed.len() % 4 };
        let padding = text[stop..].bytes().take_while(|byte| *byte == b'=').count();
        match text[..stop].replace(['\r', '\n'], "").len() % 4 {
            2 if padding == 1 && stop + 1 == text.len() => text.len(),
            2 if padding > 1 => stop + 2,
            3 if padding > 0 => stop + 1,
            _ => stop,
        }
    })
}

fn substring(_: &mut Run, arguments: &[GoValue]) -> Result<GoValue> {
    let start = arguments[0].as_int();
    let end = arguments[1].as_int();
    let length = arguments[2].str().len() as i64;
    let end = if start >= 0 && (end < 0 || end > length) { length } else { end };
    if start.max(0) > end || end > length {
        return Err(fail("substr's range lies outside the string"));
    }
    Ok(slice(&arguments[2], start.max(0) as usize..end as usize))
}

/// Writes each value that is not nil, with spaces between.
fn spaced(
    run: &mut Run,
    values: &[GoValue],
    write: fn(&mut Run, &GoValue, &mut TracedText) -> Result<()>,
) -> Result<GoValue> {
    let mut out = TracedText::default();
    let mut is_first = true;
    for value in values {
        if value.is_nil() {
            out.push_from("", value.origin);
            continue;
        }
        if !std::mem::take(&mut is_first) {
            out.pad(" ");
        }
        write(run, value, &mut out)?;
    }
    Ok(out.into())
}

fn double_quote(run: &mut Run, value: &GoValue, out: &mut TracedText) -> Result<()> {
    let mut plain = TracedText::default();
    plain.append(&run.stringify(value)?);
    out.pad("\"");
    for (range, piece) in plain.pieces_in(0..plain.len()) {
        let text = &plain.as_str()[range];
        let escaped = quoted(text, '"', false);
        let is_same = escaped.len() == text.len() + 2;
        out.push(&escaped[1..escaped.len() - 1], if is_same { piece } else { Piece { part: Part::Whole, ..piece } });
    }
    out.pad("\"");
    Ok(())
}

fn indent(lead: &str, width: &GoValue, string: &GoValue) -> Result<GoValue> {
    let width = count_of(width)?;
    let text = string.str();
    let lines = 1 + memchr::memchr_iter(b'\n', text.as_bytes()).count();
    Run::check_length(width.saturating_mul(lines).saturating_add(text.len()))?;
    let padding = " ".repeat(width);
    let mut out = TracedText::default();
    out.pad(lead);
    out.pad(&padding);
    let whole = [Piece { end: text.len() as u32, ..Piece::of(string.origin, Part::From(0)) }];
    let pieces = if let Data::Text(text) = &string.data { text.pieces.as_slice() } else { &whole };
    let mut start = 0;
    for piece in pieces {
        if let Part::Skipped(more) = piece.part {
            out.push("", Piece { part: Part::Skipped(more.saturating_add(width as u32)), ..*piece });
            continue;
        }
        let own = &text[start..piece.end as usize];
        let mut done = 0;
        for end in memchr::memchr_iter(b'\n', own.as_bytes()) {
            out.push(&own[done..=end], piece.advanced(done));
            out.extend_last(&padding);
            done = end + 1;
        }
        if done < own.len() || own.is_empty() {
            out.push(&own[done..], piece.advanced(done));
        }
        start = piece.end as usize;
    }
    Ok(out.into())
}

/// A string with some of its ranges, given in order, replaced.
pub(super) fn replace(
    run: &mut Run,
    string: &GoValue,
    replacements: impl Iterator<Item = (std::ops::Range<usize>, GoValue)>,
) -> Result<GoValue> {
    let mut out = TracedText::default();
    let mut done = None;
    for (range, new) in replacements {
        out.append_part(string, done.unwrap_or(0)..range.start);
        // What was replaced has a part in the result, if only as a secret.
        let mut old = TracedText::default();
        old.append_part(string, range.clone());
        old.pieces.iter().filter(|piece| piece.origin.position().is_none()).for_each(|piece| out.push("", *piece));
        out.append(&new);
        done = Some(range.end);
        Run::check_length(out.len())?;
        run.spend(1)?;
    }
    let Some(done) = done else { return Ok(string.clone()) };
    out.append_part(string, done..string.str().len());
    Ok(out.into())
}

/// A list's items that are not nil as strings, or any other value as the only one.
pub(super) fn texts_of(run: &mut Run, value: &GoValue) -> Result<Vec<GoValue>> {
    let items = value.as_list().unwrap_or(std::slice::from_ref(value));
    items.iter().for_each(|item| run.touch(item.origin));
    items.iter().filter(|item| !item.is_nil()).map(|item| run.stringify(item)).collect()
}

fn join(run: &mut Run, arguments: &[GoValue]) -> Result<GoValue> {
    let texts = texts_of(run, &arguments[1])?;
    let mut out = TracedText::default();
    for (index, text) in texts.iter().enumerate() {
        if index > 0 {
            out.append(&arguments[0]);
        }
        out.append(text);
        Run::check_length(out.len())?;
    }
    Ok(if texts.is_empty() { "".into() } else { out.into() })
}

/// At most `most` parts, unless that is negative.
fn split(run: &mut Run, separator: &GoValue, most: i64, string: &GoValue) -> Result<Vec<GoValue>> {
    let text = string.str();
    let most = usize::try_from(most).unwrap_or(usize::MAX);
    let mut parts: Vec<&str> = Vec::new();
    if separator.str().is_empty() {
        let characters = text.char_indices().take(most).enumerate();
        parts.extend(
            characters
                .map(|(index, (at, c))| if index + 1 == most { &text[at..] } else { &text[at..at + c.len_utf8()] }),
        );
    } else {
        parts.extend(text.splitn(most, separator.str()));
    }
    run.spend(parts.len() * 8)?;
    let origin = run.about(std::slice::from_ref(string), false).origin;
    Ok(parts.into_iter().map(|part| crate::template::evaluate::adopt(slice_of(string, part), origin)).collect())
}

fn numbered(run: &mut Run, separator: &GoValue, most: i64, string: &GoValue) -> Result<GoValue> {
    let parts = split(run, separator, most, string)?.into_iter().enumerate();
    let map = GoValue::map(parts.map(|(index, part)| (format!("_{index}"), part)), GoType::STRING_MAP);
    Ok(run.about(std::slice::from_ref(string), map))
}
