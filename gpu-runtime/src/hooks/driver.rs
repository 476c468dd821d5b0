//! Hooks that change what drivers seem to do. Each holds for the whole process.

use crate::{Error, ErrorKind, Result, lock};
use smallvec::SmallVec;
use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

static SABOTEUR: Hook<Saboteur> = Hook::new();
static IMPOSTOR: Hook<Impostor> = Hook::new();
static EDITOR: Hook<Editor> = Hook::new();
static LARGEST_PIECE: AtomicUsize = AtomicUsize::new(usize::MAX);
static PRETENDS_DISPLAY: AtomicBool = AtomicBool::new(false);
static PRETENDS_WINDOWS: AtomicBool = AtomicBool::new(false);

/// Given the name of each OpenCL or Vulkan call, returns 0 to let it through or the status to fail it with.
pub type Saboteur = Box<dyn FnMut(&'static str) -> i32 + Send>;

/// Given the function of each query, and the `CL_..` number of the value that it asks for or 0 for
/// a list of handles, may return bytes to take the place of the driver's answer.
pub type Impostor = Box<dyn FnMut(&'static str, u32) -> Option<Vec<u8>> + Send>;

/// Given the source of each program, returns what the driver is to build.
pub type Editor = Box<dyn FnMut(&str) -> String + Send>;

/// Takes no lock while it is unset, since the benchmark runs with these hooks.
struct Hook<T> {
    is_set: AtomicBool,
    function: Mutex<Option<T>>,
}

impl<T> Hook<T> {
    const fn new() -> Self {
        Self { is_set: AtomicBool::new(false), function: Mutex::new(None) }
    }

    fn set(&self, function: Option<T>) {
        self.is_set.store(function.is_some(), Relaxed);
        *lock(&self.function) = function;
    }

    fn call<R>(&self, call: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.is_set.load(Relaxed).then(|| lock(&self.function).as_mut().map(call))?
    }
}

/// Replaces the saboteur.
pub fn sabotage(saboteur: Option<Saboteur>) {
    SABOTEUR.set(saboteur);
}

/// Replaces the impostor. Devices are queried once, when they are first listed.
pub fn impersonate(impostor: Option<Impostor>) {
    IMPOSTOR.set(impostor);
}

/// Replaces the editor. The cache's keys do not show its work.
pub fn edit_sources(editor: Option<Editor>) {
    EDITOR.set(editor);
}

/// Lowers the bytes of one fill, copy or map, the threads of one dispatch, and the work-items
/// between a reduction's looks for a fault.
pub fn limit_pieces(most: usize) {
    LARGEST_PIECE.store(most.max(1), Relaxed);
}

/// Treats drivers as on Windows.
pub fn pretend_windows() {
    PRETENDS_WINDOWS.store(true, Relaxed);
}

/// Treats each Vulkan device as one that may drive a display.
pub fn pretend_display() {
    PRETENDS_DISPLAY.store(true, Relaxed);
}

#[cfg(feature = "vulkan")]
pub(crate) fn pretends_display() -> bool {
    PRETENDS_DISPLAY.load(Relaxed)
}

/// Whether `GPU_TEST_SOFTWARE_IS_GPU` is set, so that lavapipe is given all that a GPU would be.
#[cfg(feature = "vulkan")]
pub(crate) fn software_poses_as_gpu() -> bool {
    std::env::var_os("GPU_TEST_SOFTWARE_IS_GPU").is_some()
}

/// Whether its value is `nvidia`, so that modules also avoid the faults of that maker's compiler.
#[cfg(feature = "vulkan")]
pub(crate) fn software_poses_as_nvidia() -> bool {
    std::env::var_os("GPU_TEST_SOFTWARE_IS_GPU").is_some_and(|it| it == "nvidia")
}

pub(crate) fn injected_status(function: &'static str) -> i32 {
    SABOTEUR.call(|saboteur| saboteur(function)).unwrap_or(0)
}

pub(crate) fn impersonated(
    function: &'static str,
    name: u32,
    answer: Result<SmallVec<[u8; 16]>>,
) -> Result<SmallVec<[u8; 16]>> {
    IMPOSTOR.call(|impostor| impostor(function, name)).flatten().map_or(answer, |it| Ok(it.into()))
}

pub(crate) fn impersonated_handles(
    function: &'static str,
    answer: Result<Vec<*mut c_void>>,
) -> Result<Vec<*mut c_void>> {
    let Some(bytes) = IMPOSTOR.call(|impostor| impostor(function, 0)).flatten() else {
        return answer;
    };
    let (addresses, []) = bytes.as_chunks() else {
        return Err(Error::new(ErrorKind::Driver, "the impostor gave part of a handle"));
    };
    let handle = |it: &_| std::ptr::with_exposed_provenance_mut(usize::from_ne_bytes(*it));
    Ok(addresses.iter().map(handle).collect())
}

pub(crate) fn edited(source: &str) -> String {
    EDITOR.call(|editor| editor(source)).unwrap_or_else(|| source.to_owned())
}

pub(crate) fn largest_piece() -> usize {
    LARGEST_PIECE.load(Relaxed)
}

pub(crate) fn pretends_windows() -> bool {
    PRETENDS_WINDOWS.load(Relaxed)
}

thread_local!(static GRAPH_LAUNCHES: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });

/// How many chains of kernels, such as CUDA graphs, this thread has launched.
pub fn graph_launches() -> usize {
    GRAPH_LAUNCHES.get()
}

#[cfg(any(feature = "cuda", feature = "vulkan"))]
pub(crate) fn count_graph_launch() {
    GRAPH_LAUNCHES.set(GRAPH_LAUNCHES.get() + 1);
}
