//! Checks the layers of the crate whose test includes this, by reading the `crate::` paths in its sources.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

pub fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The code of every file under `path`, without comment lines, by its path in `src`.
pub fn sources(path: &Path) -> Vec<(PathBuf, String)> {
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
fn homes<'a>(root: &'a str) -> BTreeMap<&'a str, &'a str> {
    let imports = root.split("\nuse ").skip(1).chain(root.split("\npub use ").skip(1));
    let each_path = |import: &'a str| match import.strip_prefix("{\n") {
        Some(list) => list.lines().take_while(|it| *it != "};").map(str::trim).collect(),
        None => vec![import],
    };
    let paths = imports.flat_map(each_path).map(|import| import.split_once("::").unwrap());
    let names = |rest: &'a str| {
        first_names(
            rest.find('{').filter(|at| !rest[..*at].contains(';')).map_or(rest, |at| &rest[at..]),
        )
    };
    paths.flat_map(|(home, rest)| names(rest).into_iter().map(move |it| (it, home))).collect()
}

/// The rows go from the bottom up. A top-level module may use only those in earlier rows.
pub fn assert_layered(rows: &[&[&str]]) {
    let layer = |module: &str| rows.iter().position(|row| row.contains(&module));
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
