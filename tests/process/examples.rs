//! The examples print what the manual says that they do.

use crate::succeeded;
use image::{ColorType, DynamicImage, ImageEncoder, Rgb, RgbImage};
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
        ("ecosystem", "[255, 255, 255]"),
        ("blur", "\ngreen "),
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
#[ignore = "five billion divisions on each device; run with --release -- --ignored"]
fn primes_counts_9592() {
    assert!(
        succeeded(example("primes", Path::new(".")).output().unwrap()).contains("primes: 9592")
    );
}

#[test]
fn blur_keeps_each_kind_of_picture_and_refuses_bad_files() {
    let folder = tempfile::tempdir().unwrap();
    let blur = |file: &str| {
        example("blur", folder.path()).args([file, "--device", "threads"]).output().unwrap()
    };
    let blurred = || image::open(folder.path().join("blurred.png")).unwrap();
    let flat = DynamicImage::from(RgbImage::from_pixel(6, 4, Rgb([200, 100, 50])));
    let see_through =
        image::RgbaImage::from_fn(6, 4, |x, _| image::Rgba([200, 100, 50, 40 * x as u8]));
    for picture in [
        flat.to_luma8().into(),
        flat.to_rgb16().into(),
        flat.to_luma_alpha8().into(),
        DynamicImage::from(see_through),
    ] {
        picture.save(folder.path().join("in.png")).unwrap();
        succeeded(blur("in.png"));
        assert_eq!(blurred(), picture);
    }

    let mut jpeg = Vec::new();
    let mut encoder = image::codecs::jpeg::JpegEncoder::new(&mut jpeg);
    // One Exif entry, which says to turn the picture by a quarter.
    encoder
        .set_exif_metadata(
            b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0".to_vec(),
        )
        .unwrap();
    encoder.write_image(flat.as_bytes(), 6, 4, ColorType::Rgb8.into()).unwrap();
    std::fs::write(folder.path().join("turned.jpg"), &jpeg).unwrap();
    succeeded(blur("turned.jpg"));
    assert_eq!((blurred().width(), blurred().height()), (4, 6));

    for (file, bytes) in
        [("short.jpg", &jpeg[..jpeg.len() - 4]), ("text.png", b"no picture"), ("empty.png", b"")]
    {
        std::fs::write(folder.path().join(file), bytes).unwrap();
        let output = blur(file);
        assert_eq!(output.status.code(), Some(1));
        assert!(
            String::from_utf8_lossy(&output.stderr)
                .starts_with(&format!("error: cannot read {file}"))
        );
    }
}
