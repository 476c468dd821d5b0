//! What the text of a program must suit.
#![cfg(feature = "link")]

use crate::profile::Profile;

/// What a device can do, as far as that changes a program.
#[derive(Clone, Copy)]
pub struct Target {
    /// The language of its compiler.
    pub dialect: Dialect,
    /// Whether it has real barriers. On a CPU driver one thread runs a whole group.
    pub is_gpu: bool,
    /// Whether its threads run in NVIDIA's warps, and its C can hold PTX.
    pub has_warps: bool,
    /// Whether its warps have the matrix units of NVIDIA's Ampere.
    pub has_matrix_units: bool,
    /// Whether it takes the instructions with which four warps use those of Hopper.
    pub has_warp_groups: bool,
    /// Whether the driver gives Rust's bits for `f32` `/` and `sqrt`. If not, the library does.
    pub rounds_division_correctly: bool,
    /// Whether its compiler simplifies floats as if there were no -0, infinity or NaN. If so, the
    /// prelude hides the operands from it.
    pub folds_floats: bool,
    /// Whether its compiler loses stores to structs that are then copied, unless the text prevents that.
    pub miscopies_structs: bool,
    /// Whether its `fma` for `f32` may be done in software.
    pub emulates_fma: bool,
    /// Whether it can compute with `f64`. If not, it can still move them.
    pub has_f64: bool,
    /// Whether a fence can order the accesses of different groups.
    pub has_device_fences: bool,
    /// Whether its compiler keeps a loop that never ends and has no effect. If not, the library adds one.
    pub keeps_endless_loops: bool,
    /// Whether it has 64-bit atomics. If not, some bins are updated a half at a time.
    pub has_64_bit_atomics: bool,
    /// Tables beyond these limits go to a buffer.
    pub constant_memory: ConstantMemory,
    /// How many groups run at once, at the least.
    pub compute_units: usize,
    /// The most local memory of a group.
    pub local_bytes: usize,
    /// The most threads of a group.
    pub most_threads: usize,
    /// The tuned numbers that its schedules are chosen by.
    pub profile: &'static Profile,
}

/// The language that a program is printed in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// OpenCL C 1.2, with fences and shuffles from later versions where the driver has those.
    OpenCl,
    /// CUDA C++ for NVRTC, with `-default-device`. Whether it contracts is an option of the compiler's.
    Cuda,
    /// SPIR-V 1.6 for Vulkan 1.3, which needs the feature `spirv`.
    Spirv(Shaders),
}

/// What a Vulkan device has besides all that it must.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Shaders {
    /// Whether it can be told to keep the denormals of `f32`, and those of `f64`.
    pub keeps_denormals: [bool; 2],
    /// Where `mul_add` comes from.
    pub fma: Fma,
    /// Whether it adds to an `f32` in global memory atomically, and to an `f64`.
    pub adds_floats: [bool; 2],
    /// Whether the threads of a sub-group can shuffle words.
    pub has_shuffles: bool,
    /// Its cooperative matrices, if it has any that suit.
    pub matrices: Option<Matrices>,
    /// What its compiler gets wrong.
    pub quirks: Quirks,
}

/// What the matrix units multiply.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Factors {
    /// `f16`s, into `f32`s.
    Halves,
    /// `bf16`s, into `f32`s.
    Brains,
    /// Bytes, into integers of 32 bits.
    Bytes {
        /// For the columns' factor, and for the rows'.
        are_signed: [bool; 2],
    },
}

impl Factors {
    /// From their size, and the bits by which a `MatrixProduct` says that each is a `bf16` or signed.
    pub(crate) fn of(size: usize, bits: usize) -> Self {
        match (size, bits) {
            (1, _) => Self::Bytes { are_signed: [bits & 1 != 0, bits & 2 != 0] },
            (_, 0) => Self::Halves,
            _ => Self::Brains,
        }
    }
}

/// The block of sums that a group adds to with cooperative matrices, and the tiles that it stages.
pub(crate) mod matrix_block {
    /// Its rows, and its columns.
    pub const SIDE: usize = 128;
    /// How much of each row and column is staged at a time.
    pub const STAGE_BYTES: usize = 64;
    /// What a thread copies at once. A tile's lines are padded by as much.
    pub const RUN_BYTES: usize = 16;
    /// The room for one factor's tile.
    pub const TILE_BYTES: usize = SIDE * (STAGE_BYTES + RUN_BYTES);
    /// The sums return in bands of this many rows, each with one row of each thread's.
    pub const BAND: usize = 32;

