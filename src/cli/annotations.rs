//! Findings in the formats that put them on the lines of a pull request.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use serde_json::{Value, json};
use url::Url;

use crate::check::Finding;
use crate::trace::{Place, Problem, escape_controls};

/// A place in the repository, with its path from the top.
struct Located {
    path: &'static Path,
    place: Place,
}

fn in_repository(place: Place, root: &Path) -> Option<Located> {
    place.file.path().strip_prefix(root).ok().map(|path| Located { path, place })
}

/// A finding in a downloaded file stands at the entry that includes it.
fn located(problem: &Problem, root: &Path) -> Option<Located> {
    problem.place.iter().chain(&problem.included_from).find_map(|place| in_repository(*place, root))
}

/// The message, and under it a line for each other place and each hint.
fn text(problem: &Problem, root: &Path) -> String {
    let elsewhere =
        problem.place.filter(|place| in_repository(*place, root).is_none()).map(|place| format!("at {place}"));
    let related = problem.related.iter().map(|(place, role)| format!("{place}: {role}"));
    let lines = [problem.message.clone()].into_iter().chain(elsewhere).chain(related).chain(problem.hints.clone());
    lines.map(|line| escape_controls(&line).into_owned()).collect::<Vec<_>>().join("\n")
}

/// The workflow commands of GitHub Actions.
pub fn write_github(out: &mut impl Write, findings: &[Finding], root: &Path) -> io::Result<()> {
    let data = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
    for Finding { problem, .. } in findings {
        write!(out, "::{} ", problem.severity.name())?;
        if let Some(Located { path, place }) = located(problem, root) {
            let file = data(&escape_controls(&path.to_string_lossy())).replace(':', "%3A").replace(',', "%2C");
            write!(out, "file={file},")?;
            place.known_line().map_or(Ok(()), |line| write!(out, "line={line},"))?;
            place.known_column().map_or(Ok(()), |column| write!(out, "col={column},"))?;
        }
        writeln!(out, "title={}::{}", problem.code, data(&text(problem, root)))?;
    }
    Ok(())
}

/// SARIF 2.1.0.
pub fn sarif(findings: &[Finding], root: &Path) -> Value {
    let codes: BTreeSet<_> = findings.iter().map(|finding| finding.problem.code.name()).collect();
    let result = |Finding { problem, targets }: &Finding| {
        json!({
            "ruleId": problem.code.name(),
            "level": problem.severity.name(),
            "message": {"text": text(problem, root)},
            "locations": Value::from_iter(located(problem, root).map(|found| sarif_location(&found))),
            "properties": {"targets": Value::from_iter(targets.iter().map(|target| target.spelled_from(root)))},
        })
    };
    let rules = Value::from_iter(codes.iter().map(|code| json!({"id": code})));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "overlens", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": Value::from_iter(findings.iter().map(result)),
        }],
    })
}

fn sarif_location(Located { path, place }: &Located) -> Value {
    let url = Url::from_file_path(Path::new("/").join(path));
    let uri = url.map_or_else(|()| path.to_string_lossy().into_owned(), |url| url.path()[1..].replace(':', "%3A"));
    let mut location = json!({"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}});
    if let Some(line) = place.known_line() {
        location["region"] = json!({"startLine": line, "startColumn": place.column.max(1)});
    }
    json!({"physicalLocation": location})
}
