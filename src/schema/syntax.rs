//! The forms that names and other texts must have.

use std::net::IpAddr;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use regex::Regex;

use super::faults::{Faults, Subject, is_unknown};
use crate::trace::nearest;
use crate::yaml::{Entry, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// RFC 1123: one part of a host name.
    Label,
    /// RFC 1035: the same, with a letter first.
    ServiceName,
    /// RFC 1123: a host name.
    Subdomain,
    /// A host name, perhaps after `*.`.
    Host,
    PathSegment,
    /// The key of a label.
    QualifiedName,
    AnnotationKey,
    LabelValue,
    /// A key of a ConfigMap or Secret.
    DataKey,
    PortName,
    /// A path that stays inside its volume.
    RelativePath,
    Percentage,
    Ip,
    Cidr,
    Base64,
    Time,
}

impl Syntax {
    /// Checks a text, or each item of a list. An empty one counts as absent.
    pub fn check<'a>(self, node: &'a Node, subject: Subject, faults: &mut Faults<'a>) {
        node.items().iter().for_each(|item| self.check(item, subject.item(), faults));
        let Some(text) = node.as_str().filter(|text| !text.is_empty()) else { return };
        if !self.fits(text) {
            let (noun, rule) = self.description();
            faults.invalid_text(node, format!("{subject} is not {noun}"), |text| !self.fits(text)).hint(rule);
        } else if let Some(limit) = self.max_length() {
            check_length(node, limit, subject, faults);
        }
    }

    pub fn check_key<'a>(self, entry: &'a Entry, faults: &mut Faults<'a>) {
        let key = &entry.key.text;
        if !self.accepts(key) && !is_unknown(key) {
            let (noun, rule) = self.description();
            faults.invalid_key(entry, format!("`{key}` is not {noun}")).hint(rule);
        }
    }

    pub fn accepts(self, text: &str) -> bool {
        self.fits(text) && self.max_length().is_none_or(|limit| text.len() <= limit)
    }

    fn max_length(self) -> Option<usize> {
        match self {
            Self::Label | Self::ServiceName | Self::LabelValue => Some(63),
            Self::Subdomain | Self::Host | Self::DataKey => Some(253),
            Self::PortName => Some(15),
            _ => None,
        }
    }

    fn fits(self, text: &str) -> bool {
        let is_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
        match self {
            Self::Label => has_plain_ends(text) && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-')),
            Self::ServiceName => Self::Label.fits(text) && text.starts_with(|c: char| c.is_ascii_lowercase()),
            Self::Subdomain => text.split('.').all(|part| Self::Label.fits(part)),
            Self::Host => Self::Subdomain.fits(text.strip_prefix("*.").unwrap_or(text)),
            Self::PathSegment => !text.contains(['/', '%']) && text != "." && text != "..",
            Self::QualifiedName => match text.split_once('/') {
                Some((prefix, name)) => Self::Subdomain.accepts(prefix) && Self::LabelValue.accepts(name),
                None => Self::LabelValue.accepts(text),
            },
            Self::AnnotationKey => Self::QualifiedName.fits(&text.to_lowercase()),
            Self::LabelValue => has_plain_ends(text) && text.chars().all(is_word),
            Self::DataKey => text.chars().all(is_word) && !["", "."].contains(&text) && !text.starts_with(".."),
            Self::PortName => {
                Self::Label.fits(text) && !text.contains("--") && text.contains(|c: char| c.is_ascii_lowercase())
            }
            Self::RelativePath => !text.starts_with('/') && !text.split('/').any(|part| part == ".."),
            Self::Percentage => text.strip_suffix('%').is_some_and(is_digits),
            Self::Ip => is_ip(text),
            Self::Cidr => text.split_once('/').is_some_and(|(ip, bits)| {
                is_ip(ip) && bits.parse::<u8>().is_ok_and(|bits| bits <= if ip.contains(':') { 128 } else { 32 })
            }),
            Self::Base64 => is_base64(text),
            Self::Time => is_time(text),
        }
    }

    fn description(self) -> (&'static str, &'static str) {
        const KEY: &str =
            "write up to 63 letters, digits, `-`, `_` and `.`, perhaps after a prefix such as `example.com/`";
        match self {
            Self::Label => ("a valid name", "write lower-case letters, digits and `-`, with no `-` at either end"),
            Self::ServiceName => ("a valid name", "write lower-case letters, digits and `-`, with a letter first"),
            Self::Subdomain | Self::Host => {
                ("a valid name", "write lower-case letters, digits, `-` and `.`, with a letter or digit at each end")
            }
            Self::PathSegment => ("a valid name", "it cannot hold `/` or `%`"),
            Self::QualifiedName | Self::AnnotationKey => ("a valid key", KEY),
            Self::LabelValue => {
                ("a valid label value", "write letters, digits, `-`, `_` and `.`, with a letter or digit at each end")
            }
            Self::DataKey => ("a valid key", "write up to 253 letters, digits, `-`, `_` and `.`"),
            Self::PortName => {
                ("a valid port name", "write lower-case letters, digits and single dashes; a number takes no quotes")
            }
            Self::RelativePath => ("a relative path", "it cannot start with `/` or hold `..`"),
            Self::Percentage => ("a number or a percentage", "write 1 with no quotes, or 25%"),
            Self::Ip => ("an IP address", "write it as in 10.0.0.1"),
            Self::Cidr => ("an address range", "write it as in 10.0.0.0/16"),
            Self::Base64 => ("base64", "encode it; a Secret takes plain text under `stringData`"),
            Self::Time => ("a time", "write it as in 2025-01-31T12:00:00Z"),
        }
    }
}

