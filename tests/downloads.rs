//! Chart repositories, proxies and busy or slow servers, on loopback.
#![cfg(unix)]

mod common;
#[expect(dead_code, reason = "tests/sources.rs uses the rest")]
mod servers;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use common::{Repo, Run};
use serde_json::json;
use servers::{Http, PASSWORD, USER, basic, challenge, git_backend, header, sha256, tarball};
use tiny_http::{Header, Response};

const MANIFEST: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata: {version: '{{ .Chart.Version }}'}\n";

fn chart(version: &str) -> Vec<u8> {
    let about = format!("{{apiVersion: v2, name: web, version: {version}}}");
    tarball(&[("web/Chart.yaml", &about), ("web/values.yaml", ""), ("web/templates/web.yaml", MANIFEST)])
}

/// Serves this index, and the chart `VERSION.tgz` in any version.
fn chart_repository(index: String) -> Http {
    Http::start(move |request| match request.url().strip_suffix(".tgz") {
        Some(version) => Response::from_data(chart(&version[1..])),
        None => Response::from_string(index.clone()),
    })
}

fn installing(host: &str, version: &str) -> Repo {
    Repo::new(&format!(
        "#: kustomization.yaml\nhelmCharts: [{{name: web, repo: 'http://{host}', version: '{version}'}}]"
    ))
}

/// `c:web` is a HelmRelease.
fn releasing(repository: &str, version: &str) -> Repo {
    Repo::new(&format!(
        "#: c/all.yaml\n{{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {{name: r}}, spec: {{{repository}}}}}\n---\n\
         {{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {{name: web}}, \
         spec: {{chart: {{spec: {{chart: web, version: '{version}', sourceRef: {{kind: HelmRepository, name: r}}}}}}}}}}"
    ))
}

fn build(repo: &Repo, target: &str) -> Run {
    repo.run(&format!("build {target} --enable-helm --fetch --format json"))
}

fn version(run: Run) -> String {
    run.json()[0]["data"]["version"].as_str().unwrap().to_owned()
}

fn index_of(versions: &[(&str, &str)]) -> String {
    let release = |(version, year): &(&str, &str)| {
        json!({"apiVersion": "v2", "name": "web", "version": version, "urls": [format!("{version}.tgz")],
               "created": format!("{year}-01-01T00:00:00Z"), "digest": "00ff"})
    };
    json!({"apiVersion": "v1", "entries": {"web": versions.iter().map(release).collect::<Vec<_>>()}}).to_string()
}

/// Passes each connection on to `host`, and its answers back in pieces with a pause after each.
/// As a proxy, it first takes a CONNECT, and tells what that asked for.
fn relay(host: String, pause: Duration, tunnels: Option<mpsc::Sender<String>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut client in listener.incoming().map(Result::unwrap) {
            let mut incoming = BufReader::new(client.try_clone().unwrap());
            if let Some(tunnels) = &tunnels {
                let head: Vec<_> =
                    incoming.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
                tunnels.send(head[0].clone()).unwrap();
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            }
            let mut server = TcpStream::connect(&host).unwrap();
            let mut outgoing = server.try_clone().unwrap();
            thread::spawn(move || std::io::copy(&mut incoming, &mut outgoing));
            thread::spawn(move || {
                let mut piece = [0; 32 << 10];
                while let Ok(count @ 1..) = server.read(&mut piece) {
                    client.write_all(&piece[..count])?;
                    thread::sleep(pause);
                }
                std::io::Result::Ok(())
            });
        }
    });
    own
}

#[test]
fn a_json_index_is_read_by_each_tools_rules_and_a_wrong_digest_is_a_warning() {
    let server =
        chart_repository(index_of(&[("1.2.3+a", "2001"), ("1.2.3+b", "2003"), ("1.2.3+c", "2002"), ("7", "2000")]));
    let run = build(&installing(&server.host, ">=1.0.0"), ".");
    assert!(run.stderr.contains("warning: ") && run.stderr.contains("the index says 00ff"), "{}", run.stderr);
    assert_eq!(version(run), "7");
    assert_eq!(version(build(&releasing(&format!("url: 'http://{}'", server.host), ">=1.0.0"), "c:web")), "1.2.3+b");
}

#[test]
#[ignore = "needs helm"]
fn helm_picks_the_same_versions() {
    let versions = ["1.2.3+a", "1.2.3+b", "1.10", "2.0.0-rc.1", "v1.4.0", "7"].map(|version| (version, "2001"));
    let server = chart_repository(index_of(&versions));
    for range in [">=1.0.0", "~1.2", "1.x", "<2.0.0-z", "1.4.0", "1.2.3+b"] {
        let repo = installing(&server.host, range);
        let url = format!("http://{}", server.host);
        let theirs =
            Run::of(repo.command("helm").args(["template", "web", "--repo", &url, "--version", range])).success();
        let ours = version(build(&repo, "."));
        assert!(theirs.contains(&format!("'{ours}'")), "{range}: {ours}, where helm prints {theirs}");
    }
}

