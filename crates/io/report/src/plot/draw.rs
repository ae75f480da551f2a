//! A plot as SVG.

use maud::{Markup, html};

use super::axis::Ruler;
use super::legend::Legend;
use super::style::Style;
use super::{Plot, Point, Scale, Series, Shape};
use crate::svg::{self, Anchor, COLUMN, FONT, INK, Path};

pub(super) const HEIGHT: f64 = 196.0;
/// A line with more points than this gets a marker at only some of them.
const MOST_MARKERS: usize = 40;

/// The rectangle that the data lie in.
struct Frame {
    x: Ruler,
    y: Ruler,
    left: f64,
    right: f64,
    top: f64,
}

pub(super) fn svg(plot: &Plot, title: &str, legend: &Legend) -> Markup {
    let mut frame = Frame::around(plot);
    let is_bars = matches!(plot.x.scale, Scale::Categories(_));
    let has_markers = plot.shape == Shape::Marks || plot.series.len() > 1;
    // Dashes blur a ragged trace.
    let styled =
        |style: Style| if plot.shape == Shape::Trace && !legend.needs_dashes { style.solid() } else { style };
    let middle = (frame.left + frame.right) / 2.0;
    let (key, key_height) = legend.draw(middle, |style, line, centre| {
        html! {
            @if !is_bars { (styled(style).line(line, 1.7)) }
            @if has_markers { (style.markers([centre], false)) }
        }
    });
    frame.top = key_height + 10.0;
    let (x_labels, height) = frame.x_labels();
    // Lines are set a little apart, so that one's intervals do not hide another's.
    let has_intervals = plot.points().any(|point| point.interval.is_some());
    let spread = if has_intervals { (3.0 * plot.series.len() as f64).min(14.0) } else { 0.0 };
    let body = html! {
        (frame.backdrop(plot.warmup, is_bars))
        @for (index, (series, entry)) in plot.series.iter().zip(&legend.entries).enumerate() {
            @let (style, turn) = (styled(entry.style), (index as f64 + 0.5) / plot.series.len() as f64);
            @if is_bars {
                (frame.bars(series, style, turn, plot.series.len()))
            } @else {
                @let shift = (turn - 0.5) * spread;
                (frame.line(series, style, plot.shape, shift))
                @if plot.shape == Shape::Marks {
                    (frame.marks(series, style, shift))
                } @else if has_markers || (series.points.len() == 1 && plot.shape == Shape::Trace) {
                    (style.markers(frame.few(series, turn), false))
                }
            }
        }
        @if plot.points().next().is_none() {
            (svg::text((middle, frame.top + HEIGHT / 2.0), Anchor::Middle, "None finished"))
        }
        (x_labels) (frame.y_labels()) (key)
    };
    svg::document((COLUMN, height), title, &body)
}

fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let finite = values.filter(|value| value.is_finite());
    finite.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)))
}

impl Frame {
    fn around(plot: &Plot) -> Self {
        let ends = plot.points().filter_map(|point| point.interval).flat_map(<[f64; 2]>::from);
        let ys =
            plot.points().map(|point| point.y).filter(|&y| y > 0.0 || !matches!(plot.y.scale, Scale::Tail));
        let y = plot.y.fit(range(ys), range(ends), f64::INFINITY);
        let left = 30.0 + y.ticks.iter().map(|(_, text)| svg::width(text)).fold(18.0, f64::max);
        let xs = range(plot.points().map(|point| point.x));
        let x = plot.x.fit(xs, xs, COLUMN - left - 24.0);
        let overhang =
            |(value, text): &(f64, String)| svg::width(text) / 2.0 - (1.0 - x.share(*value)) * 300.0;
        let right = COLUMN - 3.0 - x.ticks.last().map_or(0.0, overhang).clamp(9.0, 30.0);
        Self { x, y, left, right, top: 0.0 }
    }

    fn bottom(&self) -> f64 {
        self.top + HEIGHT
    }

    fn across(&self, x: f64) -> f64 {
        self.left + self.x.share(x) * (self.right - self.left)
    }

    fn down(&self, y: f64) -> f64 {
        self.bottom() - self.y.share(y) * HEIGHT
    }

    fn place(&self, point: &Point) -> (f64, f64) {
        (self.across(point.x), self.down(point.y))
    }

    /// The warm-up's shade, the grid, the axes and their ticks.
    fn backdrop(&self, warmup: f64, is_bars: bool) -> Markup {
        let (left, bottom) = (self.left, self.bottom());
        let (mut shade, mut grid, mut axes) = (Path::default(), Path::default(), Path::default());
        shade.rectangle((left, self.top), (self.across(warmup), bottom));
        axes.line((left, self.top), (left, bottom)).to((self.right, bottom));
        for x in self.x.ticks.iter().filter(|_| !is_bars).map(|(value, _)| self.across(*value)) {
            grid.line((x, self.top), (x, bottom));
            axes.line((x, bottom), (x, bottom + 4.5));
        }
        for y in self.y.ticks.iter().map(|(value, _)| self.down(*value)) {
            grid.line((left, y), (self.right, y));
            axes.line((left - 4.5, y), (left, y));
        }
        for x in self.x.minor.iter().map(|value| self.across(*value)) {
            axes.line((x, bottom), (x, bottom + 2.2));
        }
        for y in self.y.minor.iter().map(|value| self.down(*value)) {
            axes.line((left - 2.2, y), (left, y));
        }
        html! {
            @if warmup > 0.0 { path d=(shade) fill="#f0f0f0" {} }
            path d=(grid) fill="none" stroke="#e2e2e2" stroke-width="0.7" {}
            path d=(axes) fill="none" stroke=(INK) stroke-width="0.8" {}
        }
    }

