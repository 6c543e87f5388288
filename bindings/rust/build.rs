//! Finds libergon, in ERGON_LIB_DIR or else by pkg-config.

use std::env;
use std::path::PathBuf;
use std::process::{exit, Command};

fn variable(name: &str) -> Option<std::ffi::OsString> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty())
}

fn ask_pkg_config() -> Option<PathBuf> {
    for name in ["PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR", "PKG_CONFIG_SYSROOT_DIR"] {
        println!("cargo:rerun-if-env-changed={name}");
    }
    let program = variable("PKG_CONFIG").unwrap_or_else(|| "pkg-config".into());
    let output = Command::new(program)
        .args(["--variable=libdir", "ergon"])
        .output()
        .ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    // pkg-config escapes spaces for the shell.
    output
        .status
        .success()
        .then(|| text.trim_end().replace("\\ ", " ").into())
}

fn link() -> Result<(), String> {
    let is_static = variable("ERGON_STATIC").map_or(false, |value| value != "0");
    let (kind, file) = if is_static {
        ("static", "libergon.a")
    } else {
        ("dylib", "libergon.so")
    };
    let folder = variable("ERGON_LIB_DIR").map(PathBuf::from).or_else(ask_pkg_config).ok_or(
        "cannot find libergon; set ERGON_LIB_DIR to PREFIX/lib, add PREFIX/lib/pkgconfig to PKG_CONFIG_PATH, \
         or turn on the feature 'disable'",
    )?;
    // Cargo runs this in the crate's folder, so a relative path would not mean what it did to the user.
    if !folder.is_absolute() || !folder.join(file).exists() {
        let folder = folder.display();
        return Err(format!(
            "cannot find {file} in '{folder}'; set ERGON_LIB_DIR to the absolute path of its folder"
        ));
    }
    let folder = folder.canonicalize().unwrap_or(folder);
    let folder = folder.display();
    println!("cargo:rustc-link-search=native={folder}");
    println!("cargo:rustc-link-lib={kind}=ergon");
    // A link argument reaches only this crate's examples. Other crates get the folder as DEP_ERGON_LIBDIR.
    println!("cargo:rustc-link-arg=-Wl,-rpath,{folder}");
    println!("cargo:libdir={folder}");
    Ok(())
}

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_DISABLE").is_some() {
        return;
    }
    if let Err(message) = link() {
        eprintln!("ergon: {message}");
        exit(1);
    }
}