#[test]
fn an_index_may_be_larger_than_any_other_file_and_its_faults_are_shown() {
    let index =
        format!("entries:\n  web: [{{version: 1.0.0, urls: [1.0.0.tgz]}}]\n  other: '{}'\n", ",".repeat(2_100_000));
    assert_eq!(version(build(&installing(&chart_repository(index).host, ""), ".")), "1.0.0");
    let broken = chart_repository("entries:\n  web:\n\t- version: 1.0.0\n".into());
    let refusal = build(&installing(&broken.host, ""), ".").refusal();
    assert!(refusal.contains("index.yaml, line 3: a tab"), "{refusal}");
}

#[test]
fn an_index_may_point_into_a_registry() {
    let (package, layer) = (chart("1.0.0"), "application/vnd.cncf.helm.chart.content.v1.tar+gzip");
    let digest = format!("sha256:{}", sha256(&package));
    let manifest = json!({"layers": [{"mediaType": layer, "digest": digest}]}).to_string();
    let registry = Http::files(vec![
        ("/v2/charts/web/manifests/1.0.0".into(), manifest.into()),
        (format!("/v2/charts/web/blobs/{digest}"), package),
    ]);
    let server = chart_repository(format!(
        "entries: {{web: [{{version: 1.0.0, urls: ['oci://{}/charts/web:1.0.0']}}]}}",
        registry.host
    ));
    assert_eq!(version(build(&installing(&server.host, "1.x"), ".")), "1.0.0");
}

#[test]
fn credentials_go_to_another_host_only_if_they_are_passed_on() {
    let storage =
        Http::start(|request| match header(request, "Authorization") == format!("Basic {}", basic(USER, PASSWORD)) {
            true => Response::from_data(chart("1.0.0")),
            false => challenge("Basic"),
        });
    let server =
        chart_repository(format!("entries: {{web: [{{version: 1.0.0, urls: ['http://{}/web']}}]}}", storage.host));
    let url = format!("url: 'http://{USER}:{PASSWORD}@{}'", server.host);
    assert!(build(&releasing(&url, "1.0.0"), "c:web").refusal().contains("401"));
    assert_eq!(version(build(&releasing(&format!("{url}, passCredentials: true"), "1.0.0"), "c:web")), "1.0.0");
}

#[test]
fn a_redirect_to_another_server_is_followed_without_the_credentials() {
    let storage = Http::start(|request| {
        Response::from_string(MANIFEST.replace("{{ .Chart.Version }}", header(request, "Authorization")))
    });
    let location = Header::from_bytes("Location", format!("http://{}/b.yaml", storage.host)).unwrap();
    let server = Http::start(move |_| Response::from_string("").with_status_code(302).with_header(location.clone()));
    let repo =
        Repo::new(&format!("#: kustomization.yaml\nresources: ['http://{USER}:{PASSWORD}@{}/a.yaml']", server.host));
    assert_eq!(version(build(&repo, ".")), "");
}

#[test]
fn a_busy_server_is_asked_again_and_is_not_taken_for_a_missing_login() {
    let busy = |status: u16, wait: &str| {
        Response::from_string("").with_status_code(status).with_header(Header::from_bytes("Retry-After", wait).unwrap())
    };
    let asked = AtomicUsize::new(0);
    let server = Http::start(move |request| match (request.url(), asked.fetch_add(1, Ordering::Relaxed)) {
        ("/a.yaml", 0) => busy(429, "0"),
        ("/a.yaml", 1) => busy(503, "Mon, 01 Jan 2001 00:00:00 GMT"),
        ("/a.yaml", _) => Response::from_string(MANIFEST),
        (url, _) if url.starts_with("/token") => busy(429, "3600"),
        _ => challenge(&format!("Bearer realm=\"http://{}/token\"", header(request, "Host"))),
    });
    build(&Repo::new(&format!("#: kustomization.yaml\nresources: ['http://{}/a.yaml']", server.host)), ".").success();
    let refusal =
        build(&releasing(&format!("type: oci, url: 'oci://{}/charts'", server.host), "1.0.0"), "c:web").refusal();
    assert!(refusal.contains("try again in 3600 s") && !refusal.contains("docker login"), "{refusal}");
}

#[test]
fn a_download_goes_through_the_proxy() {
    let server = Http::files(vec![("/a.yaml".into(), MANIFEST.into())]);
    let (tunnels, asked) = mpsc::channel();
    let proxy = relay(server.host.clone(), Duration::ZERO, Some(tunnels));
    let repo = Repo::new("#: kustomization.yaml\nresources: ['http://files.invalid/a.yaml']");
    Run::of(repo.overlens().args(["build", "--fetch", "."]).env("HTTP_PROXY", proxy)).success();
    assert_eq!(asked.try_recv().unwrap(), "CONNECT files.invalid:80 HTTP/1.1");
}

#[test]
fn a_git_download_of_one_large_file_may_take_longer_than_the_server_may_stay_silent() {
    let upstream = Repo::new(&format!("#: kustomization.yaml\nresources: [web.yaml]\n#: web.yaml\n{MANIFEST}"));
    let mut random = fastrand::Rng::with_seed(1);
    upstream.write("large", std::iter::repeat_with(|| random.u8(..)).take(3 << 20).collect::<Vec<_>>());
    upstream.commit();
    let root = upstream.root.clone();
    let server = Http::start(move |request| git_backend(&root, request));
    let slow = relay(server.host.clone(), Duration::from_millis(60), None);
    let repo = Repo::new(&format!("#: kustomization.yaml\nresources: ['http://{slow}/.git?timeout=4']"));
    build(&repo, ".").success();
}
