//! A table's text.

use super::{Baseline, Row, Summary, Table};
use std::fmt;

impl Table {
    fn columns(&self) -> Vec<&'static str> {
        columns_of(&self.rows)
    }

    fn write_heading(&self, f: &mut fmt::Formatter<'_>, title: &str) -> fmt::Result {
        writeln!(f, "## {}\n\nOn {}, {}.", heading(title, &self.place), self.device, self.date)
    }

    fn mean_cell(&self, column: &str) -> Option<String> {
        self.mean(column).map(|(mean, count)| format!("**{}** over {count}", ratio(mean)))
    }

    fn line_of(&self, row: &Row) -> Line {
        let cell = |it: &Baseline| {
            let label = it.label.map_or(String::new(), |label| format!(", {label}"));
            format!("{} ({}){label}", digits(it.time), ratio(it.time / row.ours))
        };
        let judge = |it: &Baseline| {
            let column = if it.label.is_some() { "" } else { it.column };
            Some(verdict(column, it.time / row.ours, it.target?))
        };
        Line {
            work: row.work.clone(),
            first: row.first.map(seconds).unwrap_or_default(),
            ours: digits(row.ours),
            baselines: self.cells(|column| row.baseline(column).map(cell)),
            variant: row.variant.clone(),
            targets: row.baselines.iter().filter_map(judge).collect(),
        }
    }

    fn cells(&self, cell: impl Fn(&str) -> Option<String>) -> Vec<String> {
        self.columns().into_iter().map(|column| cell(column).unwrap_or_default()).collect()
    }

    fn summary_lines(&self, summary: &Summary) -> Vec<Line> {
        let mut means = Line {
            work: "**Geometric mean**".into(),
            baselines: self.cells(|column| self.mean_cell(column)),
            ..Line::default()
        };
        let firsts = self.rows.iter().filter_map(|row| row.first);
        let longest = firsts.max_by(f64::total_cmp);
        let mut worst = Line {
            work: "**Worst**".into(),
            first: longest.map(seconds).unwrap_or_default(),
            baselines: self.cells(|column| {
                let (least, row) = self.worst(column)?;
                Some(format!("{} ({})", ratio(least), row.work))
            }),
            ..Line::default()
        };
        // These targets say nothing about a part of the rows.
        if self.words.is_empty() && self.failures == 0 {
            for &(column, target) in summary.mean {
                means.targets.extend(self.mean(column).map(|it| verdict(column, it.0, target)));
            }
            for &(column, target) in summary.worst {
                worst.targets.extend(self.worst(column).map(|it| verdict(column, it.0, target)));
            }
            worst.targets.extend(longest.zip(summary.first).map(|(longest, target)| {
                format!("first in {} s: {}", seconds(target), met(longest <= target))
            }));
        }
        if self.columns().is_empty() { vec![worst] } else { vec![means, worst] }
    }

    fn write_rows(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines: Vec<Line> = self.rows.iter().map(|row| self.line_of(row)).collect();
        lines.extend(self.summary.iter().flat_map(|summary| self.summary_lines(summary)));
        let mut headings = vec![("Work", "---"), ("First, s", "--:"), ("Ours", "--:")];
        headings.extend(self.columns().into_iter().map(|column| (column, "--:")));
        headings.extend([("Variant", "---"), ("Target", "---")]);

        let body: Vec<_> = lines.into_iter().map(|it| it.into_cells(self.has_targets)).collect();
        let used: Vec<usize> =
            (0..headings.len()).filter(|at| body.iter().any(|it| !it[*at].is_empty())).collect();
        let (names, alignments) =
            headings.into_iter().map(|(name, align)| (name.into(), align.into())).unzip();
        for cells in [names, alignments].into_iter().chain(body) {
            used.iter().try_for_each(|at| write!(f, "| {} ", cells[*at]))?;
            writeln!(f, "|")?;
        }
        Ok(())
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_heading(f, self.section.title)?;
        writeln!(f, "\n{}", self.section.method)?;
        if !self.rows.is_empty() {
            writeln!(f)?;
            self.write_rows(f)?;
        }
        if !self.notes.is_empty() {
            writeln!(f)?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "- {note}"))
    }
}

/// The geometric means of some tables of one device, each with its caption. Without baselines it is empty.
pub struct Means<'a>(pub &'a [(&'a str, Table)]);

impl fmt::Display for Means<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = columns_of(self.0.iter().flat_map(|(_, table)| &table.rows));
        let Some((_, first)) = self.0.first().filter(|_| !columns.is_empty()) else {
            return Ok(());
        };
        first.write_heading(f, "Mean speed")?;
        writeln!(f, "\n| Our speed as a multiple of | {} |", columns.join(" | "))?;
        writeln!(f, "| --- |{}", " --: |".repeat(columns.len()))?;
        for (caption, table) in self.0 {
            let cells: Vec<_> =
                columns.iter().map(|it| table.mean_cell(it).unwrap_or_default()).collect();
            writeln!(f, "| {caption} | {} |", cells.join(" | "))?;
        }
        Ok(())
    }
}

/// A column that only later rows have goes before the one that follows it there.
fn columns_of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<&'static str> {
    let mut columns = Vec::new();
    for row in rows {
        let mut at = columns.len();
        for baseline in row.baselines.iter().rev() {
            match columns.iter().position(|it| *it == baseline.column) {
                Some(known) => at = known,
                None => columns.insert(at, baseline.column),
            }
        }
    }
    columns
}

/// The text of one line of a table.
#[derive(Default)]
struct Line {
    work: String,
    first: String,
    ours: String,
    baselines: Vec<String>,
    variant: String,
    targets: Vec<String>,
}

impl Line {
    fn into_cells(self, has_targets: bool) -> Vec<String> {
        let targets = if has_targets { self.targets.join("; ") } else { String::new() };
        [vec![self.work, self.first, self.ours], self.baselines, vec![self.variant, targets]]
            .concat()
    }
}

pub fn heading(title: &str, place: &str) -> String {
    format!("{title} on {place}")
}

fn verdict(column: &str, speed_up: f64, target: f64) -> String {
    format!("{}: {}", format!("{} {column}", ratio(target)).trim_end(), met(speed_up >= target))
}

fn met(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

fn seconds(milliseconds: f64) -> String {
    format!("{:.2}", milliseconds / 1e3)
}

pub fn ratio(value: f64) -> String {
    format!("{value:.*}x", if value < 10.0 { 2 } else { 1 })
}

/// Three significant digits.
fn digits(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 9.0) as usize)
}
