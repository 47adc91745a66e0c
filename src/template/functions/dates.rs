//! Times and durations.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::{Function, fail, layouts};
use crate::template::{Chance, Data, GoValue, Run, Struct};
use crate::trace::Result;

/// The time wherever chance is stable: the start of 2025.
const STABLE_NOW: Timestamp = Timestamp::constant(1_735_689_600, 0);
const DAY_LAYOUT: &str = "2006-01-02";

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("now", "", |run, args| {
        let time = GoValue::of_struct(Time(now(run).to_zoned_datetime(TimeZone::system())));
        run.by_chance(args, time)
    }),
    Function::new("date", "sa", |run, args| format(run, args[0].str(), &args[1], "Local")),
    Function::new("dateInZone date_in_zone", "sas", |run, args| format(run, args[0].str(), &args[1], args[2].str())),
    Function::new("htmlDate", "a", |run, args| format(run, DAY_LAYOUT, &args[0], "Local")),
    Function::new("htmlDateInZone", "as", |run, args| format(run, DAY_LAYOUT, &args[0], args[1].str())),
    Function::new("dateModify date_modify", "sa", |_, args| {
        shifted(&args[1], duration(args[0].str()).unwrap_or_default())
    }),
    Function::new("mustDateModify must_date_modify", "sa", |_, args| {
        shifted(
            &args[1],
            duration(args[0].str()).ok_or_else(|| fail("this is not a duration").hint("write it as 1h30m"))?,
        )
    }),
    Function::new("toDate", "ss", |_, args| {
        let zero = || jiff::civil::date(1, 1, 1).to_zoned_datetime(TimeZone::UTC).unwrap_or_default();
        Ok(GoValue::of_struct(Time(layouts::parse(args[0].str(), args[1].str()).unwrap_or_else(zero))))
    }),
    Function::new("mustToDate", "ss", |_, args| {
        let time =
            layouts::parse(args[0].str(), args[1].str()).ok_or_else(|| fail("this date does not fit its layout"))?;
        Ok(GoValue::of_struct(Time(time)))
    }),
    Function::new("unixEpoch", "a", |_, args| Ok(time_of(&args[0])?.timestamp().as_second().to_string().into())),
    Function::new("ago", "a", |run, args| {
        let passed = now(run).duration_since(moment(&args[0]).unwrap_or(now(run)));
        run.by_chance(args, duration_text(passed.as_secs_f64().round() as i64))
    }),
    Function::new("duration", "a", |_, args| {
        Ok(duration_text(if let Data::Int(seconds, "int64") = args[0].data {
            seconds
        } else {
            args[0].str().parse().unwrap_or(0)
        })
        .into())
    }),
    Function::new("durationRound", "a", rounded_duration),
];

struct Time(ZonedDateTime);

impl Struct for Time {
    fn type_name(&self) -> &'static str {
        "time.Time"
    }

    fn member(&self, _: &mut Run, name: &str, arguments: &[GoValue]) -> Option<Result<GoValue>> {
        let time = &self.0;
        let other = || Some(arguments.first()?.as_struct::<Self>()?.0.timestamp());
        Some(Ok(match name {
            "Year" => GoValue::int(time.year().into()),
            "Day" => GoValue::int(time.day().into()),
            "YearDay" => GoValue::int(time.day_of_year().into()),
            "Hour" => GoValue::int(time.hour().into()),
            "Minute" => GoValue::int(time.minute().into()),
            "Second" => GoValue::int(time.second().into()),
            "Nanosecond" => GoValue::int(time.subsec_nanosecond().into()),
            "Month" => layouts::format("January", time).into(),
            "Weekday" => layouts::format("Monday", time).into(),
            "Unix" => GoValue::int64(time.timestamp().as_second()),
            "UnixMilli" => GoValue::int64(time.timestamp().as_millisecond()),
            "UnixMicro" => GoValue::int64(time.timestamp().as_microsecond()),
            "UnixNano" => GoValue::int64(time.timestamp().as_nanosecond() as i64),
            "UTC" => GoValue::of_struct(Self(time.with_time_zone(TimeZone::UTC))),
            "Local" => GoValue::of_struct(Self(time.with_time_zone(TimeZone::system()))),
            "IsZero" => (time.year() == 1 && time.day_of_year() == 1).into(),
            "Before" => (time.timestamp() < other()?).into(),
            "After" => (time.timestamp() > other()?).into(),
            "Equal" => (time.timestamp() == other()?).into(),
            "Format" => layouts::format(arguments.first()?.as_str()?, time).into(),
            "AddDate" => {
                let [years, months, days] = arguments else { return None };
                let span = jiff::Span::new().try_years(years.as_int()).ok()?.try_months(months.as_int()).ok()?;
                // A day that the new month lacks runs over into the next.
                let past_first = i64::from(time.day()) - 1;
                let first = time.checked_sub(jiff::Span::new().try_days(past_first).ok()?).ok()?;
                let days = jiff::Span::new().try_days(days.as_int().checked_add(past_first)?).ok()?;
                GoValue::of_struct(Self(first.checked_add(span).ok()?.checked_add(days).ok()?))
            }
            "String" => self.text().into(),
            _ => return None,
        }))
    }

    fn text(&self) -> String {
        layouts::format("2006-01-02 15:04:05.999999999 -0700 MST", &self.0)
    }

    fn encoded(&self) -> Vec<(&'static str, GoValue)> {
        vec![("", layouts::format("2006-01-02T15:04:05.999999999Z07:00", &self.0).into())]
    }
}

