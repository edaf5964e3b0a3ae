//! The prompt templates.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use color_eyre::eyre::{Report, Result, ensure, eyre};
use minijinja::{AutoEscape, Environment, UndefinedBehavior, syntax::SyntaxConfig, value::Serde};
use serde::Serialize;

use super::{AssetKind, Paths, Source};

/// Cheap to clone. The user's copies are read once, so an edit cannot change a conversation under way.
#[derive(Clone, Debug)]
pub struct Prompts {
    environment: Arc<Environment<'static>>,
    copies: Arc<BTreeMap<String, Source>>,
}

impl Prompts {
    /// Fails on a user's copy that is broken, misnamed or uses a variable that no prompt is given.
    pub fn load(paths: &Paths) -> Result<Self> {
        let read = |name: String| AssetKind::Prompts.read(paths, &name).map(|source| (name, source));
        let prompts =
            Self::with(AssetKind::Prompts.user_names(paths).into_iter().map(read).collect::<Result<_>>()?)?;
        if !prompts.copies.is_empty() {
            let known = Self::built_in()?.variables()?;
            prompts.copies.iter().try_for_each(|(name, source)| prompts.check(name, source, &known))?;
        }
        Ok(prompts)
    }

    fn built_in() -> Result<Self> {
        Self::with(BTreeMap::new())
    }

    fn with(copies: BTreeMap<String, Source>) -> Result<Self> {
        let copies = Arc::new(copies);
        let mut environment = Environment::new();
        environment.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .keep_trailing_newline(true)
                .build()?,
        );
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        let loaded = Arc::clone(&copies);
        environment.set_loader(move |name| Ok(find(&loaded, name).map(|source| source.text)));
        Ok(Self { environment: Arc::new(environment), copies })
    }

    /// Renders prompts/`name`.md, without white space at either end.
    pub fn render(&self, name: &str, context: impl Serialize) -> Result<String> {
        let text = self.environment.get_template(name).and_then(|template| template.render(Serde(context)));
        Ok(text.map_err(|error| self.explain(&error))?.trim().to_owned())
    }

    fn variables_of(&self, name: &str) -> Result<HashSet<String>> {
        let template = self.environment.get_template(name).map_err(|error| self.explain(&error))?;
        Ok(template.undeclared_variables(false))
    }

    /// Every name that a built-in prompt reads.
    fn variables(&self) -> Result<HashSet<String>> {
        let mut known: HashSet<_> = self.environment.globals().map(|(name, _)| name.to_owned()).collect();
        for (name, _) in AssetKind::Prompts.built_ins() {
            known.extend(self.variables_of(name)?);
        }
        Ok(known)
    }

    fn check(&self, name: &str, source: &Source, known: &HashSet<String>) -> Result<()> {
        let used = self.variables_of(name)?;
        if let Some((offset, absent)) =
            includes(&source.text).find(|(_, other)| find(&self.copies, other).is_none())
        {
            return Err(source.error_at(offset, format!("there is no prompt {absent:?} to include")));
        }
        if AssetKind::Prompts.built_in(name).is_none() {
            let mut included = self.copies.values().flat_map(|copy| includes(&copy.text));
            ensure!(
                included.any(|(_, other)| other == name),
                "{}:1: no prompt has this name or includes this file\nhint: `sprintdeck assets` lists the names.",
                source.path.display()
            );
            return Ok(());
        }
        ensure!(!source.text.trim().is_empty(), "{}:1: this prompt is empty", source.path.display());
        match used.difference(known).map(|variable| (first_use(&source.text, variable), variable)).min() {
            Some((offset, variable)) => {
                Err(source.error_at(offset, format!("unknown variable `{variable}`")))
            }
            None => Ok(()),
        }
    }

    /// Names the innermost template at fault, which is the included one if there is one.
    fn explain(&self, error: &minijinja::Error) -> Report {
        if let Some(inner) = std::error::Error::source(error).and_then(|inner| inner.downcast_ref()) {
            return self.explain(inner);
        }
        let cause =
            error.detail().map_or(error.kind().to_string(), |detail| format!("{}: {detail}", error.kind()));
        match error.name().and_then(|name| find(&self.copies, name)) {
            Some(source) => eyre!("{}:{}: {cause}", source.path.display(), error.line().unwrap_or(1)),
            None => eyre!(cause),
        }
    }
}

/// An `include` may give a name with or without its extension.
fn find(copies: &BTreeMap<String, Source>, name: &str) -> Option<Source> {
    let name = name.strip_suffix(".md").unwrap_or(name);
    copies.get(name).cloned().or_else(|| AssetKind::Prompts.built_in(name))
}

/// The prompts that `text` names in its tags, each with its place.
fn includes(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices("{%").filter_map(|(at, _)| {
        let mut parts = text[at + 2..].split("%}").next()?.split(['"', '\'']);
        let (keyword, name) = (parts.next()?.trim_matches(['-', '+', ' ']), parts.next()?);
        matches!(keyword, "include" | "import" | "from" | "extends")
            .then_some((at, name.trim_end_matches(".md")))
    })
}

/// Where `variable` first stands inside a tag, rather than in prose.
fn first_use(text: &str, variable: &str) -> usize {
    let in_tag = |at: &usize| text[..*at].rfind('{') > text[..*at].rfind('}');
    text.match_indices(variable).map(|(at, _)| at).find(in_tag).unwrap_or_default()
}
