//! Grids with too many cells for one SVG element each, embedded as PNG images with a palette.

use base64::Engine;
use sand_jobs::plot::{Canvas, PALETTE, Rect};

use crate::error::Result;

/// The minimum number of values that is drawn as a square image.
const MIN_IMAGE_PIXEL_COUNT: usize = 49;

/// How the byte of a cell becomes its colour.
#[derive(Clone, Copy)]
pub enum ColorScale {
    /// The byte is an `i8`: blue if negative, orange if positive, and stronger with its magnitude. -128 is blank.
    Signed,
    /// From blue at 0 to orange at 255.
    Gradient,
    /// The byte is a class index.
    Classes,
}

impl ColorScale {
    /// The byte of a cell that shows nothing on the [`Signed`](Self::Signed) scale.
    pub const BLANK: u8 = i8::MIN.cast_unsigned();

    pub fn to_rgb(self, cell: u8) -> [u8; 3] {
        let [blue, orange, ..] = PALETTE;
        let share = f64::from(cell) / 255.0;
        match self {
            Self::Signed if cell.cast_signed() < 0 => blue,
            Self::Signed => orange,
            Self::Gradient => [0, 1, 2]
                .map(|channel| (f64::from(blue[channel]) * (1.0 - share) + f64::from(orange[channel]) * share) as u8),
            Self::Classes => PALETTE[usize::from(cell) % PALETTE.len()],
        }
    }

    /// From 0 for transparent to 255 for opaque.
    fn to_alpha(self, cell: u8) -> u8 {
        match self {
            Self::Signed if cell == Self::BLANK => 0,
            Self::Signed => (2 * cell.cast_signed().unsigned_abs()).saturating_add(18),
            Self::Gradient => 150,
            Self::Classes => 80,
        }
    }
}

/// Stretches the row-major `cells`, with `column_count` in a row, over `area`. Fails if there are none.
pub fn draw_raster(
    canvas: &mut Canvas,
    area: Rect,
    cells: &[u8],
    column_count: usize,
    scale: ColorScale,
) -> Result<()> {
    let row_count = cells.len() / column_count;
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, column_count as u32, row_count as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(Vec::from_iter((0..=u8::MAX).flat_map(|cell| scale.to_rgb(cell))));
    encoder.set_trns(Vec::from_iter((0..=u8::MAX).map(|cell| scale.to_alpha(cell))));
    encoder.set_compression(png::Compression::Fastest);
    encoder.write_header()?.write_image_data(cells)?;
    let data_url = format!("data:image/png;base64,{}", base64::engine::general_purpose::STANDARD.encode(png));
    // Without smoothing, cells that are smaller than a pixel would be dropped.
    canvas.draw_image(area, &data_url, area.width < column_count as f64 || area.height < row_count as f64);
    Ok(())
}

/// Returns the side of the square image that `value_count` values are taken for, if they are.
pub fn get_image_side(value_count: usize) -> Option<usize> {
    Some(value_count.isqrt()).filter(|side| value_count >= MIN_IMAGE_PIXEL_COUNT && side * side == value_count)
}
