//! Keeps the top-level modules in layers, by reading the `crate::` paths in their sources.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up. A module may use only those in earlier rows, so there can be no cycle.
const LAYERS: &[&[&str]] = &[
    &["error"],
    &["sync", "value", "range", "ids"],
    &["hooks", "description", "host_array", "body", "work_group"],
    &["kernel"],
    &["variant"],
    &["backend"],
    &["device"],
    &["array", "profile", "math", "random", "half_floats"],
    &["launch"],
    &["steps"],
    &["buffer", "algorithms"],
    &["graph", "raw", "timely", "testing"],
    &["capture"],
];

fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The code of every file under `path`, without comment lines, by its path in `src`.
fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|it| sources(&it.unwrap().path())).collect();
    }
    if path.extension().is_none_or(|it| it != "rs") {
        return Vec::new();
    }
    let text = fs::read_to_string(path).unwrap();
    let code: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    vec![(path.strip_prefix(source_folder()).unwrap().to_owned(), code.join("\n"))]
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap()
}

/// The first name of a path, or of each path in a `{..}` list.
fn first_names(path: &str) -> Vec<&str> {
    if !path.starts_with('{') {
        return vec![first_word(path)];
    }
    let (mut names, mut depth) = (Vec::new(), 0);
    for (at, character) in path.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (character, depth) {
            (_, 0) => break,
            ('{' | ',', 1) => names.push(first_word(&path[at + 1..])),
            _ => {}
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

/// The module behind each name that `lib.rs` imports.
fn homes(root: &str) -> BTreeMap<&str, &str> {
    let imports = root.split("\nuse ").skip(1).chain(root.split("\npub use ").skip(1));
    let paths = imports.map(|import| import.split_once("::").unwrap());
    paths.flat_map(|(home, rest)| first_names(rest).into_iter().map(move |it| (it, home))).collect()
}

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

#[test]
fn a_module_uses_only_lower_layers() {
    let root = fs::read_to_string(source_folder().join("lib.rs")).unwrap();
    let (homes, mut wrong) = (homes(&root), Vec::new());
    for (path, code) in sources(&source_folder()) {
        let module = first_word(path.to_str().unwrap());
        if module == "lib" {
            continue;
        }
        let own = layer(module).unwrap_or_else(|| panic!("`{module}` is in no layer"));
        // An exported macro's paths are those of the code that it expands in.
        let code = code.replace("$crate::", "").replace("crate::__", "");
        for name in code.split("crate::").skip(1).flat_map(first_names) {
            let used = if layer(name).is_some() { name } else { homes.get(name).unwrap_or(&name) };
            if used != module && layer(used).is_none_or(|layer| layer >= own) {
                wrong.push(format!("{} uses `crate::{name}`, of `{used}`", path.display()));
            }
        }
    }
    assert!(wrong.is_empty(), "these are not in a lower layer: {wrong:#?}");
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
        assert!(!names_them || path.starts_with("backend/opencl"), "{}", path.display());
    }
}
