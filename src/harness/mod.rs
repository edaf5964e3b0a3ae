//! Decides the next step of a run and carries it out.
