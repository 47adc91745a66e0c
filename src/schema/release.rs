//! A release of Kubernetes.

use std::fmt;
use std::str::FromStr;

/// The minor version of a 1.x release. Patch releases do not change the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release(pub u32);

impl Release {
    pub const OLDEST: Self = Self(29);
    pub const NEWEST: Self = Self(34);

    /// The nearest release whose schemas are built in.
    pub fn nearest_known(self) -> Self {
        self.clamp(Self::OLDEST, Self::NEWEST)
    }
}

impl Default for Release {
    fn default() -> Self {
        Self::NEWEST
    }
}

/// Reads `1.31`, `v1.31.4` and `1.31.4-gke.100`.
impl FromStr for Release {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let rest = text.trim_start_matches('v').strip_prefix("1.");
        let minor = rest.and_then(|rest| rest.split(['.', '-', '+']).next()?.parse().ok());
        minor.map(Self).ok_or("write a Kubernetes version such as 1.31")
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}
