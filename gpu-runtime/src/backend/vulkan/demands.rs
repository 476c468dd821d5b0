//! The features that a device must have, and those that are used where it has them.

use ash::vk;
use std::ffi::CStr;

pub const LOCAL_LAYOUTS: &CStr = ash::khr::workgroup_memory_explicit_layout::NAME;

const FLOAT_ATOMICS: &CStr = ash::ext::shader_atomic_float::NAME;
const MATRICES: &CStr = ash::khr::cooperative_matrix::NAME;
const FMA: &CStr = c"VK_KHR_shader_fma";

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`, which is newer than `ash`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FmaFeatures {
    head: vk::BaseOutStructure<'static>,
    of_f16: vk::Bool32,
    pub of_f32: vk::Bool32,
    pub of_f64: vk::Bool32,
}

// SAFETY: it has that struct's layout, and `Features::chained` gives it its type.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for FmaFeatures {}

/// The structs of an extension that the device lacks are `None`.
#[derive(Clone, Copy, Default)]
pub struct Features {
    pub first: vk::PhysicalDeviceFeatures,
    pub of_1_1: vk::PhysicalDeviceVulkan11Features<'static>,
    pub of_1_2: vk::PhysicalDeviceVulkan12Features<'static>,
    pub of_1_3: vk::PhysicalDeviceVulkan13Features<'static>,
    pub local: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static>,
    pub float_atomics: Option<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>>,
    pub fma: Option<FmaFeatures>,
    pub matrices: Option<vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>>,
}

impl Features {
    /// Those to ask about, on a device that has some extensions.
    pub fn to_ask(has: impl Fn(&CStr) -> bool) -> Self {
        Self {
            float_atomics: has(FLOAT_ATOMICS).then(Default::default),
            fma: has(FMA).then(Default::default),
            matrices: has(MATRICES).then(Default::default),
            ..Self::default()
        }
    }

    /// The extensions that they belong to.
    pub fn extensions(&self) -> impl Iterator<Item = &'static CStr> + use<> {
        let optional = [
            self.float_atomics.map(|_| FLOAT_ATOMICS),
            self.fma.map(|_| FMA),
            self.matrices.map(|_| MATRICES),
        ];
        optional.into_iter().flatten().chain([LOCAL_LAYOUTS])
    }

    /// Lends a copy of them to a call as one chain, and gives that copy back.
    pub fn chained<T>(
        mut self,
        call: impl FnOnce(&mut vk::PhysicalDeviceFeatures2) -> T,
    ) -> (Self, T) {
        let mut all = vk::PhysicalDeviceFeatures2::default()
            .features(self.first)
            .push_next(&mut self.of_1_1)
            .push_next(&mut self.of_1_2)
            .push_next(&mut self.of_1_3)
            .push_next(&mut self.local);
        if let Some(features) = &mut self.float_atomics {
            all = all.push_next(features);
        }
        if let Some(features) = &mut self.fma {
            features.head.s_type = vk::StructureType::from_raw(1_000_579_000);
            all = all.push_next(features);
        }
        if let Some(features) = &mut self.matrices {
            all = all.push_next(features);
        }
        let result = call(&mut all);
        self.first = all.features;
        (self, result)
    }

    /// Each that is used, with its name in the specification and whether kernels can do without it.
    fn used(&mut self) -> [(&'static str, bool, &mut vk::Bool32); 17] {
        let Self { first, of_1_1, of_1_2, of_1_3, local, .. } = self;
        [
            ("shaderInt8", false, &mut of_1_2.shader_int8),
            ("shaderInt16", false, &mut first.shader_int16),
            ("shaderInt64", false, &mut first.shader_int64),
            ("storageBuffer8BitAccess", false, &mut of_1_2.storage_buffer8_bit_access),
            ("storageBuffer16BitAccess", false, &mut of_1_1.storage_buffer16_bit_access),
            ("bufferDeviceAddress", false, &mut of_1_2.buffer_device_address),
            ("vulkanMemoryModel", false, &mut of_1_2.vulkan_memory_model),
            ("timelineSemaphore", false, &mut of_1_2.timeline_semaphore),
            ("maintenance4", false, &mut of_1_3.maintenance4),
            ("workgroupMemoryExplicitLayout", false, &mut local.workgroup_memory_explicit_layout),
            (
                "workgroupMemoryExplicitLayout8BitAccess",
                false,
                &mut local.workgroup_memory_explicit_layout8_bit_access,
            ),
            (
                "workgroupMemoryExplicitLayout16BitAccess",
                false,
                &mut local.workgroup_memory_explicit_layout16_bit_access,
            ),
            ("shaderFloat16", true, &mut of_1_2.shader_float16),
            ("subgroupSizeControl", true, &mut of_1_3.subgroup_size_control),
            ("shaderFloat64", true, &mut first.shader_float64),
            ("shaderBufferInt64Atomics", true, &mut of_1_2.shader_buffer_int64_atomics),
            ("shaderSharedInt64Atomics", true, &mut of_1_2.shader_shared_int64_atomics),
        ]
    }

    /// Those of a device's that are to be turned on, or the names of the needed ones that it lacks.
    pub fn wanted(mut self) -> Result<Self, Vec<&'static str>> {
        let (mut wanted, mut lacking) = (Self::default(), Vec::new());
        for ((name, is_optional, has), (.., wants)) in self.used().into_iter().zip(wanted.used()) {
            *wants = *has;
            lacking.extend((*has == vk::FALSE && !is_optional).then_some(name));
        }
        wanted.float_atomics =
            self.float_atomics.map(|has| vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT {
                shader_buffer_float32_atomic_add: has.shader_buffer_float32_atomic_add,
                shader_buffer_float64_atomic_add: has.shader_buffer_float64_atomic_add,
                ..Default::default()
            });
        wanted.fma = self.fma.map(|has| FmaFeatures { head: Default::default(), of_f16: 0, ..has });
        wanted.matrices = self.matrices.filter(|has| has.cooperative_matrix != 0).map(|_| {
            vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true)
        });
        if lacking.is_empty() { Ok(wanted) } else { Err(lacking) }
    }
}
