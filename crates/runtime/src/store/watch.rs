//! Which files of a directory have changed. The kernel queues an event before the change returns to whoever made
//! it, so reading the queue at the start of a call sees all that came before; a watcher thread could lag behind.

#[cfg(target_os = "linux")]
pub(super) use linux::Watch;

#[cfg(target_os = "linux")]
mod linux {
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;
    use std::time::{Duration, Instant};

    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    use rustix::io::Errno;

    /// Network file systems report no change that another machine made, so everything is looked at this often.
    const TRUSTED_FOR: Duration = Duration::from_secs(30);

    pub(in crate::store) struct Watch {
        /// Made on the second listing: closing one takes the kernel milliseconds, which a command would wait for.
        queue: Option<OwnedFd>,
        directory: (u64, u64),
        since: Instant,
    }

    fn identity(directory: &Path) -> Option<(u64, u64)> {
        directory.metadata().ok().map(|found| (found.dev(), found.ino()))
    }

    impl Watch {
        pub(in crate::store) fn new(directory: &Path, earlier: Option<Self>) -> Option<Self> {
            let mut watch = Self { queue: None, directory: identity(directory)?, since: Instant::now() };
            if let Some(earlier) = earlier {
                let queue =
                    earlier.queue.or_else(|| inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok())?;
                watch.queue = Some(queue);
                watch.add(directory)?;
            }
            Some(watch)
        }

        /// Watches a further directory. The number is the same for one that is watched already.
        pub(in crate::store) fn add(&self, directory: &Path) -> Option<i32> {
            let of_files = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MODIFY | WatchFlags::ATTRIB;
            inotify::add_watch(self.queue.as_ref()?, directory, of_files | WatchFlags::MOVE | WatchFlags::DELETE_SELF)
                .ok()
        }

        /// `None` if any file may have changed.
        pub(in crate::store) fn changed_files(&mut self, directory: &Path) -> Option<Vec<String>> {
            let mut buffer = [MaybeUninit::uninit(); 8192];
            let mut reader = inotify::Reader::new(self.queue.as_ref()?, &mut buffer);
            let mut files = Vec::new();
            let mut complete = self.since.elapsed() < TRUSTED_FOR && identity(directory) == Some(self.directory);
            loop {
                match reader.next() {
                    Ok(event) => match event.file_name() {
                        Some(file) => files.push(file.to_string_lossy().into_owned()),
                        // The queue overflowed, or the directory itself changed.
                        None => complete = false,
                    },
                    Err(Errno::AGAIN) => return complete.then_some(files),
                    Err(_) => return None,
                }
            }
        }
    }
}

/// Elsewhere, a listing compares the times of all files.
#[cfg(not(target_os = "linux"))]
pub(super) struct Watch;

#[cfg(not(target_os = "linux"))]
impl Watch {
    pub(super) fn new(_directory: &std::path::Path, _earlier: Option<Self>) -> Option<Self> {
        None
    }

    pub(super) fn add(&self, _directory: &std::path::Path) -> Option<i32> {
        None
    }

    pub(super) fn changed_files(&mut self, _directory: &std::path::Path) -> Option<Vec<String>> {
        None
    }
}
