//! A name means what Rust takes it to mean, or the launch is refused before any work.

use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;
use std::ops::{Deref, DerefMut, Index, IndexMut, Range};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

/// Asserts that a launch which would write to `$out` is refused on every device, and writes nothing.
macro_rules! refused {
    (|$out:ident| $launch:expr, $($part:expr),*) => {
        everywhere(|device| {
            let mut $out = [7; 3];
            assert_error($launch.run_on(device), ErrorKind::Refused, &[file!(), $($part),*]);
            assert_eq!($out, [7; 3]);
            Ok(())
        })
    };
}

mod derefs;
mod methods;
mod spellings;

struct Settings {
    offset: usize,
    pair: (u32, [u32; 2]),
}

/// Gives other settings whenever its counter has changed.
struct Switched(AtomicUsize);

impl Deref for Switched {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        static ALL: [Settings; 3] = [
            Settings { offset: 0, pair: (1, [2, 3]) },
            Settings { offset: 2, pair: (4, [5, 6]) },
            Settings { offset: 1 << 30, pair: (0, [0, 0]) },
        ];
        &ALL[self.0.load(Relaxed)]
    }
}

#[test]
fn a_field_behind_a_deref_is_read_for_each_launch() {
    static SETTINGS: Switched = Switched(AtomicUsize::new(0));
    #[device]
    fn value(at: usize) -> u32 {
        let (first, rest) = SETTINGS.pair;
        10 * first + rest[at]
    }
    #[kernel]
    fn fill(out: &mut [u32]) {
        #[parallel]
        for i in 0..2 {
            out[i + SETTINGS.offset] = value(i);
        }
    }
    everywhere(|device| {
        for (chosen, right) in
            [(0, [12, 13, 0, 0, 0]), (1, [0, 0, 45, 46, 0]), (0, [12, 13, 0, 0, 0])]
        {
            let mut out = [0; 5];
            SETTINGS.0.store(chosen, Relaxed);
            let launch = fill(&mut out[..4]);
            // The launch has its values by now.
            SETTINGS.0.store(2, Relaxed);
            launch.run_on(device)?;
            assert_eq!(out, right);
        }
        assert_error(fill(&mut [0; 4]).run_on(device), ErrorKind::Fault, &["the len is 4"]);
        Ok(())
    });
}

#[test]
fn a_field_that_never_stops_changing_is_refused_in_the_end() {
    struct Restless;
    impl Deref for Restless {
        type Target = (usize,);

        fn deref(&self) -> &(usize,) {
            static READS: AtomicUsize = AtomicUsize::new(0);
            Box::leak(Box::new((READS.fetch_add(1, Relaxed),)))
        }
    }
    const NEXT: &Restless = &Restless;
    #[kernel]
    fn put(out: &mut [u8]) {
        out[NEXT.0 % 4] = 1;
    }
    let run = || put(&mut [0; 4]).over(1).run_on(&Device::threads());
    assert_eq!((0..100).take_while(|_| run().is_ok()).count(), 64);
    assert_error(run(), ErrorKind::Refused, &["too many values", "parameter"]);
}

#[test]
fn a_lazy_lock_s_field_is_known_to_proofs() {
    static SETTINGS: LazyLock<Settings> =
        LazyLock::new(|| Settings { offset: 1, pair: (5, [0; 2]) });
    #[kernel]
    fn shift(out: &mut [u32]) {
        #[parallel]
        for i in 0..out.len() - SETTINGS.offset {
            out[i + SETTINGS.offset] = SETTINGS.pair.0;
        }
    }
    everywhere(|device| {
        let mut out = [0; 9];
        assert!(shift(&mut out).batch(16).run_on(device)?.pieces().len() > 1);
        assert_eq!(out, [0, 5, 5, 5, 5, 5, 5, 5, 5]);
        Ok(())
    });
}

#[device]
fn scale(x: u32) -> u32 {
    x * 2
}

mod hidden_by_a_plain_function {
    pub use gpu_runtime::math::*;

    pub fn erf(_: f32) -> f32 {
        42.0
    }

    #[gpu_runtime::device]
    pub fn rounded(x: f32) -> u32 {
        (erf(x) + rsqrt(x)) as u32
    }
}

#[test]
fn a_plain_function_that_hides_a_helper() {
    use hidden_by_a_plain_function::rounded;
    fn scale(x: u32) -> u32 {
        x * 1000
    }
    assert_eq!((scale(7), self::scale(7), rounded(1.0)), (7000, 14, 43));
    refused!(|out| gpu!(|i| out[i] = scale(7)).over(3), "`scale`", "`#[device]`");
    refused!(|out| gpu!(|i| out[i] = rounded(1.0)).over(3), "`erf`");
    let mut graph = Graph::new();
    let mut out = graph.output("out", 1);
    assert_error(
        graph.task("t", gpu!(|i| out[i] = scale(7)).over(1)),
        ErrorKind::Refused,
        &["`scale`"],
    );
}

/// A wrapper whose reads and writes each start somewhere in the slice that it dereferences to.
struct Turned {
    data: Vec<u32>,
    reads: usize,
    writes: usize,
    spare: usize,
}

