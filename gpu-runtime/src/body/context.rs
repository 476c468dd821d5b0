//! What a CPU body records its faults, lines, tallies and accesses in.

use super::{Line, Lines, Observer, Sieve, Site, Tallies, address};
use crate::range::{ids_of, per_dimension};
use crate::value::{ScalarType, Value};
use gpu_compiler::Reduction;
use gpu_compiler::ir::{self, CallLine, Format, Stream};
use std::any::{Any, TypeId};

/// The value of a constant that may change, after the code that names it and its number there.
pub type KeptConstant = (TypeId, usize, &'static (dyn Any + Send + Sync));

/// In what a call says of its arguments: the helper must make every check.
pub const CHECK_ALL: u32 = 1 << 30;

/// A panic, as a body or a device records it.
pub struct Fault {
    pub site: &'static ir::Site,
    /// The type of the values. Only scalars are recorded.
    pub ty: Option<ScalarType>,
    pub values: [u64; 2],
    /// What the site's format has made of its values, if it has one.
    pub message: Option<String>,
    pub item: Option<[usize; 3]>,
    /// The kernel's call, if the site is a helper's.
    pub call: CallLine,
}

impl Fault {
    /// One with no values, work-item or call.
    pub fn at(site: &'static ir::Site) -> Self {
        Self { site, ty: None, values: [0; 2], message: None, item: None, call: CallLine(None) }
    }
}

/// The body has stopped, and its context says why.
pub struct Stop;

pub type Flow<T = ()> = Result<T, Stop>;

pub struct Context<'a> {
    constants: &'a [KeptConstant],
    pub(crate) observer: Option<&'a mut dyn Observer>,
    pub(crate) sieve: Sieve<'a>,
    fault: Option<Fault>,
    pub(crate) tallies: Tallies,
    pub(crate) lines: Lines,
    /// The size of the groups, if the items of one run together.
    pub(crate) group: [usize; 3],
    /// The work-item that a checked body runs, or the first of the group.
    started: [usize; 3],
    /// The item of the group, unless the code runs once for all of them.
    lane: Option<usize>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        constants: &'a [KeptConstant],
        observer: Option<&'a mut dyn Observer>,
    ) -> Self {
        Self {
            constants,
            observer,
            sieve: Sieve::default(),
            fault: None,
            tallies: Tallies::default(),
            lines: Lines::default(),
            group: [1; 3],
            started: [0; 3],
            lane: None,
        }
    }

    /// The value that the instance has for one of the changing constants of the code `C`.
    #[inline]
    pub fn constant<C: 'static, T: Value>(&self, id: usize) -> *mut T {
        let mut kept = self.constants.iter();
        let found = kept.find(|(code, number, _)| (*code, *number) == (TypeId::of::<C>(), id));
        let value = found.and_then(|(.., value)| value.downcast_ref::<T>());
        address(value.expect("an instance keeps each constant that may change"))
    }

    pub(crate) fn outcome(&mut self) -> Result<(), Fault> {
        self.fault.take().map_or(Ok(()), Err)
    }

    #[inline(always)]
    pub fn fail<A: Value, B: Value, T>(
        &mut self,
        site: Site,
        first: A,
        second: B,
        [x, y, z]: [usize; 3],
    ) -> Flow<T> {
        self.record(site, A::SCALAR_TYPE, A::word(first), B::word(second));
        self.place(x, y, z, 0);
        Err(Stop)
    }

    /// As [`Self::fail`], for a site whose message has a format.
    #[cold]
    pub(crate) fn fail_saying(&mut self, site: Site, message: String, item: [usize; 3]) -> Stop {
        self.fault =
            Some(Fault { message: Some(message), item: Some(item), ..Fault::at(site.details()) });
        Stop
    }

    #[cold]
    pub(crate) fn print(&mut self, stream: Stream, format: Format, words: &[u64]) {
        for lane in self.lane.map_or(0..self.group.iter().product(), |lane| lane..lane + 1) {
            let local = ids_of(lane, self.group);
            let item = Some(per_dimension(|it| self.started[it] + local[it]));
            self.lines.add(Line { pass: 0, item, stream, format, words: words.to_vec() });
        }
    }

    /// Takes a helper's result. A helper knows only its lane, so the caller adds its own ids.
    /// `line` is one more than the [`CallLine`], or 0.
    #[inline(always)]
    pub fn returned<T>(&mut self, result: Flow<T>, [x, y, z]: [usize; 3], line: usize) -> Flow<T> {
        if result.is_err() {
            self.place(x, y, z, line);
        }
        result
    }

    #[cold]
    fn record(&mut self, site: Site, ty: Option<ScalarType>, first: u64, second: u64) {
        let (values, item) = ([first, second], Some([0; 3]));
        self.fault = Some(Fault { ty, values, item, ..Fault::at(site.details()) });
    }

    #[cold]
    fn place(&mut self, x: usize, y: usize, z: usize, line: usize) {
        if let Some(Fault { item: Some(item), call, .. }) = &mut self.fault {
            call.0 = line.checked_sub(1).or(call.0);
            *item = per_dimension(|it| item[it] + [x, y, z][it]);
        }
    }

    /// Notes a term of a reduction whose result must fit, if it is of integers. One that `subtracts`
    /// has been negated.
    #[inline]
    pub fn tally<T: Value>(
        &mut self,
        (array, index): (usize, usize),
        operation: Reduction,
        term: T,
        subtracts: bool,
    ) {
        if let Some(ty) = T::SCALAR_TYPE.filter(|it| it.is_int()) {
            let word = T::word(term);
            let term = if subtracts { -ty.integer(word.wrapping_neg()) } else { ty.integer(word) };
            self.tallies.note(array, index, operation, term);
        }
    }

    /// Stops if the observer or the sieve has seen enough.
    #[inline(always)]
    pub fn start(&mut self, [x, y, z]: [usize; 3]) -> Flow {
        self.started = [x, y, z];
        let goes_on = match &mut self.observer {
            Some(observer) => observer.start([x, y, z]),
            None => self.sieve.start(),
        };
        if goes_on { Ok(()) } else { Err(Stop) }
    }

    #[inline(always)]
    pub fn enter(&mut self, lane: usize) {
        self.lane = Some(lane);
        if let Some(observer) = &mut self.observer {
            observer.enter(lane);
        }
    }

    /// Ends a region, which has entered each lane.
    #[inline(always)]
    pub fn leave(&mut self) {
        self.lane = None;
    }

    #[inline(always)]
    pub fn barrier(&mut self) {
        if let Some(observer) = &mut self.observer {
            observer.barrier();
        }
    }
}
