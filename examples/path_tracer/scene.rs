//! Spheres, their materials, and the light that comes back along a ray.
//!
//! It uses no `sin`, `exp` or `powf`, whose last bits may differ between devices.

use crate::vec3::Vec3;
use gpu_runtime::prelude::*;

const MOST_BOUNCES: u32 = 12;
/// Keeps a ray from hitting the surface that it has just left.
const LEAST_DISTANCE: f32 = 1e-3;

/// A xorshift generator, whose state is never zero.
#[device]
#[derive(Clone, Copy)]
pub struct Random(u32);

#[device]
impl Random {
    pub fn new(seed: u64) -> Self {
        Self(gpu_runtime::random::bits_u32(1, seed) | 1)
    }

    /// A number from 0 up to 1.
    pub fn fraction(&mut self) -> f32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 17;
        self.0 ^= self.0 << 5;
        (self.0 >> 8) as f32 / 16_777_216.0
    }

    fn direction(&mut self) -> Vec3 {
        loop {
            let point =
                Vec3::new(self.fraction(), self.fraction(), self.fraction()) * 2.0 - Vec3::WHITE;
            if (1e-6..=1.0).contains(&point.dot(point)) {
                return point.unit();
            }
        }
    }
}

#[device]
#[derive(Clone, Copy)]
pub struct Ray {
    pub origin: Vec3,
    /// Of length 1.
    pub direction: Vec3,
}

#[device]
#[derive(Clone, Copy)]
pub enum Material {
    Matte(Vec3),
    Metal { colour: Vec3, roughness: f32 },
    Glass { index: f32 },
}

#[device]
impl Material {
    /// Where the light goes next and how much of it, unless it is absorbed.
    fn scatter(&self, direction: Vec3, normal: Vec3, random: &mut Random) -> Option<(Vec3, Vec3)> {
        match *self {
            Self::Matte(colour) => Some((normal + random.direction() * 0.999, colour)),
            Self::Metal { colour, roughness } => {
                let onward = direction.reflected(normal) + random.direction() * roughness;
                if onward.dot(normal) > 0.0 { Some((onward, colour)) } else { None }
            }
            Self::Glass { index } => {
                Some((through_glass(direction, normal, index, random), Vec3::WHITE))
            }
        }
    }
}

/// Refracts by Snell's law, or reflects as often as Schlick's approximation says.
#[device]
fn through_glass(direction: Vec3, outward: Vec3, index: f32, random: &mut Random) -> Vec3 {
    let enters = direction.dot(outward) < 0.0;
    let (normal, ratio) = if enters { (outward, index.recip()) } else { (outward * -1.0, index) };
    let cosine = -direction.dot(normal);
    let (head_on, grazing) = ((1.0 - ratio) / (1.0 + ratio), (1.0 - cosine) * (1.0 - cosine));
    let reflectance =
        head_on * head_on + (1.0 - head_on * head_on) * grazing * grazing * (1.0 - cosine);
    let squared = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
    if squared < 0.0 || random.fraction() < reflectance {
        direction.reflected(normal)
    } else {
        direction * ratio + normal * (ratio * cosine - squared.sqrt())
    }
}

#[device]
#[derive(Clone, Copy)]
pub struct Sphere {
    pub centre: Vec3,
    pub radius: f32,
    pub material: Material,
}

#[device]
impl Sphere {
    /// How far along the ray it is first hit.
    fn distance(&self, ray: Ray) -> Option<f32> {
        let offset = self.centre - ray.origin;
        let middle = offset.dot(ray.direction);
        let squared = middle * middle - offset.dot(offset) + self.radius * self.radius;
        if squared < 0.0 {
            return None;
        }
        [middle - squared.sqrt(), middle + squared.sqrt()]
            .into_iter()
            .find(|&it| it > LEAST_DISTANCE)
    }
}

#[device]
fn first_hit(spheres: &[Sphere], ray: Ray) -> Option<(usize, f32)> {
    let mut nearest = None;
    for (at, sphere) in spheres.iter().enumerate() {
        match (sphere.distance(ray), nearest) {
            (Some(distance), Some((_, least))) if distance >= least => {}
            (Some(distance), _) => nearest = Some((at, distance)),
            (None, _) => {}
        }
    }
    nearest
}

#[device]
pub fn light_along(mut ray: Ray, spheres: &[Sphere], random: &mut Random) -> Vec3 {
    let mut kept = Vec3::WHITE;
    for _ in 0..MOST_BOUNCES {
        let Some((at, distance)) = first_hit(spheres, ray) else {
            let height = 0.5 * (ray.direction.y + 1.0);
            return kept * (Vec3::WHITE * (1.0 - height) + Vec3::new(0.5, 0.7, 1.0) * height);
        };
        let (sphere, origin) = (&spheres[at], ray.origin + ray.direction * distance);
        let normal = (origin - sphere.centre).unit();
        let Some((onward, colour)) = sphere.material.scatter(ray.direction, normal, random) else {
            return Vec3::BLACK;
        };
        (ray, kept) = (Ray { origin, direction: onward.unit() }, kept * colour);
    }
    Vec3::BLACK
}

/// The ground, three large spheres, and small ones scattered in front.
pub fn spheres() -> Vec<Sphere> {
    let on_ground = |x: f32, z: f32, radius: f32, material| {
        let sunk = (x * x + z * z) / 200.0;
        Sphere { centre: Vec3::new(x, radius - sunk, z), radius, material }
    };
    let mut all = vec![
        Sphere {
            centre: Vec3::new(0.0, -100.0, 0.0),
            radius: 100.0,
            material: Material::Matte(Vec3::WHITE * 0.5),
        },
        on_ground(-2.1, -1.0, 1.0, Material::Matte(Vec3::new(0.7, 0.2, 0.1))),
        on_ground(0.0, -1.0, 1.0, Material::Glass { index: 1.5 }),
        on_ground(
            2.1,
            -1.0,
            1.0,
            Material::Metal { colour: Vec3::new(0.8, 0.7, 0.5), roughness: 0.02 },
        ),
    ];
    let mut random = Random::new(7);
    for cell in 0..24 {
        let colour = Vec3::new(random.fraction(), random.fraction(), random.fraction());
        let material = match cell % 5 {
            0 => Material::Glass { index: 1.5 },
            1 => Material::Metal { colour, roughness: 0.2 },
            _ => Material::Matte(colour * colour),
        };
        let (x, z) = ((cell % 8) as f32 - 3.8, (cell / 8) as f32 * 0.9 + 0.3);
        all.push(on_ground(
            x + 0.6 * random.fraction(),
            z + 0.5 * random.fraction(),
            0.18,
            material,
        ));
    }
    all
}
