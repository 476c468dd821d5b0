//! The threads that take pieces through their devices.

use super::shares::Shares;
use super::{Cells, Progress};
use crate::array::ArgumentKind;
use crate::host_array::HostArray;
use crate::kernel::{ArrayParam, Role};
use crate::launch::execute::run_placed;
use crate::launch::placement::Placement;
use crate::launch::{Piece, ProvedLaunch, Report, afresh};
use crate::profile::Probe;
use crate::{Device, Error, Result, lock};
use gpu_compiler::Reduction;
use gpu_compiler::proof::Footprint;
use gpu_compiler::sorted::sort_by_key;
use std::ops::Range;
use std::sync::Mutex;
use std::time::Instant;

struct Workers<'a> {
    launch: &'a ProvedLaunch<'a>,
    devices: &'a [Device],
    cells: &'a Cells,
    /// For each device, the arrays that all its pieces share.
    shared: Vec<Placement<'a>>,
    probe: Probe<'a>,
    state: Mutex<State>,
    /// Held by a piece that updates a reduction which is not [copied].
    turn: Mutex<()>,
}

struct State {
    shares: Shares,
    /// Each with the totals that it reached on its own.
    pieces: Vec<(Piece, Vec<Vec<u64>>)>,
    /// For each device, the bytes that it holds now and the most that it has held.
    bytes: Vec<(usize, usize)>,
    done: u64,
    error: Option<Error>,
}

pub fn run(
    launch: &ProvedLaunch,
    devices: &[Device],
    cells: &Cells,
    probe: Probe,
    report: &mut Report,
) -> Result<()> {
    afresh::restart_host_arrays(launch.request);
    if launch.is_empty() {
        report.pieces.push(Piece::new(&devices[0], 0..0, None));
        let items = launch.first.range.items() as u64;
        launch.request.options.progress.iter().for_each(|it| it(Progress::new(items, items)));
        return Ok(());
    }
    let place_shared = |device| {
        let mut placement = Placement::new(device, probe);
        // SAFETY: these are the launch's own arguments and footprints.
        unsafe {
            place(launch, &launch.request.arrays, &mut placement, |at| {
                cells.is_shared[at].then(|| launch.footprint(at))
            })
        }?;
        Ok(placement)
    };
    let shared: Vec<Placement> = devices.iter().map(place_shared).collect::<Result<_>>()?;
    let state = Mutex::new(State {
        shares: Shares::new(cells.count(), devices.len()),
        pieces: Vec::new(),
        bytes: shared.iter().map(|it| (it.bytes(), it.bytes())).collect(),
        done: 0,
        error: None,
    });
    let workers = Workers { launch, devices, cells, shared, probe, state, turn: Mutex::new(()) };
    workers.work_together();
    let State { mut pieces, bytes, error, .. } =
        workers.state.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
    error.map_or(Ok(()), Err)?;
    // In the order of the range, so that a float total does not depend on which piece ended first.
    sort_by_key(&mut pieces, |(piece, _)| piece.range().start);
    for (piece, totals) in pieces {
        // SAFETY: the workers have ended.
        unsafe { combine(launch, is_total, totals.iter().map(Vec::as_slice)) };
        report.pieces.push(piece);
    }
    let counted = devices.iter().zip(bytes).filter(|(device, _)| device.backend().has_own_memory());
    report.peak_bytes = counted.map(|(_, (_, most))| most).max().unwrap_or(0);
    Ok(())
}

/// The operation of a reduction that each worker has a copy of. One that must not overflow has none,
/// since a part may overflow where the whole does not: the pieces take turns at the argument itself.
fn copied(param: &ArrayParam) -> Option<Reduction> {
    param.role.reduction().filter(|_| param.overflow.is_none())
}

fn is_total(param: &ArrayParam) -> bool {
    matches!(param.role, Role::Total(_)) && copied(param).is_some()
}

fn is_bins(param: &ArrayParam) -> bool {
    matches!(param.role, Role::Bins(_)) && copied(param).is_some()
}

/// # Safety
/// The arguments must suit the launch's parameters, and each footprint must be from its proofs.
unsafe fn place<'a>(
    launch: &ProvedLaunch,
    arguments: &[ArgumentKind<'a>],
    placement: &mut Placement<'a>,
    footprint: impl Fn(usize) -> Option<Footprint>,
) -> Result<()> {
    arguments.iter().enumerate().try_for_each(|(at, argument)| match (argument, footprint(at)) {
        // SAFETY: the caller's promise.
        (ArgumentKind::Host(host), Some(footprint)) => unsafe {
            placement.add(at, launch, *host, footprint)
        },
        _ => Ok(()),
    })
}

/// Combines partial results, one for each reduction that is `wanted`, into the user's arguments.
///
/// # Safety
/// Nothing else may use those arguments meanwhile.
unsafe fn combine<'a>(
    launch: &ProvedLaunch,
    wanted: fn(&ArrayParam) -> bool,
    parts: impl Iterator<Item = &'a [u64]>,
) {
    for ((param, argument), part) in
        launch.request.named_arrays().filter(|(param, _)| wanted(param)).zip(parts)
    {
        if let (ArgumentKind::Host(host), Some(operation)) = (argument, param.role.reduction()) {
            // SAFETY: a reduction is borrowed mutably, and the caller promises the rest.
            let all = unsafe { host.bytes_mut(&param.element) };
            param.element.combine_all(operation, all, crate::value::bytes_of(part));
        }
    }
}

