//! A bounded key-value store in the user's cache directory.
//!
//! An entry is one file: a checksum of its key and payload, and then the payload. Any failure is a miss.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::process::{create_private, create_private_folder, get_cache_directory, rename_over};

const MAX_CACHE_BYTES: u64 = 256 << 20;
/// A file counts as a whole number of these.
const BLOCK_BYTES: u64 = 4096;
/// Entries are evicted whenever one such part of the limit has been written. No entry is larger than that.
const EVICTIONS_PER_LIMIT: u64 = 8;
/// Each process appends a byte to this for each block that it writes, so that few runs need to list the directory.
const COUNTER_FILE: &str = ".written";
const IGNORE_FILE: &str = ".gitignore";

/// A cryptographic hash of vitrace's build and of all the inputs of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CacheKey(blake3::Hash);

impl CacheKey {
    /// Pass a path in `inputs` as an `OsStr`: the hash of a `Path` does not delimit its components.
    pub fn new(inputs: impl Hash) -> Self {
        let mut hasher = KeyHasher(blake3::Hasher::new());
        (env!("VITRACE_BUILD_ID"), inputs).hash(&mut hasher);
        Self(hasher.0.finalize())
    }
}

/// `Hash` writes a prefix-free encoding, so different inputs give different bytes.
struct KeyHasher(blake3::Hasher);

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.finalize().as_bytes().first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes))
    }
}

pub struct DiskCache {
    /// `None` if the user has no cache directory.
    directory: Option<PathBuf>,
    max_bytes: u64,
}

impl Default for DiskCache {
    /// Returns the user's cache. It touches no file.
    fn default() -> Self {
        Self::new(get_cache_directory().map(|directory| directory.join("vitrace").join("instrumentation")))
    }
}

impl DiskCache {
    pub fn new(directory: Option<PathBuf>) -> Self {
        Self { directory, max_bytes: MAX_CACHE_BYTES }
    }

    /// Returns the value under `key`, or `None` if it is absent, unreadable or corrupt.
    pub fn read<T: DeserializeOwned>(&self, key: CacheKey) -> Option<T> {
        let path = get_entry_path(self.directory.as_ref()?, key);
        path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= self.max_bytes)?;
        let bytes = fs::read(&path).ok()?;
        let (checksum, payload) = bytes.split_first_chunk()?;
        if *checksum != compute_checksum(key, payload) {
            return None;
        }
        // Eviction goes by modification time.
        let _ = File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        postcard::from_bytes(payload).ok()
    }

    /// Stores `value` under `key` if it can. A concurrent reader sees the whole entry or none.
    pub fn write(&self, key: CacheKey, value: &impl Serialize) {
        let (Some(directory), Ok(payload)) = (&self.directory, postcard::to_vec(value)) else { return };
        let (size, interval) = (get_disk_size(payload.len() as u64 + 4), self.max_bytes / EVICTIONS_PER_LIMIT);
        if size > interval {
            return;
        }
        let written = write_entry(directory, key, &payload).and_then(|()| count_written_bytes(directory, size));
        if written.is_ok_and(|bytes| bytes >= interval) {
            let _ = fs::remove_file(directory.join(COUNTER_FILE));
            let _ = evict_entries(directory, self.max_bytes - 2 * interval);
        }
    }

    /// Deletes every entry.
    pub fn clear(&self) -> io::Result<()> {
        let is_absent =
            |error: &io::Error| matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory);
        match self.directory.as_ref().map(fs::remove_dir_all) {
            // Another process may be writing new entries.
            Some(Err(error)) if !is_absent(&error) && error.kind() != io::ErrorKind::DirectoryNotEmpty => Err(error),
            _ => Ok(()),
        }
    }
}

fn get_entry_path(directory: &Path, key: CacheKey) -> PathBuf {
    directory.join(key.0.to_hex().as_str())
}

fn get_disk_size(length: u64) -> u64 {
    length.max(1).next_multiple_of(BLOCK_BYTES)
}

fn compute_checksum(key: CacheKey, payload: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(key.0.as_bytes());
    crc.update(payload);
    crc.sum().to_le_bytes()
}

fn write_entry(directory: &Path, key: CacheKey, payload: &[u8]) -> io::Result<()> {
    if !directory.is_dir() {
        directory.parent().map(fs::create_dir_all).transpose()?;
        // Of two processes that start together, one creates it.
        if create_private_folder(directory).is_ok() {
            fs::write(directory.join(IGNORE_FILE), "*\n")?;
        }
    }
    let mut file = tempfile::Builder::new().make_in(directory, create_private)?;
    file.write_all(&compute_checksum(key, payload))?;
    file.write_all(payload)?;
    let mut temporary_path = file.into_temp_path();
    rename_over(&temporary_path, &get_entry_path(directory, key))?;
    temporary_path.disable_cleanup(true);
    Ok(())
}

