//! The features that a device must have, and those that are used where it has them.

use ash::vk;
use std::ffi::CStr;

pub const LOCAL_LAYOUTS: &CStr = ash::khr::workgroup_memory_explicit_layout::NAME;

#[derive(Clone, Copy, Default)]
pub struct Features {
    pub first: vk::PhysicalDeviceFeatures,
    pub of_1_1: vk::PhysicalDeviceVulkan11Features<'static>,
    pub of_1_2: vk::PhysicalDeviceVulkan12Features<'static>,
    pub of_1_3: vk::PhysicalDeviceVulkan13Features<'static>,
    pub local: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static>,
}

impl Features {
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
        let result = call(&mut all);
        self.first = all.features;
        (self, result)
    }

    /// Each that is used, with its name in the specification and whether kernels can do without it.
    fn used(&mut self) -> [(&'static str, bool, &mut vk::Bool32); 15] {
        let Self { first, of_1_1, of_1_2, of_1_3, local } = self;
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
        if lacking.is_empty() { Ok(wanted) } else { Err(lacking) }
    }
}
