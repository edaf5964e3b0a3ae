//! Themes: a style for each meaning, read from TOML and fitted to what the terminal can show.

use std::collections::BTreeMap;

use color_eyre::eyre::Result;
use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;
use toml::Spanned;

use super::{AssetKind, Paths, Source};
use crate::run::Role;

macro_rules! meanings {
    ($($(#[$doc:meta])* $name:ident,)+) => {
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct Theme { $($(#[$doc])* pub $name: Style,)+ }

        impl Theme {
            fn style_mut(&mut self, name: &str) -> Option<&mut Style> {
                match name { $(stringify!($name) => Some(&mut self.$name),)+ _ => None }
            }
        }
    };
}

meanings! {
    /// Fills the screen.
    base,
    /// Fills an overlay or a bar.
    surface,
    /// Fills a box that takes typing.
    field,
    /// Goes over the chosen row of a list.
    selection,
    cursor,
    /// A match of a search, and the one that is current.
    found, found_current,
    text, strong, muted, faint, accent,
    /// The name of a key in a hint.
    key,
    border, border_focus,
    pass, fail, warn,
    operator, planner, generator, evaluator,
    heading, link, quote, thinking, code,
    /// The sign and counts of a diff.
    added, removed,
    /// Goes under a whole line of a diff.
    added_line, removed_line,
    hunk,
    syntax_keyword, syntax_string, syntax_comment, syntax_number, syntax_function, syntax_type,
}

/// What the terminal can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colours {
    None,
    Indexed,
    True,
}

impl Colours {
    pub fn from_env() -> Self {
        match std::env::var("COLORTERM").as_deref() {
            _ if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) => Self::None,
            Ok("truecolor" | "24bit") => Self::True,
            _ => Self::Indexed,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ThemeFile {
    inherits: Option<Spanned<String>>,
    palette: BTreeMap<String, Spanned<String>>,
    styles: BTreeMap<String, Spanned<String>>,
}

impl Theme {
    pub const DEFAULT: &str = "dark";

    /// The built-in dark theme in true colour.
    pub fn dark() -> Self {
        let source = AssetKind::Themes.built_in(Self::DEFAULT);
        source.and_then(|source| Self::parse(source, Colours::True).ok()).unwrap_or_default()
    }

    /// The user's theme of this name, or the built-in one. Without colour it is always `mono`.
    pub fn load(paths: &Paths, name: &str, colours: Colours) -> Result<Self> {
        Self::parse(
            AssetKind::Themes.read(paths, if colours == Colours::None { "mono" } else { name })?,
            colours,
        )
    }

    pub fn role(&self, role: Role) -> Style {
        match role {
            Role::Planner => self.planner,
            Role::Generator => self.generator,
            Role::Evaluator => self.evaluator,
        }
    }

    pub fn outcome(&self, passed: bool) -> Style {
        if passed { self.pass } else { self.fail }
    }

    fn parse(source: Source, colours: Colours) -> Result<Self> {
        let own: ThemeFile = source.parse()?;
        let parent = own.inherits.as_ref().map(|name| {
            let cause = format!("there is no built-in theme {:?}", name.get_ref());
            AssetKind::Themes
                .built_in(name.get_ref())
                .ok_or_else(|| source.error_at(name.span().start, cause))
        });
        let mut layers = Vec::new();
        for source in AssetKind::Themes.built_in(Self::DEFAULT).into_iter().chain(parent.transpose()?) {
            layers.push((source.parse::<ThemeFile>()?, source));
        }
        layers.push((own, source));

        let (mut palette, mut theme) = (BTreeMap::new(), Self::default());
        for (file, source) in &layers {
            for (name, value) in &file.palette {
                let colour = colour(value.get_ref(), &BTreeMap::new(), colours);
                palette.insert(
                    name.as_str(),
                    colour.map_err(|cause| source.error_at(value.span().start, cause))?,
                );
            }
        }
        for (file, source) in &layers {
            for (name, value) in &file.styles {
                let fault = |cause| source.error_at(value.span().start, cause);
                let slot =
                    theme.style_mut(name).ok_or_else(|| fault(format!("there is no style {name:?}")))?;
                *slot = style(value.get_ref(), &palette, colours).map_err(fault)?;
            }
        }
        Ok(theme)
    }
}

fn style(text: &str, palette: &BTreeMap<&str, Color>, colours: Colours) -> Result<Style, String> {
    let (mut style, mut words) = (Style::new(), text.split_whitespace());
    while let Some(word) = words.next() {
        style = match word {
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underlined" => style.add_modifier(Modifier::UNDERLINED),
            "reversed" => style.add_modifier(Modifier::REVERSED),
            "struck" => style.add_modifier(Modifier::CROSSED_OUT),
            "on" => style.bg(colour(words.next().ok_or("`on` needs a colour after it")?, palette, colours)?),
            _ => style.fg(colour(word, palette, colours)?),
        };
    }
    Ok(style)
}

fn colour(word: &str, palette: &BTreeMap<&str, Color>, colours: Colours) -> Result<Color, String> {
    let colour = palette.get(word).copied().or_else(|| word.parse().ok());
    match (colour, colours) {
        (None, _) => {
            Err(format!("{word:?} is not a colour\nhint: Write \"#rrggbb\" or a name from [palette]."))
        }
        (_, Colours::None) => Ok(Color::Reset),
        (Some(Color::Rgb(r, g, b)), Colours::Indexed) => Ok(nearest_indexed([r, g, b])),
        (Some(colour), _) => Ok(colour),
    }
}

/// The closest of the 6x6x6 cube and the 24 greys. The first sixteen differ from terminal to terminal.
pub fn nearest_indexed(rgb: [u8; 3]) -> Color {
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
    let cube = rgb.map(|part| (0..6u8).min_by_key(|i| LEVELS[*i as usize].abs_diff(part)).unwrap_or(0));
    let mean = rgb.iter().map(|part| u16::from(*part)).sum::<u16>() / 3;
    let grey = (mean.saturating_sub(3) / 10).min(23) as u8;
    let distance = |to: [u8; 3]| (0..3).map(|i| u32::from(rgb[i].abs_diff(to[i])).pow(2)).sum::<u32>();
    if distance(cube.map(|i| LEVELS[i as usize])) <= distance([8 + 10 * grey; 3]) {
        Color::Indexed(16 + 36 * cube[0] + 6 * cube[1] + cube[2])
    } else {
        Color::Indexed(232 + grey)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contrast(text: Style, ground: Style) -> f64 {
        let luminance = |colour| {
            let Some(Color::Rgb(r, g, b)) = colour else { panic!("{colour:?} is no true colour") };
            let [r, g, b] = [r, g, b].map(|part| ((f64::from(part) / 255.0 + 0.055) / 1.055).powf(2.4));
            0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05
        };
        let (text, ground) = (luminance(text.fg), luminance(ground.bg));
        text.max(ground) / text.min(ground)
    }

    #[test]
    fn the_built_in_themes_can_be_read() {
        for (name, least) in [("dark", 4.5), ("light", 4.5), ("high-contrast", 7.0)] {
            let t = Theme::parse(AssetKind::Themes.built_in(name).unwrap(), Colours::True).unwrap();
            for text in
                [t.text, t.muted, t.accent, t.pass, t.fail, t.warn, t.operator, t.planner, t.evaluator]
            {
                assert!(
                    [t.base, t.surface].iter().all(|ground| contrast(text, *ground) >= least),
                    "{name}: {text:?}"
                );
            }
        }
    }

    #[test]
    fn a_mistyped_style_is_named_with_its_line() {
        let source = Source { path: "mine.toml".into(), text: "[styles]\nfial = \"red\"".to_owned() };
        let error = Theme::parse(source, Colours::True).unwrap_err();
        assert_eq!(error.to_string(), "mine.toml:2: there is no style \"fial\"");
    }
}
