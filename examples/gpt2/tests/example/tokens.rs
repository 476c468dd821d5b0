//! The kernels pick the tokens that plain Rust picks.

use crate::{plain, tiny};
use gpt2::{Checkpoint, Config, Continuation, Model, Source};
use gpu_runtime::Device;
use std::collections::BTreeSet;
use std::process::Command;

fn devices() -> Vec<Device> {
    let devices = Device::all();
    assert!(devices.iter().any(Device::is_opencl), "on Debian, install pocl-opencl-icd");
    devices
}

fn tokens(continuation: Continuation) -> Vec<u32> {
    continuation.map(Result::unwrap).collect()
}

#[test]
fn seeded_weights_give_plain_rust_s_tokens_up_to_the_last_position() {
    let config = tiny::config();
    for device in devices().into_iter().chain([Device::racecheck()]) {
        let model = Model::load(&device, &config, &tiny::WEIGHTS).unwrap();
        for len in [1, 7, 40] {
            let prompt: Vec<u32> = (0..len).map(|place| (place * 97 + 5) % 301).collect();
            let right = plain::continued(&config, &tiny::WEIGHTS, &prompt, 41 - prompt.len());
            let different = BTreeSet::from_iter(&right).len();
            assert!(different * 2 > right.len(), "{right:?} would hide a fault");
            assert_eq!(tokens(Continuation::new(&model, &prompt, 99).unwrap()), right, "{device}");
        }
    }
}

#[test]
fn two_continuations_take_turns_on_one_model() {
    let config = tiny::config();
    let model = Model::load(&devices()[0], &config, &tiny::WEIGHTS).unwrap();
    let prompts = [&[3, 4, 5][..], &[300]];
    let [first, second] = prompts.map(|prompt| Continuation::new(&model, prompt, 9).unwrap());
    let found: (Vec<_>, Vec<_>) = first.zip(second).map(|(a, b)| (a.unwrap(), b.unwrap())).unzip();
    let right = prompts.map(|prompt| plain::continued(&config, &tiny::WEIGHTS, prompt, 9));
    assert_eq!(found, right.into());
}

#[test]
fn distilgpt2_gives_plain_rust_s_tokens_and_the_known_text() {
    let output = Command::new(env!("CARGO_BIN_EXE_gpt2")).args(["--tokens", "7"]).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(text, "The capital of France is the capital of the French Republic.\n", "{stderr}");
    assert!(stderr.contains(devices()[0].name()) && stderr.contains("decoding: 6 tokens"));

    let source = Source::hub("https://huggingface.co", "distilbert/distilgpt2").unwrap();
    let config = source.read("config.json", Config::read).unwrap();
    let checkpoint = source.read("model.safetensors", Checkpoint::read).unwrap();
    // "Once upon a time, there was a".
    let prompt = [7454, 2402, 257, 640, 11, 612, 373, 257];
    let right = plain::continued(&config, &checkpoint, &prompt, 12);
    for device in devices().into_iter().filter(|device| *device != Device::sequential()) {
        let model = Model::load(&device, &config, &checkpoint).unwrap();
        assert_eq!(tokens(Continuation::new(&model, &prompt, 12).unwrap()), right, "{device}");
    }
}

#[test]
fn the_example_runs_on_seeded_weights() {
    let output = tiny::command().args(["--seeded", "Hi"]).output().unwrap();
    let right = plain::continued(&Config::default(), &Checkpoint::Seeded(0), &[72, 105], 5);
    let numbers: String = right.iter().map(|token| format!(" {token}")).collect();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("Hi{numbers}\n"));
}