impl Turned {
    fn new(reads: usize, writes: usize, spare: usize) -> Self {
        Self { data: vec![10, 20, 30], reads, writes, spare }
    }

    fn len(&self) -> usize {
        self.data.len() - self.spare
    }
}

impl Deref for Turned {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.data
    }
}

impl DerefMut for Turned {
    fn deref_mut(&mut self) -> &mut [u32] {
        &mut self.data
    }
}

impl Index<usize> for Turned {
    type Output = u32;

    fn index(&self, at: usize) -> &u32 {
        &self.data[(at + self.reads) % 3]
    }
}

impl IndexMut<usize> for Turned {
    fn index_mut(&mut self, at: usize) -> &mut u32 {
        &mut self.data[(at + self.writes) % 3]
    }
}

#[device]
fn first(values: &[u32]) -> u32 {
    values[0]
}

#[test]
fn a_capture_s_own_index_or_length() {
    let (turned, short) = (Box::new(Turned::new(1, 1, 0)), Turned::new(0, 0, 1));
    refused!(|out| gpu!(|i| out[i] = turned[i]).over(3), "`turned`", "`Index`");
    refused!(|out| gpu!(|i| out[i] = short.len() as u32).over(3), "`short`");
    let mut written = Turned::new(0, 1, 0);
    assert_error(gpu!(|i| written[i] = 1).over(1).run(), ErrorKind::Refused, &["`written`"]);
    assert_error(gpu!(|i| written[i] += 1).over(1).run(), ErrorKind::Refused, &["`written`"]);
    assert_eq!(written.data, [10, 20, 30]);
}

#[test]
fn a_capture_s_own_index_through_a_reference() {
    let turned = Turned::new(1, 1, 0);
    refused!(|out| gpu!(|i| out[i] = (&turned)[i]).over(3), "`turned`", "`Index`");
    refused!(
        |out| gpu!(|i| {
            let held = &turned;
            out[i] = held[i] + turned.len() as u32
        })
        .over(3),
        "`turned`",
        "`Index`"
    );
}

impl Index<Range<usize>> for Turned {
    type Output = [u32];

    fn index(&self, part: Range<usize>) -> &[u32] {
        &self.data[part.start..part.end.max(self.reads)]
    }
}

impl IndexMut<Range<usize>> for Turned {
    fn index_mut(&mut self, part: Range<usize>) -> &mut [u32] {
        &mut self.data[part.start..part.end.max(self.writes)]
    }
}

#[test]
fn a_capture_s_own_index_by_a_range() {
    let (turned, mut written) = (Turned::new(3, 0, 0), Turned::new(0, 3, 0));
    refused!(|out| gpu!(|i| out[i] = turned[0..i].iter().sum()).over(3), "`turned`", "`Index`");
    let filled = gpu!(|i| written[i..i + 1].fill(1)).over(1).run();
    assert_error(filled, ErrorKind::Refused, &["`written`"]);
    everywhere(|device| {
        let mut straight = Turned::new(0, 0, 0);
        gpu!(|i| straight[i..i + 1].fill(1)).over(2).run_on(device)?;
        assert_eq!(straight.data, [1, 1, 30]);
        Ok(())
    });
}

#[test]
fn a_capture_that_acts_as_its_slice_is_taken() {
    everywhere(|device| {
        let (mut straight, turned, short) =
            (Turned::new(0, 0, 0), Turned::new(1, 1, 0), Turned::new(0, 0, 1));
        let shared = std::sync::Arc::new(Buffer::from_slice(device, &[100, 200, 300])?);
        gpu!(|i| straight[i] += first(&turned) + short[i] + shared[i] + straight.len() as u32)
            .over(3)
            .run_on(device)?;
        assert_eq!(straight.data, [133, 253, 373]);
        Ok(())
    });
}

#[test]
fn a_table_s_own_index() {
    struct Backwards([u32; 3]);
    impl Backwards {
        const fn len(&self) -> usize {
            self.0.len()
        }
    }
    impl Deref for Backwards {
        type Target = [u32];

        fn deref(&self) -> &[u32] {
            &self.0
        }
    }
    impl Index<usize> for Backwards {
        type Output = u32;

        fn index(&self, at: usize) -> &u32 {
            &self.0[2 - at]
        }
    }
    static TABLE: Backwards = Backwards([1, 2, 3]);
    #[kernel]
    fn look_up(out: &mut [u32]) {
        out[global_id(0)] = TABLE[global_id(0)];
    }
    #[kernel]
    fn borrow(out: &mut [u32]) {
        out[global_id(0)] = (&TABLE)[global_id(0)];
    }
    refused!(|out| look_up(&mut out).over(3), "`TABLE`");
    refused!(|out| borrow(&mut out).over(3), "`TABLE`");
}

#[test]
fn an_import_inside_a_closure_is_not_the_outer_name() {
    const STEP: u32 = 1;
    mod other {
        pub const STEP: u32 = 100;
    }
    everywhere(|device| {
        let mut out = [0];
        gpu!(|i| {
            out[i] = STEP + {
                #[allow(unused_imports)]
                use other::*;
                STEP
            }
        })
        .over(1)
        .run_on(device)?;
        assert_eq!(out, [101]);
        Ok(())
    });
}

