//! Keeps the top-level modules in layers.

#[path = "../../tests/common/layers.rs"]
mod layers;

use layers::{assert_layered, source_folder, sources};

/// From the bottom up. A module may use only those in earlier rows, so there can be no cycle.
const LAYERS: &[&[&str]] = &[
    &["error"],
    &["sync", "value", "range", "ids"],
    &["hooks", "description", "host_array", "body", "work_group"],
    &["kernel"],
    &["variant", "device_fn"],
    &["backend"],
    &["device"],
    &["array", "profile", "math", "random", "foreign"],
    &["launch"],
    &["steps"],
    &["buffer", "algorithms", "fusion"],
    &["graph", "raw", "timely"],
    &["capture", "testing"],
];

#[test]
fn a_module_uses_only_lower_layers() {
    assert_layered(LAYERS);
}

#[test]
fn only_a_driver_s_module_names_its_crates() {
    for (path, code) in sources(&source_folder()) {
        let names_them = code.contains("opencl3") || code.contains("cl3::");
        assert!(
            !code.contains("libloading") || path.starts_with("backend/cuda"),
            "{}",
            path.display()
        );
        assert!(
            !code.contains("ash::vk") || path.starts_with("backend/vulkan"),
            "{}",
            path.display()
        );
        assert!(!names_them || path.starts_with("backend/opencl"), "{}", path.display());
    }
}
