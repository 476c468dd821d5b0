//! Keeps built programs, self-test verdicts and tuning results on disk.
//!
//! Drivers crash on damaged binaries, so an entry is used only if it belongs to this user, holds
//! the whole key that was asked for, and matches its checksum. Anything else is a miss.
//!
//! An entry is the magic, then the checksum of the rest, the key's length (both `u64`, little
//! endian), the key, and the contents. It is written under another name and renamed into place.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::SystemTime;

const MAGIC: &[u8; 8] = b"gpu-rt\0\x01";
const EXTENSION: &str = "gpu-cache";
const MOST_BYTES: u64 = 256 << 20;

pub static CACHE: LazyLock<Cache> =
    LazyLock::new(|| Cache { folder: folder(), most_bytes: MOST_BYTES });

pub struct Cache {
    folder: Option<PathBuf>,
    most_bytes: u64,
}

fn folder() -> Option<PathBuf> {
    let variable =
        |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(chosen) = variable("GPU_RUNTIME_CACHE") {
        return (!chosen.as_os_str().eq_ignore_ascii_case("off")).then_some(chosen);
    }
    let base = if cfg!(windows) {
        variable("LOCALAPPDATA")
    } else if cfg!(target_vendor = "apple") {
        variable("HOME").map(|home| home.join("Library/Caches"))
    } else {
        variable("XDG_CACHE_HOME").or_else(|| variable("HOME").map(|home| home.join(".cache")))
    };
    base.map(|base| base.join("gpu-runtime"))
}

/// May differ between Rust releases, which only makes entries miss.
pub fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

impl Cache {
    pub fn is_on(&self) -> bool {
        self.folder.is_some()
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{:016x}.{EXTENSION}", hash(key.as_bytes()))))
    }

    pub fn load(&self, key: &str) -> Option<Vec<u8>> {
        // Opening a pipe would block.
        let path = self.path(key).filter(|path| path.is_file())?;
        let mut file = File::open(&path).ok()?;
        file.metadata().ok().filter(|it| is_private(it) && it.len() <= self.most_bytes)?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let (checksum, rest) = entry.strip_prefix(MAGIC)?.split_first_chunk()?;
        let keyed = rest.strip_prefix(&(key.len() as u64).to_le_bytes());
        let contents = keyed?
            .strip_prefix(key.as_bytes())
            .filter(|_| u64::from_le_bytes(*checksum) == hash(rest))?;
        // The entries that were used longest ago are the first to go. Windows sets a time only
        // through a handle that may write.
        let writable = File::options().write(true).open(path);
        let _ = writable.and_then(|file| file.set_modified(SystemTime::now()));
        Some(contents.to_vec())
    }

    pub fn store(&self, key: &str, contents: &[u8]) {
        let (Some(folder), Some(path)) = (&self.folder, self.path(key)) else { return };
        let rest = [&(key.len() as u64).to_le_bytes(), key.as_bytes(), contents].concat();
        let entry = [&MAGIC[..], &hash(&rest).to_le_bytes(), &rest].concat();
        if let Err(error) = write(folder, &path, &entry).and_then(|()| self.trim(folder)) {
            log::warn!("cannot write to the program cache {}: {error}", folder.display());
        }
    }

    /// Also removes, in their turn, the drafts of processes that were killed.
    fn trim(&self, folder: &Path) -> io::Result<()> {
        let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
        let mut entries: Vec<_> = (paths
            .filter(|path| path.extension().is_some_and(|it| it == EXTENSION)))
        .filter_map(|path| path.metadata().ok().map(|it| (it.modified().ok(), it.len(), path)))
        .collect();
        entries.sort();
        let mut kept = 0;
        for (_, len, path) in entries.into_iter().rev() {
            kept += len;
            if kept > self.most_bytes {
                // Another process may have removed it already.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn write(folder: &Path, path: &Path, entry: &[u8]) -> io::Result<()> {
    static DRAFTS: AtomicUsize = AtomicUsize::new(0);
    let (mut folders, mut options) = (fs::DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    folders.recursive(true).create(folder)?;
    let draft = path.with_extension(format!(
        "{}-{}.{EXTENSION}",
        std::process::id(),
        DRAFTS.fetch_add(1, Relaxed)
    ));
    let written = options.write(true).create_new(true).open(&draft)?.write_all(entry);
    written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

#[cfg(unix)]
fn is_private(metadata: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: `geteuid` has no preconditions.
    metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0
}

/// The user's profile folder has its own access list.
#[cfg(not(unix))]
fn is_private(_: &fs::Metadata) -> bool {
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    fn cache(folder: &tempfile::TempDir, most_bytes: u64) -> Cache {
        Cache { folder: Some(folder.path().join("cache")), most_bytes }
    }

    #[test]
    fn an_entry_with_any_byte_changed_or_missing_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(&folder, MOST_BYTES);
        cache.store("key", b"contents");
        assert_eq!(cache.load("key").unwrap(), b"contents");
        let path = cache.path("key").unwrap();
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            for damaged in [&changed[..], &whole[..at]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(cache.load("key"), None, "damage at byte {at}");
            }
        }
    }

    #[test]
    fn an_entry_for_another_key_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(&folder, MOST_BYTES);
        cache.store("one", b"contents");
        fs::rename(cache.path("one").unwrap(), cache.path("two").unwrap()).unwrap();
        assert_eq!(cache.load("two"), None);
    }

    #[cfg(unix)]
    #[test]
    fn only_the_owner_may_have_written_an_entry() {
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(&folder, MOST_BYTES);
        cache.store("key", b"contents");
        let path = cache.path("key").unwrap();
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(path.parent().unwrap()), mode(&path)), (0o700, 0o600));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).unwrap();
        assert_eq!(cache.load("key"), None);
    }

    #[test]
    fn the_entries_used_longest_ago_go_first_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(&folder, 2500);
        for (age, key) in [(20, "used"), (10, "unused")] {
            cache.store(key, &[0; 1000]);
            let file = File::options().write(true).open(cache.path(key).unwrap()).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        let other = folder.path().join("cache/notes.txt");
        fs::write(&other, [0; 5000]).unwrap();
        assert!(cache.load("used").is_some());
        cache.store("new", &[0; 1000]);
        assert_eq!(
            ["used", "unused", "new"].map(|key| cache.load(key).is_some()),
            [true, false, true]
        );
        assert!(other.exists());
    }
}
