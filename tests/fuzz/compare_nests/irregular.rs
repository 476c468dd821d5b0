//! The data of the nests whose bounds and indices are loaded: sound at first, and then spoilt.

use super::{Expected, Run, Shown, Tally, in_each_variant, panics_of, setting};
use crate::random::Random;
use gpu_runtime::prelude::*;
use gpu_runtime::{BufferViewMut, Element};
use std::fmt::Debug;
use std::sync::atomic::AtomicU32;

/// The data is spoilt afresh until it has made Rust panic so many times, or has been tried so often.
const FAULTS: usize = 2;
const MOST_SPOILINGS: usize = 30;
/// Every array but the bounds has this many elements beyond the items' rows.
const SLACK: usize = 16;
/// Sound picks are below this, so that every type holds them.
const PICKS: usize = 120;

pub struct Shape {
    seed: u64,
    /// The rows and columns of work-items, the length of an even row, and a small count.
    sizes: [usize; 4],
    /// The length of the arrays that rows lie in.
    elements: usize,
    /// The elements of `out` that each work-item has.
    outputs: usize,
    bins: usize,
    /// What a bound is less than its place.
    bias: i64,
}

impl Shape {
    pub fn new(seed: u64, outputs: usize, bins: usize, bias: i64) -> Self {
        let (random, most_work) = (&mut Random(seed << 32), setting("FUZZ_MOST_WORK", 150_000));
        loop {
            let ny = random.pick(&[1, 1, 1, 2, 7, 33]);
            let nx = random.pick(&[1, 3, 31, 32, 33, 65, 128, 129, 257, 1030]);
            let len = random.pick(&[0, 1, 7, 8, 16, 17, 33, 64, 100, 203, 512, 1100]);
            if ny * nx * len.max(8) * outputs < most_work {
                let elements = (ny * nx * len.max(1)).max(len + 3 * PICKS) + SLACK;
                let sizes = [ny, nx, len, random.pick(&[1, 3, 4, 7])];
                return Self { seed, sizes, elements, outputs, bins, bias };
            }
        }
    }

    fn items(&self) -> usize {
        self.sizes[0] * self.sizes[1]
    }
}

/// The numbers that each of a kernel's arrays is made of.
#[derive(Clone)]
pub struct Data {
    pub sizes: [usize; 4],
    pub from: Vec<i64>,
    pub to: Vec<i64>,
    pub picks: Vec<i64>,
    pub steps: Vec<i64>,
    pub a: Vec<i64>,
    pub cells: Vec<i64>,
    pub out: Vec<i64>,
    pub records: Vec<i64>,
    pub own: Vec<i64>,
    pub common: Vec<i64>,
    pub total: Vec<i64>,
    pub bins: Vec<i64>,
    /// The elements on each side of an array, which are not the kernel's.
    pub margin: usize,
}

pub trait Drawn: Element + Debug {
    fn draw(next: &mut dyn FnMut() -> i64) -> Self;
}

macro_rules! drawn {
    ($($ty:ty)*) => {$(
        impl Drawn for $ty {
            fn draw(next: &mut dyn FnMut() -> i64) -> Self {
                next() as Self
            }
        }
    )*};
}
drawn!(u8 i8 u16 i16 u32 i32 u64 i64 usize f32 f64);

/// An array inside a longer one, so that it starts anywhere and a stray store shows.
pub struct Padded<T>(Vec<T>, usize);
pub struct PaddedBuffer<T: Element>(Buffer<T>, usize);

impl<T: Drawn> Padded<T> {
    pub fn new(numbers: &[i64], margin: usize) -> Self {
        let element = |&first: &i64| {
            let mut all = std::iter::successors(Some(first), |it| Some((it % 997 * 37 + 11) % 199));
            T::draw(&mut || all.next().unwrap())
        };
        let edge = vec![77; margin];
        Self([&edge, numbers, &edge].concat().iter().map(element).collect(), margin)
    }

    pub fn inside(&mut self) -> &mut [T] {
        let end = self.0.len() - self.1;
        &mut self.0[self.1..end]
    }

    pub fn on(self, device: &Device) -> PaddedBuffer<T> {
        PaddedBuffer(Buffer::from_slice(device, &self.0).unwrap(), self.1)
    }

    pub fn shown(&self) -> Vec<String> {
        self.0.iter().map(|it| format!("{it:?}")).collect()
    }
}

impl<T: Drawn> PaddedBuffer<T> {
    pub fn inside(&mut self) -> BufferViewMut<'_, T> {
        self.0.view_mut(self.1..self.0.len() - self.1).unwrap()
    }

    pub fn shown(&self) -> Vec<String> {
        Padded(self.0.to_vec().unwrap(), self.1).shown()
    }
}

