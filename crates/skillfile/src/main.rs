//! The `skillfile` program.

mod cli;
mod commands;
mod context;
mod exit;
mod inputs;
mod logging;
mod output;
mod ran;
mod reference;
mod review;
mod signals;

use exit::Exit;

/// glibc gives large buffers back at once, so a server would fault their pages in again for every request.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let exit = match std::panic::catch_unwind(cli::run) {
        Ok(Ok(exit)) => exit,
        Ok(Err(error)) => error.report(),
        Err(_) => Exit::UNEXPECTED,
    };
    std::process::exit(exit.0)
}