fn now(run: &Run) -> Timestamp {
    if run.chance == Chance::Real { Timestamp::now() } else { STABLE_NOW }
}

fn time_of(value: &GoValue) -> Result<&ZonedDateTime> {
    let time = value.as_struct::<Time>().map(|time| &time.0);
    time.ok_or_else(|| {
        fail(format!("this function needs a time, and got {}", value.noun())).hint("make one with toDate")
    })
}

/// A time, or seconds since 1970. Sprig takes anything else for the present.
fn moment(value: &GoValue) -> Option<Timestamp> {
    match value.data {
        Data::Int(seconds, "int" | "int64") => Timestamp::from_second(seconds).ok(),
        _ => time_of(value).ok().map(ZonedDateTime::timestamp),
    }
}

fn format(run: &mut Run, layout: &str, time: &GoValue, zone: &str) -> Result<GoValue> {
    let zone = if zone == "Local" { TimeZone::system() } else { TimeZone::get(zone).unwrap_or(TimeZone::UTC) };
    let text = layouts::format(layout, &moment(time).unwrap_or(now(run)).to_zoned_datetime(zone));
    if moment(time).is_some() { Ok(text.into()) } else { run.by_chance(&[], text) }
}

fn duration(text: &str) -> Option<SignedDuration> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let size =
        SignedDuration::try_from(crate::yaml::fields::go_duration(unsigned).filter(|_| !unsigned.is_empty())?).ok()?;
    Some(if text.starts_with('-') { -size } else { size })
}

fn shifted(time: &GoValue, by: SignedDuration) -> Result<GoValue> {
    Ok(GoValue::of_struct(Time(time_of(time)?.saturating_add(by))))
}

fn duration_text(seconds: i64) -> String {
    let sign = if seconds < 0 { "-" } else { "" };
    match seconds.unsigned_abs() {
        size @ ..60 => format!("{sign}{size}s"),
        size @ ..3600 => format!("{sign}{}m{}s", size / 60, size % 60),
        size => format!("{sign}{}h{}m{}s", size / 3600, size / 60 % 60, size % 60),
    }
}

/// In the largest unit that it is more than one of.
fn rounded_duration(run: &mut Run, arguments: &[GoValue]) -> Result<GoValue> {
    const DAY: u64 = 86_400;
    const UNITS: [(u64, &str); 6] = [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (3600, "h"), (60, "m"), (1, "s")];
    let size = match (&arguments[0].data, time_of(&arguments[0])) {
        (Data::Int(nanoseconds, "int64"), _) => SignedDuration::from_nanos(*nanoseconds),
        (_, Ok(time)) => now(run).duration_since(time.timestamp()),
        _ => duration(arguments[0].str()).unwrap_or_default(),
    };
    let size = size.unsigned_abs();
    let unit = UNITS.iter().find(|(seconds, _)| size > std::time::Duration::from_secs(*seconds));
    Ok(unit.map_or("0s".into(), |(seconds, name)| format!("{}{name}", size.as_secs() / seconds)).into())
}
