//! Marked types and tuples as parameters, captures and the elements of every kind of array.

use crate::marked::{Material, Shape, Vec3};
use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;

/// Rustc reorders and pads its fields.
#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Body {
    is_fixed: bool,
    velocity: Vec3,
    age: (u8, u64),
    trail: [i16; 3],
}

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(32))]
struct Painted {
    layer: u8,
    material: Material,
    under: Option<(u16, Material)>,
}

fn bodies() -> Vec<Body> {
    let body = |i: i16| Body {
        is_fixed: i % 5 == 0,
        velocity: Vec3::new(i.into(), 1.0, -2.0),
        age: (i as u8 / 2, i as u64),
        trail: [i, -i, 7],
    };
    (0..500).map(body).collect()
}

fn painted() -> Vec<Painted> {
    (0..500)
        .map(|i| Painted { layer: i as u8, material: Material::numbered(i), under: None })
        .collect()
}

#[device]
fn step(body: &mut Body, pull: Vec3) {
    if !body.is_fixed {
        body.velocity += pull;
    }
    body.age.1 += body.age.0 as u64;
    body.trail[body.age.1 as usize % 3] += 1;
    body.is_fixed = body.velocity.x > 400.0;
}

#[kernel]
fn fall(dt: f32, gravity: &Vec3, bodies: &mut [Body]) {
    #[parallel]
    for body in bodies.iter_mut() {
        step(body, *gravity * dt);
    }
}

#[device]
impl Painted {
    fn repaint(&mut self, with: Material) {
        self.under = if self.layer.is_multiple_of(4) {
            None
        } else {
            Some((self.layer.into(), self.material))
        };
        self.material = if self.layer.is_multiple_of(7) { with } else { self.material };
        self.material.polish();
    }
}

#[kernel]
fn repaint(with: Material, all: &mut [Painted]) {
    all[global_id(0)].repaint(with);
}

fn expected() -> (Vec<Body>, Vec<Painted>) {
    let (mut bodies, mut painted) = (bodies(), painted());
    bodies.iter_mut().for_each(|body| step(body, Vec3::UP * 0.5));
    painted.iter_mut().for_each(|it| it.repaint(Material::Metal(3.0)));
    (bodies, painted)
}

#[test]
fn in_slices_whole_and_in_batches() {
    everywhere(|device| {
        for budget in [usize::MAX, 4096] {
            let (mut bodies, mut painted) = (bodies(), painted());
            fall(0.5, &Vec3::UP, &mut bodies).batch(budget).run_on(device)?;
            repaint(Material::Metal(3.0), &mut painted).over(500).batch(budget).run_on(device)?;
            assert_eq!((bodies, painted), expected());
        }
        Ok(())
    });
}

#[test]
fn in_buffers() {
    everywhere(|device| {
        let mut bodies = Buffer::from_slice(device, &bodies())?;
        let mut all = Buffer::<Painted>::zeroed(device, 500)?;
        assert_eq!(all.view(498..)?.to_vec()?, [Painted::default(); 2]);
        all.write(0, &painted())?;
        fall(0.5, &Vec3::UP, &mut bodies).enqueue()?;
        repaint(Material::Metal(3.0), &mut all.view_mut(..3)?).over(3).enqueue()?;
        repaint(Material::Metal(3.0), &mut all.view_mut(3..)?).over(497).run_on(device)?;
        assert_eq!((bodies.to_vec()?, all.to_vec()?), expected());
        Ok(())
    });
}

#[test]
fn in_graphs() {
    everywhere(|device| {
        let mut graph = Graph::new();
        let mut bodies = graph.array("bodies", bodies(), Upload::First, Download::Every);
        let mut painted = graph.array("painted", painted(), Upload::Every, Download::Every);
        graph.task("fall", fall(0.5, &Vec3::UP, &mut bodies))?;
        graph.task("repaint", repaint(Material::Metal(3.0), &mut painted).over(500))?;
        let mut plan = graph.snapshot().plan();
        plan.on(device).execute()?;
        assert_eq!((plan.host(&bodies)?.to_vec(), plan.host(&painted)?.to_vec()), expected());
        Ok(())
    });
}

#[test]
fn as_captures() {
    everywhere(|device| {
        let (mut bodies, mut painted) = (bodies(), painted());
        let (settings, with) = ((0.5f32, Vec3::UP), Material::Metal(3.0));
        gpu!(|i| {
            step(&mut bodies[i], settings.1 * settings.0 * settings.1.dot(Vec3::UP));
            (&mut painted[i]).repaint(with);
        })
        .over(500)
        .run_on(device)?;
        assert_eq!((bodies, painted), expected());
        Ok(())
    });
}

