//! The order of other people's devices, and those that are passed over.

use crate::pretend::{self, Persona};
use crate::{add, alone, assert_refused};
use cl3::device::*;
use gpu_runtime::prelude::*;
use gpu_runtime::testing::edit_sources;

fn names() -> Vec<&'static str> {
    Device::all().iter().map(Device::name).collect()
}

/// The devices of four workers.
#[cfg(feature = "timely")]
fn shared_out() -> Vec<&'static str> {
    let name = |worker: &mut _| gpu_runtime::timely::device_for(worker).unwrap().name();
    let workers = timely::execute(timely::Config::process(4), name).unwrap();
    workers.join().into_iter().map(Result::unwrap).collect()
}

#[test]
fn a_discrete_gpu_comes_first_and_an_emulator_after_threads() {
    alone(&[], || {
        pretend::devices([
            Persona::gpu("Intel(R) FPGA Emulation Device")
                .number(CL_DEVICE_TYPE, CL_DEVICE_TYPE_ACCELERATOR),
            Persona::cpu("Core i7"),
            (Persona::gpu("Iris Xe").number(CL_DEVICE_MAX_COMPUTE_UNITS, 96))
                .number(CL_DEVICE_HOST_UNIFIED_MEMORY, 1),
            Persona::gpu("RTX 3050").number(CL_DEVICE_MAX_COMPUTE_UNITS, 20),
            Persona::gpu("RTX 4070").number(CL_DEVICE_MAX_COMPUTE_UNITS, 56),
        ]);
        let emulator = Device::find("accelerator").unwrap().name();
        assert_eq!(
            names(),
            ["RTX 4070", "RTX 3050", "Iris Xe", "Core i7", "threads", emulator, "sequential"]
        );
        assert_eq!(add(1, &mut [0]).run().unwrap().device().name(), "RTX 4070");
        #[cfg(feature = "timely")]
        assert_eq!(shared_out(), ["RTX 4070", "RTX 3050"].repeat(2));
    });
}

#[test]
fn a_gpu_is_listed_through_direct3d_only_if_it_has_no_driver_of_its_own() {
    alone(&[], || {
        let gpu = |name, vendor| Persona::gpu(name).number(CL_DEVICE_VENDOR_ID, vendor);
        pretend::devices([
            gpu("AMD Radeon RX 6800", 0x1002).platform("OpenCLOn12"),
            gpu("Adreno", 0x5143).platform("OpenCLOn12"),
            gpu("Microsoft Basic Render Driver", 0x1414).platform("OpenCLOn12"),
            gpu("gfx1030", 0x1002),
        ]);
        assert_eq!(
            names(),
            ["gfx1030", "Adreno", "threads", "Microsoft Basic Render Driver", "sequential"]
        );
        #[cfg(feature = "timely")]
        assert_eq!(shared_out(), ["gfx1030", "Adreno"].repeat(2));
    });
}

#[test]
fn the_preferred_device_has_passed_its_self_test() {
    alone(&[], || {
        let devices = pretend::devices([Persona::gpu("wrong"), Persona::gpu("right")]);
        let mut rounds = ["65535", "v_given[5u]"].into_iter();
        edit_sources(Some(Box::new(move |source| {
            source.replace("v_given[5u]", rounds.next().unwrap())
        })));
        assert_eq!(Device::preferred().unwrap(), devices[1]);
        assert_refused(add(1, &mut [0]).on(&devices[0]).run(), &["self-test", "a long loop"]);
        #[cfg(feature = "timely")]
        assert_eq!(shared_out(), ["right"; 4]);
    });
}

#[test]
fn the_embedded_profile_needs_64_bit_integers() {
    alone(&[], || {
        let embedded = |name, extensions| {
            (Persona::gpu(name).text(CL_DEVICE_PROFILE, "EMBEDDED_PROFILE"))
                .text(CL_DEVICE_EXTENSIONS, extensions)
        };
        let devices = pretend::devices([embedded("old", ""), embedded("new", "cles_khr_int64")]);
        let report = add(1, &mut [0]).run().unwrap();
        assert_eq!((report.device(), &Device::preferred().unwrap()), (&devices[1], &devices[1]));
        assert!(report.skipped()[0].reason().to_string().contains("embedded profile"));
    });
}
