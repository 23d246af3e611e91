use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::WAIT_TIMEOUT;
use windows_sys::Win32::Security::Authorization::{
    ConvertSecurityDescriptorToStringSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, GetFileSecurityW};
use windows_sys::Win32::System::Console::{
    AttachConsole, CTRL_C_EVENT, FreeConsole, GenerateConsoleCtrlEvent, SetConsoleCtrlHandler,
};
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject};

pub fn link(target: &Path, path: &Path) {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    let is_folder = path.with_file_name(target).is_dir();
    if is_folder { symlink_dir(target, path) } else { symlink_file(target, path) }.unwrap();
}

pub fn make_executable(_: &Path) {}

/// Whether its access list names no one but a single user and the system.
pub fn is_private(path: &Path) -> bool {
    let name: Vec<_> = path.as_os_str().encode_wide().chain([0]).collect();
    let (mut descriptor, mut text, mut length) = ([0u64; 512], null_mut(), 0);
    let (start, part) = (descriptor.as_mut_ptr().cast(), DACL_SECURITY_INFORMATION);
    let list = unsafe {
        assert_ne!(GetFileSecurityW(name.as_ptr(), part, start, 4096, &mut length), 0);
        assert_ne!(
            ConvertSecurityDescriptorToStringSecurityDescriptorW(start, SDDL_REVISION_1, part, &mut text, &mut length),
            0
        );
        String::from_utf16_lossy(std::slice::from_raw_parts(text, length as usize))
    };
    let trustees = list.split(')').filter_map(|entry| Some(entry.rsplit_once(';')?.1));
    // `LA` is the built-in administrator's account.
    matches!(trustees.filter(|&who| who != "SY").collect::<Vec<_>>()[..], [user] if user.starts_with("S-1-5-21-") || user == "LA")
}

pub fn is_alive(pid: u32) -> bool {
    let process =
        OwnedHandle::try_from(unsafe { HandleOrNull::from_raw_handle(OpenProcess(PROCESS_SYNCHRONIZE, 0, pid)) });
    process.is_ok_and(|process| unsafe { WaitForSingleObject(process.as_raw_handle(), 0) } == WAIT_TIMEOUT)
}

/// Gives the program a console of its own, and undoes an inherited order to ignore Ctrl-C.
pub fn allow_interrupts(command: &mut Command) {
    unsafe { SetConsoleCtrlHandler(None, 0) };
    command.creation_flags(CREATE_NO_WINDOW);
}

/// Ctrl-Break would be the nearest, but Wine takes it for an order to kill a thread.
pub fn terminate(child: &Child) {
    interrupt(child);
}

/// Presses Ctrl-C in its console. Only a process in that console can, so this one gets the event too, and each test
/// must have a process to itself.
pub fn interrupt(child: &Child) {
    extern "system" fn ignore(_: u32) -> i32 {
        1
    }
    unsafe {
        FreeConsole();
        assert_ne!(AttachConsole(child.id()), 0, "{}", std::io::Error::last_os_error());
        SetConsoleCtrlHandler(Some(ignore), 1);
        assert_ne!(GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0), 0);
    }
}
