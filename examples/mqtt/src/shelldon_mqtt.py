"""Chat over MQTT. Publish {"id": "…", "text": "…"} to TOPIC/USER/in at QoS 1; replies come on TOPIC/USER/out.

Plain text works too, but with no id a crash may have it answered twice.
The topic says who is speaking, so the broker's access list must let each user publish only to their own.
"""

import json
import uuid
import zlib
from dataclasses import dataclass

import aiomqtt

from shelldon_contracts import (
    Inbox,
    Incoming,
    Manifest,
    Outgoing,
    ServiceTrouble,
    Transport,
    TransportSettings,
    hookimpl,
)


@dataclass(kw_only=True)
class Settings(TransportSettings):
    host: str = "127.0.0.1"
    port: int = 1883
    topic: str = "shelldon"
    username: str = ""
    tls: bool = False


@hookimpl
def shelldon_manifest() -> Manifest:
    return Manifest(
        name="mqtt",
        description="Chat over MQTT",
        settings=Settings,
        secrets=lambda settings: ["MQTT_PASSWORD"] if settings.username else [],
    )


@hookimpl
def shelldon_transport() -> type[Transport]:
    return Mqtt


class Mqtt(Transport):
    client: aiomqtt.Client | None = None

    async def receive(self, inbox: Inbox) -> None:
        settings = self.pet.settings(Settings)
        client = aiomqtt.Client(
            settings.host,
            settings.port,
            username=settings.username or None,
            password=self.pet.secret("MQTT_PASSWORD") if settings.username else None,
            tls_params=aiomqtt.TLSParameters() if settings.tls else None,
            identifier=f"shelldon-{zlib.crc32(settings.topic.encode())}",
            clean_session=False,  # The broker keeps what comes while the pet is off.
        )
        paho = client._client  # aiomqtt does not expose acknowledging by hand.
        paho.manual_ack_set(True)
        async with client:
            await client.subscribe(f"{settings.topic}/+/in", qos=1)
            self.client = client
            inbox.connected()
            async for message in client.messages:
                user = message.topic.value.split("/")[-2]
                try:
                    said = json.loads(message.payload)
                    message_id, text = str(said["id"]), str(said["text"])
                except (ValueError, TypeError, KeyError, RecursionError):  # It is taken as plain text.
                    message_id, text = uuid.uuid4().hex, message.payload.decode(errors="replace")
                await inbox.put(Incoming(sender=user, room=user, id=message_id, text=text))
                paho.ack(message.mid, message.qos)

    async def send(self, message: Outgoing) -> None:
        if self.client is None:
            raise ServiceTrouble("The MQTT broker has not been reached yet. Check host and port.")
        await self.client.publish(
            f"{self.pet.settings(Settings).topic}/{message.room}/out", message.text, qos=1, timeout=5
        )
