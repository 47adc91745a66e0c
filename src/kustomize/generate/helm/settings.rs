//! A chart's settings, in their three spellings.

use smol_str::SmolStr;

use crate::kustomize::fields::{Fields, Text, as_json};
use crate::kustomize::layer::Layer;
use crate::trace::{Code, Place, Problem, Result};
use crate::yaml::Node;

#[rustfmt::skip]
const FIELDS: &[&str] = &[
    "name", "version", "repo", "releaseName", "namespace", "additionalValuesFiles", "valuesFile", "valuesInline",
    "valuesMerge", "includeCRDs", "skipHooks", "apiVersions", "kubeVersion", "nameTemplate", "skipTests", "debug", "devel",
];
#[rustfmt::skip]
const OLD_FIELDS: &[&str] = &[
    "chartName", "chartVersion", "chartRepoUrl", "chartHome", "chartRepoName", "helmBin", "helmHome", "values",
    "valuesLocal", "valuesMerge", "releaseName", "releaseNamespace", "extraArgs",
];

/// How `valuesInline` meets the values file.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ValuesMerge {
    #[default]
    InlineWins,
    FileWins,
    InlineAlone,
}

#[derive(Default)]
pub struct Chart {
    pub at: Option<Place>,
    pub name: Text,
    pub home: Option<Text>,
    pub version: SmolStr,
    pub repository: Option<Text>,
    pub release: Option<Text>,
    pub namespace: Option<Text>,
    pub name_template: Option<Text>,
    pub values_file: Option<Text>,
    pub more_values_files: Vec<Text>,
    pub inline_values: Option<Node>,
    pub merge: ValuesMerge,
    pub api_versions: Vec<Text>,
    pub kube_version: Option<Text>,
    pub include_crds: bool,
    pub skip_tests: bool,
    pub skip_hooks: bool,
    pub devel: bool,
}

impl Chart {
    /// Those of `helmCharts`, and then those of `helmChartInflationGenerator`.
    pub fn all_of(layer: &Layer) -> Result<Vec<Self>> {
        let fields = layer.kustomization.fields();
        let globals = fields.child("helmGlobals", &["chartHome", "configHome"])?;
        let mut home = globals.map(|globals| globals.text("chartHome")).transpose()?.flatten();
        let mut charts: Vec<Self> =
            fields.children("helmCharts", FIELDS)?.into_iter().map(Self::parse).collect::<Result<_>>()?;
        for old in fields.children("helmChartInflationGenerator", OLD_FIELDS)? {
            charts.push(Self::common(old, ["chartName", "chartVersion", "chartRepoUrl", "values", "valuesLocal"])?);
            home = old.text("chartHome")?.filter(|_| globals.is_none()).or(home);
        }
        charts.iter_mut().for_each(|chart| chart.home.clone_from(&home));
        Ok(charts)
    }

    /// An entry of `helmCharts`, or the plugin's settings.
    pub fn parse(fields: Fields) -> Result<Self> {
        fields.flag("debug")?;
        Ok(Self {
            home: fields.text("chartHome")?,
            namespace: fields.text("namespace")?,
            name_template: fields.text("nameTemplate")?,
            more_values_files: fields.texts("additionalValuesFiles")?,
            api_versions: fields.texts("apiVersions")?,
            kube_version: fields.text("kubeVersion")?,
            include_crds: fields.flag("includeCRDs")?,
            skip_tests: fields.flag("skipTests")?,
            skip_hooks: fields.flag("skipHooks")?,
            devel: fields.flag("devel")?,
            ..Self::common(fields, ["name", "version", "repo", "valuesFile", "valuesInline"])?
        })
    }

    fn common(fields: Fields, [name, version, repository, file, inline]: [&str; 5]) -> Result<Self> {
        let invalid = |message: String| Problem::error(Code::HelmSettings, message);
        let word = fields.text("valuesMerge")?.unwrap_or_default();
        let merge = match word.as_str() {
            "" | "override" => ValuesMerge::InlineWins,
            "merge" => ValuesMerge::FileWins,
            "replace" => ValuesMerge::InlineAlone,
            _ => {
                let problem = invalid(format!("valuesMerge cannot be {word}")).at(word.at);
                return Err(problem.hint("write override, merge or replace"));
            }
        };
        let release = fields.text("releaseName")?;
        if let Some(release) = release.as_ref().filter(|release| release.starts_with('-')) {
            let problem = invalid("a release name cannot start with a dash".into()).at(release.at);
            return Err(problem.hint("helm would take it for an option"));
        }
        let inline_values = fields.node(inline);
        if let Some(odd) = inline_values.filter(|values| !values.is_map()) {
            let problem = invalid(format!("{inline} must be a map, and this is {}", odd.kind_name())).at(odd.at);
            return Err(problem.hint("write `key: value` lines, with no `|` before them"));
        }
        let nameless = || invalid("this chart has no name".into()).at(fields.at()).hint(format!("add `{name}:`"));
        Ok(Self {
            at: fields.at(),
            name: fields.text(name)?.ok_or_else(nameless)?,
            version: fields.string(version)?,
            repository: fields.text(repository)?,
            release,
            values_file: fields.text(file)?,
            inline_values: inline_values.filter(|values| !values.is_empty()).map(as_json),
            merge,
            ..Self::default()
        })
    }
}
