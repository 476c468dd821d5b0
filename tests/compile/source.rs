//! Snapshots of generated programs, as IR and as C. `INSTA_UPDATE=always` records them anew.

use gpu_runtime::prelude::*;
use gpu_runtime::testing::{ir, kernel_of, specialised_ir};

/// The snapshots are of the debug profile, which also checks integer overflow.
fn snapshot<State>(name: &str, launch: &Launch<'_, State>) {
    if cfg!(debug_assertions) {
        insta::assert_snapshot!(format!("{name}_ir"), ir(kernel_of(launch)));
        insta::assert_snapshot!(format!("{name}_c"), launch.source());
    }
    assert_builds(&launch.source());
}

#[test]
fn a_loop_over_lanes() {
    #[device]
    fn column_sum(x: &[f32], width: usize, column: usize) -> f32 {
        let mut sum = 0.0;
        for row in 0..x.len() / width {
            sum += x[row * width + column];
        }
        sum
    }

    #[kernel]
    fn column_sums(x: &[f32], sums: &mut [f32]) {
        #[parallel]
        for i in 0..sums.len() {
            sums[i] = column_sum(x, sums.len(), i);
        }
    }
    snapshot("lanes", &column_sums(&[], &mut []));
}

#[test]
fn a_reduction() {
    #[kernel]
    fn count(x: &[u8], #[reduce(max)] top: &mut u8, #[reduce(add)] bins: &mut [u32]) {
        #[parallel]
        for i in 0..x.len() {
            *top = (*top).max(x[i]);
            bins[x[i] as usize] += 1;
        }
    }
    snapshot("reduction", &count(&[], &mut 0, &mut []));
}

#[test]
fn a_staged_product() {
    #[kernel]
    fn product(n: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
        let (j, i) = (global_id(0), global_id(1));
        for k in 0..n {
            c[i * n + j] += a[i * n + k] * b[k * n + j];
        }
    }
    let launch = product(0, &[], &[], &mut []);
    insta::assert_snapshot!(
        "staged_ir",
        specialised_ir(kernel_of(&launch), [256, 256, 1], 256 * 256, &[256])
    );
}

#[test]
fn a_folded_row() {
    #[kernel]
    fn row_sums(n: usize, x: &[f32], sums: &mut [f32]) {
        let (i, mut sum) = (global_id(0), 0.0);
        for j in 0..n {
            sum += x[i * n + j];
        }
        sums[i] = sum;
    }
    let launch = row_sums(0, &[], &mut []);
    insta::assert_snapshot!(
        "folded_ir",
        specialised_ir(kernel_of(&launch), [4096, 1, 1], 4096 * 512, &[512])
    );
}

#[test]
fn a_barrier() {
    #[kernel]
    fn reverse_groups(v: &mut [u32]) {
        let mine = v[global_id(0)];
        barrier();
        v[(group_id(0) + 1) * local_size(0) - 1 - local_id(0)] = mine;
    }
    snapshot("barrier", &reverse_groups(&mut []));
}

#[test]
fn an_atomic() {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    #[kernel]
    fn take_tickets(next: &[AtomicU32], tickets: &mut [u32]) {
        tickets[global_id(0)] = next[0].fetch_add(1, Relaxed);
    }
    snapshot("atomic", &take_tickets(&mut [], &mut []));
}

#[test]
fn a_tuple_and_a_table() {
    const STEPS: [u8; 3] = [1, 2, 4];

    #[device]
    fn split(value: i32) -> (i32, u8) {
        (value / 3, STEPS[value.rem_euclid(3) as usize])
    }

    let mut values = [0];
    let launch = gpu!(|i| while values[i] > 9 {
        let (rest, step) = split(values[i]);
        values[i] = rest ^ i32::from(step);
    });
    snapshot("closure", &launch);
}

/// A hole that is filled wrongly leaves no mark, only C that a driver refuses.
fn assert_builds(source: &str) {
    let device = Device::find("opencl").unwrap();
    if let Err(error) = gpu_runtime::raw::Program::build(&device, source, "") {
        panic!("{error}\n{source}");
    }
}

/// The words of a program that need a device with `f64`. In C, `0.1` is one and `0.1f` is not.
fn double_precision_words(source: &str) -> Vec<&str> {
    let is_literal = |word: &str| word.parse::<f64>().is_ok() && word.contains(['.', 'e']);
    let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)))
        .filter(|word| ["double", "cl_khr_fp64"].contains(word) || is_literal(word))
        .collect()
}

#[test]
fn only_a_kernel_with_f64_needs_double_precision() {
    let (mut singles, mut doubles) = ([0.0f32], [0.0f64]);
    let single = gpu!(|i| singles[i] = (singles[i] * 0.1).to_degrees().round()).source();
    let double = gpu!(|i| doubles[i] = (doubles[i] * 0.1).to_degrees().round()).source();
    assert_eq!(double_precision_words(&single), [""; 0]);
    let words = double_precision_words(&double);
    for word in ["cl_khr_fp64", "double", "0.1"] {
        assert!(words.contains(&word), "{word} is not among {words:?}");
    }
    assert_builds(&single);
    assert_builds(&double);
}

#[test]
fn only_a_loop_that_no_counter_ends_is_given_an_effect() {
    macro_rules! has_effect {
        (|$x:ident, $n:ident| $($body:tt)*) => {{
            #[kernel]
            #[allow(unused_mut, clippy::all)]
            fn looping(mut $n: u32, v: &mut [u32]) {
                let mut $x = v[0];
                $($body)*
                v[0] = $x ^ $n;
            }
            let launch = looping(0, &mut []);
            let marks = ["rs_counted_iteration(fault)", "rs_use_iterations(fault)"];
            let is_marked = launch.source().contains("rs_visible_iteration(fault)");
            assert_eq!(marks.map(|it| launch.cuda_source().contains(it)), [is_marked; 2]);
            is_marked.then(|| assert_builds(&launch.source())).is_some()
        }};
    }
    let endless = [
        has_effect!(|x, n| while x != 0 {
            x = x.wrapping_add(2)
        }),
        has_effect!(|x, n| while x != 0 {}),
        has_effect!(|x, n| while x <= n {
            x = x.wrapping_add(1)
        }),
        has_effect!(|x, n| while x < n {
            if n > 7 {
                x += 1
            }
        }),
        has_effect!(|x, n| while x < n {
            x += 1;
            x &= 7
        }),
        has_effect!(|x, n| while x != n {
            x += 1;
            n += 1
        }),
        has_effect!(|x, n| while x < n || n == 3 {
            x += 1
        }),
    ];
    let counted = [
        has_effect!(|x, n| while x < n {
            x += 1
        }),
        has_effect!(|x, n| while n % 3 != 0 && x > 0 {
            n /= 2;
            x -= 1
        }),
        has_effect!(|x, n| while n != x {
            x = x.wrapping_sub(1)
        }),
        has_effect!(|x, n| for k in 0..n {
            x ^= k
        }),
    ];
    assert_eq!((endless, counted), ([true; 7], [false; 4]));
}
