//! Runs a list of loops, and joins each to its baselines.

use super::bench::{Bench, Measured};
use super::list::Loop;
use super::python::{self, Timed, Way};
use crate::options::Options;
use crate::table::{Baseline, Row, Table};
use crate::verify::require;
use gpu_runtime::prelude::*;
use std::hint::black_box;

/// The column of each row's fastest baseline.
const BEST: &str = "the best of those";

pub struct Suite {
    pub loops: &'static [Loop],
    /// How far a baseline's checksum may be from ours, as a share of it, by the loop's name.
    pub tolerance: fn(&str, Way) -> f64,
}

impl Suite {
    /// A loop or a baseline that fails is noted, and the others still run.
    pub fn run(&self, table: &mut Table, device: &Device, options: &Options) {
        let size = |[on_gpu, on_threads, small]: [usize; 3]| match device.kind() {
            DeviceKind::Gpu => on_gpu,
            _ if crate::has_driver(device) => small,
            _ => on_threads,
        };
        let wanted: Vec<_> = self.loops.iter().filter(|(name, ..)| table.wants(name)).collect();
        let mut baselines = Vec::new();
        if crate::has_driver(device) && !wanted.is_empty() {
            let sizes: Vec<_> =
                wanted.iter().map(|(name, _, sizes)| (*name, size(*sizes))).collect();
            baselines = python::baselines(table, device, options, &sizes);
        }
        for (name, run, sizes) in wanted {
            match run(&Bench::new(device), black_box(size(*sizes))) {
                Ok(measured) => self.add_row(table, name, measured, &baselines),
                Err(error) => table.fail(name, &*error),
            }
        }
    }

    /// Each baseline's checksum must be near ours.
    fn add_row(&self, table: &mut Table, name: &str, measured: Measured, baselines: &[Timed]) {
        let (Measured { mut row, checksum }, mut times) = (measured, Vec::new());
        for theirs in baselines.iter().filter(|it| it.name == name) {
            let (column, tolerance) = (theirs.way.column(), (self.tolerance)(name, theirs.way));
            if let Err(error) = require(
                (theirs.checksum - checksum).abs() <= tolerance * checksum,
                &format!("the checksum of {column} is {}, not {checksum}", theirs.checksum),
            ) {
                table.fail(name, &*error);
                continue;
            }
            row.baselines.push(Baseline::new(column, theirs.time));
            times.push(theirs.time);
        }
        row.baselines.extend(times.into_iter().reduce(f64::min).map(|it| Baseline::new(BEST, it)));
        table.push(Row { work: name.into(), ..row });
    }
}
