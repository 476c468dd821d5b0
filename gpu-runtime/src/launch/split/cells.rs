//! Cuts a range into cells that fit a budget and write separate parts of each array.
#![deny(unsafe_code)]

use crate::kernel::Role;
use crate::launch::ProvedLaunch;
use crate::range::Tile;
use crate::{Device, Error, Result};
use gpu_compiler::proof::Footprint;
use std::ops::Range;

/// With this many pieces under way, a device can upload, run and download at once.
const OVERLAPPED: usize = 3;
/// Smaller pieces gain nothing from overlapping.
const LEAST_OVERLAPPED_BYTES: usize = 1 << 20;
/// Devices share a range in this many cells, which bounds how unevenly they finish.
const SHARED_CELLS: usize = 256;
/// The size of the pieces of a launch that has no budget.
const FITTED_PIECE_BYTES: usize = 256 << 20;
/// The limit bounds time and memory, since each cell is proved and remembered.
const MOST_CELLS: usize = 1 << 20;

pub struct Cells {
    whole: Tile,
    dimension: usize,
    /// The ids of the outermost dimension in one cell.
    len: usize,
    /// For each cell, one for each array.
    footprints: Vec<Vec<Footprint>>,
    element_bytes: Vec<usize>,
    /// For each array, whether it is read-only and the same in every cell, and so placed once.
    pub is_shared: Vec<bool>,
    /// How many pieces a device with its own copies has under way, and the bytes that each may have.
    pub overlapped: usize,
    piece_bytes: usize,
    buffer_bytes: usize,
}

impl Cells {
    /// With no budget, the pieces only have to fit the devices' free memory.
    pub fn plan(launch: &ProvedLaunch, devices: &[Device], budget: Option<usize>) -> Result<Self> {
        let wanted_piece_bytes = if budget.is_some() { usize::MAX } else { FITTED_PIECE_BYTES };
        let (request, range) = (launch.request, launch.first.range);
        let (whole, dimension) = (range.tile(), range.dimensions - 1);
        let budget =
            devices.iter().map(Device::free_bytes).fold(budget.unwrap_or(usize::MAX), usize::min);
        let mut cells = Self {
            whole,
            dimension,
            len: request.options.group_size().map_or(1, |group| group[dimension]),
            footprints: Vec::new(),
            element_bytes: request.named_arrays().map(|(param, _)| param.element.size()).collect(),
            is_shared: vec![false; request.arrays.len()],
            overlapped: 1,
            piece_bytes: budget,
            buffer_bytes: devices.iter().map(|it| it.limits().max_buffer_bytes).min().unwrap_or(0),
        };
        if launch.is_empty() {
            return Ok(cells);
        }
        let (unit, units) = (cells.len, cells.count());
        let smallest = cells.samples(launch);
        for (at, (param, _)) in request.named_arrays().enumerate() {
            cells.is_shared[at] = param.role == Role::Read
                && smallest.iter().all(|it| it[at] == launch.footprint(at));
        }
        let shared_bytes: usize = cells.bytes(&smallest[0], true).sum();
        let least = smallest.iter().map(|it| cells.bytes(it, false).sum()).max().unwrap_or(0);
        let spare = budget.saturating_sub(shared_bytes);
        let copies = devices.iter().any(|device| !device.backend().borrows());
        let all: Vec<Footprint> =
            (0..request.arrays.len()).map(|at| launch.footprint(at)).collect();
        let is_cut = cells.bytes(&all, false).sum::<usize>() > spare;
        // Halos would take much of a piece that is only a few cells long.
        if copies
            && is_cut
            && spare / OVERLAPPED >= LEAST_OVERLAPPED_BYTES.max(least.saturating_mul(2))
        {
            cells.overlapped = OVERLAPPED;
        }
        cells.piece_bytes =
            (spare / cells.overlapped).min(wanted_piece_bytes.max(least.saturating_mul(4)));

        let most_units = if devices.len() > 1 { units.div_ceil(SHARED_CELLS) } else { units };
        let mut cell_units = largest(most_units, |count| {
            cells.len = count * unit;
            cells.samples(launch).iter().all(|sample| cells.fits(sample))
        });
        loop {
            cells.len = cell_units * unit;
            cells.prove_all(launch, budget)?;
            match cells.footprints.iter().find(|cell| !cells.fits(cell) || shared_bytes > budget) {
                None => return Ok(cells),
                Some(cell) if cell_units == 1 || shared_bytes > budget => {
                    return Err(cells.too_large(launch, cell, budget));
                }
                Some(_) => cell_units = cell_units * 3 / 4,
            }
        }
    }

