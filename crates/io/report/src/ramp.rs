//! Shades that stand for values.

use maud::{Markup, html};
use tidegate_results::{Unit, grouped};

use crate::svg::{self, Anchor, At};

/// Grey for nothing, then steps of the inferno map that darken evenly, so that greyscale keeps their order.
pub(crate) const SHADES: [&str; 11] = [
    "#dcdfe3", "#f7dd8a", "#f9c65c", "#fba83a", "#f58426", "#e5632f", "#cb4440", "#a62f5b", "#7d1e6d",
    "#52106c", "#240b4a",
];
const STEPS: usize = SHADES.len() - 1;

/// How values map to shades.
pub(crate) struct Ramp {
    unit: Unit,
    top: f64,
    is_log: bool,
}

impl Ramp {
    pub fn up_to(most: f64, unit: Unit) -> Self {
        let power = 10f64.powf(most.max(1.0).log10().floor());
        match unit {
            Unit::Fraction => Self {
                unit,
                top: [0.05, 0.1, 0.25].into_iter().find(|&top| most <= top).unwrap_or(1.0),
                is_log: false,
            },
            Unit::Number if most > 100.0 => {
                Self { unit, top: if most > 1e5 { 1e10 } else { 1e5 }, is_log: true }
            }
            _ => Self { unit, top: ((2.0 * most / power).ceil() * power / 2.0).max(10.0), is_log: false },
        }
    }

    pub fn shade(&self, value: f64) -> usize {
        let share = if self.is_log { value.ln() / self.top.ln() } else { value / self.top };
        if value > 0.0 { ((share * STEPS as f64).ceil() as usize).clamp(1, STEPS) } else { 0 }
    }

    /// The upper end of a shade.
    fn end(&self, shade: usize) -> f64 {
        let share = shade as f64 / STEPS as f64;
        if self.is_log { self.top.powf(share) } else { self.top * share }
    }

    /// A row of swatches, each `step` wide, with the title and the one for zero before `left`.
    pub fn key(&self, title: &str, (left, y): (f64, f64), step: f64) -> Markup {
        let text = |shade: usize| match self.unit {
            Unit::Fraction => format!("{:.0}%", 100.0 * self.end(shade)),
            _ if self.end(shade) >= 1e6 => format!("{:.0e}", self.end(shade)),
            _ => grouped(self.end(shade).round() as u64),
        };
        let title = format!("{title}{}", if self.unit == Unit::Packets { " (packets)" } else { "" });
        html! {
            (svg::text((left - step - 24.0, y + 10.0), Anchor::End, &title))
            @for (shade, colour) in SHADES.iter().enumerate() {
                @let x = left + step * (shade as f64 - 1.0) - if shade == 0 { 14.0 } else { 0.0 };
                rect x=(At(x)) y=(At(y)) width=(At(step)) height="11" fill=(colour) {}
                @if shade == 0 {
                    (svg::text((x + step / 2.0, y + 27.0), Anchor::Middle, "none"))
                } @else if shade % 2 == 0 {
                    (svg::text((x + step, y + 27.0), Anchor::Middle, &text(shade)))
                }
            }
        }
    }
}
