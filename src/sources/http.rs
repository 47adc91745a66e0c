//! HTTP requests that cannot hang, and downloads with their digests.

use std::fs;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use url::Url;

use super::address::{Address, Login};
use super::cache::cannot_write;
use super::proxy;
use super::store::{Transfer, failed, stalled};
use crate::trace::{Code, Problem, Result};

const MAX_DOWNLOAD_BYTES: u64 = 1 << 30;
const MAX_ANSWER_BYTES: u64 = 16 << 20;
const MAX_REDIRECTS: usize = 10;
/// Before each further attempt, unless the server says how long to wait.
const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(3)];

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

impl<'a> Client<'a> {
    pub fn new(transfer: &'a Transfer<'a>) -> Self {
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .root_certs(ROOTS.clone());
        let patience = Some(transfer.patience);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("overlens/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            // Each step of a redirect has its own proxy, so they are followed here.
            .max_redirects(0)
            .timeout_resolve(patience)
            .timeout_connect(patience)
            .timeout_per_read(patience)
            .timeout_per_write(patience);
        Self { agent: config.build().new_agent(), transfer }
    }

    /// Any reply is a success here: see [`successful`].
    pub fn get(&self, url: &str, headers: &[(&str, &str)]) -> Result<Response> {
        let first = parse_url(url)?;
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let is_trusted = url.host() == first.host() && (url.origin() == first.origin() || url.scheme() == "https");
            let response = self.retrying(&url, |proxy| {
                let request = self.agent.get(url.as_str()).config().proxy(proxy).build();
                let headers = headers.iter().filter(|(name, _)| is_trusted || *name != "Authorization");
                headers.fold(request, |request, (name, value)| request.header(*name, *value)).call()
            })?;
            match header(&response, "location").filter(|_| response.status().is_redirection()) {
                Some(location) => url = url.join(location).map_err(|_| failed("it redirects to no valid URL"))?,
                None => return Ok(response),
            }
        }
        Err(failed(format!("it redirects over {MAX_REDIRECTS} times")))
    }

    pub fn post_form(&self, url: &str, fields: &[(&str, &str)]) -> Result<Response> {
        self.retrying(&parse_url(url)?, |proxy| {
            self.agent.post(url).config().proxy(proxy).build().send_form(fields.iter().copied())
        })
    }

    /// Asks again while the server is busy, unless it wants a longer wait than it may stay silent for.
    fn retrying(
        &self,
        url: &Url,
        send: impl Fn(Option<ureq::Proxy>) -> Result<Response, ureq::Error>,
    ) -> Result<Response> {
        let proxy = proxy::for_url(url)?;
        let through_proxy = proxy.as_ref().map(|proxy| format!("it was asked through the proxy {}", proxy.host()));
        let mut pauses = PAUSES.into_iter();
        loop {
            let response = send(proxy.clone()).map_err(|error| self.explain(error).hints(through_proxy.clone()))?;
            let is_busy = matches!(response.status().as_u16(), 429 | 500 | 502..600);
            let pause = pauses.next().filter(|_| is_busy).map(|usual| retry_after(&response).unwrap_or(usual));
            let Some(pause) = pause.filter(|pause| *pause <= self.transfer.patience) else { return Ok(response) };
            (self.transfer.report)(&format!("{}, so waiting {pause:?}", response.status()));
            std::thread::sleep(pause);
        }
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
        let mut digest = Sha256::new();
        let mut buffer = vec![0; 64 << 10];
        let mut total = 0;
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
    pub fn has_digest(&self, sha256: &str) -> bool {
        self.sha256.eq_ignore_ascii_case(sha256.trim_start_matches("sha256:"))
    }

    pub fn verify(self, sha256: &str) -> Result<Self> {
        if self.has_digest(sha256) {
            return Ok(self);
        }
        let expected = sha256.trim_start_matches("sha256:");
        Err(Problem::error(Code::DigestMismatch, format!("its sha256 is {}, not {expected}", self.sha256)))
    }
}

/// The error does not quote the URL, whose query may hold a token.
pub(super) fn parse_url(url: &str) -> Result<Url> {
    Url::parse(url).map_err(|_| failed("that is not a valid http:// or https:// URL"))
}

pub(super) fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The header holds seconds, or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = header(response, "retry-after")?;
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let time = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
        Some(time.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
    })
}

/// Turns any reply but a 2xx into a problem.
pub(super) fn successful(response: Response) -> Result<Response> {
    let message = format!("the server answered {}", response.status());
    match response.status().as_u16() {
        200..300 => Ok(response),
        401 | 403 => Err(Problem::error(Code::FetchDenied, message)),
        429 => Err(failed(message).hint(match retry_after(&response) {
            Some(wait) => format!("it limits requests: try again in {} s", wait.as_secs()),
            None => "it limits requests: try again later".into(),
        })),
        _ => Err(failed(message)),
    }
}
