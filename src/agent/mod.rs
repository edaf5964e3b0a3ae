//! Drives one agent through a turn, whatever program or API is behind it.
