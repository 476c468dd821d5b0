//! Finds the edges in an `image` picture, into an `ndarray` array. Both keep their elements in a slice,
//! which kernels take as it is, and index through a view struct.

use gpu_runtime::prelude::*;
use image::{Rgb, RgbImage};
use ndarray::Array2;
use std::ops::{Index, IndexMut};

/// Rows of pixels, each of three bytes.
#[device]
#[derive(Clone, Copy)]
struct Picture<'a> {
    bytes: &'a [u8],
    width: usize,
}

#[device]
impl Index<[usize; 2]> for Picture<'_> {
    type Output = [u8];

    fn index(&self, [y, x]: [usize; 2]) -> &[u8] {
        &self.bytes[3 * (y * self.width + x)..][..3]
    }
}

/// What an `Array2` in standard layout holds.
#[device]
struct Matrix<'a> {
    elements: &'a mut [f32],
    width: usize,
}

#[device]
impl Index<[usize; 2]> for Matrix<'_> {
    type Output = f32;

    fn index(&self, [y, x]: [usize; 2]) -> &f32 {
        &self.elements[y * self.width + x]
    }
}

#[device]
impl IndexMut<[usize; 2]> for Matrix<'_> {
    fn index_mut(&mut self, [y, x]: [usize; 2]) -> &mut f32 {
        &mut self.elements[y * self.width + x]
    }
}

#[device]
fn brightness(rgb: &[u8]) -> f32 {
    (0.299 * rgb[0] as f32 + 0.587 * rgb[1] as f32 + 0.114 * rgb[2] as f32) / 255.0
}

#[kernel]
fn find_edges(height: usize, width: usize, bytes: &[u8], elements: &mut [f32]) {
    let (picture, mut edges) = (Picture { bytes, width }, Matrix { elements, width });
    #[parallel]
    for y in 1..height - 1 {
        #[parallel]
        for x in 1..width - 1 {
            let at = |y: usize, x: usize| brightness(&picture[[y, x]]);
            edges[[y, x]] = (at(y, x + 1) - at(y, x - 1)).hypot(at(y + 1, x) - at(y - 1, x));
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let is_lit = |x, y| x >= 3 && y >= 2;
    let mut picture = RgbImage::from_fn(6, 5, |x, y| Rgb([255 * u8::from(is_lit(x, y)); 3]));
    let mut edges = Array2::<f32>::zeros((5, 6));

    // A transposed or strided array has no slice; `as_standard_layout` makes one that has.
    let (height, width) = edges.dim();
    let elements = edges.as_slice_mut().ok_or("the array is not in standard layout")?;
    let report = find_edges(height, width, picture.as_raw(), elements).run()?;
    println!("device: {}", report.device());
    println!("{edges:.2}");

    let len = picture.len();
    gpu!(|i| picture[i] = !picture[i]).over(len).run()?;
    println!("the first pixel, inverted: {:?}", picture.get_pixel(0, 0).0);
    Ok(())
}
