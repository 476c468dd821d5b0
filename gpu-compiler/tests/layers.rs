//! Keeps the top-level modules in layers.

#[path = "../../tests/common/layers.rs"]
mod layers;

/// From the bottom up. A printer is beside the passes, so it can run none.
const LAYERS: &[&[&str]] = &[
    &["sorted", "types", "profile"],
    &["operations"],
    &["ir"],
    &["analysis", "abi", "template", "target"],
    &["unit", "library"],
    &["kernel", "codec"],
    &["proof"],
    &["schedule"],
    &["passes", "emit"],
    &["pipeline"],
    &["make", "model"],
    &["fusion", "link"],
    &["testing"],
];

#[test]
fn a_module_uses_only_lower_layers() {
    layers::assert_layered(LAYERS);
}
