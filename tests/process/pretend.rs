//! Makes PoCL pose as other people's devices.

use cl3::device::*;
use cl3::platform::{CL_PLATFORM_NAME, get_platform_ids, get_platform_info};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::impersonate;
use std::collections::BTreeMap;

/// What an ordinary device promises of `f32`.
pub const EXACT_FLOATS: u64 =
    CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;

/// A platform with one device: the answers in which it differs from PoCL, by their `CL_..` number.
#[derive(Clone)]
pub struct Persona(BTreeMap<u32, Vec<u8>>);

impl Persona {
    pub fn cpu(name: &str) -> Self {
        Self(BTreeMap::new()).text(CL_DEVICE_NAME, name)
    }

    /// A discrete one.
    pub fn gpu(name: &str) -> Self {
        (Self::cpu(name).number(CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU))
            .number(CL_DEVICE_HOST_UNIFIED_MEMORY, 0)
    }

    pub fn platform(self, name: &str) -> Self {
        self.text(CL_PLATFORM_NAME, name)
    }

    /// Without these of [`EXACT_FLOATS`].
    pub fn lacking(self, promises: u64) -> Self {
        self.number(CL_DEVICE_SINGLE_FP_CONFIG, EXACT_FLOATS & !promises)
    }

    pub fn without_devices(mut self) -> Self {
        self.0.insert(0, Vec::new());
        self
    }

    pub fn text(mut self, query: u32, answer: &str) -> Self {
        self.0.insert(query, format!("{answer}\0").into_bytes());
        self
    }

    pub fn number(mut self, query: u32, answer: u64) -> Self {
        self.0.insert(query, answer.to_ne_bytes().to_vec());
        self
    }
}

/// Makes these the process's only OpenCL devices, and gives them in order of preference.
pub fn devices(personas: impl IntoIterator<Item = Persona>) -> Vec<Device> {
    let is_pocl = |platform: &_| {
        String::from(get_platform_info(*platform, CL_PLATFORM_NAME).unwrap()).contains("Portable")
    };
    let pocl = get_platform_ids().unwrap_or_default().into_iter().find(is_pocl);
    let pocl = pocl.expect("this test needs PoCL; on Debian, install pocl-opencl-icd");
    let personas = Vec::from_iter(personas);
    let platforms = pocl.expose_provenance().to_ne_bytes().repeat(personas.len());
    let (mut later, mut current) = (personas.into_iter(), None);
    impersonate(Some(Box::new(move |function, query| match function {
        "clGetPlatformIDs" => Some(platforms.clone()),
        "clGetDeviceIDs" => {
            current = later.next();
            current.as_ref()?.0.get(&query).cloned()
        }
        _ => current.as_ref()?.0.get(&query).cloned(),
    })));
    let found = Device::all().into_iter().filter(Device::is_opencl).collect();
    impersonate(None);
    found
}

pub fn device(persona: Persona) -> Device {
    devices([persona]).remove(0)
}

/// From now on, answers one query about a kernel or an event with this number.
pub fn answer(query: u32, number: u64) {
    impersonate(Some(Box::new(move |_, asked| {
        (asked == query).then(|| number.to_ne_bytes().into())
    })));
}
