//! The proxy for a URL, by the rules of Go, in which helm, kustomize and Flux are written.

use std::net::IpAddr;

use ureq::{Proxy, ProxyProtocol};
use url::{Host, Url};

use super::store::failed;
use crate::trace::Result;

/// `None` is a direct connection.
pub(super) fn for_url(url: &Url) -> Result<Option<Proxy>> {
    choose(url, &|name| std::env::var(name).ok())
}

fn choose(url: &Url, environment: &dyn Fn(&str) -> Option<String>) -> Result<Option<Proxy>> {
    let variable =
        |name: &str| [name, &name.to_lowercase()].into_iter().filter_map(environment).find(|value| !value.is_empty());
    let name = if url.scheme() == "https" { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let exceptions = variable("NO_PROXY").unwrap_or_default().to_lowercase();
    let is_direct = is_loopback(url) || exceptions.split(',').any(|exception| covers(exception.trim(), url));
    let Some(address) = variable(name).filter(|_| !is_direct) else { return Ok(None) };
    // The address may hold a password, so it is not quoted.
    match Proxy::new(&address) {
        Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => Ok(Some(proxy)),
        _ => Err(failed(format!("{name} does not name a proxy that overlens can use"))
            .hint("write it as http://HOST:PORT or https://HOST:PORT, or list the server in NO_PROXY")),
    }
}

pub(super) fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost") || ip_of(url).is_some_and(|ip| ip.is_loopback())
}

fn ip_of(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Domain(_) => None,
        Host::Ipv4(ip) => Some(ip.into()),
        Host::Ipv6(ip) => Some(ip.into()),
    }
}

/// Whether one entry of NO_PROXY covers a URL.
fn covers(exception: &str, url: &Url) -> bool {
    if let Some((network, bits)) = exception.split_once('/') {
        return in_network(ip_of(url), network, bits).unwrap_or(false);
    }
    let with_port = exception.rsplit_once(':').filter(|_| exception.parse::<IpAddr>().is_err());
    let (host, port) = with_port.map_or((exception, None), |(host, port)| (host, Some(port)));
    let own = url.host_str().unwrap_or_default();
    let is_host =
        match (host.trim_matches(['[', ']']).parse::<IpAddr>(), host.strip_prefix("*.").or(host.strip_prefix('.'))) {
            (Ok(ip), _) => ip_of(url) == Some(ip),
            _ if ip_of(url).is_some() => false,
            (_, Some(parent)) => own.ends_with(&format!(".{parent}")),
            (_, None) => !host.is_empty() && (own == host || own.ends_with(&format!(".{host}"))),
        };
    exception == "*" || (is_host && port.is_none_or(|port| port.parse().ok() == url.port_or_known_default()))
}

fn in_network(ip: Option<IpAddr>, network: &str, bits: &str) -> Option<bool> {
    let same_bits = match (ip?, network.parse().ok()?) {
        (IpAddr::V4(ip), IpAddr::V4(network)) => (ip.to_bits() ^ network.to_bits()).leading_zeros(),
        (IpAddr::V6(ip), IpAddr::V6(network)) => (ip.to_bits() ^ network.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(same_bits >= bits.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_proxied(url: &str, variables: &[(&str, &str)]) -> Result<bool> {
        let environment =
            |name: &str| variables.iter().find(|(own, _)| *own == name).map(|(_, value)| value.to_string());
        Ok(choose(&url.parse().unwrap(), &environment)?.is_some())
    }

    #[test]
    fn no_proxy_takes_subdomains_ports_and_networks() {
        let exceptions = "Corp.example , .below.example,*.star.example, port.example:8443, 192.0.2.0/25, 2001:db8::/32,,198.51.100.7";
        let variables = [("https_proxy", "proxy.example:3128"), ("NO_PROXY", exceptions)];
        let direct = "corp.example a.b.corp.example a.below.example a.star.example port.example:8443 192.0.2.127 \
                      [2001:db8::1] 198.51.100.7:444 localhost 127.0.0.2";
        let proxied = "notcorp.example below.example star.example port.example 192.0.2.128 198.51.100.8";
        for (hosts, expected) in [(direct, false), (proxied, true)] {
            for host in hosts.split(' ') {
                assert_eq!(is_proxied(&format!("https://{host}/"), &variables), Ok(expected), "{host}");
            }
        }
    }

    #[test]
    fn each_scheme_has_its_own_variable_and_a_bad_one_is_an_error() {
        let for_http = [("HTTP_PROXY", "http://proxy.example"), ("ALL_PROXY", "http://proxy.example")];
        assert_eq!(is_proxied("http://a.example", &for_http), Ok(true));
        assert_eq!(is_proxied("https://a.example", &for_http), Ok(false));
        for address in ["socks5://me:hunter2@proxy.example", "http://two words", "ftp://proxy.example"] {
            let problem = is_proxied("https://a.example", &[("HTTPS_PROXY", address)]).unwrap_err();
            assert_eq!(problem.message, "HTTPS_PROXY does not name a proxy that overlens can use");
        }
    }
}
