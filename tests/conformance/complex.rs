//! `num-complex` in kernels gives that crate's bits.

use crate::tables::test_rows;
use crate::{RunOn, everywhere, same_as_rust};
use gpu_runtime::prelude::*;
use num_complex::{Complex, Complex32, Complex64};

gpu_runtime::__complex_table!(test_rows);

same_as_rust!(literals_constants_and_references, [0.3, -1.5], |x: f32| -> (
    Complex32,
    Complex<f32>,
    bool
) {
    let mut z = Complex { re: x, im: 2.0 } * Complex::new(0.5, x) + Complex32::I;
    let lent = &Complex::<f32>::new(x, x);
    z.im -= lent.norm_sqr();
    z *= lent;
    let Complex { re, im } = 2.0 * z.conj() - lent * lent;
    (z.powi(-3), Complex { re: im, im: re }, z == Complex::default())
});

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Orbit {
    steps: u32,
    end: Complex64,
}

#[device]
fn orbit(start: Complex64, c: Complex64) -> Orbit {
    let mut it = Orbit { steps: 0, end: start };
    while it.steps < 50 && it.end.norm_sqr() <= 4.0 {
        it = Orbit { steps: it.steps + 1, end: it.end * it.end + c };
    }
    it
}

#[test]
fn a_julia_set_has_the_hosts_bits() {
    let c = Complex::new(-0.8, 0.156);
    let starts = Vec::from_iter((0..200).map(|i| Complex::new(f64::from(i) / 100.0 - 1.0, 0.1)));
    everywhere(|device| {
        let mut orbits = [Orbit { steps: 0, end: Complex::ZERO }; 200];
        gpu!(|i| orbits[i] = orbit(starts[i], c)).over(200).run_on(device)?;
        assert_eq!(orbits[..], Vec::from_iter(starts.iter().map(|it| orbit(*it, c))));
        Ok(())
    });
}
