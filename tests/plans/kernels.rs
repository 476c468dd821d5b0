//! The kernels that random plans are made of. Each has the same body in plain Rust.

use gpu_runtime::prelude::*;
use gpu_runtime::{Array, ArrayMut};
use half::f16;

/// Every array is a picture of this size.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub w: usize,
    pub h: usize,
}

/// The values that every kernel takes, and that change between executions.
#[derive(Clone, Copy, Debug)]
pub struct Scalars {
    pub k: usize,
    pub s: f32,
}

#[device]
fn around(at: usize, by: usize, len: usize) -> usize {
    (at + by).saturating_sub(1).min(len - 1)
}

#[device]
fn halve(row: &mut [f32], by: f32) {
    for it in row.iter_mut() {
        *it = *it * 0.5 - by;
    }
}

/// Declares kernels over ids `x` and `y` that read `a` and `b` and write `out`, each with its range.
macro_rules! kernels {
    (|$x:ident, $y:ident, $w:ident, $h:ident, $n:ident, $k:ident, $s:ident, $a:ident, $b:ident, $out:ident|
        $($name:ident over $range:expr => $body:block)*
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[allow(non_camel_case_types)]
        pub enum Kernel { $($name),* }

        $(
            #[kernel]
            #[allow(unused, clippy::too_many_arguments)]
            fn $name($w: usize, $h: usize, $k: usize, $s: f32, $a: &[f32], $b: &[f32], $out: &mut [f32]) {
                let ($x, $y, $n) = (global_id(0), global_id(1), $out.len());
                $body
            }
        )*

        #[allow(unused)]
        impl Kernel {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn range(self, Shape { w: $w, h: $h }: Shape) -> [usize; 2] {
                let $n = $w * $h;
                match self { $(Self::$name => $range),* }
            }

            pub fn launch<'a>(
                self,
                shape: Shape,
                Scalars { k, s }: Scalars,
                (a, b): (&'a impl Array<f32>, &'a impl Array<f32>),
                out: &'a mut impl ArrayMut<f32>,
            ) -> Launch<'a> {
                match self { $(Self::$name => $name(shape.w, shape.h, k, s, a, b, out)),* }.over(self.range(shape))
            }

            /// Runs one work-item.
            pub fn plainly(
                self,
                [$x, $y]: [usize; 2],
                Shape { w: $w, h: $h }: Shape,
                Scalars { k: $k, s: $s }: Scalars,
                ($a, $b): (&[f32], &[f32]),
                $out: &mut [f32],
            ) {
                let $n = $out.len();
                match self { $(Self::$name => $body),* }
            }
        }
    };
}

