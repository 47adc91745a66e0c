//! The explorer on real folders, with keys typed into its state and frames drawn into memory.

mod across;
mod comparing;
mod explaining;
mod frames;
mod moving;
mod random;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, unbounded};
use crossterm::event::{Event as Input, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use unicode_width::UnicodeWidthStr;

use super::app::{App, Effect};
use super::background::Waker;
use super::keys::Key;
use super::{Opening, Preferences};
use crate::exec::TempTree;
use crate::files::Disk;
use crate::render::{Session, Target};
use crate::renderers::RENDERERS;
use crate::trace::name_tree;
use crate::workspace::{Options, Workspace};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

struct Explorer {
    app: App,
    size: (u16, u16),
    root: PathBuf,
    wakes: Receiver<()>,
    _folder: TempTree,
}

impl Explorer {
    fn shop(start: &str) -> Self {
        let folder = TempTree::new().unwrap();
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/shop");
        folder.copy(&Disk, &example, "shop", &example.canonicalize().unwrap()).unwrap();
        Self::open(folder, start)
    }

    /// A kustomization of one file.
    fn of_manifests(text: &str) -> Self {
        Self::of_files(&[("kustomization.yaml", "resources: [all.yaml]\n"), ("all.yaml", text)])
    }

    fn of_files(files: &[(&str, &str)]) -> Self {
        let folder = TempTree::new().unwrap();
        for (name, text) in files {
            folder.write(format!("shop/{name}"), text.as_bytes()).unwrap();
        }
        Self::open(folder, "")
    }

    fn open(folder: TempTree, start: &str) -> Self {
        let root = folder.path().join("shop");
        name_tree(&root, "shop");
        let (woken, wakes) = unbounded();
        let waker = Waker::new(move || woken.send(()).unwrap_or_default());
        let wake = waker.clone();
        let dir = root.join(start).components().collect::<PathBuf>();
        let options = Options { start: Target::at(&dir), poll: false };
        let workspace = Workspace::open(Arc::new(Session::new(&root, RENDERERS)), options, move || wake.wake());
        let preferences = Preferences::of(&Default::default()).unwrap();
        let app = App::new(workspace, preferences, Opening { dir, ..Opening::default() }, waker);
        let mut explorer = Self { app, size: (170, 40), root, wakes, _folder: folder };
        explorer.settle();
        explorer
    }

    fn settle(&mut self) {
        loop {
            let was_idle = self.app.model.workspace.status().is_idle();
            self.app.update();
            if was_idle && self.app.model.workspace.status().is_idle() && !self.app.is_busy() {
                return drop(self.frame());
            }
            if was_idle == self.app.model.workspace.status().is_idle() {
                self.wakes.recv_timeout(PATIENCE).expect("the explorer settles");
            }
        }
    }

    fn send(&mut self, input: Input) -> Option<Effect> {
        let effect = self.app.handle(input);
        self.settle();
        effect
    }

    /// Keys by name, between spaces; any other word is typed. Returns the last one's effect.
    fn press(&mut self, keys: &str) -> Option<Effect> {
        let typed = |word: &str| word.chars().filter_map(|c| Key::parse(&c.to_string())).collect();
        let keys = keys.split(' ').flat_map(|word| Key::parse(word).map_or_else(|| typed(word), |key| vec![key]));
        keys.map(|key| self.send(Input::Key(KeyEvent::new(key.code, key.modifiers)))).collect::<Vec<_>>().pop()?
    }

    /// Points at the first place where `text` shows.
    fn point(&mut self, kind: MouseEventKind, text: &str) {
        let screen = self.screen();
        let found =
            screen.lines().zip(0..).find_map(|(line, row)| Some((line[..line.find(text)?].width() as u16, row)));
        let (column, row) = found.unwrap_or_else(|| panic!("no {text} in\n{screen}"));
        self.send(Input::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
    }

    /// Replaces text in a file, and waits until the screen shows `expected`.
    fn save(&mut self, file: &str, old: &str, new: &str, expected: &str) {
        let path = self.root.join(file);
        let draft = self.root.with_file_name("draft");
        fs::write(&draft, fs::read_to_string(&path).unwrap().replacen(old, new, 1)).unwrap();
        fs::rename(draft, path).unwrap();
        self.wait_until(|explorer| explorer.shows(expected));
    }

    #[track_caller]
    fn wait_until(&mut self, is_reached: impl Fn(&mut Self) -> bool) {
        while !is_reached(self) {
            assert!(self.wakes.recv_timeout(PATIENCE).is_ok(), "gave up at\n{}", self.screen());
            self.settle();
        }
    }

    fn frame(&mut self) -> Buffer {
        let mut terminal = ratatui::Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        terminal.draw(|frame| self.app.draw(frame)).unwrap().buffer.clone()
    }

    fn screen(&mut self) -> String {
        let frame = self.frame();
        let line = |y| {
            let mut line = String::new();
            let mut x = 0;
            while x < frame.area.width {
                line += frame[(x, y)].symbol();
                x += frame[(x, y)].symbol().width().max(1) as u16;
            }
            line.trim_end().to_owned() + "\n"
        };
        (0..frame.area.height).map(line).collect()
    }

    /// Runs of spaces count as one.
    fn shows(&mut self, text: &str) -> bool {
        self.screen().split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").contains(text)
    }

    #[track_caller]
    fn expect(&mut self, texts: &[&str]) {
        for text in texts {
            assert!(self.shows(text), "no {text} in\n{}", self.screen());
        }
    }

    /// The target, the object and the field.
    fn position(&self) -> String {
        let selection = &self.app.model.selection;
        let target = selection.target.as_ref().map(|target| target.spelled_from(&self.root)).unwrap_or_default();
        format!("{target} {} {}", selection.object.as_ref().map(|id| id.label()).unwrap_or_default(), selection.field)
    }
}

/// From any pane, the way to the web Deployment's replicas.
const TO_REPLICAS: &str = "2 /Deployment/ enter /web enter enter /replicas enter esc";
