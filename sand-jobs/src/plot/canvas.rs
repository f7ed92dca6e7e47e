//! The SVG writer: rectangles, lines, dots, text and images, in pixels from the top left.
//!
//! Text, axes and grid lines use `currentColor`, so a page that inlines the SVG can give them its theme's colour.

use std::fmt::{self, Write};

use super::labels::{FONT_SIZE, shorten_label};

/// The distance between two lines of text, in pixels.
pub const LINE_HEIGHT: f64 = 16.0;

/// Series colours as RGB, legible on white and on dark grey. The first seven are Okabe and Ito's, which people who
/// are colour-blind can tell apart too.
pub const PALETTE: [[u8; 3]; 10] = [
    [0, 114, 178],
    [213, 94, 0],
    [0, 158, 115],
    [204, 121, 167],
    [230, 159, 0],
    [86, 180, 233],
    [200, 188, 40],
    [140, 98, 224],
    [160, 112, 72],
    [128, 138, 156],
];

/// A fill or stroke colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    /// The colour of text.
    Ink,
    /// Red, green and blue.
    Rgb([u8; 3]),
}

impl Color {
    /// The colour of the series or class at `index`. The [`PALETTE`] repeats.
    pub fn from_index(index: usize) -> Self {
        Self::Rgb(PALETTE[index % PALETTE.len()])
    }
}

impl fmt::Display for Color {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ink => formatter.write_str("currentColor"),
            Self::Rgb([red, green, blue]) => write!(formatter, "#{red:02x}{green:02x}{blue:02x}"),
        }
    }
}

/// A rectangle, in pixels. The methods that shrink one stop at a size of zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    /// The left edge.
    pub x: f64,
    /// The top edge.
    pub y: f64,
    /// The horizontal extent.
    pub width: f64,
    /// The vertical extent.
    pub height: f64,
}

impl Rect {
    /// The x coordinate of the right edge.
    pub fn right(self) -> f64 {
        self.x + self.width
    }

    /// The y coordinate of the bottom edge.
    pub fn bottom(self) -> f64 {
        self.y + self.height
    }

    /// The coordinates of the centre.
    pub fn center(self) -> (f64, f64) {
        (self.x + self.width / 2.0, self.y + self.height / 2.0)
    }

    /// Removes `margin` from each side.
    pub fn inset(self, margin: f64) -> Self {
        self.split_top(margin).1.split_bottom(margin).1.split_left(margin).1.split_right(margin).1
    }

    /// Returns a strip of `height` along the top, and the remainder.
    pub fn split_top(self, height: f64) -> (Self, Self) {
        let height = height.clamp(0.0, self.height);
        (Self { height, ..self }, Self { y: self.y + height, height: self.height - height, ..self })
    }

    /// Returns a strip of `height` along the bottom, and the remainder.
    pub fn split_bottom(self, height: f64) -> (Self, Self) {
        let (remainder, strip) = self.split_top(self.height - height);
        (strip, remainder)
    }

    /// Returns a strip of `width` along the left, and the remainder.
    pub fn split_left(self, width: f64) -> (Self, Self) {
        let width = width.clamp(0.0, self.width);
        (Self { width, ..self }, Self { x: self.x + width, width: self.width - width, ..self })
    }

    /// Returns a strip of `width` along the right, and the remainder.
    pub fn split_right(self, width: f64) -> (Self, Self) {
        let (remainder, strip) = self.split_left(self.width - width);
        (strip, remainder)
    }

    /// The cell at row-major `index` of an even grid over this rectangle.
    pub fn grid_cell(self, index: usize, column_count: usize, row_count: usize) -> Self {
        let width = self.width / column_count as f64;
        let height = self.height / row_count as f64;
        let x = self.x + width * (index % column_count) as f64;
        let y = self.y + height * (index / column_count) as f64;
        Self { x, y, width, height }
    }

    /// The largest centred rectangle whose width divided by its height is `aspect_ratio`.
    pub fn fit_aspect_ratio(self, aspect_ratio: f64) -> Self {
        let width = self.width.min(self.height * aspect_ratio);
        let height = width / aspect_ratio;
        Self { x: self.x + (self.width - width) / 2.0, y: self.y + (self.height - height) / 2.0, width, height }
    }
}

/// Which part of a text lies at its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// Its first character.
    Start,
    /// Its centre.
    Middle,
    /// Its last character.
    End,
}

/// How a text is drawn.
#[derive(Clone, Copy, Debug)]
pub struct TextStyle {
    /// The horizontal alignment.
    pub anchor: Anchor,
    /// In pixels.
    pub font_size: f64,
    /// From 0 to 1.
    pub opacity: f64,
    /// In pixels. A longer text is shortened, and shown whole as a tooltip.
    pub max_width: f64,
    /// Whether it reads upwards.
    pub is_vertical: bool,
}

impl TextStyle {
    /// Centred text at full opacity, for titles and values.
    pub fn ink(max_width: f64) -> Self {
        Self { anchor: Anchor::Middle, font_size: FONT_SIZE, opacity: 1.0, max_width, is_vertical: false }
    }