pub fn check_length<'a>(node: &'a Node, limit: usize, subject: Subject, faults: &mut Faults<'a>) {
    let length = node.text().len();
    if length > limit {
        let message = format!("{subject} is {length} characters long, and the limit is {limit}");
        faults.invalid_text(node, message, |text| text.len() > limit);
    }
}

/// Holds a text, or each item of a list, to `choices`, which has `|` between them. An empty one takes the default.
pub fn check_choice<'a>(node: &'a Node, choices: &str, subject: Subject, faults: &mut Faults<'a>) {
    node.items().iter().for_each(|item| check_choice(item, choices, subject.item(), faults));
    if node.as_str().is_some_and(|text| !text.is_empty() && !choices.split('|').any(|choice| choice == text)) {
        report_choice(node, choices.split('|').collect(), subject, faults);
    }
}

pub fn report_choice<'a>(node: &'a Node, mut choices: Vec<&str>, subject: Subject, faults: &mut Faults<'a>) {
    const MAX_LISTED: usize = 12;
    choices.dedup();
    let near = nearest(node.text(), &choices).first().map(|near| format!("did you mean `{near}`?"));
    let listed = choices[..choices.len().min(MAX_LISTED)].join(", ");
    let more = if choices.len() > MAX_LISTED { ", …" } else { "" };
    faults.invalid(node, format!("{subject} must be {}{listed}{more}", if choices.len() > 1 { "one of " } else { "" }));
    if let Some(near) = near.filter(|_| choices.len() > 1) {
        faults.hint(near);
    }
}

/// As Go spells one, such as `1h30m`.
pub fn is_duration(text: &str) -> bool {
    static FORM: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$").ok());
    FORM.as_ref().is_some_and(|form| form.is_match(text))
}

fn is_time(text: &str) -> bool {
    static FORM: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^(?i-u)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d([.,]\d+)?(Z|[-+]\d\d:\d\d)$").ok());
    FORM.as_ref().is_some_and(|form| form.is_match(text))
}

/// Go's decoder skips line breaks, and lets the last character have bits to spare.
fn is_base64(text: &str) -> bool {
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(text.replace(['\r', '\n'], "")).is_ok()
}

/// The server allows leading zeros, which Rust does not.
fn is_ip(text: &str) -> bool {
    let is_byte = |part: &str| is_digits(part) && part.parse::<u8>().is_ok();
    text.parse::<IpAddr>().is_ok() || (text.split('.').count() == 4 && text.split('.').all(is_byte))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn has_plain_ends(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.ends_with(|c: char| c.is_ascii_alphanumeric())
}
