//! A block of water falls in a box. Each time step is one plan: it sorts the drops into a grid of
//! cells, and then pushes each away from its neighbours. Plain Rust checks the first steps, bit for bit.

use glam::{IVec2, Vec2, ivec2, vec2};
use gpu_runtime::algorithms::sort_by_key;
use gpu_runtime::prelude::*;
use image::{Rgb, RgbImage};
use indicatif::ProgressIterator;

/// A cell is as wide as a drop's reach, which is 1.
const CELLS: IVec2 = ivec2(96, 54);
const CHECKED_STEPS: usize = 20;
const STEP_TIME: f32 = 0.02;
const GRAVITY: Vec2 = vec2(0.0, -2.0);
const STIFFNESS: f32 = 300.0;
const FRICTION: f32 = 1.5;

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Droplet {
    position: Vec2,
    velocity: Vec2,
}

#[device]
fn cell_of(position: Vec2) -> IVec2 {
    position.as_ivec2().clamp(IVec2::ZERO, CELLS - 1)
}

#[device]
fn number_of(cell: IVec2) -> u32 {
    (cell.y * CELLS.x + cell.x) as u32
}

/// The drops in the order of their cells, and where those of each cell start.
#[device]
#[derive(Clone, Copy)]
struct Grid<'a> {
    drops: &'a [Droplet],
    starts: &'a [u32],
}

#[device]
impl Grid<'_> {
    /// The drops in the cells from `first` to `last`, which are in one row.
    fn between(&self, first: IVec2, last: IVec2) -> &[Droplet] {
        let start = self.starts[number_of(first) as usize];
        &self.drops[start as usize..self.starts[number_of(last) as usize + 1] as usize]
    }

    /// Visits the drops in the nine cells around a position.
    fn each_near(&self, position: Vec2, mut visit: impl FnMut(Droplet)) {
        let (low, high) = (cell_of(position - 1.0), cell_of(position + 1.0));
        for y in low.y..=high.y {
            for other in self.between(ivec2(low.x, y), ivec2(high.x, y)) {
                visit(*other);
            }
        }
    }
}

#[device]
fn moved(own: Droplet, grid: Grid) -> Droplet {
    let mut force = GRAVITY;
    grid.each_near(own.position, |other| {
        let offset = own.position - other.position;
        let overlap = 1.0 - offset.length();
        if overlap > 0.0 {
            force += offset.normalize_or_zero() * (STIFFNESS * overlap * overlap);
            force += (other.velocity - own.velocity) * (FRICTION * overlap);
        }
    });
    let inside = own.position.clamp(Vec2::ONE, CELLS.as_vec2() - 1.0);
    let velocity = own.velocity + (force + (inside - own.position) * STIFFNESS) * STEP_TIME;
    Droplet { position: own.position + velocity * STEP_TIME, velocity }
}

#[kernel]
fn find_cells(drops: &[Droplet], cells: &mut [u32], sorted: &mut [Droplet]) {
    #[parallel]
    for i in 0..drops.len() {
        (cells[i], sorted[i]) = (number_of(cell_of(drops[i].position)), drops[i]);
    }
}

#[kernel]
fn find_starts(cells: &[u32], starts: &mut [u32]) {
    #[parallel]
    for (cell, start) in starts.iter_mut().enumerate() {
        *start = cells.partition_point(|&it| (it as usize) < cell) as u32;
    }
}

#[kernel]
fn advance(sorted: &[Droplet], starts: &[u32], drops: &mut [Droplet]) {
    let grid = Grid { drops: sorted, starts };
    #[parallel]
    for (own, next) in sorted.iter().zip(drops) {
        *next = moved(*own, grid);
    }
}

fn step_in_plain_rust(mut drops: Vec<Droplet>) -> Vec<Droplet> {
    let number = |it: &Droplet| number_of(cell_of(it.position));
    drops.sort_by_key(number);
    let start = |cell| drops.partition_point(|it| number(it) < cell) as u32;
    let starts: Vec<u32> = (0..=CELLS.element_product() as u32).map(start).collect();
    drops.iter().map(|own| moved(*own, Grid { drops: &drops, starts: &starts })).collect()
}

/// Fast drops are white.
fn picture(drops: &[Droplet]) -> RgbImage {
    let size = CELLS.as_uvec2() * 10;
    let mut picture = RgbImage::from_pixel(size.x, size.y, Rgb([8, 12, 24]));
    for drop in drops {
        let corner = (drop.position * 10.0).as_uvec2().min(size - 4);
        let foam = (drop.velocity.length() * 16.0) as u8;
        for (x, y) in (0..16).map(|it| (corner.x + it % 4, corner.y + it / 4)) {
            picture[(x, size.y - 1 - y)] = Rgb([foam, foam.max(120), 255]);
        }
    }
    picture
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let steps = std::env::args().nth(1).map_or(Ok(500), |it| it.parse::<usize>());
    let steps = steps.map_err(|cause| format!("the argument is the number of steps: {cause}"))?;
    let place = |it: i32| vec2((it % 50) as f32 + (it / 50 % 2) as f32 * 0.5, (it / 50) as f32);
    let at_rest = |it| Droplet { position: place(it) * 0.7 + 2.0, velocity: Vec2::ZERO };
    let mut expected: Vec<Droplet> = (0..3000).map(at_rest).collect();
    let count = expected.len();

    let mut graph = Graph::new();
    let mut drops = graph.array("drops", expected.clone(), Upload::First, Download::OnDemand);
    let mut cells = graph.temporary::<u32>("cells", count);
    let mut sorted = graph.temporary::<Droplet>("sorted", count);
    let mut starts = graph.temporary::<u32>("starts", CELLS.element_product() as usize + 1);
    graph.task("find cells", find_cells(&drops, &mut cells, &mut sorted))?;
    graph.task("sort", sort_by_key(&mut cells, &mut sorted))?;
    graph.task("find starts", find_starts(&cells, &mut starts))?;
    graph.task("advance", advance(&sorted, &starts, &mut drops))?;
    let mut plan = graph.snapshot().plan();

    println!("device: {}", Device::preferred()?);
    for step in (0..steps).progress() {
        plan.execute()?;
        if step < CHECKED_STEPS {
            expected = step_in_plain_rust(expected);
            assert_eq!(plan.download(&drops, ..)?, expected, "after step {step}");
        }
    }
    println!("plain Rust gives the same {count} drops for {} steps", steps.min(CHECKED_STEPS));
    picture(plan.download(&drops, ..)?).save("particles.png")?;
    println!("wrote particles.png after {steps} steps");
    Ok(())
}
