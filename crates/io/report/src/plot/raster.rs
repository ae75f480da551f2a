//! Rows of shaded cells along an axis.

use maud::{Markup, html};

use super::Axis;
use super::draw::HEIGHT;
use crate::ramp::{Ramp, SHADES};
use crate::svg::{self, Anchor, At, COLUMN, FONT, INK, Path};

const TOP: f64 = 46.0;
const RIGHT: f64 = COLUMN - 14.0;
const GAP: f64 = 5.0;
const LABEL_ROOM: f64 = 84.0;

/// Rows that belong together.
pub(crate) struct Band {
    pub name: String,
    /// Each has its name, and a value for each cell. They are drawn upward.
    pub rows: Vec<(String, Vec<f64>)>,
}

pub(crate) struct Raster<'a> {
    /// What the shades stand for.
    pub measure: &'a str,
    pub ramp: &'a Ramp,
    /// It has fixed ends, between which the cells are spread evenly.
    pub x: &'a Axis,
    pub bands: &'a [Band],
}

impl Raster<'_> {
    /// Rows have their names where there is room, and otherwise bands do.
    pub fn svg(&self, title: &str) -> Markup {
        let (rows, bands) = (self.bands.iter().flat_map(|band| &band.rows), self.bands.len() as f64);
        let gap = GAP.min(HEIGHT / 4.0 / bands);
        let pitch = (HEIGHT - gap * (bands - 1.0)) / rows.count() as f64;
        let (left, mut bottom) = (LABEL_ROOM + 8.0, TOP + HEIGHT);
        let (mut paths, mut labels) = (vec![Path::default(); SHADES.len()], Vec::new());
        for band in self.bands {
            let top = bottom - pitch * band.rows.len() as f64;
            labels.extend((pitch < FONT - 1.0).then_some((&band.name, (top + bottom) / 2.0)));
            for (index, (name, cells)) in band.rows.iter().enumerate() {
                let y = bottom - pitch * (index as f64 + 0.5);
                labels.extend((pitch >= FONT - 1.0).then_some((name, y)));
                let edge = |cell: usize| (left + (RIGHT - left) * cell as f64 / cells.len() as f64, y);
                let mut cell = 0;
                for alike in cells.chunk_by(|a, b| self.ramp.shade(*a) == self.ramp.shade(*b)) {
                    paths[self.ramp.shade(alike[0])].line(edge(cell), edge(cell + alike.len()));
                    cell += alike.len();
                }
            }
            bottom = top - gap;
        }
        let thickness = if pitch >= FONT - 1.0 { pitch - 1.0 } else { pitch + 0.1 };
        let body = html! {
            (self.ramp.key(self.measure, (116.0, 6.0), 25.5))
            @for (shade, path) in paths.iter().enumerate().filter(|(_, path)| !path.is_empty()) {
                path d=(path) fill="none" stroke=(SHADES[shade]) stroke-width=(At(thickness)) {}
            }
            @for (name, y) in labels {
                (svg::text((left - 6.0, y + 0.34 * FONT), Anchor::End, &svg::fitted(name, LABEL_ROOM)))
            }
            (self.axis(left))
        };
        svg::document((COLUMN, TOP + HEIGHT + 2.0 * FONT + 18.0), title, &body)
    }

    fn axis(&self, left: f64) -> Markup {
        let (ruler, y) = (self.x.fit((0.0, 0.0), (0.0, 0.0), RIGHT - left), TOP + HEIGHT);
        let across = |value: f64| left + ruler.share(value) * (RIGHT - left);
        let mut path = Path::default();
        path.line((left, y), (RIGHT, y));
        for (value, _) in &ruler.ticks {
            path.line((across(*value), y), (across(*value), y + 4.5));
        }
        html! {
            path d=(path) fill="none" stroke=(INK) stroke-width="0.8" {}
            @for (value, text) in ruler.ticks.iter().step_by(if ruler.fits(RIGHT - left) { 1 } else { 2 }) {
                (svg::text((across(*value), y + FONT + 5.0), Anchor::Middle, text))
            }
            (svg::text(((left + RIGHT) / 2.0, y + 2.0 * FONT + 11.0), Anchor::Middle, &ruler.title))
        }
    }
}