    fn prove_all(&mut self, launch: &ProvedLaunch, budget: usize) -> Result<()> {
        let first = launch.footprints_of(self.tile(0..1));
        if self.count() > MOST_CELLS {
            return Err(match self.fits(&first) {
                true => Error::refused(format_args!(
                    "a budget of {budget} bytes is too small: it would take over {MOST_CELLS} pieces"
                )),
                false => self.too_large(launch, &first, budget),
            });
        }
        self.footprints =
            (0..self.count()).map(|cell| launch.footprints_of(self.tile(cell..cell + 1))).collect();
        for (at, (param, _)) in launch.request.named_arrays().enumerate() {
            let windows =
                self.footprints.iter().map(|cell| &cell[at].window).filter(|it| !it.is_empty());
            let neighbours = || windows.clone().zip(windows.clone().skip(1));
            let is_in_order = neighbours().all(|(a, b)| a.end <= b.start)
                || neighbours().all(|(a, b)| b.end <= a.start);
            if param.role == Role::Write && launch.footprint(at).is_written && !is_in_order {
                return Err(Error::refused(format_args!(
                    "the launch cannot be split, because the pieces cannot be proved to use separate parts of `{}`; \
                     compute its index from the outermost id, as in `4 * i + k`, not from data or a running counter, \
                     or mark it `#[reduce]` if it is only accumulated into",
                    param.name
                )));
            }
        }
        Ok(())
    }

    fn too_large(&self, launch: &ProvedLaunch, cell: &[Footprint], budget: usize) -> Error {
        let sizes =
            || cell.iter().zip(&self.element_bytes).map(|(it, size)| it.window.len() * size);
        let (bytes, name) = sizes()
            .zip(launch.request.named_arrays().map(|it| it.0.name.as_str()))
            .max()
            .unwrap_or_default();
        Error::refused(format_args!(
            "the smallest piece needs {} bytes, {bytes} of them for `{name}`, which is more than the budget of {budget} \
             bytes or than one buffer's {} bytes",
            sizes().sum::<usize>(),
            self.buffer_bytes
        ))
    }

    /// The first, a middle and the last cell.
    fn samples(&self, launch: &ProvedLaunch) -> [Vec<Footprint>; 3] {
        [0, (self.count() - 1) / 2, self.count() - 1]
            .map(|cell| launch.footprints_of(self.tile(cell..cell + 1)))
    }

    fn bytes<'a>(
        &'a self,
        footprints: &'a [Footprint],
        shared: bool,
    ) -> impl Iterator<Item = usize> + 'a {
        let arrays = (0..footprints.len()).filter(move |at| self.is_shared[*at] == shared);
        arrays.map(|at| footprints[at].window.len() * self.element_bytes[at])
    }

    fn fits(&self, piece: &[Footprint]) -> bool {
        self.bytes(piece, false).sum::<usize>() <= self.piece_bytes
            && self
                .bytes(piece, false)
                .chain(self.bytes(piece, true))
                .all(|bytes| bytes <= self.buffer_bytes)
    }

    pub fn count(&self) -> usize {
        if self.whole.is_empty() { 0 } else { self.whole.end[self.dimension].div_ceil(self.len) }
    }

    /// The ids of a run of cells in the outermost dimension.
    pub fn ids(&self, cells: Range<usize>) -> Range<usize> {
        cells.start * self.len..(cells.end * self.len).min(self.whole.end[self.dimension])
    }

    pub fn tile(&self, cells: Range<usize>) -> Tile {
        self.whole.with(self.dimension, self.ids(cells))
    }

    /// Takes up to `most` cells from `first` on, as many as fit, and gives their footprints too.
    pub fn piece(&self, first: usize, most: usize) -> (Range<usize>, Vec<Footprint>) {
        let (mut end, mut piece) = (first + 1, self.footprints[first].clone());
        for cell in self.footprints[end..].iter().take(most - 1) {
            let longer: Vec<Footprint> = piece.iter().zip(cell).map(|(a, b)| a.joined(b)).collect();
            if !self.fits(&longer) {
                break;
            }
            (end, piece) = (end + 1, longer);
        }
        (first..end, piece)
    }
}

/// The largest number from 1 to `most` that passes a test which smaller numbers pass too; or 1.
fn largest(most: usize, mut passes: impl FnMut(usize) -> bool) -> usize {
    let (mut low, mut high) = (1, most);
    while low < high {
        let middle = high - (high - low) / 2;
        if passes(middle) { low = middle } else { high = middle - 1 }
    }
    low
}
