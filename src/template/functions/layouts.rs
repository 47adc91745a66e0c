//! Go's layouts of time, which spell out 2 January 2006 at 15:04:05, seven hours west.

use jiff::ZonedDateTime;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;

/// Each element with its `strftime` directive. Where one starts another, the longer is first.
const ELEMENTS: [(&str, &str); 30] = [
    ("January", "%B"),
    ("Jan", "%b"),
    ("Monday", "%A"),
    ("Mon", "%a"),
    ("MST", "%Z"),
    ("2006", "%Y"),
    ("_2006", "_%Y"),
    ("002", "%j"),
    ("__2", "%_j"),
    ("_2", "%e"),
    ("01", "%m"),
    ("02", "%d"),
    ("03", "%I"),
    ("04", "%M"),
    ("05", "%S"),
    ("06", "%y"),
    ("15", "%H"),
    ("1", "%-m"),
    ("2", "%-d"),
    ("3", "%-I"),
    ("4", "%-M"),
    ("5", "%-S"),
    ("PM", "%p"),
    ("pm", "%P"),
    ("-07:00", "%:z"),
    ("-0700", "%z"),
    ("-07", "%:::z"),
    ("Z07:00", "%:z"),
    ("Z0700", "%z"),
    ("Z07", "%:::z"),
];

/// The layout as a `strftime` format. With `is_utc`, an offset that may be `Z` is that letter.
fn directives(layout: &str, is_utc: bool, is_for_parsing: bool) -> String {
    let mut out = String::new();
    let mut rest = layout;
    while let Some(c) = rest.chars().next() {
        let runs_on =
            |element: &str| matches!(element, "Jan" | "Mon") && rest[3..].starts_with(|c: char| c.is_ascii_lowercase());
        let element = ELEMENTS.iter().find(|(element, _)| rest.starts_with(element) && !runs_on(element));
        let digits = rest[c.len_utf8()..].bytes().take_while(u8::is_ascii_digit).count();
        let is_run_of =
            |digit: u8| matches!(c, '.' | ',') && digits > 0 && rest[1..=digits].bytes().all(|byte| byte == digit);
        let length = if let Some((element, directive)) = element {
            out.push_str(if is_utc && c == 'Z' { "Z" } else { directive });
            out.push_str(if is_for_parsing && *directive == "%S" { "%.f" } else { "" });
            element.len()
        } else if is_run_of(b'0') || is_run_of(b'9') {
            match () {
                () if is_for_parsing => {}
                () if is_run_of(b'9') => out.push_str("%.f"),
                () => out.push_str(&format!("{c}%{}f", digits.min(9))),
            }
            digits + 1
        } else {
            out.push_str(&c.to_string().replace('%', "%%"));
            c.len_utf8()
        };
        rest = &rest[length..];
    }
    out
}

pub(super) fn format(layout: &str, time: &ZonedDateTime) -> String {
    let is_utc = time.offset().is_zero();
    // A zone with no name goes by its offset.
    let zone = if is_utc || time.time_zone().iana_name().is_some() { "%Z" } else { "%z" };
    jiff::fmt::strtime::format(directives(layout, is_utc, false).replace("%Z", zone), time).unwrap_or_default()
}

/// A time with no offset is local.
pub(super) fn parse(layout: &str, text: &str) -> Option<ZonedDateTime> {
    let read = |is_utc| BrokenDownTime::parse(directives(layout, is_utc, true).replace("%Z", "UTC"), text).ok();
    let (parts, zone) = match read(false) {
        Some(parts) => {
            let offset = parts.offset();
            (parts, offset.map_or_else(TimeZone::system, TimeZone::fixed))
        }
        None => (read(true)?, TimeZone::UTC),
    };
    let date =
        jiff::civil::Date::new(parts.year().unwrap_or(0), parts.month().unwrap_or(1), parts.day().unwrap_or(1)).ok()?;
    date.to_datetime(parts.to_time().unwrap_or_default()).to_zoned_datetime(zone).ok()
}
