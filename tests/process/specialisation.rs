//! When a GPU's variants are built, tried and remembered.

use crate::pretend::{self, Persona};
use crate::{after, alone, child, hooks, in_child, passed};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{builds, edit_sources};

const SIDE: usize = 1500;

#[kernel]
fn add_row(n: usize, row: usize, from: &[u8], grid: &mut [u8]) {
    #[parallel]
    for i in 0..n {
        #[parallel]
        for j in 0..n {
            grid[i * n + j] ^= from[row * n + j];
        }
    }
}

/// Launches on one device, and checks that each ran exactly once.
struct Grid {
    device: Device,
    from: Buffer<u8>,
    grid: Buffer<u8>,
    first: u8,
}

fn element(at: usize) -> u8 {
    (at % 251 + 1) as u8
}

impl Grid {
    fn new() -> Self {
        let device = pretend::device(Persona::gpu("a"));
        let from =
            Buffer::from_slice(&device, &Vec::from_iter((0..SIDE * SIDE).map(element))).unwrap();
        Self { grid: Buffer::zeroed(&device, SIDE * SIDE).unwrap(), from, device, first: 0 }
    }

    fn add(&mut self, n: usize, row: usize) -> Report {
        let report = add_row(n, row, &self.from, &mut self.grid).run().unwrap();
        self.first ^= element(row * n);
        assert_eq!(self.grid.view(..1).unwrap().to_vec().unwrap(), [self.first]);
        report
    }

    /// Whether a launch was a trial, and so was waited for by its events.
    fn is_trial(&mut self) -> bool {
        hooks::count(&hooks::calls(|| drop(self.add(SIDE, 7))), "clGetEventProfilingInfo") > 0
    }
}

fn is_mapped(report: &Report) -> bool {
    report.variant().unwrap().to_string().contains("blocks of")
}

#[test]
fn a_launch_that_comes_again_gets_variants_without_waiting_and_settles_in_ten() {
    alone(&[], || {
        let mut grid = Grid::new();
        assert!(!is_mapped(&grid.add(SIDE, 7)));
        grid.device.finish_builds();
        assert_eq!(builds(), 1);

        let hold = hooks::hold_builds();
        assert!((0..3).all(|_| !is_mapped(&grid.add(SIDE, 7))));
        drop(hold);
        grid.device.finish_builds();
        assert!((3..=6).contains(&builds()), "{}", builds());

        assert!(is_mapped(&grid.add(SIDE, 7)) && grid.is_trial());
        (2..10).for_each(|_| drop(grid.add(SIDE, 7)));
        assert!(!grid.is_trial());
        // The variants have this size built in, so they must not run another.
        assert!(!is_mapped(&grid.add(SIDE - 9, 7)));
    });
}

#[test]
fn a_scalar_that_keeps_changing_builds_nothing_more() {
    alone(&[], || {
        let mut grid = Grid::new();
        (0..2).for_each(|row| drop(grid.add(SIDE, row)));
        grid.device.finish_builds();
        let before = builds();
        assert!(is_mapped(&grid.add(SIDE, 2)));
        // These pass the end of more than one proof that covers several rows.
        for row in SIDE - 150..SIDE {
            (0..2).for_each(|_| drop(grid.add(SIDE, row)));
        }
        let error = add_row(SIDE, SIDE, &grid.from, &mut grid.grid).run().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Fault);
        grid.device.finish_builds();
        // The launch that faults gets the code as written, and a program for its check.
        assert_eq!(builds(), before + 2);
    });
}

#[test]
fn the_next_process_starts_with_the_winner() {
    remembers_the_winner(|| {});
}

#[test]
fn the_next_process_remembers_that_the_first_program_won() {
    const STATE: &str = "Fault state,";
    remembers_the_winner(|| {
        // Each later program starts with a delay.
        assert!(add_row(0, 0, &[], &mut []).source().contains(STATE), "the delay has no place");
        let delayed = format!("for (volatile int k = 0; k < 1000; k++) {{}} {STATE}");
        edit_sources(Some(Box::new(move |source| source.replace(STATE, &delayed))));
    });
}

/// Runs two processes that share a cache. Each calls `before_tuning` after its first launch.
fn remembers_the_winner(before_tuning: impl FnOnce()) {
    if !in_child() {
        let cache = tempfile::tempdir().unwrap();
        let [first, second] =
            [(); 2].map(|()| passed(child().env("GPU_RUNTIME_CACHE", cache.path())));
        assert_eq!(after("began as ", &second), after("ended as ", &first));
        assert!(
            !first.contains(" 0 trials") && second.contains(" 0 trials, 0 builds"),
            "{first}{second}"
        );
        return;
    }
    let mut grid = Grid::new();
    println!("began as {}", grid.add(SIDE, 7).variant().unwrap());
    before_tuning();
    grid.add(SIDE, 7);
    grid.device.finish_builds();
    let trials = (0..10).filter(|_| grid.is_trial()).count();
    println!(
        "ended as {}\n {trials} trials, {} builds",
        grid.add(SIDE, 7).variant().unwrap(),
        builds()
    );
}

#[test]
fn a_variant_that_fails_to_build_leaves_the_first() {
    alone(&[], || {
        let mut grid = Grid::new();
        grid.add(SIDE, 7);
        hooks::break_builds();
        grid.add(SIDE, 7);
        grid.device.finish_builds();
        assert!(builds() > 1 && (0..3).all(|_| !is_mapped(&grid.add(SIDE, 7))));
    });
}
