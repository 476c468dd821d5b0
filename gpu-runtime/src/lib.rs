//! Runs plain Rust on GPUs, on any OpenCL device, and on threads where there is none.
//!
//! ```
//! use gpu_runtime::prelude::*;
//!
//! #[kernel]
//! fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
//!     #[parallel]
//!     for i in 0..y.len() {
//!         y[i] += a * x[i];
//!     }
//! }
//!
//! let (x, mut y) = (vec![1.0, 2.0], vec![10.0, 20.0]);
//! let report = saxpy(2.0, &x, &mut y).run()?;
//! assert_eq!(y, [12.0, 24.0]);
//! println!("ran on {}", report.device());
//!
//! // What would panic is an error, with Rust's message.
//! let error = saxpy(2.0, &x[..1], &mut y).run().unwrap_err();
//! assert!(error.to_string().contains("the len is 1 but the index is 1"));
//! # Ok::<(), gpu_runtime::Error>(())
//! ```
//!
//! Write code with [`kernel`](macro@kernel), [`gpu!`] and [`device`](macro@device), run it through
//! a [`Launch`], and keep data on a [`Device`] in a [`Buffer`] or a [`Graph`].
//!
//! # The methods that kernels can use
//!
#![doc = gpu_macros::operations!(list)]

// The helpers of this crate are expanded like any user's.
extern crate self as gpu_runtime;

// `tests/layers.rs` gives the order in which the modules may use each other.
mod array;
mod backend;
mod body;
mod buffer;
mod capture;
mod description;
mod device;
mod error;
#[cfg(any(feature = "glam", feature = "half", feature = "num-complex"))]
mod foreign;
mod fusion;
mod graph;
#[cfg(feature = "testing")]
mod hooks;
mod host_array;
mod ids;
mod kernel;
mod launch;

mod profile;
mod range;
mod steps;
mod sync;
mod value;
mod variant;

pub mod algorithms;
pub mod math;
pub mod random;
pub mod raw;
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod testing;
#[cfg(feature = "timely")]
pub mod timely;
pub mod work_group;

use error::limit;
use sync::lock;

pub use array::{Array, ArrayMut, Total};
pub use buffer::{Buffer, BufferView, BufferViewMut};
pub use description::{DeviceKind, Limits};
pub use device::{Device, Inexactness};
pub use error::{Error, ErrorKind, Result};
pub use graph::{
    Decision, Download, Execution, Graph, GraphArray, Plan, Policy, Snapshot, Upload, Work,
};
pub use ids::{
    barrier, global_id, global_size, group_id, local_id, local_size, num_groups, pass_id,
};
pub use kernel::DeviceFn;
pub use launch::{Check, Launch, Piece, Progress, Ranged, Report, Skipped, Unranged};
pub use profile::{Profile, TaskProfile, Transfer};
pub use range::Extent;
pub use value::{Element, Float, Int, Number, Scalar};
pub use variant::Variant;

/// A kernel is written in one of two styles. In loop style it is the plain Rust function with
/// `#[parallel]` on one to four nested loops. In work-item style the body runs once for each id.
///
/// ```
/// use gpu_runtime::prelude::*;
///
/// #[kernel]
/// fn sum(x: &[f32], #[reduce(add)] total: &mut f32) {
///     #[parallel]
///     for i in 0..x.len() {
///         *total += x[i];
///     }
/// }
///
/// #[kernel]
/// fn square<T: Float>(x: &mut [T]) {
///     let i = global_id(0);
///     x[i] = x[i] * x[i];
/// }
///
/// let (mut x, mut total) = ([1.0, 2.0, 3.0], 0.0);
/// square(&mut x).over(3).run()?;
/// sum(&x, &mut total).run()?;
/// assert_eq!(total, 14.0);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
///
/// `#[kernel(fast_math)]` allows fused operations and approximate `/` and `sqrt`.
/// `#[kernel(reorder)]` lets the float sums and products of its inner loops be taken in another
/// order, so that a few long rows can fill a GPU. A launch still gives the same bits on every run.
/// `#[kernel(allow_races)]` turns off the check that no two work-items collide on an element.
/// `#[kernel(crate = path)]` names a renamed or re-exported runtime.
///
pub use gpu_macros::kernel;

