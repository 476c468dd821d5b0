//! For tests: has a Vulkan driver that answers, but runs nothing, compile what other devices are given.
#![cfg(all(feature = "testing", feature = "vulkan"))]

use super::Driven;
use super::driver::{Driver, Kernel as _, TRIAL_GROUP};
use crate::Result;
use crate::backend::vulkan::{Vulkan, discover};
use gpu_compiler::schedule::Request;
use gpu_compiler::{Kernel, link};
use std::sync::LazyLock;

/// The device whose name contains `GPU_TEST_BYSTANDER`.
static BYSTANDER: LazyLock<Option<Driven<Vulkan>>> = LazyLock::new(|| {
    let word = std::env::var("GPU_TEST_BYSTANDER").ok()?;
    let mut usable = discover().expect("Vulkan has a driver").into_iter().flatten();
    Some(usable.find(|it| it.0.name.contains(&word)).expect("the bystander can be used").1)
});

/// Panics if there is a bystander, and its driver does not build the request.
pub fn compile_too(kernel: &Kernel, request: &Request) {
    if let Some(Err(error)) = BYSTANDER.as_ref().map(|it| compile(it, kernel, request)) {
        panic!("the bystander does not build the kernel: {error}");
    }
}

fn compile(device: &Driven<Vulkan>, kernel: &Kernel, request: &Request) -> Result<()> {
    let target = device.abilities.target;
    // Its limits and its matrix units may not suit the request.
    let linked = link(kernel, &Request { target, ..*request }).ok();
    let Some(linked) = linked.filter(|_| target.has_f64 || !kernel.computes_with_f64()) else {
        return Ok(());
    };
    let program = device.compile(&linked.code, "")?;
    for point in linked.entry_points.iter().chain(&linked.finisher) {
        let entry = device.driver.kernel(&program, &point.name)?;
        // SAFETY: no other thread has the kernel.
        unsafe {
            entry.set_shared(point.shared_bytes)?;
            entry.expect(point.group.unwrap_or(TRIAL_GROUP))?;
        }
    }
    Ok(())
}
