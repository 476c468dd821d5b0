//! Which tasks a plan fuses, what it says of that, and its temporaries. `tests/plans` has the fuzzer.

use crate::devices::thinning;
use crate::{assert_error, everywhere, on_drivers};
use gpu_runtime::Result;
use gpu_runtime::algorithms::{inclusive_sum, sort};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{FusionOptions, force_fusion, with_kernels};

#[kernel]
fn scale(by: f32, x: &[f32], y: &mut [f32]) {
    #[parallel]
    for (x, y) in x.iter().zip(y) {
        *y = x * by;
    }
}

#[kernel]
fn add_to(x: &[f32], y: &mut [f32]) {
    #[parallel]
    for (x, y) in x.iter().zip(y) {
        *y += x;
    }
}

#[kernel]
fn limit(most: f32, x: &mut [f32]) {
    #[parallel]
    for x in x.iter_mut() {
        *x = x.clamp(-most, most);
    }
}

#[kernel]
fn sum(x: &[f32], #[reduce(add)] total: &mut f32) {
    #[parallel]
    for x in x.iter() {
        *total += x;
    }
}

#[kernel]
fn shift(by: usize, x: &[f32], y: &mut [f32]) {
    #[parallel]
    for i in 0..y.len() - 2 {
        y[i] = x[i + by];
    }
}

fn ramp(len: usize) -> Vec<f32> {
    (0..len).map(|it| (it % 1009) as f32 * 0.37 - 100.0).collect()
}

/// Executes until every candidate has its verdict, and gives the launches of the last execution.
fn settle(plan: &mut Plan, device: &Device) -> Result<usize> {
    for _ in 0..1000 {
        let launches = plan.on(device).execute()?.launches();
        if !plan.to_string().contains("still being tried") {
            return Ok(launches);
        }
        device.finish_builds();
    }
    panic!("no verdict has come:\n{plan}")
}

fn forced(graph: &Graph, device: &Device) -> Plan {
    let mut plan = graph.snapshot().plan();
    force_fusion(plan.on(device), FusionOptions::default());
    plan
}

#[test]
fn a_chain_is_fused_in_the_background_and_the_plan_says_so() {
    on_drivers(|device| {
        let mut graph = Graph::new();
        let (x, mut t) = (graph.input("x", ramp(8)), graph.temporary("t", 8));
        let (mut y, mut z) = (graph.output("y", 8), graph.output::<f32>("z", 8));
        graph.task("scale", scale(2.0, &x, &mut t))?;
        graph.task("add", add_to(&x, &mut t))?;
        graph.task("halve", scale(0.5, &t, &mut y))?;
        graph.task("gather", gpu!(|i| z[i] = y[(y[i] * -0.01) as usize]).over(8))?;
        let mut plan = graph.snapshot().plan();
        assert_eq!(plan.on(device).execute()?.launches(), 4);
        assert_eq!(settle(&mut plan, device)?, 2);
        let wanted = Vec::from_iter(ramp(8).iter().map(|x| (x * 2.0 + x) * 0.5));
        assert_eq!(plan.host(&y)?, wanted);

        let reason = "different work-items may use the same elements of `y`";
        assert_eq!(
            plan.to_string(),
            format!("scale + add + halve\n  (not fused: {reason})\ngather")
        );
        let dot = plan.to_dot();
        assert!(dot.contains("{ label=\"fused\"; task0; task1; task2; }"), "{dot}");
        assert!(dot.contains(&format!("task2 -> task3 [label=\"{reason}\"")), "{dot}");
        let execution = plan.profile(true).execute()?;
        let profile = execution.profile().unwrap();
        assert_eq!(Vec::from_iter(profile.tasks().iter().map(|it| it.launches)), [1, 0, 0, 1]);
        assert_eq!(profile.tasks()[1].fusion.as_deref(), Some("fused with the task before"));
        assert!(profile.to_string().contains(reason), "{profile}");

        assert_eq!(settle(plan.fuse(false), device)?, 4);
        assert!(plan.to_string().contains("turned off"), "{plan}");
        assert_eq!(settle(plan.fuse(true), device)?, 2);
        assert_eq!(settle(&mut plan, &Device::sequential())?, 4);
        assert_eq!(plan.host(&y)?, wanted);
        Ok(())
    });
}