pub fn as_atomics(words: &mut [u32]) -> &[AtomicU32] {
    // SAFETY: both types have the same layout, and nothing else can reach the words meanwhile.
    unsafe { std::slice::from_raw_parts(words.as_mut_ptr().cast(), words.len()) }
}

impl Data {
    fn sound(shape: &Shape, random: &mut Random) -> Self {
        let (items, elements) = (shape.items(), shape.elements);
        let (from, to) = bounds(shape, random).into_iter().unzip();
        let (margin, is_skewed) = (random.pick(&[0, 1, 3, 16]), random.one_in(2));
        let mut numbers = |len: usize, low: i64, count: usize| -> Vec<i64> {
            let mut number = || match is_skewed && count == PICKS && !random.one_in(8) {
                true => 5,
                false => low + random.below(count) as i64,
            };
            (0..len).map(|_| number()).collect()
        };
        Self {
            sizes: shape.sizes,
            from,
            to,
            picks: numbers(elements, 0, PICKS),
            steps: numbers(elements, 1, 4),
            // Sums of the larger ones are rounded, so their order shows.
            a: numbers(elements, -3000, 9000),
            cells: numbers(elements, -100, 300),
            out: numbers(items * shape.outputs, 0, 5),
            records: numbers(items, -100, 300),
            own: numbers(2 * items, 0, 8),
            common: numbers(PICKS + SLACK, 0, 8),
            total: numbers(1, 2, 3),
            bins: numbers(shape.bins, 2, 3),
            margin,
        }
    }

    /// Changes a few numbers, which a work-item may or may not come to.
    fn spoil(&mut self, shape: &Shape, random: &mut Random) {
        let end = shape.elements as i64;
        let wild =
            [end - 1, end, end + 9, -1, -9, i32::MAX.into(), i32::MIN.into(), 1 << 32, i64::MAX];
        let (numbers, values) = match random.below(6) {
            0 => (&mut self.from, &wild[..]),
            1 | 2 => (&mut self.to, &wild[..]),
            3 | 4 => (&mut self.picks, &wild[..]),
            _ => (&mut self.steps, &[0, 0, 5, 200][..]),
        };
        for _ in 0..random.pick(&[1, 2, 1 + numbers.len() / 16]) {
            let reach = random.pick(&[numbers.len(), shape.items()]);
            numbers[random.below(reach)] = random.pick(values);
        }
    }
}

/// Each work-item's row. They follow each other, or else they overlap and some end before they start.
fn bounds(shape: &Shape, random: &mut Random) -> Vec<(i64, i64)> {
    let (items, last) = (shape.items(), shape.elements.min(30_000) - SLACK);
    let (are_apart, longest, mut end) = (!random.one_in(3), random.below(items), 0);
    let row = |item: usize| {
        let start = if are_apart { end } else { random.below(last) };
        let len = match random.below(4) {
            _ if item == longest => last / 2,
            0 => 0,
            1 => random.below(shape.sizes[2] + 2),
            _ => random.below(6),
        };
        let crosses = !are_apart && random.one_in(4);
        end = if crosses { start.saturating_sub(len) } else { last.min(start + len) };
        (start as i64 - shape.bias, end as i64 - shape.bias)
    };
    (0..items).map(row).collect()
}

type Launcher = fn(&Data, &Device, Run) -> gpu_runtime::Result<Shown>;
/// It hands the function of one work-item to another, which calls that for each.
type Plain = fn(&Data, &mut dyn FnMut(&mut dyn FnMut(usize))) -> Shown;

pub fn check(
    shape: Shape,
    launch: Launcher,
    plain: Plain,
    tally: &mut Tally,
) -> Result<(), String> {
    let random = &mut Random(!shape.seed);
    let sound = Data::sound(&shape, random);
    let mut faults = 0;
    for spoiling in 0..=MOST_SPOILINGS {
        let (mut data, mut panics) = (sound.clone(), Default::default());
        if spoiling > 0 {
            data.spoil(&shape, random);
        }
        let arrays = plain(&data, &mut |item| panics = panics_of(shape.items(), item));
        // Data that is spoilt to no effect is seldom worth its launches.
        if spoiling <= 1 || !panics.is_empty() {
            let expected =
                Expected { seed: shape.seed, arrays, panics, width: Some(shape.sizes[1]) };
            in_each_variant(&expected, &|device, run| launch(&data, device, run), tally)?;
            faults += usize::from(!expected.panics.is_empty());
        }
        if faults == FAULTS {
            break;
        }
    }
    Ok(())
}
