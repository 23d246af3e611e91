//! Private files, and reading at an offset.

use std::fs::{self, File, FileType};
use std::io;
use std::os::windows::fs::FileExt;
use std::os::windows::io::{HandleOrInvalid, OwnedHandle, RawHandle};
use std::path::{self, Path, PathBuf};
use std::ptr::null_mut;
use std::sync::Arc;

use windows_sys::Win32::Foundation::{GENERIC_READ, GENERIC_WRITE};
use windows_sys::Win32::Security::{GetFileSecurityW, OWNER_SECURITY_INFORMATION};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_SHARE_DELETE, FILE_SHARE_READ,
    FILE_SHARE_WRITE,
};

use super::access::{OnlyThisUser, succeeded, wide};

/// Creates a new file that only this user can read. The standard library cannot give it an access list from its start.
pub fn create_private(path: &Path) -> io::Result<File> {
    let (name, access) = (long_name(path)?, OnlyThisUser::new()?);
    let (rights, sharing) = (GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE);
    // SAFETY: The name ends in a zero, and the handle is new.
    unsafe {
        file_of(CreateFileW(name.as_ptr(), rights, sharing, &access.0, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, null_mut()))
    }
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let (name, access) = (long_name(path)?, OnlyThisUser::new()?);
    // SAFETY: The name ends in a zero, and the attributes outlive the call.
    succeeded(unsafe { CreateDirectoryW(name.as_ptr(), &access.0) })
}

/// A security descriptor that holds only the owner, so two are equal if their owners are.
pub(super) fn owner_of(path: &Path) -> io::Result<[u32; 32]> {
    // Its header and the longest id take 88 bytes.
    let (name, mut descriptor, mut needed) = (long_name(path)?, [0; 32], 0);
    let (start, size) = (descriptor.as_mut_ptr().cast(), size_of_val(&descriptor) as u32);
    // SAFETY: The name ends in a zero, and the size is the buffer's.
    succeeded(unsafe { GetFileSecurityW(name.as_ptr(), OWNER_SECURITY_INFORMATION, start, size, &mut needed) })?;
    Ok(descriptor)
}

/// With `\\?\`, which lifts the limit of 260 characters.
fn long_name(path: &Path) -> io::Result<Vec<u16>> {
    let path = path::absolute(path)?;
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidFilename)?;
    #[expect(clippy::disallowed_methods, reason = "the prefix is what is wanted")]
    Ok(wide(folder.canonicalize()?.join(name)))
}

/// # Safety
///
/// The handle is what a call has just returned, and has no other owner.
pub(super) unsafe fn file_of(handle: RawHandle) -> io::Result<File> {
    let handle = OwnedHandle::try_from(unsafe { HandleOrInvalid::from_raw_handle(handle) });
    handle.map(File::from).map_err(|_| io::Error::last_os_error())
}

/// Renames `source` to `target`. A file that this replaces stays readable through its open handles.
///
/// A file system without POSIX rename semantics cannot replace an open file, so there `target` is moved away first.
pub fn rename_over(source: &Path, target: &Path) -> io::Result<()> {
    match fs::rename(source, target) {
        Err(_) if target.is_file() => {
            let backup = source.with_added_extension("old");
            fs::rename(target, &backup)?;
            fs::rename(source, target).inspect_err(|_| _ = fs::rename(&backup, target))?;
            fs::remove_file(backup)
        }
        result => result,
    }
}

/// It moves the file's position.
pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < buffer.len() {
        match file.seek_read(&mut buffer[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            length => done += length,
        }
    }
    Ok(())
}

/// Windows has no pipes among its files.
pub fn is_fifo(_: FileType) -> bool {
    false
}

pub fn borrow_fifo(_: PathBuf, _max_bytes: u64) -> Arc<[u8]> {
    Arc::default()
}
