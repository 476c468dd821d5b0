//! Finds the cooperative matrices of a device.

use super::demands::Features;
use ash::vk::{self, ComponentTypeKHR as Component};
use gpu_compiler::{Factors, Matrices};

/// # Safety
/// The instance must have listed the device, whose features and properties those are.
pub unsafe fn find(
    (entry, instance): (&ash::Entry, &ash::Instance),
    device: vk::PhysicalDevice,
    features: &Features,
    told: &vk::PhysicalDeviceVulkan13Properties,
) -> Option<Matrices> {
    let most_threads = told.max_compute_workgroup_subgroups.saturating_mul(told.min_subgroup_size);
    let can_fix_width = features.of_1_3.subgroup_size_control != 0
        && told.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
        && most_threads as usize >= Matrices::THREADS;
    let has_width = can_fix_width || told.min_subgroup_size == told.max_subgroup_size;
    if features.matrices.is_none() || !has_width || features.of_1_2.shader_float16 == 0 {
        return None;
    }
    let extension = ash::khr::cooperative_matrix::Instance::new(entry, instance);
    // SAFETY: the caller's promise, and the device has that extension.
    let all =
        unsafe { extension.get_physical_device_cooperative_matrix_properties(device) }.ok()?;
    let offered = all.iter().filter_map(|it| {
        Some((factors(it)?, [it.m_size, it.n_size, it.k_size].map(|it| it as usize)))
    });
    Matrices::new(told.min_subgroup_size as usize, &Vec::from_iter(offered))
}

/// `None` unless it sums as the schedule needs.
fn factors(product: &vk::CooperativeMatrixPropertiesKHR) -> Option<Factors> {
    let is_signed =
        |ty| [Component::UINT8, Component::SINT8].iter().position(|it| *it == ty).map(|it| it == 1);
    let (factors, sum) = match [product.b_type, product.a_type] {
        [Component::FLOAT16, Component::FLOAT16] => (Factors::Halves, Component::FLOAT32),
        [columns, rows] => {
            let are_signed = [is_signed(columns)?, is_signed(rows)?];
            let sum =
                if are_signed.contains(&true) { Component::SINT32 } else { Component::UINT32 };
            (Factors::Bytes { are_signed }, sum)
        }
    };
    let is_plain = product.saturating_accumulation == 0 && product.scope == vk::ScopeKHR::SUBGROUP;
    (is_plain && [product.c_type, product.result_type] == [sum; 2]).then_some(factors)
}
