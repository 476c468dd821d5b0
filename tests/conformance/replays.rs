//! A warm plan still follows all that changes. Only CUDA and Vulkan replay one.

use crate::assert_error;
use crate::cards::{Place, anywhere_and_on_a_card};
use crate::graphs::{add, sum};
use gpu_runtime::Result;
use gpu_runtime::algorithms::inclusive_sum;
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{FusionOptions, force_fusion, graph_launches};

anywhere_and_on_a_card!(
    has_replays,
    "needs a CUDA or a Vulkan device, since no other has replays",
    [
        scalars_and_ranges_change_between_executions,
        a_fault_in_a_warm_plan_names_its_task_and_stops_nothing_later,
        a_warm_plan_migrates_and_comes_back,
        each_kernel_sees_all_that_the_one_ahead_wrote,
        fused_steps_and_their_temporaries_are_replayed_too,
    ]
);

fn has_replays(device: &Device) -> bool {
    device.is_cuda() || device.is_vulkan()
}

/// On a card it is not fused, which could leave no list to replay.
fn plan_of(graph: &Graph, place: Place) -> Plan {
    let mut plan = graph.snapshot().plan();
    plan.fuse(place == Place::Anywhere);
    plan
}

/// On a card, requires that `work` replays a plan.
#[track_caller]
fn replaying<T>(place: Place, work: impl FnOnce() -> T) -> T {
    let (before, outcome) = (graph_launches(), work());
    assert!(place == Place::Anywhere || graph_launches() > before, "no plan was replayed");
    outcome
}

#[kernel]
fn scale_first(len: usize, factor: i32, v: &mut [i32]) {
    #[parallel]
    for i in 0..len {
        v[i] *= factor;
    }
}

fn scalars_and_ranges_change_between_executions(device: &Device, place: Place) -> Result<()> {
    let mut graph = Graph::new();
    let (mut v, mut sums) = (graph.input("v", vec![0; 600]), graph.output("sums", 600));
    let mut total = graph.output("total", 1);
    graph.task("first", add(1, &mut v))?;
    graph.task("scale", scale_first(600, 2, &mut v))?;
    graph.task("last", add(1, &mut v))?;
    graph.task("sum", sum(&v, &mut total).afresh())?;
    graph.task("scan", inclusive_sum(&v, &mut sums))?;
    let mut plan = plan_of(&graph, place);
    (0..2).try_for_each(|_| plan.on(device).execute().map(drop))?;
    let changes = [(1, 600usize), (1, 600), (5, 600), (5, 300), (1, 7), (1, 7), (-3, 600)];
    replaying(place, || {
        for (amount, len) in changes {
            plan.set_scalars("amount", amount)?.set_scalar("scale", "len", len)?;
            plan.host_mut(&v)?[0] = amount;
            plan.execute()?;
            let right = amount * (1200 + len as i32 + 2);
            assert_eq!((plan.host(&total)?[0], plan.host(&sums)?[599]), (right, right));
        }
        Ok(())
    })
}

fn a_fault_in_a_warm_plan_names_its_task_and_stops_nothing_later(
    device: &Device,
    place: Place,
) -> Result<()> {
    let mut graph = Graph::new();
    let (by, mut v) =
        (graph.input("by", vec![1, 1]), graph.array("v", vec![60], Upload::Every, Download::Every));
    graph.task("first", gpu!(|i| v[i] /= by[0]).over(1))?;
    graph.task("between", add(6, &mut v))?;
    graph.task("second", gpu!(|i| v[i] /= by[1]).over(1))?;
    let mut plan = plan_of(&graph, place);
    (0..2).try_for_each(|_| plan.on(device).execute().map(drop))?;
    for (divisors, task) in [([1, 0], "task `second`"), ([0, 0], "task `first`")] {
        plan.host_mut(&by)?.copy_from_slice(&divisors);
        let outcome = replaying(place, || plan.execute());
        assert_error(outcome, ErrorKind::Fault, &[task, "divide by zero"]);

        // This fault takes the record that the plan had.
        let (mut other, zero) =
            (Buffer::<i32>::zeroed(device, 1)?, Buffer::<i32>::zeroed(device, 1)?);
        gpu!(|i| other[i] %= zero[0]).over(1).enqueue()?;
        plan.host_mut(&by)?.copy_from_slice(&[2, 3]);
        plan.host_mut(&v)?[0] = 60;
        replaying(place, || plan.execute())?;
        assert_eq!(plan.host(&v)?, [12]);
        assert_error(other.to_vec(), ErrorKind::Fault, &["remainder"]);
    }
    Ok(())
}

