//! Passes `ndarray` and `image` data to kernels as it is: both keep their elements in a slice.

use gpu_runtime::prelude::*;
use image::{Rgb, RgbImage};
use ndarray::Array2;

#[kernel]
fn brightness(rgb: &[u8], grey: &mut [f32]) {
    #[parallel]
    for i in 0..grey.len() {
        let [r, g, b] = [rgb[3 * i] as f32, rgb[3 * i + 1] as f32, rgb[3 * i + 2] as f32];
        grey[i] = (0.299 * r + 0.587 * g + 0.114 * b) / 255.0;
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut picture = RgbImage::from_fn(4, 2, |x, y| Rgb([85 * x as u8, 255 * y as u8, 0]));
    let mut grey = Array2::<f32>::zeros((2, 4));

    // A transposed or strided array has no slice; `as_standard_layout` makes one that has.
    let elements = grey.as_slice_mut().ok_or("the array is not in standard layout")?;
    let report = brightness(picture.as_raw(), elements).run()?;
    println!("device: {}", report.device());
    println!("{grey:.2}");

    let len = picture.len();
    gpu!(|i| picture[i] = !picture[i]).over(len).run()?;
    println!("the first pixel, inverted: {:?}", picture.get_pixel(0, 0).0);
    Ok(())
}
