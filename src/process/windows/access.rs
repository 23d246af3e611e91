//! An access list that lets in this user alone.

use std::ffi::{OsStr, c_void};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

pub struct OnlyThisUser(pub SECURITY_ATTRIBUTES);

impl OnlyThisUser {
    /// It inherits nothing, and a folder hands it down. It names the user and not the owner, since what an
    /// elevated shell makes is owned by all administrators.
    pub fn new() -> io::Result<Self> {
        let text = wide(format!("D:P(A;OICI;FA;;;{})", user_id()?));
        let mut descriptor = null_mut();
        // SAFETY: The text ends in a zero, and `drop` frees the descriptor.
        succeeded(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut descriptor,
                null_mut(),
            )
        })?;
        let size = size_of::<SECURITY_ATTRIBUTES>() as u32;
        Ok(Self(SECURITY_ATTRIBUTES { nLength: size, lpSecurityDescriptor: descriptor, bInheritHandle: 0 }))
    }
}

impl Drop for OnlyThisUser {
    fn drop(&mut self) {
        // SAFETY: Windows allocated it for `new`, and copies it wherever it is used.
        unsafe { LocalFree(self.0.lpSecurityDescriptor) };
    }
}

/// Such as `S-1-5-21-…`.
fn user_id() -> io::Result<String> {
    // A `TOKEN_USER` and the longest id take 84 bytes.
    let mut buffer = [0u64; 16];
    let (mut token, mut length, mut text) = (null_mut(), 0, null_mut());
    // SAFETY: Each call gets what the one before it wrote, and the buffer is aligned for the pointer that starts it.
    unsafe {
        succeeded(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        let (start, size) = (buffer.as_mut_ptr().cast::<c_void>(), size_of_val(&buffer) as u32);
        succeeded(GetTokenInformation(token.as_raw_handle(), TokenUser, start, size, &mut length))?;
        succeeded(ConvertSidToStringSidW((*start.cast::<TOKEN_USER>()).User.Sid, &mut text))?;
        let units: Vec<u16> = (0..).map(|index| *text.add(index)).take_while(|&unit| unit != 0).collect();
        LocalFree(text.cast());
        Ok(String::from_utf16_lossy(&units))
    }
}

/// A text as Windows takes it.
pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

pub fn succeeded(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
