//! Regular expressions in Go's syntax, respelled for the regex crate where the two differ.

use regex::Regex;

/// The error is the reason, in words. With `whole`, it must match all of a text.
pub fn go_regex(pattern: &str, whole: bool) -> Result<Regex, String> {
    let mut respeller = Respeller { rest: pattern, out: String::with_capacity(pattern.len()) };
    while let Some(c) = respeller.next() {
        respeller.outside_class(c);
    }
    let source = if whole { format!("^(?:{})$", respeller.out) } else { respeller.out };
    Regex::new(&source).map_err(|error| error.to_string().lines().last().unwrap_or_default().replace("error: ", ""))
}

struct Respeller<'a> {
    rest: &'a str,
    out: String,
}

impl Respeller<'_> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn copy_through(&mut self, end: &str) {
        let (copied, rest) = self.rest.split_at(self.rest.find(end).map_or(0, |at| at + end.len()));
        self.out.push_str(copied);
        self.rest = rest;
    }

    fn literal(&mut self, c: char) {
        self.out.push_str(&regex::escape(c.encode_utf8(&mut [0; 4])));
    }

    fn outside_class(&mut self, c: char) {
        match c {
            '\\' if self.skip("Q") => {
                let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
                self.out.push_str(&regex::escape(quoted));
                self.rest = rest;
            }
            '\\' if self.skip("b") => self.out.push_str(r"(?-u:\b)"),
            '\\' => _ = self.escape(),
            '[' => self.class(),
            // A brace that starts no count, as in `${NAME}`, is itself.
            '{' if !starts_with_count(self.rest) => self.literal(c),
            _ => self.out.push(c),
        }
    }

    /// What follows a backslash. Tells whether it is one character, as opposed to a set of them.
    fn escape(&mut self) -> bool {
        let Some(c) = self.next() else {
            self.out.push('\\');
            return true;
        };
        // Go's short classes hold only ASCII.
        let members = match c.to_ascii_lowercase() {
            'd' => "0-9",
            'w' => "0-9A-Za-z_",
            's' => r"\t\n\f\r ",
            _ if c.is_ascii_punctuation() => {
                self.literal(c);
                return true;
            }
            _ => {
                self.out.extend(['\\', c]);
                match c {
                    'p' | 'P' | 'x' if self.rest.starts_with('{') => self.copy_through("}"),
                    'p' | 'P' => self.copy(1),
                    'x' => self.copy(2),
                    _ => {}
                }
                return !matches!(c, 'p' | 'P');
            }
        };
        self.out.extend(["[", if c.is_ascii_uppercase() { "^" } else { "" }, members, "]"]);
        false
    }

    fn copy(&mut self, count: usize) {
        let copied: String = (0..count).filter_map(|_| self.next()).collect();
        self.out.push_str(&copied);
    }

    /// Go's classes do not nest and have no set operators, and a dash that makes no range is itself.
    fn class(&mut self) {
        let opening = if self.skip("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        let mut is_first = true;
        while let Some(c) = self.next() {
            if c == ']' && !is_first {
                return self.out.push(']');
            }
            is_first = false;
            if c == '[' && self.rest.starts_with(':') && self.rest.contains(":]") {
                self.out.push('[');
                self.copy_through(":]");
            } else if self.member(c) && !self.rest.starts_with("-]") && self.skip("-") {
                self.out.push('-');
                if let Some(last) = self.next() {
                    self.member(last);
                }
            }
        }
    }

    fn member(&mut self, c: char) -> bool {
        if c == '\\' {
            return self.escape();
        }
        self.literal(c);
        true
    }
}

fn starts_with_count(after_brace: &str) -> bool {
    let inside = after_brace.split_once('}').map_or("", |(inside, _)| inside);
    let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
    !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_read_as_go_reads_them() {
        for (pattern, matching, other) in [
            (r"[\w-.]+", "a-b.c", "é"),
            (r"\Qa.b\E+", "a.bb", "axb"),
            ("[a-z[]+", "a[", "]"),
            ("[a-c&&x]+", "a&x", "d"),
            ("[]a~~-]+", "]~-", "b"),
            (r"[^\d[:upper:]]", "a", "A"),
            ("{{name}}a{2}b{", "{{name}}aab{", "{{name}}ab{"),
            (r"\<\p{Greek}\x41\b", "<αA", "αA"),
        ] {
            let regex = go_regex(pattern, true).unwrap();
            assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern}");
        }
        assert!(["*", "[a", "a\\", "[z-a]"].iter().all(|pattern| go_regex(pattern, false).is_err()));
    }
}
