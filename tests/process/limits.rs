//! Devices that lack a feature, or have less room than those that the tests run on.

use crate::pretend::{self, Persona};
use crate::random::Random;
use crate::{alone, assert_refused, hooks};
use cl3::device::*;
use cl3::kernel::{CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_WORK_GROUP_SIZE};
use gpu_runtime::prelude::*;
use gpu_runtime::raw::Program;
use gpu_runtime::testing::edit_sources;

/// Without `f64` and 64-bit atomics.
fn apple() -> Persona {
    Persona::gpu("M1").platform("Apple").text(CL_DEVICE_EXTENSIONS, "")
}

#[test]
fn wide_bins_need_no_wide_atomics_where_two_words_will_do() {
    #[kernel]
    fn tally(
        x: &[u64],
        #[reduce(add)] sums: &mut [i64],
        #[reduce(and)] all: &mut [u64],
        #[reduce(or)] any: &mut [u64],
        #[reduce(xor)] odd: &mut [u64],
    ) {
        #[parallel]
        for i in 0..x.len() {
            sums[i % 3] = sums[i % 3].wrapping_add(x[i] as i64);
            sums[3] = sums[3].wrapping_sub((x[i] >> 33) as i64);
            all[i % 3] &= !(1 << (x[i] % 21 * 3));
            any[i % 3] |= 1 << (x[i] % 21 * 3);
            odd[i % 3] ^= x[i];
        }
    }
    #[kernel]
    fn greatest(#[reduce(max)] bins: &mut [u64]) {
        bins[0] = bins[0].max(7);
    }
    alone(&[], || {
        let device = pretend::device(apple().number(CL_DEVICE_LOCAL_MEM_SIZE, 32 << 10));
        let mut random = Random(7);
        let x: Vec<u64> = (0..50_000).map(|_| random.edgy()).collect();
        let (mut sums, mut bits) = ([-1i64; 4], [[!0u64; 3], [0; 3], [5; 3]]);
        for (i, x) in x.iter().enumerate() {
            sums[i % 3] = sums[i % 3].wrapping_add(*x as i64);
            sums[3] -= (x >> 33) as i64;
            bits[0][i % 3] &= !(1 << (x % 21 * 3));
            bits[1][i % 3] |= 1 << (x % 21 * 3);
            bits[2][i % 3] ^= x;
        }
        // The longer bins do not fit local memory.
        let source = hooks::source(|| {
            for len in [4, 10_000] {
                let (mut found, mut found_bits) =
                    (vec![-1; len], [!0, 0, 5].map(|it| vec![it; len]));
                let [all, any, odd] = &mut found_bits;
                tally(&x, &mut found, all, any, odd).on(&device).run().unwrap();
                assert_eq!(found[..4], sums);
                assert!(found_bits.iter().zip(bits).all(|(found, right)| found[..3] == right));
            }
        });
        assert!(!source.contains("atom_") && !source.contains("int64"));
        assert_refused(greatest(&mut [0]).over(1).on(&device).run(), &["64-bit atomics", "`add`"]);
    });
}

#[test]
fn a_kernel_with_f64_falls_back_unless_its_buffers_hold_it() {
    alone(&[], || {
        let (device, mut host) = (pretend::device(apple()), [1.0f64]);
        let report = gpu!(|i| host[i] += 1.0).over(1).run().unwrap();
        assert_eq!((host, report.skipped()[0].device()), ([2.0], &device));
        let mut v = Buffer::from_slice(&device, &host).unwrap();
        let outcome = gpu!(|i| v[i] += 1.0).over(1).run();
        assert_refused(outcome, &["`f64`", "the buffer `v`", "no other device is tried"]);
    });
}

#[kernel]
fn reverse(v: &mut [usize]) {
    #[local]
    let mut tile = [0; 1024];
    tile[local_id(0)] = v[global_id(0)];
    barrier();
    v[global_id(0)] = tile[local_size(0) - 1 - local_id(0)];
}

