//! Real servers on loopback, each ended when its value is dropped.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use base64::Engine;
use sha2::{Digest, Sha256};
use tiny_http::{Header, Request, Response};

pub const USER: &str = "deploy";
pub const PASSWORD: &str = "s3cret-word";
/// The bcrypt hash of `PASSWORD`, which is the only kind that the registry takes.
const PASSWORD_HASH: &str = "$2b$04$abcdefghijklmnopqrstuuzQDw2v3CQSMowG.sq3X.nH1lfmlmQMW";

pub type Reply = Response<std::io::Cursor<Vec<u8>>>;

pub fn basic(user: &str, password: &str) -> String {
    base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"))
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn header<'a>(request: &'a Request, name: &'static str) -> &'a str {
    request.headers().iter().find(|header| header.field.equiv(name)).map_or("", |header| header.value.as_str())
}

pub fn challenge(value: &str) -> Reply {
    Response::from_string("").with_status_code(401).with_header(Header::from_bytes("WWW-Authenticate", value).unwrap())
}

/// A tar.gz whose names are written as given, `..` included.
pub fn tarball(files: &[(&str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        header.set_cksum();
        tar.append(&header, text.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

/// An HTTP server that keeps the path of every request.
pub struct Http {
    pub host: String,
    server: Arc<tiny_http::Server>,
    log: Arc<Mutex<Vec<String>>>,
}

impl Http {
    pub fn start(answer: impl Fn(&mut Request) -> Reply + Send + Sync + 'static) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let this = Self { host: server.server_addr().to_string(), server: server.clone(), log: Arc::default() };
        let (log, answer) = (this.log.clone(), Arc::new(answer));
        thread::spawn(move || {
            for mut request in server.incoming_requests() {
                log.lock().unwrap().push(request.url().to_owned());
                let answer = answer.clone();
                thread::spawn(move || {
                    let reply = answer(&mut request);
                    // Some tests kill the client.
                    let _ = request.respond(reply);
                });
            }
        });
        this
    }

    pub fn files(files: Vec<(String, Vec<u8>)>) -> Self {
        Self::start(move |request| match files.iter().find(|(path, _)| request.url() == path) {
            Some((_, bytes)) => Response::from_data(bytes.clone()),
            None => Response::from_string("").with_status_code(404),
        })
    }

    /// The repositories under `root`, for `USER` with the password that `password_for` gives for a path.
    pub fn git(root: &Path, password_for: fn(&str) -> &'static str) -> Self {
        let root = root.to_owned();
        Self::start(move |request| {
            if header(request, "Authorization") != format!("Basic {}", basic(USER, password_for(request.url()))) {
                return challenge("Basic realm=\"git\"");
            }
            git_backend(&root, request)
        })
    }

    pub fn requests(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }
}

impl Drop for Http {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// Hands a request to git's own CGI program.
pub fn git_backend(root: &Path, request: &mut Request) -> Reply {
    let mut body = Vec::new();
    request.as_reader().read_to_end(&mut body).unwrap();
    let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
    let mut backend = Command::new("git")
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .envs([("GIT_HTTP_EXPORT_ALL", "1"), ("PATH_INFO", path), ("QUERY_STRING", query)])
        .env("REQUEST_METHOD", request.method().as_str())
        .env("CONTENT_TYPE", header(request, "Content-Type"))
        .env("HTTP_CONTENT_ENCODING", header(request, "Content-Encoding"))
        .env("GIT_PROTOCOL", header(request, "Git-Protocol"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    backend.stdin.take().unwrap().write_all(&body).unwrap();
    let output = backend.wait_with_output().unwrap().stdout;
    let end = output.windows(4).position(|window| window == b"\r\n\r\n").unwrap();
    let head = String::from_utf8_lossy(&output[..end]);
    let fields = head.lines().filter_map(|line| line.split_once(": "));
    fields.fold(Response::from_data(&output[end + 4..]), |reply, (name, value)| match name {
        "Status" => reply.with_status_code(value[..3].parse::<u16>().unwrap()),
        _ => reply.with_header(Header::from_bytes(name, value).unwrap()),
    })
}

/// A port that takes connections and never answers.
pub fn silent() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    (listener, host)
}

/// Debian's `docker-registry`, for `USER` alone.
pub struct Registry {
    pub host: String,
    process: Child,
}

impl Registry {
    pub fn start(dir: PathBuf) -> Self {
        fs::create_dir_all(&dir).unwrap();
        fs::write(dir.join("users"), format!("{USER}:{PASSWORD_HASH}\n")).unwrap();
        let config = serde_json::json!({
            "version": 0.1,
            "storage": { "filesystem": { "rootdirectory": dir.join("data") } },
            "http": { "addr": "127.0.0.1:0" },
            "auth": { "htpasswd": { "realm": "tests", "path": dir.join("users") } },
        });
        fs::write(dir.join("config.yml"), config.to_string()).unwrap();
        let mut command = Command::new("docker-registry");
        command.arg("serve").arg(dir.join("config.yml")).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut this = Self { host: String::new(), process: command.spawn().expect("docker-registry is installed") };
        let mut log = BufReader::new(this.process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address = |line: String| Some(line.split_once("listening on ")?.1.split('"').next()?.to_owned());
        this.host = log.find_map(address).expect("the registry starts");
        thread::spawn(move || log.count());
        this
    }

    /// Uploads layers, each with its media type, and returns the manifest's digest.
    pub fn push(&self, name: &str, tag: &str, layers: &[(&str, &[u8])]) -> String {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let authorization = format!("Basic {}", basic(USER, PASSWORD));
        let base = format!("http://{}/v2/{name}", self.host);
        let upload = |(media_type, bytes): &(&str, &[u8])| {
            let started = agent.post(format!("{base}/blobs/uploads/")).header("Authorization", &authorization);
            let location = started.send_empty().unwrap().headers()["location"].to_str().unwrap().to_owned();
            let digest = format!("sha256:{}", sha256(bytes));
            agent
                .put(format!("{location}&digest={digest}"))
                .header("Authorization", &authorization)
                .send(*bytes)
                .unwrap();
            serde_json::json!({ "mediaType": media_type, "digest": digest, "size": bytes.len() })
        };
        let media_type = "application/vnd.oci.image.manifest.v1+json";
        let manifest = serde_json::json!({
            "schemaVersion": 2,
            "mediaType": media_type,
            "config": upload(&("application/vnd.cncf.flux.config.v1+json", b"{}")),
            "layers": layers.iter().map(upload).collect::<Vec<_>>(),
        })
        .to_string();
        let request = agent.put(format!("{base}/manifests/{tag}")).header("Authorization", &authorization);
        request.header("Content-Type", media_type).send(&manifest).unwrap();
        format!("sha256:{}", sha256(manifest.as_bytes()))
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
