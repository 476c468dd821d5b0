//! Checks of results.

use crate::Outcome;
use gpu_runtime::prelude::*;
use rayon::prelude::*;

/// Compares about 500 spread elements, and the last, with `right`. A tolerance of 0 means equality.
pub fn verify(what: &str, result: &[f32], tolerance: f32, right: impl Fn(usize) -> f32) -> Outcome {
    let places = (0..result.len()).step_by((result.len() / 500) | 1).chain([result.len() - 1]);
    for at in places {
        let (given, wanted) = (result[at], right(at));
        let is_close = (given - wanted).abs() <= tolerance * wanted.abs().max(1.0);
        require(is_close, &format!("{what}: element {at} is {given}, not {wanted}"))?;
    }
    Ok(())
}

pub fn require(holds: bool, otherwise: &str) -> Outcome {
    if holds { Ok(()) } else { Err(format!("wrong result: {otherwise}").into()) }
}

/// Compares every element. `tolerance` is a share of the greatest one wanted; 0 means equality.
pub fn verify_all<T: Number>(what: &str, given: &[T], wanted: &[T], tolerance: f32) -> Outcome {
    require(given.len() == wanted.len(), &format!("{what}: the length"))?;
    let greatest = wanted.par_iter().map(|it| it.cast::<f64>().abs()).reduce(|| 0.0, f64::max);
    let is_close = |(given, wanted): (&T, &T)| {
        (given.cast::<f64>() - wanted.cast::<f64>()).abs() <= f64::from(tolerance) * greatest
    };
    match given.par_iter().zip(wanted).position_first(|pair| !is_close(pair)) {
        Some(at) => {
            require(false, &format!("{what}: element {at} is {}, not {}", given[at], wanted[at]))
        }
        None => Ok(()),
    }
}