fn reverse_1024(device: &Device) -> gpu_runtime::Result<()> {
    let mut v = Vec::from_iter(0..1024);
    reverse(&mut v).over(1024).group(1024).on(device).run()?;
    assert!(v.into_iter().eq((0..1024).rev()));
    Ok(())
}

#[test]
fn amd_runs_groups_above_its_usual_limit_when_their_size_is_required() {
    alone(&[], || {
        let usual = |name| Persona::gpu(name).number(CL_DEVICE_MAX_WORK_GROUP_SIZE, 256);
        let amd = (usual("gfx1100").text(CL_DEVICE_EXTENSIONS, "cl_amd_device_attribute_query"))
            .number(CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD, 1024);
        let devices = pretend::devices([amd, usual("other")]);
        pretend::answer(CL_KERNEL_WORK_GROUP_SIZE, 256);
        reverse(&mut [0; 4]).over(4).group(4).on(&devices[0]).run().unwrap();
        pretend::answer(CL_KERNEL_WORK_GROUP_SIZE, 1024);
        let source = hooks::source(|| reverse_1024(&devices[0]).unwrap());
        assert!(source.contains("reqd_work_group_size(1024, 1, 1)"));
        assert_refused(reverse_1024(&devices[1]), &["1024", "256"]);
    });
}

#[test]
fn a_kernels_own_limit_on_groups_holds_except_on_nvidia() {
    alone(&[], || {
        let devices =
            pretend::devices([Persona::gpu("Mali"), Persona::gpu("H100").platform("NVIDIA CUDA")]);
        pretend::answer(CL_KERNEL_WORK_GROUP_SIZE, 256);
        let why = &["1024", "limit for this kernel is 256"];
        assert_refused(reverse_1024(&devices[0]), why);
        reverse_1024(&devices[1]).unwrap();

        let program = Program::build(&devices[0], "__kernel void idle() {}", "").unwrap();
        // SAFETY: the kernel does nothing.
        assert_refused(
            unsafe { program.kernel("idle").unwrap().over(1024).group(1024).run() },
            why,
        );
    });
}

#[test]
fn local_memory_that_the_compiler_takes_is_counted() {
    #[kernel]
    fn histogram(#[reduce(add)] bins: &mut [u32]) {
        let bin = global_id(0) % 4;
        bins[bin] = bins[bin].wrapping_add(1);
    }
    alone(&[], || {
        let device = pretend::device(Persona::gpu("M1").number(CL_DEVICE_LOCAL_MEM_SIZE, 32_768));
        pretend::answer(CL_KERNEL_LOCAL_MEM_SIZE, 33_024);
        assert_refused(reverse_1024(&device), &["local memory in the compiled kernel", "33024"]);

        // With this edit, bin 0 tells whether the bins were local.
        edit_sources(Some(Box::new(|source| {
            source.replace("if (v_has_own_bins) {", "if (v_has_own_bins) { atomic_or(v_bins, 64u);")
        })));
        pretend::answer(CL_KERNEL_LOCAL_MEM_SIZE, 30_000);
        for (len, first) in [(500, 66), (1000, 2)] {
            let mut bins = vec![0; len];
            histogram(&mut bins).over(8).on(&device).run().unwrap();
            assert_eq!(bins[..4], [first, 2, 2, 2]);
        }
    });
}

const SQUARES: [u16; 3000] = {
    let (mut all, mut at) = ([0; 3000], 0);
    while at < all.len() {
        all[at] = (at * at) as u16;
        at += 1;
    }
    all
};
const MIXED: (u8, [f32; 3], i64) = (3, [0.5, -1.5, f32::INFINITY], -9);
const ODD: [u8; 3] = [1, 3, 5];

#[device]
fn last(table: &[u8]) -> u8 {
    table[table.len() - 1]
}

#[device]
fn square(at: usize) -> u16 {
    SQUARES[at]
}

#[device]
fn look_up(at: usize) -> f32 {
    let (copy, (small, ..)) = (ODD, MIXED);
    let whole = i64::from(SQUARES[at + 1] ^ square(at)) + MIXED.2;
    whole as f32 + MIXED.1[at % 3] + f32::from(copy[at % 3] * small + last(&ODD))
}

