//! Config, criteria, prompts, prices and themes.
