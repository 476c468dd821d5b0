//! Scans, reductions, sorts, compaction, sums by key, argmin and argmax, on arrays of any length.
//!
//! Each function takes host arrays, [`Buffer`](crate::Buffer)s or a graph's arrays, and returns an
//! [`Algorithm`] to run, to queue, or to make a task of a [`Graph`](crate::Graph).
//!
//! ```
//! use gpu_runtime::algorithms::{compact, sort};
//!
//! let (x, keep) = ([5.0, -1.0, 9.0, 2.0], [true, true, false, true]);
//! let (mut kept, mut count) = ([0.0; 4], 0);
//! compact(&x, &keep, &mut kept, &mut count).run()?;
//! sort(&mut kept[..count]).run()?;
//! assert_eq!(kept[..count], [-1.0, 2.0, 5.0]);
//! # Ok::<(), gpu_runtime::Error>(())
//! ```

mod best;
mod call;
mod compaction;
pub(crate) mod execute;
mod host;
mod lister;
pub(crate) mod outline;
mod overflow;
mod radix;
mod runs;
mod scan;
mod scanning;
mod sorting;
mod sums;
mod tiles;
mod widening;

pub use best::{argmax, argmin};
pub use call::Algorithm;
pub use compaction::compact;
pub use runs::sum_by_key;
pub use scan::{exclusive_scan, inclusive_scan, reduce};
pub use sorting::{sort, sort_by_key};
pub use sums::{exclusive_sum, inclusive_sum};
pub use widening::Sums;
