//! Writes a graph for Graphviz.
#![deny(unsafe_code)]

use super::Layout;
use super::seams::Seam;

/// A graph that has no plan has no `seams`.
pub(super) fn text(layout: &Layout, seams: &[Option<Seam>]) -> String {
    let mut lines = vec!["digraph {".to_owned()];
    for (number, array) in layout.arrays.iter().enumerate() {
        let label = format!("{}\\n[{}; {}]", escaped(&array.name), array.element_name, array.len);
        lines.push(format!("    array{number} [label=\"{label}\"];"));
    }
    let mut buffers = Vec::new();
    for (number, task) in layout.tasks.iter().enumerate() {
        lines.push(format!("    task{number} [label=\"{}\", shape=box];", escaped(&task.name)));
        for operand in &task.arrays {
            let node = operand.source.shared().map_or_else(
                || format!("array{}", operand.own().unwrap_or_default()),
                |part| {
                    let known = buffers.iter().position(|it| *it == part.storage.identity());
                    let node = format!("buffer{}", known.unwrap_or(buffers.len()));
                    if known.is_none() {
                        buffers.push(part.storage.identity());
                        let name = escaped(operand.name);
                        lines.push(format!("    {node} [label=\"{name}\", style=dashed];"));
                    }
                    node
                },
            );
            lines.push(match operand.writes {
                true => format!("    task{number} -> {node};"),
                false => format!("    {node} -> task{number};"),
            });
        }
    }
    let tasks = Vec::from_iter(seams.iter().enumerate());
    for launch in tasks.chunk_by(|_, next| matches!(next.1, Some(Seam::Fused))) {
        let first = launch[0].0;
        if let Some(Seam::Apart(reason)) = launch[0].1 {
            let (before, reason) = (first - 1, escaped(reason));
            lines.push(format!(
                "    task{before} -> task{first} [label=\"{reason}\", style=dotted];"
            ));
        }
        if launch.len() > 1 {
            let members = String::from_iter(launch.iter().map(|it| format!(" task{};", it.0)));
            lines.push(format!("    subgraph cluster{first} {{ label=\"fused\";{members} }}"));
        }
    }
    lines.join("\n") + "\n}\n"
}

fn escaped(name: &str) -> String {
    name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
}