#[test]
fn items_may_write_different_fields_of_one_element() {
    #[kernel]
    fn halves(pairs: &mut [(u8, u32)]) {
        let i = global_id(0);
        if i < pairs.len() { pairs[i].0 = i as u8 } else { pairs[i - pairs.len()].1 = i as u32 }
    }
    everywhere(|device| {
        let mut pairs = vec![(0, 0); 3000];
        halves(&mut pairs).over(6000).run_on(device)?;
        assert!(pairs.iter().zip(0u32..).all(|(pair, i)| *pair == (i as u8, i + 3000)));
        Ok(())
    });
}

#[test]
fn races_and_faults_leave_valid_enums() {
    #[kernel]
    fn scramble(all: &mut [Material]) {
        all[global_id(0) % 2] = Material::numbered(global_id(0) as u32);
        all[global_id(0) / 1000 * 9].polish();
    }
    everywhere(|device| {
        // Oclgrind would report the race, which is meant.
        let items = if device.driver().contains("Oclgrind") { 1 } else { 1001 };
        let mut all = [Material::Matte; 2];
        let outcome = scramble(&mut all).over(items).run_on(device);
        assert_eq!(outcome.is_err(), items > 1);
        assert!(all.iter().all(|it| ["Ma", "Me", "Gl"].contains(&&format!("{it:?}")[..2])));
        assert_error(
            scramble(&mut all[..0]).over(1).run_on(device),
            ErrorKind::Fault,
            &["the len is 0"],
        );
        Ok(())
    });
}

#[test]
fn in_local_arrays_and_constant_tables() {
    const PALETTE: [Material; 2] = [Material::Metal(8.0), Material::Matte];
    #[kernel]
    fn mirror(all: &mut [Material]) {
        #[local]
        let mut tile = [Material::Matte; 4];
        tile[local_id(0)] = if local_id(0) < 2 { PALETTE[local_id(0)] } else { all[global_id(0)] };
        tile[local_id(0)].polish();
        barrier();
        all[global_id(0)] = tile[3 - local_id(0)];
    }
    everywhere(|device| {
        let mut all = [0, 0, 1, 2].map(Material::numbered);
        mirror(&mut all).over(4).group(4).run_on(device)?;
        assert_eq!(
            all,
            [Material::Metal(1.5), Material::Metal(0.5), Material::Matte, Material::Metal(4.0)]
        );
        Ok(())
    });
}

#[test]
fn a_kernel_is_generic_over_a_trait() {
    #[kernel]
    fn areas<S: Shape>(shapes: &[S], (offset, by): (f32, [f32; 2]), out: &mut [f32]) {
        #[parallel]
        for (shape, area) in shapes.iter().zip(out) {
            *area = shape.area() * by[1] + offset + S::SIDES as f32;
        }
    }
    everywhere(|device| {
        let mut out = [0.0; 2];
        areas(&[Vec3::new(1.0, 2.0, 3.0)], (0.5, [0.0, 2.0]), &mut out[..1]).run_on(device)?;
        areas(&[3.0f32], (0.0, [0.0, 1.0]), &mut out[1..]).run_on(device)?;
        assert_eq!(out, [50.5, 13.0]);
        Ok(())
    });
}

#[test]
fn a_closure_with_small_arrays_is_queued() {
    const TABLE: [u32; 100] = [5; 100];
    everywhere(|device| {
        let (mut out, mut weights) = (Buffer::<u32>::zeroed(device, 3)?, [1u32, 2, 3]);
        gpu!(|i| out[i] += weights[i] * TABLE[i]).over(3).enqueue()?;
        weights = [10, 20, 30];
        gpu!(|i| out[i] += weights[i]).over(3).enqueue()?;
        assert_eq!(out.to_vec()?, [15, 30, 45]);
        Ok(())
    });
}

/// Mesa 25 loses all iterations' stores but the last, and the end of a padded struct.
#[test]
fn structs_that_are_copied_in_a_short_loop_keep_their_fields() {
    type Padded = ([u16; 2], [u8; 3]);
    #[device]
    fn same(it: Padded) -> Padded {
        it
    }
    #[device]
    fn made(x: u8) -> [Padded; 2] {
        let mut both = [([0; 2], [0; 3]); 2];
        for at in 0..2 {
            both[at] = same(([u16::from(x), at as u16 + 1], [x, at as u8, 7]));
        }
        both
    }
    everywhere(|device| {
        let (x, mut out) = ([3, 4], [Padded::default(); 2]);
        gpu!(|i| out[i] = made(x[i])[i]).over(2).run_on(device)?;
        assert_eq!(out, [made(3)[0], made(4)[1]]);
        Ok(())
    });
}
