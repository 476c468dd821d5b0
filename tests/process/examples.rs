//! The examples print what the manual says that they do.

use crate::succeeded;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// A command for an example, which runs in `folder`.
pub fn example(name: &str, folder: &Path) -> Command {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args(["build", "--examples"])
            .args(cfg!(not(debug_assertions)).then_some("--release"));
        succeeded(cargo.output().unwrap());
        std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples")
    });
    let mut command = Command::new(BUILT.join(name));
    command.current_dir(folder);
    command
}

#[test]
fn each_prints_its_device_and_its_answer() {
    let answers = [
        ("devices", "compute units"),
        ("vector_add", "last sum: 199998"),
        ("scalar_multiply", "6.0000 8.0000 10.0000 12.0000 14.0000 16.0000 18.0000"),
        ("matmul", "0.0276 0.1999 0.2132\n0.1443"),
        ("mandelbrot", "wrote mandelbrot.png"),
        ("closures", "sum: [11, 22, 33, 44]"),
        ("black_scholes", "call 10.4506, put 5.5735"),
        ("nbody", "momentum 0.000000"),
        ("histogram", "1000000 samples, mean 0.500"),
        ("monte_carlo", "3142437 of 4000000"),
        ("tiled_matmul", "finds nothing"),
        ("raw_kernel", "[0.0, 1.5, 3.0"),
        ("big_data", "the peak is 998"),
        ("ecosystem", "[0.00, 0.00, 1.00, 1.41, 1.00, 0.00]"),
        ("blur", "\ngreen "),
        ("group_by", "plain Rust gives the same"),
    ];
    let (folder, device) =
        (tempfile::tempdir().unwrap(), gpu_runtime::Device::preferred().unwrap());
    for (name, answer) in answers {
        let printed = succeeded(example(name, folder.path()).output().unwrap());
        assert!(printed.contains(answer) && printed.contains(device.name()), "{name}:\n{printed}");
    }
    assert_eq!(image::image_dimensions(folder.path().join("mandelbrot.png")).unwrap(), (1200, 800));
}

#[test]
fn the_particles_move_as_in_plain_rust() {
    let folder = tempfile::tempdir().unwrap();
    let printed = succeeded(example("particles", folder.path()).arg("5").output().unwrap());
    assert!(printed.contains("the same 3000 drops for 5 steps"), "{printed}");
    assert_eq!(image::image_dimensions(folder.path().join("particles.png")).unwrap(), (960, 540));
}

#[test]
fn the_path_tracer_gives_rayon_s_picture() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = example("path_tracer", folder.path());
    let printed = succeeded(command.args(["--width", "64", "--samples", "3"]).output().unwrap());
    assert!(printed.contains("rayon gives the same picture"), "{printed}");
    let picture = image::open(folder.path().join("path_tracer.png")).unwrap().into_rgb8();
    let ([red, _, blue], [sky_red, _, sky_blue]) = (picture[(16, 16)].0, picture[(0, 0)].0);
    assert!(red > blue && sky_blue > sky_red, "the red sphere stands under a blue sky");
}

#[test]
#[ignore = "five billion divisions; `.ci/install` runs it as the README does"]
fn primes_counts_9592() {
    assert!(
        succeeded(example("primes", Path::new(".")).output().unwrap()).contains("primes: 9592")
    );
}