#[test]
fn a_large_step_is_timed_and_gives_the_same_bits_throughout() {
    on_drivers(|device| {
        let (mut graph, len) = (Graph::new(), 3_000_000 / thinning().pow(3));
        let x = graph.array("x", ramp(len), Upload::First, Download::OnDemand);
        let (mut t, mut total) = (graph.temporary("t", len), graph.output::<f32>("total", 1));
        graph.task("scale", scale(1.1, &x, &mut t))?;
        graph.task("add", add_to(&x, &mut t))?;
        graph.task("limit", limit(300.0, &mut t))?;
        graph.task("sum", sum(&t, &mut total).afresh())?;
        let (mut plan, mut fused) = (graph.snapshot().plan(), forced(&graph, device));
        assert_eq!((plan.on(device).execute()?.launches(), fused.execute()?.launches()), (4, 1));
        for _ in 0..40 {
            assert_eq!(plan.host(&total)?, fused.host(&total)?);
            device.finish_builds();
            plan.execute()?;
        }
        settle(&mut plan, device).map(drop)
    });
}

/// Each size has its own variant or number of groups, and the fused kernel is longer than the sum's.
#[test]
fn a_float_total_keeps_its_order() {
    on_drivers(|device| {
        for len in [1000, 70_001, 9_000_001].into_iter().filter(|it| thinning() == 1 || *it < 5000)
        {
            let mut graph = Graph::new();
            let (x, mut t) = (graph.input("x", ramp(len)), graph.temporary("t", len));
            let mut total = graph.output::<f32>("total", 1);
            for round in 0..4 {
                graph.task(&format!("add {round}"), add_to(&x, &mut t))?;
                graph.task(&format!("square {round}"), gpu!(|i| t[i] *= t[i] * 1e-3).over(len))?;
            }
            graph.task("limit", limit(300.0, &mut t))?;
            graph.task("sum", sum(&t, &mut total))?;
            let (mut unfused, mut fused) = (graph.snapshot().plan(), forced(&graph, device));
            unfused.on(device).fuse(false).execute()?;
            assert_eq!(fused.execute()?.launches(), 1, "{fused}");
            assert_eq!(unfused.host(&total)?, fused.host(&total)?);
        }
        Ok(())
    });
}

#[test]
fn a_fault_names_its_own_task_line_and_work_item() {
    on_drivers(|device| {
        let mut graph = Graph::new();
        let x = graph.input("x", Vec::from_iter(0..12u32));
        let (mut t, mut y) = (graph.temporary::<u32>("t", 12), graph.output::<u32>("y", 12));
        graph.task("copy", gpu!(|i, j| t[j * 4 + i] = x[j * 4 + i] ^ 9).over([4, 3]))?;
        let line = line!() as usize + 1;
        graph.task("divide", gpu!(|i| y[i] = 100 / t[i]).over(12))?;
        let (mut unfused, mut fused) = (graph.snapshot().plan(), forced(&graph, device));
        let error = fused.execute().unwrap_err();
        assert_eq!(fused.to_string(), "copy + divide");
        assert_eq!((error.line(), error.work_item()), (Some(line), Some([9, 0, 0])));
        assert_eq!(unfused.on(device).fuse(false).execute().unwrap_err(), error);
        fused.host_mut(&x)?[9] = 8;
        fused.execute()?;
        assert_eq!(fused.host(&y)?[9], 100);
        Ok(())
    });
}

