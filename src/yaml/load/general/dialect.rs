//! Where kustomize's parser and libyaml disagree. Text that only kustomize reads is respelled, column for column, with
//! stand-in characters that the finished scalars lose again.

use libyaml_safer::{Error, Parser};

/// Private characters that stand for a `:` inside a word, and for nothing.
const COLON: char = '\u{10fffc}';
const NOTHING: char = '\u{10fffd}';

/// The text with the cause of `error` respelled, if kustomize reads it. `json` allows JSON's escapes too.
pub fn respell(text: &str, error: &Error, json: bool) -> Option<String> {
    let mark = error.problem_mark()?;
    let line_start: usize = text.split_inclusive('\n').take(mark.line as usize).map(str::len).sum();
    let at = line_start + text[line_start..].char_indices().nth(mark.column as usize)?.0;
    let (before, rest) = text.split_at(at);
    let (start, length, new) = match error.problem() {
        // `[a:, b]` holds the word `a:`.
        "found unexpected ':'" if rest.starts_with(':') => (at, 1, COLON.to_string()),
        "found unknown escape character" if rest.starts_with("\\'") => (at, 1, NOTHING.to_string()),
        "found invalid Unicode character escape code" if json => {
            let unit = |digits: &str| u16::from_str_radix(digits.get(..4)?, 16).ok();
            let pair = [unit(rest)?, unit(rest.get(4..)?.strip_prefix("\\u")?)?];
            let c = char::decode_utf16(pair).next()?.ok()?;
            (at.checked_sub(1)?, 11, format!("U{:08X}{NOTHING}{NOTHING}", c as u32))
        }
        // Tabs may indent the later lines of a run of comments.
        _ if rest.starts_with('\t') && before[line_start..].trim().is_empty() => {
            let after_comment = before.trim_end().rsplit('\n').next()?.trim_start().starts_with('#');
            let gap = rest.len() - rest.trim_start().len();
            (after_comment && rest[gap..].starts_with('#')).then(|| (at, gap, rest[..gap].replace('\t', " ")))?
        }
        _ => return None,
    };
    Some([text.get(..start)?, &new, text.get(start + length..)?].concat())
}

pub fn restore(value: &str) -> String {
    value.replace(COLON, ":").replace(NOTHING, "")
}

/// The fault of a tag that a comma follows at once, as in `[!!str, a]`, on which the parser would panic.
/// It is found in a copy that has a character which no tag may hold before each such comma.
pub fn tag_before_comma(text: &str) -> Option<Error> {
    let follows_mark =
        |at: &usize| text[..*at].bytes().rev().take_while(|byte| !b" \t\n,".contains(byte)).any(|byte| byte == b'!');
    let mut probe = String::new();
    let mut done = 0;
    for comma in memchr::memchr_iter(b',', text.as_bytes()).filter(|at| follows_mark(at) || text[..*at].ends_with('>'))
    {
        probe.extend([&text[done..comma], "^"]);
        done = comma;
    }
    if probe.is_empty() {
        return None;
    }
    probe.push_str(&text[done..]);
    let mut parser = Parser::new();
    parser.set_input(probe.as_bytes());
    parser.find_map(Result::err).filter(|error| error.context().is_some_and(|context| context.contains("a tag")))
}
