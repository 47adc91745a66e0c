//! Paths and URLs, by Go's rules.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::{Function, fail};
use crate::template::text::bytes_of;
use crate::template::{GoType, GoValue, Run};
use crate::trace::Result;

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const IN_USER: &AsciiSet = &IN_QUERY.remove(b'$').remove(b'&').remove(b'+').remove(b',').remove(b';').remove(b'=');
const IN_PATH: &AsciiSet = &IN_USER.remove(b'/').remove(b':').remove(b'@');
const IN_FRAGMENT: &AsciiSet = &IN_PATH.remove(b'?').remove(b'!').remove(b'(').remove(b')').remove(b'*');
const IN_HOST: &AsciiSet = &IN_FRAGMENT
    .add(b'/')
    .add(b'?')
    .add(b'@')
    .remove(b'[')
    .remove(b']')
    .remove(b'\'')
    .remove(b'"')
    .remove(b'<')
    .remove(b'>');

pub(super) const FUNCTIONS: &[Function] =
    &[
        Function::new("base osBase", "s", |_, args| {
            Ok(match args[0].str().trim_end_matches('/') {
                "" if args[0].str().is_empty() => ".",
                "" => "/",
                path => path.rsplit('/').next().unwrap_or(path),
            }
            .into())
        }),
        Function::new("dir osDir", "s", |_, args| Ok(clean(args[0].str().trim_end_matches(|c| c != '/')).into())),
        Function::new("clean osClean", "s", |_, args| Ok(clean(args[0].str()).into())),
        Function::new("ext osExt", "s", |_, args| {
            let name = args[0].str().rsplit('/').next().unwrap_or_default();
            Ok(name.rfind('.').map_or("", |dot| &name[dot..]).into())
        }),
        Function::new("isAbs osIsAbs", "s", |_, args| Ok(args[0].str().starts_with('/').into())),
        Function::new("urlParse", "s", |_, args| parse_url(args[0].str()).ok_or_else(|| fail("this is not a URL"))),
        Function::new("urlJoin", "m", join_url),
        Function::new("getHostByName", "s", |run, _| {
            Ok(GoValue::from("").with_origin(run.outside("no name is looked up")))
        }),
    ];

/// With slashes on every platform.
fn clean(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match (part, parts.last()) {
            ("..", Some(last)) if *last != ".." => drop(parts.pop()),
            ("..", None) if !root.is_empty() => {}
            _ => parts.push(part),
        }
    }
    if parts.is_empty() && root.is_empty() { ".".into() } else { root.to_owned() + &parts.join("/") }
}

fn escape(text: &str, set: &'static AsciiSet) -> String {
    percent_encode(&bytes_of(text), set).to_string()
}

pub(super) fn escape_query(text: &str) -> String {
    escape(text, IN_QUERY).replace("%20", "+")
}

fn unescape(text: &str) -> Option<String> {
    let is_whole =
        |after: &str| after.get(..2).is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let bytes: Vec<u8> = percent_decode_str(text).collect();
    text.split('%').skip(1).all(is_whole).then(|| crate::template::text_of_bytes(&bytes).into_owned())
}

fn respell_user(user: &str) -> Option<String> {
    if !user.chars().all(|c| c.is_ascii_alphanumeric() || "-._:~!$&'()*+,;=%@".contains(c)) {
        return None;
    }
    let parts = user.splitn(2, ':').map(|part| Some(escape(&unescape(part)?, IN_USER)));
    Some(parts.collect::<Option<Vec<_>>>()?.join(":"))
}

/// The `url` crate would normalise what Go leaves as it is written.
fn parse_url(text: &str) -> Option<GoValue> {
    let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
    if rest.contains(|c: char| c.is_ascii_control()) {
        return None;
    }
    let is_scheme = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    let (scheme, rest) = rest.split_once(':').filter(|(name, _)| is_scheme(name)).unwrap_or(("", rest));
    let (mut path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut opaque = "";
    let mut authority = "";
    if !scheme.is_empty() && !path.starts_with('/') {
        opaque = std::mem::take(&mut path);
    } else if path.split('/').next()?.contains(':') {
        return None;
    } else if let Some(after) = path.strip_prefix("//").filter(|after| !scheme.is_empty() || !after.starts_with('/')) {
        (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
    }
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (name, port) = host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((host, ""));
    if !port.bytes().all(|byte| byte.is_ascii_digit()) || host.contains(|c| " \\^`{|}".contains(c)) {
        return None;
    }
    let parts = [
        ("scheme", scheme.to_lowercase()),
        ("userinfo", respell_user(user)?),
        ("host", unescape(host)?),
        ("hostname", unescape(name.trim_start_matches('[').trim_end_matches(']'))?),
        ("path", unescape(path)?),
        ("query", query.into()),
        ("opaque", opaque.into()),
        ("fragment", unescape(fragment)?),
    ];
    Some(GoValue::map(parts.map(|(key, text)| (key, text.into())), GoType::MAP))
}

fn join_url(_: &mut Run, arguments: &[GoValue]) -> Result<GoValue> {
    let part = |key: &str| match arguments[0].get(key) {
        Some(value) => {
            value.as_str().map(str::to_owned).ok_or_else(|| fail(format!("the {key} of a URL must be a string")))
        }
        None => Ok(String::new()),
    };
    let framed = |before: &str, text: &str, after: &str| {
        if text.is_empty() { String::new() } else { [before, text, after].concat() }
    };
    let user = respell_user(&part("userinfo")?).ok_or_else(|| fail("this is not the user of a URL"))?;
    let authority = framed("", &user, "@") + &escape(&part("host")?, IN_HOST);
    let path = escape(&part("path")?, IN_PATH);
    let mut url = framed("", &part("scheme")?, ":");
    match part("opaque")? {
        opaque if !opaque.is_empty() => url += &opaque,
        _ if !authority.is_empty() || (!url.is_empty() && !path.is_empty()) => {
            let needs_slash = !path.is_empty() && !path.starts_with('/') && !part("host")?.is_empty();
            url += &["//", &authority, if needs_slash { "/" } else { "" }, &path].concat();
        }
        _ if path.split('/').next().is_some_and(|first| first.contains(':')) => url += &format!("./{path}"),
        _ => url += &path,
    }
    Ok((url + &framed("?", &part("query")?, "") + &framed("#", &escape(&part("fragment")?, IN_FRAGMENT), "")).into())
}