    /// Centred, fainter text, for labels and captions.
    pub fn muted(max_width: f64) -> Self {
        Self { opacity: 0.75, ..Self::ink(max_width) }
    }

    /// The same style with another `anchor`.
    pub fn with_anchor(self, anchor: Anchor) -> Self {
        Self { anchor, ..self }
    }
}

/// An SVG document that is being written. Later shapes cover earlier ones.
pub struct Canvas {
    svg: String,
    bounds: Rect,
}

impl Canvas {
    /// Starts a document of `width` by `height` pixels, with a white background.
    pub fn new(width: f64, height: f64) -> Self {
        let svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
             viewBox=\"0 0 {width:.0} {height:.0}\" color=\"#282c34\" fill=\"currentColor\" \
             font-family=\"Helvetica, Arial, sans-serif\">\n\
             <rect class=\"background\" width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
        );
        Self { svg, bounds: Rect { x: 0.0, y: 0.0, width, height } }
    }

    /// The rectangle that the document covers.
    pub fn bounds(&self) -> Rect {
        self.bounds
    }

    /// Ends the document, and returns its text.
    pub fn into_svg(self) -> String {
        self.svg + "</svg>\n"
    }

    fn append(&mut self, markup: fmt::Arguments) {
        self.svg.write_fmt(markup).expect("writing to a string cannot fail");
    }

    /// Fills `area`, with an `opacity` from 0 to 1.
    pub fn fill_rect(&mut self, area: Rect, color: Color, opacity: f64) {
        self.append(format_args!(
            "<rect {} fill=\"{color}\" opacity=\"{opacity:.2}\" shape-rendering=\"crispEdges\"/>\n",
            format_geometry(area)
        ));
    }

    /// Draws a line through `points`, `width` pixels wide, with an `opacity` from 0 to 1.
    pub fn draw_line(&mut self, points: &[(f64, f64)], color: Color, width: f64, opacity: f64) {
        self.svg += "<polyline points=\"";
        points.iter().for_each(|(x, y)| self.append(format_args!("{x:.1},{y:.1} ")));
        self.append(format_args!(
            "\" fill=\"none\" stroke=\"{color}\" stroke-width=\"{width:.1}\" stroke-linejoin=\"round\" \
             opacity=\"{opacity:.2}\"/>\n"
        ));
    }

    /// Draws a disc of `radius` pixels at each of `points`, with an `opacity` from 0 to 1.
    pub fn draw_dots(&mut self, points: &[(f64, f64)], color: Color, radius: f64, opacity: f64) {
        self.append(format_args!("<g fill=\"{color}\" fill-opacity=\"{opacity:.2}\">"));
        for (x, y) in points {
            self.append(format_args!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius:.1}\"/>"));
        }
        self.svg += "</g>\n";
    }

    /// Draws one line of `text`, vertically centred on `position`.
    pub fn draw_text(&mut self, text: &str, position: (f64, f64), style: TextStyle) {
        let short_text = shorten_label(text, style.max_width * FONT_SIZE / style.font_size);
        self.draw_shortened_text(&short_text, text, position, style);
    }

    /// Draws `short_text` as it is, with `full_text` as its tooltip if the two differ.
    pub fn draw_shortened_text(&mut self, short_text: &str, full_text: &str, position: (f64, f64), style: TextStyle) {
        let (x, y) = position;
        let TextStyle { font_size, opacity, .. } = style;
        let anchor = match style.anchor {
            Anchor::Start => "start",
            Anchor::Middle => "middle",
            Anchor::End => "end",
        };
        let rotation =
            if style.is_vertical { format!(" transform=\"rotate(-90 {x:.1} {y:.1})\"") } else { String::new() };
        let element = format!(
            "<text x=\"{x:.1}\" y=\"{y:.1}\" dy=\".35em\" text-anchor=\"{anchor}\" font-size=\"{font_size:.1}\" \
             opacity=\"{opacity:.2}\"{rotation}>{}</text>",
            escape_xml(short_text)
        );
        if short_text != full_text {
            self.append(format_args!("<g><title>{}</title>{element}</g>\n", escape_xml(full_text)));
        } else if !short_text.is_empty() {
            self.append(format_args!("{element}\n"));
        }
    }

    /// Stretches the image at `data_url` over `area`. With `is_smoothed` false, its pixels keep sharp edges.
    pub fn draw_image(&mut self, area: Rect, data_url: &str, is_smoothed: bool) {
        let rendering = if is_smoothed { "optimizeQuality" } else { "optimizeSpeed" };
        self.append(format_args!(
            "<image {} preserveAspectRatio=\"none\" image-rendering=\"{rendering}\" href=\"{}\"/>\n",
            format_geometry(area),
            escape_xml(data_url)
        ));
    }
}

fn format_geometry(Rect { x, y, width, height }: Rect) -> String {
    format!("x=\"{x:.2}\" y=\"{y:.2}\" width=\"{width:.2}\" height=\"{height:.2}\"")
}

/// Escapes markup, and replaces the characters that XML cannot hold with spaces.
fn escape_xml(text: &str) -> String {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    escaped.replace(|character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}'), " ")
}
