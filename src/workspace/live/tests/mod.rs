//! A real workspace on a scratch folder. Tests wait for its events, never for time.

mod baselines;
mod every_renderer;
mod incremental;
mod scheduling;
mod watching;

use std::fs;
use std::path::{Path, PathBuf};

use crossbeam_channel::Receiver;

use super::*;
use crate::files::Memory;
use crate::renderers::RENDERERS;
use crate::yaml::emit;

/// Only a test that has failed waits for this long.
const GIVE_UP: Duration = Duration::from_secs(60);

const SHOP: &str = "\
#: base/kustomization.yaml
resources: [web.yaml]

#: base/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1

#: dev/kustomization.yaml
resources: [../base]
namePrefix: dev-

#: prod/kustomization.yaml
resources: [../base]
replicas:
- name: web
  count: 5

#: other/kustomization.yaml
configMapGenerator:
- name: other
  files: [motd.txt]

#: other/motd.txt
hello
";

struct Scratch {
    _folder: tempfile::TempDir,
    root: PathBuf,
}

impl Scratch {
    fn new(fixture: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let scratch = Self { root: folder.path().canonicalize().unwrap().join("parent/repo"), _folder: folder };
        scratch.write_all(fixture);
        scratch
    }

    fn write_all(&self, fixture: &str) {
        for (name, bytes) in files_of(fixture) {
            self.write(name, bytes);
        }
    }

    fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn set_replicas(&self, count: usize) {
        self.write("base/web.yaml", deployment(count));
    }

    fn target(&self, name: &str) -> Target {
        Target::at(crate::files::normalize(&self.root.join(name)))
    }

    fn open(&self, start: &str) -> Live<'_> {
        let live = self.open_with(start, false, Hooks::default());
        live.settle();
        live
    }

    fn open_with(&self, start: &str, poll: bool, hooks: Hooks) -> Live<'_> {
        let (wake, woken) = crossbeam_channel::unbounded();
        let session = Arc::new(Session::new(&self.root, RENDERERS));
        let options = Options { start: self.target(start), poll };
        let workspace =
            Workspace::open_with(session, options, hooks, Box::new(move || wake.send(()).unwrap_or_default()));
        Live { scratch: self, workspace, woken }
    }
}

fn files_of(fixture: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let memory = Memory::fixture(fixture);
    let root = Path::new("/repo");
    let named =
        |path: PathBuf| (path.strip_prefix(root).unwrap().to_owned(), memory.read(&path).unwrap().bytes.to_vec());
    crate::files::list_files(&memory, root).into_iter().map(named).collect()
}

fn deployment(replicas: usize) -> String {
    format!("apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\nspec:\n  replicas: {replicas}\n")
}

fn text_of(render: Option<&Arc<Render>>) -> String {
    let output = render.and_then(|render| render.outcome.as_ref().ok());
    output.iter().flat_map(|output| &output.objects).map(|object| emit(object.root())).collect()
}

struct Live<'a> {
    scratch: &'a Scratch,
    workspace: Workspace,
    woken: Receiver<()>,
}

impl std::ops::Deref for Live<'_> {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl Live<'_> {
    fn comes_to(&self, is_reached: impl Fn() -> bool) -> bool {
        loop {
            self.events();
            if is_reached() {
                return true;
            }
            if self.woken.recv_timeout(GIVE_UP).is_err() {
                return false;
            }
        }
    }

    #[track_caller]
    fn until(&self, is_reached: impl Fn() -> bool) {
        assert!(self.comes_to(is_reached), "gave up at {:?}, with {:?}", self.status(), self.failures());
    }

    #[track_caller]
    fn settle(&self) {
        self.until(|| self.status().is_idle());
    }

    fn state_of(&self, name: &str) -> TargetState {
        self.state(&self.scratch.target(name))
    }

    #[track_caller]
    fn until_shows(&self, name: &str, text: &str) {
        self.until(|| text_of(self.state_of(name).latest.as_ref()).contains(text));
    }

    #[track_caller]
    fn save_replicas(&self, count: usize) {
        self.scratch.set_replicas(count);
        self.until_shows("base", &format!("replicas: {count}\n"));
        self.settle();
    }

    fn name(&self, target: &Target) -> String {
        target.spelled_from(&self.scratch.root)
    }

    fn targets(&self) -> Vec<String> {
        self.graph().outlines().iter().map(|outline| self.name(&outline.target)).collect()
    }
}

/// Hooks whose renders first call `before` with the target's folder name.
fn intercepting(before: impl Fn(&str, &dyn Files, &Cancel) + Send + Sync + 'static) -> Hooks {
    let render = move |session: &Session, files: &dyn Files, target: &Target, cancel: &Cancel| {
        before(&target.spelled_from(&session.root), files, cancel);
        session.render(files, target, cancel)
    };
    Hooks { render: Arc::new(render), ..Hooks::default() }
}
