//! Keeps a forked child from waiting for its parent's threads, which it does not have.

use super::Registry;
use crate::{Error, ErrorKind, Result};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static FORKS: AtomicUsize = AtomicUsize::new(0);

/// The loader runs this. A first use would be too late: the program may start rayon's threads
/// itself, and then fork.
#[cfg(unix)]
#[used]
#[allow(unsafe_code)]
// SAFETY: these sections hold the functions that a loader calls, and this needs nothing set up.
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static WATCH_FOR_FORKS: extern "C" fn() = {
    extern "C" fn count() {
        FORKS.fetch_add(1, Relaxed);
    }
    extern "C" fn watch() {
        // SAFETY: the handler only changes an atomic, which a new child may do.
        unsafe { libc::pthread_atfork(None, None, Some(count)) };
    }
    watch
};

/// Tells a process from those that it was forked from.
#[derive(Clone, Copy, PartialEq)]
pub struct Process(usize);

impl Process {
    #[inline]
    pub fn current() -> Self {
        Self(FORKS.load(Relaxed))
    }

    #[inline]
    pub fn is_forked(self) -> bool {
        self.0 != 0
    }
}

/// The error of using, in a forked child, what a driver made for the parent.
pub fn inherited_driver() -> Error {
    Error::new(
        ErrorKind::Driver,
        "the driver was loaded before this process was forked, and does not work in a child; \
         use `Device::threads()`, or fork before the first use of a device",
    )
}

/// State that a forked child starts anew, since a thread of the parent may have been changing it.
#[derive(Default)]
pub struct PerProcess<T> {
    first: T,
    children: Registry<Process, T>,
}

impl<T: Default> PerProcess<T> {
    pub const fn new(first: T) -> Self {
        Self { first, children: Registry::new() }
    }

    #[inline]
    pub fn get(&self) -> &T {
        let process = Process::current();
        if process.is_forked() { self.children.get(&process, T::default) } else { &self.first }
    }
}

/// Something that needs a driver or a thread of the process that made it. A child cannot use it,
/// and does not drop it.
pub struct ProcessBound<T>(Option<T>, Process);

impl<T> ProcessBound<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value), Process::current())
    }

    #[inline]
    pub fn get(&self) -> Result<&T> {
        self.0.as_ref().filter(|_| self.1 == Process::current()).ok_or_else(inherited_driver)
    }

    #[inline]
    pub fn get_mut(&mut self) -> Result<&mut T> {
        self.0.as_mut().filter(|_| self.1 == Process::current()).ok_or_else(inherited_driver)
    }
}

impl<T> Drop for ProcessBound<T> {
    fn drop(&mut self) {
        if self.1 != Process::current() {
            std::mem::forget(self.0.take());
        }
    }
}
