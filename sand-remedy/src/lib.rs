//! Error messages whose remedies name options as data.
//!
//! A library does not know whether its user types flags, clicks controls or passes parameters. It names a
//! [`Setting`], and the front end decides how that is written.
//!
//! ```
//! use sand_remedy::{Message, Setting, remedy};
//!
//! let message = Message::new("the target has 20000 distinct values")
//!     .with_remedy(remedy!("use {}", Setting::Task.with_value("regress")));
//! assert_eq!(message.to_string(), "the target has 20000 distinct values; use `task=regress`");
//!
//! sand_remedy::set_setting_formatter(|reference, out| write!(out, "the {} menu", reference.setting.name()));
//! assert_eq!(message.to_string(), "the target has 20000 distinct values; use the task menu");
//! ```

mod message;
mod setting;

pub use message::{Fragment, Message, Remedy};
pub use setting::{Setting, SettingFormatter, SettingReference, set_setting_formatter};
