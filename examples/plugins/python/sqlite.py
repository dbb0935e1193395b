#!/usr/bin/env python3
"""A verboo plugin whose one tool runs read-only queries on SQLite files."""

import asyncio
import json
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import NoReturn, TypedDict

import grpc
import nats
from google.protobuf.wrappers_pb2 import StringValue
from nats.aio.msg import Msg

MAX_ROWS = 200

MANIFEST = {
    "description": "Queries SQLite files",
    "tools": [
        {
            "name": "QuerySQLite",
            "description": "Run one read-only SQL query on an SQLite file.",
            "input_schema": {
                "type": "object",
                "properties": {"path": {"type": "string"}, "sql": {"type": "string"}},
                "required": ["path", "sql"],
            },
            # The gate judges each call as a read of this argument.
            "touches": {"reads": "path"},
        }
    ],
}


class Query(TypedDict):
    path: str
    sql: str


def query(folder: str, arguments: Query) -> str:
    uri = Path(folder, arguments["path"]).as_uri() + "?mode=ro"
    with closing(sqlite3.connect(uri, uri=True)) as db:
        # ATTACH and VACUUM INTO would reach files that the gate has not seen.
        db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        cursor = db.execute(arguments["sql"])
        rows = cursor.fetchmany(MAX_ROWS + 1)
        names = [column[0] for column in cursor.description or []]
    lines = ["\t".join(map(str, row)) for row in [names, *rows[:MAX_ROWS]]]
    if len(rows) > MAX_ROWS:
        lines.append(f"(only the first {MAX_ROWS} rows are shown)")
    return "\n".join(lines)


# The rest is the protocol, and is the same for any plugin with tools.

open_requests: set[asyncio.Task[None]] = set()


async def answer(request: Msg) -> None:
    try:
        call = json.loads(request.data)
        if not request.subject.endswith(".tool") or call["tool_name"] != "QuerySQLite":
            raise LookupError("no such offer")
        text = await asyncio.to_thread(query, call["cwd"], call["tool_input"])
        reply = {"result": {"text": text}}
    except Exception as error:  # noqa: BLE001 (every request gets one reply)
        reply = {"error": {"message": str(error)}}
    await request.respond(json.dumps(reply).encode())


async def accept(request: Msg) -> None:
    if request.reply:  # a cancellation wants none
        task = asyncio.create_task(answer(request))
        open_requests.add(task)
        task.add_done_callback(open_requests.discard)


async def leave(*_: object) -> NoReturn:
    os._exit(0)


async def start(setup: StringValue, _: object) -> StringValue:
    bus = json.loads(setup.value)["bus"]
    client = await nats.connect(
        bus["url"], token=bus["token"], allow_reconnect=False, closed_cb=leave
    )
    await client.subscribe(f"verboo.plugin.{bus['name']}.*", cb=accept)
    # nats.py's first ping can overtake the subscription, which it has only queued.
    await client.flush()
    await client.flush()
    return StringValue(value=json.dumps(MANIFEST))


async def main() -> None:
    if os.environ.get("VERBOO_PLUGIN") != "1":
        sys.exit("This is a plugin: put it in ~/.verboo/plugins/.")
    server = grpc.aio.server()
    handler = grpc.unary_unary_rpc_method_handler
    on_start = handler(start, StringValue.FromString, StringValue.SerializeToString)
    server.add_generic_rpc_handlers(
        [
            grpc.method_handlers_generic_handler("verboo.Plugin", {"Start": on_start}),
            grpc.method_handlers_generic_handler(
                "plugin.GRPCController", {"Shutdown": handler(leave)}
            ),
        ]
    )
    socket = Path(os.environ["PLUGIN_UNIX_SOCKET_DIR"], "plugin")
    server.add_insecure_port(f"unix:{socket}")
    await server.start()
    print(f"1|1|unix|{socket}|grpc", flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    asyncio.run(main())
