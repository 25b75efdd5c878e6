use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

/// A scratch directory with `in/`, `also/` and `out/private`.
struct Site(tempfile::TempDir);

impl Site {
    fn new() -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        for name in ["in", "also", "out"] {
            fs::create_dir(site.at(name)).unwrap();
        }
        fs::write(site.at("out/private"), "private").unwrap();
        site
    }

    fn at(&self, path: &str) -> String {
        format!("{}/{path}", self.0.path().display())
    }

    fn files(&self, roots: &[&str], forbidden: &[&str]) -> Files {
        let paths = |names: &[&str]| names.iter().map(|name| self.at(name).into()).collect::<Vec<_>>();
        Files::new(&paths(roots), &paths(forbidden))
    }

    fn link(&self, target: &str, name: &str) {
        symlink(target, self.at(name)).unwrap();
    }

    fn entries(&self, directory: &str) -> usize {
        fs::read_dir(self.at(directory)).unwrap().count()
    }

    /// The errors of reading and of writing.
    fn errors(&self, files: &Files, path: &str) -> [FileError; 2] {
        [files.read(&self.at(path), 100).expect_err(path), files.write(&self.at(path), b"x").expect_err(path)]
    }
}

#[test]
fn writes_create_the_root_and_the_directories_below_it() {
    let site = Site::new();
    let files = site.files(&["new/root"], &[]);
    assert!(!files.read(&site.at("new/root/a"), 9).unwrap_err().refused());
    files.write(&site.at("new/root/a/b/één.txt"), b"\xff\0").unwrap();
    assert_eq!(files.read(&site.at("new/root/a/./b/../b//één.txt"), 2).unwrap(), b"\xff\0");
    assert_eq!(site.entries("new/root/a/b"), 1);
    assert!(files.read(&site.at("new/root/a/b/één.txt"), 1).unwrap_err().to_string().ends_with("limit of 1 bytes"));
}

#[test]
fn replacing_keeps_the_mode_and_leaves_an_open_reader_its_text() {
    let site = Site::new();
    let path = site.at("in/script");
    fs::write(&path, "old text").unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o770)).unwrap();
    let reader = fs::File::open(&path).unwrap();
    site.files(&["in"], &[]).write(&path, b"new").unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"new");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o7777, 0o770);
    assert_eq!(io::read_to_string(reader).unwrap(), "old text");
}

#[test]
fn every_way_out_is_refused_and_creates_nothing() {
    let site = Site::new();
    site.link(&site.at("out/private"), "in/absolute");
    site.link("../out", "in/directory");
    site.link("../out/new/file", "in/dangling");
    site.link("loop", "out/loop");
    let files = site.files(&["in"], &[]);
    for path in [
        "out/private",
        "out/private/below",
        "out/missing",
        "out/loop",
        "inside/file",
        "in/../out/private",
        "in/new/../../out/new/file",
        "in/missing/../absolute",
        "in/absolute",
        "in/directory/new/file",
        "in/directory/../file",
        "in/dangling",
    ] {
        for error in site.errors(&files, path) {
            assert!(error.refused() && error.to_string().contains("SKILLSCRIPT_FS_ALLOWLIST"), "{error}");
        }
    }
    assert_eq!([site.entries(""), site.entries("in"), site.entries("out")], [3, 3, 2]);
}

#[test]
fn links_that_stay_inside_work_and_stay_links() {
    let site = Site::new();
    site.link("also", "linked-root");
    site.link(&site.at("in/a"), "in/absolute");
    site.link("sub/b", "in/relative");
    site.link(&site.at("also/c"), "in/across");
    let files = site.files(&["in", "linked-root"], &[]);
    for (link, target) in [("in/absolute", "in/a"), ("in/relative", "in/sub/b"), ("in/across", "linked-root/c")] {
        for content in [b"1", b"2"] {
            files.write(&site.at(link), content).unwrap();
            assert_eq!(files.read(&site.at(link), 1).unwrap(), content);
            assert_eq!(files.read(&site.at(target), 1).unwrap(), content);
        }
        assert!(fs::read_link(site.at(link)).is_ok());
    }
}

#[test]
fn forbidden_places_are_out_of_reach_under_every_name() {
    let site = Site::new();
    site.link("out", "home");
    site.link("../out", "in/link");
    fs::write(site.at("also/key"), "key").unwrap();
    fs::hard_link(site.at("also/key"), site.at("in/hard")).unwrap();
    let files = site.files(&["", "out"], &["home", "also/key", "also/data.db", "later"]);
    for path in
        ["home/private", "out/new/file", "in/link/private", "also/key", "in/hard", "also/data.db-wal", "later/file"]
    {
        for error in site.errors(&files, path) {
            assert!(error.refused() && error.to_string().contains("out of reach"), "{error}");
        }
    }
    assert_eq!(site.entries("out"), 1);
    files.write(&site.at("also/keyboard"), b"").unwrap();
}

#[test]
fn a_root_may_be_one_file() {
    let site = Site::new();
    let files = site.files(&["in/log"], &[]);
    files.write(&site.at("in/log"), b"1").unwrap();
    assert_eq!(files.read(&site.at("in/log"), 1).unwrap(), b"1");
    assert!(site.errors(&files, "in/log2").iter().all(FileError::refused));
}

#[test]
fn relative_paths_start_at_the_current_directory_and_an_empty_root_allows_nothing() {
    assert!(Files::new(&[".".into()], &[]).read("src/../Cargo.toml", 1 << 20).unwrap().starts_with(b"[package]"));
    assert!(Files::new(&["".into()], &[]).read("Cargo.toml", 1 << 20).unwrap_err().refused());
}

#[test]
fn what_is_not_a_regular_file_fails_with_its_cause() {
    let site = Site::new();
    rustix::fs::mkfifoat(rustix::fs::CWD, site.at("in/fifo"), rustix::fs::Mode::RWXU).unwrap();
    site.link("loop", "in/loop");
    let files = site.files(&["in"], &[]);
    for (path, cause) in [
        ("in/fifo", "a named pipe"),
        ("in/fifo/below", "Not a directory"),
        ("in", "a directory"),
        ("in/new/", "names a directory"),
        ("in/loop", "a link that loops"),
        ("in/new/a\0b", "NUL"),
        (&"in/".repeat(2000), "longer than 4096 bytes"),
    ] {
        for error in site.errors(&files, path) {
            assert!(!error.refused() && error.to_string().contains(cause), "{error}");
        }
    }
    assert_eq!(site.entries("in"), 2);
    assert!(Files::new(&["/dev".into()], &[]).read("/dev/zero", 9).unwrap_err().to_string().contains("a device"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_link_swapped_in_during_the_operation_leads_nowhere() {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    let site = Site::new();
    fs::create_dir(site.at("in/a")).unwrap();
    site.link("../out", "in/b");
    let (files, stop, mut leaks) = (site.files(&["in"], &[]), AtomicBool::new(false), 0);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !stop.load(Ordering::Relaxed) {
                renameat_with(CWD, site.at("in/a"), CWD, site.at("in/b"), RenameFlags::EXCHANGE).unwrap();
            }
        });
        leaks = (0..5000).filter(|_| files.read(&site.at("in/a/private"), 9).is_ok()).count();
        (0..100).for_each(|_| drop(files.write(&site.at("in/a/planted"), b"x")));
        stop.store(true, Ordering::Relaxed);
    });
    assert_eq!((leaks, site.entries("out")), (0, 1));
}
