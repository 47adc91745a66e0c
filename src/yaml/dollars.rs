//! Where the references in a folded block are written, which its text no longer shows.

use std::num::NonZeroU16;
use std::sync::LazyLock;

use indexmap::IndexSet;
use parking_lot::Mutex;

/// Lines below the block's header, and a column.
type Position = (u32, u32);

/// Few blocks have references, so their positions are kept here, and a scalar stays small.
static KNOWN: LazyLock<Mutex<IndexSet<Vec<Position>>>> = LazyLock::new(Mutex::default);

/// The positions of the `$` signs of one block, if they are known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Dollars(Option<NonZeroU16>);

impl Dollars {
    /// For a block with this `text`, which was folded from the first of these `lines`.
    pub(super) fn of<'a>(text: &str, lines: impl Iterator<Item = &'a str>) -> Self {
        if !text.contains("${") && !text.contains("$(") {
            return Self::default();
        }
        let in_line = |(line, number): (&'a str, u32)| {
            line.chars().zip(1..).filter(|(c, _)| *c == '$').map(move |(_, column)| (number, column))
        };
        let positions = lines.zip(1..).flat_map(in_line).take(text.matches('$').count()).collect();
        let mut known = KNOWN.lock();
        let index = if known.len() < usize::from(u16::MAX) { Some(known.insert_full(positions).0) } else { None };
        Self(index.and_then(|index| NonZeroU16::new(index as u16 + 1)))
    }

    /// That of the `$` at `offset`, unless the text has since gained or lost one.
    pub fn position(self, text: &str, offset: usize) -> Option<Position> {
        let index = usize::from(self.0?.get()) - 1;
        let known = KNOWN.lock();
        let positions = known.get_index(index).filter(|positions| positions.len() == text.matches('$').count())?;
        positions.get(text[..offset].matches('$').count()).copied()
    }
}
