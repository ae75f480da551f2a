//! Errors in a scenario or its files.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

/// Bad input: what is wrong, where, and what to do about it.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    problem: String,
    fix: String,
    place: Place,
}

#[derive(Clone, Debug)]
pub(crate) enum Place {
    /// A file as a whole, or a part of one that has no text.
    Named(String),
    /// Part of `text`, which starts on line `line` of `origin`.
    Text { origin: String, line: usize, text: String, span: Range<usize> },
}

impl Error {
    pub(crate) fn new(place: Place, problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self(Box::new(Details { problem: problem.into(), fix: fix.into(), place }))
    }

    /// The message as a compiler would lay it out, with terminal colours if `colour`.
    pub fn render(&self, colour: bool) -> String {
        let Details { problem, fix, place } = &*self.0;
        let report = Group::with_title(Level::ERROR.primary_title(problem));
        let report = match place {
            Place::Named(name) => report.element(Origin::path(name)),
            Place::Text { origin, line, text, span } => {
                let snippet = Snippet::source(text).path(origin).line_start(*line);
                report.element(snippet.annotation(AnnotationKind::Primary.span(span.clone())))
            }
        };
        let report = if fix.is_empty() { report } else { report.element(Level::HELP.message(fix)) };
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[report])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Error {}

/// Splits a parser's "problem; fix".
pub(crate) fn split_fix(message: &str) -> (&str, &str) {
    message.rsplit_once("; ").unwrap_or((message, ""))
}

/// The one of `known` that `word` is most likely a misspelling of.
pub(crate) fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.chars().take(100).flat_map(char::to_lowercase).collect();
    let scored = known.into_iter().map(|known| (strsim::jaro_winkler(&word, known), known));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, known)| known)
}

/// Advice for a `word` that is none of `known`.
pub(crate) fn suggest(word: &str, known: &[&str]) -> String {
    match closest(word, known.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if known.is_empty() => "remove it: there is nothing to set here".into(),
        None => format!("use one of {}", known.join(", ")),
    }
}
