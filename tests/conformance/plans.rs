//! Where plans run: devices for tasks, migration, policies, and split tasks.

use crate::devices::devices;
use crate::graphs::{add, double, sum};
use crate::{assert_error, everywhere};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

/// A plan whose one array lives on the device, and grows by 11 in each execution.
fn counter() -> Result<(Plan, GraphArray<i32>)> {
    let mut graph = Graph::new();
    let mut v = graph.array("v", (0..100).collect(), Upload::First, Download::OnDemand);
    graph.task("one", add(1, &mut v))?;
    graph.task("ten", add(10, &mut v))?;
    Ok((graph.snapshot().plan(), v))
}

#[test]
fn data_follows_tasks_and_migrations() -> Result<()> {
    let (mut plan, v) = counter()?;
    let mut executions = 0;
    for device in devices() {
        assert_eq!(plan.on(&device).execute()?.device(), &device);
        executions += 1;
    }
    for device in devices() {
        let execution =
            plan.task_on("ten", &device)?.task_group("ten", 8)?.profile(true).execute()?;
        assert_eq!(execution.profile().unwrap().tasks()[1].device, device);
        executions += 1;
    }
    assert!(plan.download(&v, ..)?.iter().copied().eq(11 * executions..11 * executions + 100));
    Ok(())
}

#[test]
fn a_policy_s_trials_leave_the_data_alone() -> Result<()> {
    let ((mut plan, v), candidates) = (counter()?, devices());
    plan.on(&candidates[0]).execute()?;
    for policy in [Policy::FastestWarm, Policy::FastestEndToEnd] {
        let decision = plan.choose_among(policy, &candidates)?;
        let fastest =
            decision.trials().iter().min_by_key(|(_, time)| time.clone().unwrap()).unwrap();
        assert_eq!((decision.device(), decision.trials().len()), (&fastest.0, candidates.len()));
        assert_eq!(plan.execute()?.device(), decision.device());
    }
    assert_eq!(plan.download(&v, ..2)?, [33, 34]);
    assert_error(
        plan.choose_among(Policy::FastestWarm, &[]),
        ErrorKind::Refused,
        &["at least one device"],
    );
    Ok(())
}

#[test]
fn tasks_can_be_batched_and_spread() {
    everywhere(|device| {
        let mut graph = Graph::new();
        let (x, mut doubled) =
            (graph.input("x", (0..100).collect()), graph.intermediate("doubled", 100));
        let mut total = graph.output("total", 1);
        graph.task("double", double(&x, &mut doubled).batch(80))?;
        graph.task("add", add(1, &mut doubled))?;
        graph.task("sum", sum(&doubled, &mut total))?;
        let mut plan = graph.snapshot().plan();
        plan.on(device).task_across("sum", &devices())?.execute()?;
        assert_eq!(plan.host(&total)?, [10_000]);
        assert_error(
            plan.task_batch("add", 2)?.execute(),
            ErrorKind::Refused,
            &["task `add`", "`v`"],
        );
        Ok(())
    });
}

#[test]
fn a_fault_names_its_task_and_the_plan_recovers() {
    everywhere(|device| {
        let mut graph = Graph::new();
        let (mut x, mut y) = (graph.input("x", vec![0, -1]), graph.output("y", 2));
        graph.task("add", add(1, &mut x))?;
        graph.task("divide", gpu!(|i| y[i] = 6 / x[i]).over(2))?;
        graph.task("check", gpu!(|i| assert!(y[i] != 0)).over(2))?;
        let mut plan = graph.snapshot().plan();
        assert_error(
            plan.on(device).execute(),
            ErrorKind::Fault,
            &["task `divide`", "attempt to divide by zero"],
        );
        plan.host_mut(&x)?[1] = 1;
        plan.execute()?;
        assert_eq!(plan.host(&y)?, [6, 3]);
        Ok(())
    });
}

/// Any step that compared each task with every other would keep this from finishing.
#[test]
fn a_plan_may_have_very_many_tasks() -> Result<()> {
    const TASKS: usize = 60_000;
    let (mut graph, devices) = (Graph::new(), [Device::threads(), Device::sequential()]);
    let mut last = graph.input("start", vec![0]);
    for task in 0..TASKS {
        let (mut next, step) = (graph.output::<usize>("next", 1), 0);
        graph.task(&task.to_string(), gpu!(|i| next[i] = last[i] + step).over(1))?;
        last = next;
    }
    let mut plan = graph.snapshot().plan();
    for task in 0..TASKS {
        plan.set_scalar(&task.to_string(), "step", 1usize)?;
        plan.task_on(&task.to_string(), &devices[task % 2])?;
    }
    let execution = plan.on(&devices[0]).profile(true).execute()?;
    assert_eq!(
        (plan.host(&last)?, execution.profile().unwrap().tasks().len()),
        (&[TASKS][..], TASKS)
    );
    assert_eq!(plan.choose_among(Policy::FastestEndToEnd, &devices[..1])?.device(), &devices[0]);
    Ok(())
}

