//! Reads and writes pictures as three planes of floats.

use image::{
    ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Rgb, RgbImage,
    Rgba32FImage,
};
use std::io::Cursor;
use std::path::Path;

pub struct Picture {
    /// Upright, whatever the file's orientation was.
    pixels: Rgba32FImage,
    color: ColorType,
}

impl Picture {
    fn new(image: DynamicImage) -> Self {
        Self { color: image.color(), pixels: image.into_rgba32f() }
    }

    /// Coloured rings, whose sharp edges show the blur.
    pub fn rings(width: u32, height: u32) -> Self {
        let pixel = |x: u32, y: u32| {
            let distance =
                f64::from(x.abs_diff(width / 2)).hypot(f64::from(y.abs_diff(height / 2)));
            Rgb([20.0, 33.0, 54.0].map(|ring| if distance / ring % 2.0 < 1.0 { 255 } else { 0 }))
        };
        Self::new(RgbImage::from_fn(width, height, pixel).into())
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
            let mut image = DynamicImage::from_decoder(decoder)?;
            image.apply_orientation(orientation);
            Ok(Self::new(image))
        };
        read().map_err(|error| format!("cannot read {} as a JPEG or PNG: {error}", path.display()))
    }

    pub fn size(&self) -> [usize; 2] {
        [self.pixels.width() as usize, self.pixels.height() as usize]
    }

    pub fn plane(&self, channel: usize) -> Vec<f32> {
        self.pixels.pixels().map(|pixel| pixel[channel]).collect()
    }

    pub fn set_plane(&mut self, channel: usize, plane: &[f32]) {
        self.pixels.pixels_mut().zip(plane).for_each(|(pixel, value)| pixel[channel] = *value);
    }

    /// Keeps the colour type, as far as the format has it.
    pub fn save(self, path: &Path) -> Result<(), String> {
        let image = DynamicImage::from(self.pixels);
        let is_jpeg = ImageFormat::from_path(path).is_ok_and(|format| format == ImageFormat::Jpeg);
        let image: DynamicImage = match self.color {
            color if is_jpeg && !color.has_color() => image.into_luma8().into(),
            _ if is_jpeg => image.into_rgb8().into(),
            ColorType::L8 => image.into_luma8().into(),
            ColorType::La8 => image.into_luma_alpha8().into(),
            ColorType::L16 => image.into_luma16().into(),
            ColorType::La16 => image.into_luma_alpha16().into(),
            ColorType::Rgb8 => image.into_rgb8().into(),
            ColorType::Rgba8 => image.into_rgba8().into(),
            ColorType::Rgb16 => image.into_rgb16().into(),
            _ => image.into_rgba16().into(),
        };
        image.save(path).map_err(|error| format!("cannot write {}: {error}", path.display()))
    }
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
