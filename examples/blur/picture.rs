//! Reads and writes pictures as planes of floats: red, green, blue, and alpha if there is one.

use crate::Outcome;
use image::codecs::{jpeg::JpegEncoder, png::PngEncoder};
use image::{
    ColorType, DynamicImage, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, ImageResult,
    Rgb, RgbImage, Rgba, Rgba32FImage,
};
use std::io::Cursor;
use std::path::Path;

pub struct Picture {
    /// Upright, whatever the file's orientation was. Colours are multiplied by alpha, so that a
    /// filter does not spread those that cannot be seen.
    pixels: Rgba32FImage,
    color: ColorType,
    icc_profile: Option<Vec<u8>>,
}

impl Picture {
    fn new(image: DynamicImage, icc_profile: Option<Vec<u8>>) -> Self {
        let (color, mut pixels) = (image.color(), image.into_rgba32f());
        for Rgba([colours @ .., alpha]) in pixels.pixels_mut() {
            *colours = colours.map(|colour| colour * *alpha);
        }
        Self { pixels, color, icc_profile }
    }

    /// Coloured rings, whose sharp edges show the blur.
    pub fn rings(width: u32, height: u32) -> Self {
        let pixel = |x: u32, y: u32| {
            let distance =
                f64::from(x.abs_diff(width / 2)).hypot(f64::from(y.abs_diff(height / 2)));
            Rgb([20.0, 33.0, 54.0].map(|ring| if distance / ring % 2.0 < 1.0 { 255 } else { 0 }))
        };
        Self::new(RgbImage::from_fn(width, height, pixel).into(), None)
    }

    pub fn open(path: &Path) -> Result<Self, String> {
        let read = || -> ImageResult<Self> {
            let bytes = std::fs::read(path)?;
            let reader = ImageReader::new(Cursor::new(&bytes)).with_guessed_format()?;
            // The JPEG decoder would fill the missing part with grey.
            if reader.format() == Some(ImageFormat::Jpeg) && is_cut_short(&bytes) {
                return Err(std::io::Error::other("the JPEG is cut short").into());
            }
            let mut decoder = reader.into_decoder()?;
            image::Limits::default().reserve(decoder.total_bytes())?;
            let orientation = decoder.orientation()?;
            // CMYK is decoded to RGB, which its profile does not describe.
            let icc_profile = decoder.icc_profile()?.filter(|it| it.get(16..20) != Some(b"CMYK"));
            let mut image = DynamicImage::from_decoder(decoder)?;
            image.apply_orientation(orientation);
            Ok(Self::new(image, icc_profile))
        };
        read().map_err(|error| format!("cannot read {} as a JPEG or PNG: {error}", path.display()))
    }

    pub fn size(&self) -> [usize; 2] {
        [self.pixels.width() as usize, self.pixels.height() as usize]
    }

    pub fn channels(&self) -> &'static [&'static str] {
        &["red", "green", "blue", "alpha"][..if self.color.has_alpha() { 4 } else { 3 }]
    }

    pub fn plane(&self, channel: usize) -> Vec<f32> {
        self.pixels.pixels().map(|pixel| pixel[channel]).collect()
    }

    pub fn set_plane(&mut self, channel: usize, plane: &[f32]) {
        self.pixels.pixels_mut().zip(plane).for_each(|(pixel, value)| pixel[channel] = *value);
    }

    pub fn save(mut self, path: &Path) -> Result<(), String> {
        let write = || -> Outcome<()> {
            let (mut bytes, profile) = (Vec::new(), self.icc_profile.take());
            match ImageFormat::from_path(path) {
                Ok(ImageFormat::Png) => {
                    encode(&self.for_png(), profile, PngEncoder::new(&mut bytes))?
                }
                Ok(ImageFormat::Jpeg) => {
                    encode(&self.for_jpeg(), profile, JpegEncoder::new(&mut bytes))?
                }
                _ => return Err("its name must end in .png or .jpg".into()),
            }
            Ok(std::fs::write(path, bytes)?)
        };
        write().map_err(|error| format!("cannot write {}: {error}", path.display()))
    }

    /// A JPEG has no alpha. Colours that are still multiplied by it show the picture over black.
    fn for_jpeg(self) -> DynamicImage {
        let image = DynamicImage::from(self.pixels);
        if self.color.has_color() { image.into_rgb8().into() } else { image.into_luma8().into() }
    }

    /// In the colour type that it was read in.
    fn for_png(mut self) -> DynamicImage {
        for Rgba([colours @ .., alpha]) in self.pixels.pixels_mut() {
            if *alpha > 0.0 {
                *colours = colours.map(|colour| colour / *alpha);
            }
        }
        let image = DynamicImage::from(self.pixels);
        match self.color {
            ColorType::L8 => image.into_luma8().into(),
            ColorType::La8 => image.into_luma_alpha8().into(),
            ColorType::L16 => image.into_luma16().into(),
            ColorType::La16 => image.into_luma_alpha16().into(),
            ColorType::Rgb8 => image.into_rgb8().into(),
            ColorType::Rgba8 => image.into_rgba8().into(),
            ColorType::Rgb16 => image.into_rgb16().into(),
            _ => image.into_rgba16().into(),
        }
    }
}

fn encode(
    image: &DynamicImage,
    icc_profile: Option<Vec<u8>>,
    mut encoder: impl ImageEncoder,
) -> Outcome<()> {
    if let Some(profile) = icc_profile {
        encoder.set_icc_profile(profile)?;
    }
    Ok(image.write_with_encoder(encoder)?)
}

/// Skips the segments ahead of the first scan, which may hold a thumbnail, and looks for the end.
fn is_cut_short(jpeg: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xDA;
    let mut rest = &jpeg[2..];
    while let [0xFF, marker, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        let len = if marker == 0xFF { 1 } else { 2 + usize::from(u16::from_be_bytes([high, low])) };
        rest = rest.get(len..).unwrap_or_default();
    }
    !rest.windows(2).any(|pair| pair == [0xFF, 0xD9])
}