trait Own: Scalar {
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
}

impl Own for f32 {
    fn abs(self) -> Self {
        self.max(0.0)
    }

    fn sqrt(self) -> Self {
        f32::sqrt(self)
    }
}

#[test]
fn a_trait_s_method_with_a_listed_name() {
    #[kernel]
    fn rectify<T: Own>(x: T, out: &mut [u32]) {
        out[global_id(0)] = x.abs().cast();
    }
    #[kernel]
    fn by_path<T: Own>(x: T, out: &mut [u32]) {
        out[global_id(0)] = T::abs(x).cast();
    }
    refused!(|out| rectify(-2.0f32, &mut out).over(3), "`abs`");
    refused!(|out| by_path(-2.0f32, &mut out).over(3), "`abs`");
}

#[test]
fn a_trait_that_forwards_to_the_listed_method_needs_its_mark() {
    #[device]
    trait Root: Scalar {
        fn sqrt(self) -> Self;
    }
    #[device]
    impl Root for f32 {
        fn sqrt(self) -> Self {
            f32::sqrt(self)
        }
    }
    #[device]
    impl Root for u32 {
        fn sqrt(self) -> Self {
            self.isqrt()
        }
    }
    #[kernel]
    fn marked<T: Number + Root>(x: &mut [T], y: &mut [f32], z: &mut [u32]) {
        x[0] = T::sqrt(x[0].sqrt());
        y[0] = y[0].abs().sqrt();
        z[0] = z[0].sqrt();
    }
    #[kernel]
    fn unmarked<T: Own>(x: T, out: &mut [u32]) {
        out[0] = x.sqrt().cast();
    }
    everywhere(|device| {
        let (mut x, mut y, mut z) = ([81.0f32], [-4.0], [17]);
        marked(&mut x, &mut y, &mut z).over(1).run_on(device)?;
        assert_eq!((x, y, z), ([3.0], [2.0], [4]));
        Ok(())
    });
    refused!(|out| unmarked(4f32, &mut out).over(3), "`sqrt`", "`#[device]`");
}

mod other_traits {
    use gpu_runtime::{device, kernel};

    #[allow(clippy::wrong_self_convention)]
    trait Measured: Sized {
        fn len(self) -> usize {
            1
        }
    }

    impl Measured for [u8; 4] {}
    impl Measured for &[u16; 4] {}
    impl Measured for &mut [u32] {}

    #[device]
    pub fn own_array() -> u32 {
        [0u8; 4].len() as u32
    }

    #[device]
    pub fn borrowed_array(array: &[u16; 4]) -> u32 {
        array.len() as u32
    }

    #[device]
    pub fn other_array() -> u32 {
        [0u8; 5].len() as u32
    }

    #[kernel]
    pub fn slice(out: &mut [u32]) {
        assert!(out.len() == 1);
    }
}

#[test]
fn a_trait_s_len_comes_ahead_of_a_slice_s() {
    use other_traits::*;
    assert_eq!([own_array(), borrowed_array(&[0; 4])], [1, 1]);
    refused!(|out| gpu!(|i| out[i] = own_array()).over(3), "`len`");
    refused!(|out| gpu!(|i| out[i] = borrowed_array(&[0; 4])).over(3), "`len`");
    refused!(|out| slice(&mut out).over(3), "`len`");
    everywhere(|device| {
        let mut out = [0];
        gpu!(|i| out[i] = other_array()).over(1).run_on(device)?;
        assert_eq!(out, [5]);
        Ok(())
    });
}

#[test]
fn an_ordering_under_another_s_name() {
    use std::sync::atomic::Ordering::SeqCst as Relaxed;
    #[kernel]
    fn count(out: &[AtomicU32]) {
        out[0].fetch_add(1, Relaxed);
    }
    refused!(|out| count(&mut out).over(3), "`Relaxed`");
}

#[test]
fn the_standard_macros_go_by_any_path() {
    use core::panic;
    everywhere(|device| {
        let launch = gpu!(|i| {
            std::assert!(i < 2);
            ::core::debug_assert_ne!(i, 2);
            if i == 1 {
                panic!("one");
            }
        });
        assert_error(launch.over(2).run_on(device), ErrorKind::Fault, &["one"]);
        Ok(())
    });
}

#[test]
fn a_bound_s_own_checked_method_is_the_host_s_and_is_refused_in_a_kernel() {
    trait Never: Sized {
        fn checked_add(self, _: Self) -> Option<Self> {
            None
        }
    }
    impl Never for u32 {}
    #[device]
    fn sum<T: Int + Never>(a: T, b: T) -> T {
        a.checked_add(b).unwrap_or(T::ZERO)
    }
    assert_eq!(sum(1u32, 2), 0);
    refused!(
        |out| gpu!(|i| out[i] = sum(1u32, 2)).over(3),
        "`checked_add` is not the primitives' own"
    );
}