/// Adds `size` to the number of bytes that have been written since the last eviction, and returns the sum.
fn count_written_bytes(directory: &Path, size: u64) -> io::Result<u64> {
    let mut file = File::options().append(true).create(true).open(directory.join(COUNTER_FILE))?;
    file.write_all(&vec![0; (size / BLOCK_BYTES) as usize])?;
    Ok(file.metadata()?.len() * BLOCK_BYTES)
}

/// Deletes the least recently used files of `directory` until at most `max_bytes` remain.
fn evict_entries(directory: &Path, max_bytes: u64) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok().filter(|_| entry.file_name() != IGNORE_FILE)?;
        Some((metadata.modified().ok()?, get_disk_size(metadata.len()), entry.path()))
    };
    let mut files: Vec<_> = directory.read_dir()?.flatten().filter_map(describe).collect();
    files.sort_unstable();
    let mut total_bytes = 0;
    for (_, size, path) in files.into_iter().rev() {
        total_bytes += size;
        if total_bytes > max_bytes {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_cache() -> (tempfile::TempDir, PathBuf, DiskCache) {
        let root = tempfile::tempdir().unwrap();
        let directory = root.path().join("vitrace/entries");
        (root, directory.clone(), DiskCache::new(Some(directory)))
    }

    #[test]
    fn a_corrupt_truncated_or_misnamed_entry_is_a_miss() {
        let (_root, directory, cache) = create_cache();
        let (key, other_key) = (CacheKey::new(("a", "bc")), CacheKey::new(("ab", "c")));
        cache.write(key, &"value");
        assert_eq!(cache.read::<String>(key).as_deref(), Some("value"));
        let path = get_entry_path(&directory, key);
        let bytes = fs::read(&path).unwrap();
        fs::write(get_entry_path(&directory, other_key), &bytes).unwrap();
        assert_eq!(cache.read::<String>(other_key), None);
        for index in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[index] ^= 1;
            for corrupt in [&bytes[..index], &flipped] {
                fs::write(&path, corrupt).unwrap();
                assert_eq!(cache.read::<String>(key), None);
            }
        }
        cache.write(key, &"again");
        assert_eq!(cache.read::<String>(key).as_deref(), Some("again"));
    }

    #[test]
    fn an_unwritable_cache_is_a_miss() {
        let (root, _, cache) = create_cache();
        fs::write(root.path().join("vitrace"), "").unwrap();
        cache.write(CacheKey::new(1), &1);
        assert_eq!(cache.read::<i32>(CacheKey::new(1)), None);
        cache.clear().unwrap();
    }

    #[test]
    fn concurrent_writers_leave_only_whole_entries() {
        let (_root, directory, _) = create_cache();
        let (key, value) = (CacheKey::new(1), "x".repeat(100_000));
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| {
                    let cache = DiskCache::new(Some(directory.clone()));
                    for _ in 0..20 {
                        cache.write(key, &value);
                        assert_eq!(cache.read::<String>(key).as_ref(), Some(&value));
                    }
                });
            }
        });
        assert_eq!(directory.read_dir().unwrap().count(), 3);
    }

    #[test]
    fn eviction_bounds_the_size_and_keeps_the_entries_in_use() {
        let (_root, directory, cache) = create_cache();
        let cache = DiskCache { max_bytes: 16 * BLOCK_BYTES, ..cache };
        for number in 0..100 {
            cache.write(CacheKey::new(number), &number);
            let file = File::options().write(true).open(get_entry_path(&directory, CacheKey::new(number))).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(number)).unwrap();
            assert_eq!(cache.read::<u64>(CacheKey::new(0_u64)), Some(0));
            assert!(directory.read_dir().unwrap().count() <= 16 + 2);
        }
        assert_eq!([1_u64, 99].map(|number| cache.read::<u64>(CacheKey::new(number))), [None, Some(99)]);
        cache.clear().unwrap();
        assert!(!directory.exists());
    }

    #[cfg(unix)]
    #[test]
    fn entries_are_private_and_ignored_by_git() {
        use std::os::unix::fs::PermissionsExt;
        let (_root, directory, cache) = create_cache();
        cache.write(CacheKey::new(1), &1);
        let get_mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!([get_mode(&directory), get_mode(&get_entry_path(&directory, CacheKey::new(1)))], [0o700, 0o600]);
        assert_eq!(fs::read_to_string(directory.join(IGNORE_FILE)).unwrap(), "*\n");
    }
}
