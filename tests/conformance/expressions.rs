//! Casts, literals, names and the order of evaluation: where a naive translation to C goes wrong.

use crate::{RunOn, everywhere, same_as_rust};
use gpu_runtime::prelude::*;

#[test]
fn cases_that_broke_other_projects() {
    #[kernel]
    fn cases(ints: &[i32], bytes: &[u8], floats: &[f32], out: &mut [i64]) {
        out[0] = ints[0] as i64 * 3;
        out[1] = bytes[0] as i32 as i64;
        out[2] = ints[1] as i8 as u8 as i32 as i64;
        out[3] = ints[2] as i16 as i32 as i64;
        out[4] = (bytes[0].wrapping_add(100) / 2) as i64;
        out[5] = (ints[3].wrapping_mul(ints[3]) >> 16) as i64;
        for k in 0..3 {
            out[6 + k] = floats[k] as u8 as i64;
        }
        out[9] = floats[3].round() as i64;
        out[10] = f32::NEG_INFINITY.max(floats[4]).max(floats[5]) as i64;
        let (mut x, mut y) = (ints[4], ints[5]);
        (x, y) = (y, x);
        (out[11], out[12]) = (x as i64, y as i64);
        out[13] = (y + {
            y = 10;
            y
        }) as i64;
        for _ in bytes[1]..=bytes[2] {
            out[14] += 1;
        }
        let (mut n, mut z) = (0, ints[6]);
        while n < 10 && z > 3 {
            z /= 2;
            n += 1;
        }
        out[15] = n;
    }
    everywhere(|device| {
        let (ints, mut out) = ([2_000_000_000, -56, -300, 50_000, 1, 2, 40], [0; 16]);
        cases(&ints, &[200, 0, 255], &[-1.5, 300.0, f32::NAN, 2.5, -5.0, -2.0], &mut out)
            .over(1)
            .run_on(device)?;
        assert_eq!(
            out,
            [6_000_000_000, 200, 200, -300, 22, -27390, 0, 255, 0, 3, -2, 2, 1, 11, 256, 4]
        );
        Ok(())
    });
}

