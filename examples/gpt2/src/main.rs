//! Continues a prompt with GPT-2, on the best device. The text goes to stdout, and the rest to stderr.

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use gpt2::{Checkpoint, Config, Continuation, Model, Source, read_text};
use gpu_runtime::Device;
use std::io::{self, ErrorKind, Write, stderr, stdin, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;
use tokenizers::Tokenizer;

/// As `eprintln!`, which panics if stderr is a pipe that has been closed.
macro_rules! note {
    ($($arguments:tt)*) => { _ = writeln!(stderr(), $($arguments)*) };
}

/// Continues a prompt with GPT-2, always by the likeliest token.
#[derive(Parser)]
struct Options {
    /// The text to continue, or - to read it from stdin.
    #[arg(default_value = "The capital of France is")]
    prompt: String,
    /// The most tokens to add.
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u32).range(1..))]
    tokens: u32,
    /// The model to download.
    #[arg(long, default_value = "distilbert/distilgpt2", group = "weights")]
    model: String,
    /// Read config.json, tokenizer.json and model.safetensors from this folder instead.
    #[arg(long, group = "weights")]
    folder: Option<PathBuf>,
    /// Use random weights instead. Each byte of the prompt is a token, and tokens are shown as numbers.
    #[arg(long, group = "weights")]
    seeded: bool,
    /// Where to download from.
    #[arg(long, env = "HF_ENDPOINT", default_value = "https://huggingface.co")]
    endpoint: String,
}

fn main() -> ExitCode {
    let is_closed_pipe = |error: &io::Error| error.kind() == ErrorKind::BrokenPipe;
    match run(Options::parse()) {
        Err(error) if !error.downcast_ref().is_some_and(is_closed_pipe) => {
            note!("error: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn run(mut options: Options) -> Result<()> {
    if options.prompt == "-" {
        let text = io::read_to_string(stdin()).context("cannot read the prompt")?;
        options.prompt = text.trim_end_matches(['\r', '\n']).to_owned();
    }
    if options.seeded { run_seeded(&options) } else { run_trained(&options) }
}

fn run_seeded(options: &Options) -> Result<()> {
    let config = Config::default();
    let prompt = checked_prompt(&config, options.prompt.bytes().map(u32::from).collect())?;
    let model = Model::load(&best_device()?, &config, &Checkpoint::Seeded(0))?;
    print_continuation(options, &model, &prompt, &options.prompt, |token| Ok(format!(" {token}")))
}

fn run_trained(options: &Options) -> Result<()> {
    let source = match &options.folder {
        Some(folder) => Source::folder(folder),
        None => Source::hub(&options.endpoint, &options.model)?,
    };
    let config = source.read("config.json", Config::read)?;
    let tokenizer = source.read("tokenizer.json", read_tokenizer)?;
    let encoded = tokenizer.encode(options.prompt.as_str(), false);
    let encoded = encoded.map_err(|error| anyhow!("cannot encode the prompt: {error}"))?;
    let prompt = checked_prompt(&config, encoded.get_ids().to_vec())?;

    let device = best_device()?;
    let model =
        Model::load(&device, &config, &source.read("model.safetensors", Checkpoint::read)?)?;
    // A character can take several tokens, so a token's text may come with a later one.
    let mut stream = tokenizer.decode_stream(false);
    let mut text_of = |token| {
        let text = stream.step(token).map_err(|error| anyhow!("cannot decode {token}: {error}"))?;
        Ok(text.unwrap_or_default())
    };
    let start: String = encoded.get_ids().iter().map(|it| text_of(*it)).collect::<Result<_>>()?;
    print_continuation(options, &model, &prompt, &start, text_of)
}

fn read_tokenizer(path: &Path) -> Result<Tokenizer> {
    let unreadable = |error: tokenizers::Error| anyhow!("cannot read {}: {error}", path.display());
    let json = read_text(path).map_err(|error| unreadable(error.into()))?;
    let mut tokenizer: Tokenizer = json.parse().map_err(unreadable)?;
    // One that was saved after training may still pad each text, or cut it short.
    tokenizer.with_padding(None).with_truncation(None).map_err(unreadable)?;
    Ok(tokenizer)
}

/// Refuses a prompt before the weights are fetched. An empty one asks for the start of a new text.
fn checked_prompt(config: &Config, tokens: Vec<u32>) -> Result<Vec<u32>> {
    let prompt = if tokens.is_empty() { Vec::from_iter(config.end_of_text) } else { tokens };
    config.room_after(&prompt)?;
    Ok(prompt)
}

fn best_device() -> Result<Device> {
    let device = Device::preferred()?;
    note!("device: {device}");
    Ok(device)
}

fn print_continuation(
    options: &Options,
    model: &Model,
    prompt: &[u32],
    prompt_text: &str,
    mut text_of: impl FnMut(u32) -> Result<String>,
) -> Result<()> {
    note!("building the kernels");
    let config = model.config();
    let continuation = Continuation::new(model, prompt, options.tokens as usize)?;
    let show = |text: &str| stdout().write_all(text.as_bytes()).and_then(|()| stdout().flush());
    show(prompt_text)?;
    let (start, mut times) = (Instant::now(), Vec::new());
    for token in continuation {
        let token = token?;
        times.push(start.elapsed().as_secs_f64());
        if Some(token) == config.end_of_text {
            break;
        }
        show(&text_of(token)?)?;
    }
    show("\n")?;

    note!("prefill: {} tokens in {:.3} s", prompt.len(), times[0]);
    if let [first, .., last] = times[..] {
        let (count, seconds) = (times.len() - 1, last - first);
        note!("decoding: {count} tokens in {seconds:.3} s, {:.1} a second", count as f64 / seconds);
    }
    if times.len() == config.room_after(prompt)? {
        note!("the model reads at most {} tokens, so the text ends here", config.positions);
    }
    Ok(())
}
