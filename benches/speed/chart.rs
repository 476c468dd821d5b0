//! Draws a table's speed-ups over two baselines as SVG, with logarithmic bars.

use crate::Outcome;
use crate::table::{Table, ratio};
use std::fmt::Write;

const LABEL_WIDTH: f64 = 140.0;
const PANEL_WIDTH: f64 = 340.0;
/// The room for a figure at the end of the longest bars.
const MARGIN: f64 = 55.0;
const TOP: f64 = 76.0;
const LINE_HEIGHT: f64 = 19.0;
const FASTER: &str = "#2b6cb0";
const SLOWER: &str = "#c05621";

/// `panels` has each baseline's column and its caption. The geometric means come first.
pub fn draw(table: &Table, device: &str, panels: [(&str, &str); 2]) -> Outcome<String> {
    let means = panels.map(|(column, _)| table.mean(column).map(|(mean, _)| mean));
    if means.contains(&None) {
        return Err("the chart needs times of both baselines".into());
    }
    let mut lines = vec![("Geometric mean", means)];
    let rows = table.rows().iter();
    lines.extend(rows.map(|row| (&*row.work, panels.map(|(column, _)| row.speed_up(column)))));

    // Both panels have one scale, in doublings, that reaches at least from a half to double.
    let doublings = || lines.iter().flat_map(|(_, ratios)| ratios).flatten().map(|it| it.log2());
    let (least, most) = (doublings().fold(-1.0, f64::min), doublings().fold(1.0, f64::max));
    let scale = (PANEL_WIDTH - 2.0 * MARGIN) / (most - least);
    let axis = |panel: usize| LABEL_WIDTH + panel as f64 * PANEL_WIDTH + MARGIN - least * scale;
    // A gap sets the means apart.
    let top_of = |line: usize| TOP + line as f64 * LINE_HEIGHT + if line > 0 { 12.0 } else { 0.0 };
    let (width, height) = (LABEL_WIDTH + 2.0 * PANEL_WIDTH, top_of(lines.len()) + 10.0);
    let device = device.replace('&', "&amp;").replace('<', "&lt;");

    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="13" fill="#1a202c">
<rect width="{width}" height="{height}" fill="#fff"/>
<text x="12" y="26" font-size="15">Our speed as a multiple of the baseline's, on {device} (logarithmic)</text>
"##
    );
    for (panel, (_, caption)) in panels.iter().enumerate() {
        let (x, y, bottom) = (axis(panel), TOP - 6.0, height - 10.0);
        writeln!(svg, r#"<text x="{x:.0}" y="58" text-anchor="middle">{caption}</text>"#)?;
        writeln!(svg, r##"<path d="M{x:.0} {y}V{bottom}" stroke="#a0aec0"/>"##)?;
    }
    for (line, (name, ratios)) in lines.iter().enumerate() {
        let (top, weight) = (top_of(line), if line == 0 { "bold" } else { "normal" });
        let y = top + 11.0;
        write!(svg, r#"<g font-weight="{weight}"><text x="12" y="{y}">{name}</text>"#)?;
        for (panel, speed_up) in ratios.iter().enumerate() {
            let Some(speed_up) = *speed_up else { continue };
            let (start, length) = (axis(panel), speed_up.log2().abs() * scale);
            let (left, x, anchor, colour) = if speed_up < 1.0 {
                (start - length, start - length - 5.0, "end", SLOWER)
            } else {
                (start, start + length + 5.0, "start", FASTER)
            };
            let figure = ratio(speed_up);
            write!(
                svg,
                r#"<rect x="{left:.1}" y="{top}" width="{length:.1}" height="14" fill="{colour}"/><text x="{x:.0}" y="{y}" text-anchor="{anchor}">{figure}</text>"#
            )?;
        }
        writeln!(svg, "</g>")?;
    }
    Ok(svg + "</svg>\n")
}
