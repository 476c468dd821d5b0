//! A small seeded generator (SplitMix64), so that every run of a test sees the same cases.
#![allow(dead_code)] // Each test crate uses a part of it.

pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.next() % count as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Bits that are often an edge case of some integer or float type.
    pub fn edgy(&mut self) -> u64 {
        const FLOATS: [f64; 12] = [
            0.0,
            0.5,
            1.0,
            1.5,
            2.5,
            255.5,
            1e-40,
            1e-310,
            2147483648.0,
            1e19,
            f64::INFINITY,
            f64::NAN,
        ];
        let float = self.pick(&FLOATS) * self.pick(&[1.0, -1.0]);
        match self.below(8) {
            0 | 1 => self.below(9) as u64,
            2 => (self.below(5) as u64).wrapping_neg(),
            3 => {
                (1u64 << self.pick(&[7, 8, 15, 16, 31, 32, 63])).wrapping_sub(self.below(3) as u64)
            }
            4 => (float as f32).to_bits().into(),
            5 => float.to_bits(),
            _ => self.next() >> self.pick(&[0, 0, 33, 52]),
        }
    }
}
