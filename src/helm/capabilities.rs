//! `.Capabilities`: the cluster and the Helm that a chart is told it has.

use std::rc::Rc;

use super::{HelmOptions, Release};
use crate::sources::{is_in_range, lenient_version};
use crate::template::{GoType, GoValue, Run, Struct, fail};
use crate::trace::{Code, Problem, Result};

/// The Helm whose output is matched, and what it assumes with no cluster to ask.
const HELM_VERSION: &str = "v4.2.0";
const GO_VERSION: &str = "go1.26.3";
const KUBE_VERSION: &str = "v1.36.0";
#[rustfmt::skip]
const API_GROUPS: &[(&str, &str)] = &[
    ("", "v1"), ("admissionregistration.k8s.io/", "v1 v1alpha1 v1beta1"), ("internal.apiserver.k8s.io/", "v1alpha1"),
    ("apps/", "v1 v1beta1 v1beta2"), ("authentication.k8s.io/", "v1 v1alpha1 v1beta1"),
    ("authorization.k8s.io/", "v1 v1beta1"), ("autoscaling/", "v1 v2"), ("batch/", "v1 v1beta1"),
    ("certificates.k8s.io/", "v1 v1beta1 v1alpha1"), ("coordination.k8s.io/", "v1alpha2 v1beta1 v1"),
    ("discovery.k8s.io/", "v1 v1beta1"), ("events.k8s.io/", "v1 v1beta1"), ("extensions/", "v1beta1"),
    ("flowcontrol.apiserver.k8s.io/", "v1 v1beta1 v1beta2 v1beta3"), ("networking.k8s.io/", "v1 v1beta1"),
    ("node.k8s.io/", "v1 v1alpha1 v1beta1"), ("policy/", "v1 v1beta1"),
    ("rbac.authorization.k8s.io/", "v1 v1beta1 v1alpha1"), ("resource.k8s.io/", "v1 v1beta2 v1beta1 v1alpha3"),
    ("scheduling.k8s.io/", "v1alpha2 v1beta1 v1"), ("storage.k8s.io/", "v1beta1 v1 v1alpha1"),
    ("storagemigration.k8s.io/", "v1beta1"), ("apiextensions.k8s.io/", "v1beta1 v1"),
];

const VERSION_SET: &GoType = &GoType {
    methods: Some(|run, versions, name, arguments| {
        (name == "Has").then(|| match arguments {
            [wanted] if wanted.as_str().is_some() => {
                let has = versions.as_list().unwrap_or_default().iter().any(|known| known.str() == wanted.str());
                let reason = if has { "the cluster has this API" } else { "--api-versions does not name this API" };
                Ok(GoValue::from(has).with_origin(run.outside(reason)))
            }
            _ => Err(fail("Has needs one string")),
        })
    }),
    ..GoType::named("common.VersionSet")
};

#[derive(Clone, PartialEq)]
pub(super) struct Capabilities {
    kube: KubeVersion,
    more_apis: Vec<String>,
}

#[derive(Clone, PartialEq)]
struct KubeVersion {
    /// As it was given, with a `v`.
    given: String,
    /// Only its numbers.
    numbers: Vec<u64>,
}

impl Capabilities {
    pub fn new(release: &Release, options: &HelmOptions) -> Result<Self> {
        let text = release.kube_version(options).unwrap_or(KUBE_VERSION);
        let bare = text.strip_prefix('v').unwrap_or(text);
        let digits = bare.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
        let numbers: Vec<u64> = digits.split('.').map_while(|part| part.parse().ok()).collect();
        if numbers.len() < 2 {
            return Err(Problem::error(Code::HelmSettings, format!("{text} is not a version of Kubernetes"))
                .hint("write it like 1.33.0"));
        }
        let more_apis = release.api_versions(options).map(String::from).collect();
        Ok(Self { kube: KubeVersion { given: format!("v{bare}"), numbers }, more_apis })
    }

    pub fn check(&self, about: &super::about::About) -> Result<()> {
        let range = super::about::text_of(about.root.get("kubeVersion"));
        let admits = |version| is_in_range(&range, &version) == Some(true);
        if range.is_empty() || lenient_version(&self.kube.printed()).is_some_and(admits) {
            return Ok(());
        }
        let message = format!("the chart needs Kubernetes {range}, and this is {}", self.kube.given);
        let problem = Problem::error(Code::HelmSettings, message)
            .at(about.place("kubeVersion"))
            .hint("name your cluster's version with --kube-version");
        // A version that nobody named is only a guess.
        Err(if self.kube.given == KUBE_VERSION { problem.advisory() } else { problem })
    }

