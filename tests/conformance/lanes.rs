//! Nests that the host's interleaved bodies rewrite give Rust's bits, at sizes around the lanes.

use crate::schedules::numbers;
use crate::{RunOn, same_as_rust};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, with_variant};

/// Widths, heights and iterations of the inner loop. The last is cut into many chunks.
const SIZES: [[usize; 3]; 9] = [
    [1, 1, 3],
    [7, 9, 2],
    [8, 4, 0],
    [16, 4, 5],
    [31, 3, 17],
    [32, 5, 1],
    [67, 13, 19],
    [130, 2, 4],
    [301, 71, 33],
];

/// Declares a test of a nest, and of the lanes that its largest launch gets in a release build.
macro_rules! nest {
    ($test:ident, $lanes:literal, |$x:ident, $y:ident, $w:ident, $h:ident, $n:ident, $a:ident, $b:ident, $out:ident| $body:block) => {
        #[test]
        #[allow(unused_variables)]
        fn $test() {
            #[kernel]
            fn nest($w: usize, $h: usize, $n: usize, $a: &[f32], $b: &[f32], $out: &mut [f32]) {
                #[parallel]
                for $y in 0..$h {
                    #[parallel]
                    for $x in 0..$w $body
                }
            }
            for size @ [$w, $h, $n] in SIZES {
                let [$a, $b, start] = [1, 2, 3].map(|seed| numbers(($w + $h + $n).pow(2).max($w * $h * $n), seed));
                let ($a, $b, $out) = (&$a[..], &$b[..], &mut start.clone()[..]);
                for $y in 0..$h {
                    for $x in 0..$w $body
                }
                for variant in Force::UNMAPPED {
                    let mut found = start.clone();
                    let launch = with_variant(nest($w, $h, $n, $a, $b, &mut found), variant);
                    let report = launch.run_on(&Device::threads()).unwrap();
                    assert!(found == *$out, "{size:?}, {variant:?}: {report}");
                    if size == SIZES[8] && variant == Force::ExactChecks && cfg!(not(debug_assertions)) {
                        assert_eq!(lanes_of(&report), $lanes, "{report}");
                    }
                }
            }
        }
    };
}

fn lanes_of(report: &Report) -> String {
    report.variant().unwrap().to_string().replace(" work-items interleaved", "")
}

nest!(a_contraction_into_its_output, "fast, 16 x 4", |x, y, w, h, n, a, b, out| {
    out[y * w + x] *= 0.5;
    for k in 0..n {
        out[y * w + x] += a[y * n + k] * b[k * w + x];
    }
});

nest!(
    sums_that_go_through_library_calls_and_then_on,
    "fast, 16 x 4",
    |x, y, w, h, n, a, b, out| {
        let mut outer = 1.0;
        for round in 0..2 {
            let mut sum = 0.0f32;
            for k in 0..n {
                sum += a[y * n + k] * b[k * w + x];
                outer += b[k * w + x];
            }
            sum = (sum + round as f32).tanh();
            outer = outer.sin() + sum;
        }
        out[y * w + x] = outer.exp();
    }
);

nest!(
    an_element_is_left_alone_by_a_loop_with_no_iterations,
    "fast, 16 x 4",
    |x, y, w, h, n, a, b, out| {
        for k in 0..n {
            let at = y * w + x + (1 - n.min(1)) * (usize::MAX / 8);
            out[at] = out[at].min(a[y * n + k] + b[x * n + k]);
        }
    }
);

nest!(an_element_under_branches_and_two_loops, "fast, 16 x 4", |x, y, w, h, n, a, b, out| {
    out[y * w + x] = 0.0;
    for _ in 0..2 {
        for k in (0..n).rev() {
            if a[y * n + k] > b[k * w + x] {
                out[y * w + x] += b[k * w + x];
            }
        }
    }
});

nest!(a_loop_that_reads_another_of_its_elements, "fast, 32 x 1", |x, y, w, h, n, a, b, out| {
    let at = 2 * (y * w + x);
    for k in 0..n {
        out[at] += out[at + 1] * a[k];
        out[at + 1] -= b[k];
    }
});

nest!(rounds_that_depend_on_the_row, "fast, 32 x 1", |x, y, w, h, n, a, b, out| {
    let mut sum = 0.0;
    for k in 0..=y {
        sum += a[y * h + k] * b[k * w + x];
    }
    out[y * w + x] = sum;
});

nest!(rows_that_are_far_apart, "fast, 8 x 1", |x, y, w, h, n, a, b, out| {
    let (row, mut sum) = ((y * w + x) * n, 0.0);
    for k in 0..n {
        sum += a[row + k];
    }
    for k in 0..n {
        let scaled = a[row + k] * b[k];
        out[row + k] = scaled / sum;
    }
});

nest!(a_padded_window, "fast, 32 x 1", |x, y, w, h, n, a, b, out| {
    let mut sum = 0.0;
    for down in 0..3 {
        for right in 0..n {
            let (row, column) = (y + down, x + right);
            if row >= 1 && row <= h && column >= 2 && column < w + 2 && column != 40 {
                sum += a[(row - 1) * w + column - 2] * b[down * n + right];
            }
        }
    }
    out[y * w + x] = sum;
});

nest!(a_window_on_a_torus, "fast, 32 x 1", |x, y, w, h, n, a, b, out| {
    let mut sum = 0.0;
    for k in 0..n {
        let flat = y * w + x + k;
        sum += a[(y + k) % h * w + (x + k) % w] * b[flat / w + x.saturating_sub(k)];
    }
    out[y * w + x] = sum;
});

