//! HTTP requests that cannot hang, and downloads with their digests.

use std::fs;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use sha2::{Digest, Sha256};
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::address::{Address, Login};
use super::cache::cannot_write;
use super::store::{Transfer, failed, stalled};
use crate::trace::{Code, Problem, Result};

const MAX_DOWNLOAD_BYTES: u64 = 1 << 30;
const MAX_ANSWER_BYTES: u64 = 16 << 20;

pub(super) type Response = ureq::http::Response<ureq::Body>;

/// A finished download, in the transfer's folder until the next one.
pub(super) struct Download {
    pub path: PathBuf,
    pub sha256: String,
}

pub(super) struct Client<'a> {
    agent: ureq::Agent,
    transfer: &'a Transfer<'a>,
}

/// The system's certificate authorities, so that a company's own one counts. Where it has none, Mozilla's.
static ROOTS: LazyLock<RootCerts> = LazyLock::new(|| {
    let found = rustls_native_certs::load_native_certs().certs;
    let certificates: Vec<_> = found.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    if certificates.is_empty() { RootCerts::WebPki } else { RootCerts::new_with_certs(&certificates) }
});

pub(super) fn is_loopback(url: &str) -> bool {
    url::Url::parse(url).is_ok_and(|url| match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    })
}

impl<'a> Client<'a> {
    /// A client for the server at `url`.
    pub fn new(transfer: &'a Transfer<'a>, url: &str) -> Self {
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .root_certs(ROOTS.clone());
        let patience = Some(transfer.patience);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(ureq::Proxy::try_from_env().filter(|_| !is_loopback(url)))
            .user_agent(concat!("overlens/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_resolve(patience)
            .timeout_connect(patience)
            .timeout_per_read(patience)
            .timeout_per_write(patience);
        Self { agent: config.build().new_agent(), transfer }
    }

    /// Any reply is a success here: see [`successful`].
    pub fn get(&self, url: &str, headers: &[(&str, &str)]) -> Result<Response> {
        let request = headers.iter().fold(self.agent.get(url), |request, (name, value)| request.header(*name, *value));
        request.call().map_err(|error| self.explain(error))
    }

    pub fn post_form(&self, url: &str, fields: &[(&str, &str)]) -> Result<Response> {
        self.agent.post(url).send_form(fields.iter().copied()).map_err(|error| self.explain(error))
    }

    pub fn download(&self, address: &Address) -> Result<Download> {
        let authorization = address.login.as_ref().map(Login::basic_header);
        let headers = authorization.as_deref().map(|value| ("Authorization", value));
        self.save(successful(self.get(&address.url, headers.as_slice())?)?)
    }

    pub fn bytes(&self, mut response: Response) -> Result<Vec<u8>> {
        response.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec().map_err(|error| self.explain(error))
    }

    pub fn save(&self, response: Response) -> Result<Download> {
        let path = self.transfer.place.dir.join("download");
        let mut file = fs::File::create(&path).map_err(cannot_write)?;
        let mut body = response.into_body().into_with_config().limit(MAX_DOWNLOAD_BYTES).reader();
        let (mut digest, mut buffer, mut total) = (Sha256::new(), vec![0; 64 << 10], 0);
        loop {
            let count = body.read(&mut buffer).map_err(|error| self.explain(error.into()))?;
            if count == 0 {
                let sha256 = digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
                return Ok(Download { path, sha256 });
            }
            digest.update(&buffer[..count]);
            file.write_all(&buffer[..count]).map_err(cannot_write)?;
            if (total + count) >> 20 > total >> 20 {
                (self.transfer.report)(&format!("{} MB", (total + count) >> 20));
            }
            total += count;
        }
    }

    fn explain(&self, error: ureq::Error) -> Problem {
        match error {
            ureq::Error::Timeout(_) => stalled(self.transfer.patience),
            ureq::Error::BodyExceedsLimit(bytes) => {
                Problem::error(Code::Limit, format!("it is over {} MB", bytes >> 20))
            }
            // Their text would quote the URL, with its query.
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => failed("that is not a valid http:// or https:// URL"),
            ureq::Error::Io(error) if error.to_string().contains("certificate") => {
                failed(error.to_string()).hint("to trust your own authority, set SSL_CERT_FILE to a bundle that has it")
            }
            ureq::Error::Io(error) => failed(error.to_string()),
            error => failed(error.to_string()),
        }
    }
}

impl Download {
    pub fn verify(self, sha256: &str) -> Result<Self> {
        let expected = sha256.strip_prefix("sha256:").unwrap_or(sha256);
        if self.sha256.eq_ignore_ascii_case(expected) {
            return Ok(self);
        }
        Err(Problem::error(Code::DigestMismatch, format!("its sha256 is {}, not {expected}", self.sha256)))
    }
}

/// Turns any reply but a 2xx into a problem.
pub(super) fn successful(response: Response) -> Result<Response> {
    let message = format!("the server answered {}", response.status());
    match response.status().as_u16() {
        200..300 => Ok(response),
        401 | 403 => Err(Problem::error(Code::FetchDenied, message)),
        _ => Err(failed(message)),
    }
}
