//! Writes a graph for Graphviz.
#![deny(unsafe_code)]

use super::Layout;

pub(super) fn text(layout: &Layout) -> String {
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
    lines.join("\n") + "\n}\n"
}

fn escaped(name: &str) -> String {
    name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
}
