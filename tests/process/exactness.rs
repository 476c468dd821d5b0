//! Devices whose `f32` is not Rust's: what is corrected, what is reported, and what is refused.

use crate::pretend::{self, EXACT_FLOATS, Persona};
use crate::random::Random;
use crate::{add, alone, assert_refused};
use cl3::device::*;
use gpu_runtime::Inexactness;
use gpu_runtime::prelude::*;
use gpu_runtime::testing::edit_sources;

const OPERATIONS: [&str; 6] = ["/", "sqrt", "recip", "/ sqrt", "powi", "div_euclid"];

#[device]
fn rounded(a: f32, b: f32) -> [f32; 6] {
    [a / b, a.sqrt(), b.recip(), a / b.sqrt(), a.powi(-2), a.div_euclid(b)]
}

#[kernel]
fn round_all(a: &[f32], b: &[f32], out: &mut [f32]) {
    #[parallel]
    for i in 0..a.len() {
        let results = rounded(a[i], b[i]);
        for at in 0..6 {
            out[6 * i + at] = results[at];
        }
    }
}

fn operands() -> (Vec<f32>, Vec<f32>) {
    let mut edges = Vec::new();
    for exponent in [0, 1, 2, 23, 24, 25, 103, 126, 127, 128, 129, 150, 253, 254, 255] {
        for fraction in [0, 1, 2, 3, 0x3f_ffff, 0x40_0000, 0x40_0001, 0x7f_fffe, 0x7f_ffff] {
            edges.extend([0, 1 << 31].map(|sign| sign | exponent << 23 | fraction));
        }
    }
    let mut pairs: Vec<_> = edges.iter().flat_map(|a| edges.iter().map(|b| (*a, *b))).collect();
    let mut random = Random(6);
    let mut bits = || random.next() as u32;
    for _ in 0..100_000 {
        // Any numbers; denormals; and those whose quotient or root is nearly exact.
        let [x, y] = [0; 2].map(|_| f32::from_bits(bits() >> 9 | 127 << 23));
        pairs.extend([(bits(), bits()), (bits() >> 9 >> (bits() % 23), y.to_bits())]);
        pairs.extend([x * y, x * x].map(|it| (it.to_bits() + bits() % 3 - 1, y.to_bits())));
    }
    pairs.into_iter().map(|(a, b)| (f32::from_bits(a), f32::from_bits(b))).unzip()
}

#[test]
fn division_and_roots_are_corrected_where_the_driver_does_not_promise_them() {
    alone(&[], || {
        let rough = |persona: Persona| persona.lacking(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
        let personas = [rough(Persona::gpu("a")), rough(Persona::cpu("b")), Persona::cpu("liar")];
        // The driver's results are put up to 4 ulp out, which is more than OpenCL allows.
        edit_sources(Some(Box::new(|source| {
            let spoil = "float spoil(float x, float by) {
                return x == 0 ? x : as_float(as_uint(x) + (as_uint(by) * 2654435761u >> 8) % 9 - 4);
            }\n";
            let quotient = "rs_hidden_f32(a) / rs_hidden_f32(b)";
            let source = source.replace(quotient, &format!("spoil({quotient}, a + b)"));
            spoil.to_owned() + &source.replace("return sqrt(a);", "return spoil(sqrt(a), a);")
        })));
        let (a, b) = operands();
        for device in pretend::devices(personas) {
            let mut out = vec![0.0; 6 * a.len()];
            let report = round_all(&a, &b, &mut out).on(&device).exact().run().unwrap();
            assert_eq!((report.device(), report.inexactness()), (&device, vec![]));
            let mut wrong = out.iter().enumerate().filter_map(|(at, found)| {
                let (a, b, operation) = (a[at / 6], b[at / 6], OPERATIONS[at % 6]);
                let right = rounded(a, b)[at % 6];
                (found.to_bits() != right.to_bits() && !(found.is_nan() && right.is_nan()))
                    .then_some((operation, a, b, *found, right))
            });
            if device.name() == "liar" {
                // With no correction the same driver gets each operation wrong.
                assert!(OPERATIONS.iter().all(|name| wrong.clone().any(|it| it.0 == *name)));
            } else {
                assert_eq!(wrong.next(), None, "on {device}");
            }
        }
    });
}

#[kernel]
fn halve(v: &mut [f32]) {
    #[parallel]
    for i in 0..v.len() {
        v[i] *= 0.5;
    }
}

fn flushing_and_exact() -> [Device; 2] {
    let personas = [Persona::gpu("flushing").lacking(CL_FP_DENORM), Persona::cpu("exact")];
    pretend::devices(personas).try_into().unwrap()
}

#[test]
fn the_report_says_what_cannot_be_corrected() {
    alone(&[], || {
        let phone = Persona::gpu("phone").lacking(EXACT_FLOATS);
        let devices = pretend::devices([phone, Persona::cpu("exact")]);
        let report = halve(&mut [1.0]).on(&devices[0]).run().unwrap();
        let all = [
            Inexactness::FlushedDenormals,
            Inexactness::RoundingTowardZero,
            Inexactness::NoInfinityOrNan,
        ];
        assert_eq!((report.device(), &report.inexactness()[..]), (&devices[0], &all[..]));
        assert!(report.to_string().contains("differ from Rust's: f32 denormals may become zero"));
        assert_eq!(add(1, &mut [0]).on(&devices[0]).run().unwrap().inexactness(), []);
        let shared = halve(&mut [1.0; 1000]).across(&[1, 0].map(|at| devices[at].clone())).run();
        assert_eq!(shared.unwrap().inexactness(), all);
    });
}

