//! The practice model's script. It makes the calls that a real model would, and says what to try next.

use fakes::model::{Prompt, Step};
use fakes::provider::Provider;
use serde_json::json;

pub const SERVICE: &str = "practice-notes";
pub const REQUEST: &str = "connect yourself to Practice Notes and find my trip notes";

pub struct Guide {
    pub provider: Provider,
    pub account_page: String,
}

impl Guide {
    pub fn step(&self, prompt: &Prompt) -> Step {
        let search = prompt.tools.iter().find(|tool| tool.name.ends_with("__search_notes"));
        let request = prompt.last_user().to_lowercase();
        match (prompt.last_result(), search) {
            (Some(("find_integration", _)), _) => Step::say(
                "**Step 1 of 4: connect.** I found Practice Notes in the directory. Press the \
                 card's button and allow access. I never see the link or the token.",
            )
            .and_call("add_mcp_server", json!({ "id": SERVICE })),
            (Some((_, result)), _) => self.report(result),
            _ if !request.contains("note") && !request.contains("practice") => self.lost(),
            (None, Some(search)) => {
                Step::say(self.aside()).and_call(&search.name, json!({ "query": "trip" }))
            }
            (None, None) => Step::call("find_integration", json!({ "query": "Practice Notes" })),
        }
    }

    /// A call that needs a person ends the turn, so what to do about it is said beforehand.
    fn aside(&self) -> &'static str {
        if self.provider.live_grants() > 0 {
            return "";
        }
        "**Step 4 of 4: reconnect.** Switchboard noticed that the access is gone. Use its card to \
         sign in again, and your request will carry on."
    }

    fn report(&self, result: &str) -> Step {
        let Some(notes) = result.lines().find(|line| line.starts_with("Notes of")) else {
            return Step::say("The card above is waiting for you.");
        };
        Step::say(if self.provider.counts().exchanges > 1 {
            format!(
                "**Done.** Your request carried on after the sign-in:\n\n\
                 > {notes}\n\nThat is the whole tour. The other pages show the connection, its \
                 tools and the audit log. For real services, stop the demo and run \
                 `cargo run --release`."
            )
        } else {
            format!("**Step 2 of 4: use.** Here is what I found:\n\n> {notes}\n\n{}", self.next())
        })
    }

    fn lost(&self) -> Step {
        Step::say(format!(
            "I am a scripted practice model, and know only this tour.\n\n{}",
            self.next()
        ))
    }

    fn next(&self) -> String {
        match (self.provider.counts().exchanges, self.provider.live_grants()) {
            (0, _) => format!("Write: `{REQUEST}`"),
            (_, 0) => "The access is revoked. Write: `find my trip notes`".into(),
            _ => format!(
                "**Step 3 of 4: revoke.** Open [your practice account]({}) and revoke my access. \
                 Then come back and write: `find my trip notes`",
                self.account_page
            ),
        }
    }
}
