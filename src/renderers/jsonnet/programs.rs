//! The native functions that the evaluator's own process cannot answer: charts, and the digests of images.

use serde_json::{Map, Value as Json};

use crate::exec::fingerprint;
use crate::files::File;
use crate::helm::{self, Chart, Purpose, Release, SetGrammar, Values};
use crate::render::Job;
use crate::trace::{Code, FileId, Problem, Result};
use crate::yaml::{Node, to_json};

pub fn call(job: &Job, name: &str, arguments: &[Json]) -> Result<Json> {
    match (name, arguments) {
        ("resolveImage", [Json::String(image)]) => resolve_image(job, image).map(Json::from),
        ("parseHelmChart", [chart, Json::String(release), Json::String(namespace), values, capabilities]) => {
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
    let archive = File::new(FileId::new(format!("<chart {}>", &fingerprint(chart)[..7])), chart);
    let api_versions = capabilities["APIVersions"].as_array().into_iter().flatten().filter_map(Json::as_str);
    let values = values.is_object().then(|| Values::Set(SetGrammar::Json, Node::string(values.to_string(), None)));
    let release = Release {
        name: Some(Node::string(release, None)),
        namespace: Some(Node::string(namespace, None)),
        values: Vec::from_iter(values),
        kube_version: capabilities["KubeVersion"]["Version"].as_str().map(String::from),
        api_versions: api_versions.map(String::from).collect(),
        include_crds: true,
        ..Release::default()
    };
    let mut by_file = Map::new();
    for manifest in helm::render(job.helm(), &Chart::of_archive(job.helm(), &archive)?, &release)?.manifests {
        let mut objects = Vec::new();
        manifest.as_read_by_kubectl().add_objects(&mut objects, &mut Vec::new());
        for mut object in objects.iter().map(|object| to_json(object.root())) {
            if let Some(metadata) =
                object["metadata"].as_object_mut().filter(|_| manifest.purpose != Purpose::Definition)
            {
                metadata.entry("namespace").or_insert(namespace.into());
            }
            if let Json::Array(all) = by_file.entry(&*manifest.source).or_insert(Json::Array(Vec::new())) {
                all.push(object);
            }
        }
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