#[test]
fn scalars_change_under_a_fused_step() {
    on_drivers(|device| {
        let mut graph = Graph::new();
        let (x, mut t, mut y) =
            (graph.input("x", ramp(9)), graph.temporary("t", 9), graph.output("y", 9));
        graph.task("scale", scale(1.0, &x, &mut t))?;
        graph.task("shift", shift(0, &t, &mut y))?;
        let mut plan = graph.snapshot().plan();
        assert_eq!(settle(&mut plan, device)?, 1);
        assert_eq!(plan.set_scalar("scale", "by", 3f32)?.execute()?.launches(), 1);
        assert_eq!(plan.host(&y)?[1], ramp(9)[1] * 3.0);
        assert_eq!(plan.set_scalar("shift", "by", 2usize)?.execute()?.launches(), 2);
        assert_eq!(plan.host(&y)?[1], ramp(9)[3] * 3.0);
        let outcome = plan.set_scalar("shift", "by", 3usize)?.execute();
        assert_error(outcome, ErrorKind::Fault, &["task `shift`", "index out of bounds"]);
        Ok(())
    });
}

#[test]
fn an_integer_that_keeps_changing_is_taken_to_be_any_number() {
    on_drivers(|device| {
        let (mut graph, step) = (Graph::new(), 0i32);
        let (mut t, mut y) = (graph.temporary::<f32>("t", 4), graph.output::<f32>("y", 4));
        graph.task("count", gpu!(|i| t[i] = step as f32).over(4))?;
        graph.task("add", add_to(&t, &mut y))?;
        let mut plan = graph.snapshot().plan();
        for step in 0..3i32 {
            assert_eq!(settle(plan.set_scalars("step", step)?, device)?, 1);
        }
        plan.upload(&y)?.host_mut(&y)?.fill(0.0);
        for step in 3..6i32 {
            assert_eq!(plan.set_scalars("step", step)?.execute()?.launches(), 1);
        }
        assert_eq!(plan.host(&y)?, [12.0; 4]);
        Ok(())
    });
}

#[test]
fn a_temporary_starts_each_execution_as_zeros_wherever_its_tasks_run() {
    everywhere(|device| {
        let mut graph = Graph::new();
        let (x, mut t, mut y) =
            (graph.input("x", ramp(5)), graph.temporary("t", 5), graph.output("y", 5));
        graph.task("add", add_to(&x, &mut t))?;
        graph.task("copy", scale(1.0, &t, &mut y))?;
        let mut plan = graph.snapshot().plan();
        for other in [device, &Device::sequential(), &Device::threads(), device] {
            plan.on(device).task_on("copy", other)?.execute_times(2)?;
            assert_eq!(plan.host(&y)?, ramp(5));
        }
        plan.task_batch("add", 1 << 10)?.execute_times(2)?;
        assert_eq!(plan.host(&y)?, ramp(5));
        assert_error(plan.download(&t, ..), ErrorKind::Refused, &["`t` is a temporary"]);
        assert_error(plan.host(&t), ErrorKind::Refused, &["`t` is a temporary"]);
        Ok(())
    });
}

#[test]
fn several_executions_are_like_one_after_another() {
    everywhere(|device| {
        let mut graph = Graph::new();
        let mut count = graph.array("count", vec![5u32], Upload::First, Download::Every);
        let mut shares = graph.output::<u32>("shares", 1);
        graph.task("count down", gpu!(|i| count[i] = count[i].wrapping_sub(1)).over(1))?;
        graph
            .task("divide", gpu!(|i| shares[i] = shares[i].wrapping_add(12 / count[i])).over(1))?;
        let mut plan = graph.snapshot().plan();
        assert_eq!(plan.on(device).fuse(false).execute_times(0)?.launches(), 0);
        assert_eq!(plan.execute_times(3)?.launches(), 6);
        assert_eq!((plan.host(&count)?[0], plan.host(&shares)?[0]), (2, 3 + 4 + 6));
        assert_error(plan.execute_times(4), ErrorKind::Fault, &["task `divide`", "divide by zero"]);
        Ok(())
    });
}

/// Any step that compared each task with every other would keep this from finishing.
#[test]
fn very_many_tasks_share_a_few_fused_kernels() {
    on_drivers(|device| {
        let (mut graph, tasks) = (Graph::new(), 10_000 / thinning());
        let mut last = graph.input("x", vec![1.0]);
        for task in 1..=tasks {
            let mut next =
                if task < tasks { graph.temporary("t", 1) } else { graph.output("y", 1) };
            graph.task(&task.to_string(), scale(-1.0, &last, &mut next))?;
            last = next;
        }
        let mut plan = graph.snapshot().plan();
        assert!(settle(&mut plan, device)? < tasks / 8);
        assert_eq!(plan.host(&last)?, [1.0]);
        Ok(())
    });
}

