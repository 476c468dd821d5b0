//! The crates that the generated programs are built in.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Clone, Copy)]
pub enum Profile {
    Debug,
    Release,
}

/// What a kernel becomes depends only on how its own crate is built. So both profiles are cargo's
/// `dev`, with other settings for that crate, and share one build of the libraries.
fn manifest(package: &str, profile: Profile) -> String {
    let runtime = Path::new(ROOT).join("gpu-runtime");
    let cuda = if env::var_os("FUZZ_KEEP").is_some() { ", 'cuda'" } else { "" };
    let level = env::var("FUZZ_OPT_LEVEL").unwrap_or_else(|_| "3".to_owned());
    let own_settings = match profile {
        Profile::Debug => String::new(),
        Profile::Release => {
            format!("opt-level = {level}\ndebug-assertions = false\noverflow-checks = false\n")
        }
    };
    format!(
        "[package]\nname = '{package}'\nedition = '2021'\n[workspace]\n\
         [dependencies]\ngpu-runtime = {{ path = {runtime:?}, features = ['testing', 'vulkan'{cuda}] }}\n\
         [profile.dev]\ndebug = false\nincremental = false\nstrip = true\n\
         [profile.dev.package.'*']\nopt-level = 1\n[profile.dev.build-override]\nopt-level = 1\n\
         [profile.dev.package.{package}]\n{own_settings}"
    )
}

/// Declares a file under `tests` as a module of a generated program.
pub fn module(name: &str, path: &str) -> String {
    format!("#[path = {:?}] mod {name};\n", Path::new(ROOT).join("tests").join(path))
}

pub struct Package {
    pub folder: PathBuf,
    /// Where a build leaves it.
    pub program: PathBuf,
    target: PathBuf,
}

impl Package {
    /// Writes all but the sources.
    pub fn new(name: &str, profile: Profile) -> Self {
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fuzz");
        let (folder, target) = (shared.join(name), shared.join("target"));
        fs::create_dir_all(folder.join("src")).unwrap();
        fs::copy(Path::new(ROOT).join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
        fs::write(folder.join("Cargo.toml"), manifest(name, profile)).unwrap();
        let program = target.join(format!("debug/{name}{}", env::consts::EXE_SUFFIX));
        Self { folder, program, target }
    }

    pub fn write(&self, module: &str, source: &str) {
        fs::write(self.folder.join(format!("src/{module}.rs")), source).unwrap();
    }

    pub fn build(&self) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--offline", "--target-dir"]).arg(&self.target);
        cargo.current_dir(&self.folder);
        cargo
    }

    pub fn run(&self) -> Command {
        let mut program = Command::new(&self.program);
        program.env("GPU_RUNTIME_CACHE", "off");
        program
    }
}
