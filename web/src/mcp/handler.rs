//! MCP's requests as the gateway's operations, and their results in MCP's types.

use std::pin::pin;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::StreamExt;
use gateway::channel::File;
use gateway::mcp::{Content, ToolResult};
use gateway::{ClientTool, Error};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ResourceContents, ServerCapabilities, ServerConfig,
    SubscriptionFilter, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::client::Client;

impl ServerHandler for Client {
    fn get_info(&self) -> ServerConfig {
        let offered = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        ServerConfig::new(offered.build())
            .with_server_info(Implementation::new("switchboard", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.gateway.client_tools(&self.actor).await.map_err(|error| fault(&error))?;
        Ok(ListToolsResult::with_all_items(tools.into_iter().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default();
        let call = Box::pin(self.gateway.client_call(&self.actor, &request.name, arguments));
        // A client that has left must not collect the result that its retry will come for.
        match context.ct.run_until_cancelled(call).await.unwrap_or(Err(Error::Interrupted)) {
            Ok(answer) => Ok(result(answer).into()),
            Err(error) if error.is_answer() => {
                Ok(CallToolResult::error(vec![ContentBlock::text(error.to_string())]).into())
            }
            Err(error) => Err(fault(&error)),
        }
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = pin!(self.clone().changes().take_until(context.cancelled()));
        while changes.next().await.is_some() {
            let _unwanted_or_gone = context.sink().notify_tool_list_changed().await;
        }
        Ok(())
    }
}

fn fault(error: &Error) -> ErrorData {
    if error.is_answer() {
        return ErrorData::invalid_request(error.to_string(), None);
    }
    tracing::warn!("a request to /mcp failed: {error}");
    ErrorData::internal_error("Switchboard could not finish this. Its log says why.", None)
}

fn tool(ClientTool { name, description, schema, read_only }: ClientTool) -> Tool {
    let schema = serde_json::from_value::<serde_json::Map<_, _>>(schema).unwrap_or_default();
    Tool::new(name, description, schema).annotate(ToolAnnotations::new().read_only(read_only))
}

/// A result in the protocol's own shape.
pub fn result(ToolResult { content, structured, is_error }: ToolResult) -> CallToolResult {
    let mut result = CallToolResult::success(content.into_iter().map(block).collect());
    (result.structured_content, result.is_error) = (structured, Some(is_error));
    result
}

fn block(content: Content) -> ContentBlock {
    let File { name, media_type, bytes } = match content {
        Content::Text(text) => return ContentBlock::text(text),
        Content::File(file) => file,
    };
    let data = BASE64_STANDARD.encode(bytes);
    match media_type.split('/').next() {
        Some("image") => ContentBlock::image(data, media_type),
        Some("audio") => ContentBlock::audio(data, media_type),
        _ => {
            let blob = ResourceContents::blob(data, format!("attachment:{name}"));
            ContentBlock::resource(blob.with_mime_type(media_type))
        }
    }
}
