"""Drives a server with the official MCP client. Usage: mcp_client.py MODE COMMAND..."""

import json
import sys

import anyio
from mcp import Client, StdioServerParameters


async def main():
    server = StdioServerParameters(command=sys.argv[2], args=sys.argv[3:])
    async with Client(server, mode=sys.argv[1]) as client:
        print("version", client.protocol_version)
        for tool in (await client.list_tools()).tools:
            print("tool", tool.name, repr(tool.description), json.dumps(tool.input_schema, sort_keys=True))

        async def show(progress, total, message):
            print("progress", message)

        for stage in ["staging", "elsewhere"]:
            result = await client.call_tool("deploy", {"stage": stage, "tag": "v1.4"}, progress_callback=show)
            print("result", result.is_error, repr(result.content[0].text))

        async with anyio.create_task_group() as calls:

            async def cancel_once_running(progress, total, message):
                if "running" in message:
                    calls.cancel_scope.cancel()

            await client.call_tool("stay", {}, progress_callback=cancel_once_running)
        print("cancelled", file=sys.stderr, flush=True)
        await anyio.sleep_forever()


sys.stdout = sys.stderr
anyio.run(main)