/// The plan's text, once it has given the bits that it gives unfused.
fn fused_alike(graph: &Graph, device: &Device, results: &[GraphArray<f32>]) -> Result<String> {
    let (mut unfused, mut fused) = (graph.snapshot().plan(), forced(graph, device));
    let times = if thinning() == 1 { 2 } else { 1 };
    unfused.on(device).fuse(false).execute_times(times)?;
    fused.execute_times(times)?;
    for result in results {
        assert!(unfused.host(result)? == fused.host(result)?, "{fused}");
    }
    Ok(fused.to_string())
}

#[test]
fn a_product_takes_its_epilogue_and_a_gather_its_producer() {
    on_drivers(|device| {
        let (mut graph, n) = (Graph::new(), 12);
        let (a, mut out) = (graph.input("a", ramp(n * n)), graph.output("out", n * n));
        let [mut c, mut d] = ["c", "d"].map(|name| graph.temporary::<f32>(name, n * n));
        let product = gpu!(|x, y| c[y * n + x] = (0..n).map(|k| a[y * n + k] * a[k * n + x]).sum());
        graph.task("product", product.over([n, n]))?;
        graph.task("bias", gpu!(|i| d[i] = (c[i] + a[i % n]).max(0.0)).over(n * n))?;
        graph.task("turn", gpu!(|x, y| out[y * n + x] = d[x * n + y]).over([n, n]))?;
        let mut plan = graph.snapshot().plan();
        for (kinds, launches) in [(0, 3), (1, 2), (0b1111, 1)] {
            force_fusion(plan.on(device), FusionOptions { kinds, ..FusionOptions::default() });
            assert_eq!(plan.execute()?.launches(), launches, "{plan}");
        }
        assert_eq!(fused_alike(&graph, device, &[out])?, "product + bias + turn");
        Ok(())
    });
}

#[kernel]
fn butterflies(half: usize, done: usize, src: &[f32], dst: &mut [f32]) {
    #[parallel]
    for (src, dst) in src.chunks_exact(2 * half).zip(dst.chunks_exact_mut(2 * half)) {
        #[parallel]
        for j in 0..half {
            dst[2 * j - j % done] = src[j] + 0.7 * src[j + half];
            dst[2 * j - j % done + done] = src[j] - 0.7 * src[j + half];
        }
    }
}

/// The longer rows fit a GPU's local memory only once.
#[test]
fn passes_that_stay_within_their_rows_are_one_launch() {
    everywhere(|device| {
        for (half, rows) in [(8, 601), (4096, 3)] {
            let (mut graph, len) = (Graph::new(), 2 * half * rows);
            let (x, mut out) = (graph.input("x", ramp(len)), graph.output("out", len));
            let (mut from, mut to) = (graph.temporary("a", len), graph.temporary("b", len));
            graph.task("0", butterflies(half, 1, &x, &mut from))?;
            for pass in 1..3 {
                graph.task(&pass.to_string(), butterflies(half, 1 << pass, &from, &mut to))?;
                std::mem::swap(&mut from, &mut to);
            }
            graph.task("3", butterflies(half, 8, &from, &mut out))?;
            let text = fused_alike(&graph, device, &[out])?;
            assert_eq!(text == "0 + 1 + 2 + 3", device.kind() != DeviceKind::Sequential, "{text}");
        }
        Ok(())
    });
}

