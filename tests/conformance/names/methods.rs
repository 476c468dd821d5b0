//! Methods that have the name of another, and traits of std that are written by hand.

use crate::{RunOn, assert_error, everywhere, same_as_rust};
use gpu_runtime::prelude::*;
use std::cmp::Ordering;

#[test]
fn a_trait_that_borrows_comes_first_only_behind_a_reference() {
    trait Forgiving {
        fn acos(&self) -> f32;
    }
    impl Forgiving for f32 {
        fn acos(&self) -> f32 {
            f32::acos(self.min(1.0))
        }
    }
    #[kernel]
    fn borrowed(x: &[f32], out: &mut [u32]) {
        out[0] = x.iter().map(|it| it.acos()).sum::<f32>() as u32;
    }
    #[kernel]
    fn by_value(x: &[f32], out: &mut [u32]) {
        out[0] = x[0].acos().is_nan() as u32;
    }
    refused!(|out| borrowed(&[1.0], &mut out).over(1), "another `acos`");
    everywhere(|device| {
        let mut out = [0];
        by_value(&[1.00001], &mut out).over(1).run_on(device)?;
        assert_eq!((out, Forgiving::acos(&1.00001)), ([1], 0.0));
        Ok(())
    });
}

#[test]
fn a_trait_of_an_array_or_a_capture() {
    trait Span {
        fn contains(&self, value: &u32) -> bool;
    }
    impl Span for [u32; 2] {
        fn contains(&self, value: &u32) -> bool {
            (self[0]..=self[1]).contains(value)
        }
    }
    impl Span for Vec<u32> {
        fn contains(&self, _: &u32) -> bool {
            true
        }
    }
    refused!(|out| gpu!(|i| out[i] = [1u32, 5].contains(&3) as u32).over(3), "`contains`");
    let mut listed = vec![1u32, 5];
    refused!(|out| gpu!(|i| out[i] = listed.contains(&3) as u32).over(3), "`contains`");
    let borrowed = &mut listed;
    refused!(|out| gpu!(|i| out[i] = borrowed.contains(&3) as u32).over(3), "`contains`");
    everywhere(|device| {
        let mut out = [7];
        gpu!(|i| out[i] = listed[..].contains(&3) as u32).over(1).run_on(device)?;
        assert_eq!(out, [0]);
        Ok(())
    });
}

mod without_the_prelude {
    use crate::{RunOn, assert_error, everywhere};
    use gpu_runtime::{ErrorKind, gpu};

    trait Lazy: Sized {
        fn floor(self) -> Self {
            self
        }

        fn cast(&self) -> u32 {
            5
        }
    }

    impl Lazy for f64 {}
    impl Lazy for u8 {}

    #[test]
    fn a_trait_comes_first_on_an_open_literal_and_for_cast() {
        assert_eq!((2.5.floor(), 1u8.cast()), (2.5, 5));
        refused!(|out| gpu!(|i| out[i] = (2.5.floor() * 2f64) as u32).over(3), "`floor`");
        refused!(|out| gpu!(|i| out[i] = 1u8.cast()).over(3), "`cast`");
    }
}

mod clashing {
    use super::*;

    #[device]
    trait Real: Copy {
        fn sin(self) -> Self;
    }

    #[device]
    impl Real for f32 {
        fn sin(self) -> f32 {
            self + 100.0
        }
    }

    #[device]
    #[derive(Clone, Copy)]
    struct Dual(f32, f32);

    #[device]
    fn through<T: Real>(value: T) -> T {
        value.sin()
    }

    same_as_rust!(
        a_marked_trait_gives_a_primitive_a_listed_name,
        [0.0],
        |k: f32| -> (f32, f32, f32) { (Dual(k, 1.0).0.sin(), through(k), Real::sin(k)) }
    );
}

mod edges {
    #[gpu_runtime::device]
    pub trait Edge<K>: Copy {
        fn cost(&self) -> u32 {
            1
        }

        fn toll(&self) -> u32;

        fn lanes(&self) -> u32 {
            2
        }
    }
}

use edges::Edge;

#[device]
#[derive(Clone, Copy)]
struct Road(u32);

#[device]
impl Edge<u8> for Road {
    fn toll(&self) -> u32 {
        3
    }
}

impl Road {
    fn cost(&self) -> u32 {
        self.0
    }

    fn toll(&self) -> u32 {
        self.0
    }
}

#[device]
#[derive(Clone, Copy)]
struct Rail<T>(T);

#[device]
impl<T: Copy> Edge<u8> for Rail<T> {
    fn toll(&self) -> u32 {
        4
    }
}

impl Rail<u32> {
    fn cost(&self) -> u32 {
        self.0
    }
}

