//! Credentials that the user has given to Docker and Helm.

use std::fs;
use std::path::PathBuf;

use base64::Engine;
use etcetera::BaseStrategy;
use serde::Deserialize;
use serde_json::Value;

use super::address::{Address, Login};
use crate::exec::Command;
use crate::files::{Disk, Files};
use crate::settings;

/// The user name that marks a password as an OAuth refresh token, in Docker's helper protocol.
pub(super) const TOKEN_USER: &str = "<token>";
pub(super) const DOCKER_HUB: &str = "index.docker.io";

/// What `docker login` or `helm registry login` stored for a registry.
pub(super) fn for_registry(host: &str) -> Option<Login> {
    let docker = from_env("DOCKER_CONFIG").or_else(|| Some(etcetera::home_dir().ok()?.join(".docker")));
    let configs =
        [docker.map(|dir| dir.join("config.json")), helm_file("HELM_REGISTRY_CONFIG", "registry/config.json")];
    let mut configs =
        configs.into_iter().flatten().filter_map(|path| serde_json::from_slice(&fs::read(path).ok()?).ok());
    configs.find_map(|config| from_docker_config(&config, host))
}

pub(super) fn is_docker_hub(host: &str) -> bool {
    [DOCKER_HUB, "docker.io", "registry-1.docker.io"].contains(&host)
}

fn from_docker_config(config: &Value, host: &str) -> Option<Login> {
    let names_host = |name: &str| {
        let named = name.rsplit("://").next().and_then(|rest| rest.split('/').next()).unwrap_or_default();
        named == host || (is_docker_hub(named) && is_docker_hub(host))
    };
    let entry_in = |table: &str| Some(config[table].as_object()?.iter().find(|(name, _)| names_host(name))?.1);
    let server = if is_docker_hub(host) { "https://index.docker.io/v1/" } else { host };
    let helper = entry_in("credHelpers").unwrap_or(&config["credsStore"]).as_str();
    if let Some(login) = helper.and_then(|helper| ask_helper(helper, server)) {
        return Some(login);
    }
    let entry = entry_in("auths")?;
    let text = |key: &str| entry[key].as_str().filter(|text| !text.is_empty());
    if let Some(token) = text("identitytoken") {
        return Some(Login { user: TOKEN_USER.into(), password: token.into() });
    }
    let Some(encoded) = text("auth") else {
        return Some(Login { user: text("username")?.into(), password: text("password")?.into() });
    };
    let pair = String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded).ok()?).ok()?;
    pair.split_once(':').map(|(user, password)| Login { user: user.into(), password: password.into() })
}

/// A helper that fails has no entry for the server, and the pull goes on without one.
fn ask_helper(helper: &str, server: &str) -> Option<Login> {
    let output = Command::new(format!("docker-credential-{helper}")).arg("get").stdin(server).run().ok()?;
    let answer: Value = serde_json::from_slice(&output.stdout).ok()?;
    Some(Login { user: answer["Username"].as_str()?.into(), password: answer["Secret"].as_str()?.into() })
}

pub(super) struct RepositoryLogin {
    pub login: Login,
    pub pass_credentials: bool,
}

/// What `helm repo add --username` stored for a chart repository.
pub(super) fn for_helm_repository(address: &Address) -> Option<RepositoryLogin> {
    #[derive(Default, Deserialize)]
    struct Config {
        repositories: Vec<Repository>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Repository {
        url: String,
        username: String,
        password: String,
        pass_credentials_all: bool,
    }
    let file = Disk.read(&helm_file("HELM_REPOSITORY_CONFIG", "repositories.yaml")?).ok()?;
    let mut known = settings::parse::<Config>(&file).ok()?.repositories.into_iter();
    known
        .find(|known| {
            known.url.trim_end_matches('/') == address.url.trim_end_matches('/') && !known.username.is_empty()
        })
        .map(|known| RepositoryLogin {
            login: Login { user: known.username, password: known.password },
            pass_credentials: known.pass_credentials_all,
        })
}

fn helm_file(variable: &str, name: &str) -> Option<PathBuf> {
    let native = || Some(etcetera::base_strategy::choose_native_strategy().ok()?.config_dir());
    let home =
        || from_env("HELM_CONFIG_HOME").or_else(|| Some(from_env("XDG_CONFIG_HOME").or_else(native)?.join("helm")));
    from_env(variable).or_else(|| Some(home()?.join(name)))
}

fn from_env(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_to_docker_hub_serves_each_of_its_names_and_no_other() {
        let config =
            serde_json::json!({"auths": {"https://index.docker.io/v1/": {"username": "me", "password": "pw"}}});
        let hosts = ["registry-1.docker.io", DOCKER_HUB, "docker.io.example"];
        assert_eq!(hosts.map(|host| from_docker_config(&config, host).is_some()), [true, true, false]);
    }
}
