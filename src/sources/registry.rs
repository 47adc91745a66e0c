//! The pull side of the OCI distribution protocol, for one repository.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::address::{Address, Login};
use super::http::{Client, Download, Response, header, parse_url, successful};
use super::logins::{self, DOCKER_HUB, TOKEN_USER};
use super::proxy::is_loopback;
use super::store::{Transfer, failed, no_such_ref};
use crate::exec::fingerprint;
use crate::trace::{Code, Problem, Result};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
const MAX_TAG_PAGES: usize = 1000;

pub(super) struct Registry<'a> {
    client: Client<'a>,
    host: String,
    repository: String,
    /// `scheme://host`, then any others to try if that one does not answer.
    origins: Vec<String>,
    login: Option<Login>,
    authorization: Option<String>,
}

impl<'a> Registry<'a> {
    pub fn new(transfer: &'a Transfer<'a>, address: &Address, insecure: bool) -> Result<Self> {
        let name = address.url.strip_prefix("oci://").unwrap_or_default().trim_end_matches('/');
        let (host, repository) = match name.split_once('/') {
            Some(("docker.io", path)) => (DOCKER_HUB, path),
            Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => (host, path),
            _ => (DOCKER_HUB, name),
        };
        if !repository.split('/').all(is_plain_name) || repository.contains(':') {
            return Err(failed("that is not an OCI repository").hint("write oci://HOST/NAME, with no tag or digest"));
        }
        let library = if logins::is_docker_hub(host) && !repository.contains('/') { "library/" } else { "" };
        let https = format!("https://{host}");
        let http = format!("http://{host}");
        let client = Client::new(transfer);
        let origins = if insecure || is_loopback(&parse_url(&http)?) { vec![http, https] } else { vec![https] };
        let host = host.to_owned();
        let repository = format!("{library}{repository}");
        Ok(Self { client, host, repository, origins, login: address.login.clone(), authorization: None })
    }

    pub fn tags(&mut self) -> Result<Vec<String>> {
        let mut tags = Vec::new();
        let mut query = String::new();
        for _ in 0..MAX_TAG_PAGES {
            let response = successful(self.get(&format!("tags/list{query}"))?)?;
            let link = header(&response, "link");
            let next = link.and_then(|link| Some(link.get(link.find('?')?..link.find('>')?)?.to_owned()));
            let page: Value = parse(&self.client.bytes(response)?)?;
            tags.extend(page["tags"].as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from));
            match next {
                Some(next) => query = next,
                None => break,
            }
        }
        Ok(tags)
    }

    /// The manifest of a tag or digest, and its own digest.
    pub fn manifest<T: DeserializeOwned>(&mut self, reference: &str) -> Result<(T, String)> {
        let is_digest = reference.contains(':');
        let response = is_plain_name(reference).then(|| self.get(&format!("manifests/{reference}"))).transpose()?;
        let Some(response) = response.filter(|response| response.status() != 404) else {
            let tags = if is_digest { Vec::new() } else { self.tags().unwrap_or_default() };
            return Err(no_such_ref(
                if is_digest { "digest" } else { "tag" },
                reference,
                tags.iter().map(String::as_str),
            ));
        };
        let bytes = self.client.bytes(successful(response)?)?;
        let digest = format!("sha256:{}", fingerprint(&bytes));
        if is_digest && digest != reference {
            return Err(Problem::error(Code::DigestMismatch, format!("the registry sent {digest} for {reference}")));
        }
        Ok((parse(&bytes)?, digest))
    }

    pub fn blob(&mut self, digest: &str) -> Result<Download> {
        if !is_plain_name(digest) {
            return Err(failed("its manifest names a layer that is not a digest"));
        }
        let response = successful(self.get(&format!("blobs/{digest}"))?)?;
        self.client.save(response)?.verify(digest)
    }

    /// Asks without credentials first, and then as the registry's challenge says.
    fn get(&mut self, path: &str) -> Result<Response> {
        let mut response = self.send(path);
        // A TLS server answers plain HTTP with a 400, or hangs up.
        if self.origins.len() > 1 && !response.as_ref().is_ok_and(|response| response.status() != 400) {
            if response.as_ref().is_err_and(|problem| problem.code == Code::FetchTimeout) {
                return response;
            }
            self.origins.remove(0);
            response = self.send(path);
        }
        self.origins.truncate(1);
        let mut response = response?;
        if response.status() == 401 {
            let challenge = header(&response, "www-authenticate");
            self.login = self.login.take().or_else(|| logins::for_registry(&self.host));
            self.authorization = self.answer(challenge.unwrap_or_default())?;
            response = self.send(path)?;
        }
        if matches!(response.status().as_u16(), 401 | 403) { Err(self.denied()) } else { Ok(response) }
    }

    fn send(&self, path: &str) -> Result<Response> {
        let mut headers = vec![("Accept", MANIFEST_TYPES)];
        headers.extend(self.authorization.as_deref().map(|value| ("Authorization", value)));
        self.client.get(&format!("{}/v2/{}/{path}", self.origins[0], self.repository), &headers)
    }

    fn answer(&self, challenge: &str) -> Result<Option<String>> {
        static PARAMETER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"([a-z]+)="([^"]*)""#).expect("the pattern is valid"));
        let basic = self.login.as_ref().map(Login::basic_header);
        if !challenge.to_ascii_lowercase().starts_with("bearer") {
            return Ok(basic);
        }
        let parameter = |name: &str| {
            PARAMETER
                .captures_iter(challenge)
                .map(|found| found.extract().1)
                .find(|[key, _]| *key == name)
                .map(|[_, value]| value)
        };
        let realm = parameter("realm").and_then(|realm| url::Url::parse(realm).ok());
        // Credentials that a TLS server asked for never travel in the clear.
        let realm = realm.filter(|realm| realm.scheme() == "https" || self.origins[0].starts_with("http:"));
        let mut realm = realm.ok_or_else(|| failed("the registry names no usable token service"))?;
        let scope = format!("repository:{}:pull", self.repository);
        let fields = [("service", parameter("service").unwrap_or_default()), ("scope", &scope)];
        let response = match self.login.as_ref().filter(|login| login.user == TOKEN_USER) {
            Some(login) => {
                let grant =
                    [("grant_type", "refresh_token"), ("refresh_token", &*login.password), ("client_id", "overlens")];
                self.client.post_form(realm.as_str(), &[&fields[..], &grant].concat())?
            }
            None => {
                realm.query_pairs_mut().extend_pairs(fields);
                self.client.get(realm.as_str(), basic.as_deref().map(|value| ("Authorization", value)).as_slice())?
            }
        };
        if response.status().is_client_error() && response.status() != 429 {
            return Err(self.denied());
        }
        let answer: Value = parse(&self.client.bytes(successful(response)?)?)?;
        Ok(answer["token"].as_str().or(answer["access_token"].as_str()).map(|token| format!("Bearer {token}")))
    }

    fn denied(&self) -> Problem {
        let reason = match self.login {
            Some(_) => "the registry refused the credentials",
            None => "the registry wants credentials, or the repository does not exist",
        };
        Problem::error(Code::FetchDenied, reason).hint(format!("run `docker login {}`", self.host))
    }
}

/// Whether `text` can stand as one segment of a URL's path.
fn is_plain_name(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('.') && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-:".contains(c))
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|_| failed("the server's answer is not a registry's"))
}
