//! The functions that tell a work-item where it is.
//!
//! The macros replace calls of them. Only a plain body calls these declarations.
#![deny(unsafe_code)]

use std::cell::Cell;

/// A work-item of a plain body.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub ids: [usize; 3],
    pub size: [usize; 3],
    pub group: [usize; 3],
    pub pass: usize,
}

thread_local! {
    static CURRENT: Cell<Option<Item>> = const { Cell::new(None) };
}

/// Until it is dropped, the thread is a work-item.
pub(crate) struct Inside(Option<Item>);

pub(crate) fn enter(item: Item) -> Inside {
    Inside(CURRENT.replace(Some(item)))
}

impl Drop for Inside {
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

#[track_caller]
pub(crate) fn outside_a_kernel(name: &str) -> ! {
    panic!("`{name}` can only be called in the body of a `#[kernel]`")
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident: $value:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// `dimension` must be a literal 0, 1 or 2.
        ///
        /// # Panics
        /// If it is called outside a kernel.
        #[must_use]
        #[track_caller]
        pub fn $name(dimension: usize) -> usize {
            let Some(item) = CURRENT.get() else { outside_a_kernel(stringify!($name)) };
            let value: fn(usize, usize, usize) -> usize = $value;
            value(item.ids[dimension], item.size[dimension], item.group[dimension])
        }
    )*};
}

ids! {
    /// This work-item's position in the range.
    global_id: |id, _, _| id;
    /// The size of the range, as given to [`Launch::over`](crate::Launch::over).
    global_size: |_, size, _| size;
    /// This work-item's position in its group.
    local_id: |id, _, group| id % group;
    /// The size of a group, as given to [`Launch::group`](crate::Launch::group).
    local_size: |_, _, group| group;
    /// The position of this work-item's group among the groups.
    group_id: |id, _, group| id / group;
    /// The number of groups.
    num_groups: |_, size, group| size / group;
}

/// The number of the current pass, from 0. See [`Launch::passes`](crate::Launch::passes).
///
/// A plain function runs once, so outside a kernel this is 0.
#[must_use]
pub fn pass_id() -> usize {
    CURRENT.get().map_or(0, |item| item.pass)
}

/// Waits for all work-items of the group, and lets them see what each other wrote before it.
///
/// # Panics
/// If it is called outside a kernel.
#[track_caller]
pub fn barrier() {
    outside_a_kernel("barrier")
}
