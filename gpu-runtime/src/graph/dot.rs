//! Writes a graph for Graphviz.
#![deny(unsafe_code)]

use super::Layout;

pub(super) fn text(layout: &Layout) -> String {
    let mut lines = vec!["digraph {".to_owned()];
    for (number, array) in layout.arrays.iter().enumerate() {
        let label = format!("{}\\n[{}; {}]", escaped(&array.name), array.element_name, array.len);
        lines.push(format!("    array{number} [label=\"{label}\"];"));
    }
    for (number, task) in layout.tasks.iter().enumerate() {
        lines.push(format!("    task{number} [label=\"{}\", shape=box];", escaped(&task.name)));
        lines.extend(task.uses().map(|(array, writes)| match writes {
            true => format!("    task{number} -> array{array};"),
            false => format!("    array{array} -> task{number};"),
        }));
    }
    lines.join("\n") + "\n}\n"
}

fn escaped(name: &str) -> String {
    name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
}
