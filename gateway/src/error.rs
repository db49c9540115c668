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
    #[error("the database failed: {0}")]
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

impl From<tokio::task::JoinError> for Error {
    fn from(_: tokio::task::JoinError) -> Self {
        Self::Interrupted
    }
}
