//! How a chart is to be installed.

use std::path::PathBuf;

use super::Values;
use super::values::quoted;
use crate::template::{Chance, Data, Run, Template};
use crate::trace::{Code, Place, Problem, Result};
use crate::yaml::{Node, Value};

const LONGEST_NAME: usize = 53;

/// What the command line says about every chart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HelmOptions {
    /// A helm program that renders instead of overlens.
    pub command: Option<PathBuf>,
    /// For releases that name none themselves.
    pub api_versions: Vec<String>,
    pub kube_version: Option<String>,
    pub debug: bool,
    pub chance: Chance,
}

/// The default is what `helm template` does with no flags.
#[derive(Clone, Debug, Default)]
pub struct Release {
    /// The entry that asks for it.
    pub at: Option<Place>,
    /// A string, whose history the fields that use it lead to. So is the namespace.
    pub name: Option<Node>,
    pub namespace: Option<Node>,
    /// Each wins over those before it, and all over the chart's defaults.
    pub values: Vec<Values>,
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
    pub include_crds: bool,
    pub no_hooks: bool,
    pub skip_tests: bool,
    pub is_upgrade: bool,
    pub skip_schema_validation: bool,
}

impl Release {
    pub(super) fn checked_name(&self) -> Result<Node> {
        let name = self.name.clone().unwrap_or_else(|| Node::string("release-name", None));
        let is_label = |label: &str| {
            let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
            !label.is_empty() && label.trim_matches('-') == label && label.chars().all(is_allowed)
        };
        if name.text().len() <= LONGEST_NAME && name.text().split('.').all(is_label) {
            return Ok(Node { value: Value::Scalar(quoted(name.text())), ..name });
        }
        Err(Problem::error(Code::HelmSettings, format!("{:?} cannot name a release", name.text()))
            .at(name.at)
            .hint(format!("use at most {LONGEST_NAME} small letters, digits, dashes and dots")))
    }

    pub(super) fn namespace_or_default(&self) -> Node {
        match self.namespace.clone().filter(|namespace| !namespace.text().is_empty()) {
            Some(given) => Node { value: Value::Scalar(quoted(given.text())), ..given },
            None => Node::string("default", None),
        }
    }

    pub(super) fn kube_version<'a>(&'a self, options: &'a HelmOptions) -> Option<&'a str> {
        self.kube_version.as_deref().or(options.kube_version.as_deref())
    }

    pub(super) fn api_versions<'a>(&'a self, options: &'a HelmOptions) -> impl Iterator<Item = &'a str> {
        let lists = if self.api_versions.is_empty() { &options.api_versions } else { &self.api_versions };
        lists.iter().flat_map(|list| list.split(','))
    }
}

/// A release's name from a template of Sprig's functions, as `--name-template` has it.
pub fn name_from_template(context: super::HelmContext, template: &Node) -> Result<Node> {
    let language = &super::functions::LANGUAGE;
    let mut run = Run::new(language, context.options.chance, context.cancel);
    let name = run.render(&Template::in_node(language, template)?, &crate::template::GoValue::new(Data::Absent))?;
    Ok(Node { value: Value::Scalar(quoted(name.as_str())), ..template.clone() })
}