    pub fn value(&self) -> GoValue {
        let known = API_GROUPS
            .iter()
            .flat_map(|(group, versions)| versions.split(' ').map(move |version| format!("{group}{version}")));
        let apis = GoValue::list(known.chain(self.more_apis.iter().cloned()).map(GoValue::from), VERSION_SET);
        GoValue::of_struct(Whole { kube: Rc::new(self.kube.clone()), apis })
    }
}

struct Whole {
    kube: Rc<KubeVersion>,
    apis: GoValue,
}

fn field(fields: Vec<(&'static str, GoValue)>, name: &str) -> Option<Result<GoValue>> {
    fields.into_iter().find(|(known, _)| *known == name).map(|(_, value)| Ok(value))
}

impl Struct for Whole {
    fn type_name(&self) -> &'static str {
        "*common.Capabilities"
    }

    fn member(&self, _: &mut Run, name: &str, _: &[GoValue]) -> Option<Result<GoValue>> {
        field(self.encoded(), name)
    }

    fn text(&self) -> String {
        format!("&{}", self.printed())
    }

    fn printed(&self) -> String {
        let apis: Vec<&str> = self.apis.as_list().unwrap_or_default().iter().map(GoValue::str).collect();
        format!("{{{} [{}] {}}}", self.kube.text(), apis.join(" "), HelmVersion.text())
    }

    fn encoded(&self) -> Vec<(&'static str, GoValue)> {
        let kube = GoValue::new(crate::template::Data::Struct(self.kube.clone()));
        vec![
            ("KubeVersion", kube),
            ("APIVersions", self.apis.clone()),
            ("HelmVersion", GoValue::of_struct(HelmVersion)),
        ]
    }
}

impl Struct for KubeVersion {
    fn type_name(&self) -> &'static str {
        "common.KubeVersion"
    }

    fn member(&self, run: &mut Run, name: &str, _: &[GoValue]) -> Option<Result<GoValue>> {
        let value = match name {
            "String" => Ok(self.printed().into()),
            _ => field(self.encoded(), if name == "GitVersion" { "Version" } else { name })?,
        };
        Some(value.map(|value| value.with_origin(run.outside("the version of Kubernetes decides"))))
    }

    fn text(&self) -> String {
        format!("{{{} {} {} {}}}", self.given, self.printed(), self.numbers[0], self.numbers[1])
    }

    fn printed(&self) -> String {
        format!("v{}", self.numbers.iter().map(u64::to_string).collect::<Vec<_>>().join("."))
    }

    fn encoded(&self) -> Vec<(&'static str, GoValue)> {
        let number = |index: usize| self.numbers[index].to_string().into();
        vec![("Version", self.given.as_str().into()), ("Major", number(0)), ("Minor", number(1))]
    }
}

struct HelmVersion;

impl HelmVersion {
    /// Each field's name in Go, its name in JSON, and its value.
    const FIELDS: [(&str, &str, &str); 5] = [
        ("Version", "version", HELM_VERSION),
        ("GitCommit", "git_commit", ""),
        ("GitTreeState", "git_tree_state", "clean"),
        ("GoVersion", "go_version", GO_VERSION),
        ("KubeClientVersion", "kube_client_version", "v1.36"),
    ];
}

impl Struct for HelmVersion {
    fn type_name(&self) -> &'static str {
        "version.BuildInfo"
    }

    fn member(&self, _: &mut Run, name: &str, _: &[GoValue]) -> Option<Result<GoValue>> {
        Self::FIELDS.iter().find(|field| field.0 == name).map(|field| Ok(field.2.into()))
    }

    fn text(&self) -> String {
        format!("{{{}}}", Self::FIELDS.map(|field| field.2).join(" "))
    }

    fn encoded(&self) -> Vec<(&'static str, GoValue)> {
        Self::FIELDS.iter().filter(|field| !field.2.is_empty()).map(|field| (field.1, field.2.into())).collect()
    }
}
