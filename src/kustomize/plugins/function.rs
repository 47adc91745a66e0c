//! KRM functions: a program or an image that an annotation on the settings names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::exec::Command;
use crate::files::{normalize, read_following};
use crate::kustomize::annotations;
use crate::kustomize::fields::{Fields, Rigour, Text};
use crate::kustomize::layer::Layer;
use crate::objects::Object;
use crate::trace::{Code, Problem, Result};
use crate::yaml::{Dialect, Node, load_embedded};

pub struct Function {
    /// The program's path, or the image.
    pub name: Text,
    pub is_container: bool,
    pub command: Command,
}

fn invalid(message: &str, hint: &str) -> Problem {
    Problem::error(Code::PluginSettings, message).hint(hint)
}

impl Function {
    /// `None` if the settings name no function.
    pub fn spec(config: &Object) -> Result<Option<Node>> {
        let annotation =
            |key: &&str| config.root().dig(&annotations::PATH)?.get(key).filter(|text| !text.text().is_empty());
        Ok(match ["config.kubernetes.io/function", "config.k8s.io/function"].iter().find_map(annotation) {
            Some(text) => load_embedded(text, Dialect::FirstDocument)?.pop(),
            None => config.root().dig(&["metadata", "configFn"]).cloned().or_else(|| {
                let image = annotation(&"config.kubernetes.io/container")?;
                Some(Node::map_of([("container", Node::map_of([("image", image.clone())], image.at))], image.at))
            }),
        })
    }

    /// `None` if it names nothing to run.
    pub fn parse(layer: &Layer, spec: &Node) -> Result<Option<Self>> {
        let fields = Fields::new(spec, "a function", &["container", "exec", "deferFailure"], Rigour::KnownFields)?;
        if let Some(container) = fields.child("container", &["image", "network", "mounts", "envs"])?
            && let Some(name) = container.text("image")?
        {
            return Ok(Some(Self { command: docker(layer, container, &name)?, name, is_container: true }));
        }
        if let Some(exec) = fields.child("exec", &["path", "args", "envs"])?
            && let Some(name) = exec.text("path")?
        {
            // The program is read only so that a change to it renders again.
            let _watched = name.contains('/').then(|| read_following(layer.files, &layer.dir.join(name.as_str())));
            let args = exec.texts("args")?;
            let command = Command::new(name.as_str()).args(args.iter().map(|arg| arg.as_str())).dir(layer.dir);
            let command =
                Environment::of(layer, exec)?.values.iter().fold(command, |all, (name, value)| all.env(name, value));
            return Ok(Some(Self { name, is_container: false, command }));
        }
        Ok(None)
    }
}

/// A function's `envs`, and then those of `--env`.
#[derive(Default)]
struct Environment {
    values: BTreeMap<String, String>,
    /// Names with no value, which is taken from our own environment.
    passed_on: BTreeSet<String>,
}

impl Environment {
    fn of(layer: &Layer, fields: Fields) -> Result<Self> {
        let own = fields.texts("envs")?;
        let mut all = Self::default();
        let given = layer.context.options.function_env.iter().map(String::as_str);
        for entry in own.iter().map(|entry| entry.as_str()).chain(given) {
            match entry.split_once('=') {
                Some((name, value)) => drop(all.values.insert(name.into(), value.into())),
                None => drop(all.passed_on.insert(entry.into())),
            }
        }
        Ok(all)
    }
}

fn docker(layer: &Layer, container: Fields, image: &Text) -> Result<Command> {
    let options = &layer.context.options;
    if image.starts_with('-') {
        return Err(invalid("an image cannot start with a dash", "docker would take it for an option").at(image.at));
    }
    let network = container.flag("network")?;
    if network && !options.function_network {
        let at = container.node("network").and_then(|network| network.at);
        return Err(invalid("this function asks for the network", "pass --network to allow it").at(at));
    }
    let mut mounts = Vec::new();
    for mount in container.children("mounts", &["type", "src", "dst", "rw"])? {
        let kind = mount.string("type")?;
        let from = mount.string("src")?;
        let to = mount.string("dst")?;
        let inside = normalize(Path::new(from.as_str()));
        let odd = [&kind, &from, &to].iter().any(|part| part.contains([',', '"']));
        if inside.is_absolute() || inside.starts_with("..") || odd {
            let hint = "write a relative path with no `..`, comma or quote, or pass --mount";
            return Err(invalid("a function can mount only what is in its kustomization's folder", hint).at(mount.at()));
        }
        mounts.push(mount_option(layer, &kind, &from, &to, mount.flag("rw")?));
    }
    for mount in &options.function_mounts {
        let part = |keys: &[&str]| {
            let mut pairs = mount.split(',').filter_map(|pair| pair.split_once('='));
            pairs.rfind(|(key, _)| keys.contains(key)).map_or("", |(_, value)| value)
        };
        let from = part(&["src", "source"]);
        let to = part(&["dst", "target"]);
        mounts.push(mount_option(layer, part(&["type"]), from, to, part(&["rw"]) == "true"));
    }
    let mut environment = Environment::of(layer, container)?;
    for name in
        ["LOG_TO_STDERR", "STRUCTURED_RESULTS"].into_iter().filter(|name| !environment.passed_on.contains(*name))
    {
        environment.values.entry(name.into()).or_insert_with(|| "true".into());
    }
    let variables =
        environment.values.iter().map(|(name, value)| format!("{name}={value}")).chain(environment.passed_on);
    Ok(Command::new("docker")
        .args(["run", "--rm", "-i", "-a", "STDIN", "-a", "STDOUT", "-a", "STDERR"])
        .args(["--network", if network { "host" } else { "none" }])
        .args(["--user", &if options.as_current_user { current_user() } else { "nobody".into() }])
        .arg("--security-opt=no-new-privileges")
        .args((!layer.context.host.sources.may_download()).then_some("--pull=never"))
        .args(mounts.into_iter().flat_map(|mount| ["--mount".into(), mount]))
        .args(variables.flat_map(|variable| ["-e".into(), variable]))
        .arg(image.as_str())
        .dir(layer.dir))
}

fn mount_option(layer: &Layer, kind: &str, from: &str, to: &str, writable: bool) -> String {
    let from = normalize(&layer.dir.join(from));
    let mode = if writable { "" } else { ",readonly" };
    format!("type={kind},source={},target={to}{mode}", from.display())
}

#[cfg(unix)]
fn current_user() -> String {
    format!("{}:{}", rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw())
}

#[cfg(not(unix))]
fn current_user() -> String {
    "nobody".into()
}
