//! Plugins that are programs: what they are given, and how what they print joins the build.

use rustc_hash::FxHashMap;

use super::Program;
use super::exec::ExecPlugin;
use super::function::Function;
use crate::exec::TempTree;
use crate::kustomize::annotations::{self, PATH};
use crate::kustomize::generate::{Behavior, Generated, Generator};
use crate::kustomize::layer::Layer;
use crate::kustomize::state::State;
use crate::kustomize::transform::Transformer;
use crate::objects::{Id, Object, ObjectSet, RemovedObject, duplicate, read_objects};
use crate::trace::{Action, Code, Need, Problem, Result};
use crate::yaml::{Dialect, Node, Pen, check_printable, emit, load};

/// Tells which object of its input a program has printed, even under a new name.
const ID: &str = "kustomize.config.k8s.io/id";
const NEEDS_HASH: &str = "kustomize.config.k8s.io/needs-hash";
const BEHAVIOR: &str = "kustomize.config.k8s.io/behavior";

pub struct External {
    config: Object,
    runner: Runner,
}

enum Runner {
    Function(Box<Function>),
    Exec(ExecPlugin),
    /// A function that names neither a program nor an image.
    Nothing,
}

impl External {
    pub fn new(layer: &Layer, config: &Object) -> Result<Self> {
        Program::new(layer, "a plugin that is not built in", config.place())?;
        check_printable(config.root())?;
        let runner = match Function::spec(config)? {
            Some(spec) => {
                Function::parse(layer, &spec)?.map_or(Runner::Nothing, |function| Runner::Function(function.into()))
            }
            None => Runner::Exec(ExecPlugin::find(layer, config)?),
        };
        Ok(Self { config: config.clone(), runner })
    }

    /// The objects that the program prints for `input`, which a generator has none of, and the pen to credit them with.
    /// `None` if the program is passed over.
    fn run(&self, layer: &Layer, input: Option<Vec<Node>>) -> Result<Option<(Vec<Node>, Pen)>> {
        let program = Program::new(layer, "a plugin", self.config.place())?;
        let options = &layer.context.options;
        let (name, output) = match &self.runner {
            Runner::Nothing => return Ok(None),
            Runner::Exec(plugin) => {
                let folder = TempTree::new()?;
                let stream: Vec<String> = input.iter().flatten().map(emit).collect();
                let command = plugin.command(layer, &self.config, &folder)?.stdin(stream.join("---\n"));
                program.permit(&command, options.enable_plugins, "--enable-alpha-plugins")?;
                (self.config.kind(), program.run(&command, self.config.kind())?)
            }
            Runner::Function(function) => {
                let (given, flags) = match function.is_container {
                    true => (options.enable_plugins, "--enable-alpha-plugins"),
                    false => {
                        (options.enable_plugins && options.enable_exec, "--enable-alpha-plugins with --enable-exec")
                    }
                };
                match program.permit(&function.command, given, flags) {
                    // With only the first of its two flags, kustomize leaves the step out and says nothing.
                    Err(_) if options.enable_plugins => return Ok(None),
                    answer => answer?,
                }
                let command = function.command.clone().stdin(self.resource_list(input));
                let output = program.run(&command, &function.name).map_err(|problem| explain(problem, function))?;
                (function.name.as_str(), output)
            }
        };
        let mut documents = load(&output, Dialect::Resources)?;
        // A function that has nothing to return may print a list with no `items`.
        documents.retain(|document| document.text_at(&["kind"]) != "ResourceList" || document.get("items").is_some());
        Ok(Some((read_objects(documents)?, program.pen(name))))
    }

    fn resource_list(&self, input: Option<Vec<Node>>) -> String {
        let mut config = self.config.root().clone();
        annotations::set(&mut config, annotations::LOCAL_CONFIG, "true");
        let mut items = input.unwrap_or_else(|| vec![config.clone()]);
        for (index, item) in items.iter_mut().enumerate() {
            annotations::set_position(item, index);
        }
        let head = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\n";
        let part = |key: &str, node: Node| emit(&Node::map_of([(key, node)], None));
        [head, &part("items", Node::list(items, None)), &part("functionConfig", config)].concat()
    }
}

fn explain(problem: Problem, function: &Function) -> Problem {
    let lacks_image = |hint: &String| ["No such image", "image not known"].iter().any(|words| hint.contains(words));
    match problem.code {
        Code::ProgramMissing if function.is_container => {
            problem.hint(format!("the function {} is a container, which needs docker on PATH", function.name))
        }
        Code::CommandFailed if function.is_container && problem.hints.iter().any(lacks_image) => {
            problem.hint("--fetch lets docker pull the image").needing(Need::Fetch(function.name.to_string()))
        }
        _ => problem,
    }
}

