//! Draws the headline figures of the file of results as SVG: a dot for each workload, and a bar for each mean.

use crate::Outcome;
use crate::loops::python::Way;
use crate::results::Results;
use crate::sections::{APPLICATIONS, LOOPS, PLANS, Section};
use crate::table::{THE_GPU, geometric_mean, heading, ratio};
use std::fmt::Write;

/// Each group's caption, the section of its workloads, and the one whose figures are taken where it has them.
const GROUPS: [(&str, &Section, &Section); 3] = [
    ("Dense loops", &LOOPS, &LOOPS),
    ("Applications, launched kernel by kernel", &APPLICATIONS, &APPLICATIONS),
    ("Applications, with their pipelines as plans", &APPLICATIONS, &PLANS),
];

const WIDTH: f64 = 820.0;
/// Where 1x is, and the width of a doubling.
const LEVEL: f64 = 420.0;
const DOUBLING: f64 = 58.0;
const TOP: f64 = 76.0;
const LINE_HEIGHT: f64 = 24.0;
const FASTER: &str = "#2b6cb0";
const SLOWER: &str = "#c05621";

fn section<'a>(results: &'a Results, section: &Section) -> Outcome<&'a str> {
    let heading = heading(section.title, THE_GPU);
    Ok(results.section(&heading).ok_or(format!("the chart needs the section `{heading}`"))?)
}

/// The workloads that have a time for this baseline, each with our speed as a multiple of that.
fn speed_ups<'a>(section: &'a str, baseline: &str) -> Vec<(&'a str, f64)> {
    let rows = section.lines().filter_map(|it| it.strip_prefix('|'));
    let mut rows = rows.map(|it| Vec::from_iter(it.split('|').map(str::trim)));
    let column = rows.next().and_then(|head| head.iter().position(|it| *it == baseline));
    let speed_up = |cell: &str| cell.split_once('(')?.1.strip_suffix("x)")?.parse().ok();
    rows.filter_map(|row| Some((row[0], speed_up(row.get(column?)?)?))).collect()
}

fn x_of(speed_up: f64) -> f64 {
    LEVEL + speed_up.log2() * DOUBLING
}

fn strip(svg: &mut String, y: f64, baseline: &str, all: &[(&str, f64)]) -> std::fmt::Result {
    let mean = geometric_mean(&Vec::from_iter(all.iter().map(|it| it.1)));
    let (name, text_y) = (baseline.trim_matches('`'), y + 4.0);
    write!(svg, r#"<text x="24" y="{text_y}">{name}</text>"#)?;
    for &(work, speed_up) in all {
        let (x, colour) = (x_of(speed_up), if speed_up < 1.0 { SLOWER } else { FASTER });
        write!(svg, r#"<circle cx="{x:.1}" cy="{y}" r="5" fill="{colour}" opacity="0.55">"#)?;
        write!(svg, "<title>{work}: {}</title></circle>", ratio(speed_up))?;
    }
    writeln!(
        svg,
        r##"<path d="M{:.1} {}v20" stroke="#1a202c" stroke-width="3"/>"##,
        x_of(mean),
        y - 10.0
    )
}

pub fn draw(results: &Results) -> Outcome<String> {
    let (mut strips, mut y) = (String::new(), TOP);
    for (caption, workloads, figures) in GROUPS {
        y += LINE_HEIGHT;
        writeln!(strips, r#"<text x="12" y="{y}" font-weight="bold">{caption}</text>"#)?;
        for baseline in [Way::Plain, Way::Library, Way::Compiled].map(Way::column) {
            let mut all = speed_ups(section(results, workloads)?, baseline);
            for (work, speed_up) in speed_ups(section(results, figures)?, baseline) {
                all.iter_mut().filter(|it| it.0 == work).for_each(|it| it.1 = speed_up);
            }
            if !all.is_empty() {
                y += LINE_HEIGHT;
                strip(&mut strips, y, baseline, &all)?;
            }
        }
        y += LINE_HEIGHT / 2.0;
    }
    let device = section(results, &LOOPS)?.lines().find_map(|it| it.strip_prefix("On "));
    let device = device.and_then(|it| it.split(" (").next()).unwrap_or("the GPU");
    let (device, height) = (device.replace('&', "&amp;").replace('<', "&lt;"), y + 12.0);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="13" fill="#1a202c">
<rect width="{WIDTH}" height="{height}" fill="#fff"/>
<text x="12" y="24" font-size="15">Our speed as a multiple of each baseline's, on {device}</text>
<text x="12" y="44">A dot is a workload and a bar is the geometric mean. To the right of 1x we are faster.</text>
"##
    );
    for speed_up in [0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0] {
        let (x, colour) = (x_of(speed_up), if speed_up == 1.0 { "#718096" } else { "#e2e8f0" });
        write!(svg, r#"<text x="{x}" y="{}" text-anchor="middle">{speed_up}x</text>"#, TOP - 4.0)?;
        writeln!(svg, r#"<path d="M{x} {}V{y}" stroke="{colour}"/>"#, TOP + 2.0)?;
    }
    Ok(svg + &strips + "</svg>\n")
}
