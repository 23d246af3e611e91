//! Supervised processes, and all that differs between Linux, macOS and Windows. It knows nothing of Vitest.

mod group;
mod paths;
mod scratch;
mod temporary_directory;
#[cfg(unix)]
mod unix;
mod variables;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;

pub use group::Group;
pub use paths::{RealPath, comparable, path_pattern, posix};
pub use scratch::PrivateFolder;
pub use system::files::{borrow_fifo, create_private, create_private_folder, is_fifo, read_exact_at, rename_over};
pub use system::folders::{get_cache_directory, neovim_data_folder, state_folder, zed_data_folder};
pub use system::pipes::{PIPE_CAPACITY, Pipes, arrivals};
pub use system::programs::{
    HAS_CMD, SHELL, open_in_browser, output_pipe, quote_word, shell_command, with_usual_stack, write_node_shim,
};
pub use system::signals::{interrupts, survive_size_limit};
pub use system::sockets::{ODD_LOOPBACK, acknowledge_now};
pub use temporary_directory::TemporaryDirectory;
pub use variables::{is_needed_to_start, is_same_variable, spelling_in};
