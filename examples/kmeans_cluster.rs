//! k-means on any number of workers and machines. Each worker keeps its points on its device and
//! reduces them to partial sums; timely exchanges those. The coordinates are integers, so the
//! centres do not depend on how the points are shared.

use gpu_runtime::prelude::*;
use gpu_runtime::random::philox;
use gpu_runtime::timely::{device_for, in_worker};
use std::cell::RefCell;
use std::error::Error;
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::RwLock;
use timely::dataflow::operators::vec::Broadcast;
use timely::dataflow::operators::{Inspect, Probe};
use timely::dataflow::{InputHandleVec, ProbeHandle};
use timely::worker::Worker;

const CENTRES: usize = 8;
const SEED: u64 = 2026;

/// Workers hold this while they launch. A driver may crash if the process ends during a build.
static LAUNCHING: RwLock<()> = RwLock::new(());

/// For each centre, the sums of x and y over its points, and their count.
type Sums = [i64; 3 * CENTRES];

/// Points lie in eight blobs, and each depends only on its number.
#[device]
fn point(number: u64) -> (i32, i32) {
    let (a, b, c, d) = philox(SEED, number, 0);
    let blob = (number % CENTRES as u64) as i32;
    let x = 1000 + 2000 * (blob % 4) + (a % 1001) as i32 - (b % 1001) as i32;
    let y = 1000 + 3000 * (blob / 4) + (c % 1001) as i32 - (d % 1001) as i32;
    (x, y)
}

#[kernel]
fn assign(xs: &[i32], ys: &[i32], centres: &[i32], #[reduce(add)] sums: &mut [i64]) {
    #[parallel]
    for i in 0..xs.len() {
        let (mut nearest, mut least) = (0, i32::MAX);
        for centre in 0..CENTRES {
            let distance =
                (xs[i] - centres[2 * centre]).pow(2) + (ys[i] - centres[2 * centre + 1]).pow(2);
            if distance < least {
                (nearest, least) = (centre, distance);
            }
        }
        sums[3 * nearest] += i64::from(xs[i]);
        sums[3 * nearest + 1] += i64::from(ys[i]);
        sums[3 * nearest + 2] += 1;
    }
}

fn cluster(worker: &mut Worker, points: u64, rounds: u64) -> gpu_runtime::Result<()> {
    let launching = LAUNCHING.read();
    let device = device_for(worker)?;
    let first_of =
        |index: usize| (u128::from(points) * index as u128 / worker.peers() as u128) as u64;
    let first = first_of(worker.index());
    let len = (first_of(worker.index() + 1) - first) as usize;
    let (mut xs, mut ys) = (Buffer::zeroed(&device, len)?, Buffer::zeroed(&device, len)?);
    gpu!(|i| (xs[i], ys[i]) = point(first + i as u64)).over(len).run()?;
    drop(launching);
    println!("worker {} has {len} points on device: {device}", worker.index());

    let (mut input, probe) = (InputHandleVec::new(), ProbeHandle::new());
    // A fast worker may send its next round while this one is still in the last.
    let received: Rc<RefCell<[Sums; 2]>> = Rc::default();
    let inbox = Rc::clone(&received);
    worker.dataflow(|scope| {
        let add = move |(round, partial): &(u64, Sums)| {
            let totals = &mut inbox.borrow_mut()[*round as usize % 2];
            totals.iter_mut().zip(partial).for_each(|(total, part)| *total += part);
        };
        input.to_stream(scope).broadcast().inspect(add).probe_with(&probe);
    });

    let mut centres: Vec<i32> =
        (0..CENTRES as u64).flat_map(|number| <[i32; 2]>::from(point(number))).collect();
    let mut totals = Sums::default();
    for round in 0..rounds {
        let mut partial = Sums::default();
        let launching = LAUNCHING.read();
        assign(&xs, &ys, &centres, &mut partial).run()?;
        drop(launching);
        input.send((round, partial));
        input.advance_to(round + 1);
        worker.step_or_park_while(None, || probe.less_than(input.time()));
        totals = std::mem::take(&mut received.borrow_mut()[round as usize % 2]);
        for (centre, sums) in
            centres.chunks_mut(2).zip(totals.chunks(3)).filter(|(_, sums)| sums[2] > 0)
        {
            centre.copy_from_slice(&[sums[0], sums[1]].map(|sum| (sum / sums[2]) as i32));
        }
    }
    if worker.index() == 0 {
        for (number, (centre, sums)) in centres.chunks(2).zip(totals.chunks(3)).enumerate() {
            println!("centre {number}: ({}, {}) with {} points", centre[0], centre[1], sums[2]);
        }
    }
    Ok(())
}

/// The other workers would wait for this one for ever, so the whole process ends. The processes
/// that it is connected to then end too.
fn give_up(error: &dyn std::fmt::Display) -> ! {
    eprintln!("error: {error}");
    let _no_more_launches = LAUNCHING.write();
    std::process::exit(1)
}

fn run() -> Result<(), Box<dyn Error>> {
    let mut options = getopts::Options::new();
    timely::Config::install_options(&mut options);
    options.optopt("", "points", "number of points; 200000 by default", "NUM");
    options.optopt("", "rounds", "number of rounds; 10 by default", "NUM");
    let flags = options
        .parse(std::env::args().skip(1))
        .map_err(|error| options.usage(&error.to_string()))?;
    let number = |name: &str, default: u64| {
        flags.opt_get_default(name, default).map_err(|error| format!("--{name}: {error}"))
    };
    let (points, rounds) = (number("points", 200_000)?, number("rounds", 10)?);
    if number("w", 1)? == 0 || number("p", 0)? >= number("n", 1)? {
        return Err("-w must be at least 1, and -p less than -n".into());
    }

    // Timely reports a lost connection as a panic of one of its own threads.
    std::panic::set_hook(Box::new(|panic| {
        give_up(&panic.payload_as_str().unwrap_or("a thread panicked"))
    }));
    let workers = timely::execute(timely::Config::from_matches(&flags)?, move |worker| {
        cluster(worker, points, rounds)
            .unwrap_or_else(|error| give_up(&in_worker(worker.index(), &error)));
    })?;
    Ok(workers.join().into_iter().collect::<Result<(), String>>()?)
}

fn main() -> ExitCode {
    run().map_or_else(|error| give_up(&error), |()| ExitCode::SUCCESS)
}
