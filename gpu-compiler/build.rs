//! Cuts the library's files into items, and the prelude's into definitions and those into parts, so that
//! no file is searched at run time.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

/// Splits a file into its definitions, each with its name and the comment above it.
fn definitions(file: &str) -> Vec<(&str, &str)> {
    let (mut all, mut start, mut at, mut name) = (Vec::new(), 0, 0, None);
    for line in file.split_inclusive('\n') {
        at += line.len();
        if name.is_none() && !line.starts_with("//") {
            name = line.split_once('(').and_then(|(head, _)| Some(head.rsplit_once('$')?.1));
        }
        if !line.starts_with(' ') && line.trim_end().ends_with('}') {
            all.extend(name.take().map(|name| (name, file[start..at].trim())));
            start = at;
        }
    }
    all
}

/// A placeholder that `Part` lacks is then an error of rustc's.
fn parts(text: &str, functions: &BTreeSet<&str>) -> String {
    let mut pieces = text.split('$');
    let mut parts = format!("Part::C({:?}), ", pieces.next().unwrap_or_default());
    for piece in pieces {
        let end = piece.find(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let (word, rest) = piece.split_at(end.unwrap_or(piece.len()));
        if word.starts_with(char::is_uppercase) {
            parts += &format!("Part::Fill(Placeholder::{word}), ");
        } else {
            assert!(functions.contains(word), "the prelude calls `${word}`, which is not defined");
            parts += &format!("Part::Function({word:?}), ");
        }
        parts += &format!("Part::C({rest:?}), ");
    }
    parts
}

/// The functions and constants of a file of the library, each as its name and what follows that.
fn items(file: &str) -> Vec<(&str, &str)> {
    let (mut all, mut start, mut at) = (Vec::new(), None, 0);
    for line in file.split_inclusive('\n') {
        let rest = line.strip_prefix("fn ").or(line.strip_prefix("const "));
        at += line.len();
        start = rest.map(|it| at - it.len()).or(start);
        if !line.starts_with(' ') && line.trim_end().ends_with(['}', ';']) {
            let item = start.take().map(|start| file[start..at].trim_end());
            all.extend(item.and_then(|it| Some(it.split_at(it.find(['(', '<', ':'])?))));
        }
    }
    all
}

/// The files of a folder that have this ending, each with its name in capitals.
fn files(folder: &str, ending: &str) -> std::io::Result<Vec<(String, String)>> {
    println!("cargo::rerun-if-changed={folder}");
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if let Some(name) = path.file_name().and_then(|it| it.to_str()?.strip_suffix(ending)) {
            files.push((name.to_uppercase(), fs::read_to_string(&path)?));
        }
    }
    files.sort();
    Ok(files)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (library, prelude) = (files("library", ".rs")?, files("prelude", ".cl")?);
    let (out, mut code) = (PathBuf::from(env::var("OUT_DIR")?), String::new());
    for (file, text) in &library {
        writeln!(code, "static {file}_ITEMS: Items = &{:?};", items(text))?;
    }
    fs::write(out.join("library.rs"), std::mem::take(&mut code))?;

    let written = library.iter().flat_map(|(_, text)| items(text));
    let all = prelude.iter().flat_map(|(_, text)| definitions(text)).chain(written);
    let functions = all.map(|it| it.0).collect();
    for (file, text) in &prelude {
        writeln!(code, "static {file}: &[Definition] = &[")?;
        for (name, text) in definitions(text) {
            writeln!(code, "    ({name:?}, &[{}]),", parts(text, &functions))?;
        }
        writeln!(code, "];")?;
    }
    Ok(fs::write(out.join("prelude.rs"), code)?)
}
