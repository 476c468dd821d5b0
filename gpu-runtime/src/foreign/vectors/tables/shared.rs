//! The rows that several vectors have.

/// Passes on the rows of one kind of vector `V`, with lanes of `T` and the mask `M`.
#[doc(hidden)]
#[macro_export]
macro_rules! __glam_rows {
    ($then:ident numbers $V:ident $T:ident $M:path, $($with:ident)*) => {
        $then! { methods lanes: $V, by Numbers<$V, $T> {
            fn splat(a: $T) -> $V;
            $(fn $with(this: $V, b: $T) -> $V;)*
            fn min(this: $V, b: $V) -> $V;
            fn max(this: $V, b: $V) -> $V;
            fn min_element(this: $V) -> $T;
            fn max_element(this: $V) -> $T;
        }}
        $then! { methods comparisons: $V, by Comparisons<$V, $T, $M> {
            fn cmpeq(this: $V, b: $V) -> $M;
            fn cmpne(this: $V, b: $V) -> $M;
            fn cmplt(this: $V, b: $V) -> $M;
            fn cmple(this: $V, b: $V) -> $M;
            fn cmpgt(this: $V, b: $V) -> $M;
            fn cmpge(this: $V, b: $V) -> $M;
            fn select(a: $M, b: $V, c: $V) -> $V;
            #[asserts] fn clamp(this: $V, b: $V, c: $V) -> $V;
        }}
        $then! { traits traits: $V, by Numbers<$V, $T> { Sum, Product, Index<$T> } }
        $then! { operators arithmetic: $V, by Numbers<$V, $T> {
            sum [$V] (+ +=) [$V] -> $V;
            difference [$V] (- -=) [$V] -> $V;
            product [$V] (* *=) [$V] -> $V;
            quotient [$V] (/ /=) [$V] -> $V;
            plus_scalar [$V] (+ +=) [$T] -> $V;
            minus_scalar [$V] (- -=) [$T] -> $V;
            times_scalar [$V] (* *=) [$T] -> $V;
            over_scalar [$V] (/ /=) [$T] -> $V;
            scalar_plus [$T] (+) [$V] -> $V;
            scalar_minus [$T] (-) [$V] -> $V;
            scalar_times [$T] (*) [$V] -> $V;
            scalar_over [$T] (/) [$V] -> $V;
        }}
    };
    ($then:ident remainders $V:ident $T:ident, $holder:ty) => {
        $then! { operators remainders: $V, by $holder {
            remainder [$V] (% %=) [$V] -> $V;
            modulo_scalar [$V] (% %=) [$T] -> $V;
            scalar_modulo [$T] (%) [$V] -> $V;
        }}
    };
    ($then:ident equality $V:ident) => {
        $then! { operators equality: $V, by Builtin { equals [$V] (==) [$V] -> bool; } }
    };
    ($then:ident floats $V:ident $M:path, $($with:ident)*) => {
        $crate::__glam_rows!($then numbers $V f32 $M, $($with)*);
        $crate::__glam_rows!($then remainders $V f32, Floats<$V>);
        $then! { operators sign: $V, by Signed<$V, f32> { negative (-) [$V] -> $V; } }
        $then! { methods floats: $V, by Floats<$V> {
            fn abs(this: $V) -> $V;
            fn signum(this: $V) -> $V;
            fn copysign(this: $V, b: $V) -> $V;
            fn recip(this: $V) -> $V;
            fn sqrt(this: $V) -> $V;
            fn mul_add(this: $V, b: $V, c: $V) -> $V;
            fn div_euclid(this: $V, b: $V) -> $V;
            fn rem_euclid(this: $V, b: $V) -> $V;
            fn floor(this: $V) -> $V;
            fn ceil(this: $V) -> $V;
            fn round(this: $V) -> $V;
            fn trunc(this: $V) -> $V;
            fn fract(this: $V) -> $V;
            fn fract_gl(this: $V) -> $V;
            fn step(this: $V, b: $V) -> $V;
            fn saturate(this: $V) -> $V;
            #[asserts] fn smoothstep(this: $V, b: $V, c: $V) -> $V;
            fn lerp(this: $V, b: $V, c: f32) -> $V;
            fn midpoint(this: $V, b: $V) -> $V;
            fn is_finite(this: $V) -> bool;
            fn is_nan(this: $V) -> bool;
            fn abs_diff_eq(this: $V, b: $V, c: f32) -> bool;
            fn element_sum(this: $V) -> f32;
            fn element_product(this: $V) -> f32;
            fn dot(this: $V, b: $V) -> f32;
            fn length(this: $V) -> f32;
            fn length_squared(this: $V) -> f32;
            fn length_recip(this: $V) -> f32;
            fn distance(this: $V, b: $V) -> f32;
            fn distance_squared(this: $V, b: $V) -> f32;
            fn is_normalized(this: $V) -> bool;
            #[asserts] fn normalize(this: $V) -> $V;
            fn try_normalize(this: $V) -> Option<$V>;
            fn normalize_or(this: $V, b: $V) -> $V;
            fn normalize_or_zero(this: $V) -> $V;
            #[asserts] fn clamp_length(this: $V, b: f32, c: f32) -> $V;
            #[asserts] fn clamp_length_min(this: $V, b: f32) -> $V;
            #[asserts] fn clamp_length_max(this: $V, b: f32) -> $V;
            fn move_towards(this: $V, b: $V, c: f32) -> $V;
            #[asserts] fn project_onto(this: $V, b: $V) -> $V;
            #[asserts] fn project_onto_normalized(this: $V, b: $V) -> $V;
            #[asserts] fn reject_from(this: $V, b: $V) -> $V;
            #[asserts] fn reject_from_normalized(this: $V, b: $V) -> $V;
            #[asserts] fn reflect(this: $V, b: $V) -> $V;
            #[asserts] fn refract(this: $V, b: $V, c: f32) -> $V;
            #[near] fn exp(this: $V) -> $V;
            #[near] fn exp2(this: $V) -> $V;
            #[near] fn ln(this: $V) -> $V;
            #[near] fn log2(this: $V) -> $V;
            #[near] fn sin(this: $V) -> $V;
            #[near] fn cos(this: $V) -> $V;
            #[near] fn powf(this: $V, b: f32) -> $V;
        }}
    };
    ($then:ident space $V:ident) => {
        $then! { methods space: $V, by Space<$V> {
            fn cross(this: $V, b: $V) -> $V;
            #[asserts] fn angle_between(this: $V, b: $V) -> f32;
            #[asserts] fn any_orthonormal_vector(this: $V) -> $V;
            #[asserts] fn any_orthonormal_pair(this: $V) -> ($V, $V);
        }}
    };
    ($then:ident signed $V:ident $M:path, $($with:ident)*) => {
        $crate::__glam_rows!($then integers $V i32 $M, $($with)* {
            fn abs(this: $V) -> $V;
            fn signum(this: $V) -> $V;
            fn div_euclid(this: $V, b: $V) -> $V;
            fn rem_euclid(this: $V, b: $V) -> $V;
            fn distance_squared(this: $V, b: $V) -> i32;
        });
        $then! { operators sign: $V, by Signed<$V, i32> { negative (-) [$V] -> $V; } }
    };
    ($then:ident integers $V:ident $T:ident $M:path, $($with:ident)* { $($more:tt)* }) => {
        $crate::__glam_rows!($then numbers $V $T $M, $($with)*);
        $crate::__glam_rows!($then remainders $V $T, Numbers<$V, $T>);
        $crate::__glam_rows!($then equality $V);
        $then! { methods integers: $V, by Integers<$V, $T> {
            fn element_sum(this: $V) -> $T;
            fn element_product(this: $V) -> $T;
            fn dot(this: $V, b: $V) -> $T;
            fn length_squared(this: $V) -> $T;
            fn wrapping_add(this: $V, b: $V) -> $V;
            fn wrapping_sub(this: $V, b: $V) -> $V;
            fn wrapping_mul(this: $V, b: $V) -> $V;
            fn saturating_add(this: $V, b: $V) -> $V;
            fn saturating_sub(this: $V, b: $V) -> $V;
            fn saturating_mul(this: $V, b: $V) -> $V;
            $($more)*
        }}
        $then! { operators bits: $V, by Bits<$V, $T> {
            both [$V] (& &=) [$V] -> $V;
            either [$V] (| |=) [$V] -> $V;
            only_one [$V] (^ ^=) [$V] -> $V;
            opposite (!) [$V] -> $V;
            both_with_scalar [$V] (& &=) [$T] -> $V;
            either_with_scalar [$V] (| |=) [$T] -> $V;
            only_one_with_scalar [$V] (^ ^=) [$T] -> $V;
            left_by_lanes [$V] (<<) [$V] -> $V;
            right_by_lanes [$V] (>>) [$V] -> $V;
            left [$V] (<< <<=) [u32] -> $V;
            right [$V] (>> >>=) [u32] -> $V;
            left_by_signed [$V] (<< <<=) [i32] -> $V;
            right_by_signed [$V] (>> >>=) [i32] -> $V;
        }}
    };
    ($then:ident mask $M:ident as $plain:ident, $($lane:ident)*) => {
        $crate::__glam_rows!($then equality $M);
        $then! { methods own: $M, by Own<$plain> { fn new($($lane: bool),*) -> $M; } }
        $then! { methods lanes: $M, by Masks<$plain> {
            fn splat(a: bool) -> $M;
            fn any(this: $M) -> bool;
            fn all(this: $M) -> bool;
            fn bitmask(this: $M) -> u32;
            fn test(this: $M, b: usize) -> bool;
        }}
        $then! { operators bits: $M, by Masks<$plain> {
            both [$M] (& &=) [$M] -> $M;
            either [$M] (| |=) [$M] -> $M;
            only_one [$M] (^ ^=) [$M] -> $M;
            opposite (!) [$M] -> $M;
        }}
    };
    ($then:ident conversions $V:ident [$T:ident; $len:literal] $from:ident $to:ident $tuple:tt $($more:tt)*) => {
        $then! { conversions conversions {
            Own<$V> => from_array([$T; $len]) -> $V;
            Own<$V> => to_array($V) -> [$T; $len];
            Numbers<$V, $T> => $from($tuple) -> $V;
            Numbers<$V, $T> => $to($V) -> $tuple;
            $($more)*
        }}
    };
    ($then:ident own $V:ident [$T:ident; $len:literal] $($lane:ident)* { $($more:tt)* }) => {
        $then! { methods own: $V, by Own<$V> {
            fn new($($lane: $T),*) -> $V;
            fn from_array(a: [$T; $len]) -> $V;
            fn to_array(this: &$V) -> [$T; $len];
            $($more)*
        }}
    };
}
