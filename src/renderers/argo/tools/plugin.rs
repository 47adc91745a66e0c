//! A config management plugin, which runs as a custom renderer does.

use std::sync::Arc;

use super::Build;
use crate::files::{glob, walk};
use crate::render::{Given, Handoff, Job, Output};
use crate::renderers::argo::kept::Kept;
use crate::settings;
use crate::trace::{Code, Need, Problem, Result};
use crate::yaml::fields::{items, list, place, section, text};
use crate::yaml::{Node, go_json};

pub fn render(job: &Job, build: &Build) -> Result<Arc<Kept<Output>>> {
    let line = command_line(job, build)?;
    let mut variables = build.environment.all(job);
    for variable in list(build.options, "env")? {
        let value = build.environment.expand(job, section(variable, "value"));
        variables.push((format!("ARGOCD_ENV_{}", variable.text_at(&["name"])), value));
    }
    variables.extend(parameters(list(build.options, "parameters")?));
    let given = |(name, value)| Given { name, value, is_code: false, is_argument: false };
    let variables: Vec<_> = variables.into_iter().map(given).collect();

    let options = variables.iter().map(|variable| &variable.value).chain([build.options, &line]);
    build.shared(job, "plugin", options, |job| {
        job.hand_to("commands", Handoff { program: Some(&line), variables: &variables, ..Handoff::of(build.dir) })
    })
}

/// A line for `sh -c`: that of the custom renderer with the plugin's name, or else of its definition in the repository.
fn command_line(job: &Job, build: &Build) -> Result<Node> {
    let name = text(build.options, "name");
    if let Some(line) = name.and_then(|name| job.settings.node(&["renderers", name, "command"])) {
        return Ok(line.clone());
    }
    let is_it = |(own, spec): &&(String, Node)| match (name, text(spec, "version")) {
        (Some(name), Some(version)) => name == format!("{own}-{version}"),
        (Some(name), None) => name == own,
        (None, _) => discovers(job, build, section(spec, "discover")),
    };
    let Some((_, spec)) = build.catalog.plugins.iter().find(is_it) else {
        let what = name.map_or("the plugin for this source".into(), |name| format!("the plugin {name}"));
        let name = name.unwrap_or("NAME");
        return Err(Problem::error(Code::UnknownPlugin, format!("{what} is not defined in this repository"))
            .at(place(build.options, "name"))
            .hint(format!(
                "give its command in {}: `renderers: {{{name}: {{command: …, dirs: []}}}}`",
                settings::FILE_NAME
            ))
            .needing(Need::Settings(format!("a command for {what}"))));
    };
    let line = |step: &Node| {
        let words = items(step, "command").iter().chain(items(step, "args")).map(Node::text);
        shlex::try_join(words).unwrap_or_default()
    };
    let generate = section(spec, "generate");
    let line = match line(section(spec, "init")).as_str() {
        "" => line(generate),
        init => format!("{init} >&2 && {}", line(generate)),
    };
    Ok(Node::string(line, generate.at))
}

/// Whether a plugin's rule finds a file in the source. A rule that is a command is not run.
fn discovers(job: &Job, build: &Build, rule: &Node) -> bool {
    let pattern = text(rule, "fileName").or(text(section(rule, "find"), "glob"));
    let Some(Ok(pattern)) = pattern.map(|pattern| glob(pattern.trim_start_matches("./"))) else { return false };
    let mut found = false;
    let walked = walk(job.files, build.dir, &mut |path, _| {
        found |= path.strip_prefix(build.dir).is_ok_and(|relative| pattern.is_match(relative));
        Ok(!found)
    });
    walked.is_ok() && found
}

/// All parameters as JSON, and a `PARAM_…` variable for each string in them.
fn parameters(given: &[Node]) -> Vec<(String, Node)> {
    let spelled = |name: &str| name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let json = if given.is_empty() { "null".into() } else { go_json(&Node::list(given.to_vec(), None), 0) };
    let mut variables = vec![("ARGOCD_APP_PARAMETERS".to_owned(), Node::string(json, None))];
    for parameter in given {
        let name = format!("PARAM_{}", spelled(parameter.text_at(&["name"])));
        variables.extend(parameter.get("string").map(|value| (name.clone(), value.clone())));
        for (index, item) in items(parameter, "array").iter().enumerate() {
            variables.push((format!("{name}_{index}"), item.clone()));
        }
        for entry in section(parameter, "map").entries() {
            variables.push((format!("{name}_{}", spelled(&entry.key.text)), entry.value.clone()));
        }
    }
    variables
}
