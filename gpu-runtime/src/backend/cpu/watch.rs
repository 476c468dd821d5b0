//! Looks for races as a job runs on the host.
//!
//! Each part of an element in doubt has a mark: its first toucher, and the flags of `abi::touch`. In a
//! work-group kernel that toucher is a group, and a second mark tells its items apart between two barriers.

use super::racecheck::{Histories, Touch};
use super::{Cpu, frame};
use crate::backend::{Backend, Block, Job};
use crate::body::{Access, Observer};
use crate::kernel::{Role, Toucher};
use crate::range::Tile;
use crate::{Error, Result};
use gpu_compiler::abi::touch::{CHANGED, COLLISION, FLAG_BITS, READ, SHARED, STORED};
use gpu_compiler::proof::{Doubt, Sharing};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// Set in an element's first mark while a thread works on it.
const LOCKED: u64 = 1 << 63;
/// Room for the number of an item in its group, below the count of barriers.
const MEMBER_BITS: u32 = 24;

/// What the threads of a job share.
pub struct Watch {
    /// One for each of the kernel's arrays.
    arrays: Vec<Option<Watched>>,
    is_racecheck: bool,
    has_changed: AtomicBool,
    has_shared_stores: AtomicBool,
}

struct Watched {
    doubt: Doubt,
    /// The first byte of each part, and the first byte and the size of each of its scalars.
    parts: Vec<(usize, Vec<(usize, usize)>)>,
    /// How many marks a part has.
    levels: usize,
    /// None for a local array, of which each thread has its own.
    marks: Option<Marks>,
}

/// Zeroed memory that costs only the pages which are used.
struct Marks(Block);

impl Marks {
    fn new(array: &Watched) -> Result<Self> {
        let words = array.doubt.count().saturating_mul(array.parts.len() * array.levels);
        Cpu::Threads.allocate(words.max(1).saturating_mul(8), true).map(Self)
    }

    #[inline]
    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the block is this one's own, was zeroed, and is aligned for words.
        unsafe { std::slice::from_raw_parts(self.0.handle.cast(), self.0.capacity / 8) }
    }
}

impl Drop for Marks {
    fn drop(&mut self) {
        // SAFETY: that back end made the block, and nothing uses it after this.
        unsafe { Cpu::Threads.free(Block::new(self.0.handle, self.0.capacity, false)) }
    }
}

impl Watch {
    /// The race checker takes no proof's word that items are apart.
    pub fn new(job: &Job, is_racecheck: bool) -> Result<Self> {
        let (instance, proof) = (job.instance, job.proof);
        let doubt = |id: usize| match (instance.arrays[id].role, proof.sharing[id]) {
            _ if !is_racecheck => proof.doubts.iter().find(|it| it.array == id).cloned(),
            (_, Sharing::Reduced(_)) => None,
            (_, Sharing::Unchecked) if !instance.options.allow_races => None,
            (Role::Write | Role::Local(_), _) => Some(Doubt::whole(id, 0..frame::len_of(job, id))),
            _ => None,
        };
        let watched = |id: usize| {
            let Some(doubt) = doubt(id) else { return Ok(None) };
            let parts = instance.usage(id).parts.iter().map(|part| {
                let mut scalars = Vec::new();
                part.ty.each_scalar(part.offset, &mut |ty, at| scalars.push((at, ty.size())));
                (part.offset, scalars)
            });
            let levels = 1 + usize::from(instance.is_grouped);
            let watched = Watched { doubt, parts: parts.collect(), levels, marks: None };
            let marks = instance.arrays[id].local_len.is_none().then(|| Marks::new(&watched));
            Ok(Some(Watched { marks: marks.transpose()?, ..watched }))
        };
        Ok(Self {
            arrays: (0..instance.arrays.len()).map(watched).collect::<Result<_>>()?,
            is_racecheck,
            has_changed: AtomicBool::new(false),
            has_shared_stores: AtomicBool::new(false),
        })
    }

    pub fn is_racecheck(&self) -> bool {
        self.is_racecheck
    }

