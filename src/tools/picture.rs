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
const MOST_SLICES: u32 = 6;
const DECODING_MEMORY: u64 = 256 << 20;

#[derive(Debug)]
pub struct Picture {
    pub bytes: Vec<u8>,
    format: ImageFormat,
    original: (u32, u32),
    size: (u32, u32),
    /// What a model is shown of a tall page, which would be unreadable if it were scaled to fit.
    slices: Vec<(Vec<u8>, ImageFormat)>,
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
        let slices = slices(&image)?;
        if original.0.max(original.1) > LONGEST_SIDE {
            image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
        }
        let size = (image.width(), image.height());
        let fits = size == original
            && bytes.len() <= LIGHT
            && matches!(format, ImageFormat::Png | ImageFormat::Jpeg);
        let (bytes, format) = if fits { (bytes, format) } else { encode(&image)? };
        Ok(Self { bytes, format, original, size, slices })
    }

    pub fn extension(&self) -> &'static str {
        self.format.extensions_str()[0]
    }

    /// `1280x720`, or `2000x1000, scaled from 4000x2000`.
    pub fn describe(&self) -> String {
        let [size, original] = [self.size, self.original].map(|(width, height)| format!("{width}x{height}"));
        if !self.slices.is_empty() {
            format!("{original}, in {} slices from the top down", self.slices.len())
        } else if size == original {
            size
        } else {
            format!("{size}, scaled from {original}")
        }
    }

    pub fn for_model(&self) -> Vec<Image> {
        let image = |bytes: &[u8], format: ImageFormat| Image {
            media_type: format.to_mime_type().to_owned(),
            base64: BASE64_STANDARD.encode(bytes),
        };
        match self.slices.is_empty() {
            true => vec![image(&self.bytes, self.format)],
            false => self.slices.iter().map(|(bytes, format)| image(bytes, *format)).collect(),
        }
    }
}

/// PNG keeps text sharp, so it is used while it is light.
fn slices(image: &DynamicImage) -> Result<Vec<(Vec<u8>, ImageFormat)>> {
    if image.height() <= LONGEST_SIDE || image.height() < image.width().saturating_mul(2) {
        return Ok(Vec::new());
    }
    let (width, height) = (image.width().min(LONGEST_SIDE), image.height().min(LONGEST_SIDE * MOST_SLICES));
    let image = image.thumbnail(width, height);
    let each = image.height().div_ceil(image.height().div_ceil(LONGEST_SIDE));
    (0..image.height())
        .step_by(each as usize)
        .map(|top| encode(&image.crop_imm(0, top, image.width(), each)))
        .collect()
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tall_page_is_shown_in_slices_of_its_own_width() {
        let picture = Picture::fit(encode(&DynamicImage::new_luma8(40, 4500)).unwrap().0).unwrap();
        let sizes = picture.slices.iter().map(|(bytes, _)| image::load_from_memory(bytes).unwrap());
        assert_eq!(Vec::from_iter(sizes.map(|slice| (slice.width(), slice.height()))), [(40, 1500); 3]);
        assert_eq!(
            (picture.for_model().len(), &*picture.describe()),
            (3, "40x4500, in 3 slices from the top down")
        );
    }
}