#[test]
fn names_that_opencl_reserves() {
    #[kernel]
    fn dot(kernel: i32, local: &[i32], global: &mut [i32]) {
        let (half, float4, min, r#type, größe, item, fault) = (1, 2, 3, 4, 5, 6, 7);
        let (launch, lane, len_v_local, t0) = (8, 9, 10, 11i32);
        global[0] = kernel + local[0] + half + float4 + min + r#type + größe + item + fault;
        global[0] += launch + lane + len_v_local + t0.min(min);
    }
    everywhere(|device| {
        let mut out = [0];
        dot(100, &[200], &mut out).over(1).run_on(device)?;
        assert_eq!(out, [358]);
        Ok(())
    });
}

#[test]
fn kernels_of_one_name_stay_apart() {
    mod a {
        #[gpu_runtime::kernel]
        pub fn k(v: &mut [i32]) {
            v[0] += 1;
        }
    }
    mod b {
        #[gpu_runtime::kernel(crate = ::gpu_runtime)]
        pub fn k(v: &mut [i32]) {
            v[0] *= 2;
        }
    }
    everywhere(|device| {
        let (mut one, mut two) = ([5], [5]);
        a::k(&mut one).over(1).run_on(device)?;
        b::k(&mut two).over(1).run_on(device)?;
        assert_eq!((one, two), ([6], [10]));
        Ok(())
    });
}

#[test]
fn macro_rules_keeps_its_variables_apart_from_its_callers() {
    macro_rules! adder {
        ($name:ident, $x:ident, $value:expr) => {
            #[kernel]
            fn $name($x: i32, out: &mut [i32]) {
                let x = 1000;
                out[0] = x + $value * 2;
            }
        };
    }
    adder!(add, x, x + 1);
    macro_rules! filler {
        ($out:ident, $value:expr) => {
            gpu!(|i| $out[i] = $value + i)
        };
    }
    everywhere(|device| {
        let (mut out, mut filled, i) = ([0], [0; 2], 50usize);
        add(5, &mut out).over(1).run_on(device)?;
        filler!(filled, i).over(2).run_on(device)?;
        assert_eq!((out, filled), ([1012], [50, 51]));
        Ok(())
    });
}

same_as_rust!(literals_get_rustc_s_types, [0u8, 1, 31], |x: u8| -> u64 {
    let late = 1;
    let shifted: u64 = late << (x + 31);
    let small = -128;
    let narrow: i8 = small;
    let casts = 4_000_000_000 as u32 as u64
        + (!0 as u8) as u64
        + ({ 300 } as u16) as u64
        + 16777217.0 as f32 as u64;
    shifted
        ^ casts
        ^ narrow as u64
        ^ i64::MIN as u64
        ^ i32::MIN.max(x as i32) as u64
        ^ b'a' as u64
        ^ (7f32 / 2.) as u64
});

same_as_rust!(narrow_integers_are_not_promoted, [0u16, 1, 255, 65535], |x: u16| -> u32 {
    let byte = x as u8;
    let parts =
        [!byte == 255, byte & 1 == 0, !(byte > 0), (byte as i8).wrapping_add(1) > byte as i8];
    let flags =
        parts[0] as u32 | (parts[1] as u32) << 1 | (parts[2] as u32) << 2 | (parts[3] as u32) << 3;
    (x.wrapping_mul(x) as u32) << 16
        | (byte.wrapping_shl(8).wrapping_add(255) / 2) as u32 * 16
        | flags
});

same_as_rust!(effects_happen_in_rust_s_order, 0..6, |x: i32| -> i32 {
    let x = x ^ 1;
    let (mut y, mut log, mut at) = (x, [0; 4], 0);
    y += {
        y = 100;
        1
    };
    log[{
        at += 1;
        at
    }] = {
        at += 1;
        at as i32
    };
    let skipped = x > 2 && {
        y += 1000;
        x > 3
    } || {
        y *= 2;
        false
    };
    let pair = (
        y,
        {
            y += 7;
            y
        },
        y,
    );
    [log[0], log[1]] = [log[2], y];
    pair.0 + 3 * pair.1 + 5 * pair.2 + log[0] * 7 + log[1] + skipped as i32
});

same_as_rust!(tuples_and_arrays_are_values, 0..4, |x: usize| -> usize {
    let mut first = ([x, 2, 3], (true, 1.5f32, [9u8; 2]));
    let second = first;
    first.0[x % 3] += 10;
    first.1.2[1] = 1;
    first.1.0 ^= x > 1;
    let ([a, b, _], (flag, _, bytes)) = first;
    let order = (second.0 < first.0) as usize
        + 2 * (first == second) as usize
        + 4 * ((x, 1) >= (2, 2)) as usize;
    a + b
        + second.0[x % 3]
        + bytes[1] as usize
        + flag as usize
        + 100 * order
        + [0u8; 0].len()
        + [5, 6][x / 2]
});

mod constants {
    pub type Real = f32;
    pub const SCALE: Real = 0.1;
    pub const TABLE: [i16; 4] = [-3, 0, 7, i16::MIN];
    pub const PAIR: (u8, [f32; 2]) = (2, [f32::INFINITY, -0.0]);
    pub static SQUARES: [u32; 4] = [0, 1, 4, 9];
}

same_as_rust!(constants_and_aliases_come_from_anywhere, 0..4, |x: usize| -> f32 {
    use constants::{PAIR, Real};
    const LOCAL: usize = 2 + 1;
    let own = [constants::SCALE; LOCAL];
    let sum = constants::TABLE[x] as Real + constants::SQUARES[x] as Real + f32::from(PAIR.0);
    sum * own[x % LOCAL] + std::f32::consts::PI + 1.0 / PAIR.1[x % 2].max(1.0)
});

same_as_rust!(long_expressions_stay_within_the_c_compiler_s_limits, [3u32], |x: u32| -> u32 {
    ((((((((((((((((((((((((((((((x + 1) ^ 2) + 3) ^ 4) + 5) ^ 6) + 7) ^ 8)
        + 9)
        ^ 10)
        + 11)
        ^ 12)
        + 13)
        ^ 14)
        + 15)
        ^ 16)
        + 17)
        ^ 18)
        + 19)
        ^ 20)
        + 21)
        ^ 22)
        + 23)
        ^ 24)
        + 25)
        ^ 26)
        + 27)
        ^ 28)
        + 29)
        ^ 30)
});

#[rustfmt::skip]
same_as_rust!(patterns_that_end_in_dots_and_empty_statements, [1, 7], |x: i32| -> i32 {
    let (first, ..) = (x, 2.0, true);;
    let [_, second, ..] = [0, 2 * x, 5, 6];
    match (x, x, x) {
        (1, ..) => first,
        (..) => second,
    }
});
