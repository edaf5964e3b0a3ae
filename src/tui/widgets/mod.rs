//! The pieces that every screen is made of. Each draws into any area, however small.

mod chart;
mod confirm;
mod editor;
mod form;
mod frame;
mod line;
mod list;

pub use chart::{meter, spark};
pub use confirm::Confirm;
pub use editor::Editor;
pub use form::{Field, Form, Reply};
pub use frame::{frame, frame_keys, hints, popup, popup_width, scrollbar};
pub use line::{fit, pad, put, put_all, safe, spread};
pub use list::List;
