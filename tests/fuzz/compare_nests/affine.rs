//! The data of the nests whose indices are affine.

use super::{Expected, Shown, Tally, in_each_variant, panics_of};
use crate::random::Random;
use gpu_runtime::prelude::*;

pub struct Shape {
    pub seed: u64,
    pub size: [usize; 3],
    /// The lengths of the inputs, and of the array with a row for each item.
    pub needed: usize,
    pub rows: usize,
    /// Whether sums must be exact, since their order is free.
    pub is_unordered: bool,
    pub has_gather: bool,
}

#[derive(Clone)]
pub struct Inputs<T> {
    pub a: Vec<T>,
    pub b: Vec<T>,
    pub table: Vec<u32>,
}

type Launcher<T, R> = for<'a> fn(&'a Inputs<T>, &'a mut [R], &'a mut [R]) -> Launch<'a>;
type Plain<T, R> = fn([usize; 3], &Inputs<T>, &mut [R], &mut [R]);

pub fn check<T: Number, R: Number>(
    shape: Shape,
    launch: Launcher<T, R>,
    plain: Plain<T, R>,
    tally: &mut Tally,
) -> Result<(), String> {
    let random = &mut Random(!shape.seed);
    let mut numbers = || -> Vec<T> {
        let mut number = || match shape.is_unordered {
            true => (random.below(3) as i32 - 1).cast(),
            false => (random.below(20_000) as f64 / 97.0 - 80.0).cast(),
        };
        (0..shape.needed).map(|_| number()).collect()
    };
    let (a, b) = (numbers(), numbers());
    let mut given = Inputs {
        a,
        b,
        table: (0..shape.needed).map(|_| random.below(shape.needed) as u32).collect(),
    };
    compare(&shape, &given, launch, plain, tally)?;
    if shape.has_gather {
        given.table[random.below(shape.needed)] = u32::MAX;
    } else if random.one_in(4) {
        given.a.pop();
    } else {
        return Ok(());
    }
    compare(&shape, &given, launch, plain, tally)
}

fn compare<T: Number, R: Number>(
    shape: &Shape,
    given: &Inputs<T>,
    launch: Launcher<T, R>,
    plain: Plain<T, R>,
    tally: &mut Tally,
) -> Result<(), String> {
    let [nx, ny, nz] = shape.size;
    let start = || {
        [nx * ny * nz, shape.rows].map(|len| (0..len).map(|it| (it % 5).cast()).collect::<Vec<R>>())
    };
    let shown = |arrays: [Vec<R>; 2]| -> Shown {
        let one = |it: &R| format!("{:?}", (it.cast::<f64>(), it.cast::<i64>()));
        arrays.iter().map(|it| it.iter().map(one).collect()).collect()
    };
    let [mut out, mut wide] = start();
    let panics = panics_of(nx * ny * nz, &mut |item| {
        plain([item % nx, item / nx % ny, item / nx / ny], given, &mut out, &mut wide)
    });
    let expected = Expected { seed: shape.seed, arrays: shown([out, wide]), panics, width: None };
    in_each_variant(
        &expected,
        &|_, run| {
            let [mut out, mut wide] = start();
            run(launch(given, &mut out, &mut wide)).map(|_| shown([out, wide]))
        },
        tally,
    )
}
