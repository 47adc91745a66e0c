//! The data that a chart's templates see: `.Values`, `.Chart`, `.Release` and the rest.

use super::about::{Dependency, string_node};
use super::dependencies::{Installed, import_paths};
use super::functions::VALUES;
use super::{Release, files};
use crate::template::{GoType, GoValue, InputId, Role, Run};
use crate::trace::Result;
use crate::yaml::{Node, Scalar};

/// The label of a release's values in histories.
pub const VALUES_LABEL: &str = "Values";

pub(super) struct Scopes {
    /// For each chart, parents first.
    pub data: Vec<GoValue>,
    /// For each chart, the input that stands for its `.Files`.
    pub files: Vec<Option<InputId>>,
}

fn boolean(value: bool) -> Node {
    Node::scalar(Scalar::plain(value.to_string()), None)
}

impl Scopes {
    pub fn new(
        run: &mut Run,
        top: &Installed,
        values: &Node,
        release: &Release,
        capabilities: GoValue,
    ) -> Result<Self> {
        let about_release = [
            ("Name", release.checked_name()?),
            ("Namespace", release.namespace_or_default()),
            ("IsInstall", boolean(!release.is_upgrade)),
            ("IsUpgrade", boolean(release.is_upgrade)),
            ("Revision", Node::scalar(Scalar::plain("1"), None)),
            ("Service", Node::string("Helm", None)),
        ];
        let values = run.input(values, VALUES_LABEL, Role::Setting);
        let release = run.input(&Node::map_of(about_release, None), "Release", Role::Fact);
        let capabilities = capabilities.with_origin(run.input(&Node::null(None), "Capabilities", Role::Fact).origin);
        let mut scopes = Self { data: Vec::new(), files: Vec::new() };
        Run::share(&scopes.add(run, top, values, &[("Release", release), ("Capabilities", capabilities)]));
        Ok(scopes)
    }

    fn add(&mut self, run: &mut Run, chart: &Installed, values: GoValue, common: &[(&str, GoValue)]) -> GoValue {
        let about = run.input(&about_chart(chart, self.data.is_empty()), "Chart", Role::Fact);
        if let (Some(map), Some(annotations)) = (about.as_map(), about.get("Annotations")) {
            let is_given = chart.chart.about.root.get("annotations").is_some_and(Node::is_map);
            map.put(
                "Annotations",
                annotations.retyped(if is_given { GoType::STRING_MAP } else { GoType::NIL_STRING_MAP }),
            );
        }
        let files = files::value(run, &chart.chart.files);
        self.files.push(files.origin.input());
        let own_origin = run.input(&Node::null(None), "", Role::Fact).origin;
        let subcharts = GoValue::map::<&str>([], GoType::MAP).with_origin(own_origin);
        let own =
            [("Chart", about), ("Files", files), ("Subcharts", subcharts.clone()), ("Values", values.retyped(VALUES))];
        let data = GoValue::map(own.into_iter().chain(common.iter().cloned()), VALUES).with_origin(own_origin);
        self.data.push(data.clone());
        for subchart in &chart.subcharts {
            let own_values = values
                .get(&subchart.name)
                .unwrap_or_else(|| GoValue::map::<&str>([], GoType::MAP).with_origin(own_origin));
            let scope = self.add(run, subchart, own_values, common).retyped(GoType::MAP);
            subcharts.as_map().into_iter().for_each(|map| map.put(&subchart.name, scope.clone()));
        }
        data
    }
}

/// Go's names for the keys of a map in `Chart.yaml`, each with its text.
fn texts<'a>(map: &'a Node, names: &'a [(&'a str, &'a str)]) -> impl Iterator<Item = (&'a str, Node)> {
    names.iter().map(|(name, key)| (*name, string_node(map.get(key))))
}

fn list(map: &Node, key: &str, item: impl Fn(&Node) -> Node) -> Node {
    let list = map.get(key);
    Node::list(list.map_or(&[][..], Node::items).iter().map(item).collect(), list.and_then(|list| list.at))
}

fn about_chart(chart: &Installed, is_root: bool) -> Node {
    #[rustfmt::skip]
    const TEXTS: &[(&str, &str)] = &[
        ("Home", "home"), ("Version", "version"), ("Description", "description"), ("Icon", "icon"),
        ("Condition", "condition"), ("Tags", "tags"), ("AppVersion", "appVersion"), ("KubeVersion", "kubeVersion"),
        ("Type", "type"),
    ];
    const MAINTAINER: &[(&str, &str)] = &[("Name", "name"), ("Email", "email"), ("URL", "url")];
    let root = &chart.chart.about.root;
    let quoted = |node: &Node| string_node(Some(node));
    let annotations = root.get("annotations").map_or(&[][..], Node::entries).iter().map(|entry| {
        let text = super::values::quoted(&super::about::text_of(Some(&entry.value)));
        (entry.key.text.clone(), Node::scalar(text, entry.value.at))
    });
    let others = [
        ("Name", string_node(chart.alias.as_ref().or(root.get("name")))),
        ("APIVersion", root.get("apiVersion").map_or(Node::string("v1", None), quoted)),
        ("Sources", list(root, "sources", quoted)),
        ("Keywords", list(root, "keywords", quoted)),
        ("Maintainers", list(root, "maintainers", |item| Node::map_of(texts(item, MAINTAINER), item.at))),
        ("Deprecated", root.get("deprecated").cloned().unwrap_or(boolean(false))),
        ("Annotations", Node::map_of(annotations, None)),
        ("Dependencies", Node::list(chart.dependencies.iter().map(|own| about_dependency(chart, own)).collect(), None)),
        ("IsRoot", boolean(is_root)),
    ];
    Node::map_of(texts(root, TEXTS).chain(others), root.at)
}

fn about_dependency(chart: &Installed, dependency: &Dependency) -> Node {
    const TEXTS: &[(&str, &str)] =
        &[("Version", "version"), ("Repository", "repository"), ("Condition", "condition"), ("Alias", "alias")];
    let node = &dependency.node;
    let import = |item: &Node| {
        let (child, parent) = import_paths(item).unwrap_or_default();
        Node::map_of([("child", Node::string(child, item.at)), ("parent", Node::string(parent, item.at))], item.at)
    };
    let others = [
        ("Name", Node::string(chart.name_of(dependency).clone(), node.at)),
        ("Tags", list(node, "tags", |tag| string_node(Some(tag)))),
        ("Enabled", boolean(chart.is_switched)),
        ("ImportValues", list(node, "import-values", import)),
    ];
    Node::map_of(texts(node, TEXTS).chain(others), node.at)
}