    /// Slanted and thinned if they do not fit. Also gives the figure's height.
    fn x_labels(&self) -> (Markup, f64) {
        let (ticks, length, y) = (&self.x.ticks, self.right - self.left, self.bottom() + FONT + 5.0);
        let is_level = self.x.fits(length);
        let widest = ticks.iter().map(|(_, text)| svg::width(text)).fold(0.0, f64::max);
        let title_y = y + FONT + 6.0 + if is_level { 0.0 } else { 0.7 * widest - 4.0 };
        let title = svg::fitted(&self.x.title, length);
        let stride = if is_level { 1 } else { ticks.len().div_ceil(18) };
        let markup = html! {
            @for (x, text) in ticks.iter().step_by(stride).map(|(value, text)| (self.across(*value), text)) {
                @if is_level {
                    (svg::text((x, y), Anchor::Middle, text))
                } @else {
                    (svg::turned((x + 4.0, y - 5.0), -45, Anchor::End, &svg::fitted(text, 1.4 * x)))
                }
            }
            (svg::text((self.left + length / 2.0, title_y), Anchor::Middle, &title))
        };
        (markup, title_y + 7.0)
    }

    fn y_labels(&self) -> Markup {
        html! {
            @for (value, text) in &self.y.ticks {
                (svg::text((self.left - 7.0, self.down(*value) + 0.34 * FONT), Anchor::End, text))
            }
            (svg::turned((FONT + 1.0, self.top + HEIGHT / 2.0), -90, Anchor::Middle, &self.y.title))
        }
    }

    fn line(&self, series: &Series, style: Style, shape: Shape, shift: f64) -> Markup {
        let (mut path, mut last) = (Path::default(), None::<(f64, f64)>);
        for (x, y) in series.points.iter().map(|point| (self.across(point.x) + shift, self.down(point.y))) {
            match last.replace((x, y)) {
                None => path.start((x, y)),
                // Steps too small to see would only roughen the line.
                Some((x0, y0)) if shape == Shape::Steps && (x - x0).min((y - y0).abs()) > 1.2 => {
                    path.to((x, y0)).to((x, y))
                }
                Some(_) => path.to((x, y)),
            };
        }
        style.line(&path, if shape == Shape::Trace { 1.1 } else { 1.7 })
    }

    /// A few of a line's points, spread along it, and out of step with those of other lines.
    fn few(&self, series: &Series, turn: f64) -> Vec<(f64, f64)> {
        let places: Vec<_> = series.points.iter().map(|point| self.place(point)).collect();
        let Some(&first) = places.first() else { return places };
        let progress = |&(x, y): &(f64, f64), rise: f64| x - first.0 + rise * (y - first.1).abs();
        let is_monotonic = places.is_sorted_by(|a, b| a.1 >= b.1) || places.is_sorted_by(|a, b| a.1 <= b.1);
        let rise = f64::from(u8::from(is_monotonic));
        let whole = progress(&places[places.len() - 1], rise);
        let at = |nth: u8| {
            places.iter().find(|place| progress(place, rise) >= whole * (f64::from(nth) + turn) / 4.0)
        };
        (0..4).filter_map(at).copied().collect()
    }

    /// Each point's interval and marker, `shift` to the right. On a crowded line, some points that are not
    /// bounds go without a marker.
    fn marks(&self, series: &Series, style: Style, shift: f64) -> Markup {
        let mut whiskers = Path::default();
        for (point, (low, high)) in series.points.iter().filter_map(|point| Some((point, point.interval?))) {
            let (x, low, high) = (self.across(point.x) + shift, self.down(low), self.down(high));
            whiskers.line((x, low), (x, high));
            // An end that lies off the axis has no cap.
            for y in [high].into_iter().chain((low < self.bottom()).then_some(low)) {
                whiskers.line((x - 2.5, y), (x + 2.5, y));
            }
        }
        let centres = |is_bound: bool| {
            let points = series.points.iter().filter(move |point| point.is_bound == is_bound);
            let stride = if is_bound { 1 } else { series.points.len().div_ceil(MOST_MARKERS).max(1) };
            points.step_by(stride).map(|point| (self.across(point.x) + shift, self.down(point.y)))
        };
        html! {
            @if !whiskers.is_empty() { (style.solid().line(&whiskers, 1.0)) }
            (style.markers(centres(false), false)) (style.markers(centres(true), true))
        }
    }

    fn bars(&self, series: &Series, style: Style, turn: f64, lines: usize) -> Markup {
        let cluster = (0.76 * (self.right - self.left) / self.x.ticks.len() as f64).min(52.0 * lines as f64);
        let (shift, half, mut path) =
            ((turn - 0.5) * cluster, 0.44 * cluster / lines as f64, Path::default());
        for (x, y) in series.points.iter().map(|point| self.place(point)) {
            path.rectangle((x + shift - half, y), (x + shift + half, self.bottom()));
        }
        html! {
            path d=(path) fill=(style.colour) fill-opacity="0.35" stroke=(style.colour) stroke-width="0.8" {}
            (self.marks(series, style, shift))
        }
    }
}
