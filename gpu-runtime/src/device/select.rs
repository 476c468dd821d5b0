//! The list of devices, and finding one by a word.
#![deny(unsafe_code)]

use super::exactness::{exactness_refusal, is_exactness_demanded};
use super::{Device, DeviceKind, Hardware};
use crate::backend::{Backend, opencl};
use crate::description::Finding;
use crate::sync::{PerProcess, Process};
use crate::{Error, ErrorKind, Result};
use gpu_compiler::sorted::sort_by_key;
use once_cell::race::OnceBox;
use std::sync::{LazyLock, OnceLock};

/// What a search through one interface has found.
#[derive(Default)]
struct Search {
    devices: Vec<Device>,
    /// The drivers and devices that it has left out, and why.
    left_out: Vec<(String, Error)>,
}

impl Search {
    fn of(findings: Vec<Finding<impl Backend + 'static>>) -> Self {
        let mut search = Self::default();
        for finding in findings {
            match finding {
                Ok((description, backend)) => {
                    search.devices.push(Device::new(description, backend))
                }
                Err((name, why)) => {
                    log::info!("{name} is left out: {why}");
                    search.left_out.push((name, why));
                }
            }
        }
        search
    }
}

/// The search through CUDA, or why there is none.
static CUDA: LazyLock<std::result::Result<Search, &str>> = LazyLock::new(|| {
    #[cfg(feature = "cuda")]
    return crate::backend::cuda::discover()
        .map(Search::of)
        .inspect_err(|why| log::info!("no CUDA device: {why}"));
    #[cfg(not(feature = "cuda"))]
    Err("gpu-runtime was built without its feature `cuda`")
});

/// The search through Vulkan, or why there is none.
static VULKAN: LazyLock<Result<Search>> = LazyLock::new(|| {
    #[cfg(feature = "vulkan")]
    return crate::backend::vulkan::discover()
        .map(Search::of)
        .inspect_err(|why| log::info!("no Vulkan device: {why}"));
    #[cfg(not(feature = "vulkan"))]
    Err(Error::refused("gpu-runtime was built without its feature `vulkan`"))
});

/// What the searches of [`listed`] have left out.
static LEFT_OUT: OnceLock<Vec<(String, Error)>> = OnceLock::new();

pub fn why_no_cuda() -> Option<&'static str> {
    static WHY: LazyLock<Option<String>> = LazyLock::new(|| match &*CUDA {
        Ok(search) => {
            search.left_out.last().filter(|_| search.devices.is_empty()).map(|it| it.1.to_string())
        }
        Err(why) => Some((*why).to_owned()),
    });
    WHY.as_deref()
}

/// The listed devices that would be skipped, and then all that is left out.
pub fn unusable() -> Vec<(String, Error)> {
    let must_be_exact = is_exactness_demanded().unwrap_or(false);
    let unfit = |it: &Device| Some((it.to_string(), check_fit(it, must_be_exact).err()?));
    let unfit = listed().iter().filter_map(unfit);
    unfit.chain(LEFT_OUT.get().into_iter().flatten().cloned()).collect()
}

/// Every device in order of preference. Compute units decide last, since makers count them
/// differently: an integrated GPU may have more than a much faster card.
pub fn listed() -> &'static [Device] {
    static ALL: OnceLock<Vec<Device>> = OnceLock::new();
    static SEEKER: OnceBox<Process> = OnceBox::new();
    let is_seeker = || *SEEKER.get_or_init(|| Box::new(Process::current())) == Process::current();
    // A search that was under way at a fork never ends in the child.
    if ALL.get().is_none() && !is_seeker() {
        static HOST: OnceBox<[Device; 2]> = OnceBox::new();
        return HOST.get_or_init(|| Box::new([Device::threads(), Device::sequential()]));
    }
    ALL.get_or_init(|| {
        let opencl = Search::of(opencl::discover());
        let searches =
            [Some(&opencl), CUDA.as_ref().ok(), VULKAN.as_ref().ok()].into_iter().flatten();
        LEFT_OUT.get_or_init(|| searches.clone().flat_map(|it| it.left_out.clone()).collect());
        let driven = Vec::from_iter(searches.flat_map(|it| it.devices.clone()));
        let mut all = [&driven[..], &[Device::threads()]].concat();
        sort_by_key(&mut all, |it| {
            let is_ahead =
                |other: &Device| other.interface() < it.interface() && other.is_same_card(it);
            let repeat = driven.iter().any(is_ahead).then(|| it.interface());
            let units = std::cmp::Reverse(it.limits().compute_units);
            (it.hardware() == Hardware::Emulated, it.kind(), repeat, it.hardware(), units)
        });
        all.push(Device::sequential());
        all
    })
}

