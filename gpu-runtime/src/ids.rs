//! The functions that tell a work-item where it is.
//!
//! The macros replace calls of them. These declarations serve the type checker and the reader.
#![deny(unsafe_code)]

#[track_caller]
pub(crate) fn outside_a_kernel(name: &str) -> ! {
    panic!("`{name}` can only be called in the body of a `#[kernel]`")
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// `dimension` must be a literal 0, 1 or 2.
        ///
        /// # Panics
        /// If it is called outside a kernel.
        #[must_use]
        #[track_caller]
        pub fn $name(dimension: usize) -> usize {
            let _ = dimension;
            outside_a_kernel(stringify!($name))
        }
    )*};
}

ids! {
    /// This work-item's position in the range.
    global_id;
    /// The size of the range, as given to [`Launch::over`](crate::Launch::over).
    global_size;
    /// This work-item's position in its group.
    local_id;
    /// The size of a group, as given to [`Launch::group`](crate::Launch::group).
    local_size;
    /// The position of this work-item's group among the groups.
    group_id;
    /// The number of groups.
    num_groups;
}

/// The number of the current pass, from 0. See [`Launch::passes`](crate::Launch::passes).
///
/// A plain function runs once, so outside a kernel this is 0.
#[must_use]
pub fn pass_id() -> usize {
    0
}

/// Waits for all work-items of the group, and lets them see what each other wrote before it.
///
/// # Panics
/// If it is called outside a kernel.
#[track_caller]
pub fn barrier() {
    outside_a_kernel("barrier")
}
