//! What each line is called, how it looks, and the key above the plot.

use maud::{Markup, html};

use super::style::Style;
use super::{Label, Series};
use crate::svg::{self, Anchor, COLUMN, FONT, Path};

const SAMPLE: f64 = 26.0;
const GAP: f64 = 14.0;
const ROW: f64 = 17.0;
const MARGIN: f64 = 8.0;

pub(super) struct Entry {
    pub text: String,
    pub style: Style,
}

pub(super) struct Legend {
    pub entries: Vec<Entry>,
    /// The item that every run's line is of, which then goes in the title.
    pub shared: Option<String>,
    /// Whether dashes tell apart lines of one colour.
    pub needs_dashes: bool,
}

impl Legend {
    /// Runs differ by colour, and the items within a run by dash. `None` without lines.
    pub fn of(series: &[Series]) -> Option<Self> {
        let (first, labels) = (&series.first()?.label, series.iter().map(|series| &series.label));
        let is_shared = first.run.is_some() && labels.clone().all(|label| label.item.text == first.item.text);
        let needs_dashes =
            first.run.is_some() && series.windows(2).any(|pair| pair[0].label.run == pair[1].label.run);
        let has_targets = series.iter().any(|series| series.is_target);
        let entry = |Series { label: Label { run, item, .. }, is_target, .. }: &Series| match run {
            None if has_targets => {
                Entry { text: item.text.clone(), style: Style::new(item.look, (*is_target).into()) }
            }
            None => Entry { text: item.text.clone(), style: Style::new(item.look, item.look) },
            Some(run) => Entry {
                text: if is_shared { run.text.clone() } else { format!("{}, {}", run.text, item.text) },
                style: Style::new(run.look, if needs_dashes { item.look } else { run.look }),
            },
        };
        let shared = is_shared.then(|| first.item.text.clone());
        Some(Self {
            entries: series.iter().map(entry).collect(),
            shared,
            needs_dashes: needs_dashes || has_targets,
        })
    }

    /// In as few rows as fit, centred on `middle` if there is room. Also gives its height.
    pub fn draw(&self, middle: f64, sample: impl Fn(Style, &Path, (f64, f64)) -> Markup) -> (Markup, f64) {
        if self.entries.iter().all(|entry| entry.text.is_empty()) {
            return (html! {}, 4.0);
        }
        let room = COLUMN - 2.0 * MARGIN;
        let texts: Vec<_> =
            self.entries.iter().map(|entry| svg::fitted(&entry.text, room - SAMPLE - 4.0)).collect();
        let widths = |columns: usize| -> Vec<f64> {
            let widest = |column| texts.iter().skip(column).step_by(columns).map(|text| svg::width(text));
            (0..columns).map(|column| SAMPLE + 4.0 + widest(column).fold(0.0, f64::max) + GAP).collect()
        };
        let total = |widths: &[f64]| widths.iter().sum::<f64>() - GAP;
        let layouts = (1..=texts.len()).map(|rows| widths(texts.len().div_ceil(rows)));
        let widths = layouts.into_iter().find(|widths| total(widths) <= room).unwrap_or_else(|| widths(1));
        let left = (middle - total(&widths) / 2.0).min(COLUMN - MARGIN - total(&widths)).max(MARGIN);
        let markup = html! {
            @for (index, (entry, text)) in self.entries.iter().zip(&texts).enumerate() {
                @let x = left + widths[..index % widths.len()].iter().sum::<f64>();
                @let y = 12.0 + ROW * (index / widths.len()) as f64;
                (sample(entry.style, Path::default().line((x, y), (x + SAMPLE, y)), (x + SAMPLE / 2.0, y)))
                (svg::text((x + SAMPLE + 4.0, y + 0.34 * FONT), Anchor::Start, text))
            }
        };
        (markup, 2.0 + ROW * texts.len().div_ceil(widths.len()) as f64)
    }
}
