//! What Rust reaches through a marked type's `Deref`, or through an `Index` of the user's.

use crate::{RunOn, assert_error, everywhere, same_as_rust};
use gpu_runtime::prelude::*;
use std::ops::{Deref, DerefMut, Index};

#[device]
#[derive(Clone, Copy)]
pub struct Point {
    x: u32,
    y: u32,
}

#[device]
impl Point {
    fn sum(&self) -> u32 {
        self.x + self.y
    }
}

#[device]
fn abscissa(point: &Point) -> u32 {
    point.x
}

#[device]
#[derive(Clone, Copy)]
struct Position(Point);

impl Deref for Position {
    type Target = Point;

    fn deref(&self) -> &Point {
        &self.0
    }
}

impl DerefMut for Position {
    fn deref_mut(&mut self) -> &mut Point {
        &mut self.0
    }
}

const POSITION: Position = Position(Point { x: 3, y: 4 });

#[test]
fn a_field_a_method_or_a_write() {
    #[kernel]
    fn read(p: Position, out: &mut [u32]) {
        out[0] = p.x;
    }
    #[kernel]
    fn called(p: Position, out: &mut [u32]) {
        out[0] = p.sum();
    }
    #[kernel]
    fn written(mut p: Position, out: &mut [u32]) {
        p.y += 1;
        out[0] = p.0.y;
    }
    refused!(|out| read(POSITION, &mut out).over(1), "`x`", "`Deref`");
    refused!(|out| called(POSITION, &mut out).over(1), "`Position` is used as a `Point`");
    refused!(|out| written(POSITION, &mut out).over(1), "`y`", "`Deref`");
}

/// It has the fields of a `Point`, and leads to another.
mod mirrored {
    #[gpu_runtime::device]
    #[derive(Clone, Copy, Default)]
    pub struct Mirrored {
        x: u32,
        y: u32,
    }

    impl std::ops::Deref for Mirrored {
        type Target = super::Point;

        fn deref(&self) -> &super::Point {
            &super::Point { x: 50, y: 60 }
        }
    }
}

#[test]
fn a_type_with_the_same_fields_is_another_type() {
    use mirrored::Mirrored;
    #[kernel]
    fn lent(all: &[Mirrored], out: &mut [u32]) {
        out[0] = abscissa(&all[0]);
    }
    #[kernel]
    fn private(one: Mirrored, out: &mut [u32]) {
        out[0] = one.x;
    }
    #[kernel]
    fn annotated(one: Mirrored, out: &mut [u32]) {
        let point: &Point = &one;
        out[0] = point.sum();
    }
    #[kernel]
    fn chosen(one: Mirrored, other: Point, out: &mut [u32]) {
        out[0] = abscissa(if out[1] > 0 { &one } else { &other });
    }
    let one = Mirrored::default();
    refused!(|out| lent(&[one], &mut out).over(1), "`Mirrored` is used as a `Point`");
    refused!(|out| private(one, &mut out).over(1), "`x`", "`Deref`");
    refused!(|out| annotated(one, &mut out).over(1), "`Deref`");
    refused!(|out| chosen(one, POSITION.0, &mut out).over(1), "`Deref`");
}

#[test]
fn a_small_type_is_not_read_as_a_large_one() {
    #[device]
    #[derive(Clone, Copy)]
    struct Id(u8);
    impl Deref for Id {
        type Target = Point;

        fn deref(&self) -> &Point {
            &POSITION.0
        }
    }
    impl Index<Id> for [Point] {
        type Output = Point;

        fn index(&self, _: Id) -> &Point {
            &self[0]
        }
    }
    #[kernel]
    fn lent(ids: &[Id], out: &mut [u32]) {
        #[parallel]
        for i in 0..ids.len() {
            out[i] = abscissa(&ids[i]);
        }
    }
    #[kernel]
    fn indexed(ids: &[Id], points: &[Point], out: &mut [u32]) {
        out[0] = points[ids[0]].x;
    }
    refused!(|out| lent(&[Id(0); 3], &mut out), "`Id` is used as a `Point`");
    refused!(|out| indexed(&[Id(0)], &[POSITION.0], &mut out).over(1), "`Index`");
}

same_as_rust!(a_type_with_a_deref_that_is_not_followed, [1, 9], |k: u32| -> u32 {
    let (mut a, mut b) = (POSITION, Position(Point { x: k, y: 1 }));
    std::mem::swap(&mut a, &mut b);
    let nearer: &Position = if k > 5 { &b } else { &a };
    abscissa(&nearer.0) + 10 * a.0.sum()
});
