//! Finds a model's files, and downloads those of Hugging Face once.

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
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
        let cache = dirs::cache_dir().context("this user has no cache folder; use --folder")?;
        let origin = format!("{}/{model}/resolve/main", endpoint.trim_end_matches('/'));
        Ok(Self { folder: cache.join("gpu-runtime-gpt2").join(model), origin: Some(origin) })
    }

    /// Gives a file's path to `read`, after its download if it needs one.
    pub fn read<T>(&self, name: &str, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let path = self.folder.join(name);
        let Some(origin) = &self.origin else { return read(&path) };
        if !path.exists() {
            let url = format!("{origin}/{name}");
            self.download(&url, &path).with_context(|| format!("cannot download {url}"))?;
        }
        read(&path).map_err(|error| anyhow::anyhow!("{error:#}. Delete it to download it again"))
    }

    /// Only a whole file gets the name, so a download that is cut off leaves nothing to mistake for one.
    fn download(&self, url: &str, path: &Path) -> Result<()> {
        eprintln!("downloading {url}");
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
        let body = request.build().call()?.into_body();

        let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}")?;
        let bar = body.content_length().map_or_else(ProgressBar::hidden, ProgressBar::new);
        let bar = bar.with_style(style);
        let mut part = std::fs::create_dir_all(&self.folder)
            .and_then(|()| tempfile::NamedTempFile::new_in(&self.folder))
            .with_context(|| format!("cannot write to {}", self.folder.display()))?;
        std::io::copy(&mut bar.wrap_read(body.into_reader()), &mut part)?;
        part.persist(path)?;
        Ok(())
    }
}
