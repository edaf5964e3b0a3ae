fn main() {
    sprintdeck::sandbox::run_helper_if_asked();
}