nest!(indices_that_wrap_in_narrow_types, "fast, 32 x 1", |x, y, w, h, n, a, b, out| {
    let mut sum = 0.0;
    for k in 0..n {
        let (unsigned, signed) = ((x + 7 * k) as u8, (3 * x + k) as i8);
        sum += a[(unsigned as usize).min(a.len() - 1)];
        if signed > 5 {
            sum -= b[(signed as usize).min(b.len() - 1)];
        }
    }
    out[y * w + x] = sum;
});

#[device]
fn clamped_sum(a: &[f32], width: i32, reach: i32, x: i32, y: i32) -> f32 {
    let mut sum = 0.0;
    for right in -reach..=reach {
        sum += a[(y * width + (x + right).clamp(0, width - 1)) as usize];
    }
    sum
}

nest!(a_clamped_window_in_a_helper, "fast, 32 x 1", |x, y, w, h, n, a, b, out| {
    let (width, reach, column, row) = (w as i32, n as i32 / 8, x as i32, y as i32);
    out[y * w + x] = clamped_sum(a, width, reach, column, row)
        - clamped_sum(b, width, reach, 2 * column, row)
        + clamped_sum(b, width, reach, 7, row);
});

#[device]
fn add_products(a: &[f32], b: &[f32], w: usize, n: usize, x: usize, y: usize, out: &mut [f32]) {
    for k in 0..n {
        out[y * w + x] += a[y * n + k] * b[k * w + x];
    }
}

nest!(a_contraction_in_a_helper, "fast, 16 x 4", |x, y, w, h, n, a, b, out| {
    add_products(a, b, w, n, x, y, out);
});

nest!(a_loop_with_its_own_exit, "fast, 32 x 1", |x, y, w, h, n, a, b, out| {
    let (mut value, mut rounds) = (a[y * w + x], 0);
    while rounds < n && value < 4.0 {
        if rounds % 3 == x % 3 {
            value = value * value + 0.4;
        } else {
            value /= 0.75 + value * value;
        }
        rounds += 1;
    }
    out[y * w + x] = value + rounds as f32;
});

#[device]
fn rounds_to_one(start: u32, limit: usize) -> usize {
    let mut value = start;
    for round in 0..limit {
        if value == 1 {
            return round;
        }
        value = if value & 1 == 0 { value / 2 } else { value.wrapping_mul(3) + 1 };
    }
    usize::MAX
}

nest!(an_early_return_in_a_helper, "fast, 32 x 1", |x, y, w, h, n, a, b, out| {
    out[y * w + x] = rounds_to_one((x + y) as u32, n) as f32;
});

nest!(a_mirrored_triangle, "fast, 16 x 4", |x, y, w, h, n, a, b, out| {
    if x >= y {
        let mut sum = 0.0;
        for k in 0..n {
            sum += a[k * h + y] * b[k * w + x];
        }
        out[y * (w + h) + x] = sum;
        out[x * (w + h) + y] = sum;
    }
});

nest!(a_transpose, "fast", |x, y, w, h, n, a, b, out| {
    out[y * w + x] += a[x * h + y];
});

nest!(items_that_read_what_none_writes, "fast", |x, y, w, h, n, a, b, out| {
    if x % 2 == 1 {
        out[y * w + x] += out[0];
    }
});

#[test]
fn a_float_total_has_the_same_bits_with_few_lanes_as_with_many() {
    #[kernel]
    fn total(a: &[f32], n: usize, #[reduce(add)] total: &mut f32) {
        #[parallel]
        for i in 0..a.len() / n {
            for k in 0..n {
                *total += a[i * n + k];
            }
        }
    }
    let a = numbers(20 * 10_003, 1);
    let [many, few] = [0, 1].map(Force::Interleaved).map(|variant| {
        let mut sum = 0.0;
        with_variant(total(&a, 20, &mut sum), variant).run_on(&Device::threads()).unwrap();
        sum
    });
    assert_eq!(many.to_bits(), few.to_bits());
}

#[test]
fn a_fault_in_a_block_names_its_row() {
    #[device]
    fn quotient(divisors: &[u32], rounds: usize, at: usize) -> u32 {
        let mut rest = 1000;
        for _ in 0..rounds {
            rest /= divisors[at];
        }
        rest
    }
    let (mut divisors, mut out) = (vec![2; 40 * 9], vec![0; 40 * 9]);
    divisors[6 * 40 + 21] = 0;
    for variant in Force::UNMAPPED {
        let launch =
            gpu!(|x, y| out[y * 40 + x] = quotient(&divisors, 2, y * 40 + x)).over([40, 9]);
        let error = with_variant(launch, variant).run_on(&Device::threads()).unwrap_err();
        assert_eq!(error.work_item(), Some([21, 6, 0]), "{error}");
    }
}

const AROUND_INDICES: [f64; 9] =
    [0.0, -0.0, -0.5, -3.0, 255.9, 2_147_483_647.5, 3e9, 1e30, f64::NAN];

same_as_rust!(an_f32_as_an_index, AROUND_INDICES.map(|x| x as f32), |x: f32| -> usize {
    x.trunc() as usize
});
same_as_rust!(an_f64_as_an_index, AROUND_INDICES, |x: f64| -> usize { x.trunc() as usize });