fn a_warm_plan_migrates_and_comes_back(device: &Device, place: Place) -> Result<()> {
    let mut graph = Graph::new();
    let mut v = graph.output("v", 2);
    (0..3).try_for_each(|task| graph.task(&task.to_string(), add(1, &mut v)))?;
    let (mut plan, mut others) = (plan_of(&graph, place), Vec::new());
    for turn in 1..=3 {
        replaying(place, || (0..3).try_for_each(|_| plan.on(device).execute().map(drop)))?;
        plan.on(&Device::racecheck()).execute()?;
        // It gets the memory that the plan has left.
        others.push(Buffer::<i32>::zeroed(device, 2)?);
        assert_eq!(plan.host(&v)?, [12 * turn; 2]);
    }
    assert!(others.iter().all(|it| it.to_vec().unwrap() == [0, 0]));
    Ok(())
}

#[kernel]
fn reverse_and_mix(from: &[u32], into: &mut [u32]) {
    #[parallel]
    for i in 0..into.len() {
        into[i] = from[from.len() - 1 - i].wrapping_mul(31).wrapping_add(i as u32);
    }
}

/// Through CUDA a kernel may start before the results of the one ahead can be seen. Here its first
/// threads read what the last threads of that one wrote.
fn each_kernel_sees_all_that_the_one_ahead_wrote(device: &Device, place: Place) -> Result<()> {
    const PAIRS: usize = 10;
    let (lens, turns) =
        if place == Place::OnACard { (vec![300, 200_000], 20) } else { (vec![300], 2) };
    for len in lens {
        let (mut a, mut b) = (Buffer::zeroed(device, len)?, Buffer::zeroed(device, len)?);
        let mut graph = Graph::new();
        let (mut c, mut d) = (graph.intermediate("c", len), graph.intermediate("d", len));
        for pair in 0..PAIRS {
            graph.task(&format!("there {pair}"), reverse_and_mix(&c, &mut d))?;
            graph.task(&format!("back {pair}"), reverse_and_mix(&d, &mut c))?;
        }
        let mut plan = plan_of(&graph, place);
        let mut turn = || {
            for _ in 0..PAIRS {
                reverse_and_mix(&a, &mut b).enqueue()?;
                reverse_and_mix(&b, &mut a).enqueue()?;
            }
            plan.on(device).execute().map(|_| device.finish_builds())
        };
        replaying(place, || (0..turns).try_for_each(|_| turn()))?;
        let right = (0..2 * PAIRS * turns).fold(vec![0u32; len], |from, _| {
            let mixed = from.iter().rev().zip(0..);
            mixed.map(|(it, i)| it.wrapping_mul(31).wrapping_add(i)).collect()
        });
        assert!(a.to_vec()? == right, "queued launches of {len}");
        assert!(plan.download(&c, ..)? == right, "tasks of {len}");
    }
    Ok(())
}

fn fused_steps_and_their_temporaries_are_replayed_too(device: &Device, place: Place) -> Result<()> {
    let (mut graph, step, by) = (Graph::new(), 1f32, 1i32);
    let (mut t, mut v) = (graph.temporary::<f32>("t", 4), graph.output::<i32>("v", 4));
    let mut sums = graph.output("sums", 4);
    graph.task("step", gpu!(|i| t[i] += step).over(4))?;
    graph.task("add", gpu!(|i| v[i] += t[i] as i32).over(4))?;
    graph.task("divide", gpu!(|i| v[i] /= by).over(4))?;
    graph.task("scan", inclusive_sum(&v, &mut sums))?;
    graph.task("keep it", gpu!(|i| t[i] *= 2.0).over(4))?;
    let mut plan = graph.snapshot().plan();
    force_fusion(plan.on(device), FusionOptions::default());
    replaying(place, || plan.execute_times(5))?;
    replaying(place, || plan.set_scalars("step", 2f32)?.execute_times(5))?;
    assert_eq!(plan.host(&sums)?, [15, 30, 45, 60]);
    assert!(
        !crate::devices::has_driver(device) || plan.to_string().starts_with("step + add + divide")
    );
    assert_error(
        plan.set_scalars("by", 0i32)?.execute_times(3),
        ErrorKind::Fault,
        &["task `divide`"],
    );
    Ok(())
}
