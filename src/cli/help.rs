//! The top-level `--help`, whose commands are grouped by when they are needed. Clap has only one heading for them.

use std::fmt::Write;

use clap::{Command, builder::StyledStr};

const GROUPS: [(&str, &str); 6] = [
    ("Everyday", "demo run attach status list resume continue pause stop pr doctor"),
    ("At a gate", "show diff try approve reprompt override regrade edit shell ask"),
    ("During a run", "steer allow budget gates cast skip criteria log wait"),
    ("History and results", "timeline rewind fork pick export replay report sync deliver delete"),
    ("Settings", "config trust assets completions"),
    ("Research", "calibrate compare"),
];

pub fn with_groups(command: Command) -> Command {
    let (heading, name) = (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let mut template = StyledStr::from("{about}\n\n{usage-heading} {usage}\n");
    for (title, verbs) in GROUPS {
        let _ = writeln!(template, "\n{heading}{title}:{heading:#}");
        for verb in verbs.split(' ').filter_map(|verb| command.find_subcommand(verb)) {
            let about = verb.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(template, "  {name}{:<12}{name:#} {about}", verb.get_name());
        }
    }
    let _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    /// Arguments are added late, and a doc comment on their struct would then replace the description.
    #[test]
    fn each_command_keeps_its_description_when_its_arguments_are_added() {
        let descriptions = |command: &Command| {
            let verbs = command.get_subcommands().filter(|verb| verb.get_name() != "help");
            Vec::from_iter(verbs.map(|verb| verb.get_about().map(ToString::to_string)))
        };
        let mut command = crate::cli::Cli::command();
        let listed = descriptions(&command);
        command.build();
        assert_eq!(descriptions(&command), listed);
    }

    #[test]
    fn each_command_is_in_one_group() {
        let command = crate::cli::Cli::command();
        let mut shown: Vec<_> =
            command.get_subcommands().filter(|verb| !verb.is_hide_set()).map(Command::get_name).collect();
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|(_, verbs)| verbs.split(' ')).collect();
        shown.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, shown);
    }
}
