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
