//! Holds a thread's kernels back, and launches a run of them as one where that comes again and again.
#![cfg(any(feature = "cuda", feature = "vulkan"))]

use crate::backend::Replay;
use crate::{Result, lock};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Acquire, Ordering::Release};
use std::sync::{Arc, Mutex};

/// A queue that can launch a chain of kernels. Clones are the same queue.
pub trait Chaining: Clone + Send + Sync + 'static {
    /// All that a launch needs.
    type Command: Clone + Send + Sync;
    type Chain: Send + Sync;

    fn holder(&self) -> &Holder<Self::Command>;

    /// # Safety
    /// Whoever made the command must have made the promise of [`Queue::run`](super::driver::Queue::run).
    unsafe fn launch(&self, command: &Self::Command) -> Result<()>;

    /// `None` if they are better launched one by one.
    fn chain(&self, commands: &[Arc<Self::Command>]) -> Result<Option<Self::Chain>>;

    /// Whether the commands can take the places of the chain's.
    fn suits(chain: &Self::Chain, commands: &[Arc<Self::Command>]) -> bool;

    /// Gives them those places.
    fn update(&self, chain: &mut Self::Chain, commands: &[Arc<Self::Command>]) -> Result<()>;

    /// # Safety
    /// As for `launch`, of each of its commands.
    unsafe fn launch_chain(&self, chain: &Self::Chain) -> Result<()>;

    /// Launches a command, or holds it back for this thread's replay.
    ///
    /// # Safety
    /// As for `launch`.
    #[inline]
    unsafe fn launch_or_hold(&self, command: &Self::Command) -> Result<()> {
        let holder = self.holder().thread.load(Acquire);
        if holder != 0 && holder == this_thread() {
            lock(&self.holder().held).push(Arc::new(command.clone()));
            return Ok(());
        }
        // SAFETY: the caller's promise.
        self.release().and_then(|()| unsafe { self.launch(command) })
    }

    /// Launches the held kernels one by one. Every other command must call this first.
    #[inline]
    fn release(&self) -> Result<()> {
        match self.holder().thread.load(Acquire) {
            0 => Ok(()),
            _ => launch_each(self, &mut lock(&self.holder().held)),
        }
    }
}

pub struct Holder<C> {
    /// The thread whose kernels are held back; 0 for none.
    thread: AtomicUsize,
    /// It stays locked while they are launched, so that no other command can pass them.
    held: Mutex<Vec<Arc<C>>>,
}

impl<C> Default for Holder<C> {
    fn default() -> Self {
        Self { thread: AtomicUsize::new(0), held: Mutex::default() }
    }
}

/// Tells this thread from the others that live. It is not 0.
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

fn launch_each<Q: Chaining>(queue: &Q, held: &mut Vec<Arc<Q::Command>>) -> Result<()> {
    // SAFETY: whoever queued each has made the promise.
    held.drain(..).try_for_each(|command| unsafe { queue.launch(&command) })
}

pub struct Recording<Q: Chaining> {
    queue: Q,
    kept: Vec<Option<Arc<Q::Command>>>,
    /// How many kernels were held back at the last end.
    last_count: usize,
    chain: Option<Q::Chain>,
}

impl<Q: Chaining> Recording<Q> {
    pub fn new(queue: Q) -> Self {
        Self { queue, kept: Vec::new(), last_count: 0, chain: None }
    }
}

impl<Q: Chaining> Replay for Recording<Q> {
    fn begin(&mut self) -> Result<()> {
        self.queue.release().map(|()| self.queue.holder().thread.store(this_thread(), Release))
    }

    fn keep(&mut self, number: usize) -> bool {
        self.kept.resize(self.kept.len().max(number + 1), None);
        self.kept[number] = lock(&self.queue.holder().held).last().cloned();
        self.kept[number].is_some()
    }

    unsafe fn repeat(&mut self, numbers: Range<usize>) {
        if !numbers.is_empty() {
            lock(&self.queue.holder().held).extend(self.kept[numbers].iter().flatten().cloned());
        }
    }

    /// A chain takes long to make, so there is one only when as many kernels come twice in a row.
    fn end(&mut self) -> Result<()> {
        let (queue, mut held) = (&self.queue, lock(&self.queue.holder().held));
        let is_steady =
            std::mem::replace(&mut self.last_count, held.len()) == held.len() && held.len() > 1;
        let suitable = self.chain.take_if(|it| Q::suits(it, &held));
        let updated = suitable.and_then(|mut it| queue.update(&mut it, &held).ok().map(|()| it));
        let warn = |error: &_| log::warn!("a plan's kernels are launched one by one: {error}");
        let make = || queue.chain(&held).inspect_err(warn).ok()?;
        let launched = match updated.or_else(|| is_steady.then(make)?) {
            Some(chain) => {
                #[cfg(feature = "testing")]
                crate::hooks::count_graph_launch();
                held.clear();
                // SAFETY: its commands are the held ones, each of which came with the promise.
                unsafe { queue.launch_chain(self.chain.insert(chain)) }
            }
            None => launch_each(queue, &mut held),
        };
        queue.holder().thread.store(0, Release);
        launched
    }
}
