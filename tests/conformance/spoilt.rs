//! A queued fault stays with the buffers that it spoilt, until they are rewritten or cleared.

use crate::devices::has_driver;
use crate::graphs::{add, double};
use crate::{assert_error, everywhere};
use futures_lite::future::block_on;
use gpu_runtime::Result;
use gpu_runtime::algorithms::{argmax, inclusive_sum, sort};
use gpu_runtime::prelude::*;

/// A buffer of four whose fault may still be to come.
fn spoilt(device: &Device) -> Result<Buffer<i32>> {
    let mut v = Buffer::from_slice(device, &[5, 0, 2, 1])?;
    gpu!(|i| v[i] = 10 / v[i]).over(4).enqueue()?;
    Ok(v)
}

#[track_caller]
fn assert_spoilt<T>(outcome: Result<T>) {
    assert_error(outcome, ErrorKind::Fault, &["divide by zero"]);
}

fn execute(tasks: impl FnOnce(&mut Graph) -> Result<()>) -> Result<()> {
    let mut graph = Graph::new();
    tasks(&mut graph)?;
    graph.snapshot().plan().execute().map(drop)
}

#[test]
fn every_reader_gets_the_fault() {
    everywhere(|device| {
        let (mut v, mut out) = (spoilt(device)?, Buffer::zeroed(device, 4)?);
        drop(v.to_vec_async());
        std::thread::scope(|scope| {
            let readers = [(); 2].map(|()| scope.spawn(|| v.to_vec()));
            readers.into_iter().for_each(|it| assert_spoilt(it.join().unwrap()));
        });
        assert_spoilt(v.read(3, &mut [0]));
        assert_spoilt(v.view(2..)?.to_vec());
        assert_spoilt(block_on(v.to_vec_async()));
        assert_spoilt(v.try_clone()?.to_vec());
        assert_spoilt(Buffer::zeroed(&Device::racecheck(), 4)?.copy_from(&v));
        assert_spoilt(double(&v, &mut out).run());
        assert_spoilt(add(1, &mut v).run());
        assert_spoilt(argmax(&v, &mut 0).run());
        assert_spoilt(sort(&mut v).run());
        assert_spoilt(execute(|graph| graph.task("double", double(&v, &mut out))));
        assert_spoilt(v.to_vec());
        assert_eq!(out.to_vec()?, [0; 4]);
        Ok(())
    });
}

type Derive = fn(&Buffer<i32>, &mut Buffer<i32>) -> Result<()>;

#[test]
fn what_is_computed_from_a_spoilt_buffer_has_its_own_hold_on_the_fault() {
    let ways: [Derive; 3] = [
        |from, into| double(from, into).enqueue(),
        |from, into| into.copy_from(from),
        |from, into| inclusive_sum(from, into).enqueue(),
    ];
    everywhere(|device| {
        for (derive, is_known) in ways.into_iter().flat_map(|it| [(it, false), (it, true)]) {
            let (mut v, mut derived) = (spoilt(device)?, Buffer::zeroed(device, 4)?);
            assert!(!is_known || v.to_vec().is_err());
            derive(&v, &mut derived)?;
            v.fill(1)?;
            assert_eq!(v.to_vec()?, [1; 4]);
            assert_spoilt(derived.to_vec());
            assert_spoilt(derived.to_vec());
            derived.clear_fault()?;
            assert_eq!(derived.to_vec()?.len(), 4);
        }
        Ok(())
    });
}

/// Data could keep its loop going, so it does not run after a fault that it depends on.
#[kernel]
fn halve_to_two(from: &[i32], into: &mut [i32]) {
    let mut left = 8 * from[global_id(0)];
    while left != 2 {
        left /= 2;
    }
    into[global_id(0)] = left;
}

#[kernel]
fn tally(x: &[i32], #[reduce(add)] bins: &mut [i32]) {
    #[parallel]
    for i in 0..x.len() {
        bins[i] += 2 * x[i];
    }
}