// The first seven are elementwise, and the last three may fault.
kernels! {
    |x, y, w, h, n, k, s, a, b, out|
    affine over [n, 1] => { out[x] = a[x] * s + 0.25; }
    product over [n, 1] => { out[x] = a[x] * b[x] - k as f32; }
    constant over [n, 1] => { out[x] = 0.3; }
    exponential over [n, 1] => { out[x] = (a[x] * 0.125).exp().powf(b[x].abs().min(2.0)); }
    in_place over [n, 1] => { out[x] = out[x] * 0.5 + a[x]; }
    twice_in_place over [n, 1] => {
        out[x] += s;
        out[x] *= out[x].min(a[x]).max(-1.0);
    }
    sometimes over [n, 1] => {
        if a[x] < 0.0 {
            return;
        }
        out[x] = s;
    }
    backwards over [n, 1] => { out[n - 1 - x] += a[n - 1 - x] * s; }
    reversed over [n, 1] => { out[x] = a[n - 1 - x]; }
    shifted over [n - 3, 1] => { out[x] = a[x + k] - b[x]; }
    moved over [n - 3, 1] => { out[x + k] += a[x + k]; }
    first_half over [n / 2, 1] => { out[x] = a[x] + 1.0; }
    pairs over [n / 2, 1] => {
        out[2 * x] = a[2 * x] + a[2 * x + 1];
        out[2 * x + 1] = a[2 * x] - a[2 * x + 1];
    }
    divided over [n, 1] => { out[x] = a[x] + b[x / w] * b[x % w]; }
    biased over [w, h] => { out[y * w + x] = a[y * w + x] + b[x]; }
    other_rows over [h, w] => { out[y * h + x] -= a[y * h + x] * y as f32; }
    transposed over [w, h] => { out[x * h + y] = a[y * w + x]; }
    mirrored over [w, h] => { out[y * w + x] = a[y * w + w - 1 - x] * s; }
    shuffled over [w / 2, h] => {
        out[y * w + 2 * x] = a[y * w + x] + a[y * w + x + w / 2];
        out[y * w + 2 * x + 1] = a[y * w + x] - a[y * w + x + w / 2];
    }
    cross over [w, h] => {
        let across = a[y * w + around(x, 0, w)] + a[y * w + around(x, 2, w)];
        out[y * w + x] = 0.25 * (across + a[around(y, 0, h) * w + x] + a[around(y, 2, h) * w + x]);
    }
    smoothed over [w, h] => {
        out[y * w + x] = (0..3).map(|it| 0.25 * a[around(y, it, h) * w + x]).sum();
    }
    slope over [n, 1] => { out[x] = if x > 0 && a[x - 1] > 0.0 { a[x] - a[x - 1] } else { s }; }
    interior over [w - 2, h - 2] => {
        let at = (y + 1) * w + x + 1;
        out[at] += a[at] - 0.5 * b[at - w];
    }
    wrapped over [w, h] => {
        out[y * w + x] = a[(y + h - 1) % h * w + (x + 1) % w] - 0.5 * b[y * w + (x + w - 2) % w];
    }
    window over [n, 1] => {
        let (column, row, mut sum) = (x % w, x / w, 0.0);
        for down in -1..=1 {
            let row = (row as i32 + down).clamp(0, h as i32 - 1) as usize;
            for column in column.saturating_sub(1)..(column + 2).min(w) {
                sum += 0.1 * a[row * w + column];
            }
        }
        out[x] = sum + column as f32 * 0.01;
    }
    inner_cross over [w - 2, h - 2] => {
        let at = (y + 1) * w + x + 1;
        out[at] = 0.25 * (a[at - 1] + a[at + 1] + a[at - w] + a[at + w]);
    }
    fixed_edges over [w, h] => {
        let at = y * w + x;
        let above = if y == 0 { y } else { y - 1 };
        if x > 0 && x < w - 1 {
            out[at] = a[at - 1] - a[at + 1] + 0.5 * a[above * w + x];
        }
    }
    row_sums over [h, 1] => { out[x] = a[x * w..][..w].iter().sum(); }
    by_row over [n, 1] => { out[x] = b[x] - 0.125 * a[x / w]; }
    rows_in_place over [h, 1] => { halve(&mut out[x * w..][..w], a[x * w]); }
    matrix over [w, h] => {
        out[y * w + x] = 0.0;
        for j in 0..w.min(h) {
            out[y * w + x] += 0.25 * a[y * w + j] * b[j * w + x];
        }
    }
    halvings over [n, 1] => {
        let mut left = a[x].abs().min(1e3);
        while left > 1.0 {
            left *= 0.5;
        }
        out[x] = left;
    }
    gathered over [n, 1] => { out[x] = a[b[x].abs() as usize * k + x / 2]; }
    checked over [n, 1] => { assert!(a[x].abs() < 3.0 + s); }
    checked_rows over [w, h] => {
        out[y * w + x] = (100 / (3 - a[y * w + x].abs().min(3.0) as u32)) as f32 * 0.01;
    }
}

/// Those that read only near their own elements.
pub const STENCILS: &[Kernel] = {
    use Kernel::*;
    &[cross, smoothed, slope, interior, wrapped, window, inner_cross, fixed_edges, affine, in_place]
};

/// Those that fold rows, or go with such folds.
pub const FOLDS: &[Kernel] = {
    use Kernel::*;
    &[row_sums, row_sums, by_row, by_row, rows_in_place, mirrored, biased, in_place]
};

#[device]
#[derive(Clone, Copy, Default)]
pub struct Packed {
    pub half: f16,
    pub byte: u8,
    pub is_negative: bool,
    pub parts: [f32; 2],
}

#[device]
pub fn packed(x: f32) -> Packed {
    Packed { half: f16::from_f32(x), byte: (x * 9.0) as u8, is_negative: x < 0.0, parts: [x, -x] }
}

#[device]
pub fn unpacked(it: Packed) -> f32 {
    it.half.to_f32() + it.byte as f32 * 0.125 + 0.5 * it.parts[usize::from(it.is_negative)]
}

#[kernel]
pub fn pack(a: &[f32], narrow: &mut [f16], all: &mut [Packed]) {
    #[parallel]
    for ((a, narrow), all) in a.iter().zip(narrow).zip(all) {
        (*narrow, *all) = (f16::from_f32(a * 1.001), packed(*a));
    }
}

#[kernel]
pub fn change_a_field(all: &mut [Packed]) {
    #[parallel]
    for it in all.iter_mut() {
        it.byte /= 3;
    }
}

#[kernel]
pub fn unpack(narrow: &[f16], all: &[Packed], out: &mut [f32]) {
    #[parallel]
    for i in 0..out.len() {
        out[i] = narrow[i].to_f32() - unpacked(all[i]);
    }
}

#[kernel]
pub fn sum(a: &[f32], #[reduce(add)] total: &mut f32) {
    #[parallel]
    for a in a.iter() {
        *total += a * 0.01;
    }
}

#[kernel]
pub fn greatest(a: &[f32], #[reduce(max)] total: &mut f32) {
    #[parallel]
    for a in a.iter() {
        *total = total.max(a.abs());
    }
}

/// Its setup reads an array, and `k` decides its range.
#[kernel]
pub fn less_total(k: usize, total: &[f32], out: &mut [f32]) {
    let by = total[0] * 0.25;
    #[parallel]
    for i in 0..out.len() - k {
        out[i] -= by;
    }
}
