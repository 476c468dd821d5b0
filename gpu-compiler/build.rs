//! Cuts the prelude's files into definitions and those into parts, so that no C is read at run time.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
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
            assert!(
                functions.contains(word),
                "the prelude calls `${word}`, and does not define it"
            );
            parts += &format!("Part::Function({word:?}), ");
        }
        parts += &format!("Part::C({rest:?}), ");
    }
    parts
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=prelude");
    let mut files = Vec::new();
    for entry in fs::read_dir("prelude")? {
        let path = entry?.path();
        if let Some(name) = path.file_name().and_then(|it| it.to_str()?.strip_suffix(".cl")) {
            files.push((name.to_uppercase(), fs::read_to_string(&path)?));
        }
    }
    files.sort();
    let functions = files.iter().flat_map(|(_, text)| definitions(text)).map(|it| it.0).collect();
    let mut code = String::new();
    for (file, text) in &files {
        writeln!(code, "static {file}: &[Definition] = &[")?;
        for (name, text) in definitions(text) {
            writeln!(code, "    ({name:?}, &[{}]),", parts(text, &functions))?;
        }
        writeln!(code, "];")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("prelude.rs"), code)?)
}
