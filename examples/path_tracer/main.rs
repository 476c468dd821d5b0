//! Traces a scene of spheres on the best device and with rayon, and checks that every pixel agrees.

mod scene;
mod vec3;

use clap::{Parser, value_parser};
use gpu_runtime::prelude::*;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use scene::{Random, Ray, Sphere, light_along};
use std::path::PathBuf;
use std::time::Instant;
use vec3::Vec3;

/// How many times the progress bar moves.
const ROUNDS: usize = 16;

#[derive(Parser)]
#[command(about = "Traces a scene of spheres")]
struct Options {
    /// The picture to write
    #[arg(default_value = "path_tracer.png")]
    output: PathBuf,
    /// Its width, in pixels
    #[arg(long, default_value_t = 640, value_parser = value_parser!(u16).range(2..=8192))]
    width: u16,
    /// The rays for each pixel
    #[arg(long, default_value_t = 32, value_parser = value_parser!(u16).range(1..))]
    samples: u16,
}

#[device]
#[derive(Clone, Copy)]
struct Camera {
    eye: Vec3,
    width: usize,
    height: usize,
}

#[device]
impl Camera {
    fn ray(&self, at: usize, random: &mut Random) -> Ray {
        let x = (at % self.width) as f32 + random.fraction() - 0.5 * self.width as f32;
        let y = 0.35 * self.height as f32 - (at / self.width) as f32 - random.fraction();
        Ray { origin: self.eye, direction: Vec3::new(x, y, -0.9 * self.width as f32).unit() }
    }
}

/// The light that a pixel has gathered, and its own random numbers.
#[device]
#[derive(Clone, Copy)]
struct Pixel {
    light: Vec3,
    random: Random,
}

#[device]
impl Pixel {
    fn expose(&mut self, at: usize, camera: Camera, samples: usize, spheres: &[Sphere]) {
        for _ in 0..samples {
            let ray = camera.ray(at, &mut self.random);
            self.light += light_along(ray, spheres, &mut self.random);
        }
    }
}

#[kernel]
fn expose(camera: Camera, samples: usize, spheres: &[Sphere], film: &mut [Pixel]) {
    #[parallel]
    for (at, pixel) in film.iter_mut().enumerate() {
        pixel.expose(at, camera, samples, spheres);
    }
}

fn develop(film: &[Pixel], samples: usize) -> Vec<u8> {
    let channels = film.iter().flat_map(|pixel| [pixel.light.x, pixel.light.y, pixel.light.z]);
    channels.map(|light| (256.0 * (light / samples as f32).sqrt()) as u8).collect()
}

fn progress(name: &str, samples: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix:6} {wide_bar} {pos}/{len} samples");
    ProgressBar::new(samples as u64)
        .with_style(style.expect("it is valid"))
        .with_prefix(name.to_owned())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::parse();
    let (width, samples) = (usize::from(options.width), usize::from(options.samples));
    let camera = Camera { eye: Vec3::new(0.0, 1.5, 6.5), width, height: width * 9 / 16 };
    let (spheres, step) = (scene::spheres(), samples.div_ceil(ROUNDS));
    let rounds = || (0..samples).step_by(step).map(|done| step.min(samples - done));
    let blank = |at| Pixel { light: Vec3::BLACK, random: Random::new(at as u64) };
    let mut host_film: Vec<Pixel> = (0..camera.width * camera.height).map(blank).collect();

    let device = Device::preferred()?;
    println!("device: {device}");
    let (start, bar) = (Instant::now(), progress("device", samples));
    let scene = Buffer::from_slice(&device, &spheres)?;
    let mut film = Buffer::from_slice(&device, &host_film)?;
    for samples in rounds() {
        expose(camera, samples, &scene, &mut film).run()?;
        bar.inc(samples as u64);
    }
    let rgb = develop(&film.to_vec()?, samples);
    bar.finish_and_clear();
    println!(
        "{width} x {} pixels, {samples} samples in {:.2?}, with the build",
        camera.height,
        start.elapsed()
    );
    image::save_buffer(
        &options.output,
        &rgb,
        width as u32,
        camera.height as u32,
        image::ColorType::Rgb8,
    )
    .map_err(|error| format!("cannot write {}: {error}", options.output.display()))?;
    println!("wrote {}", options.output.display());

    // The marked methods are ordinary Rust too.
    let (start, bar) = (Instant::now(), progress("rayon", samples));
    for samples in rounds() {
        host_film
            .par_iter_mut()
            .enumerate()
            .for_each(|(at, pixel)| pixel.expose(at, camera, samples, &spheres));
        bar.inc(samples as u64);
    }
    bar.finish_and_clear();
    if develop(&host_film, samples) != rgb {
        return Err("rayon gives another picture".into());
    }
    println!("rayon gives the same picture in {:.2?}", start.elapsed());
    Ok(())
}