#[test]
fn a_buffer_that_is_wholly_rewritten_is_sound_again() {
    let ways: [Derive; 13] = [
        |_, v| v.write(0, &[2; 4]),
        |_, v| v.fill(2),
        |_, v| v.view_mut(..)?.fill(2),
        |_, v| v.copy_from(&Buffer::from_slice(v.device(), &[2; 4])?),
        |_, v| v.copy_from(&Buffer::from_slice(&Device::racecheck(), &[2; 4])?),
        |ones, v| double(ones, v).run().map(drop),
        |ones, v| halve_to_two(ones, v).over(4).enqueue(),
        |ones, v| tally(ones, v).afresh().enqueue(),
        |_, v| inclusive_sum(&[2, 0, 0, 0], v).run().map(drop),
        |_, v| inclusive_sum(&Buffer::from_slice(v.device(), &[2, 0, 0, 0])?, v).enqueue(),
        |ones, v| execute(|graph| graph.task("double", double(ones, v))),
        |ones, v| {
            execute(|graph| {
                graph.task("copy", gpu!(|i| v[i] = ones[i]).over(4))?;
                graph.task("add", add(1, v))
            })
        },
        |_, v| {
            let terms = Buffer::from_slice(v.device(), &[2, 0, 0, 0])?;
            execute(|graph| graph.task("sum", inclusive_sum(&terms, v)))
        },
    ];
    everywhere(|device| {
        let ones = Buffer::from_slice(device, &[1; 4])?;
        for (way, rewrite) in ways.into_iter().enumerate() {
            // The later launches are repeats.
            for is_known in [false, true, false] {
                let mut v = spoilt(device)?;
                assert!(!is_known || v.to_vec().is_err());
                rewrite(&ones, &mut v)?;
                assert_eq!(v.to_vec(), Ok(vec![2; 4]), "way {way}, known: {is_known}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_buffer_that_is_partly_rewritten_or_updated_stays_spoilt() {
    let ways: [Derive; 7] = [
        |_, v| v.write(1, &[2; 3]),
        |_, v| v.view_mut(..3)?.fill(2),
        |_, v| gpu!(|i| v[i] = 2).over(3).enqueue(),
        |ones, v| {
            gpu!(|i| if ones[i] > 1 {
                v[i] = 2
            })
            .over(4)
            .enqueue()
        },
        |_, v| add(1, v).enqueue(),
        |ones, v| tally(ones, v).enqueue(),
        |_, v| sort(v).enqueue(),
    ];
    everywhere(|device| {
        let ones = Buffer::from_slice(device, &[1; 4])?;
        for (change, is_known) in ways.into_iter().flat_map(|it| [(it, false), (it, true)]) {
            let mut v = spoilt(device)?;
            assert!(!is_known || v.to_vec().is_err());
            change(&ones, &mut v)?;
            assert_spoilt(v.to_vec());
        }
        Ok(())
    });
}

#[test]
fn a_known_fault_can_be_overwritten_in_pieces() {
    everywhere(|device| {
        let mut v = spoilt(device)?;
        v.write(3, &[4])?;
        v.view_mut(..2)?.fill(1)?;
        assert_spoilt(v.to_vec());
        v.view_mut(1..3)?.fill(2)?;
        assert_eq!(v.to_vec()?, [1, 2, 2, 4]);
        Ok(())
    });
}

#[test]
fn a_rewrite_that_fails_mends_nothing() {
    everywhere(|device| {
        let (mut v, zero) = (spoilt(device)?, Buffer::<i32>::zeroed(device, 1)?);
        assert_error(v.write(0, &[1; 5]), ErrorKind::Refused, &["out of bounds"]);
        assert_error(gpu!(|i| v[i] = 1 % zero[0]).over(4).run(), ErrorKind::Fault, &["remainder"]);
        assert_spoilt(v.to_vec());
        Ok(())
    });
}

#[test]
fn clearing_reaches_a_fault_that_is_still_to_come() {
    everywhere(|device| {
        let v = spoilt(device)?;
        v.clear_fault()?;
        assert_eq!(v.to_vec()?.len(), 4);
        Ok(())
    });
}

#[test]
fn a_refused_launch_spreads_no_fault() {
    everywhere(|device| {
        for is_known in [false, true] {
            let (x, mut y) = (spoilt(device)?, Buffer::from_slice(device, &[7; 4])?);
            assert!(!is_known || x.to_vec().is_err());
            let queued = gpu!(|i| y[i] = x[i]).over(1 << 41).enqueue();
            // A launch passes on a known fault before it looks at its range. The host knows of one at once,
            // and a driver as soon as any test waits for it.
            if is_known || !has_driver(device) || queued.is_ok() {
                queued?;
                assert_spoilt(y.to_vec());
            } else {
                assert_error(queued, ErrorKind::Refused, &["too large"]);
                assert_eq!(y.to_vec()?, [7; 4]);
            }
            assert_spoilt(x.to_vec());
        }
        Ok(())
    });
}

#[test]
fn an_empty_array_is_rewritten_by_any_work() {
    everywhere(|device| {
        let (mut v, mut empty) = (spoilt(device)?, Buffer::zeroed(device, 0)?);
        gpu!(|i| empty[i] = v[i]).over(0).enqueue()?;
        assert_spoilt(v.to_vec());
        empty.fill(7)?;
        assert_eq!(empty.to_vec()?, [0; 0]);
        v.view_mut(..1)?.fill(7)?;
        v.view_mut(1..1)?.fill(7)?;
        sort(&mut v.view_mut(1..1)?).enqueue()?;
        v.view_mut(1..)?.fill(7)?;
        assert_eq!(v.to_vec()?, [7; 4]);
        Ok(())
    });
}
