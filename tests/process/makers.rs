//! What other makers' drivers are given to build. `.ci/other-gpus` runs Mesa's own.

use crate::pretend::{self, Persona};
use crate::{add, alone, assert_error, assert_refused, hooks};
use cl3::device::*;
use cl3::error_codes::CL_BUILD_PROGRAM_FAILURE;
use gpu_runtime::prelude::*;
use gpu_runtime::raw::Program;
use gpu_runtime::testing::{edit_sources, impersonate};
use std::sync::atomic::{AtomicU32, Ordering};

#[kernel]
fn count_in_order(count: &[AtomicU32]) {
    count[0].fetch_add(1, Ordering::AcqRel);
}

/// The source of a program whose one row is long enough for several groups to share it.
fn source_of_a_long_sum(device: &Device) -> String {
    #[kernel(reorder)]
    fn long_sum(n: usize, x: &[f32], out: &mut [f32]) {
        #[parallel]
        for i in 0..out.len() {
            out[i] = x[i * n..][..n].iter().sum();
        }
    }
    let (x, mut out) = (vec![1.0; 1 << 20], [0.0]);
    let source = hooks::source(|| drop(long_sum(x.len(), &x, &mut out).on(device).run().unwrap()));
    assert_eq!(out, [x.len() as f32]);
    source
}

/// Makes the build of each kernel's program fail unless it is of this version of OpenCL C.
fn require_language(version: u32) {
    let test = format!("#if __OPENCL_C_VERSION__ != {version}\n#error another version\n#endif\n");
    edit_sources(Some(Box::new(move |source| {
        if source.contains("self_test") { source.to_owned() } else { test.clone() + source }
    })));
}

#[test]
fn orderings_and_spread_sums_get_fences_for_the_whole_device() {
    alone(&[], || {
        let (device, mut count) = (pretend::device(Persona::gpu("a")), [0]);
        let launch = count_in_order(&mut count).over(100).on(&device);
        assert!(launch.cuda_source().contains("membar.gl"));
        assert!(hooks::source(|| drop(launch.run().unwrap())).contains("memory_scope_device"));
        assert_eq!(count, [100]);
        let source = source_of_a_long_sum(&device);
        assert!(source.contains("meeting") && source.contains("memory_scope_device"));
    });
}

#[test]
fn a_gpu_with_no_such_fence_refuses_orderings_and_spreads_no_sum() {
    alone(&[], || {
        let old = Persona::gpu("1.2").text(CL_DEVICE_VERSION, "OpenCL 1.2");
        let lacking = Persona::gpu("3.0")
            .number(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP);
        for device in pretend::devices([old, lacking]) {
            let outcome = count_in_order(&mut [0]).over(1).on(&device).run();
            assert_refused(outcome, &["fences between work-groups", "`Relaxed`"]);
            assert!(!source_of_a_long_sum(&device).contains("meeting"));
        }
    });
}

