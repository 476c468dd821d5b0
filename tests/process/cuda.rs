//! What is particular to CUDA. Those that need a card run with `--ignored`.

use crate::examples::example;
use crate::{add, alone, assert_error, assert_refused};
use cudarc::cublas::{result as cublas, sys::cublasOperation_t::CUBLAS_OP_N};
use gpu_runtime::algorithms::inclusive_sum;
use gpu_runtime::prelude::*;
use gpu_runtime::raw::{self, Program};
use gpu_runtime::testing::graph_launches;
use rayon::prelude::*;

fn card() -> Device {
    Device::find("cuda").unwrap()
}

#[test]
fn with_no_card_the_errors_say_what_is_missing_and_kernels_still_run() {
    alone(&[("CUDA_VISIBLE_DEVICES", "")], || {
        let why = Device::why_no_cuda().unwrap();
        assert!(why.contains("NVIDIA's driver"), "{why}");
        assert_error(Device::find("CUDA"), ErrorKind::NoDevice, &[why]);
        assert!(!add(1, &mut [0]).run().unwrap().device().is_cuda());
        assert_refused(raw::cuda::handles(&Device::preferred().unwrap()), &["needs a CUDA device"]);
    });
}

#[test]
fn with_no_card_the_examples_say_what_is_missing() {
    let run = |name| example(name, ".".as_ref()).env("CUDA_VISIBLE_DEVICES", "").output().unwrap();
    let (list, module) = (run("devices"), run("ptx_module"));
    assert_eq!((list.status.code(), module.status.code()), (Some(0), Some(1)));
    for printed in [list.stdout, module.stderr] {
        assert!(String::from_utf8_lossy(&printed).contains("NVIDIA's driver"));
    }
}

#[test]
#[ignore = "needs NVRTC, and the text that the suite has left; see `.ci/cuda`"]
fn nvrtc_compiles_the_kept_text() {
    let folder = std::fs::read_dir(std::env::var("GPU_TEST_CUDA_TEXT").unwrap()).unwrap();
    let mut files = Vec::from_iter(folder.map(|it| it.unwrap().path()));
    // Their names are hashes, so the first are a fair sample.
    files.sort();
    files.truncate(if crate::devices::is_thorough() { usize::MAX } else { 240 });
    let failure = |file: &std::path::PathBuf| {
        let compiled =
            gpu_runtime::testing::compile_cuda(&std::fs::read_to_string(file).unwrap(), 90);
        compiled.err().map(|error| format!("{}: {error}", file.display()))
    };
    let failures: Vec<String> = files.par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(files.len() > 100, "the suite has more programs than {}", files.len());
    assert!(gpu_runtime::testing::compile_cuda("no program", 90).is_err());
}

