//! Exec plugins: programs in the user's plugin folder, found by the apiVersion and kind of their settings.

use std::path::{Component, Path, PathBuf};

use crate::exec::{Command, TempTree};
use crate::kustomize::fields::{Fields, Rigour};
use crate::kustomize::layer::Layer;
use crate::objects::Object;
use crate::trace::{Code, Problem, Result};
use crate::yaml::emit;

/// Linux starts no program with a longer variable.
const LONGEST_VARIABLE: usize = 131_000;

pub struct ExecPlugin {
    pub path: PathBuf,
    args: Vec<String>,
}

fn plugin_home() -> Option<PathBuf> {
    let under =
        |variable, path| Some(PathBuf::from(std::env::var_os(variable).filter(|dir| !dir.is_empty())?).join(path));
    let homes = [
        under("KUSTOMIZE_PLUGIN_HOME", ""),
        under("XDG_CONFIG_HOME", "kustomize/plugin"),
        under("HOME", ".config/kustomize/plugin"),
        under("HOME", "kustomize/plugin"),
    ];
    homes.into_iter().flatten().find(|home| home.is_dir()).and_then(|home| std::path::absolute(home).ok())
}

impl ExecPlugin {
    pub fn find(layer: &Layer, config: &Object) -> Result<Self> {
        let gvk = &config.id().gvk;
        let relative = Path::new(&gvk.api_version()).join(gvk.kind.to_lowercase()).join(gvk.kind.as_str());
        let inside = relative.components().all(|part| matches!(part, Component::Normal(_)));
        let path = plugin_home().filter(|_| inside).map(|home| home.join(&relative));
        let Some(path) = path.clone().filter(|path| path.is_file()) else {
            let hint = if path.is_some_and(|path| path.with_added_extension("so").is_file()) {
                "a Go plugin loads only into the kustomize that it was built with: use --engine".into()
            } else {
                format!(
                    "a plugin is the program {} under $KUSTOMIZE_PLUGIN_HOME or ~/.config/kustomize/plugin",
                    relative.display()
                )
            };
            return Err(Problem::error(Code::UnknownPlugin, format!("there is no plugin for {}", gvk.kind))
                .at(config.root().get("kind").and_then(|kind| kind.at))
                .hint(hint)
                .hint("a built-in one needs `apiVersion: builtin`; a manifest goes under resources, a patch under patches"));
        };
        let fields = Fields { node: config.root(), rigour: Rigour::Lax };
        let mut args = shlex::split(&fields.string("argsOneLiner")?).unwrap_or_default();
        if let Some(file) = fields.text("argsFromFile")? {
            let file = layer.read(&file)?;
            let text = String::from_utf8_lossy(&file.bytes);
            let lines = text.split('\n').map(|line| line.trim_start_matches(' '));
            args.extend(lines.filter(|line| !line.is_empty()).map(String::from));
        }
        Ok(Self { path, args })
    }

    /// The settings go in a file in `folder`, and in a variable too.
    pub fn command(&self, layer: &Layer, config: &Object, folder: &TempTree) -> Result<Command> {
        let settings = emit(config.root());
        let command = Command::new(&self.path)
            .arg(folder.write("settings.yaml", settings.as_bytes())?)
            .args(&self.args)
            .showing(folder.path(), "$TMP")
            .dir(layer.dir)
            .unlisted_env("KUSTOMIZE_PLUGIN_CONFIG_ROOT", layer.dir);
        Ok(match settings.len() {
            ..LONGEST_VARIABLE => command.unlisted_env("KUSTOMIZE_PLUGIN_CONFIG_STRING", settings),
            _ => command,
        })
    }
}
