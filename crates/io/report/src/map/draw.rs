//! The map as SVG and CSV.

use maud::{Markup, html};
use tidegate_results::grouped;

use super::Measure;
use super::layout::{Cell, Layout, WIDTH};
use crate::csv::Csv;
use crate::html::Figure;
use crate::ramp::{Ramp, SHADES};
use crate::svg::{self, Anchor, At, FONT, INK, Path};

const TAG_FONT: f64 = 10.0;
const KEY_HEIGHT: f64 = 52.0;

pub(super) fn figure(layout: &Layout, measure: &Measure, has_warmup: bool) -> Figure {
    let ramp = Ramp::up_to(layout.links.values().map(measure.of).fold(0.0, f64::max), measure.unit);
    let mut paths = vec![Path::default(); SHADES.len()];
    let mut csv = Csv::new(&["from", "to", "ports", measure.column]);
    for (&(from, to), load) in &layout.links {
        let (from, to, value) = (&layout.cells[from], &layout.cells[to], (measure.of)(load));
        let ((x0, y0), (x1, y1)) = (from.place, to.place);
        // The ports within a cell make a stub.
        let end = if from.place == to.place { (x0, y0 - 14.0) } else { ((x0 + x1) / 2.0, (y0 + y1) / 2.0) };
        paths[ramp.shade(value)].line(from.place, end);
        [&from.name, &to.name].into_iter().for_each(|name| csv.text(name));
        [load.ports.into(), value].into_iter().for_each(|number| csv.number(number));
        csv.end_row();
    }
    let thickness = (22.0 / (layout.links.len() as f64).sqrt()).clamp(0.9, 2.4);
    let body = html! {
        @for (shade, path) in paths.iter().enumerate().filter(|(_, path)| !path.is_empty()) {
            path d=(path) fill="none" stroke=(SHADES[shade])
                stroke-width=(At(thickness * (0.8 + 0.1 * shade as f64))) {}
        }
        @for cell in &layout.cells { (node(cell)) }
        @for (name, y) in &layout.rows {
            (svg::text((4.0, y + 0.34 * FONT), Anchor::Start, &svg::fitted(name, 88.0)))
        }
        (ramp.key(measure.title, (WIDTH / 2.0 - 130.0, layout.height + 14.0), 34.0))
    };
    let title = format!("{} by link", measure.title);
    let svg = svg::document((WIDTH, layout.height + KEY_HEIGHT), &title, &body);
    let (name, caption) = (format!("topology-{}", measure.column), caption(layout, measure, has_warmup));
    Figure { name, title, caption, svg, csv: csv.finish(), is_wide: true }
}

/// It holds its tag if there is room.
fn node(Cell { name, tag, is_host, place: (x, y), room, .. }: &Cell) -> Markup {
    let tag_width = svg::width(tag) * TAG_FONT / FONT;
    let fits = if *is_host { tag_width <= 12.0 && *room >= 30.0 } else { tag_width.max(12.0) + 9.0 <= *room };
    let is_tagged = fits && !tag.is_empty();
    let half = if is_tagged { 8.0 } else { (0.36 * room).clamp(1.3, if *is_host { 4.0 } else { 7.0 }) };
    let reach = if is_tagged { half.max(tag_width / 2.0 + 2.4) } else { half };
    let name = html! { title { (svg::fitted(name, WIDTH)) } };
    html! {
        @if *is_host {
            circle cx=(At(*x)) cy=(At(*y)) r=(At(half)) fill="#555" { (name) }
        } @else {
            rect x=(At(x - reach)) y=(At(y - half)) width=(At(2.0 * reach)) height=(At(2.0 * half)) rx="1.5"
                fill="#fff" stroke=(INK) { (name) }
        }
        @if is_tagged {
            text x=(At(*x)) y=(At(y + 3.6)) text-anchor="middle" font-size=(At(TAG_FONT))
                fill=[is_host.then_some("#fff")] pointer-events="none" { (tag) }
        }
    }
}

fn caption(layout: &Layout, measure: &Measure, has_warmup: bool) -> String {
    let mut caption = String::from(
        "Boxes are switches and dots are hosts. Each half of a link shows the port that sends from that end.",
    );
    caption += measure.remark;
    if layout.links.values().all(|load| (measure.of)(load) == 0.0) {
        caption += " Every port shows zero.";
    }
    for (is_host, shape, plural) in [(false, "box", "switches"), (true, "dot", "hosts")] {
        let most = layout.cells.iter().filter(|cell| cell.is_host == is_host).map(|cell| cell.nodes).max();
        if let Some(most) = most.filter(|&most| most > 1) {
            caption += &format!(" A {shape} stands for up to {} {plural}.", grouped(most as u64));
        }
    }
    if layout.links.values().any(|load| load.ports > 1) {
        caption += &format!(" A line for several ports shows {}.", measure.pooled);
    }
    caption + if has_warmup { " The warm-up is left out." } else { "" }
}
