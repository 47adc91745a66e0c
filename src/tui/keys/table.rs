//! The one key table: dispatch, remapping, the help screen, the footer and the manual all come from it.

use crate::tui::pane::PaneId::{self, Diff, Matrix, Objects, Overlays, Problems, Source, Variables, Why, Yaml};

pub struct Binding {
    pub action: Action,
    /// Its name in the user's settings: part of the public interface.
    pub name: &'static str,
    pub keys: &'static [&'static str],
    /// The panes in which its keys work; empty for everywhere.
    pub panes: &'static [PaneId],
    /// Its word in the footer.
    pub label: &'static str,
    pub help: &'static str,
    pub group: &'static str,
}

macro_rules! table {
    ($($group:literal { $($action:ident $name:literal $keys:tt $panes:tt $label:literal $help:literal;)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($($action,)*)* }

        /// In the order of [`Action`].
        pub const BINDINGS: &[Binding] = &[$($(Binding {
            action: Action::$action,
            name: $name,
            keys: &$keys,
            panes: &$panes,
            label: $label,
            help: $help,
            group: $group,
        },)*)*];
    };
}

table! {
    "Move" {
        Up "up" ["up", "k"] [] "up" "one row up";
        Down "down" ["down", "j"] [] "down" "one row down";
        Left "left" ["left", "h"] [] "left" "the pane before; in a tree, fold or go to the parent";
        Right "right" ["right", "l"] [] "right" "unfold, or go to the next pane";
        PageUp "page-up" ["pageup", "ctrl-b"] [] "page up" "one page up";
        PageDown "page-down" ["pagedown", "ctrl-f"] [] "page down" "one page down";
        HalfPageUp "half-page-up" ["ctrl-u"] [] "half up" "half a page up";
        HalfPageDown "half-page-down" ["ctrl-d"] [] "half down" "half a page down";
        Top "top" ["g", "home"] [] "top" "the first row";
        Bottom "bottom" ["G", "end"] [] "bottom" "the last row";
        ScrollLeft "scroll-left" ["H", "shift-left"] [] "scroll left" "scroll left";
        ScrollRight "scroll-right" ["L", "shift-right"] [] "scroll right" "scroll right";
        Open "open" ["enter"] [] "open" "open the row, or follow it to its source";
        Back "back" ["esc", "backspace", "alt-left"] [] "back" "close, or go back to where you were";
        Forward "forward" [">", "alt-right"] [] "forward" "go forward again";
    }
    "Panes" {
        NextPane "next-pane" ["tab"] [] "pane" "the next pane";
        PreviousPane "previous-pane" ["shift-tab"] [] "pane" "the pane before";
        ShowOverlays "overlays" ["1"] [] "overlays" "Overlays: every target";
        ShowObjects "objects" ["2"] [] "objects" "Objects: what the target renders";
        ShowYaml "yaml" ["3"] [] "YAML" "YAML: the object, and the layer of each line";
        ShowWhy "why" ["4"] [] "why" "Why: the history of the field";
        ShowVariables "variables" ["5"] [] "variables" "Variables: values, sources and uses";
        ShowProblems "problems" ["6"] [] "problems" "Problems: errors, and config that does nothing";
        ShowDiff "diff" ["7"] [] "diff" "Diff: what changed";
        Zoom "zoom" ["z"] [] "zoom" "give the pane the whole screen";
        Wrap "wrap" ["w"] [] "wrap" "wrap long lines";
        Fold "fold" ["space"] [Overlays, Yaml, Variables, Diff] "fold" "fold or unfold the row";
        FoldAll "fold-all" ["-"] [Overlays, Yaml, Variables, Diff] "fold all" "fold everything";
        UnfoldAll "unfold-all" ["+", "="] [Overlays, Yaml, Variables, Diff] "unfold all" "unfold everything";
        Flip "flip" ["v"] [Overlays] "flip" "flip the tree: used by, or built from";
        AllTargets "all-targets" ["a"] [Problems, Diff] "all targets" "every target, or only the selected one";
    }
    "Find" {
        Search "search" ["/"] [] "search" "search this pane; in Objects and Matrix, filter it";
        NextMatch "next-match" ["n"] [] "next" "the next match";
        PreviousMatch "previous-match" ["N"] [] "previous" "the match before";
        Find "find" ["f", "ctrl-p"] [] "find" "find any target, object, file, field or value";
    }
    "Explain" {
        Edit "edit" ["e"] [] "edit" "open the source line in your editor";
        ObjectHistory "object-history" ["o"] [] "object" "the object's history, or the field's";
        Missing "missing" ["m"] [] "missing?" "why is a field or object not there?";
        PreviousLayer "previous-layer" [","] [] "earlier layer" "the object as the layer before left it";
        NextLayer "next-layer" ["."] [] "layers" "step through the object's layers";
        Copy "copy" ["y"] [] "copy" "copy the value";
        CopyPath "copy-path" ["p"] [] "copy path" "copy the field's path, or the file and line";
        CopyObject "copy-object" ["Y"] [] "copy object" "copy the whole object";
    }
    "Compare" {
        Compare "compare" ["d"] [] "compare" "compare with a git ref, the base or another target";
        NextBaseline "next-baseline" ["b"] [] "baseline" "the next baseline: save, start, HEAD, yours, base";
        OlderSave "older-save" ["{"] [] "older save" "the save before";
        NewerSave "newer-save" ["}"] [] "newer save" "the save after";
        NextChange "next-change" ["]"] [Overlays, Objects, Yaml, Diff] "next change" "the next change";
        PreviousChange "previous-change" ["["] [Overlays, Objects, Yaml, Diff] "previous change" "the change before";
        DiffView "diff-view" ["v"] [Diff] "view" "causes, fields, unified or side by side";
    }
    "Across" {
        ShowOverview "overview" ["0"] [] "overview" "Overview: entries, environments, broken targets";
        ShowMatrix "matrix" ["x"] [] "across" "Matrix: how environments differ in this row";
        ShowSource "effects" ["E"] [] "effects" "Source: the row's file, and what each line decides";
        Deployer "deployer" ["D"] [Overlays, Objects] "deployed" "go to what deploys this folder";
        Widen "widen" ["-"] [Matrix] "wider" "from the field to its object, then to all objects";
        Renames "renames" ["a"] [Matrix] "renames" "also what only a prefix, namespace or hash explains";
        Letters "letters" ["v"] [Matrix] "letters" "values, or a letter for each";
        NextOdd "next-odd" ["]"] [Matrix] "next odd" "the next odd one out";
        PreviousOdd "previous-odd" ["["] [Matrix] "previous odd" "the odd one out before";
        NextOverridden "next-overridden" ["]"] [Source] "next overridden" "the next overridden line";
        PreviousOverridden "previous-overridden" ["["] [Source] "previous overridden" "the overridden line before";
    }
    "Change" {
        Set "set" ["s"] [Yaml, Why, Matrix] "set" "give the field a value, after a preview";
        Promote "promote" ["P"] [Objects, Yaml, Why, Matrix] "promote" "give another environment this value or object";
        Undo "undo" ["u"] [] "undo" "take back the last edit made here";
    }
    "Session" {
        Reveal "reveal" ["S"] [] "secrets" "reveal or mask secret values";
        Allow "allow" ["A"] [] "allow" "see the command that a target needs, and allow it";
        Fetch "fetch" ["F"] [] "fetch" "download the sources that are not fetched yet";
        Refresh "refresh" ["R"] [] "refresh" "download again, updating branches";
        Reload "reload" ["r"] [] "reload" "render everything again, and run allowed commands again";
        NextTheme "next-theme" ["t"] [] "theme" "the next theme";
        Mouse "mouse" ["M"] [] "mouse" "turn the mouse off or on";
        Redraw "redraw" ["ctrl-l"] [] "redraw" "draw the screen again";
        Suspend "suspend" ["ctrl-z"] [] "suspend" "suspend to the shell";
        Help "help" ["?", "f1"] [] "help" "the list of keys";
        Quit "quit" ["q", "ctrl-c"] [] "quit" "quit";
    }
}

impl Action {
    pub fn binding(self) -> &'static Binding {
        &BINDINGS[self as usize]
    }
}

impl Binding {
    pub fn works_in(&self, pane: PaneId) -> bool {
        self.panes.is_empty() || self.panes.contains(&pane)
    }

    /// Whether there is a pane in which both work.
    pub fn overlaps(&self, other: &Binding) -> bool {
        PaneId::ALL.iter().any(|id| self.works_in(*id) && other.works_in(*id))
    }
}
