//! Where a request with a credential goes: to an MCP session, or to the engine of toolkits.

use directory::Directory;

use super::Access;
use crate::Gateway;
use crate::mcp::{Browse, Call, Endpoint, Listing, McpError, Outcome, ToolResult};
use crate::servers::Server;
use crate::toolkit::Api;

impl Gateway {
    pub(crate) async fn request_tools(
        &self,
        server: &Server,
        access: &Access,
    ) -> Result<Listing, McpError> {
        match &server.spec.toolkit {
            Some(name) => Box::pin(self.api(&self.directory(), name, access)?.list_tools()).await,
            None => self.sessions.list_tools(&access.dial).await,
        }
    }

    /// As [`Self::request_tools`], without keeping a session open.
    pub(crate) async fn check_tools(
        &self,
        server: &Server,
        access: &Access,
    ) -> Result<Listing, McpError> {
        match &server.spec.toolkit {
            Some(_) => self.request_tools(server, access).await,
            None => self.sessions.check_tools(&access.dial).await,
        }
    }

    pub(crate) async fn request_call(
        &self,
        server: &Server,
        access: &Access,
        call: Call,
    ) -> Result<Outcome, McpError> {
        match &server.spec.toolkit {
            Some(name) => Box::pin(self.api(&self.directory(), name, access)?.call(call))
                .await
                .map(Outcome::Done),
            None => self.sessions.call(&access.dial, call).await,
        }
    }

    pub(crate) async fn request_browse(
        &self,
        server: &Server,
        access: &Access,
        what: Browse,
    ) -> Result<ToolResult, McpError> {
        match &server.spec.toolkit {
            Some(_) => Err(McpError::Rejected("it has no resources or prompts".into())),
            None => self.sessions.browse(&access.dial, what).await,
        }
    }

    fn api<'a>(
        &'a self,
        directory: &'a Directory,
        name: &str,
        Access { dial, secrets, .. }: &'a Access,
    ) -> Result<Api<'a>, McpError> {
        let (Some(toolkit), Endpoint::Remote { url, reach, headers: credential, .. }) =
            (directory.toolkit(name), &dial.endpoint)
        else {
            return Err(McpError::Unreachable(format!(
                "its toolkit is gone. Put back directory/toolkits/{name}.toml and reload"
            )));
        };
        Ok(Api { toolkit, net: &self.net, url, reach, credential, secrets, timeout: dial.timeout })
    }
}
