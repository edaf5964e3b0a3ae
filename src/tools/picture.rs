//! Brings an image within every API's limits when it is captured, since a conversation cannot be changed later.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use color_eyre::eyre::{Result, WrapErr, ensure};
use image::{DynamicImage, ImageFormat, ImageReader, Limits, codecs::jpeg::JpegEncoder};

use crate::model::Image;

pub(super) const FILE_LIMIT: usize = 32 << 20;
/// Anthropic's limit once a request holds more than 20 images.
const LONGEST_SIDE: u32 = 2000;
/// Every later request carries the image again, so a heavier one is recompressed.
const LIGHT: usize = 400 << 10;
const DECODING_MEMORY: u64 = 256 << 20;

#[derive(Debug)]
pub struct Picture {
    pub bytes: Vec<u8>,
    format: ImageFormat,
    original: (u32, u32),
    size: (u32, u32),
}

pub(super) fn is_one(start: &[u8]) -> bool {
    image::guess_format(start).is_ok_and(|format| format.reading_enabled())
}

impl Picture {
    /// Always decodes it: one damaged image would make the API refuse the conversation permanently.
    pub fn fit(bytes: Vec<u8>) -> Result<Self> {
        ensure!(bytes.len() <= FILE_LIMIT, "the image is larger than {} MiB", FILE_LIMIT >> 20);
        let format = image::guess_format(&bytes)?;
        let mut reader = ImageReader::with_format(Cursor::new(&bytes), format);
        let mut limits = Limits::default();
        limits.max_alloc = Some(DECODING_MEMORY);
        reader.limits(limits);
        let mut image = reader.decode().wrap_err("the image is damaged or too large")?;
        let original = (image.width(), image.height());
        if original.0.max(original.1) > LONGEST_SIDE {
            image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
        }
        let size = (image.width(), image.height());
        let fits = size == original
            && bytes.len() <= LIGHT
            && matches!(format, ImageFormat::Png | ImageFormat::Jpeg);
        let (bytes, format) = if fits { (bytes, format) } else { encode(&image)? };
        Ok(Self { bytes, format, original, size })
    }

    pub fn extension(&self) -> &'static str {
        self.format.extensions_str()[0]
    }

    /// `1280x720`, or `2000x1000, scaled from 4000x2000`.
    pub fn describe(&self) -> String {
        let [size, original] = [self.size, self.original].map(|(width, height)| format!("{width}x{height}"));
        if size == original { size } else { format!("{size}, scaled from {original}") }
    }

    pub fn for_model(&self) -> Image {
        Image {
            media_type: self.format.to_mime_type().to_owned(),
            base64: BASE64_STANDARD.encode(&self.bytes),
        }
    }
}

/// PNG keeps text sharp, so it is used while it is light.
fn encode(image: &DynamicImage) -> Result<(Vec<u8>, ImageFormat)> {
    let mut bytes = Vec::new();
    image.write_to(Cursor::new(&mut bytes), ImageFormat::Png)?;
    if bytes.len() <= LIGHT {
        return Ok((bytes, ImageFormat::Png));
    }
    bytes.clear();
    image.to_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 80))?;
    Ok((bytes, ImageFormat::Jpeg))
}
