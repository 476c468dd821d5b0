//! The sizes of group that a device and a kernel allow.
#![deny(unsafe_code)]

use super::Driven;
use super::driver::{Driver, Resources};
use crate::{Error, Result};

impl<D: Driver> Driven<D> {
    pub(super) fn resources(&self, kernel: &D::Kernel) -> Result<Resources> {
        let (resources, most) =
            (self.driver.resources(kernel)?, self.abilities.limits.max_group_items);
        Ok(Resources { most_items: resources.most_items.clamp(1, most), ..resources })
    }

    /// Refuses a group above the limit that the driver gives for one kernel, where that is real.
    pub(super) fn check_kernel_limit(&self, group: [usize; 3], most_items: usize) -> Result<()> {
        let items: usize = group.iter().product();
        if items <= most_items || self.abilities.understates_kernel_limits {
            return Ok(());
        }
        Err(Error::refused(format_args!(
            "a group of {items} work-items ({group:?}) is too large: the driver's limit for this kernel is {most_items} work-items"
        )))
    }

    /// A group of at most `most` threads for a box of threads.
    pub(super) fn group_for(&self, threads: [usize; 3], most: usize) -> [usize; 3] {
        let (limits, mut group, mut left) =
            (self.abilities.limits.max_group_size, [1; 3], 1 << most.ilog2());
        if self.is_cpu {
            // Only two shapes, since each one costs a compilation.
            let along = usize::from(threads[0] < 8 && threads[1] > threads[0]);
            group[along] = limits[along].min(left);
            return group;
        }
        // A row of 32 keeps accesses together, and the other dimensions then share what they load.
        for (dimension, wanted) in [(0, 32), (1, left), (2, left), (0, left)] {
            let useful = threads[dimension].next_power_of_two().min(1 << limits[dimension].ilog2());
            let grown = (useful >> group[dimension].ilog2()).min(wanted).min(left);
            group[dimension] *= grown;
            left >>= grown.ilog2();
        }
        group
    }

    pub(super) fn check_group(&self, group: [usize; 3]) -> Result<()> {
        let limits = &self.abilities.limits;
        let (most_items, most_size) = (limits.max_group_items, limits.max_group_size);
        let items: usize = group.iter().product();
        if items <= most_items && group.iter().zip(most_size).all(|(size, most)| *size <= most) {
            return Ok(());
        }
        Err(Error::refused(format_args!(
            "a group of {items} work-items ({group:?}) is too large: the limit is {most_items} work-items, within {most_size:?}"
        )))
    }
}
