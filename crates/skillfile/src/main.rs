//! The `skillfile` program.

/// glibc gives large buffers back at once, so a server would fault their pages in again for every request.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    skillfile::run_command_line(std::env::args_os().collect())
}