#[kernel]
fn look_up_all(at: &[usize], out: &mut [f32]) {
    #[parallel]
    for i in 0..at.len() {
        out[i] = look_up(at[i]);
    }
}

/// All its items read the same element of the table at a time.
#[kernel]
fn sum_odd_multiples(x: &mut [u8]) {
    x[global_id(0)] = ODD.iter().map(|odd| odd * x[global_id(0)]).sum();
}

#[kernel]
fn count_squares(#[reduce(add)] total: &mut u32) {
    *total += u32::from(square(global_id(0)));
}

#[test]
fn tables_are_shared_and_go_in_a_buffer_if_constant_memory_is_small_or_slow() {
    alone(&[], || {
        let devices = pretend::devices([
            Persona::gpu("one address at a time"),
            Persona::cpu("roomy"),
            Persona::cpu("few bytes").number(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, 4096),
            Persona::cpu("few variables").number(CL_DEVICE_MAX_CONSTANT_ARGS, 2),
        ]);
        // `MIXED.1` is a table of its own, and two functions share `SQUARES`.
        for (device, variables) in devices.iter().zip([0, 4, 0, 0]) {
            let (at, mut out, mut total) = ([0, 1, 2, 1000, 2998], [0.0; 5], 0);
            let source =
                hooks::source(|| drop(look_up_all(&at, &mut out).on(device).run().unwrap()));
            assert_eq!(out, at.map(look_up));
            assert_eq!(source.lines().filter(|it| it.starts_with("__constant")).count(), variables);
            let fault = look_up_all(&[2999], &mut out).on(device).run().unwrap_err();
            assert!(fault.to_string().contains("the len is 3000 but the index is 3000"), "{fault}");
            count_squares(&mut total).over(3000).on(device).run().unwrap();
            assert_eq!(total, SQUARES.into_iter().map(u32::from).sum::<u32>());
        }
        let mut sums = [1, 2];
        let in_step = sum_odd_multiples(&mut sums).over(2);
        let source = hooks::source(|| drop(in_step.on(&devices[0]).run().unwrap()));
        assert_eq!((sums, source.contains("\n__constant")), ([9, 18], true));
    });
}

#[test]
fn no_assembly_reaches_a_compiler_for_another_architecture() {
    alone(&[], || {
        let device = pretend::device(Persona::cpu("llvmpipe"));
        let other = "#undef __x86_64__\n#undef __clang_major__\n#define __clang_major__ 19\n\
                     #define __asm__ not_supported\n";
        edit_sources(Some(Box::new(move |source| other.to_owned() + source)));
        let mut v = [0x300u64];
        gpu!(|i| v[i] >>= 8).over(1).on(&device).run().unwrap();
        assert_eq!(v, [3]);
    });
}

#[test]
#[ignore = "needs Intel's CPU runtime, whose sub-groups shuffle"]
fn group_operations_are_right_through_sub_groups() {
    #[kernel]
    fn both(x: &[u64], sums: &mut [(u64, u64)]) {
        let mine = x[global_id(0)];
        sums[global_id(0)] =
            (work_group::wrapping_exclusive_sum(mine), work_group::wrapping_sum(mine));
    }
    alone(&[], || {
        pretend::answer(CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU);
        let device = Device::all().into_iter().find(|it| it.driver().contains("Intel")).unwrap();
        // The build fails unless it has the shuffle.
        edit_sources(Some(Box::new(|source| source.replace("    return word;", "#error none"))));
        for group in [1, 7, 16, 50, 256] {
            let (x, mut sums) = (
                Vec::from_iter((0..2 * group as u64).map(|it| it << 30 | 1)),
                vec![(0, 0); 2 * group],
            );
            both(&x, &mut sums).over(2 * group).group(group).on(&device).run().unwrap();
            for (at, found) in sums.into_iter().enumerate() {
                let all = &x[at / group * group..][..group];
                assert_eq!(found, (all[..at % group].iter().sum(), all.iter().sum()));
            }
        }
    });
}
