//! `.Files`: the files of a chart that are not templates.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use globset::GlobBuilder;

use super::folder::ChartFile;
use crate::files::File;
use crate::template::{Document, GoType, GoValue, Role, Run, Struct, fail, text_of_bytes, to_yaml};
use crate::trace::Result;
use crate::yaml::Node;

const FILES: &GoType = &GoType { methods: Some(method), holds_bytes: true, ..GoType::named("engine.files") };

/// Each file is an input of its own, so that an edit to one leaves the readers of the others alone.
pub(super) fn value(run: &mut Run, files: &[ChartFile]) -> GoValue {
    let names = Node::map_of(files.iter().map(|own| (own.name.clone(), Node::null(None))), None);
    let inputs = run.input(&names, "Files", Role::Fact);
    let entries = files.iter().map(|own| {
        let origin = inputs.get(&own.name).map_or(inputs.origin, |input| input.origin);
        (own.name.clone(), GoValue::of_struct(Bytes(Some(own.file.clone()))).with_origin(origin))
    });
    GoValue::map(entries, FILES).with_origin(inputs.origin)
}

/// A file's content; none for one that is not there.
struct Bytes(Option<File>);

impl Struct for Bytes {
    fn type_name(&self) -> &'static str {
        "[]uint8"
    }

    fn member(&self, run: &mut Run, name: &str, _: &[GoValue]) -> Option<Result<GoValue>> {
        name.is_empty().then(|| match &self.0 {
            Some(file) => run.file_text(Arc::new(Document::new(Some(file.id), text_of_bytes(&file.bytes)))),
            None => Ok(GoValue::from("").with_origin(run.outside("the chart has no such file"))),
        })
    }

    fn text(&self) -> String {
        format!("[{}]", self.bytes().unwrap_or_default().iter().map(u8::to_string).collect::<Vec<_>>().join(" "))
    }

    fn encoded(&self) -> Vec<(&'static str, GoValue)> {
        vec![("", STANDARD.encode(self.bytes().unwrap_or_default()).into())]
    }

    fn bytes(&self) -> Option<&[u8]> {
        Some(self.0.as_ref().map_or(&[], |file| &file.bytes))
    }
}

fn method(run: &mut Run, files: &GoValue, name: &str, arguments: &[GoValue]) -> Option<Result<GoValue>> {
    let text = match arguments {
        [only] => only.as_str(),
        _ => None,
    };
    let content = |path| files.get(path).unwrap_or_else(|| GoValue::of_struct(Bytes(None)));
    Some(match (name, text) {
        ("Get", Some(path)) => run.stringify(&content(path)),
        ("GetBytes", Some(path)) => Ok(content(path)),
        ("Lines", Some(path)) => run.stringify(&content(path)).map(|text| crate::template::lines_of(&text)),
        ("Glob", Some(pattern)) => Ok(glob(files, pattern)),
        ("Get" | "GetBytes" | "Lines" | "Glob", None) => Err(fail(format!("{name} needs one string"))),
        ("AsConfig", _) => by_base_name(run, files, |run, content| run.stringify(content)),
        ("AsSecrets", _) => by_base_name(run, files, |_, content| Ok(content.clone())),
        _ => return None,
    })
}

/// A pattern that cannot be read matches everything.
fn glob(files: &GoValue, pattern: &str) -> GoValue {
    // Helm's `**` crosses slashes wherever it stands, and `a/**/b` needs a folder between.
    let respelled = pattern.replace("**", "{*,*/**/*}");
    let matcher =
        GlobBuilder::new(&respelled).literal_separator(true).backslash_escape(true).empty_alternates(true).build();
    let matcher = matcher.ok().map(|glob| glob.compile_matcher());
    let mut entries = files.entries();
    entries.retain(|(name, _)| matcher.as_ref().is_none_or(|matcher| matcher.is_match(name.as_str())));
    GoValue::map(entries, FILES).with_origin(files.origin)
}

/// As YAML, in which bytes are base64.
fn by_base_name(run: &mut Run, files: &GoValue, convert: fn(&mut Run, &GoValue) -> Result<GoValue>) -> Result<GoValue> {
    let mut entries = Vec::new();
    for (path, content) in files.entries() {
        entries.push((path.rsplit('/').next().unwrap_or_default().to_owned(), convert(run, &content)?));
    }
    to_yaml(run, &GoValue::map(entries, GoType::MAP).with_origin(run.here()))
}