#[test]
fn a_softmax_between_two_products_is_one_launch() {
    everywhere(|device| {
        let (mut graph, n, rows, size) = (Graph::new(), 64, 5, 32);
        let [q, keys] = [rows, n].map(|count| graph.input("input", ramp(count * size)));
        let (mut s, mut out) =
            (graph.temporary::<f32>("s", rows * n), graph.output("out", rows * size));
        let score = gpu!(|t, r| {
            s[r * n + t] = (0..size).map(|d| 1e-5 * q[r * size + d] * keys[t * size + d]).sum()
        });
        graph.task("score", score.over([n, rows]))?;
        let softmax = gpu!(|r| {
            let total: f32 = (0..n).map(|t| s[r * n + t].exp()).sum();
            for t in 0..n {
                s[r * n + t] = s[r * n + t].exp() / total;
            }
        });
        graph.task("softmax", softmax.over(rows))?;
        let blend = gpu!(
            |d, r| out[r * size + d] = (0..n).map(|t| s[r * n + t] * keys[t * size + d]).sum()
        );
        graph.task("blend", blend.over([size, rows]))?;
        let text = fused_alike(&graph, device, &[out])?;
        assert_eq!(
            text == "score + softmax + blend",
            device.kind() != DeviceKind::Sequential,
            "{text}"
        );
        Ok(())
    });
}

#[test]
fn threads_report_the_fault_of_the_earliest_task_whichever_chunk_has_it() -> Result<()> {
    let (mut graph, len) = (Graph::new(), 10_000);
    let (x, mut y) = (graph.input("x", Vec::from_iter(0..len)), graph.output::<usize>("y", len));
    graph.task("late item", gpu!(|i| y[i] = 1 / (x[i] ^ 9990)).over(len))?;
    graph.task("early item", gpu!(|i| y[i] /= x[i]).over(len))?;
    let mut plan = forced(&graph, &Device::threads());
    assert_error(plan.execute(), ErrorKind::Fault, &["task `late item`", "work-item 9990"]);
    assert_eq!(plan.to_string(), "late item + early item");
    Ok(())
}

#[test]
fn of_several_tasks_that_fault_the_earliest_is_reported_whichever_work_item_comes_first() {
    on_drivers(|device| {
        let (mut graph, len) = (Graph::new(), 3000);
        let mut x = graph.array("x", vec![-9i32; len], Upload::First, Download::OnDemand);
        let (mut t, mut total) =
            (graph.temporary::<f32>("t", len), graph.output::<f32>("total", 1));
        graph.task("count", gpu!(|i, j| x[j * 30 + i] += 1).over([30, 100]))?;
        graph.task("check", gpu!(|i| assert_ne!(x[i], -3)).over(len))?;
        graph.task("divide", gpu!(|i| t[i] = (100 / x[i]) as f32 * 0.3).over(len))?;
        graph.task("limit", limit(5.0, &mut t))?;
        graph.task("sum", sum(&t, &mut total).afresh())?;
        let mut plans = [graph.snapshot().plan(), forced(&graph, device)];
        plans[0].on(device).fuse(false);
        // In the third, a later execution has a fault of an earlier task.
        for (starts, task) in
            [([-1, -4], "check"), ([-9, -1], "divide"), ([-5, -1], "divide"), ([5, 6], "")]
        {
            let [unfused, fused] = plans.each_mut().map(|plan| {
                let data = plan.upload(&x)?.host_mut(&x)?;
                (data[1], data[len - 2]) = (starts[0], starts[1]);
                plan.execute_times(3)?;
                Ok(plan.host(&total)?[0])
            });
            assert_eq!(fused, unfused);
            assert_eq!(plans[1].to_string(), "count + check + divide + limit + sum");
            match task {
                "" => drop(fused?),
                _ => assert_error(
                    fused,
                    ErrorKind::Fault,
                    &[&format!("task `{task}`"), "work-item 2998"],
                ),
            }
        }
        let error = plans[1].set_scalars("most", -1f32)?.execute();
        assert_error(error, ErrorKind::Fault, &["task `limit`", "min = 1.0, max = -1.0"]);
        Ok(())
    });
}