/// A marked function is a helper: kernels can call it, and so can ordinary code. It comes with a
/// hidden type of the same name, so no module or type beside it can have that name.
///
/// ```
/// use gpu_runtime::prelude::*;
///
/// #[device]
/// fn mix(a: f32, b: f32, t: f32) -> f32 {
///     a + (b - a) * t
/// }
///
/// let mut ramp = [0.0; 3];
/// gpu!(|i| ramp[i] = mix(10.0, 20.0, i as f32 / 2.0)).over(3).run()?;
/// assert_eq!(ramp, [10.0, mix(10.0, 20.0, 0.5), 20.0]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
///
/// A marked struct or enum must be `Copy`, and becomes an [`Element`]. Its methods and operators are
/// in marked `impl`s, and the comparisons that it derives stand below the mark.
///
/// ```
/// use gpu_runtime::prelude::*;
///
/// #[device]
/// #[derive(Clone, Copy, Debug, PartialEq)]
/// struct Span(f32, f32);
///
/// #[device]
/// impl Span {
///     fn widened(self, by: f32) -> Self {
///         Self(self.0 - by, self.1 + by)
///     }
/// }
///
/// let mut spans = [Span(0.0, 1.0)];
/// gpu!(|i| spans[i] = spans[i].widened(0.5)).over(1).run()?;
/// assert_eq!(spans, [Span(-0.5, 1.5)]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
///
pub use gpu_macros::device;

/// Makes a [`Launch`] of a closure over one to three ids. What it captures are its arguments.
///
/// A capture is an array if it is indexed, iterated, given a slice's method or passed as `&mut a`,
/// and otherwise a value.
///
/// ```
/// use gpu_runtime::prelude::*;
///
/// let (width, mut table) = (3, vec![0; 6]);
/// gpu!(|x, y| table[y * width + x] = (x + 1) * (y + 1)).over([width, 2]).run()?;
/// assert_eq!(table, [1, 2, 3, 2, 4, 6]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[macro_export]
macro_rules! gpu {
    ($($closure:tt)*) => {
        $crate::__private::closure!($crate $($closure)*)
    };
}

/// Makes a closure that a kernel can take for its parameter `impl Fn`.
///
/// It captures values by copy. They are arguments of the launch, so new ones build nothing.
///
/// ```
/// use gpu_runtime::prelude::*;
///
/// #[kernel]
/// fn map(f: impl Fn(f32) -> f32, x: &mut [f32]) {
///     #[parallel]
///     for v in x.iter_mut() {
///         *v = f(*v);
///     }
/// }
///
/// let (mut x, k) = ([1.0, 2.0], 3.0f32);
/// let scaled = device_fn!(move |v: f32| v * k + 1.0);
/// map(scaled, &mut x).run()?;
/// assert_eq!(x, [scaled(1.0), scaled(2.0)]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[macro_export]
macro_rules! device_fn {
    ($($closure:tt)*) => { $crate::__private::device_fn!($crate $($closure)*) };
}

/// All that most programs need: `use gpu_runtime::prelude::*;`.
pub mod prelude {
    pub use crate::{
        Buffer, Device, DeviceKind, Download, ErrorKind, Float, Graph, GraphArray, Int, Launch,
        Number, Plan, Policy, Report, Scalar, Snapshot, Upload, barrier, device_fn, global_id,
        global_size, gpu, group_id, local_id, local_size, num_groups, pass_id, work_group,
    };
    pub use gpu_macros::{device, kernel};
}

/// What generated code uses. It changes with the macros, and is no API.
#[doc(hidden)]
pub mod __private {
    pub use crate::array::{Argument, Array, ArrayMut, Total};
    pub use crate::backend::cpu::plain::{PlainBody, like, taking};
    pub use crate::body::{
        CHECK_ALL, Context, Definition, FEW_LANES, Flow, Frame, HostVariants, Inputs, LANES, Setup,
        Site, Spread, View, address, advanced, all_are, distance, each_row, field, float, is_below,
        is_int, iterations, lane_count, neutral, overflowing_item, positive, read_field, rises_by,
        stored, to_index, total_of_lanes, write_field,
    };
    pub use crate::capture::{
        CaptureArray, CaptureArrayMut, CaptureValue, Elements, Indexed, IndexedMut, IndexesAnyhow,
        Iterated, IteratesAnyhow, Measure, Sliced, SlicedMut, Table, checked_argument, has_length,
    };
    #[cfg(any(feature = "glam", feature = "half", feature = "num-complex"))]
    pub use crate::foreign::exported as foreign;
    pub use crate::kernel::*;
    pub use crate::launch::{Launch, Ranged, Unranged, launch};
    pub use crate::{__by_fields as by_fields, __hides as hides};

    pub use crate::range::Tile;
    pub use crate::value::{
        Builtin, ByValue, Direct, Element, Field, Float, Held, InFamily, Int, Loan, Number, Plain,
        Reach, Scalar, Type, TypeName, Value, Words, greatest, is_held, is_plain, laid_out, passed,
        retyped, same,
    };
    pub use crate::work_group;
    pub use gpu_compiler::Reduction;
    pub use gpu_macros::{closure, device_closure as device_fn};
    pub use std::convert::identity;

    pub mod ids {
        pub use crate::ids::*;
    }
}
