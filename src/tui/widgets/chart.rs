//! Bars and trends, a cell high.

use ratatui::{style::Style, text::Span};

use crate::settings::Theme;

/// A bar of `width` cells, filled to `share` of them. It reads without colour.
pub fn meter(share: f64, width: usize, style: Style, theme: &Theme) -> [Span<'static>; 2] {
    let least = usize::from(share > 0.0).min(width);
    let filled = ((share.clamp(0.0, 1.0) * width as f64).round() as usize).max(least);
    [Span::styled("■".repeat(filled), style), Span::styled("·".repeat(width - filled), theme.faint)]
}

/// One cell for each score from 0 to 10.
pub fn spark(scores: impl IntoIterator<Item = f64>) -> String {
    const HEIGHTS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    scores.into_iter().map(|score| HEIGHTS[((score * 0.7).round() as usize).min(7)]).collect()
}