impl Generator for External {
    fn generate(&self, layer: &Layer) -> Result<Vec<Generated>> {
        let Some((roots, mut pen)) = self.run(layer, None)? else { return Ok(Vec::new()) };
        let generated = |mut root: Node| {
            let mut take = |key| root.dig_mut(&PATH)?.discard(key);
            let hash = take(NEEDS_HASH);
            let behavior = take(BEHAVIOR);
            let needs_hash = match hash.as_ref().map_or("false", Node::text) {
                "1" | "t" | "T" | "true" | "True" | "TRUE" => true,
                "0" | "f" | "F" | "false" | "False" | "FALSE" => false,
                _ => {
                    let problem = Problem::error(Code::WrongValue, format!("{NEEDS_HASH} must be true or false"));
                    return Err(problem.at(hash.and_then(|hash| hash.at)).hint("correct what the generator prints"));
                }
            };
            let hash = || layer.cause(Action::NameHash, self.config.place());
            let mut lineage = annotations::take_lineage(&mut root, hash);
            lineage.hash = lineage.hash.or_else(|| needs_hash.then(hash));
            lineage.generated = true;
            let mut object = Object::new(pen.fresh(root), layer.kustomization.file);
            *object.lineage_mut() = lineage;
            let (behavior, behavior_at) =
                behavior.map_or((Behavior::Create, None), |own| (Behavior::parse(own.text()), own.at));
            Ok(Generated { object, behavior, behavior_at })
        };
        roots.into_iter().map(generated).collect()
    }
}

impl Transformer for External {
    fn apply(&self, layer: &Layer, state: &mut State) -> Result<()> {
        let mut sent = FxHashMap::default();
        let mut input = Vec::new();
        for (at, object) in state.objects.iter().enumerate() {
            check_printable(object.root())?;
            let mut root = annotations::with_lineage(object);
            let id = spelled(object.id());
            annotations::set(&mut root, ID, &id);
            sent.insert(id, at);
            input.push(root);
        }
        let Some((roots, mut pen)) = self.run(layer, Some(input))? else { return Ok(()) };

        let mut printed = ObjectSet::default();
        let mut ranks = Vec::new();
        let mut survives = vec![false; state.objects.len()];
        for mut root in roots {
            let marked =
                root.dig_mut(&PATH).and_then(|all| all.discard(ID)).and_then(|id| sent.get(id.text()).copied());
            let same_name = state.objects.position(&Id::of(&root));
            let counterpart = same_name.or(marked).inspect(|at| survives[*at] = true).map(|at| &state.objects[at]);
            let hash = || counterpart.and_then(|counterpart| counterpart.lineage().hash.clone());
            let hash = || hash().unwrap_or_else(|| layer.cause(Action::NameHash, self.config.place()));
            let mut lineage = annotations::take_lineage(&mut root, hash);
            let mut object =
                counterpart.cloned().unwrap_or_else(|| Object::new(pen.fresh(root.clone()), layer.kustomization.file));
            if counterpart.is_some() {
                annotations::stringify(&mut object);
                object.edit(&mut pen, |old, pen| {
                    *old = pen.reconcile(old, &root);
                    Ok(())
                })?;
                object.respell(object.root().through_json());
            }
            lineage.var_names = object.lineage().var_names.clone();
            *object.lineage_mut() = lineage;
            printed.push(object.clone()).map_err(|first| duplicate(&printed[first], &object))?;
            // An object keeps its place only under its old name. The others go to the end.
            ranks.push(same_name.unwrap_or(usize::MAX));
        }
        for (object, _) in state.objects.iter().zip(survives).filter(|(_, survives)| !survives) {
            let object = object.clone();
            let cause = pen.cause().clone();
            state.log.removed.push(RemovedObject { object, cause, at: self.config.place() });
        }
        let mut ranked: Vec<_> = ranks.into_iter().zip(printed.into_vec()).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        state.objects = ranked.into_iter().map(|(_, object)| object).collect::<Vec<_>>().into();
        Ok(())
    }
}

fn spelled(id: &Id) -> String {
    let gvk = &id.gvk;
    let parts = [
        ("group", &gvk.group),
        ("kind", &gvk.kind),
        ("name", &id.name),
        ("namespace", &id.namespace),
        ("version", &gvk.version),
    ];
    let written = parts.into_iter().filter(|(_, part)| !part.is_empty());
    emit(&Node::map_of(written.map(|(key, part)| (key, Node::string(part.clone(), None))), None))
}
