//! What only Vulkan has. `.ci/vulkan` runs the tests that need a device.

use crate::examples::example;
use crate::hooks::fail;
use crate::{add, alone, assert_error, assert_refused, succeeded};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{builds, pretend_display, sabotage};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const DEVICE_LOST: i32 = -4;
const OUT_OF_DEVICE_MEMORY: i32 = -2;
const UNKNOWN: i32 = -13;

fn device() -> Device {
    Device::find("vulkan").unwrap()
}

#[test]
fn with_no_driver_the_error_says_what_is_missing_and_kernels_still_run() {
    alone(&[("VK_DRIVER_FILES", "none.json"), ("VK_ICD_FILENAMES", "none.json")], || {
        assert_error(Device::find("Vulkan"), ErrorKind::NoDevice, &["since Vulkan's"]);
        let mut v = [0];
        let launch = add(1, &mut v);
        assert_eq!(launch.spirv()[..2], [0x0723_0203, 0x1_0600]);
        assert!(!launch.run().unwrap().device().is_vulkan());
    });
}

#[test]
#[ignore = "needs spirv-val"]
fn a_launch_s_module_is_valid() {
    #[kernel]
    fn waves(x: &[f64], #[reduce(add)] total: &mut f64, #[reduce(max)] bins: &mut [i16]) {
        let value = work_group::sum(x[global_id(0)].sin());
        *total += value;
        bins[local_id(0)] = bins[local_id(0)].max(value as i16);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let words = waves(&[], &mut 0.0, &mut []).spirv();
    std::fs::write(&file, Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes))).unwrap();
    let mut validator = std::process::Command::new("spirv-val");
    succeeded(validator.args(["--target-env", "vulkan1.3"]).arg(file.path()).output().unwrap());
}

#[test]
#[ignore = "needs lavapipe"]
fn software_is_listed_after_threads_and_is_no_gpu() {
    let all = Device::all();
    let software =
        all.iter().position(|it| it.is_vulkan() && it.name().contains("llvmpipe")).unwrap();
    assert!(all[..software].contains(&Device::threads()), "{all:?}");
    assert_eq!(all[software].kind(), DeviceKind::Cpu);
    assert!(!Device::preferred().unwrap().name().contains("llvmpipe"));
}

#[test]
#[ignore = "needs lavapipe"]
fn branches_that_lavapipe_cannot_follow_are_refused() {
    macro_rules! ladder {
        ($($step:literal)*) => {
            #[device]
            fn climb(x: u32) -> u32 {
                $(if x == $step { return x / 3; } if x == $step + 100 { return x / 5; } if x == $step + 200 { return x / 7; })*
                0
            }
        };
    }
    ladder!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30);
    let mut v = [230];
    let outcome = gpu!(|i| v[i] = climb(v[i])).over(1).on(&Device::find("llvmpipe").unwrap()).run();
    assert_refused(outcome, &["nests", "branches"]);
}

#[test]
#[ignore = "needs a Vulkan device"]
fn the_examples_take_the_variable() {
    let folder = tempfile::tempdir().unwrap();
    for (name, answer) in
        [("black_scholes", "call 10.4506, put 5.5735"), ("group_by", "plain Rust gives the same")]
    {
        let printed = succeeded(
            example(name, folder.path()).env("GPU_RUNTIME_DEVICE", "vulkan").output().unwrap(),
        );
        assert!(
            printed.contains(answer) && printed.contains(device().name()),
            "{name}:\n{printed}"
        );
    }
}

#[test]
#[ignore = "needs a Vulkan device"]
fn the_next_process_finds_the_program_in_the_cache() {
    if crate::in_child() {
        let mut v = [4];
        add(3, &mut v).on(&device()).run().unwrap();
        return println!("{v:?} after {} builds", builds());
    }
    let folder = tempfile::tempdir().unwrap();
    for expected in ["[7] after 1 builds", "[7] after 0 builds"] {
        let printed = crate::passed(crate::child().env("GPU_RUNTIME_CACHE", folder.path()));
        assert!(printed.contains(expected), "{printed}");
    }
}

#[test]
#[ignore = "needs a Vulkan device"]
fn more_groups_than_one_dispatch_takes_know_their_ids() {
    #[kernel]
    fn number(out: &mut [u32]) {
        out[global_id(0)] = (group_id(0) + num_groups(0)) as u32;
    }
    let mut out = vec![0; 140_000];
    number(&mut out).over(140_000).group(1).on(&device()).run().unwrap();
    assert!(out.into_iter().eq(140_000..280_000));
}

#[test]
#[ignore = "needs a Vulkan device"]
fn a_long_launch_is_cut_where_there_may_be_a_display() {
    #[kernel]
    fn churn(iterations: u32, v: &mut [u32]) {
        #[parallel]
        for i in 0..v.len() {
            // The guess at the work counts the loop, though few items run it.
            if v[i] % 4096 == 0 {
                for at in 0..iterations {
                    v[i] = v[i].rotate_left(5) ^ at;
                }
            }
            v[i] = v[i].wrapping_add(1);
        }
    }
    static SUBMISSIONS: AtomicUsize = AtomicUsize::new(0);
    alone(&[], || {
        pretend_display();
        let mut right = Vec::from_iter(0..1 << 18);
        let mut v = Buffer::from_slice(&device(), &right).unwrap();
        churn(100_000, &mut right).on(&Device::threads()).run().unwrap();
        device().sync().unwrap();
        add(0, &mut [0]).on(&device()).run().unwrap();
        sabotage(Some(Box::new(|call| {
            SUBMISSIONS.fetch_add(usize::from(call == "vkQueueSubmit"), Relaxed);
            0
        })));
        let mut count = |iterations| {
            churn(iterations, &mut v).run().unwrap();
            SUBMISSIONS.swap(0, Relaxed)
        };
        let (long, short) = (count(100_000), count(0));
        assert!(long >= short + 2, "{long} and {short}");
        assert!(v.to_vec().unwrap().into_iter().eq(right.into_iter().map(|it| it.wrapping_add(1))));
    });
}

#[test]
#[ignore = "needs a Vulkan device"]
fn a_build_that_fails_with_no_reason_names_the_likely_one() {
    alone(&[], || {
        let mut v = [0];
        add(1, &mut v).on(&device()).run().unwrap();
        fail("vkCreateComputePipelines", UNKNOWN);
        let outcome = gpu!(|i| v[i] = 2).over(1).on(&device()).run();
        assert_refused(outcome, &["no reason", "private memory"]);
    });
}

#[test]
#[ignore = "needs a Vulkan device"]
fn a_lack_of_memory_passes_and_a_lost_device_stays_an_error() {
    alone(&[], || {
        let device = device();
        let mut v = Buffer::from_slice(&device, &[1, 2]).unwrap();
        fail("vkCreateBuffer", OUT_OF_DEVICE_MEMORY);
        assert_error(Buffer::<u8>::zeroed(&device, 1 << 20), ErrorKind::OutOfMemory, &[]);
        sabotage(None);
        add(1, &mut v).run().unwrap();
        assert_eq!(v.to_vec().unwrap(), [2, 3]);

        fail("vkQueueSubmit", DEVICE_LOST);
        let first = add(1, &mut v).run().map(drop);
        sabotage(None);
        for outcome in [first, v.to_vec().map(drop), add(1, &mut [0]).on(&device).run().map(drop)] {
            assert_error(outcome, ErrorKind::Driver, &["lost"]);
        }
    });
}
