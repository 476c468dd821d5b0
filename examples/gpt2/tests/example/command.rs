//! The example on a folder: as it is usually saved, and with something wrong.

use crate::tiny::{self, CONFIG, PROMPT, assert_continued, assert_failed};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output};

fn run(folder: &Path, prompt: &str) -> Output {
    tiny::command().arg("--folder").arg(folder).arg(prompt).output().unwrap()
}

fn run_with(name: &str, bytes: impl AsRef<[u8]>) -> Output {
    let folder = tiny::folder();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    run(folder.path(), PROMPT)
}

#[test]
fn files_work_as_tools_and_editors_save_them() {
    assert_continued(run_with("model.safetensors", tiny::weights_file("transformer.")));
    let options = r#"{"eos_token_id": null, "activation_function": "gelu_pytorch_tanh","#;
    assert_continued(run_with("config.json", CONFIG.replace('{', options)));
    for (name, bytes) in &tiny::files()[..2] {
        let text = format!("\u{feff}{}\r\n", str::from_utf8(bytes).unwrap());
        let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_continued(run_with(name, text));
        assert_continued(run_with(name, wide));
    }
}

#[test]
fn a_missing_or_damaged_file_is_named() {
    for (name, bytes) in tiny::files() {
        let folder = tiny::folder();
        std::fs::remove_file(folder.path().join(name)).unwrap();
        assert_failed(run(folder.path(), PROMPT), &["cannot read", name, "there is no such file"]);
        for damaged in [&bytes[..bytes.len() - 9], b"", b"version https://git-lfs"] {
            assert_failed(run_with(name, damaged), &["cannot read", name]);
        }
    }
    let mut weights = tiny::weights_file("");
    *weights.last_chunk_mut().unwrap() = f32::NAN.to_le_bytes();
    assert_failed(run_with("model.safetensors", weights), &["damaged", "is not finite"]);
}

#[test]
fn a_configuration_that_does_not_fit_is_explained() {
    for (old, new, error) in [
        (r#""n_layer": 2"#, r#""n_layer": 3"#, "no tensor `h.2.ln_1.weight`"),
        (r#""n_inner": 50"#, r#""n_inner": 51"#, "shape [36, 50], and config.json needs [36, 51]"),
        (r#""n_layer": 2"#, r#""n_layer": 1"#, "more layers than the 1 of config.json"),
        (r#""n_head": 3,"#, "", "`n_head` is missing"),
        (r#""n_head": 3"#, r#""n_head": 0"#, "among the 0 heads"),
        (r#""n_head": 3"#, r#""model_type": "bert""#, "`model_type` is \"bert\""),
        ("301", "100", "the prompt has token 200, and the model knows 100"),
    ] {
        assert_failed(run_with("config.json", CONFIG.replace(old, new)), &[error]);
    }
}

#[test]
fn a_prompt_may_fill_the_model_and_no_more() {
    let folder = tiny::folder();
    let full = run(folder.path(), &"w1 ".repeat(40));
    assert_eq!(String::from_utf8(full.stdout).unwrap().split_whitespace().count(), 41);
    assert!(String::from_utf8(full.stderr).unwrap().contains("at most 40 tokens"));
    let over = run(folder.path(), &"w1 ".repeat(41));
    assert_failed(over, &["too long: it has 41 tokens, and the model reads 40"]);
}

#[test]
fn it_reads_a_pipe_and_ends_quietly_at_a_closed_one() {
    let folder = tiny::folder();
    let piped = |command: &mut Command| {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writeln!(writer, "{PROMPT}").unwrap();
        drop(writer);
        command.arg("--folder").arg(folder.path()).arg("-").stdin(reader).output().unwrap()
    };
    assert_continued(piped(&mut tiny::command()));
    let closed = || std::io::pipe().unwrap().1;
    assert!(piped(tiny::command().stdout(closed()).stderr(closed())).status.success());
}
