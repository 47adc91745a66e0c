//! A CronJob's schedule.

use super::syntax::is_duration;

const MACROS: [&str; 7] = ["yearly", "annually", "monthly", "weekly", "daily", "midnight", "hourly"];

struct Column {
    name: &'static str,
    first: u32,
    last: u32,
    /// The names of its values, from the first on.
    words: &'static str,
}

const COLUMNS: [Column; 5] = [
    Column { name: "minute", first: 0, last: 59, words: "" },
    Column { name: "hour", first: 0, last: 23, words: "" },
    Column { name: "day of the month", first: 1, last: 31, words: "" },
    Column { name: "month", first: 1, last: 12, words: "jan feb mar apr may jun jul aug sep oct nov dec" },
    Column { name: "day of the week", first: 0, last: 6, words: "sun mon tue wed thu fri sat" },
];

/// Why the server would refuse a schedule.
pub fn fault(schedule: &str) -> Option<String> {
    if schedule.contains("TZ") {
        return Some("a time zone goes in `timeZone`".into());
    }
    if let Some(name) = schedule.strip_prefix('@') {
        let is_known = MACROS.contains(&name) || name.strip_prefix("every ").is_some_and(is_duration);
        return (!is_known).then(|| format!("after @ comes one of {}, or `every` and a duration", MACROS.join(", ")));
    }
    let texts: Vec<_> = schedule.split_whitespace().collect();
    if texts.len() != COLUMNS.len() {
        return Some(format!("it needs 5 columns, from minute to day of the week, and has {}", texts.len()));
    }
    let is_bad = |column: &Column, text: &str| text.split(',').any(|range| !range.is_empty() && !column.takes(range));
    let (column, _) = COLUMNS.iter().zip(texts).find(|(column, text)| is_bad(column, text))?;
    Some(format!("the {} takes {} to {}, `*`, ranges and steps", column.name, column.first, column.last))
}

impl Column {
    fn takes(&self, range: &str) -> bool {
        let (span, step) = range.split_once('/').unwrap_or((range, "1"));
        let (start, end) = span.split_once('-').unwrap_or((span, span));
        let is_in_order = self.value(start).zip(self.value(end)).is_some_and(|(start, end)| start <= end);
        step.parse::<u32>().is_ok_and(|step| step > 0) && (start == "*" || start == "?" || is_in_order)
    }

    fn value(&self, text: &str) -> Option<u32> {
        let mut named = self.words.split_whitespace().zip(self.first..);
        let by_name = named.find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|(_, number)| number);
        by_name.or(text.parse().ok()).filter(|number| (self.first..=self.last).contains(number))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_held_to_their_ranges() {
        for good in ["*/5 * * * *", "0 3 1,15 JAN-jun mon-fri", "@daily", "@every 1h30m", "5/10 ? * * 0"] {
            assert_eq!(fault(good), None, "{good}");
        }
        for bad in ["* * * *", "60 * * * *", "* * * * 7", "*/0 * * * *", "5-1 * * * *", "@often", "TZ=UTC * * * * *"] {
            assert!(fault(bad).is_some(), "{bad}");
        }
    }
}
