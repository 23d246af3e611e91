//! The user's private key, which makes the fingerprints of secrets and signs recordings.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::Workspace;
use crate::process::{create_private, state_folder};

impl Workspace {
    /// A text that only this user, in this workspace, can make of another.
    pub fn sign(&self, text: &str) -> String {
        self.derive(&format!("{}\0{text}", self.root().display()))
    }

    /// A text that only this user can make of another.
    pub fn derive(&self, text: &str) -> String {
        hex::encode(Sha256::new_with_prefix(fingerprint_key(self.root())).chain_update(Sha256::digest(text)).finalize())
    }
}

/// The user's key, which is made on first use. It is kept apart from replays, whose folder may be published whole.
pub(crate) fn fingerprint_key(workspace: &Path) -> [u8; 32] {
    let mut fresh = [0; 32];
    getrandom::fill(&mut fresh).expect("the system has random numbers");
    // A container's user often has no home to write to.
    let mut folders = state_folder().into_iter().chain([workspace.join("node_modules/.cache")]);
    folders.find_map(|folder| kept(&folder.join("vitrace"), &fresh).ok()).unwrap_or(fresh)
}

fn kept(folder: &Path, fresh: &[u8]) -> io::Result<[u8; 32]> {
    let path = folder.join("fingerprint-key");
    if !path.exists() {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().make_in(folder, create_private)?;
        file.write_all(fresh)?;
        // Of two captures that start together, both read the key of the first.
        let _ = file.persist_noclobber(&path);
    }
    fs::read(path)?.try_into().map_err(|_| io::ErrorKind::InvalidData.into())
}
