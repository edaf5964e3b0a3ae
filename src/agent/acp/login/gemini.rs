//! Gemini CLI's login files. Google's refresh tokens can be used again, so the copy may be renewed and discarded.

use color_eyre::eyre::{Result, eyre};

use crate::{agent::external::Access, run::text::without_bom, settings::Login};

pub fn copy_of_login(text: &str, access: &Access) -> Result<String> {
    let invalid = || {
        eyre!("{} is not a Google login\nhint: Sign in again with `gemini`.", Login::Gemini.path().display())
    };
    access.api.stand_ins.hide_oauth_tokens(text.as_bytes()).ok_or_else(invalid)
}

pub fn copy_of_variables(text: &str, access: &mut Access) -> String {
    let copy = |line: &str| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        let (name, value) = (name.trim(), value.split(" #").next()?.trim().trim_matches(['"', '\'']));
        Some(format!("{name}='{}'\n", access.value_for(name, value)?))
    };
    without_bom(text).lines().filter(|line| !line.trim_start().starts_with('#')).filter_map(copy).collect()
}