#[kernel]
fn blur(width: usize, way: (usize, usize), taps: &[f32], src: &[f32], dst: &mut [f32]) {
    let (radius, height) = (taps.len() / 2, src.len() / width);
    #[parallel]
    for (y, row) in dst.chunks_exact_mut(width).enumerate() {
        #[parallel]
        for (x, out) in row.iter_mut().enumerate() {
            let mut sum = 0.0;
            for (k, w) in taps.iter().enumerate() {
                let row = (y + k * way.1).saturating_sub(radius * way.1).min(height - 1);
                sum += w * src
                    [row * width + (x + k * way.0).saturating_sub(radius * way.0).min(width - 1)];
            }
            *out = sum;
        }
    }
}

/// The picture has tiles at each edge, and one that is at none.
#[test]
fn stencils_share_their_tiles_and_still_write_what_can_be_read() {
    on_drivers(|device| {
        let width = if thinning() == 1 { 401 } else { 131 };
        let (mut graph, len) = (Graph::new(), width * 137);
        let (src, taps) = (graph.input("src", ramp(len)), graph.input("taps", ramp(5)));
        let (mut across, mut out) = (graph.output("across", len), graph.output("out", len));
        let mut both = graph.temporary::<f32>("both", len);
        graph.task("across", blur(width, (1, 0), &taps, &src, &mut across))?;
        graph.task("down", blur(width, (0, 1), &taps, &across, &mut both))?;
        graph.task("mix", gpu!(|i| both[i] = (both[i] - src[i]).clamp(-4e6, 4e6)).over(len))?;
        graph.task("slant", blur(width, (1, 1), &taps, &both, &mut out))?;
        assert_eq!(fused_alike(&graph, device, &[across, out])?, "across + down + mix + slant");
        Ok(())
    });
}

#[test]
fn time_steps_between_two_arrays_are_fused_in_odd_numbers() {
    on_drivers(|device| {
        let (mut graph, w, h) = (Graph::new(), 70, 66);
        let [mut a, mut b] = [0, 1].map(|it| {
            graph.array("grid", ramp(w * h + it)[it..].to_vec(), Upload::First, Download::Every)
        });
        for step in 0..6 {
            let warm = gpu!(|x, y| {
                let at = (y + 1) * w + x + 1;
                b[at] = 0.2 * (a[at] + a[at - 1] + a[at + 1] + a[at - w] + a[at + w]);
            });
            graph.task(&step.to_string(), warm.over([w - 2, h - 2]))?;
            std::mem::swap(&mut a, &mut b);
        }
        let text = fused_alike(&graph, device, &[a, b])?;
        assert!(text.starts_with("0 + 1 + 2 + 3 + 4\n"), "{text}");
        Ok(())
    });
}

#[test]
fn elementwise_tasks_between_folds_become_loops_over_the_rows() {
    on_drivers(|device| {
        let (mut graph, n, rows) = (Graph::new(), 40, 7);
        let (x, mut out) = (graph.input("x", ramp(n * rows)), graph.output("out", n * rows));
        let [mut tops, mut sums] = ["tops", "sums"].map(|name| graph.temporary::<f32>(name, rows));
        let top = gpu!(|r| tops[r] = (0..n).fold(f32::MIN, |top, i| top.max(x[r * n + i])));
        graph.task("top", top.over(rows))?;
        graph.task("exp", gpu!(|i| out[i] = (x[i] - tops[i / n]).exp()).over(n * rows))?;
        graph.task("sum", gpu!(|r| sums[r] = (0..n).map(|i| out[r * n + i]).sum()).over(rows))?;
        graph.task("divide", gpu!(|i, r| out[r * n + i] /= sums[r]).over([n, rows]))?;
        let mut plan = graph.snapshot().plan();
        force_fusion(plan.on(device), FusionOptions { kinds: 0b10000, ..FusionOptions::default() });
        assert_eq!(plan.execute()?.launches(), 1, "{plan}");
        assert_eq!(fused_alike(&graph, device, &[out])?, "top + exp + sum + divide");
        Ok(())
    });
}

