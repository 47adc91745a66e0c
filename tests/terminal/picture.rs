//! A terminal's screen as SVG. Lines are drawn, not typeset, so that they join whatever font the reader has.

use std::fmt::Write;

use vt100::{Cell, Color, Screen};

const CELL: (u32, u32) = (9, 20);
const PADDING: u32 = 12;
const SIXTEEN: [u32; 16] = [
    0x1c1c1c, 0xe05561, 0x8cc265, 0xe5c07b, 0x5ca7f0, 0xc678dd, 0x56b6c2, 0xd0d0d0, 0x666666, 0xff7b86, 0xa5e075,
    0xf5d88a, 0x7cc0ff, 0xde90f5, 0x6fd6e2, 0xffffff,
];

fn rgb(colour: Color, default: usize) -> u32 {
    match colour {
        Color::Default => SIXTEEN[default],
        Color::Idx(index) => SIXTEEN[usize::from(index)],
        Color::Rgb(red, green, blue) => u32::from_be_bytes([0, red, green, blue]),
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Ink {
    colour: u32,
    paper: u32,
    bold: bool,
    italic: bool,
    dim: bool,
}

impl Ink {
    fn of(cell: &Cell) -> Self {
        let (front, back) = (rgb(cell.fgcolor(), 7), rgb(cell.bgcolor(), 0));
        let (colour, paper) = if cell.inverse() { (back, front) } else { (front, back) };
        Self { colour, paper, bold: cell.bold(), italic: cell.italic(), dim: cell.dim() }
    }

    fn attributes(self, paint: &str) -> String {
        let flags = [
            (self.bold, r#" font-weight="bold""#),
            (self.italic, r#" font-style="italic""#),
            (self.dim, r#" opacity=".55""#),
        ];
        let flags: String = flags.iter().filter(|(on, _)| *on).map(|(_, text)| *text).collect();
        format!(r##"{paint}="#{:06x}"{flags}"##, self.colour)
    }
}

/// The path of a line-drawing character from the corner of its cell, and its thickness.
fn stroke(symbol: &str) -> Option<(&'static str, u32)> {
    Some(match symbol {
        "─" => ("m0 10h9", 1),
        "│" => ("m4.5 0v20", 1),
        "╭" => ("m9 10q-4.5 0-4.5 5v5", 1),
        "╮" => ("m0 10q4.5 0 4.5 5v5", 1),
        "╰" => ("m9 10q-4.5 0-4.5-5v-5", 1),
        "╯" => ("m0 10q4.5 0 4.5-5v-5", 1),
        "├" => ("m4.5 0v20m0-10h4.5", 1),
        "└" => ("m4.5 0v10h4.5", 1),
        "━" => ("m0 10h9", 2),
        "┃" => ("m4.5 0v20", 2),
        "┏" => ("m9 10h-4.5v10", 2),
        "┓" => ("m0 10h4.5v10", 2),
        "┗" => ("m9 10h-4.5v-10", 2),
        "┛" => ("m0 10h4.5v-10", 2),
        "▌" => ("m2 0v20", 4),
        _ => return None,
    })
}

pub fn svg(screen: &Screen) -> String {
    let (rows, columns) = (screen.size().0.get(), screen.size().1.get());
    let cell = |row, column| screen.cell(row, column).unwrap();
    let background = Ink::of(cell(2, columns - 1)).paper;
    let (mut papers, mut texts, mut lines) = (String::new(), String::new(), indexmap::IndexMap::<_, String>::new());
    for row in 0..rows {
        let y = u32::from(row) * CELL.1;
        let cells: Vec<_> = (0..columns).map(|column| (u32::from(column) * CELL.0, cell(row, column))).collect();
        for run in cells.chunk_by(|a, b| Ink::of(a.1).paper == Ink::of(b.1).paper) {
            let (x, width, paper) = (run[0].0, run.len() as u32 * CELL.0, Ink::of(run[0].1).paper);
            if paper != background {
                writeln!(papers, r##"<rect x="{x}" y="{y}" width="{width}" height="20" fill="#{paper:06x}"/>"##)
                    .unwrap();
            }
        }
        // Word by word, since some viewers place only the first letter of a text.
        let is_letter = |cell: &Cell| !cell.contents().trim().is_empty() && stroke(cell.contents()).is_none();
        for run in cells.chunk_by(|a, b| Ink::of(a.1) == Ink::of(b.1) && is_letter(a.1) && is_letter(b.1)) {
            let (ink, mut xs, mut text) = (Ink::of(run[0].1), Vec::new(), String::new());
            for (x, cell) in run.iter().filter(|(_, cell)| !cell.contents().trim().is_empty()) {
                if let Some((path, thickness)) = stroke(cell.contents()) {
                    write!(lines.entry((ink.attributes("stroke"), thickness)).or_default(), "M{x} {y}{path}").unwrap();
                } else {
                    xs.push(x.to_string());
                    text += &cell.contents().replace('&', "&amp;").replace('<', "&lt;");
                }
            }
            if !text.is_empty() {
                writeln!(
                    texts,
                    r#"<text x="{}" y="{}" {}>{text}</text>"#,
                    xs.join(" "),
                    y + 15,
                    ink.attributes("fill")
                )
                .unwrap();
            }
        }
    }
    for ((ink, thickness), path) in lines {
        writeln!(papers, r#"<path d="{path}" fill="none" stroke-width="{thickness}" {ink}/>"#).unwrap();
    }
    let (width, height) = (u32::from(columns) * CELL.0 + 2 * PADDING, u32::from(rows) * CELL.1 + 2 * PADDING);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">
<rect width="{width}" height="{height}" rx="8" fill="#{background:06x}"/>
<g transform="translate({PADDING} {PADDING})" font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="15">
{papers}{texts}</g>
</svg>
"##
    )
}
