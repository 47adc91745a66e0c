//! Fitting the two sides of a line into columns.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{Piece, Role, Text};
use crate::trace::escape_controls;

const DIVIDER: &str = " │ ";

/// Both sides in `width` columns, with control characters escaped.
pub fn side_by_side([old, new]: &[Text; 2], width: usize) -> Vec<Piece> {
    let room = (width.saturating_sub(DIVIDER.width()) / 2).saturating_sub(2).max(2);
    // Both sides scroll alike, until the first changed word is well in sight.
    let is_marked = |piece: &Piece| matches!(piece.role, Role::AddedWord | Role::RemovedWord);
    let columns = |pieces: &[Piece]| pieces.iter().map(|piece| escape_controls(&piece.text).width()).sum::<usize>();
    let mark_at = |text: &Text| text.pieces.iter().position(is_marked).map(|at| columns(&text.pieces[..at]));
    let overflow = columns(&old.pieces).max(columns(&new.pieces)).saturating_sub(room);
    let skip = mark_at(old).or(mark_at(new)).map_or(0, |at| at.saturating_sub(room / 2).min(overflow));

    let mut pieces = vec![old.margin()];
    pieces.extend(window(old, skip, room));
    pieces.push(Piece::new(" ".repeat((room + 2).saturating_sub(columns(&pieces))), Role::Plain));
    pieces.extend([Piece::new(DIVIDER, Role::Muted), new.margin()]);
    pieces.extend(window(new, skip, room));
    pieces
}

/// At most `room` columns of a text, from column `skip` on, with `…` for what is cut at either end.
fn window(text: &Text, skip: usize, room: usize) -> Vec<Piece> {
    let escaped: Vec<_> = text.pieces.iter().map(|piece| (escape_controls(&piece.text), piece.role)).collect();
    let total: usize = escaped.iter().map(|(text, _)| text.width()).sum();
    let cut_start = skip > 0 && total > 0;
    let cut_end = total > skip + room;
    let start = skip + usize::from(cut_start);
    let end = skip + room - usize::from(cut_end);
    let dots = |is_cut: bool| is_cut.then(|| Piece::new("…", Role::Muted));
    let mut column = 0;
    let visible = escaped.iter().map(|(text, role)| {
        let fits = |grapheme: &&str| {
            let from = column;
            column += grapheme.width();
            from >= start && column <= end
        };
        Piece::new(text.graphemes(true).filter(fits).collect::<String>(), *role)
    });
    dots(cut_start).into_iter().chain(visible).chain(dots(cut_end)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::view::hunks::replaced;

    fn shown(old: &str, new: &str, width: usize) -> String {
        side_by_side(&replaced(old, new), width).into_iter().map(|piece| piece.text).collect()
    }

    #[test]
    fn a_long_line_scrolls_to_its_change_and_wide_characters_keep_the_divider_straight() {
        assert_eq!(shown("image: example/shop:v1", "image: example/shop:v2", 27), "- …e/shop:v1 │ + …e/shop:v2");
        assert_eq!(shown("日本語ですね", "x", 19), "- 日本…  │ + x");
        assert_eq!(shown("", "", 0), "-    │ + ");
    }
}