#[kernel]
fn mark(marks: &mut [u32]) {
    marks[global_id(1) * global_size(0) + global_id(0)] = local_size(0) as u32;
}

#[test]
fn sizes_that_overflow_are_errors_or_harmless() {
    everywhere(|device| {
        let mut graph = Graph::new();
        let (mut marks, unused) =
            (graph.output("marks", 4), graph.output::<u32>("unused", usize::MAX));
        graph.task("mark", mark(&mut marks).over([2, 2]).group([2, 1]))?;
        let mut plan = graph.snapshot().plan();
        plan.on(device).execute()?;
        assert_eq!(plan.host(&marks)?, [2; 4]);
        assert_error(plan.host(&unused), ErrorKind::OutOfMemory, &[]);
        assert_error(plan.download(&unused, ..), ErrorKind::OutOfMemory, &[]);
        for group in [[usize::MAX; 2], [1 << 32; 2], [0, 1]] {
            plan.task_group("mark", group)?;
            assert_error(plan.warm_up(), ErrorKind::Refused, &["task `mark`", "impossible"]);
            assert_error(plan.execute(), ErrorKind::Refused, &["task `mark`", "impossible"]);
            let mut buffer = Buffer::zeroed(device, 4)?;
            let launch = mark(&mut buffer).over([2, 2]).group(group);
            assert_error(launch.enqueue(), ErrorKind::Refused, &["impossible"]);
        }
        let mut idle = Graph::new();
        let mut empty = idle.intermediate("empty", 0);
        idle.task("idle", add(1, &mut empty).passes(usize::MAX))?;
        assert_eq!(idle.snapshot().plan().on(device).execute_times(2)?.launches(), usize::MAX);
        let mut huge = graph.intermediate::<u32>("huge", usize::MAX / 2);
        graph.task("too large", mark(&mut huge).over(1).group(1))?;
        assert_error(
            graph.snapshot().plan().on(device).execute(),
            ErrorKind::OutOfMemory,
            &["`huge`"],
        );
        Ok(())
    });
}

#[test]
fn a_task_or_a_queued_launch_tells_its_progress_once() {
    everywhere(|device| {
        let (sender, told) = std::sync::mpsc::channel();
        let tell = move |it: gpu_runtime::Progress| sender.send((it.done, it.total)).unwrap();
        let mut graph = Graph::new();
        let mut marks = graph.output("marks", 6);
        graph.task("mark", mark(&mut marks).over([2, 3]).group([2, 1]).progress(tell.clone()))?;
        let mut plan = graph.snapshot().plan();
        for _ in 0..2 {
            plan.on(device).execute()?;
            assert_eq!(told.try_iter().collect::<Vec<_>>(), [(6, 6)]);
        }
        mark(&mut Buffer::zeroed(device, 4)?).over(4).group(2).progress(tell).enqueue()?;
        assert_eq!(told.try_iter().collect::<Vec<_>>(), [(4, 4)]);
        Ok(())
    });
}

#[test]
fn a_plan_is_refused_only_before_its_first_task() {
    #[kernel]
    fn count_up(count: usize, v: &mut [i32]) {
        #[parallel]
        for i in 0..count {
            v[i] += 1;
        }
    }
    everywhere(|device| {
        let (mut graph, too_many) = (Graph::new(), 1usize << 41);
        let (mut v, mut w) = (graph.intermediate("v", 2), graph.intermediate("w", 2));
        graph.task("first", add(1, &mut v))?;
        graph.task("second", count_up(2, &mut w))?;
        for (case, why) in ["too large", "budget", "empty list"].into_iter().enumerate() {
            let mut plan = graph.snapshot().plan();
            match case {
                0 => plan.set_scalar("second", "count", too_many),
                1 => plan.task_batch("second", 1),
                _ => plan.task_across("second", &[]),
            }?;
            assert_error(plan.on(device).warm_up(), ErrorKind::Refused, &["task `second`", why]);
            assert_error(plan.execute(), ErrorKind::Refused, &["task `second`", why]);
            assert_eq!(plan.download(&v, ..)?, [0; 2]);
        }
        let mut plan = graph.snapshot().plan();
        plan.on(device).execute()?;
        let late = plan.set_scalar("second", "count", too_many)?.execute();
        assert_error(late, ErrorKind::Fault, &["task `second`", "too large"]);
        Ok(())
    });
}

#[test]
fn a_buffer_that_is_in_use_after_a_task_has_run_is_a_fault() {
    everywhere(|device| {
        let (mut graph, mut shared) = (Graph::new(), Buffer::zeroed(device, 2)?);
        let mut own = graph.intermediate("own", 2);
        graph.task("split", add(1, &mut own).batch(4))?;
        graph.task("shared", add(1, &mut shared))?;
        let (snapshot, (sender, outcomes)) = (graph.snapshot(), std::sync::mpsc::channel());
        let execute = move |_| sender.send(snapshot.plan().execute().map(drop)).unwrap();
        add(1, &mut shared).progress(execute).run()?;
        assert_error(outcomes.recv().unwrap(), ErrorKind::Fault, &["is in use"]);
        Ok(())
    });
}
