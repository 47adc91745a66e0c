//! kubecfg's `--overlay-code` and `--overlay-code-file`: one more layer over the entry's result.

use super::imports::{Origin, quoted};
use super::tools::READ_OVERLAY;
use crate::files::has_extension;
use crate::render::Job;

/// The code is imported under this scheme, so that it has lines and a name of its own.
pub const SCHEME: &str = "overlay-code";

/// The function that adds the layer, if the flags give one.
pub fn finish(job: &Job) -> Option<Origin> {
    let flags = &job.session.flags.jsonnet;
    let (fields, value) = split(flags.overlay_code.as_ref().or(flags.overlay_code_file.as_ref())?);
    let layer = if flags.overlay_code.is_some() {
        format!("import '{SCHEME}://'")
    } else if has_extension(value.as_ref(), &["yaml", "yml", "json"]) {
        format!("std.native('{READ_OVERLAY}')({})", quoted(value))
    } else {
        format!("import {}", quoted(value))
    };
    let layer = fields.into_iter().rev().fold(layer, |inner, field| format!("{{{}+: {inner}}}", quoted(field)));
    Some(Origin::glue(format!("function(main) main + ({layer})"), &Origin::OverlayCode))
}

pub fn code<'a>(job: &Job<'a>) -> &'a str {
    split(job.session.flags.jsonnet.overlay_code.as_deref().unwrap_or_default()).1
}

/// `a.b=VALUE` puts the value below the fields `a` and `b`.
fn split(flag: &str) -> (Vec<&str>, &str) {
    let is_path = |path: &str| path.chars().all(|c| c.is_ascii_alphanumeric() || "_-.\"'".contains(c));
    match flag.split_once('=').filter(|(path, _)| is_path(path)) {
        Some((path, value)) => (path.split('.').map(|field| field.trim_matches(['"', '\''])).collect(), value),
        None => (Vec::new(), flag),
    }
}
