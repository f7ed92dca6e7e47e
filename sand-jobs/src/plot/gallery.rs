//! A grid of binary images, as SVG. One path for each image keeps the file small.

use sand_data::Silhouette;

const COLUMN_COUNT: usize = 4;
/// The gap around each image, in image pixels.
const MARGIN: usize = 2;
/// The height of the names above the first row, in image pixels.
const HEADING_HEIGHT: usize = 5;
/// Screen pixels for each image pixel.
const ZOOM: usize = 4;

/// Draws `images` four to a row, under the shape names of the first row.
pub(crate) fn gallery(images: &[Silhouette]) -> String {
    let image_width = Silhouette::WIDTH;
    let image_height = Silhouette::HEIGHT;
    let locate_column = |column: usize| MARGIN + column * (image_width + MARGIN);
    let locate_row = |row: usize| HEADING_HEIGHT + MARGIN + row * (image_height + MARGIN);
    let width = locate_column(COLUMN_COUNT);
    let height = locate_row(images.len().div_ceil(COLUMN_COUNT));
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{}\" height=\"{}\" viewBox=\"0 0 {width} {height}\" \
         shape-rendering=\"crispEdges\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"4\" text-anchor=\"middle\">\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>\n",
        ZOOM * width,
        ZOOM * height,
    );
    for (index, Silhouette { name, pixels }) in images.iter().enumerate() {
        let left = locate_column(index % COLUMN_COUNT);
        let top = locate_row(index / COLUMN_COUNT);
        if index < COLUMN_COUNT {
            svg += &format!("<text x=\"{}\" y=\"{HEADING_HEIGHT}\">{name}</text>\n", left + image_width / 2);
        }
        svg += &format!("<path fill=\"#e8edf4\" d=\"M{left} {top}h{image_width}v{image_height}H{left}\"/>\n");
        svg += "<path stroke=\"#084594\" d=\"";
        for (y, row) in (top..).zip(pixels.chunks(image_width)) {
            svg += &format!("M{left} {y}.5");
            for run in row.chunk_by(bool::eq) {
                svg += &if run[0] { format!("h{}", run.len()) } else { format!("m{} 0", run.len()) };
            }
        }
        svg += "\"/>\n";
    }
    svg + "</svg>\n"
}