    pub fn watches(&self, array: usize) -> bool {
        self.arrays[array].is_some()
    }

    /// Whether a store has changed an element in doubt.
    pub fn has_changed(&self) -> bool {
        self.has_changed.load(Relaxed)
    }

    /// Whether no item has touched an element that another has stored to.
    pub fn found_apart(&self) -> bool {
        !self.has_shared_stores.load(Relaxed)
    }
}

/// One thread's part in a watch.
pub struct Watcher<'a> {
    job: &'a Job<'a>,
    watch: &'a Watch,
    local_marks: Vec<Option<Marks>>,
    /// The ids at which the present item or group starts, and the number of those.
    start: [usize; 3],
    owner: u64,
    member: usize,
    /// How many groups and barriers the thread has passed.
    phase: u64,
    histories: Option<Histories>,
    pub race: Option<Error>,
}

/// A mark after one more touch. `differs` says of a store whether it changes the element.
#[inline]
fn marked(mark: u64, toucher: u64, differs: Option<bool>) -> u64 {
    let (flags, first) = (mark as u8 % (1 << FLAG_BITS), mark >> FLAG_BITS);
    let own = match differs {
        None => READ,
        Some(false) => STORED,
        Some(true) if flags & STORED == 0 => STORED | CHANGED,
        Some(true) => READ | CHANGED,
    };
    match flags {
        0 => toucher << FLAG_BITS | u64::from(own),
        _ => mark | u64::from(own | if first == toucher { 0 } else { SHARED }),
    }
}

fn has_all(mark: u64, flags: u8) -> bool {
    mark as u8 & flags == flags
}

/// Stores a scalar with a relaxed atomic, and says whether it differs from the one that was there.
///
/// # Safety
/// Both must point to scalars of this size, and no other thread may store to `into` meanwhile.
#[inline]
unsafe fn replace(into: *mut u8, from: *const u8, size: usize) -> bool {
    macro_rules! through {
        ($atomic:ty) => {{
            // SAFETY: the caller's promise, and other threads load it atomically.
            let (cell, value) = unsafe {
                (<$atomic>::from_ptr(into.cast()), from.cast::<$atomic>().read_unaligned())
            };
            let (old, value) = (cell.load(Relaxed), value.into_inner());
            cell.store(value, Relaxed);
            old != value
        }};
    }
    match size {
        1 => through!(AtomicU8),
        2 => through!(AtomicU16),
        4 => through!(AtomicU32),
        _ => through!(AtomicU64),
    }
}

fn set(flag: &AtomicBool) {
    if !flag.load(Relaxed) {
        flag.store(true, Relaxed);
    }
}

impl<'a> Watcher<'a> {
    pub fn new(job: &'a Job<'a>, watch: &'a Watch) -> Result<Self> {
        let local = |it: &Option<Watched>| {
            it.as_ref().filter(|it| it.marks.is_none()).map(Marks::new).transpose()
        };
        Ok(Self {
            job,
            watch,
            local_marks: watch.arrays.iter().map(local).collect::<Result<_>>()?,
            start: [0; 3],
            owner: 0,
            member: 0,
            phase: 0,
            histories: watch.is_racecheck.then(Histories::default),
            race: None,
        })
    }