/// Leaves out each device whose card is that of an earlier one.
pub fn each_card_once(devices: &[Device]) -> Vec<Device> {
    let is_first = |at: &usize| !devices[..*at].iter().any(|it| it.is_same_card(&devices[*at]));
    (0..devices.len()).filter(is_first).map(|at| devices[at].clone()).collect()
}

pub fn preferred() -> Result<&'static Device> {
    let must_be_exact = is_exactness_demanded()?;
    let first = || listed().iter().find(|device| is_fit(device, must_be_exact));
    let found = chosen_by_environment()?.or_else(first);
    found.ok_or_else(|| Error::new(ErrorKind::NoDevice, "there is no device"))
}

/// The preferred device, and the others that are as good a choice.
#[cfg(feature = "timely")]
pub fn peers_of_preferred() -> Result<Vec<&'static Device>> {
    let (best, must_be_exact) = (preferred()?, is_exactness_demanded()?);
    if !best.backend().has_own_memory() {
        return Ok(vec![best]);
    }
    let is_named = chosen_by_environment()?.is_some();
    // Each card is used through the best device's interface, or else through its first.
    let rank = |it: &Device| (it.interface() != best.interface(), it.interface());
    let is_peer = |it: &Device| {
        (it.kind(), it.hardware()) == (best.kind(), best.hardware())
            && (!is_named || (it.name(), it.interface()) == (best.name(), best.interface()))
            && !listed().iter().any(|other| other.is_same_card(it) && rank(other) < rank(it))
            && is_fit(it, must_be_exact)
    };
    Ok(listed().iter().filter(|it| *it == best || is_peer(it)).collect())
}

/// Whether a device may be chosen before the kernels are known. Logs why not.
fn is_fit(device: &Device, must_be_exact: bool) -> bool {
    check_fit(device, must_be_exact)
        .inspect_err(|error| log::warn!("skipped {}: {error}", device.name()))
        .is_ok()
}

fn check_fit(device: &Device, must_be_exact: bool) -> Result<()> {
    match device.inexactness().next().filter(|_| must_be_exact) {
        Some(reason) => Err(exactness_refusal(reason)),
        None => device.check_automatic_choice().and_then(|()| device.backend().check_usable()),
    }
}

/// The variable is read once.
pub fn chosen_by_environment() -> Result<Option<&'static Device>> {
    static CHOSEN: PerProcess<OnceLock<Result<Option<Device>>>> = PerProcess::new(OnceLock::new());
    let chosen = CHOSEN.get().get_or_init(|| {
        let value = std::env::var_os("GPU_RUNTIME_DEVICE").unwrap_or_default();
        let word = Some(value.to_string_lossy()).filter(|word| !word.trim().is_empty());
        word.map(|word| find(&word).map_err(|error| error.within("GPU_RUNTIME_DEVICE"))).transpose()
    });
    chosen.as_ref().map(Option::as_ref).map_err(Error::clone)
}

pub fn find(word: &str) -> Result<Device> {
    let wanted = word.trim().to_lowercase();
    let of_kind = |kind| listed().iter().find(|device| device.kind() == kind);
    let named = |part| listed().iter().find(|device| device.name().to_lowercase().contains(part));
    let found = match wanted.as_str() {
        // These need no driver, so none is loaded.
        "threads" => return Ok(Device::threads()),
        "sequential" => return Ok(Device::sequential()),
        "racecheck" => return Ok(Device::racecheck()),
        "plain" => return Ok(Device::plain()),
        "gpu" => of_kind(DeviceKind::Gpu),
        "accelerator" => of_kind(DeviceKind::Accelerator),
        "cpu" => of_kind(DeviceKind::Cpu),
        "opencl" => listed().iter().find(|device| device.is_opencl()),
        "cuda" => listed().iter().find(|device| device.is_cuda()).or_else(|| named("cuda")),
        "vulkan" => listed().iter().find(|device| device.is_vulkan()),
        part => named(part),
    };
    found.cloned().ok_or_else(|| {
        let devices: Vec<String> = listed().iter().map(Device::to_string).collect();
        let unusable =
            unusable().into_iter().map(|(name, why)| format!("\n{name} cannot be used: {why}"));
        let why = match wanted.as_str() {
            "cuda" => why_no_cuda().map(str::to_owned),
            "vulkan" => VULKAN.as_ref().err().map(Error::to_string),
            _ => None,
        };
        let why = why.map_or(String::new(), |it| format!(", since {it}"));
        Error::new(
            ErrorKind::NoDevice,
            format_args!(
                "no device matches `{word}`{why}; the devices are: {}{}",
                devices.join(", "),
                String::from_iter(unusable)
            ),
        )
    })
}
