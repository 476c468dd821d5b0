//! A user's crate with strict lints, which `.ci/install` builds outside the checkout.
#![forbid(unsafe_code)]
#![warn(clippy::pedantic, missing_docs, rust_2018_idioms, unused_qualifications)]

use consumer::{Ending, Span};
use gpu_runtime::prelude::*;
use gpu_runtime::random::uniform_f32;

const WEIGHTS: [f32; 2] = [0.25, 0.75];

#[device]
fn blend<T: Float>(first: T, second: T, weight: T) -> (T, bool) {
    (first * weight + second * (T::ONE - weight), first < second)
}

#[kernel]
fn smooth(values: &[f32], smoothed: &mut [f32], #[reduce(add)] rises: &mut u32) {
    let last = values.len() - 1;
    #[parallel]
    for i in 0..smoothed.len() {
        for k in 0..WEIGHTS.len() {
            let (value, is_rising) = blend(values[i], values[(i + 1).min(last)], WEIGHTS[k]);
            smoothed[i] += value;
            *rises += u32::from(is_rising);
        }
    }
}

macro_rules! reverser {
    ($name:ident, $len:expr) => {
        #[kernel]
        fn $name(values: &mut [f32]) {
            #[local]
            let mut tile = [0.0; $len];
            tile[local_id(0)] = values[local_id(0)];
            barrier();
            values[local_id(0)] = tile[$len - 1 - local_id(0)];
        }
    };
}

reverser!(reverse, 1 + 2);

fn main() -> gpu_runtime::Result<()> {
    let (mut smoothed, mut rises) = (vec![0.0; 3], 0);
    smooth(&[1.0, 2.0, 4.0], &mut smoothed, &mut rises).run()?;
    reverse(&mut smoothed).over(3).group(3).run()?;
    assert_eq!((&smoothed[..], rises), (&[8.0, 6.0, 3.0][..], 4));

    let (mut spans, mut ends) = ([Span::new(2, 5); 2], [0; 2]);
    gpu!(|i| {
        spans[i] = spans[i] + i as u32;
        ends[i] = spans[i].end() + Span::new(1, spans[i].len).end();
    })
    .over(2)
    .run()?;
    assert_eq!((spans[1], ends), (Span::new(2, 6), [13, 15]));

    // A fault is an error, with nothing printed, even though a panic would abort this program.
    for device in Device::all() {
        let seed = 1;
        let fault = gpu!(|i| smoothed[i] = uniform_f32(seed, i as u64)).over(4).on(&device).run();
        assert_eq!(fault.unwrap_err().kind(), ErrorKind::Fault);
    }
    Ok(())
}
