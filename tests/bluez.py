"""A stand-in for bluetoothd on a D-Bus of the test's own, for bleak's real back end."""

import asyncio
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus
from harness import require

_CONFIG = """<busconfig><listen>{address}</listen><auth>EXTERNAL</auth><policy context="default">
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""
_ADAPTER, _ADAPTER1, _DEVICE1 = "/org/bluez/hci0", "org.bluez.Adapter1", "org.bluez.Device1"
_OBJECTS, _PROPERTIES = "org.freedesktop.DBus.ObjectManager", "org.freedesktop.DBus.Properties"


class BlueZ:
    """At the start of each scan, every address in `nearby` advertises. Nothing runs until `start`."""

    def __init__(self):
        require(shutil.which("dbus-daemon"), "dbus-daemon")
        self.nearby = {}
        self.scans = 0
        """Those that have ended."""
        self.refusal = ""
        self.hung = False
        self._folder = tempfile.TemporaryDirectory(prefix="bluez-")
        self._address = f"unix:path={self._folder.name}/bus"
        self.environment = {"DBUS_SYSTEM_BUS_ADDRESS": self._address}
        self._daemon = self._bus = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop_bus()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._folder.cleanup()

    def add(self, address, rssi=-60, apple_data=None):
        self.nearby = self.nearby | {address: (rssi, apple_data)}

    def start_bus(self):
        config = Path(self._folder.name, "bus.conf")
        config.write_text(_CONFIG.format(address=self._address))
        command = ["dbus-daemon", f"--config-file={config}", "--nofork", "--print-address"]
        self._daemon = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        with self._daemon.stdout as output:
            assert output.readline(), "dbus-daemon did not start"

    def stop_bus(self):
        self.stop()
        if daemon := self._daemon:
            self._daemon = None
            daemon.terminate()
            daemon.wait()

    def start(self, adapter=True, powered=True):
        """Or restart."""

        async def join():
            self._bus = await MessageBus(self._address).connect()
            self._bus.add_message_handler(self._answer)
            await self._bus.request_name("org.bluez")
            if adapter:
                self._signal(
                    "/", _OBJECTS, "InterfacesAdded", "oa{sa{sv}}", _ADAPTER, self._objects[_ADAPTER]
                )

        self.stop()
        if not self._daemon:
            self.start_bus()
        properties = {"Powered": Variant("b", powered), "Roles": Variant("as", ["central"])}
        self._objects = {_ADAPTER: {_ADAPTER1: properties}} if adapter else {}
        self._scanning = set()
        asyncio.run_coroutine_threadsafe(join(), self._loop).result()
        return self

    def stop(self):
        """As in a crash, with no word to its clients."""

        async def leave(bus):
            await bus.release_name("org.bluez")
            bus.disconnect()
            await bus.wait_for_disconnect()

        if bus := self._bus:
            asyncio.run_coroutine_threadsafe(leave(bus), self._loop).result()
            self._bus = None

    def _answer(self, call):
        if call.message_type is not MessageType.METHOD_CALL:
            return None
        if self.hung:
            return True
        if call.member == "GetManagedObjects":
            return Message.new_method_return(call, "a{oa{sa{sv}}}", [self._objects])
        if call.member == "StartDiscovery":
            if refusal := self.refusal or (call.sender in self._scanning and "InProgress"):
                return Message.new_error(call, f"org.bluez.Error.{refusal}", "refused")
            self._scanning.add(call.sender)
            for address, (rssi, apple_data) in self.nearby.items():
                self._advertise(address, rssi, apple_data)
        if call.member == "StopDiscovery":
            if call.sender not in self._scanning:
                return Message.new_error(call, "org.bluez.Error.Failed", "No discovery started")
            self._scanning.remove(call.sender)
            self.scans += 1
            for path in self._objects.keys() - {_ADAPTER}:
                self._signal(path, _PROPERTIES, "PropertiesChanged", "sa{sv}as", _DEVICE1, {}, ["RSSI"])
        return Message.new_method_return(call)

    def _advertise(self, address, rssi, apple_data):
        path, heard = f"{_ADAPTER}/dev_{address.replace(':', '_')}", {"RSSI": Variant("n", rssi)}
        if apple_data:
            heard["ManufacturerData"] = Variant("a{qv}", {0x004C: Variant("ay", apple_data)})
        if path in self._objects:
            self._signal(path, _PROPERTIES, "PropertiesChanged", "sa{sv}as", _DEVICE1, heard, [])
        else:
            known = {"Address": Variant("s", address), "Alias": Variant("s", address)}
            self._objects[path] = {_DEVICE1: known | {"Adapter": Variant("o", _ADAPTER)}}
            added = {_DEVICE1: self._objects[path][_DEVICE1] | heard}
            self._signal("/", _OBJECTS, "InterfacesAdded", "oa{sa{sv}}", path, added)

    def _signal(self, path, interface, member, signature, *body):
        self._bus.send(Message.new_signal(path, interface, member, signature, list(body)))
