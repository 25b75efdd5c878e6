//! Stands in for the kernel's part on systems other than Linux.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use super::layout::Layout;
use super::{Rules, Support};

pub fn support() -> Support {
    Support::None
}

pub(super) fn confine(_: &Layout, _: &[PathBuf], _: &[PathBuf], _: Option<&File>, _: &Rules) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
