//! Why an operation did not happen. The text is for the person who asked.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request is wrong, or cannot be met now.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("the database failed: {0}{advice}", advice = advice(.0))]
    Store(#[from] sqlx::Error),
    #[error(transparent)]
    Vault(#[from] vault::VaultError),
    /// Another node took the work over, or its task died.
    #[error("the work was interrupted")]
    Interrupted,
}

impl Error {
    pub(crate) fn refused(why: impl std::fmt::Display) -> Self {
        Self::Refused(why.to_string())
    }

    /// Whether this answers the request, as opposed to a fault that another try may get past.
    pub fn is_answer(&self) -> bool {
        matches!(
            self,
            Self::Refused(_)
                | Self::Forbidden(_)
                | Self::NotFound(_)
                | Self::Vault(vault::VaultError::Damaged)
        )
    }
}

/// For SQLite's `FULL`, `IOERR_WRITE` and `IOERR_SHMSIZE`, and PostgreSQL's `disk_full`.
fn advice(error: &sqlx::Error) -> &'static str {
    match error.as_database_error().and_then(sqlx::error::DatabaseError::code).as_deref() {
        Some("13" | "778" | "4874" | "53100") => {
            ". Its disk may be full. Free some space, and the work that waits carries on"
        }
        _ => "",
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(_: tokio::task::JoinError) -> Self {
        Self::Interrupted
    }
}

/// For work whose failure nobody waits to hear of.
pub(crate) fn report(result: Result<()>) {
    match result {
        // What the work was for has been removed meanwhile.
        Ok(()) | Err(Error::NotFound(_)) => {}
        Err(error) => tracing::error!("{error}"),
    }
}
