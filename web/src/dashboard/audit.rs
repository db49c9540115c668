//! The audit log, with filters.

use askama::Template;
use axum_extra::extract::Form;
use gateway::audit::{Action, Filter, Outcome, Row};
use gateway::operations::PersonView;
use gateway::prose::words;
use serde::Serialize;

use super::Frame;
use crate::reply::{Reply, page};
use crate::visit::Visit;

const ROWS: u32 = 50;

/// Those worth a filter of their own.
const ACTIONS: [Action; 12] = [
    Action::Called,
    Action::Approved,
    Action::Denied,
    Action::Connected,
    Action::LostAuthorization,
    Action::Disconnected,
    Action::AddedServer,
    Action::RemovedServer,
    Action::SwitchedTools,
    Action::ToolsChanged,
    Action::ChangedSetting,
    Action::LoggedIn,
];

#[derive(Template)]
#[template(path = "settings/audit.html")]
struct Audit {
    frame: Frame,
    filter: Filter,
    rows: Vec<Row>,
    people: Vec<PersonView>,
}

pub async fn show(visit: Visit, Form(filter): Form<Filter>) -> Reply {
    let Visit { gateway, actor, .. } = &visit;
    page(&Audit {
        rows: gateway.audit(actor, Filter { limit: Some(ROWS), ..filter.clone() }).await?,
        people: gateway.people(actor).await?,
        frame: Frame::at("/settings/audit", &visit).await?,
        filter,
    })
}

impl Audit {
    fn who(&self, row: &Row) -> &str {
        let Some(id) = row.person else { return "Switchboard" };
        let found = self.people.iter().find(|view| view.person.id == id);
        found.map_or("Someone who left", |view| &view.person.name)
    }

    /// The last row, if more may follow it.
    fn cursor(&self) -> Option<&Row> {
        self.rows.get(ROWS as usize - 1)
    }
}

/// As a filter spells it.
fn name(variant: &impl Serialize) -> String {
    words(variant).replace(' ', "_")
}
