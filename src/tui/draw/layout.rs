//! Where the panes go, at each size of screen.

use ratatui::layout::Rect;

use crate::tui::pane::PaneId::{self, Diff, Objects, Overlays, Problems, Variables, Why, Yaml};

const WIDE: (u16, u16) = (150, 24);
const MEDIUM: (u16, u16) = (110, 30);
/// Below this, two panes at once would leave neither any room.
const PAIRED: (u16, u16) = (70, 18);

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

/// `recent` lists every pane, the focused one first. `tree_rows` lets a short tree give its room to the objects.
pub fn arrange(area: Rect, recent: &[PaneId], zoomed: bool, tree_rows: usize) -> Arrangement {
    let focus = recent[0];
    let holds = |(width, height): (u16, u16)| area.width >= width && area.height + 2 >= height;
    let alone = |area, shown| Slot { area, shown, tabs: &[] };
    let tabbed = |area, tabs: &'static [PaneId]| Slot {
        area,
        shown: recent.iter().copied().find(|pane| tabs.contains(pane)).unwrap_or(tabs[0]),
        tabs,
    };

    if !zoomed && (holds(WIDE) || holds(MEDIUM)) {
        let (left, rest) = split_columns(area, percent(area.width, 23).clamp(34, 56));
        let wanted = u16::try_from(tree_rows + 2).unwrap_or(u16::MAX);
        let (tree, objects) = split_rows(left, wanted.clamp(percent(area.height, 25), percent(area.height, 55)));
        let mut slots = vec![alone(tree, Overlays), alone(objects, Objects)];
        if holds(WIDE) {
            let (yaml, right) = split_columns(rest, percent(rest.width, 50));
            let (upper, lower) = split_rows(right, percent(area.height, 55));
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
            let (left, right) = split_columns(area, percent(area.width, if focus == Overlays { 52 } else { 36 }));
            vec![alone(left, Overlays), alone(right, Objects)]
        }
        Yaml | Why => {
            let (upper, lower) = split_rows(area, percent(area.height, if focus == Yaml { 68 } else { 30 }));
            vec![alone(upper, Yaml), alone(lower, Why)]
        }
        Variables | Problems | Diff => vec![alone(area, focus)],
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
                let Arrangement { tab_bar, slots } = arrange(area, &[focus], false, 9);
                assert!(slots.iter().any(|slot| slot.shown == focus));
                assert_eq!(slots.iter().map(|slot| slot.area).chain(tab_bar).map(Rect::area).sum::<u32>(), area.area());
            }
        }
    }
}