#[test]
#[ignore = "needs a CUDA device"]
fn on_a_card_opencl_comes_first_and_no_share_has_both() {
    let (all, card) = (Device::all(), card());
    let opencl = all.iter().position(|it| it.is_opencl() && it.name() == card.name()).unwrap();
    assert!(Some(opencl) < all.iter().position(Device::is_cuda));
    for pair in [[all[opencl].clone(), card.clone()], [card, all[opencl].clone()]] {
        let mut v = vec![0; 1 << 22];
        let report = add(1, &mut v).across(&pair).run().unwrap();
        assert!(
            report.pieces().iter().all(|it| *it.device() == pair[0]) && v.iter().all(|it| *it == 1)
        );
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn on_a_card_a_warm_plan_is_one_graph_whatever_its_scalars() {
    // Another thread's commands would let the kernels go one by one.
    alone(&[], || {
        let mut graph = Graph::new();
        let (mut v, mut sums) = (graph.input("v", vec![0; 600]), graph.output("sums", 600));
        (0..3).for_each(|task| graph.task(&task.to_string(), add(1, &mut v)).unwrap());
        graph.task("scan", inclusive_sum(&v, &mut sums)).unwrap();
        let mut plan = graph.snapshot().plan();
        plan.on(&card()).fuse(false).execute().unwrap();
        for (earlier, amount) in [1u32, 1, 5, 2, 2, 9].into_iter().enumerate() {
            plan.set_scalar("1", "amount", amount).unwrap().execute().unwrap();
            assert_eq!(
                (graph_launches(), plan.host(&sums).unwrap()[599]),
                (earlier + 1, 600 * (amount + 2))
            );
        }
    });
}

const PTX: &str = include_str!("../../examples/ptx_module/vector_add.ptx");

#[test]
#[ignore = "needs a CUDA device"]
fn on_a_card_ptx_loads_as_it_is_saved_and_mistakes_are_errors() {
    // SAFETY: these are text.
    let load = |text: &str| unsafe { Program::load(&card(), text.as_bytes()) };
    let (x, mut sum) = (
        Buffer::from_slice(&card(), &[1.5f32; 300]).unwrap(),
        Buffer::<f32>::zeroed(&card(), 300).unwrap(),
    );
    for text in [
        PTX.to_owned(),
        format!("\u{feff}{}", PTX.replace('\n', "\r\n")),
        PTX.trim_end().to_owned(),
    ] {
        let add = load(&text).unwrap().kernel("add").unwrap();
        sum.fill(0.0).unwrap();
        // SAFETY: only the threads below the length touch elements, and the mistakes launch nothing.
        unsafe {
            add.grid(2, 256)
                .value(300u32)
                .buffer(&x)
                .buffer(&x)
                .buffer_mut(&mut sum)
                .run()
                .unwrap();
            assert_refused(add.grid(2, 256).value(0u32).run(), &["takes 4 arguments", "given 1"]);
            let wide = add.grid(2, 256).value(0u64).buffer(&x).buffer(&x).buffer(&x);
            assert_refused(wide.run(), &["argument 0 takes 4 bytes", "`u64`"]);
            let tall = add.grid([1, 70_000], [1, 1]).value(0u32).buffer(&x).buffer(&x).buffer(&x);
            assert_refused(tall.run(), &["70000 blocks", "65535"]);
        }
        assert_eq!(sum.to_vec().unwrap(), [3.0; 300]);
    }
    assert_refused(load(PTX).unwrap().kernel("sub"), &["no kernel `sub`"]);
    for (text, part) in [
        (&PTX.replace("add.f32", "ad.f32")[..], "line"),
        ("", "cuModuleLoad"),
        ("no module", "cuModuleLoad"),
    ] {
        assert_error(load(text), ErrorKind::Build, &[part]);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn on_a_card_cuda_c_and_its_cubin_have_shared_memory() {
    let source = r#"extern "C" __global__ void reverse(int* v, int len) {
        extern __shared__ int copy[];
        for (int i = threadIdx.x; i < len; i += blockDim.x) copy[i] = v[i] * SIGN;
        __syncthreads();
        for (int i = threadIdx.x; i < len; i += blockDim.x) v[i] = copy[len - 1 - i];
    }"#;
    let built = Program::build(&card(), source, "-DSIGN=-1").unwrap();
    // SAFETY: the binary is this card's.
    let loaded = unsafe { Program::load(&card(), &built.binary().unwrap()) }.unwrap();
    for (program, len) in [(built, 100), (loaded, 15_000)] {
        let (reverse, mut v) = (
            program.kernel("reverse").unwrap(),
            Buffer::from_slice(&card(), &Vec::from_iter(0..len)).unwrap(),
        );
        // SAFETY: the buffer and the shared memory have `len` elements, and the mistakes launch nothing.
        unsafe {
            reverse
                .grid(1, 64)
                .shared_memory(4 * len as usize)
                .buffer_mut(&mut v)
                .value(len)
                .enqueue()
                .unwrap();
            assert_refused(
                reverse.grid(1, 64).shared_memory(1 << 30).buffer(&v).value(0).run(),
                &["shared memory"],
            );
            assert_refused(
                reverse.grid(1, 64).local::<i32>(1).value(0).run(),
                &["`.shared_memory(bytes)`"],
            );
        }
        drop((reverse, program));
        assert!(v.to_vec().unwrap().into_iter().eq((0..len).rev().map(|it| -it)));
    }
    assert_error(Program::build(&card(), source, ""), ErrorKind::Build, &["SIGN"]);
}

#[test]
#[ignore = "needs a CUDA device"]
fn on_a_card_cublas_works_on_our_buffers_and_we_on_borrowed_memory() {
    let (device, mut x) = (card(), Buffer::<f32>::zeroed(&card(), 4).unwrap());
    let (stream, square) =
        (raw::cuda::handles(&device).unwrap().stream, Buffer::<f32>::zeroed(&device, 4).unwrap());
    gpu!(|i| x[i] = i as f32 + 1.0).over(4).enqueue().unwrap();
    let [from, into] = [&x, &square].map(|it| raw::cuda::pointer(it).unwrap());
    // SAFETY: both hold 2 x 2 floats and outlive their uses, which are on one stream.
    let mut borrowed = unsafe {
        let (handle, a) = (cublas::create_handle().unwrap(), from as *const f32);
        cublas::set_stream(handle, stream.cast()).unwrap();
        cublas::sgemm(
            handle,
            CUBLAS_OP_N,
            CUBLAS_OP_N,
            2,
            2,
            2,
            &1.0,
            a,
            2,
            a,
            2,
            &0.0,
            into as *mut f32,
            2,
        )
        .unwrap();
        assert_refused(raw::cuda::borrow::<f32>(&device, into + 2, 1), &["not aligned"]);
        raw::cuda::borrow::<f32>(&device, into + 4, 3).unwrap()
    };
    gpu!(|i| borrowed[i] += 0.5).over(3).enqueue().unwrap();
    drop(borrowed);
    assert_eq!(square.to_vec().unwrap(), [7.0, 10.5, 15.5, 22.5]);
}

/// Builds libraries that answer as a driver of CUDA 12 with one card of this compute capability, and
/// as NVRTCs, each with a file name and a major version. Gives what the `devices` example then prints.
#[cfg(target_os = "linux")]
fn devices_beside(capability: u32, compilers: &[(&str, u32)]) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, major) in [&[("libcuda.so.1", 12)], compilers].concat() {
        let mut cc = std::process::Command::new("cc");
        cc.args([
            "-shared",
            "-fPIC",
            &format!("-DMAJOR={major}"),
            &format!("-DCAPABILITY={capability}"),
        ]);
        cc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/process/pretend_cuda.c"));
        crate::succeeded(cc.arg("-o").arg(folder.path().join(name)).output().unwrap());
    }
    let mut list = example("devices", ".".as_ref());
    crate::succeeded(list.env("LD_LIBRARY_PATH", folder.path()).output().unwrap())
}

#[cfg(target_os = "linux")]
#[test]
fn the_newest_nvrtc_that_suits_the_driver_and_the_card_is_chosen() {
    let [newest, newer, old] =
        [("libnvrtc.so.13", 13), ("libnvrtc.so.12", 12), ("libnvrtc.so.11.2", 11)];
    let cases: [(u32, &[_], &str); 4] = [
        (9, &[("libnvrtc.so", 13), newest, newer, old], "CUDA 12.0, NVRTC 12.2"),
        (3, &[newest, newer, old], "CUDA 12.0, NVRTC 11.2"),
        (3, &[newer], "card 0 cannot be used: NVRTC 12.2 is too new for this card"),
        (9, &[newest], "card 0 cannot be used: NVRTC 13.2 is too new for a driver of CUDA 12"),
    ];
    for (capability, compilers, expected) in cases {
        let printed = devices_beside(capability, compilers);
        assert!(printed.contains(expected), "{printed}");
    }
}
