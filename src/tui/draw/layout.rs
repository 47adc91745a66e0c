//! Where the panes go, at each size of screen.

use ratatui::layout::Rect;

use crate::tui::pane::PaneId::{self, Diff, Objects, Overlays, Problems, Variables, Why, Yaml};

const WIDE: (u16, u16) = (150, 24);
const MEDIUM: (u16, u16) = (110, 30);
/// Below this, two panes at once would leave neither any room.
const PAIRED: (u16, u16) = (70, 18);
/// Enough for the Diff pane to say what it waits for.
const IDLE_DIFF_ROWS: u16 = 6;

/// A box on the screen.
pub struct Slot {
    pub area: Rect,
    pub shown: PaneId,
    /// The panes that take turns in it, if there are several.
    pub tabs: &'static [PaneId],
}

pub struct Arrangement {
    /// Where every pane is listed, when some have no slot.
    pub tab_bar: Option<Rect>,
    pub slots: Vec<Slot>,
}

pub fn split_rows(area: Rect, first: u16) -> (Rect, Rect) {
    let first = first.min(area.height);
    (Rect { height: first, ..area }, Rect { y: area.y + first, height: area.height - first, ..area })
}

pub fn split_columns(area: Rect, first: u16) -> (Rect, Rect) {
    let first = first.min(area.width);
    (Rect { width: first, ..area }, Rect { x: area.x + first, width: area.width - first, ..area })
}

fn percent(whole: u16, part: u16) -> u16 {
    (u32::from(whole) * u32::from(part) / 100) as u16
}

/// What the panes hold, so that room goes where it is needed.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub tree_rows: usize,
    /// The widths at which no name is cut.
    pub tree_width: usize,
    pub objects_width: usize,
    pub has_diff: bool,
}

/// With its border and the air inside it.
fn boxed(width: usize) -> u16 {
    u16::try_from(width + 4).unwrap_or(u16::MAX)
}

/// `recent` lists every pane, the focused one first.
pub fn arrange(area: Rect, recent: &[PaneId], zoomed: bool, needs: Needs) -> Arrangement {
    let focus = recent[0];
    let holds = |(width, height): (u16, u16)| area.width >= width && area.height + 2 >= height;
    let alone = |area, shown| Slot { area, shown, tabs: &[] };
    let tabbed = |area, tabs: &'static [PaneId]| Slot {
        area,
        shown: recent.iter().copied().find(|pane| tabs.contains(pane)).unwrap_or(tabs[0]),
        tabs,
    };

    if focus.is_view() {
        return Arrangement { tab_bar: None, slots: vec![alone(area, focus)] };
    }
    if !zoomed && (holds(WIDE) || holds(MEDIUM)) {
        // The lists grow only while the user is in them. In the tree, the objects change at each step and do not count.
        let wanted = match focus {
            Overlays => boxed(needs.tree_width),
            Objects => boxed(needs.tree_width.max(needs.objects_width)),
            _ => 0,
        };
        let usual = percent(area.width, 23).clamp(34, 56);
        let (left, rest) =
            split_columns(area, wanted.min(percent(area.width, if holds(WIDE) { 38 } else { 48 })).max(usual));
        let wanted = u16::try_from(needs.tree_rows + 2).unwrap_or(u16::MAX);
        let most = percent(area.height, if focus == Objects { 35 } else { 55 });
        let (tree, objects) = split_rows(left, wanted.clamp(percent(area.height, 25), most));
        let mut slots = vec![alone(tree, Overlays), alone(objects, Objects)];
        if holds(WIDE) {
            let (yaml, right) = split_columns(rest, percent(rest.width, 50));
            let has_diff = needs.has_diff || focus == Diff;
            let (upper, lower) =
                split_rows(right, if has_diff { percent(area.height, 55) } else { area.height - IDLE_DIFF_ROWS });
            slots.extend([alone(yaml, Yaml), tabbed(upper, &[Why, Variables, Problems]), alone(lower, Diff)]);
        } else {
            let (yaml, lower) = split_rows(rest, percent(area.height, if focus > Yaml { 40 } else { 55 }));
            slots.extend([alone(yaml, Yaml), tabbed(lower, &[Why, Variables, Problems, Diff])]);
        }
        return Arrangement { tab_bar: None, slots };
    }

    let (bar, area) = split_rows(area, u16::from(area.height >= 6));
    let slots = match focus {
        _ if zoomed || !holds(PAIRED) => vec![alone(area, focus)],
        Overlays | Objects => {
            let share = |part| percent(area.width, part);
            let tree = match focus {
                Overlays => boxed(needs.tree_width).clamp(share(52), share(70)),
                _ => area.width.saturating_sub(boxed(needs.objects_width)).clamp(share(25), share(36)),
            };
            let (left, right) = split_columns(area, tree);
            vec![alone(left, Overlays), alone(right, Objects)]
        }
        Yaml | Why => {
            let (upper, lower) = split_rows(area, percent(area.height, if focus == Yaml { 68 } else { 30 }));
            vec![alone(upper, Yaml), alone(lower, Why)]
        }
        _ => vec![alone(area, focus)],
    };
    Arrangement { tab_bar: Some(bar), slots }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn at_any_size_the_focused_pane_shows_and_the_screen_is_covered_once() {
        for (width, height) in (0..260).step_by(7).flat_map(|width| (0..70).step_by(3).map(move |h| (width, h))) {
            for focus in PaneId::ALL {
                let area = Rect::new(0, 1, width, height);
                let needs = Needs { tree_rows: 9, tree_width: 70, objects_width: 90, has_diff: false };
                let Arrangement { tab_bar, slots } = arrange(area, &[focus], false, needs);
                assert!(slots.iter().any(|slot| slot.shown == focus));
                assert_eq!(slots.iter().map(|slot| slot.area).chain(tab_bar).map(Rect::area).sum::<u32>(), area.area());
            }
        }
    }
}
