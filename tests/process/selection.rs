//! Which device runs a launch.

use crate::pretend::{self, Persona};
use crate::{add, alone, assert_error, child, first_opencl, hooks, in_child, passed};
use cl3::device::CL_DEVICE_AVAILABLE;
use gpu_runtime::prelude::*;
use std::sync::Mutex;

/// For tests that steer PoCL through its variables, and so must run on it.
fn pocl() -> Vec<Device> {
    let mut found = Device::all();
    found.retain(|device| device.driver().contains("Portable Computing Language"));
    assert!(!found.is_empty(), "this test needs PoCL; on Debian, install pocl-opencl-icd");
    found
}

#[test]
fn the_variable_names_a_device_or_is_an_error_that_lists_them() {
    if in_child() {
        let (mut v, preferred) = ([1], Device::preferred());
        let ran = add(1, &mut v).run().map(|report| report.device().clone());
        assert_eq!((&ran, v), (&preferred, [1 + u32::from(ran.is_ok())]));
        return println!("chose {:?}", ran.map(|device| device.name()));
    }
    let (first, opencl) = (Device::all().remove(0), first_opencl());
    let part = opencl.name()[1..6].to_uppercase();
    let cases = [
        ("", first.name()),
        ("Threads", "threads"),
        ("racecheck", "racecheck"),
        ("OPENCL", first.name()),
        (&part, opencl.name()),
    ];
    for (word, name) in cases {
        assert!(
            passed(child().env("GPU_RUNTIME_DEVICE", word))
                .contains(&format!("chose Ok({name:?})")),
            "{word}"
        );
    }
    let printed = passed(child().env("GPU_RUNTIME_DEVICE", "abacus"));
    assert!(
        ["NoDevice", "`abacus`", opencl.name(), "sequential"]
            .iter()
            .all(|part| printed.contains(part)),
        "{printed}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_library_or_no_platform_threads_run_the_kernel() {
    if in_child() {
        let mut v = [1];
        assert_eq!(Device::all(), [Device::threads(), Device::sequential()]);
        assert_eq!((add(1, &mut v).run().unwrap().device(), v), (&Device::threads(), [2]));
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    passed(child().env("OCL_ICD_VENDORS", folder.path()));
    std::fs::write(folder.path().join("libOpenCL.so.1"), "").unwrap();
    passed(child().env("LD_LIBRARY_PATH", folder.path()));
}

#[test]
fn what_cannot_be_used_is_listed_with_the_reason() {
    alone(&[("POCL_EXTRA_BUILD_FLAGS", "-cl-fast-relaxed-math")], || {
        let empty = Persona::gpu("").platform("rusticl").without_devices();
        let busy = Persona::gpu("busy").number(CL_DEVICE_AVAILABLE, 0);
        assert_eq!(pretend::devices([Persona::gpu("wrong"), empty, busy]).len(), 1);
        let error = Device::find("abacus").unwrap_err().to_string();
        for (name, why) in
            [("wrong", "self-test"), ("rusticl", "RUSTICL_ENABLE"), ("busy", "not available")]
        {
            let is_it = |it: &(String, gpu_runtime::Error)| {
                it.0.starts_with(name) && it.1.to_string().contains(why)
            };
            assert!(Device::unusable().iter().any(is_it));
            assert!(error.lines().any(|it| it.starts_with(name) && it.contains(why)), "{error}");
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_driver_that_does_not_load_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let list = || {
        let mut list = crate::examples::example("devices", folder.path());
        list.env("OCL_ICD_VENDORS", folder.path()).env("LD_LIBRARY_PATH", folder.path());
        crate::succeeded(list.output().unwrap())
    };
    assert!(!list().contains("OpenCL cannot be used"));
    std::fs::write(folder.path().join("maker.icd"), "libabsent.so").unwrap();
    assert!(list().contains("maker.icd, but the library that it names does not load"));
    std::fs::write(folder.path().join("libOpenCL.so.1"), "").unwrap();
    assert!(list().contains("maker.icd, but the loader, libOpenCL.so.1, is missing"));
}

struct Warnings(Mutex<Vec<String>>);

impl log::Log for Warnings {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        self.0.lock().unwrap().push(record.args().to_string());
    }

    fn flush(&self) {}
}

#[test]
fn a_failed_build_falls_back_and_is_reported_and_logged_once() {
    #[kernel]
    fn reverse(v: &mut [u32]) {
        #[local]
        let mut tile = [0; 4];
        tile[local_id(0)] = v[local_id(0)];
        barrier();
        v[local_id(0)] = tile[3 - local_id(0)];
    }
    alone(&[], || {
        static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));
        log::set_logger(&WARNINGS).unwrap();
        log::set_max_level(log::LevelFilter::Warn);
        hooks::fail("clBuildProgram", cl3::error_codes::CL_BUILD_PROGRAM_FAILURE);
        let opencl: Vec<Device> = Device::all().into_iter().filter(Device::is_opencl).collect();
        for _ in 0..2 {
            let mut v = [1, 2, 3, 4];
            let report = reverse(&mut v).over(4).group(4).run().unwrap();
            assert_eq!((v, report.device()), ([4, 3, 2, 1], &Device::threads()));
            let skipped = report.skipped().iter().map(|it| (it.device(), it.reason().kind()));
            assert!(skipped.eq(opencl.iter().map(|device| (device, ErrorKind::Build))));
        }
        assert_eq!(WARNINGS.0.lock().unwrap().len(), opencl.len());
        let error = reverse(&mut [0; 4]).over(4).group(4).on(&first_opencl()).run().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Build);
    });
}

#[test]
fn a_driver_that_computes_wrongly_is_skipped_with_the_reason() {
    alone(&[("POCL_EXTRA_BUILD_FLAGS", "-cl-fast-relaxed-math")], || {
        let error = add(1, &mut [1]).on(&pocl()[0]).run().unwrap_err();
        assert!(error.to_string().contains("failed its self-test"), "{error}");
        assert!(!pocl().contains(add(1, &mut [1]).run().unwrap().device()));
    });
}

#[test]
fn a_launch_too_large_for_its_device_is_batched_or_refused() {
    alone(&[("POCL_MEMORY_LIMIT", "1")], || {
        let device = &pocl()[0];
        let mut v = vec![0u8; device.limits().max_buffer_bytes + 8192];
        let (len, rows) = (v.len(), v.len() / 4096);
        let report = gpu!(|i| v[4096 * i] += 1).over(rows).on(device).run().unwrap();
        assert!(report.pieces().len() > 1 && v.iter().step_by(4096).all(|it| *it == 1));

        let at = [len - 1];
        let whole = gpu!(|i| v[at[i]] = 7).over(1).on(device).run();
        assert_error(whole, ErrorKind::OutOfMemory, &["`v`"]);
        assert_ne!(gpu!(|i| v[at[i]] = 7).over(1).run().unwrap().device(), device);
        assert_eq!(v[len - 1], 7);
    });
}

#[test]
fn two_devices_of_one_name_share_a_range_and_a_plan() {
    // PoCL renamed this driver in version 4.
    let name = if pocl()[0].name().starts_with("pthread") { "pthread pthread" } else { "cpu cpu" };
    alone(&[("POCL_DEVICES", name)], || {
        let (devices, mut v) = (pocl(), vec![1; 1000]);
        let report = add(1, &mut v).across(&devices).run().unwrap();
        assert!(
            devices.len() == 2
                && devices
                    .iter()
                    .all(|device| report.pieces().iter().any(|it| it.device() == device))
        );

        let mut graph = Graph::new();
        let mut array = graph.array("v", v, Upload::First, Download::Every);
        graph.task("here", add(10, &mut array).on(&devices[0])).unwrap();
        graph.task("there", add(100, &mut array).on(&devices[1])).unwrap();
        let mut plan = graph.snapshot().plan();
        plan.execute().and_then(|_| plan.execute()).unwrap();
        assert_eq!(plan.host(&array).unwrap(), [222; 1000]);
    });
}
