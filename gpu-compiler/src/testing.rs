//! Hooks for this project's own tests, which show what the compiler makes of a kernel.
#![cfg(all(feature = "link", feature = "testing"))]

use crate::model::{Candidates, Search, can_specialise, specialise, unspecialised};
use crate::proof::{Proof, Question};
use crate::schedule::{Facts, Request, Variant};
use crate::{Kernel, Target, link, pipeline};
use std::cell::RefCell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The kernel's IR: as written, as proofs see it, and in its most promising variant for a GPU that
/// has no mapping.
pub fn ir(kernel: &Kernel) -> String {
    let target = Target::FULL_GPU;
    let kept = &kernel.data_sites;
    let unmapped = Facts {
        numbers: Vec::new(),
        fixed: Vec::new(),
        kept: kept.clone(),
        is_independent: false,
        is_narrow: false,
    };
    let first = Candidates::of(kernel, kept, target).variants().take(2).last();
    let lanes = specialise(kernel, &unmapped, target, Search::Best(1)).pop().map(Variant::Tuned);
    let variants = &Vec::from_iter(lanes.or(first));
    let tuned = pipeline::lower(kernel, &Request::new(variants, kept, target)).expect("it suits");
    let tuned = &tuned[0].program;
    format!(
        "// As written\n{}\n// Normalised\n{}\n// Tuned\n{tuned}",
        kernel.written, kernel.program
    )
}

/// The IR of the most promising specialised variant on a GPU that lacks nothing, for a launch over `size`
/// whose arrays each have `len` elements and whose scalars, and outer `let`s, are `values`.
pub fn specialised_ir(kernel: &Kernel, size: [usize; 3], len: usize, values: &[u64]) -> String {
    let (target, mut numbers) = (Target::FULL_GPU, Vec::new());
    kernel.note_numbers(size.map(|end| 0..end), size, &|_| len, values, &mut numbers);
    let facts = Facts {
        fixed: vec![true; numbers.len()],
        numbers,
        kept: Vec::new(),
        is_independent: true,
        is_narrow: true,
    };
    let schedule = specialise(kernel, &facts, target, Search::Best(1))[0];
    let variants = &[Variant::Tuned(schedule)];
    let request = Request { facts: Some(&facts), ..Request::new(variants, &[], target) };
    let lowered = pipeline::lower(kernel, &request).expect("the model's schedules suit");
    format!("// Specialised{schedule}\n{}", lowered[0].program)
}

/// Leaves the request's text in the folders that the variables name: as CUDA would build it for two cards, as a
/// GPU of another maker would, and as this device does.
pub fn keep_texts(kernel: &Kernel, request: &Request) {
    let like = |target: Target| Target {
        most_threads: request.target.most_threads,
        local_bytes: request.target.local_bytes.min(target.local_bytes),
        ..target
    };
    for (variable, ending, target) in [
        ("GPU_TEST_CUDA_TEXT", "cu", Some(like(Target::FULL_CUDA))),
        ("GPU_TEST_CUDA_TEXT", "cu", Some(like(Target::HOPPER))),
        ("GPU_TEST_OPENCL_TEXT", "cl", Some(like(Target::FULL_GPU))),
        ("GPU_TEST_OWN_TEXT", "cl", None),
    ] {
        let Some(folder) = std::env::var_os(variable) else { continue };
        let own = target.filter(|_| request.facts.is_none());
        let own = own.map(|it| unspecialised(kernel, request.kept, it));
        let variants = own.as_deref().unwrap_or(request.variants);
        let request = Request { variants, target: target.unwrap_or(request.target), ..*request };
        let text = text(kernel, &request);
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&text);
        keep(folder.as_ref(), &format!("{hash:016x}.{ending}"), &text);
    }
}

/// At a test's first launch of a kernel, on any device, leaves in the folder `GPU_TEST_ALL_TEXTS`
/// the programs that three kinds of driver would be given for such launches.
pub fn keep_all_texts(kernel: &Kernel, question: &Question) {
    const CPU: Target = Target { is_gpu: false, keeps_endless_loops: true, ..Target::FULL_GPU };
    static FOLDER: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| std::env::var_os("GPU_TEST_ALL_TEXTS").map(PathBuf::from));
    thread_local!(static SEEN: RefCell<Vec<*const Kernel>> = const { RefCell::new(Vec::new()) });

    let (Some(folder), thread) = (&*FOLDER, std::thread::current()) else { return };
    // The harness names a test's thread after it. Other threads launch in any order.
    let Some(test) = thread.name().filter(|it| it.contains("::")) else { return };
    let (is_seen, number) = SEEN.with_borrow(|it| (it.contains(&&raw const *kernel), it.len()));
    if is_seen {
        return;
    }
    SEEN.with_borrow_mut(|it| it.push(kernel));
    let proof = Proof::new(kernel, question);
    let facts = Facts::of(kernel, question, &proof);
    let mut derived = Vec::new();
    if kernel.needs_guards(&proof) {
        let items = question.size.iter().product();
        let guarded = kernel.guarded(&kernel.guards(&proof, items, &|id| question.lens[id]));
        derived.extend(guarded.companions.into_iter().map(|it| it.kernel).chain([guarded.kernel]));
    }
    if let Some(moved) = kernel.with_setup_on_device().filter(|_| !kernel.setup_reads.is_empty()) {
        derived.extend(moved.prologue.into_iter().map(|it| it.0).chain([moved.nest]));
    }
    for (ending, target) in [("cpu.cl", CPU), ("cl", Target::FULL_GPU), ("cu", Target::FULL_CUDA)] {
        let program = |kernel: &Kernel, variants: &[Variant], kept: &[_], facts| {
            text(kernel, &Request { facts, ..Request::new(variants, kept, target) })
        };
        let mut texts = String::new();
        for kernel in [kernel].into_iter().chain(&derived) {
            let kept = &kernel.data_sites;
            texts += &program(kernel, &unspecialised(kernel, kept, target), kept, None);
        }
        if can_specialise(kernel, target) {
            for schedule in
                specialise(kernel, &facts, target, Search::Best(target.profile.launches.shortlist))
            {
                texts += &program(kernel, &[Variant::Tuned(schedule)], &facts.kept, Some(&facts));
            }
        }
        keep(folder, &format!("{}.{number}.{ending}", test.replace("::", ".")), &texts);
    }
}

fn text(kernel: &Kernel, request: &Request) -> String {
    link(kernel, request)
        .map_or_else(|refusal| format!("#error {refusal}\n"), |it| it.code.to_string())
}

fn keep(folder: &Path, name: &str, text: &str) {
    std::fs::write(folder.join(name), text).expect("the folder can be written");
}
