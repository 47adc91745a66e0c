//! `Chart.yaml`: what a chart says about itself.

use smol_str::SmolStr;

use crate::files::File;
use crate::sources::lenient_version;
use crate::trace::{Code, Place, Problem, Result};
use crate::yaml::{self, Dialect, Node, Tag, Typed, Value};

#[derive(Clone, Debug)]
pub struct About {
    pub name: SmolStr,
    pub version: SmolStr,
    pub root: Node,
    pub dependencies: Option<Vec<Dependency>>,
}

#[derive(Clone, Debug)]
pub struct Dependency {
    pub name: SmolStr,
    pub version: SmolStr,
    pub alias: SmolStr,
    pub node: Node,
}

impl Dependency {
    /// The name under which its chart is installed.
    pub fn label(&self) -> &SmolStr {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }

    pub fn list(&self, key: &str) -> &[Node] {
        self.node.get(key).map_or(&[], Node::items)
    }
}

fn invalid(at: Option<Place>, message: impl Into<String>, hint: &str) -> Problem {
    Problem::error(Code::InvalidChart, message).at(at).hint(hint)
}

/// The first document of a file, which must be a map.
pub(super) fn read_map(file: &File) -> Result<Node> {
    let whole = Some(Place::whole_file(file.id));
    let root = yaml::load(file, Dialect::FirstDocument)?.into_iter().next().unwrap_or(Node::map(Vec::new(), whole));
    if !root.is_map() {
        return Err(invalid(
            root.at,
            format!("this is {}, and a map is needed", root.kind_name()),
            "write `key: value` lines",
        ));
    }
    Ok(super::values::with_string_keys(&root))
}

/// A scalar as Helm reads it into a string: `1.10` is the number 1.1, and `yes` is true.
pub(super) fn text_of(node: Option<&Node>) -> SmolStr {
    let Some(scalar) = node.and_then(Node::as_scalar) else { return SmolStr::default() };
    let shortened = |float: f64| Typed::Float((float as f32).to_string().parse().unwrap_or(float)).to_text().into();
    match scalar.typed_as_setting() {
        Typed::Null => SmolStr::default(),
        Typed::Float(float) => shortened(float),
        // Such as the commit `72445e2`.
        Typed::Int(int) if scalar.tag == Tag::Float => shortened(int as f64),
        other => other.to_text().into(),
    }
}

/// [`text_of`] as a node, on one line.
pub(super) fn string_node(node: Option<&Node>) -> Node {
    let text = text_of(node).replace(char::is_whitespace, " ").replace(char::is_control, "");
    let blank = Node::string("", None);
    Node { value: Value::Scalar(super::values::quoted(&text)), ..node.cloned().unwrap_or(blank) }
}

impl About {
    pub(super) fn parse(file: &File) -> Result<Self> {
        let root = read_map(file)?;
        let field = |key: &str| text_of(root.get(key));
        let about = Self { name: field("name"), version: field("version"), dependencies: dependencies(&root)?, root };
        about.check(Place::whole_file(file.id))?;
        Ok(about)
    }

    fn check(&self, whole: Place) -> Result<()> {
        const TEXTS: [&str; 11] = [
            "name",
            "home",
            "version",
            "description",
            "icon",
            "apiVersion",
            "condition",
            "tags",
            "appVersion",
            "kubeVersion",
            "type",
        ];
        let at = |key: &str| self.place(key).or(Some(whole));
        for key in TEXTS {
            if self.root.get(key).is_some_and(|node| node.as_scalar().is_none()) {
                return Err(invalid(at(key), format!("{key} must be a string"), "write it on the same line"));
            }
        }
        for key in ["sources", "keywords", "maintainers"] {
            yaml::fields::list(&self.root, key)?;
        }
        if let Some(odd) = yaml::fields::list(&self.root, "maintainers")?.iter().find(|item| !item.is_map()) {
            return Err(invalid(odd.at, "a maintainer must be a map", "write `- name: ...`"));
        }
        if matches!(self.name.as_str(), "" | "." | "..") || self.name.contains('/') {
            return Err(invalid(at("name"), "a chart needs a name, with no slash in it", "write `name: my-chart`"));
        }
        if lenient_version(&self.version).is_none() {
            return Err(invalid(at("version"), "a chart needs a semantic version", "write `version: 1.0.0`"));
        }
        if !matches!(self.root.text_at(&["apiVersion"]), "" | "v1" | "v2") {
            return Err(invalid(at("apiVersion"), "a chart's apiVersion is v1 or v2", "write `apiVersion: v2`"));
        }
        if !matches!(self.root.text_at(&["type"]), "" | "application" | "library") {
            return Err(invalid(
                at("type"),
                "a chart's type is application or library",
                "remove the line for an application",
            ));
        }
        Ok(())
    }

    pub fn place(&self, key: &str) -> Option<Place> {
        self.root.get(key)?.at
    }

    pub fn is_library(&self) -> bool {
        self.root.text_at(&["type"]) == "library"
    }

    pub(super) fn is_v1(&self) -> bool {
        self.root.text_at(&["apiVersion"]) != "v2"
    }
}

/// Those of a `Chart.yaml`, a `requirements.yaml` or a lock. Helm treats none and an empty list differently.
pub(super) fn dependencies(root: &Node) -> Result<Option<Vec<Dependency>>> {
    let mut all: Vec<Dependency> = Vec::new();
    for node in yaml::fields::list(root, "dependencies")? {
        if !node.is_map() {
            return Err(invalid(node.at, "a dependency must be a map", "write `- name: ...`"));
        }
        let field = |key: &str| text_of(node.get(key));
        let dependency =
            Dependency { name: field("name"), version: field("version"), alias: field("alias"), node: node.clone() };
        if !dependency.alias.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
            return Err(invalid(
                node.at,
                "this alias has characters that Helm refuses",
                "use letters, digits, - and _",
            ));
        }
        let is_lock = root.get("digest").is_some();
        if let Some(first) = all.iter().find(|known| known.label() == dependency.label() && !is_lock) {
            let problem =
                invalid(node.at, format!("two dependencies are called {}", first.label()), "give one an alias");
            return Err(problem.related(first.node.at, "the first"));
        }
        all.push(dependency);
    }
    Ok(root.get("dependencies").filter(|list| list.is_list()).map(|_| all))
}
