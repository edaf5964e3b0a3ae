use std::process::ExitCode;

fn main() -> color_eyre::Result<ExitCode> {
    sprintdeck::sandbox::run_helper_if_asked();
    color_eyre::install()?;
    Ok(sprintdeck::cli::main())
}