    /// Marks a load, or makes and marks the store of `value`. Says whether the element is in doubt.
    ///
    /// # Safety
    /// As for [`Observer::store`], if there is a value.
    #[inline]
    unsafe fn touch(&mut self, access: &Access, value: Option<*const u8>) -> bool {
        let watch = self.watch;
        let Some(array) = &watch.arrays[access.array] else { return false };
        let Some(place) = array.doubt.place(access.index) else { return false };
        let parts = array.parts.iter().enumerate().filter(|it| access.field.contains(&it.1.0));
        for (part, (_, scalars)) in parts {
            let store = || {
                let value = value?.wrapping_sub(access.field.start);
                // SAFETY: the scalars lie within the field, and their mark is locked.
                let differs = |&(at, size)| unsafe {
                    replace(access.element.add(at), value.wrapping_add(at), size)
                };
                Some(scalars.iter().map(differs).fold(false, std::ops::BitOr::bitor))
            };
            let first = (place * array.parts.len() + part) * array.levels;
            let marks = self.mark(access.array, first, value.is_some(), store);
            if marks.iter().any(|it| has_all(*it, CHANGED)) {
                set(&watch.has_changed);
            }
            if marks.iter().any(|it| has_all(*it, SHARED | STORED)) {
                set(&watch.has_shared_stores);
            }
            let collides = marks.iter().any(|it| has_all(*it, COLLISION));
            if collides || self.histories.is_some() {
                self.remember(access, part, value.is_some(), collides);
            }
        }
        true
    }

    /// Runs `store` under the lock of the marks from `first` on, and gives them as they then are.
    #[inline]
    fn mark(
        &self,
        array: usize,
        first: usize,
        writes: bool,
        store: impl FnOnce() -> Option<bool>,
    ) -> [u64; 2] {
        let shared = self.watch.arrays[array].as_ref().and_then(|it| it.marks.as_ref());
        let marks = shared.or(self.local_marks[array].as_ref()).expect("a watched array has marks");
        let (marks, owner) =
            (&marks.words()[first..], if shared.is_some() { self.owner } else { 0 });
        let (is_grouped, mut outer) =
            (self.job.instance.is_grouped, marks[0].load(Relaxed) & !LOCKED);
        if !writes && !is_grouped && marked(outer, owner, None) == outer {
            return [outer, 0];
        }
        while let Err(now) = marks[0].compare_exchange_weak(outer, outer | LOCKED, Acquire, Relaxed)
        {
            outer = now & !LOCKED;
            if now != outer {
                std::thread::yield_now();
            }
        }
        let (differs, mut inner) = (store(), 0);
        if is_grouped {
            let earlier = marks[1].load(Relaxed);
            let phase = self.phase << MEMBER_BITS << FLAG_BITS;
            let is_current = (earlier ^ phase) >> FLAG_BITS >> MEMBER_BITS == 0;
            inner = marked(
                if is_current { earlier } else { 0 },
                phase >> FLAG_BITS | self.member as u64,
                differs,
            );
            marks[1].store(inner, Relaxed);
        }
        outer = marked(outer, owner, differs);
        marks[0].store(outer, Release);
        [outer, inner]
    }

    #[cold]
    fn remember(&mut self, access: &Access, part: usize, writes: bool, collides: bool) {
        let (instance, size) = (self.job.instance, self.job.group.unwrap_or([1; 3]));
        let group = Tile { start: self.start, end: [0, 1, 2].map(|it| self.start[it] + size[it]) };
        let item = group.piece([1; 3], self.member).start;
        let toucher = Toucher { item, site: access.site.details(), writes };
        let touch = Touch { toucher, group: self.owner, phase: self.phase };
        let is_local = instance.arrays[access.array].local_len.is_some();
        let rival = (self.histories.as_mut())
            .and_then(|it| it.note((access.array, access.index, part), touch, is_local));
        if collides && self.race.is_none() {
            self.race = Some(instance.race((access.array, access.index), toucher, rival));
        }
    }
}

impl Observer for Watcher<'_> {
    fn load(&mut self, access: &Access) -> *mut u8 {
        // SAFETY: there is no value.
        unsafe { self.touch(access, None) };
        access.element
    }

    unsafe fn store(&mut self, access: &Access, value: *const u8) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.touch(access, Some(value)) }
    }

    fn start(&mut self, ids: [usize; 3]) -> bool {
        let [width, height, _] = self.job.size;
        (self.start, self.owner) = (ids, ((ids[2] * height + ids[1]) * width + ids[0]) as u64);
        self.phase += 1;
        self.race.is_none()
    }

    fn enter(&mut self, lane: usize) {
        self.member = lane;
    }

    fn barrier(&mut self) {
        self.phase += 1;
    }
}
