"""Lists and calls tools with FastMCP's client: URL MODE TOOL ARGUMENTS, and $TOKEN."""

import asyncio
import json
import os
import sys

from fastmcp import Client


async def main(url: str, mode: str, tool: str, arguments: str) -> None:
    async with Client(url, auth=os.environ["TOKEN"], mode=mode) as client:
        tools = await client.list_tools()
        result = await client.call_tool(tool, json.loads(arguments))
        seen = {
            "version": client.protocol_version,
            "tools": [tool.name for tool in tools],
            "content": [block.model_dump() for block in result.content],
        }
        print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