#[test]
fn an_inherent_method_that_hides_a_trait_s() {
    assert_eq!([Road(9).cost(), Road(9).toll(), Rail(9).cost()], [9; 3]);
    refused!(|out| gpu!(|i| out[i] = Road(9).cost()).over(3), "`cost`", "`#[device]`");
    refused!(|out| gpu!(|i| out[i] = Road(9).toll()).over(3), "`toll`");
    refused!(|out| gpu!(|i| out[i] = Road::cost(&Road(9))).over(3), "`cost`");
    refused!(|out| gpu!(|i| out[i] = Rail(9u32).cost()).over(3), "`cost`");
}

#[device]
fn price(edge: impl Edge<u8>) -> u32 {
    edge.cost() + 10 * edge.toll()
}

same_as_rust!(a_hidden_method_by_its_path_or_a_bound, [9], |k: u32| -> (u32, u32, u32, u32) {
    (Edge::cost(&Road(k)), price(Road(k)), Road(k).lanes() + Rail(k).lanes(), Rail(k).toll())
});

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Score<const IS_MARKED: bool>(f32);

impl<const IS_MARKED: bool> Eq for Score<IS_MARKED> {}

#[device]
#[allow(clippy::derive_ord_xor_partial_ord)]
impl Ord for Score<true> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

#[allow(clippy::derive_ord_xor_partial_ord)]
impl Ord for Score<false> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

#[device]
fn least<T: Ord + Copy>(a: T, b: T) -> T {
    if a.cmp(&b) == Ordering::Greater { b } else { a }
}

same_as_rust!(a_marked_ord, [0.0, f32::NAN, -2.0], |k: f32| -> (u32, i8, u32, u32) {
    let (a, b) = (Score::<true>(k), Score::<true>(-0.0));
    let greatest = [a, b, Score(-1.0)].into_iter().max().unwrap();
    (
        greatest.0.to_bits(),
        a.cmp(&b) as i8,
        least(a, b).0.to_bits(),
        std::cmp::min(a, b).0.to_bits(),
    )
});

#[test]
fn an_ord_without_its_mark() {
    #[kernel]
    fn greatest(x: &[Score<false>], out: &mut [u32]) {
        out[0] = x.iter().max().unwrap().0.to_bits();
    }
    #[kernel]
    fn compared(x: &[Score<false>], out: &mut [u32]) {
        out[0] = x[0].cmp(&x[1]) as u32;
    }
    let x = [Score(0.0), Score(-0.0)];
    refused!(|out| greatest(&x, &mut out).over(1), "`Ord`", "`#[device]`");
    refused!(|out| compared(&x, &mut out).over(1), "`Ord`", "`#[device]`");
}

#[test]
fn an_inherent_method_that_hides_a_derived_one() {
    #[device]
    #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
    struct Rank(u32);
    #[allow(clippy::should_implement_trait)]
    impl Rank {
        fn cmp(&self, other: &Self) -> Ordering {
            other.0.cmp(&self.0)
        }

        fn default() -> Self {
            Self(5)
        }
    }
    assert_eq!(Rank::default().cmp(&Rank(1)), Ordering::Less);
    refused!(|out| gpu!(|i| out[i] = Rank(1).cmp(&Rank(2)) as u32).over(3), "`cmp`");
    refused!(|out| gpu!(|i| out[i] = Rank::default().0).over(3), "`default`");
}

#[test]
fn a_clone_that_is_not_derived() {
    #[device]
    #[derive(Copy)]
    struct Counted(u32);
    #[allow(clippy::non_canonical_clone_impl)]
    impl Clone for Counted {
        fn clone(&self) -> Self {
            Self(self.0 + 1)
        }
    }
    #[kernel]
    fn cloned(x: &[Counted], out: &mut [u32]) {
        out[0] = x.iter().cloned().map(|it| it.0).sum();
    }
    #[kernel]
    fn filled(x: Counted, out: &mut [u32]) {
        let mut all = [x; 2];
        all.fill(x);
        out[0] = all[0].0;
    }
    refused!(|out| cloned(&[Counted(1)], &mut out).over(1), "`cloned`", "`Clone`");
    refused!(|out| filled(Counted(1), &mut out).over(1), "`fill`", "`Clone`");
}

mod forwarding {
    use super::*;

    #[device]
    #[derive(Clone, Copy)]
    struct Ferry<T>(T);

    #[device]
    impl<T: Copy> Ferry<T> {
        fn toll(&self) -> u32 {
            5
        }
    }

    #[device]
    impl<T: Copy> Edge<u8> for Ferry<T> {
        fn toll(&self) -> u32 {
            self.toll() + 1
        }
    }

    same_as_rust!(a_trait_forwards_to_a_marked_method_of_its_name, [1], |k: u8| -> (u32, u32) {
        (Ferry(k).toll(), price(Ferry(k)))
    });
}
