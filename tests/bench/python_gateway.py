"""What a team would write instead of Forebay: aiohttp on uvloop, a compiled schema, and librdkafka.

It validates and routes as Forebay does, but keeps records in memory only. Usage: python_gateway.py PORT BROKERS TOPIC
"""

import asyncio
import json
import sys
from pathlib import Path

import fastjsonschema
import uvloop
from aiohttp import web
from confluent_kafka import Producer

PARTITIONS = 12
SCHEMAS = Path(__file__).resolve().parents[2] / "schemas" / "envelope"
VALIDATORS = {path.stem: fastjsonschema.compile(json.loads(path.read_text())) for path in SCHEMAS.glob("*.json")}


class Gateway:
    def __init__(self, brokers, topic):
        self.topic = topic
        options = {"enable.idempotence": True, "compression.type": "lz4", "linger.ms": 20}
        self.producer = Producer({"bootstrap.servers": brokers, "message.max.bytes": 17 << 20, **options})

    async def produce(self, query_hash, line):
        while True:
            try:
                return self.producer.produce(self.topic, line, query_hash, int(query_hash, 16) % PARTITIONS)
            except BufferError:
                await asyncio.sleep(0.005)

    async def plans(self, request):
        accepted = rejected = 0
        for line in (await request.read()).splitlines():
            try:
                envelope = json.loads(line)
                VALIDATORS[envelope["plan_version"]](envelope)
            except (ValueError, KeyError, TypeError):
                rejected += 1
                continue
            await self.produce(envelope["query_hash"], line)
            accepted += 1
        return web.json_response({"accepted": accepted, "rejected": rejected}, status=207 if rejected else 202)

    async def reports(self, _):
        async def poll():
            while True:
                self.producer.poll(0)
                await asyncio.sleep(0.05)

        task = asyncio.create_task(poll())
        yield
        task.cancel()


def main():
    port, brokers, topic = sys.argv[1:]
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    gateway = Gateway(brokers, topic)
    application = web.Application(client_max_size=64 << 20)
    application.router.add_post("/api/v1/plans", gateway.plans)
    application.cleanup_ctx.append(gateway.reports)
    web.run_app(application, host="127.0.0.1", port=int(port), access_log=None, print=None)


if __name__ == "__main__":
    main()
