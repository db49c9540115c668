//! Telegram and Discord: translate in, render out.