    /// The rows and columns that a sub-group of so many threads works out. Two lie side by side.
    pub fn part_of(sub_group: usize) -> [usize; 2] {
        [SIDE * 2 * sub_group / super::Matrices::THREADS, SIDE / 2]
    }
}

/// The products that the threads of a sub-group can work out together.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Matrices {
    /// The threads that a sub-group must have in a module that uses them.
    pub sub_group: usize,
    shapes: [Option<(Factors, [u8; 3])>; 5],
}

impl Matrices {
    /// The size of a group that uses them.
    pub const THREADS: usize = 256;

    /// Takes all that a device offers, each as its rows, columns and terms. Of those that divide a
    /// sub-group's part of a block, it keeps the largest for each kind of factors.
    pub fn new(sub_group: usize, offered: &[(Factors, [usize; 3])]) -> Option<Self> {
        let bytes = [[false, false], [false, true], [true, false], [true, true]];
        let [a, b, c, d] = bytes.map(|are_signed| Factors::Bytes { are_signed });
        let [rows, columns] = matrix_block::part_of(sub_group);
        let shapes = [Factors::Halves, a, b, c, d].map(|factors| {
            let terms = matrix_block::STAGE_BYTES / if factors == Factors::Halves { 2 } else { 1 };
            let most = [rows.min(matrix_block::BAND), columns, terms];
            let suits = |shape: &[usize; 3]| {
                shape.iter().zip(most).all(|(it, most)| *it >= 8 && most % it == 0)
            };
            let shapes = offered.iter().filter(|it| it.0 == factors && suits(&it.1)).map(|it| it.1);
            Some((
                factors,
                shapes.max_by_key(|it| it.iter().product::<usize>())?.map(|it| it as u8),
            ))
        });
        (sub_group <= 64 && shapes.iter().any(Option::is_some))
            .then_some(Self { sub_group, shapes })
    }

    pub(crate) fn shape(&self, factors: Factors) -> Option<[usize; 3]> {
        self.shapes.iter().flatten().find(|it| it.0 == factors).map(|it| it.1.map(usize::from))
    }
}

/// The compilers whose faults the writer avoids. A test may ask for both.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Quirks {
    /// That of Mesa's driver for CPUs.
    pub of_lavapipe: bool,
    /// That of NVIDIA's own driver.
    pub of_nvidia: bool,
}

/// How a module rounds a product and a sum only once.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Fma {
    /// In integers.
    Emulated,
    /// By GLSL's instruction, which this driver is known to fuse.
    Glsl,
    /// By that of `SPV_KHR_fma`, which every driver must.
    Promised,
}

/// A device's limits on `__constant` data.
#[derive(Clone, Copy)]
pub struct ConstantMemory {
    /// Its size.
    pub bytes: usize,
    /// How many variables it can hold.
    pub variables: usize,
}

impl Target {
    /// A GPU of any maker that lacks nothing.
    pub const FULL_GPU: Self = Self {
        dialect: Dialect::OpenCl,
        is_gpu: true,
        has_warps: false,
        has_matrix_units: false,
        has_warp_groups: false,
        rounds_division_correctly: true,
        folds_floats: false,
        miscopies_structs: false,
        emulates_fma: false,
        has_f64: true,
        has_device_fences: true,
        keeps_endless_loops: false,
        has_64_bit_atomics: true,
        constant_memory: ConstantMemory { bytes: usize::MAX, variables: usize::MAX },
        compute_units: 128,
        local_bytes: 48 << 10,
        most_threads: 1024,
        profile: &Profile::H200,
    };

    /// A recent GPU of NVIDIA's, through CUDA.
    pub const FULL_CUDA: Self =
        Self { dialect: Dialect::Cuda, has_warps: true, has_matrix_units: true, ..Self::FULL_GPU };

    /// A GPU that lacks nothing, through Vulkan.
    pub const FULL_VULKAN: Self = Self {
        dialect: Dialect::Spirv(Shaders {
            keeps_denormals: [true; 2],
            fma: Fma::Emulated,
            adds_floats: [false; 2],
            has_shuffles: true,
            matrices: None,
            quirks: Quirks { of_lavapipe: false, of_nvidia: false },
        }),
        rounds_division_correctly: false,
        ..Self::FULL_GPU
    };

    /// NVIDIA's H100 or H200, through CUDA.
    pub const HOPPER: Self = Self { has_warp_groups: true, compute_units: 132, ..Self::FULL_CUDA };

    /// Whether its matrix units take these factors.
    pub(crate) fn multiplies(self, factors: Factors) -> bool {
        match self.dialect {
            Dialect::Spirv(shaders) => {
                shaders.matrices.is_some_and(|it| it.shape(factors).is_some())
            }
            _ => self.has_matrix_units,
        }
    }
}
