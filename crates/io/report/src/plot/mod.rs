//! Lines, steps and bars on two axes.

mod axis;
mod data;
mod draw;
mod legend;
mod raster;
mod style;
mod ticks;

pub(crate) use axis::{Axis, Scale};
pub(crate) use raster::{Band, Raster};
pub(crate) use style::COLOURS;

use crate::html::Figure;

/// More lines than this cannot be told apart.
const MOST_LINES: usize = 12;

/// How points are joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Each value holds until the next point.
    Steps,
    /// A thin line through many samples.
    Trace,
    /// A marker at each point. On categories, a bar under each.
    Marks,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
    pub interval: Option<(f64, f64)>,
    /// Whether the true value may be higher. Its marker is hollow.
    pub is_bound: bool,
    /// How many things it stands for; see [`Plot::counts`].
    pub count: u64,
}

impl Point {
    pub fn at(x: f64, y: f64) -> Self {
        Self { x, y, ..Self::default() }
    }
}

/// A name, and a number that gives it the same look in every figure.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Name {
    pub text: String,
    pub look: usize,
}

/// What a line stands for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Label {
    /// Its run, where several are compared.
    pub run: Option<Name>,
    /// Its group, port, flow or case.
    pub item: Name,
    /// The same as columns and cells of the CSV.
    pub keys: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Series {
    pub label: Label,
    pub points: Vec<Point>,
    /// What the caption must say about it.
    pub note: Option<String>,
    /// Whether it shows what the line of the same look should be.
    pub is_target: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Plot {
    /// The stem of its exported files.
    pub name: String,
    pub title: String,
    pub caption: String,
    /// What the caption says ahead of the lines' notes, if they have any.
    pub before_notes: &'static str,
    pub x: Axis,
    pub y: Axis,
    pub shape: Shape,
    pub series: Vec<Series>,
    /// The CSV's column for [`Point::count`], if that is used.
    pub counts: Option<&'static str>,
    /// Up to here, the plot is shaded as warm-up.
    pub warmup: f64,
}

impl Plot {
    pub fn new(name: &str, title: &str, shape: Shape, x: Axis, y: Axis) -> Self {
        let (name, title, caption) = (name.into(), title.into(), String::new());
        Self {
            name,
            title,
            caption,
            before_notes: "",
            x,
            y,
            shape,
            series: Vec::new(),
            counts: None,
            warmup: 0.0,
        }
    }

    /// Adds a sentence to the caption, unless that has it.
    pub fn say(&mut self, sentence: &str) {
        if !self.caption.contains(sentence) {
            self.caption = format!("{} {sentence}", self.caption).trim().into();
        }
    }

    pub fn add(&mut self, label: &Label, mut points: Vec<Point>, note: Option<String>) {
        points.retain(|point| point.x.is_finite() && point.y.is_finite());
        self.series.push(Series { label: label.clone(), points, note, is_target: false });
    }

    pub fn add_target(&mut self, label: &Label, points: Vec<Point>) {
        self.add(label, points, None);
        self.series.last_mut().into_iter().for_each(|series| series.is_target = true);
    }

    pub fn points(&self) -> impl Iterator<Item = &Point> + Clone {
        self.series.iter().flat_map(|series| &series.points)
    }

    /// `None` without lines.
    pub fn figure(mut self) -> Option<Figure> {
        let lines = self.series.len();
        if lines > MOST_LINES {
            self.series.truncate(MOST_LINES);
            self.say(&format!("The first {MOST_LINES} of {lines} lines are shown."));
        }
        if matches!(self.x.scale, Scale::Between(start, _) if start < self.warmup) {
            self.say("The warm-up is shaded.");
        }
        let legend = legend::Legend::of(&self.series)?;
        let notes = self.series.iter().zip(&legend.entries);
        let notes =
            notes.filter_map(|(series, entry)| Some(format!("{}: {}.", entry.text, series.note.as_ref()?)));
        for note in notes.collect::<Vec<_>>() {
            self.say(self.before_notes);
            self.say(&note);
        }
        let title = match &legend.shared {
            Some(item) => format!("{}: {item}", self.title),
            None => self.title.clone(),
        };
        let (svg, csv) = (draw::svg(&self, &title, &legend), data::csv(&self));
        Some(Figure { name: self.name, title, caption: self.caption, svg, csv, is_wide: false })
    }
}
