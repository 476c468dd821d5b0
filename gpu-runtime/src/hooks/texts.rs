//! Hooks that show what the compiler makes of a kernel.

use gpu_compiler::emit::{Request, link};
use gpu_compiler::schedule::{Candidates, Facts, Search, Variant, specialise};
use gpu_compiler::{Kernel, Target};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The kernel's IR: as written, as proofs see it, and in its most promising form for a GPU that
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
    let first = Candidates::of(kernel, kept, target).forms().take(2).last();
    let lanes = specialise(kernel, &unmapped, target, Search::Best(1)).pop().map(Variant::Tuned);
    let forms = &Vec::from_iter(lanes.or(first));
    let request = Request {
        variants: forms,
        kept,
        facts: None,
        target,
        only_group: None,
        has_comments: false,
    };
    let tuned = kernel.lowered(&request).pop().unwrap_or_default();
    format!(
        "// As written\n{}\n// Normalised\n{}\n// Tuned\n{tuned}",
        kernel.written, kernel.program
    )
}

/// The IR of the most promising specialised form on a GPU that lacks nothing, for a launch over `size`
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
    let forms = &[Variant::Tuned(schedule)];
    let request = Request {
        variants: forms,
        kept: &[],
        facts: Some(&facts),
        target,
        only_group: None,
        has_comments: false,
    };
    format!("// Specialised{schedule}\n{}", kernel.lowered(&request)[0])
}

/// Leaves the request's text in the folders that the variables name: as CUDA would build it, as a
/// GPU of another maker would, and as this device does.
pub(crate) fn keep_texts(kernel: &Kernel, request: &Request) {
    let like = |target: Target| Target {
        most_threads: request.target.most_threads,
        local_bytes: request.target.local_bytes.min(target.local_bytes),
        ..target
    };
    for (variable, ending, target) in [
        ("GPU_TEST_CUDA_TEXT", "cu", Some(like(Target::FULL_CUDA))),
        ("GPU_TEST_OPENCL_TEXT", "cl", Some(like(Target::FULL_GPU))),
        ("GPU_TEST_OWN_TEXT", "cl", None),
    ] {
        let Some(folder) = std::env::var_os(variable) else { continue };
        let unspecialised = target.filter(|_| request.facts.is_none());
        let unspecialised = unspecialised.map(|it| kernel.unspecialised_forms(request.kept, it));
        let forms = unspecialised.as_deref().unwrap_or(request.variants);
        let request =
            Request { variants: forms, target: target.unwrap_or(request.target), ..*request };
        let text = link(kernel, &request).expect("the forms suit the target").text;
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&text);
        std::fs::write(std::path::Path::new(&folder).join(format!("{hash:016x}.{ending}")), text)
            .expect("the folder can be written");
    }
}
