//! Each pass and analysis that serves the CPU bodies, on a kernel that it changes and on one that it
//! must leave alone. `INSTA_UPDATE=always` records the snapshots anew.

use crate::ir::{Block, Interleaved, Stmt, each_stmt};
use crate::syntax::{self, Checked};
use gpu_compiler::analysis::host::{UnitInfo, Variants, has_runs, results_to_copy};
use gpu_compiler::passes::host::unshared;
use gpu_compiler::pipeline::host::{Kernel, kernel};
use gpu_compiler::pipeline::runs_in;
use insta::assert_snapshot;

/// Lowers a body, in which `i` is the first id, and gives it to `ask`.
fn with_unit<T>(body: &str, ask: impl FnOnce(&Checked, UnitInfo) -> T) -> T {
    let source = format!(
        "fn k(n: usize, at: &[usize], x: &[f32], out: &mut [f32]) {{ let i = global_id(0); {body} }}"
    );
    let lowered = syntax::kernel(Default::default(), source.parse().unwrap());
    let checked = lowered.and_then(|it| it.body).unwrap_or_else(|it| panic!("{}", it.to_tokens()));
    let looks_float = &|ty| checked.slots.looks_float(ty);
    let (sites, implied_sites) = (&checked.tables.sites, &checked.tables.implied_sites);
    ask(&checked, UnitInfo { sites, implied_sites, looks_float })
}

/// The kernel after the pass, if that changes it.
fn after(pass: &str, body: &str) -> Option<String> {
    let runs = with_unit(body, |it, unit| runs_in(|| drop(kernel(&it.function, unit))));
    runs.into_iter().find(|it| it.pass == pass && it.before != it.after).map(|it| it.after)
}

fn with_lanes<T>(body: &str, ask: impl FnOnce(&Interleaved, Variants, UnitInfo) -> T) -> T {
    with_unit(body, |it, unit| match kernel(&it.function, unit) {
        Kernel::Items { lanes, variants, .. } => ask(&lanes.code, variants, unit),
        Kernel::Grouped(_) => panic!("it has no fast variants"),
    })
}

#[test]
fn tuples_are_split_unless_they_change() {
    let after = |body| after("split tuples", body);
    assert_snapshot!(after("let p = (i, n); out[p.0] = x[p.1];").unwrap());
    assert_eq!(after("let mut p = (i, n); p.0 += 1; out[p.0] = x[p.1];"), None);
    assert_eq!(after("let p = (i, [1.0, 2.0]); out[p.0] = p.1[n];"), None);
    assert_eq!(after("let p = (i, n); out[p.5.len()] = 0.0;"), None);
}

#[test]
fn an_element_is_kept_in_a_register_if_it_is_the_only_one() {
    let after = |body| after("keep elements in registers", body);
    assert_snapshot!(after("for k in 0..n { out[i] += x[k]; }").unwrap());
    assert_eq!(after("for k in 0..n { out[i] += out[i + 1]; }"), None);
    assert_eq!(after("for k in 0..n { out[i + k] += x[k]; }"), None);
    assert_eq!(after("let j = at[i]; for k in 0..n { out[j] += x[k]; }"), None);
    assert_eq!(after("for k in 0..n { if x[k] > 0.0 { out[i] += x[k]; } }"), None);
}

#[test]
fn only_the_later_ids_are_common() {
    let text = after("make ids common", "out[global_id(1) * n + i] = 0.0;").unwrap();
    assert!(text.contains("global_id(0)") && !text.contains("global_id(1)"));
    assert_snapshot!(text);
    assert_eq!(after("make ids common", "out[global_id(1) * n + local_id(0)] = 0.0;"), None);
}

#[test]
fn a_loop_gets_a_mask_if_it_only_computes() {
    let after = |body| after("mask loops", body);
    assert_snapshot!(after("let mut v = x[i]; while v < 4.0 { v *= 2.0; } out[i] = v;").unwrap());
    assert_eq!(after("let mut v = x[i]; while v < 4.0 { v *= x[0]; } out[i] = v;"), None);
    assert_eq!(after("let mut v = x[0]; while v < 4.0 { v *= 2.0; } out[i] = v;"), None);
}

#[test]
fn lanes_share_a_loop_whose_bounds_are_uniform() {
    let sum =
        |end| format!("let mut s = 0.0; for k in 0..{end} {{ s += x[k * n + i]; }} out[i] = s;");
    assert_snapshot!(after("interleave", &sum("n")).unwrap());
    assert_eq!(with_lanes(&sum("i"), |lanes, _, _| lanes.shared_loops()), 0);
}

#[test]
fn few_lanes_do_not_share_a_loop_that_only_stores() {
    let region = |lanes: &Interleaved, _, _: UnitInfo| {
        let mut found: Option<Block> = None;
        each_stmt(&lanes.function.body, &mut |stmt| {
            if let Stmt::For(steps, body) = stmt {
                found = unshared(steps, body);
            }
        });
        found.map(|body| crate::ir::Function { body, ..lanes.function.clone() }.to_string())
    };
    assert_snapshot!(with_lanes("for k in 0..n { out[i * n + k] = x[k]; }", region).unwrap());
    let scan = "let mut s = 0.0; for k in 0..n { s += x[k]; out[i * n + k] = s; }";
    assert_eq!(with_lanes(scan, region), None);
}

#[test]
fn a_run_is_tested_only_where_an_operation_hides_it() {
    let has_runs = |index| {
        let body = format!("let mut s = 0.0; for k in 0..n {{ s += x[{index}]; }} out[i] = s;");
        with_lanes(&body, |lanes, _, unit| has_runs(lanes, unit))
    };
    assert_eq!(["(i + k).min(n)", "(2 * i + k) % n"].map(has_runs), [true; 2]);
    assert_eq!(["i + k", "(i * n + k).min(n)", "(at[i] + k).min(n)"].map(has_runs), [false; 3]);
}

#[test]
fn results_are_copied_only_ahead_of_a_library_call() {
    let copied = |method| {
        let body = format!(
            "let mut s = 0.0f32; for k in 0..n {{ s += x[k * n + i]; }} out[i] = s.{method}();"
        );
        with_lanes(&body, |lanes, _, _| {
            let block = &lanes.function.body;
            let results = results_to_copy(
                lanes,
                block,
                block.iter().position(Stmt::is_loop).unwrap(),
                false,
            )?;
            lanes.function.variables[results.variables[0]].name.clone()
        })
    };
    assert_eq!(["exp", "sqrt"].map(copied), [Some("s".to_owned()), None]);
}

#[test]
fn variants_follow_what_the_items_share() {
    let variants = |body| {
        with_lanes(body, |_, it, _| [it.may_have_lanes(), it.may_have_block, it.is_repeatable])
    };
    let product = "let (j, mut s) = (global_id(1), 0.0); for k in 0..n { s += x[j * n + k] * x[k * n + i]; } out[j * n + i] = s;";
    assert_eq!(variants(product), [true, true, true]);
    assert_eq!(variants("for k in 0..n { out[i] += x[k]; }"), [true, false, false]);
    assert_eq!(variants("out[i] = x[i];"), [false, false, true]);
}
