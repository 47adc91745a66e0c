//! The native functions that need helm or a registry, and so the user's consent or leave to download.

use std::path::Path;

use serde_json::{Map, Value as Json};

use crate::exec::{Command, TempTree};
use crate::render::Job;
use crate::render::program_output::{Templates, read_printed, stdout_of};
use crate::trace::{Code, Problem, Result};
use crate::yaml::to_json;

pub fn call(job: &Job, name: &str, arguments: &[Json]) -> Result<Json> {
    match (name, arguments) {
        ("resolveImage", [Json::String(image)]) => resolve_image(job, image).map(Json::from),
        ("parseHelmChart", [chart, Json::String(release), Json::String(namespace), values, capabilities])
            if !release.starts_with('-') =>
        {
            let chart: Vec<u8> = serde_json::from_value(chart.clone())
                .map_err(|_| Problem::error(Code::Jsonnet, "parseHelmChart: the chart must come from importbin"))?;
            render_chart(job, &chart, [release, namespace], values, capabilities)
        }
        _ => Err(Problem::error(Code::Jsonnet, format!("{name}: an argument is not a valid name"))),
    }
}

fn resolve_image(job: &Job, image: &str) -> Result<String> {
    let (repository, reference) = full_name(image);
    if reference.starts_with(':') && job.target_settings().jsonnet.resolve_images == Some(true) {
        return Ok(format!("{repository}@{}", job.session.sources.image_digest(&format!("{repository}{reference}"))?));
    }
    Ok(repository + &reference)
}

/// `registry/repository`, and `:tag` or `@digest`, with Docker's defaults filled in.
fn full_name(image: &str) -> (String, String) {
    let (name, digest) = image.split_once('@').map_or((image, None), |(name, digest)| (name, Some(digest)));
    let (name, tag) = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, "latest"));
    let is_registry = |(first, _): &(&str, &str)| first.contains(['.', ':']) || *first == "localhost";
    let (registry, path) = name.split_once('/').filter(is_registry).unwrap_or(("docker.io", name));
    let library = if registry == "docker.io" && !path.contains('/') { "library/" } else { "" };
    (format!("{registry}/{library}{path}"), digest.map_or(format!(":{tag}"), |digest| format!("@{digest}")))
}

/// The objects of each of the chart's files.
fn render_chart(
    job: &Job,
    chart: &[u8],
    [release, namespace]: [&str; 2],
    values: &Json,
    capabilities: &Json,
) -> Result<Json> {
    let (tree, options) = (TempTree::new()?, &job.session.flags.kustomize);
    let version = capabilities["KubeVersion"]["Version"].as_str().map(|version| format!("--kube-version={version}"));
    let api_versions = capabilities["APIVersions"].as_array().into_iter().flatten().filter_map(Json::as_str);
    let command = Command::new(options.helm.command.as_deref().unwrap_or(Path::new("helm")))
        .args(["template", release])
        .arg(tree.write("chart.tgz", chart)?)
        .args(["--namespace", namespace, "--include-crds", "--values"])
        .arg(tree.write("values.json", values.to_string().as_bytes())?)
        .args(version.into_iter().chain(api_versions.map(|version| format!("--api-versions={version}"))))
        .showing(tree.path(), "$TMP");
    if !options.enable_helm {
        job.session.consent.check(&command)?;
    }
    let stdout = stdout_of(job, &command)?;
    let templates = Templates::in_output(&stdout);
    let mut by_file = Map::new();
    for root in read_printed(job, &format!("helm {release}"), &stdout)?.objects {
        let file = templates.of(&root);
        let mut object = to_json(&root);
        if let Some(metadata) =
            object["metadata"].as_object_mut().filter(|_| !file.contains("/crds/") || file.contains("/templates/"))
        {
            metadata.entry("namespace").or_insert(namespace.into());
        }
        by_file
            .entry(file)
            .or_insert(Json::Array(Vec::new()))
            .as_array_mut()
            .into_iter()
            .for_each(|all| all.push(object.take()));
    }
    Ok(by_file.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_gets_dockers_defaults() {
        let full = |image| <[String; 2]>::from(full_name(image)).concat();
        assert_eq!(full("nginx"), "docker.io/library/nginx:latest");
        assert_eq!(full("acme/web:1"), "docker.io/acme/web:1");
        assert_eq!(full("localhost:5000/web"), "localhost:5000/web:latest");
        assert_eq!(full("r.example/web:1@sha256:ab"), "r.example/web@sha256:ab");
    }
}
