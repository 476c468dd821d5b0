//! `half::f16` and `half::bf16` give that crate's bits.

macro_rules! half {
    ($half:ident) => {
        mod $half {
            use crate::random::Random;
            use crate::{RunOn, devices, everywhere};
            use gpu_runtime::prelude::*;
            use half::$half as Half;

            /// Every value, or on a slow device some of them.
            fn values() -> Vec<Half> {
                (0..=u16::MAX).step_by(devices::thinning().pow(2)).map(Half::from_bits).collect()
            }

            #[device]
            fn converted(x: Half, nudge: u32) -> (u32, u16, bool, bool) {
                let wide = x.to_f32().to_bits();
                let near = Half::from_f32(f32::from_bits(wide.wrapping_add(nudge)));
                (
                    wide,
                    Half::from_bits(near.to_bits()).to_bits(),
                    x.is_nan(),
                    x.is_finite() != x.is_infinite(),
                )
            }

            #[test]
            fn conversions_of_every_value_and_of_its_neighbours() {
                everywhere(|device| {
                    let all = values();
                    for nudge in [0, 0xfff, 0x1000, 0x1001, 0x8000, 0x8001, 0x40_0000, u32::MAX] {
                        let mut out = vec![Default::default(); all.len()];
                        gpu!(|i| out[i] = converted(all[i], nudge))
                            .over(all.len())
                            .run_on(device)?;
                        for (x, found) in all.iter().zip(out) {
                            assert_eq!(
                                found,
                                converted(*x, nudge),
                                "{:#x} + {nudge:#x}",
                                x.to_bits()
                            );
                        }
                    }
                    Ok(())
                });
            }

            #[device]
            fn computed(a: Half, b: &Half, scale: Half) -> ([Half; 8], [bool; 5]) {
                let mut c = a;
                c *= scale;
                c -= Half::ONE;
                (
                    [a + b, a - *b, a * *b, a / *b, a % *b, -c, a.max(*b), a.min(*b)],
                    [a == *b, a != a, a < *b, a >= *b, a > Half::ZERO],
                )
            }

            #[kernel]
            fn compute(scale: Half, a: &[Half], b: &[Half], out: &mut [([Half; 8], [bool; 5])]) {
                #[parallel]
                for i in 0..out.len() {
                    out[i] = computed(a[i], &b[i], scale);
                }
            }

            #[test]
            fn operators() {
                let (scale, shown) = (Half::from_f32(0.3), |it: &([Half; 8], [bool; 5])| {
                    (it.0.map(|it| (!it.is_nan()).then(|| it.to_bits())), it.1)
                });
                everywhere(|device| {
                    let (a, mut random) = (values(), Random(16));
                    let b: Vec<Half> = a.iter().map(|_| a[random.below(a.len())]).collect();
                    let mut out = vec![Default::default(); a.len()];
                    compute(scale, &a, &Buffer::from_slice(device, &b)?, &mut out)
                        .run_on(device)?;
                    for ((a, b), found) in a.iter().zip(&b).zip(&out) {
                        let right = computed(*a, b, scale);
                        // A result that is rounded up to the least normal number was denormal before.
                        let is_tiny =
                            |it: &Half| *it != Half::ZERO && it.to_f32().abs() <= f32::MIN_POSITIVE;
                        let has_denormal = right.0.iter().chain([a, b]).any(is_tiny);
                        if device.limits().keeps_denormals || !has_denormal {
                            assert_eq!(shown(found), shown(&right), "{a} and {b}");
                        }
                    }
                    Ok(())
                });
            }
        }
    };
}

#[test]
fn the_types_are_called_by_their_own_names() {
    use gpu_runtime::prelude::*;
    use half::{bf16, f16};
    crate::everywhere(|device| {
        let mut out = [f16::ZERO];
        let launch = gpu!(|i| out[i] = f16::from_f32(bf16::from_bits(0x4040).to_f32()) + f16::ONE);
        crate::RunOn::run_on(launch.over(1), device)?;
        assert_eq!(out, [f16::from_f32(4.0)]);
        Ok(())
    });
}

half!(f16);
half!(bf16);

mod table {
    use crate::tables::test_rows;
    use gpu_runtime::prelude::*;
    use half::{bf16, f16};

    gpu_runtime::__half_table!(test_rows);
}
