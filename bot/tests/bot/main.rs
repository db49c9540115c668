//! The channels, driven through their real clients against the fake platforms.
#![cfg(test)]

/// Runs each story on both platforms.
macro_rules! on_both {
    ($($story:ident),* $(,)?) => {$(
        mod $story {
            use fakes::chat::Platform;

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn telegram() {
                super::$story(crate::rig::Rig::start(Platform::Telegram).await).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn discord() {
                super::$story(crate::rig::Rig::start(Platform::Discord).await).await;
            }
        }
    )*};
}

mod cards;
mod faults;
mod interactions;
mod receiving;
mod rig;
mod sending;
mod splitting;
