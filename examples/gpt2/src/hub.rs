//! Finds a model's files, and downloads those of Hugging Face once.

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use std::fs::File;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use ureq::tls::{RootCerts, TlsConfig};

/// The text of a file, which an editor may have saved with a byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&std::fs::read(path)?).0.into_owned())
}

/// A folder with a model's files.
pub struct Source {
    folder: PathBuf,
    /// The address from which a missing file is fetched.
    origin: Option<String>,
}

impl Source {
    /// A folder that already has the files.
    pub fn folder(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), origin: None }
    }

    /// A model such as `distilbert/distilgpt2` on a hub. It is kept in the user's cache folder.
    pub fn hub(endpoint: &str, model: &str) -> Result<Self> {
        let is_word = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
        };
        ensure!(
            model.split('/').all(is_word),
            "`{model}` is no model's name, such as distilbert/distilgpt2; for a path, use --folder"
        );
        ensure!(endpoint.starts_with("http"), "the endpoint `{endpoint}` must start with https://");
        let cache = dirs::cache_dir().context("this user has no cache folder; use --folder")?;
        let origin = format!("{}/{model}/resolve/main", endpoint.trim_end_matches('/'));
        Ok(Self { folder: cache.join("gpu-runtime-gpt2").join(model), origin: Some(origin) })
    }

    /// Gives a file's path to `read`, after its download if it needs one.
    pub fn read<T>(&self, name: &str, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let path = self.folder.join(name);
        let Some(origin) = &self.origin else {
            ensure!(
                path.exists(),
                "cannot read {}: there is no such file. --folder takes a folder with config.json, \
                 tokenizer.json and model.safetensors, as transformers' `save_pretrained` writes it",
                path.display()
            );
            return read(&path);
        };
        if !path.exists() {
            let url = format!("{origin}/{name}");
            self.download(&url, &path).with_context(|| format!("cannot download {url}"))?;
        }
        read(&path).map_err(|error| anyhow::anyhow!("{error:#}. Delete it to download it again"))
    }

    /// Only a whole file gets the name. The next download overwrites the part that one has left.
    fn download(&self, url: &str, path: &Path) -> Result<()> {
        let draft = path.with_extension("part");
        let mut part = std::fs::create_dir_all(&self.folder)
            .and_then(|()| File::options().write(true).create(true).truncate(false).open(&draft))
            .with_context(|| format!("cannot write to {}", self.folder.display()))?;
        // Another process may be fetching the same file.
        part.lock()?;
        if path.exists() {
            return Ok(());
        }
        part.set_len(0)?;

        _ = writeln!(stderr(), "downloading {url}");
        #[allow(
            deprecated,
            reason = "it has no post-quantum secrecy, which public files do not need"
        )]
        let cryptography = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(cryptography));
        let request = ureq::get(url)
            .config()
            .tls_config(tls.build())
            .timeout_connect(Some(Duration::from_secs(30)))
            .timeout_recv_response(Some(Duration::from_secs(300)))
            .timeout_recv_body(Some(Duration::from_secs(3600)));
        let body = match request.build().call() {
            Err(ureq::Error::StatusCode(status @ (401 | 403 | 404))) => {
                bail!(
                    "no public model of that name has this file (HTTP {status}); for a path, use --folder"
                )
            }
            response => response?.into_body(),
        };

        let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}")?;
        let bar = body.content_length().map_or_else(ProgressBar::hidden, ProgressBar::new);
        let bar = bar.with_style(style);
        std::io::copy(&mut bar.wrap_read(body.into_reader()), &mut part)?;
        Ok(std::fs::rename(draft, path)?)
    }
}
