//! Link pages, the dashboard, the JSON API and /mcp.