#[test]
fn a_device_that_may_cut_off_or_lack_infinities_is_chosen_only_by_name_or_for_fast_math() {
    #[kernel(fast_math)]
    fn halve_roughly(v: &mut [f32]) {
        v[global_id(0)] *= 0.5;
    }
    alone(&[], || {
        let [first, second] =
            [CL_FP_ROUND_TO_NEAREST, CL_FP_INF_NAN].map(|it| Persona::gpu("rough").lacking(it));
        let [rough, _, exact] = &pretend::devices([first, second, Persona::cpu("exact")])[..]
        else {
            panic!("there are three")
        };
        let report = halve(&mut [1.0]).run().unwrap();
        assert_eq!([report.device(), &Device::preferred().unwrap()], [exact; 2]);
        let reasons = Vec::from_iter(report.skipped().iter().map(|it| it.reason().to_string()));
        assert!(reasons[0].contains("toward zero") && reasons[1].contains("infinities"));
        assert_eq!(gpu_runtime::algorithms::sort(&mut [1.0]).run().unwrap().device(), exact);
        assert_eq!(halve(&mut [1.0]).on(rough).run().unwrap().device(), rough);
        assert_eq!(halve_roughly(&mut [1.0]).over(1).run().unwrap().device(), rough);

        let mut graph = Graph::new();
        let mut array = graph.input("v", vec![1.0]);
        graph.task("rough", halve_roughly(&mut array).over(1)).unwrap();
        assert_eq!(graph.snapshot().plan().execute().unwrap().device(), rough);
        graph.task("plain", halve(&mut array)).unwrap();
        assert_eq!(graph.snapshot().plan().execute().unwrap().device(), exact);
        let decision = graph.snapshot().plan().choose_device(Policy::FastestEndToEnd).unwrap();
        assert!(decision.trials().iter().all(|(device, _)| device.name() != "rough"));
    });
}

#[test]
fn a_launch_or_plan_that_demands_exactness_skips_or_refuses_an_inexact_device() {
    alone(&[], || {
        let [flushing, exact] = &flushing_and_exact();
        let report = halve(&mut [1.0]).exact().run().unwrap();
        assert_eq!((report.device(), report.inexactness()), (exact, vec![]));
        assert!(report.skipped()[0].reason().to_string().contains("denormals"));
        assert_eq!(add(1, &mut [0]).exact().run().unwrap().device(), flushing);

        let why = &["exact results", "denormals", "flushing"];
        assert_refused(halve(&mut [1.0]).exact().on(flushing).run(), why);
        assert_refused(halve(&mut [1.0]).exact().across(&Device::all()).run(), why);
        // The device remembers this launch, and must not repeat it for those that follow.
        let mut v = Buffer::from_slice(flushing, &[1.0]).unwrap();
        halve(&mut v).run().unwrap();
        assert_refused(halve(&mut v).exact().run(), why);
        assert_refused(halve(&mut v).exact().enqueue(), why);
        assert_eq!(v.to_vec().unwrap(), [0.5]);

        let mut graph = Graph::new();
        let mut array = graph.array("v", vec![1.0], Upload::First, Download::Every);
        graph.task("halve", halve(&mut array)).unwrap();
        let execution = graph.snapshot().plan().exact().execute().unwrap();
        assert_eq!((execution.device(), execution.skipped()[0].device()), (exact, flushing));
        let mut plan = graph.snapshot().plan();
        assert_eq!(plan.execute().unwrap().device(), flushing);
        assert_refused(plan.exact().execute(), why);

        let mut graph = Graph::new();
        let (terms, mut sums) =
            (graph.input("terms", vec![1.0f32]), graph.output::<f32>("sums", 1));
        graph.task("sum", gpu_runtime::algorithms::inclusive_sum(&terms, &mut sums)).unwrap();
        assert_refused(graph.snapshot().plan().on(flushing).exact().execute(), why);
    });
}

#[test]
fn the_variable_demands_exactness_of_every_launch() {
    alone(&[("GPU_RUNTIME_EXACT", "1")], || {
        let [flushing, exact] = &flushing_and_exact();
        assert_eq!(halve(&mut [1.0]).run().unwrap().device(), exact);
        assert_eq!(&Device::preferred().unwrap(), exact);
        assert_refused(halve(&mut [1.0]).on(flushing).run(), &["exact results"]);
    });
}

#[test]
fn a_bad_value_of_the_variable_is_an_error() {
    alone(&[("GPU_RUNTIME_EXACT", "very")], || {
        assert_refused(halve(&mut [1.0]).run(), &["GPU_RUNTIME_EXACT", "`very`"]);
        assert_refused(Device::preferred(), &["GPU_RUNTIME_EXACT"]);
    });
}