#[test]
fn stencils_on_a_line_are_tiled_too() {
    on_drivers(|device| {
        let (mut graph, len) = (Graph::new(), 70 * 71);
        let (x, mut out) = (graph.input("x", ramp(len)), graph.output("out", len));
        let mut t = graph.temporary::<f32>("t", len);
        graph.task(
            "slope",
            gpu!(|i| t[i] = x[(i + 2).min(len - 1)] - x[i.saturating_sub(1)]).over(len),
        )?;
        graph.task("mean", gpu!(|i| out[i] = 0.5 * (t[(i + 1) % len] + t[i])).over(len))?;
        let mut plan = graph.snapshot().plan();
        force_fusion(plan.on(device), FusionOptions { kinds: 0b100, ..FusionOptions::default() });
        assert_eq!(plan.execute()?.launches(), 1, "{plan}");
        fused_alike(&graph, device, &[out]).map(drop)
    });
}

#[test]
fn algorithms_take_temporaries() {
    everywhere(|device| {
        let mut graph = Graph::new();
        let (x, mut y) = (graph.input("x", vec![3u32, 1, 2]), graph.output::<u32>("y", 4));
        let [mut keys, mut sums] = ["keys", "sums"].map(|name| graph.temporary::<u32>(name, 4));
        graph.task("copy", gpu!(|i| keys[i] = x[i]).over(3))?;
        graph.task("sort", sort(&mut keys))?;
        graph.task("scan", inclusive_sum(&keys, &mut sums))?;
        graph.task("mix", gpu!(|i| y[i] = sums[i] ^ (keys[i] << 4)).over(4))?;
        let mut plan = graph.snapshot().plan();
        plan.on(device).execute_times(2)?;
        assert_eq!(plan.host(&y)?, [0x00, 0x11, 0x23, 0x36]);
        Ok(())
    });
}

#[test]
fn a_fault_names_its_task_past_an_algorithm_that_has_no_launch() {
    on_drivers(|device| {
        let mut graph = Graph::new();
        let (x, mut none) = (graph.input("x", vec![1u32, 0]), graph.output::<u32>("none", 0));
        let (mut t, mut y) = (graph.temporary::<u32>("t", 2), graph.output::<u32>("y", 2));
        graph.task("copy", gpu!(|i| t[i] = x[i]).over(2))?;
        graph.task("sort", with_kernels(sort(&mut none)))?;
        graph.task("divide", gpu!(|i| y[i] = 100 / t[i]).over(2))?;
        assert_error(forced(&graph, device).execute(), ErrorKind::Fault, &["task `divide`"]);
        Ok(())
    });
}

#[kernel]
fn sum_of_some(count: usize, x: &[f32], y: &mut [f32]) {
    #[parallel]
    for y in y.iter_mut() {
        for k in 0..count {
            *y += x[k];
        }
    }
}

#[test]
fn a_fault_still_ends_a_loop_that_is_far_too_long() {
    on_drivers(|device| {
        let mut graph = Graph::new();
        let (x, mut y) = (graph.input("x", ramp(4)), graph.output::<f32>("y", 4));
        graph.task("check", gpu!(|i| assert!(x[i] < 0.0)).over(4))?;
        graph.task("sum", sum_of_some(usize::MAX, &x, &mut y))?;
        for mut plan in [graph.snapshot().plan(), forced(&graph, device)] {
            let outcome = plan.on(device).execute();
            assert_error(outcome, ErrorKind::Fault, &["task `sum`", "index out of bounds"]);
        }
        Ok(())
    });
}

/// The first work-item of the second task would never end.
#[test]
fn a_loop_waits_for_the_task_that_checks_its_data() {
    everywhere(|device| {
        let (mut graph, len) = (Graph::new(), 1000);
        let x = graph.input("x", Vec::from_iter((0..len).rev()));
        let mut y = graph.output::<usize>("y", len);
        graph.task("check", gpu!(|i| assert_ne!(x[i], 0)).over(len))?;
        let odd_part = gpu!(|i| {
            y[i] = x[len - 1 - i];
            while y[i] & 1 == 0 {
                y[i] >>= 1;
            }
        });
        graph.task("odd part", odd_part.over(len))?;
        assert_error(forced(&graph, device).execute(), ErrorKind::Fault, &["task `check`"]);
        Ok(())
    });
}
