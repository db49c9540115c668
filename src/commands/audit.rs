//! `switchboard audit`.

use anyhow::Result;
use gateway::audit::{Action, Filter};
use gateway::people::ServerName;
use gateway::prose::words;
use web::api::{AuditLine, Request};

use super::{Context, choice};
use crate::output::{or_dash, table};

/// The most rows that the gateway gives at once.
const PAGE: usize = 1000;

#[derive(clap::Args)]
pub struct Options {
    /// Only this server's rows
    #[arg(long)]
    server: Option<ServerName>,
    /// Only this action, such as connected, approved or called
    #[arg(long, value_parser = choice::<Action>)]
    action: Option<Action>,
    /// How many rows
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
}

impl Options {
    /// Without `-a`, it lists every agent's rows.
    pub async fn run(self, context: &Context) -> Result<()> {
        let client = context.client()?;
        let filter = Filter {
            agent: context.chosen_agent.clone(),
            server: self.server,
            action: self.action,
            ..Filter::default()
        };
        let mut lines: Vec<AuditLine> = Vec::new();
        while lines.len() < self.limit {
            let before = lines.last().map(|line| line.row.id);
            let limit = (self.limit - lines.len()).min(PAGE).try_into().ok();
            let page: Vec<AuditLine> = client
                .send(Request::Audit { filter: Filter { before, limit, ..filter.clone() } })
                .await?;
            if page.is_empty() {
                break;
            }
            lines.extend(page);
        }
        let heads = ["time", "who", "agent", "server", "action", "outcome", "detail"];
        context.output.show(&lines, |lines| {
            table(heads, lines.iter().map(cells), "Nothing has been recorded.")
        })
    }
}

fn cells(AuditLine { who, row }: &AuditLine) -> [String; 7] {
    [
        row.at.to_string(),
        who.as_deref().unwrap_or("(gateway)").to_owned(),
        or_dash(row.agent.as_ref()),
        or_dash(row.server.as_ref()),
        words(&row.action),
        words(&row.outcome),
        row.detail.clone(),
    ]
}