impl Workers<'_> {
    /// How many workers a device has. One that uses host memory in place has no copies to overlap.
    fn count_for(&self, device: usize) -> usize {
        if self.devices[device].backend().borrows() { 1 } else { self.cells.overlapped }
    }

    /// The host's own devices run on the calling thread where they can: if that is one of rayon's,
    /// the pool may have no other to give.
    fn work_together(&self) {
        let mut workers: Vec<usize> =
            (0..self.devices.len()).flat_map(|it| vec![it; self.count_for(it)]).collect();
        sort_by_key(&mut workers, |device| self.devices[*device] != Device::threads());
        std::thread::scope(|scope| {
            for &device in &workers[1..] {
                if let Err(error) =
                    std::thread::Builder::new().spawn_scoped(scope, move || self.work(device))
                {
                    self.fail(Error::out_of_memory(format_args!("cannot start a thread: {error}")));
                }
            }
            self.work(workers[0]);
        });
    }

    fn fail(&self, error: Error) {
        let mut state = lock(&self.state);
        state.shares.stop();
        state.error.get_or_insert(error);
    }

    fn claim(&self, device: usize) -> Option<(Range<usize>, Vec<Footprint>)> {
        let shares = &mut lock(&self.state).shares;
        let Some((first, most)) = shares.offer(device) else {
            shares.retire(device);
            return None;
        };
        let piece = self.cells.piece(first, most);
        shares.take(piece.0.end);
        Some(piece)
    }

    fn work(&self, device: usize) {
        let request = self.launch.request;
        // The worker's own copy of each reduction; empty for the other arrays.
        let room = |(param, argument): (&ArrayParam, ArgumentKind)| match copied(param) {
            Some(_) => vec![0u64; (argument.len() * param.element.size()).div_ceil(8)],
            None => Vec::new(),
        };
        let mut own = Vec::from_iter(request.named_arrays().map(room));
        let arguments: Vec<ArgumentKind> = (request.named_arrays().zip(&mut own))
            .map(|((param, argument), own)| match copied(param) {
                Some(_) => {
                    // SAFETY: `own` has room for the array, and outlives the worker's pieces.
                    ArgumentKind::Host(unsafe {
                        HostArray::new(own.as_mut_ptr().cast(), argument.len())
                    })
                }
                None => argument,
            })
            .collect();
        let of_role = |wanted: fn(&ArrayParam) -> bool| {
            (0..arguments.len()).filter(move |at| wanted(&request.instance.arrays[*at]))
        };
        let clear = |at: usize| {
            let param = &request.instance.arrays[at];
            if let (ArgumentKind::Host(host), Some(operation)) =
                (arguments[at], param.role.reduction())
            {
                // SAFETY: it is the worker's own copy, and no piece is running.
                let bytes = unsafe { host.bytes_mut(&param.element) };
                param.element.fill_with_neutral(operation, bytes);
            }
        };
        of_role(is_bins).for_each(clear);
        while let Some((cells, footprints)) = self.claim(device) {
            of_role(is_total).for_each(clear);
            let takes_turns = request.instance.arrays.iter().any(|it| it.overflow.is_some());
            let _turn = takes_turns.then(|| lock(&self.turn));
            // SAFETY: this worker has claimed the cells, and has its own reductions or their turn.
            match unsafe { self.run_piece(device, &arguments, cells, &footprints) } {
                Ok(piece) => {
                    self.finish_piece(piece, of_role(is_total).map(|at| own[at].clone()).collect())
                }
                Err(error) => self.fail(error),
            }
        }
        let _turn = lock(&self.state);
        // SAFETY: pieces work on their own bins, and the lock keeps other workers out.
        unsafe { combine(self.launch, is_bins, of_role(is_bins).map(|at| &own[at][..])) };
    }

    /// # Safety
    /// The arguments must be the request's, with reductions that only this worker uses. The cells
    /// must be claimed by it, and have these footprints.
    unsafe fn run_piece(
        &self,
        number: usize,
        arguments: &[ArgumentKind],
        cells: Range<usize>,
        footprints: &[Footprint],
    ) -> Result<Piece> {
        let (device, started) = (&self.devices[number], Instant::now());
        let mut placement = Placement::new(device, self.probe);
        // SAFETY: the caller's promise.
        unsafe {
            place(self.launch, arguments, &mut placement, |at| {
                (!self.cells.is_shared[at]).then(|| footprints[at].clone())
            })
        }?;
        {
            let (now, most) = &mut lock(&self.state).bytes[number];
            *now += placement.bytes();
            *most = (*most).max(*now);
        }
        let (tile, shared) = (Some(self.cells.tile(cells.clone())), Some(&self.shared[number]));
        // SAFETY: each array is in one of the placements, and cells write separate parts of it.
        let ran = unsafe {
            run_placed(self.launch, device, arguments, tile, &mut placement, shared, self.probe)
        }?;
        let mut state = lock(&self.state);
        state.bytes[number].0 -= placement.bytes();
        let workers = self.count_for(number) as u32;
        state.shares.finished(number, cells.len(), started.elapsed() / workers);
        Ok(Piece::new(device, self.cells.ids(cells), ran.map(|ran| ran.used)))
    }

    /// The callback runs under the lock, so that it sees the counts in order.
    fn finish_piece(&self, piece: Piece, totals: Vec<Vec<u64>>) {
        let range = self.launch.first.range;
        let (total, mut state) = (range.items() as u64, lock(&self.state));
        state.done += total / range.size[range.dimensions - 1] as u64 * piece.range().len() as u64;
        state.pieces.push((piece, totals));
        if let Some(callback) = &self.launch.request.options.progress {
            callback(Progress::new(state.done, total));
        }
    }
}
