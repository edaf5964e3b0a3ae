//! How each line of a patch looks.

use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::{
    patch::{File, Kind, Patch},
    syntax::Token,
};
use crate::{
    settings::Theme,
    tui::{
        text::wrap::wrap_after,
        widgets::{fit, safe, spread},
    },
};

const NUMBER: usize = 5;

pub(super) fn rows(
    patch: &Patch,
    entry: usize,
    tokens: &[Token],
    width: usize,
    theme: &Theme,
) -> Vec<Line<'static>> {
    let margin = |mark: &str, style| Span::styled(format!("{mark:>NUMBER$}   "), style);
    match patch.entries[entry].kind {
        Kind::File => {
            let heading = heading(&patch.files[patch.entries[entry].file], width, theme);
            (entry > 0).then(Line::default).into_iter().chain([heading]).collect()
        }
        Kind::Listed => {
            let file = &patch.files[patch.entries[entry].file];
            let name = Span::styled(
                format!("  {}", file.path),
                if file.is_generated { theme.faint } else { theme.text },
            );
            vec![spread(
                vec![name, Span::styled(format!("  {}", file.note), theme.muted)],
                counts(file.added, file.removed, theme),
                width,
            )]
        }
        Kind::Folded => vec![fit(
            vec![margin("⋯", theme.faint), Span::styled("generated, so it is folded", theme.faint)],
            width,
        )],
        Kind::Hunk => vec![fit(vec![margin("⋯", theme.faint), safe(patch.text(entry), theme.hunk)], width)],
        Kind::Remark => vec![fit(vec![margin("", theme.faint), safe(patch.text(entry), theme.faint)], width)],
        Kind::Code { number } => {
            let (sign, code) = patch.code(entry);
            let (foreground, background) = sign_styles(sign, theme);
            let token = |(bytes, foreground): &Token| {
                Span::styled(
                    &code[bytes.clone()],
                    foreground.map_or(theme.text, |foreground| foreground(theme)),
                )
            };
            let spans = if tokens.is_empty() {
                vec![Span::styled(&code, theme.text)]
            } else {
                tokens.iter().map(token).collect()
            };
            let sign = Span::styled(format!(" {sign} "), foreground);
            let lead = [Span::styled(format!("{number:>NUMBER$}"), theme.faint), sign.clone()];
            let rows = wrap_after(&lead, &[" ".repeat(NUMBER).into(), sign], &spans, width);
            rows.into_iter().map(|row| row.style(background)).collect()
        }
    }
}

fn heading(file: &File, width: usize, theme: &Theme) -> Line<'static> {
    let name = vec![
        Span::styled("▌ ", theme.accent),
        Span::styled(file.path.clone(), theme.strong),
        Span::styled(format!("  {}", file.note), theme.muted),
    ];
    spread(name, counts(file.added, file.removed, theme), width).style(theme.selection)
}

/// The foreground and background styles of a line with this sign.
pub fn sign_styles(sign: &str, theme: &Theme) -> (Style, Style) {
    match sign {
        "+" => (theme.added, theme.added_line),
        "-" => (theme.removed, theme.removed_line),
        _ => (theme.muted, Style::new()),
    }
}

/// `+4 −1`
pub fn counts(added: usize, removed: usize, theme: &Theme) -> Vec<Span<'static>> {
    let foreground = |lines, style| if lines > 0 { style } else { theme.faint };
    vec![
        Span::styled(format!("+{added}"), foreground(added, theme.added)),
        Span::styled(format!(" −{removed}"), foreground(removed, theme.removed)),
    ]
}