#[test]
fn fences_and_shuffles_are_built_in_the_language_that_has_them() {
    #[kernel]
    fn sum_of_group(v: &mut [u32]) {
        v[global_id(0)] = work_group::sum(v[global_id(0)]);
    }
    alone(&[], || {
        let second = (Persona::gpu("2.0").text(CL_DEVICE_VERSION, "OpenCL 2.0"))
            .text(CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 2.0");
        let devices = pretend::devices([second, Persona::gpu("3.0")]);
        for (device, version) in devices.iter().zip([200, 300]) {
            require_language(version);
            let (mut count, mut v) = ([0], [1, 2, 3, 4]);
            count_in_order(&mut count).over(3).on(device).run().unwrap();
            sum_of_group(&mut v).over(4).group(4).on(device).run().unwrap();
            assert_eq!((count, v), ([3], [10; 4]));
        }
    });
}

#[test]
fn a_card_of_nvidias_gets_no_ptx_through_another_driver() {
    alone(&[], || {
        let card = (Persona::gpu("A100")
            .text(CL_DEVICE_EXTENSIONS, "cl_nv_device_attribute_query"))
        .number(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, 8);
        assert!(!source_of_a_long_sum(&pretend::device(card)).contains("asm"));
    });
}

#[test]
fn only_an_old_mesa_has_floats_hidden_and_structs_volatile() {
    alone(&[], || {
        let mesa = |it| Persona::gpu(it).platform("rusticl").text(CL_DRIVER_VERSION, it);
        let personas = [mesa("25.0.7-2"), mesa("26.2.0"), Persona::gpu("other")];
        let hides = |device: &Device| {
            let mut x = [-3.0f32];
            let run = || drop(gpu!(|i| x[i] *= 0.0).over(1).on(device).run().unwrap());
            let source = hooks::source(run);
            assert_eq!(x[0].to_bits(), (-0f32).to_bits());
            assert_eq!(device.limits().has_f64, device.name() == "other");
            assert_eq!(source.contains("hidden"), source.contains("__private volatile"));
            source.contains("hidden")
        };
        assert_eq!(
            Vec::from_iter(pretend::devices(personas).iter().map(hides)),
            [true, false, false]
        );
    });
}

#[test]
fn a_driver_that_drops_a_sum_with_zero_fails_its_self_test() {
    alone(&[], || {
        let device = pretend::device(Persona::gpu("a"));
        edit_sources(Some(Box::new(|source| source.replace(" + 0.0f", ""))));
        assert_refused(add(1, &mut [0]).on(&device).run(), &["self-test", "`-0.0 + 0.0`"]);
    });
}

#[test]
fn a_maths_library_that_does_not_link_is_named() {
    alone(&[], || {
        let device = pretend::device(Persona::gpu("a"));
        hooks::fail("clBuildProgram", CL_BUILD_PROGRAM_FAILURE);
        impersonate(Some(Box::new(|function, _| {
            (function == "clGetProgramBuildInfo").then(|| b"nir_shader not fully linked".into())
        })));
        assert_error(add(1, &mut [0]).on(&device).run(), ErrorKind::Build, &["libclc"]);
    });
}

#[test]
fn a_device_without_f64_still_moves_them() {
    alone(&[], || {
        let device = pretend::device(Persona::gpu("a").text(CL_DEVICE_EXTENSIONS, ""));
        // PoCL has `double` whatever it lists.
        edit_sources(Some(Box::new(|source| {
            let is_replaced = source.contains("#define double ulong");
            if is_replaced { source.to_owned() } else { source.replace("double", "absent") }
        })));
        let mut v = Buffer::<(u8, f64)>::zeroed(&device, 3).unwrap();
        v.view_mut(1..).unwrap().fill((7, 0.1)).unwrap();
        let (at, mut picked) = ([2, 0], Buffer::<f64>::zeroed(&device, 2).unwrap());
        gpu!(|i| picked[i] = v[at[i]].1).over(2).run().unwrap();
        assert_eq!(picked.to_vec().unwrap(), [0.1, 0.0]);
        assert_refused(gpu!(|i| picked[i] = 0.5).over(2).run(), &["`f64`"]);
        assert_refused(
            gpu!(|i| v[i].0 = u8::from(picked[i] < picked[0])).over(2).run(),
            &["`f64`"],
        );
    });
}

#[test]
#[ignore = "needs the text that the suite has left; see `.ci/other-gpus`"]
fn the_driver_compiles_the_kept_text() {
    let device = crate::first_opencl();
    let folder = std::fs::read_dir(std::env::var("GPU_TEST_OWN_TEXT").unwrap()).unwrap();
    let files = Vec::from_iter(folder.map(|it| it.unwrap().path()));
    assert!(!files.is_empty());
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        let language = if text.contains("__OPENCL_C_VERSION__") { "-cl-std=CL3.0" } else { "" };
        let built = Program::build(&device, &text, &format!("-DHAS_SHUFFLES {language}"));
        let built = built.unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        // Mesa makes machine code only for a kernel that is asked for.
        for rest in text.split("__kernel void ").skip(1) {
            built.kernel(rest.split_once('(').unwrap().0).unwrap();
        }
    }
}
