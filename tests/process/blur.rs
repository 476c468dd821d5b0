//! The files that the `blur` example reads and writes.

use crate::examples::example;
use crate::succeeded;
use image::codecs::{jpeg::JpegEncoder, png::PngEncoder};
use image::{
    ColorType, DynamicImage, ImageDecoder, ImageEncoder, ImageReader, Rgb, RgbImage, Rgba,
    RgbaImage,
};
use std::path::{Path, PathBuf};

#[test]
fn blur_keeps_each_kind_of_picture_and_refuses_bad_files() {
    let folder = tempfile::tempdir().unwrap();
    let blur = |file: &str| {
        example("blur", folder.path()).args([file, "--device", "threads"]).output().unwrap()
    };
    let blurred = || image::open(folder.path().join("blurred.png")).unwrap();
    let flat = DynamicImage::from(RgbImage::from_pixel(6, 4, Rgb([200, 100, 50])));
    let see_through = DynamicImage::from(RgbaImage::from_pixel(6, 4, Rgba([200, 100, 50, 40])));
    for picture in [
        flat.to_luma8().into(),
        flat.to_rgb16().into(),
        flat.to_luma_alpha8().into(),
        see_through.to_rgba16().into(),
        see_through,
    ] {
        picture.save(folder.path().join("in.png")).unwrap();
        succeeded(blur("in.png"));
        assert_eq!(blurred(), picture);
    }

    let mut jpeg = Vec::new();
    let mut encoder = JpegEncoder::new(&mut jpeg);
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

/// Blurs the file `input` of `folder` into its file `output`, whose path it returns.
fn blur_file(folder: &Path, input: &str, output: &str) -> PathBuf {
    let arguments = [input, "--output", output, "--device", "threads"];
    succeeded(example("blur", folder).args(arguments).output().unwrap());
    folder.join(output)
}

#[test]
fn blur_softens_alpha_and_spreads_no_hidden_colour() {
    let folder = tempfile::tempdir().unwrap();
    let (orange, hidden_blue) = (Rgba([200, 100, 0, 255]), Rgba([0, 0, 255, 0]));
    let edge = RgbaImage::from_fn(64, 1, |x, _| if x < 32 { orange } else { hidden_blue });
    edge.save(folder.path().join("in.png")).unwrap();

    // The share of the filter, a Gaussian with a deviation of 6, that lies on the orange half.
    let weight = |offset: i32| (-f64::from(offset * offset) / 72.0).exp();
    let cover = |x: u32| {
        (-15..=15).filter(|offset| x as i32 + offset < 32).map(weight).sum::<f64>()
            / (-15..=15).map(weight).sum::<f64>()
    };
    let png = image::open(blur_file(folder.path(), "in.png", "out.png")).unwrap().into_rgba8();
    let right = RgbaImage::from_fn(64, 1, |x, _| match (255.0 * cover(x)).round() as u8 {
        0 => Rgba([0; 4]),
        alpha => Rgba([200, 100, 0, alpha]),
    });
    assert_eq!(png, right);

    // A JPEG shows it over black, and loses a little.
    let jpeg = image::open(blur_file(folder.path(), "in.png", "out.jpg")).unwrap().into_rgb8();
    for x in 0..64 {
        let Rgb([red, _, blue]) = jpeg[(x, 0)];
        assert!(
            (f64::from(red) - 200.0 * cover(x)).abs() < 8.0 && blue < 8,
            "{red}, {blue} at {x}"
        );
    }
}

#[test]
fn blur_keeps_a_colour_profile_that_describes_its_output() {
    fn write(mut encoder: impl ImageEncoder, profile: &[u8]) {
        encoder.set_icc_profile(profile.to_vec()).unwrap();
        encoder.write_image(&[200, 100, 50], 1, 1, ColorType::Rgb8.into()).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let create = |name| std::fs::File::create(folder.path().join(name)).unwrap();
    let profile_after = |input, output| {
        let reader = ImageReader::open(blur_file(folder.path(), input, output)).unwrap();
        reader.into_decoder().unwrap().icc_profile().unwrap()
    };
    // A profile names its colour space at byte 16. This one fills two segments of a JPEG.
    let [rgb, cmyk] = [b"RGB ", b"CMYK"].map(|space| [&[1; 16][..], space, &[2; 70_000]].concat());
    write(PngEncoder::new(create("rgb.png")), &rgb);
    write(JpegEncoder::new(create("rgb.jpg")), &rgb);
    write(JpegEncoder::new(create("cmyk.jpg")), &cmyk);
    for input in ["rgb.png", "rgb.jpg"] {
        for output in ["out.png", "out.jpg"] {
            assert!(profile_after(input, output).as_ref() == Some(&rgb), "{input} to {output}");
        }
    }
    assert!(profile_after("cmyk.jpg", "out.png").is_none());
}

#[test]
fn blur_names_the_formats_that_it_writes() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = ["--output", "out.gif", "--device", "threads"];
    let output = example("blur", folder.path()).args(arguments).output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stderr),
        "error: cannot write out.gif: its name must end in .png or .jpg\n"
    );
    assert!(!output.status.success() && !folder.path().join("out.gif").exists());
}
