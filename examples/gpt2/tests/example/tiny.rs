//! A model of awkward little sizes, with seeded weights. Its words are `w0`, `w1` and so on.

use crate::plain;
use gpt2::{Checkpoint, Config};
use safetensors::{Dtype, tensor::TensorView};
use serde_json::json;
use std::process::{Command, Output};
use tempfile::TempDir;

pub const WEIGHTS: Checkpoint = Checkpoint::Seeded(1);
pub const CONFIG: &str = r#"{"n_embd": 36, "n_inner": 50, "n_head": 3, "n_layer": 2,
    "n_positions": 40, "vocab_size": 301}"#;

pub fn config() -> Config {
    serde_json::from_str(CONFIG).unwrap()
}

/// A safetensors file, with `prefix` ahead of each name.
pub fn weights_file(prefix: &str) -> Vec<u8> {
    let bytes = |(name, shape): (String, Vec<usize>)| {
        let elements = WEIGHTS.tensor(&name, &shape).unwrap();
        let bytes: Vec<u8> = elements.into_iter().flat_map(f32::to_le_bytes).collect();
        (format!("{prefix}{name}"), shape, bytes)
    };
    let tensors: Vec<_> = plain::tensors(&config()).into_iter().map(bytes).collect();
    let views = tensors.iter().map(|(name, shape, bytes)| {
        (name, TensorView::new(Dtype::F32, shape.clone(), bytes).unwrap())
    });
    safetensors::serialize(views, None).unwrap()
}

/// The model's files, by name.
pub fn files() -> [(&'static str, Vec<u8>); 3] {
    let words: serde_json::Map<_, _> = (0..301).map(|id| (format!("w{id}"), id.into())).collect();
    let tokenizer = json!({
        "pre_tokenizer": { "type": "Whitespace" },
        "model": { "type": "WordLevel", "vocab": words, "unk_token": "w0" },
    });
    [
        ("config.json", CONFIG.into()),
        ("tokenizer.json", tokenizer.to_string().into()),
        ("model.safetensors", weights_file("")),
    ]
}

pub fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files() {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

/// The example, told to add five tokens, on threads, which need no time to build kernels.
pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpt2"));
    command.env("GPU_RUNTIME_DEVICE", "threads").args(["--tokens", "5"]);
    command
}

pub const PROMPT: &str = "w7 w200 w31";

/// Asserts that the example has continued [`PROMPT`] as plain Rust does.
pub fn assert_continued(output: Output) {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tokens = plain::continued(&config(), &WEIGHTS, &[7, 200, 31], 5);
    let words: String = tokens.iter().map(|token| format!(" w{token}")).collect();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("{PROMPT}{words}\n"));
}

/// Asserts that the example has failed, with an error that has each of these parts.
pub fn assert_failed(output: Output, parts: &[&str]) {
    let stderr = String::from_utf8(output.stderr).unwrap();
    let error = stderr.lines().last().unwrap();
    assert_eq!(output.status.code(), Some(1), "{stderr}");
    assert!(error.starts_with("error: ") && parts.iter().all(|it| error.contains(it)), "{error}");
}
