//! Functions that are spelt like constructors, and the other way round.
#![allow(non_snake_case)]

use crate::{RunOn, assert_error, everywhere, same_as_rust};
use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Rgb(f32, f32);

#[device]
#[derive(Clone, Copy)]
enum Shape {
    Round(u32),
    Square(u32),
}

#[device]
fn Maj(a: u32, b: u32, c: u32) -> u32 {
    (a & b) ^ (a & c) ^ (b & c)
}

#[device]
fn IsOdd(a: u32) -> bool {
    a % 2 == 1
}

#[device]
fn F_Schlick(cos: f32, f0: Rgb) -> Rgb {
    Rgb(f0.0 + (1.0 - f0.0) * (1.0 - cos), f0.1)
}

#[device]
impl Shape {
    fn Doubled(side: u32) -> Self {
        Self::Square(2 * side)
    }

    fn Area(self) -> u32 {
        match self {
            Self::Round(radius) => 3 * radius * radius,
            Self::Square(side) => side * side,
        }
    }
}

same_as_rust!(functions_with_capitals, [3, 6], |k: u32| -> (u32, Rgb, bool, u32) {
    let area = Shape::Doubled(k).Area() + Some(k).map(Shape::Round).map(Shape::Area).unwrap();
    (Maj(k, 6, 5), F_Schlick(0.5, Rgb(0.25, k as f32)), Some(k).map(IsOdd).unwrap(), area)
});

impl Shape {
    fn Tripled(side: u32) -> Self {
        Self::Square(3 * side)
    }
}

#[test]
fn a_plain_function_with_a_capital() {
    fn Rgb(_: f32, _: f32) -> Rgb {
        Rgb::default()
    }
    assert_eq!((Shape::Tripled(1).Area(), Rgb(1.0, 2.0).0), (9, 0.0));
    refused!(|out| gpu!(|i| out[i] = Shape::Tripled(1).Area()).over(3), "`Tripled`", "`#[device]`");
    refused!(|out| gpu!(|i| out[i] = Rgb(1.0, 2.0).0 as u32).over(3), "`Rgb`", "`#[device]`");
}

#[test]
fn a_variant_under_the_name_of_another() {
    use Shape::{Round as Square, Round as Disc};
    refused!(
        |out| gpu!(|i| out[i] = matches!(Shape::Round(1), Disc(_)) as u32).over(3),
        "own name"
    );
    refused!(|out| gpu!(|i| out[i] = Square(2).Area()).over(3), "`Square`", "own name");
    refused!(
        |out| gpu!(|i| out[i] = matches!(Shape::Round(1), Square(_)) as u32).over(3),
        "own name"
    );
}

mod aliases {
    use crate::same_as_rust;
    use gpu_runtime::kernel;

    type Float = f32;
    type Count = i32;

    same_as_rust!(a_primitive_by_another_name, [4.0], |k: f32| -> (f32, f32, i32) {
        (
            Float::sqrt(k),
            Float::from(3u8),
            Count::abs(-2) + Count::max(1, 2) + Ord::min(k as i32, 3),
        )
    });
}
