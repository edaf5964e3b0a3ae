use std::process::ExitCode;

fn main() -> color_eyre::Result<ExitCode> {
    sprintdeck::sandbox::run_helper_if_asked();
    sprintdeck::agent::run_login_helper_if_asked();
    color_eyre::install()?;
    sprintdeck::diagnostics::init();
    let code = sprintdeck::cli::main();
    sprintdeck::sandbox::wait_for_background_removals();
    Ok(code)
}
