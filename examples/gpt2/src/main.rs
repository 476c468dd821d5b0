//! Continues a prompt with GPT-2, on the best device. The text goes to stdout, and the rest to stderr.

use anyhow::{Result, anyhow};
use clap::Parser;
use gpt2::{Checkpoint, Config, Continuation, Model, Source, read_text};
use gpu_runtime::Device;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;
use tokenizers::Tokenizer;

/// Continues a prompt with GPT-2, always by the likeliest token.
#[derive(Parser)]
struct Options {
    /// The text to continue.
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
    let options = Options::parse();
    let outcome = if options.seeded { run_seeded(&options) } else { run_trained(&options) };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run_seeded(options: &Options) -> Result<()> {
    let config = Config::default();
    let prompt = checked_prompt(&config, options.prompt.bytes().map(u32::from).collect())?;
    let model = Model::load(&best_device()?, &config, &Checkpoint::Seeded(0))?;
    print_continuation(options, &config, &model, &prompt, |token| Ok(format!(" {token}")))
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
    // Whether a space comes ahead of a token can depend on those before it.
    prompt.iter().try_for_each(|token| text_of(*token).map(drop))?;
    print_continuation(options, &config, &model, &prompt, text_of)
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
    let prompt = if tokens.is_empty() { vec![config.end_of_text] } else { tokens };
    config.room_after(&prompt)?;
    Ok(prompt)
}

fn best_device() -> Result<Device> {
    let device = Device::preferred()?;
    eprintln!("device: {device}");
    Ok(device)
}

fn print_continuation(
    options: &Options,
    config: &Config,
    model: &Model,
    prompt: &[u32],
    mut text_of: impl FnMut(u32) -> Result<String>,
) -> Result<()> {
    eprintln!("building the kernels");
    let continuation = Continuation::new(model, prompt, options.tokens as usize)?;
    let show = |text: &str| stdout().write_all(text.as_bytes()).and_then(|()| stdout().flush());
    show(&options.prompt)?;
    let (start, mut times) = (Instant::now(), Vec::new());
    for token in continuation {
        let token = token?;
        times.push(start.elapsed().as_secs_f64());
        if token == config.end_of_text {
            break;
        }
        show(&text_of(token)?)?;
    }
    show("\n")?;

    eprintln!("prefill: {} tokens in {:.3} s", prompt.len(), times[0]);
    if let [first, .., last] = times[..] {
        let (count, seconds) = (times.len() - 1, last - first);
        eprintln!(
            "decoding: {count} tokens in {seconds:.3} s, {:.1} a second",
            count as f64 / seconds
        );
    }
    if times.len() == config.room_after(prompt)? {
        eprintln!("the model reads at most {} tokens, so the text ends here", config.positions);
    }
    Ok(())
}
