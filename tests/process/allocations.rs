//! Launches that must not allocate.

use crate::devices::devices;
use crate::{add, alone};
use gpu_runtime::prelude::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_warm_launch_allocates_nothing() {
    alone(&[], || {
        for device in devices() {
            let (mut buffer, at, mut host) = (
                Buffer::zeroed(&device, 64).unwrap(),
                Buffer::<usize>::zeroed(&device, 1).unwrap(),
                [0; 64],
            );
            let mut launches = || {
                add(1, &mut buffer).enqueue().unwrap();
                gpu!(|i| buffer[at[i]] += 1).over(1).run().unwrap();
                add(1, &mut host).on(&device).run().unwrap();
                ALLOCATIONS.get()
            };
            let warm = launches();
            assert_eq!(launches(), warm, "{device}");
        }
    });
}

/// A proof allocates, so this shows that the launches share one.
#[test]
fn launches_whose_range_and_scalars_move_by_equal_steps_allocate_nothing() {
    #[kernel]
    fn mirror(first: usize, end: usize, from: &[u32], into: &mut [u32]) {
        #[parallel]
        for i in first..end {
            into[i] = from[end - 1 - i];
        }
    }
    alone(&[], || {
        for device in devices() {
            let [from, mut into] = [(); 2].map(|()| Buffer::zeroed(&device, 400).unwrap());
            let launch = |step| {
                mirror(step, 3 * step + 1, &from, &mut into).run().unwrap();
                ALLOCATIONS.get()
            };
            let counts: [usize; 130] = std::array::from_fn(launch);
            assert_eq!(counts[2], counts[129], "{device}");
        }
    });
}
