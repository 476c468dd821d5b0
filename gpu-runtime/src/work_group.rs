//! Operations that combine a value from each work-item of a group.
//!
//! A kernel calls them by this path, as `work_group::sum(x)`. Like [`barrier`](crate::barrier), each
//! must be reached by the whole group, and acts as one. Items are counted by their local ids, with
//! dimension 0 fastest. Outside a kernel they panic.
//!
//! ```
//! use gpu_runtime::prelude::*;
//!
//! #[kernel]
//! fn share_of_group(x: &mut [f32]) {
//!     let mine = x[global_id(0)];
//!     x[global_id(0)] = mine / work_group::sum(mine);
//! }
//!
//! let mut x = [1.0, 3.0, 5.0, 5.0];
//! share_of_group(&mut x).over(4).group(2).run()?;
//! assert_eq!(x, [0.25, 0.75, 0.5, 0.5]);
//! # Ok::<(), gpu_runtime::Error>(())
//! ```
#![deny(unsafe_code)]

use crate::ids::outside_a_kernel;
use crate::{Number, Scalar};

macro_rules! collectives {
    ($($(#[$doc:meta])* fn $name:ident$(<T: $bound:ident>)?($($parameter:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name$(<T: $bound>)?($($parameter: $ty),*) -> $result {
            $(let _ = $parameter;)*
            outside_a_kernel(concat!("work_group::", stringify!($name)))
        }
    )*};
}

collectives! {
    /// The sum of the group's values. With debug assertions, an integer sum that does not fit its
    /// type is a fault, and otherwise it wraps.
    ///
    /// Every device adds floats in one tree: neighbours in pairs, then neighbouring pairs, and so on.
    /// Five values give `((a + b) + (c + d)) + e`.
    fn sum<T: Number>(value: T) -> T;
    /// The least of the group's values. Like `f32::min`, it passes over NaN.
    fn min<T: Scalar>(value: T) -> T;
    /// The greatest of the group's values. Like `f32::max`, it passes over NaN.
    fn max<T: Scalar>(value: T) -> T;
    /// The sum of the values of the items before this one; zero for the first. Integers overflow
    /// as in [`sum`].
    ///
    /// Those values fill whole blocks of the tree of [`sum`], which are added to zero, the nearest
    /// first. The eighth item gets `((a + b) + (c + d)) + ((e + f) + (g + 0.0))`.
    fn exclusive_sum<T: Number>(value: T) -> T;
    /// As [`sum`], but integers always wrap.
    fn wrapping_sum<T: Number>(value: T) -> T;
    /// As [`exclusive_sum`], but integers always wrap.
    fn wrapping_exclusive_sum<T: Number>(value: T) -> T;
    /// Whether the flag is set in any item of the group.
    fn any(flag: bool) -> bool;
    /// Whether the flag is set in every item of the group.
    fn all(flag: bool) -> bool;
    /// The value of the item numbered `from`, which must be the same for the whole group. If the
    /// group has no such item, that is a fault.
    fn broadcast<T: Scalar>(value: T, from: usize) -> T;
}
