//! URLs: their credentials, their names on screen, and when two mean the same.

use base64::Engine;

/// A user name and password. It has no `Debug` or `Display`, so that it cannot be printed by accident.
#[derive(Clone, PartialEq)]
pub(super) struct Login {
    pub user: String,
    pub password: String,
}

impl Login {
    pub fn basic_header(&self) -> String {
        let pair = format!("{}:{}", self.user, self.password);
        format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(pair))
    }
}

/// A URL with its credentials taken out.
pub(super) struct Address {
    pub url: String,
    pub login: Option<Login>,
}

impl Address {
    pub fn new(url: &str) -> Self {
        let unchanged = || Self { url: url.to_owned(), login: None };
        let Some((scheme, rest)) = url.split_once("://") else { return unchanged() };
        let mut authority = rest.split('/').next().unwrap_or(rest);
        // What follows a host's colon is a port. Anything else is a password with a bare `/` in it.
        let is_port = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit()) || text.ends_with(']');
        if !authority.contains('@') && authority.rsplit_once(':').is_some_and(|(_, tail)| !is_port(tail)) {
            authority = rest.find('@').map_or(authority, |at| &rest[..=at]);
        }
        let Some((login, _)) = authority.rsplit_once('@') else { return unchanged() };
        let rest = &rest[login.len() + 1..];
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        if scheme.to_ascii_lowercase().contains("ssh") {
            // Here the user picks an account and is no secret, and ssh takes no password from a URL.
            return Self { url: format!("{scheme}://{user}@{rest}"), login: None };
        }
        let login = Login { user: percent_decode(user), password: percent_decode(password) };
        Self { url: format!("{scheme}://{rest}"), login: Some(login) }
    }

    /// `scheme://host:port`.
    pub fn origin(&self) -> &str {
        let host = self.url.find("://").map_or(0, |at| at + 3);
        &self.url[..self.url[host..].find(['/', '?']).map_or(self.url.len(), |end| host + end)]
    }

    /// The URL without its query, which may hold a token.
    pub fn shown(&self) -> &str {
        self.url.split(['?', '#']).next().unwrap_or_default()
    }

    /// The host and path alone, as a place names them.
    pub fn name(&self) -> String {
        let url = self.shown().trim_end_matches('/');
        let url = url.strip_suffix(".git").unwrap_or(url).trim_end_matches('/');
        let without_user = |text: &str| {
            let user = text.split('/').next().and_then(|authority| authority.rfind('@'));
            text[user.map_or(0, |at| at + 1)..].to_owned()
        };
        match url.split_once("://") {
            Some(("file", _)) => url.to_owned(),
            Some((_, rest)) => without_user(rest),
            None => without_user(url).replacen(":/", ":", 1).replacen(':', "/", 1),
        }
    }
}

/// The host and path of a repository, without `.git`.
pub fn repository_name(url: &str) -> String {
    Address::new(url).name()
}

/// Equal for the HTTPS, SSH and scp spellings of one repository.
pub fn repository_identity(url: &str) -> String {
    let name = Address::new(url).name();
    if let Some(path) = name.strip_prefix("file://").or(name.starts_with('/').then_some(&name)) {
        return path.to_owned();
    }
    let (host, path) = name.split_once('/').unwrap_or((&name, ""));
    let is_ssh = url.starts_with("ssh://");
    let host = host.rsplit_once(':').filter(|(_, port)| is_ssh || *port == "443").map_or(host, |(host, _)| host);
    format!("{host}/{path}").to_lowercase()
}

fn percent_decode(text: &str) -> String {
    let literal = text.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    url::form_urlencoded::parse(literal.as_bytes()).map(|(decoded, _)| decoded).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_leave_the_url() {
        for (url, clean, password) in [
            ("https://me:p%40s+s@git.example/a@b", "https://git.example/a@b", Some("p@s+s")),
            ("https://me:a@b@git.example:8443/a", "https://git.example:8443/a", Some("a@b")),
            ("https://me:a/b@git.example/a", "https://git.example/a", Some("a/b")),
            ("https://token@git.example/a", "https://git.example/a", Some("")),
            ("https://git.example:8443/a@b", "https://git.example:8443/a@b", None),
            ("ssh://git:secret@git.example/a", "ssh://git@git.example/a", None),
        ] {
            let address = Address::new(url);
            assert_eq!(address.url, clean);
            assert_eq!(address.login.as_ref().map(|login| login.password.as_str()), password);
        }
    }

    #[test]
    fn spellings_of_one_repository_agree() {
        for url in
            ["https://t@Git.example/org/shop.git/", "ssh://git@git.example:22/org/shop", "git@git.example:org/shop.git"]
        {
            assert_eq!(repository_identity(url), "git.example/org/shop");
        }
        assert_eq!(repository_identity("file:///srv/shop.git"), repository_identity("/srv/shop"));
    }
}
