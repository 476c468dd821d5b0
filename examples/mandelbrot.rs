//! Draws the Mandelbrot set to `mandelbrot.png`, or to the file that is given.

use gpu_runtime::prelude::*;
use std::time::Instant;

const WIDTH: usize = 1200;
const HEIGHT: usize = 800;
const MAX_ITERATIONS: u32 = 250;

#[kernel]
fn mandelbrot(width: usize, height: usize, rgb: &mut [u8]) {
    let scale = 3.2 / width as f32;
    #[parallel]
    for (row, line) in rgb.chunks_exact_mut(3 * width).enumerate() {
        #[parallel]
        for (column, pixel) in line.chunks_exact_mut(3).enumerate() {
            let re = column as f32 * scale - 2.2;
            let im = (row as f32 - height as f32 / 2.0) * scale;
            let (mut x, mut y, mut iterations) = (0.0f32, 0.0f32, 0);
            while iterations < MAX_ITERATIONS && x * x + y * y <= 4.0 {
                (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
                iterations += 1;
            }
            // A point that never escapes is black.
            let heat = ((iterations % MAX_ITERATIONS) as f32 / MAX_ITERATIONS as f32).sqrt();
            pixel[0] = (510.0 * heat * heat) as u8;
            pixel[1] = (300.0 * heat) as u8;
            pixel[2] = (1000.0 * heat * (1.0 - heat)) as u8;
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).unwrap_or_else(|| "mandelbrot.png".to_owned());
    let mut rgb = vec![0; 3 * WIDTH * HEIGHT];

    let start = Instant::now();
    let report = mandelbrot(WIDTH, HEIGHT, &mut rgb).run()?;
    println!("device: {}", report.device());
    println!("{WIDTH} x {HEIGHT} pixels in {:.1?}, with start-up", start.elapsed());

    image::save_buffer(&path, &rgb, WIDTH as u32, HEIGHT as u32, image::ColorType::Rgb8)
        .map_err(|error| format!("cannot write {path}: {error}"))?;
    println!("wrote {path}");
    Ok(())
}
