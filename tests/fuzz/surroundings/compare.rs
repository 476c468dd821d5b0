//! Part of each generated program: runs a case, and prints its seed, its outcome and any reason.

use gpu_runtime::prelude::*;

type Run = fn(&[i32], &mut [i64], &Device) -> gpu_runtime::Result<Report>;

pub fn case(seed: u64, plain: fn(&[i32], usize) -> i64, run: Run) {
    let x = [3, 1, 4, 1, 5, 9, 2, 6];
    let right = std::panic::catch_unwind(|| std::array::from_fn(|i| plain(&x, i))).ok();
    // Names are settled ahead of any device, so a few seeds are enough for the drivers.
    let devices = if seed % 8 == 0 { crate::devices::devices() } else { vec![Device::threads()] };
    for device in devices {
        let mut out = [-77; 8];
        match (run(&x, &mut out, &device), right) {
            (Ok(report), Some(right)) if out == right => assert_eq!(*report.device(), device),
            (Err(error), None) if error.kind() == ErrorKind::Fault => {}
            (Err(error), _) if error.kind() == ErrorKind::Refused && out == [-77; 8] => {
                return println!("{seed}\trefused at the launch\t{error}");
            }
            (outcome, _) => {
                let error = outcome.err().map(|it| it.to_string());
                return println!(
                    "{seed}\twrong\t{device} gives {out:?} and {error:?}, and Rust {right:?}"
                );
            }
        }
    }
    println!("{seed}\tagreed\t");
}
