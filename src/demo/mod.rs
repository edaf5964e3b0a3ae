//! A whole run with a scripted model.
