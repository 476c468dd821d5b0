//! Buffers that plans share, and one call that sets a scalar in every task.

use crate::graphs::{add, double};
use crate::{assert_error, everywhere};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use rayon::prelude::*;

fn plan_of(work: impl FnOnce(&mut Graph) -> Result<()>) -> Result<Plan> {
    let mut graph = Graph::new();
    work(&mut graph).map(|()| graph.snapshot().plan())
}

#[test]
fn plans_share_a_buffer_with_no_copy_and_keep_it_alive() {
    everywhere(|device| {
        let mut state = Buffer::from_slice(device, &[1, 2, 3, 4])?;
        let mut writer = plan_of(|graph| graph.task("add", add(10, &mut state.view_mut(1..3)?)))?;
        let mut graph = Graph::new();
        let mut y = graph.output("y", 3);
        graph.task("double", double(&state.view(1..)?, &mut y))?;
        assert!(graph.to_dot().contains("dashed"));
        let mut reader = graph.snapshot().plan();
        drop(graph);

        let execution = writer.profile(true).execute()?;
        let task = &execution.profile().unwrap().tasks()[0];
        assert_eq!((&task.device, task.upload.bytes, task.download.bytes), (device, 0, 0));
        assert_eq!(state.to_vec()?, [1, 12, 13, 4]);
        add(100, &mut state).enqueue()?;
        drop(state);
        writer.execute()?;
        reader.execute()?;
        assert_eq!(reader.host(&y)?, [244, 246, 208]);
        Ok(())
    });
}

#[test]
fn a_plan_that_shares_buffers_stays_on_their_device() {
    everywhere(|device| {
        let other = Device::racecheck();
        let (mut here, mut there) =
            (Buffer::<i32>::zeroed(device, 2)?, Buffer::<i32>::zeroed(&other, 2)?);
        let mut graph = Graph::new();
        graph.task("here", add(1, &mut here))?;
        assert_error(
            graph.task("there", add(1, &mut there)),
            ErrorKind::Refused,
            &["task `there`", "`v`", "another"],
        );
        assert_error(
            graph.task("away", add(1, &mut here).on(&other)),
            ErrorKind::Refused,
            &["`v`", "cannot run on"],
        );
        let plan = || graph.snapshot().plan();
        assert_error(
            plan().on(&other).execute(),
            ErrorKind::Refused,
            &["shares buffers", "cannot move"],
        );
        assert_error(
            plan().task_on("here", &other)?.execute(),
            ErrorKind::Refused,
            &["task `here`", "`v`"],
        );
        assert_error(
            plan().task_batch("here", 4)?.execute(),
            ErrorKind::Refused,
            &["only host arrays"],
        );
        assert_eq!(here.to_vec()?, [0, 0]);
        Ok(())
    });
}

#[test]
fn a_plan_reports_the_fault_that_a_shared_buffer_holds() {
    everywhere(|device| {
        let (mut v, zero) = (Buffer::<i32>::zeroed(device, 2)?, Buffer::<i32>::zeroed(device, 1)?);
        let mut plan = plan_of(|graph| graph.task("add", add(1, &mut v)))?;
        gpu!(|i| v[i] /= zero[0]).over(2).enqueue()?;
        assert_error(plan.execute(), ErrorKind::Fault, &["divide by zero"]);
        v.fill(5)?;
        plan.execute()?;
        assert_eq!(v.to_vec()?, [6, 6]);
        Ok(())
    });
}

#[test]
fn uses_on_several_threads_take_turns() {
    const ROUNDS: i32 = 20;
    everywhere(|device| {
        let mut v = Buffer::<i32>::zeroed(device, 40_000 / crate::devices::thinning().pow(2))?;
        let mut graph = Graph::new();
        graph.task("up", add(3, &mut v))?;
        graph.task("down", add(-2, &mut v))?;
        let snapshot = graph.snapshot();
        std::thread::scope(|scope| {
            for _ in 0..2 {
                let mut plan = snapshot.plan();
                scope.spawn(move || (0..ROUNDS).for_each(|_| drop(plan.execute().unwrap())));
            }
            for _ in 0..ROUNDS {
                add(1, &mut v).enqueue().unwrap();
                for seen in [v.to_vec().unwrap(), v.try_clone().unwrap().to_vec().unwrap()] {
                    assert!(seen.iter().all(|it| *it == seen[0]), "a read overlapped a write");
                }
            }
        });
        assert!(v.to_vec()?.iter().all(|it| *it == 3 * ROUNDS));
        Ok(())
    });
}

#[test]
fn a_use_on_a_thread_of_rayon_is_whole_or_refused() {
    everywhere(|device| {
        let mut v = Buffer::<i32>::zeroed(device, 40_000 / crate::devices::thinning().pow(2))?;
        let mut graph = Graph::new();
        graph.task("add", add(1, &mut v))?;
        let snapshot = graph.snapshot();
        let outcomes: Vec<_> = (0..32).into_par_iter().map(|_| snapshot.plan().execute()).collect();
        let (done, refused): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(Result::is_ok);
        refused.into_iter().for_each(|it| assert_error(it, ErrorKind::Refused, &["is in use"]));
        assert!(!done.is_empty() && v.to_vec()?.iter().all(|it| *it == done.len() as i32));
        Ok(())
    });
}

#[test]
fn one_call_sets_a_scalar_in_every_task() {
    everywhere(|device| {
        let mut graph = Graph::new();
        let (mut v, amount) = (graph.output::<i32>("v", 1), 2u8);
        graph.task("first", add(1, &mut v))?;
        graph.task("between", gpu!(|i| v[i] *= 10).over(1))?;
        graph.task("last", add(2, &mut v))?;
        let mut plan = graph.snapshot().plan();
        plan.on(device).set_scalars("amount", 7)?.execute()?;
        assert_eq!(plan.host(&v)?, [77]);
        assert_error(plan.set_scalars("amuont", 1), ErrorKind::Refused, &["no task", "`amuont`"]);

        graph.task("narrow", gpu!(|i| v[i] += i32::from(amount)).over(1))?;
        let mut plan = graph.snapshot().plan();
        assert_error(plan.set_scalars("amount", 7), ErrorKind::Refused, &["task `narrow`", "`u8`"]);
        plan.on(device).execute()?;
        assert_eq!(plan.host(&v)?, [14]);
        Ok(())
    });
}
