//! The release that the command line asks for.

use std::path::Path;

use crate::files::{File, normalize, read_following};
use crate::helm::{Release, SetGrammar, Values, name_from_template};
use crate::render::Job;
use crate::template::text_of_bytes;
use crate::trace::{Code, FileId, Place, Problem, Result};
use crate::yaml::{Node, Scalar, Style, Tag};

/// The texts of flags, each on a line of a file that does not exist, so that a history can point at them.
struct FlagLines {
    file: FileId,
    text: String,
}

impl FlagLines {
    fn add(&mut self, text: &str) -> Node {
        let line = self.text.matches('\n').count() as u32 + 1;
        self.text.extend([text, "\n"]);
        Node::string(text, Some(Place::new(self.file, line, 1)))
    }
}

pub(super) fn release(job: &Job) -> Result<Release> {
    let flags = &job.session.flags.chart;
    let mut lines = FlagLines { file: FileId::new("<flags>"), text: String::new() };
    let read = |path: &Path| read_following(job.files, &normalize(&flags.dir.join(path)));
    let mut values = Vec::new();
    for path in &flags.values_files {
        let piped =
            if path == Path::new("-") { job.session.stdin.as_ref() } else { job.session.piped_values.get(path) };
        piped.iter().for_each(|&piped| job.files.keep_text(piped.clone()));
        values.push(Values::File(piped.cloned().map_or_else(|| read(path), Ok)?));
    }
    // Helm applies the kinds in this order, wherever they stand on the command line.
    for (grammar, texts) in
        [(SetGrammar::Json, &flags.set_json), (SetGrammar::Typed, &flags.set), (SetGrammar::Strings, &flags.set_string)]
    {
        values.extend(texts.iter().map(|text| Values::Set(grammar.clone(), lines.add(text))));
    }
    for assignment in flags.set_file.iter().flat_map(|text| text.split(',')) {
        let unnamed = || {
            Problem::error(Code::InvalidValues, format!("--set-file {assignment} names no file")).hint("write KEY=FILE")
        };
        let (key, path) = assignment.split_once('=').ok_or_else(unnamed)?;
        let file = read(Path::new(path))?;
        let content = Scalar::new(text_of_bytes(&file.bytes), Tag::Str, Style::Double);
        values.push(Values::Set(
            SetGrammar::PathOf(Node::scalar(content, Some(Place::new(file.id, 1, 1)))),
            lines.add(key),
        ));
    }
    values.extend(flags.set_literal.iter().map(|text| Values::Set(SetGrammar::Literal, lines.add(text))));
    let name = flags.name.as_ref().map(|template| lines.add(template));
    let namespace = flags.namespace.as_ref().map(|namespace| lines.add(namespace));
    job.files.keep_text(File::new(lines.file, lines.text));
    Ok(Release {
        at: None,
        name: name.map(|template| name_from_template(job.helm(), &template)).transpose()?,
        namespace,
        values,
        kube_version: job.kube_version(),
        api_versions: Vec::new(),
        include_crds: flags.include_crds,
        no_hooks: flags.no_hooks,
        skip_tests: flags.skip_tests,
        is_upgrade: flags.is_upgrade,
        skip_schema_validation: flags.skip_schema_validation,
    })
}
