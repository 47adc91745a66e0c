//! The one way from a command to the terminal. All that passes is searched for secrets.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock};

use anstream::AutoStream;
use anstream::adapter::strip_str;

use crate::secrets::Redactor;

/// Standard output is passed on in pieces of about this size.
const BUFFER_BYTES: usize = 1 << 16;

static REDACTOR: LazyLock<Arc<Redactor>> = LazyLock::new(Arc::default);

/// What a session is to tell its secrets to. With `reveal`, the streams never hear of them.
pub fn redactor(reveal: bool) -> Arc<Redactor> {
    if reveal { Arc::default() } else { REDACTOR.clone() }
}

/// A stream that masks secrets, and strips the colours that it cannot show.
pub struct Stream {
    out: Box<dyn Write>,
    /// Text waits here at least until its line is whole, so that no secret is cut in two.
    waiting: Vec<u8>,
    threshold: usize,
}

pub fn stdout() -> Stream {
    let buffered: Box<dyn Write> = Box::new(io::BufWriter::with_capacity(BUFFER_BYTES, io::stdout()));
    let out = AutoStream::new(buffered, AutoStream::choice(&io::stdout()));
    Stream { out: Box::new(out), waiting: Vec::new(), threshold: BUFFER_BYTES }
}

pub fn stderr() -> Stream {
    Stream { out: Box::new(anstream::stderr()), waiting: Vec::new(), threshold: 0 }
}

impl Stream {
    fn pass_on(&mut self, length: usize) -> io::Result<()> {
        let text: Vec<u8> = self.waiting.drain(..length).collect();
        self.out.write_all(redact_coloured(&REDACTOR, &String::from_utf8_lossy(&text)).as_bytes())
    }
}

/// Colours can cut a secret in parts, as where a diff marks the changed words. Such a line loses its colours.
fn redact_coloured<'t>(redactor: &Redactor, text: &'t str) -> Cow<'t, str> {
    let bare = |text: &str| strip_str(text).to_string();
    let has_secret = || matches!(redactor.redact(&bare(text)), Cow::Owned(_));
    if redactor.is_empty() || !text.contains('\x1b') || !has_secret() {
        return redactor.redact(text);
    }
    let redact_line = |line: &str| {
        let coloured = redactor.redact(line).into_owned();
        let plain = redactor.redact(&bare(line)).into_owned();
        if bare(&coloured) == plain { coloured } else { plain }
    };
    text.split_inclusive('\n').map(redact_line).collect::<String>().into()
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.waiting.extend_from_slice(bytes);
        if self.waiting.len() > self.threshold
            && let Some(last_break) = memchr::memrchr(b'\n', bytes)
        {
            self.pass_on(self.waiting.len() - bytes.len() + last_break + 1)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pass_on(self.waiting.len())?;
        self.out.flush()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // Whoever cares about a closed pipe has flushed already.
        let _ = self.flush();
    }
}

/// Writes a line of progress to standard error, with the codes that draw over the last one.
pub fn write_status(text: &str) -> io::Result<()> {
    io::stderr().write_all(REDACTOR.redact(text).as_bytes())
}
