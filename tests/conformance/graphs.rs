//! Building graphs, and when their arrays are copied.

use crate::{assert_error, everywhere};
use gpu_runtime::prelude::*;

#[kernel]
pub fn add(amount: i32, v: &mut [i32]) {
    #[parallel]
    for i in 0..v.len() {
        v[i] += amount;
    }
}

#[kernel]
pub fn double(x: &[i32], doubled: &mut [i32]) {
    #[parallel]
    for i in 0..x.len() {
        doubled[i] = 2 * x[i];
    }
}

#[kernel]
pub fn sum(x: &[i32], #[reduce(add)] total: &mut i32) {
    #[parallel]
    for i in 0..x.len() {
        *total += x[i];
    }
}

#[test]
fn an_intermediate_never_leaves_the_device() {
    everywhere(|device| {
        let mut graph = Graph::new();
        let (x, mut doubled) = (graph.input("x", vec![1, 2, 3]), graph.intermediate("doubled", 3));
        let mut total = graph.array("total", vec![0], Upload::Every, Download::Every);
        graph.task("double", double(&x, &mut doubled))?;
        graph.task("sum", sum(&doubled, &mut total))?;
        let mut plan = graph.snapshot().plan();
        let execution = plan.on(device).profile(true).execute()?;
        let tasks = execution.profile().unwrap().tasks().iter();
        let copies: Vec<_> = tasks
            .map(|it| (it.name.as_str(), &it.device, it.upload.bytes, it.download.bytes))
            .collect();
        assert_eq!(copies, [("double", device, 12, 0), ("sum", device, 4, 4)]);
        assert_eq!(plan.host(&total)?, [12]);
        assert_eq!(plan.host(&doubled)?, [0; 3]);
        assert_eq!(plan.download(&doubled, 1..2)?, [4]);
        assert_eq!(plan.host(&doubled)?, [0, 4, 0]);
        Ok(())
    });
}

#[test]
fn each_array_is_uploaded_when_it_says() {
    everywhere(|device| {
        let mut graph = Graph::new();
        let mut kept = graph.array("kept", vec![0, 0], Upload::First, Download::Every);
        let mut reset = graph.input("reset", vec![0, 0]);
        graph.task("one", add(1, &mut kept))?;
        graph.task("two", add(1, &mut kept))?;
        graph.task("three", add(1, &mut reset))?;
        let mut plan = graph.snapshot().plan();
        plan.on(device).warm_up()?;
        assert_eq!(plan.download(&kept, ..)?, [0, 0]);
        plan.execute()?;
        assert_eq!(plan.host(&kept)?, [2, 2]);
        (plan.host_mut(&kept)?[0], plan.host_mut(&reset)?[0]) = (100, 100);
        plan.set_scalar("two", "amount", 10)?.execute()?;
        assert_eq!(plan.host(&kept)?, [13, 13]);
        assert_eq!(plan.download(&reset, ..)?, [101, 1]);
        plan.host_mut(&kept)?[0] = 100;
        plan.upload(&kept)?.execute()?;
        assert_eq!(plan.host(&kept)?, [111, 24]);
        Ok(())
    });
}

#[test]
fn a_snapshot_is_apart_from_its_graph_and_its_other_plans() {
    everywhere(|device| {
        let mut graph = Graph::new();
        let mut v = graph.array("v", vec![5], Upload::Every, Download::Every);
        graph.task("first", add(1, &mut v))?;
        let snapshot = graph.snapshot();
        graph.task("later", add(100, &mut v))?;
        let later = graph.input("later", vec![0]);
        for _ in 0..2 {
            let mut plan = snapshot.plan();
            plan.on(device).execute()?;
            assert_eq!(plan.host(&v)?, [6]);
            assert_error(plan.host(&later), ErrorKind::Refused, &["after this snapshot"]);
        }
        Ok(())
    });
}

#[test]
fn mistakes_are_errors() {
    let (mut graph, mut other) = (Graph::new(), Graph::new());
    let (mut v, mut foreign) = (graph.input("v", vec![1]), other.input("v", vec![1]));
    graph.task("add", add(1, &mut v)).unwrap();
    assert_error(
        graph.task("add", add(1, &mut v)),
        ErrorKind::Refused,
        &["already has a task named `add`"],
    );
    assert_error(
        graph.task("b", add(1, &mut foreign)),
        ErrorKind::Refused,
        &["task `b`", "`v`", "another graph"],
    );
    assert_error(
        graph.task("c", add(1, &mut [1])),
        ErrorKind::Refused,
        &["only its graph's arrays"],
    );
    assert_error(
        graph.task("d", double(&{ v }, &mut v)),
        ErrorKind::Refused,
        &["`doubled`", "twice"],
    );
    assert_error(add(1, &mut v).run(), ErrorKind::Refused, &["belongs to a graph"]);
    let mut plan = graph.snapshot().plan();
    assert_error(plan.task_group("sub", 1), ErrorKind::Refused, &["no task named `sub`", "add"]);
    assert_error(plan.set_scalar("add", "amount", 1.0f32), ErrorKind::Refused, &["`amount: i32`"]);
    assert_error(plan.download(&v, 0..2), ErrorKind::Refused, &["out of bounds"]);
}

#[test]
fn names_are_escaped_for_graphviz_and_in_traces() {
    let name = "a \"b\" \\ \n\u{1} ü";
    let mut graph = Graph::new();
    let (x, mut y) = (graph.input("x", vec![1]), graph.output("y", 1));
    graph.task(name, double(&x, &mut y)).unwrap();
    let task = "    task0 [label=\"a \\\"b\\\" \\\\ \\n\u{1} ü\", shape=box];\n    array0 -> task0;\n    task0 -> array1;\n}\n";
    assert_eq!(
        graph.to_dot(),
        format!(
            "digraph {{\n    array0 [label=\"x\\n[i32; 1]\"];\n    array1 [label=\"y\\n[i32; 1]\"];\n{task}"
        )
    );

    let execution = graph.snapshot().plan().on(&Device::threads()).profile(true).execute().unwrap();
    let trace: serde_json::Value =
        serde_json::from_str(&execution.profile().unwrap().chrome_trace()).unwrap();
    let spans = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    let spans: Vec<_> = spans
        .map(|it| (it["name"].as_str().unwrap(), it["cat"].as_str().unwrap(), it["dur"].is_f64()))
        .collect();
    assert_eq!(spans, ["build", "upload", "kernel", "download"].map(|phase| (name, phase, true)));
}
