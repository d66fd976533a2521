"""Kafka's options, under Spark's and Sparquet's names."""

from __future__ import annotations

import json
import re
from typing import Annotated, Any, ClassVar, Literal

from msgspec import field

from levada.connectors.base import Options
from levada.connectors.spark.by_connector import connector_options
from levada.errors import LevadaError
from levada.spec import Secret, Setting, Spec, Text, place_of

EARLIEST, LATEST = -2, -1
Partition = tuple[str, int]
_SERVERS = "kafka.bootstrap.servers"
_Password = Annotated[Secret | None, "Best given as `${env:NAME}`."]
_Json = Setting | dict[Text, Any] | None


class KafkaOptions(Options, kw_only=True):
    aliases: ClassVar[dict[str, str]] = {"bootstrap_servers": _SERVERS}

    servers: Annotated[Setting | None, "Required: `host:port`, or several with commas between them."] = field(
        default=None, name=_SERVERS
    )
    jaas: Annotated[Secret | None, "The login module with its user name and password."] = field(
        default=None, name="kafka.sasl.jaas.config"
    )
    password: _Password = field(default=None, name="kafka.sasl.password")
    key: Annotated[Secret | None, "The client's private key, as PEM."] = field(
        default=None, name="kafka.ssl.keystore.key"
    )
    key_password: _Password = field(default=None, name="kafka.ssl.key.password")
    keystore_password: _Password = field(default=None, name="kafka.ssl.keystore.password")
    truststore_password: _Password = field(default=None, name="kafka.ssl.truststore.password")

    def require_servers(self, owner: Spec) -> None:
        if not (self.servers and self.servers.strip()):
            raise owner.refuse('kafka needs the option "bootstrap_servers"', 'Write it as "host:9092".')
        if "@" in self.servers:
            raise owner.refuse("a broker's address cannot hold credentials", "Give them in kafka.sasl.jaas.config.")

    def for_spark(self) -> dict[str, Any]:
        ours = ("value_column", "key_column")
        options = {key: value for key, value in connector_options(self).items() if key not in ours}
        return options | {_SERVERS: self.servers}

    def client_settings(self) -> dict[str, str]:
        from levada.connectors.kafka.settings import client_settings

        return client_settings(self.for_spark())


class KafkaWriteOptions(KafkaOptions, kw_only=True):
    topic: Annotated[Setting | None, "By default, the path."] = None
    value_column: Annotated[Text | None, "The message. By default `payload`, or else `value`."] = field(
        default=None, name="value_column"
    )
    key_column: Annotated[Text | None, "Its key. By default `header` or else `key`, if there is one."] = field(
        default=None, name="key_column"
    )


class KafkaReadOptions(KafkaOptions, kw_only=True):
    # These tune Spark's tasks, and change no row.
    spark_keys: ClassVar[frozenset[str] | None] = frozenset(
        {"minpartitions", "maxrecordsperpartition", "groupidprefix"}
    )

    subscribe: Annotated[Setting | None, "Topics with commas between them, in place of the path."] = None
    subscribe_pattern: Annotated[Setting | None, "A regular expression for whole topic names."] = None
    assign: Annotated[_Json, 'Partitions, as `{"topic": [0, 1]}`.'] = None
    starting_offsets: Annotated[_Json, '`earliest`, or `{"topic": {"0": 23, "1": -2}}`, where -2 is earliest.'] = None
    ending_offsets: Annotated[_Json, "`latest`, or the first offsets to leave out, where -1 is latest."] = None
    starting_timestamp: Annotated[Setting | None, "Start at this time, in milliseconds since 1970."] = None
    ending_timestamp: Annotated[Setting | None, "End before this time."] = None
    starting_offsets_by_timestamp: Annotated[_Json, "A starting time for each partition."] = None
    ending_offsets_by_timestamp: Annotated[_Json, "An ending time for each partition."] = None
    starting_offsets_by_timestamp_strategy: Annotated[
        Literal["error", "latest"], "What a partition with no message since the starting time gives."
    ] = "error"
    include_headers: Annotated[bool, "Add the column `headers`."] = False
    fail_on_data_loss: Annotated[bool, "Stop if offsets that were asked for are not there."] = True

    def validate(self) -> None:
        if sum(map(bool, (self.subscribe, self.subscribe_pattern, self.assign))) > 1:
            raise self.refuse("give only one of subscribe, subscribePattern and assign")
        # The value of a param may be only a stand-in until the run.
        places = [each for key, each in self.given.items() if "." not in key and each is not self.servers]
        if not any(getattr(each, "template", None) for each in places):
            self.pattern()
            self.assigned()
            self.bound("starting")
            self.bound("ending")

    def for_spark(self) -> dict[str, Any]:
        options = super().for_spark()
        is_stated = "kafka.isolation.level" in map(str.lower, options)
        return options if is_stated else options | {"kafka.isolation.level": "read_committed"}

    def pattern(self) -> re.Pattern[str] | None:
        try:
            return re.compile(self.subscribe_pattern) if self.subscribe_pattern else None
        except re.error as error:
            raise LevadaError(f"subscribePattern is not valid: {error}", place_of(self.subscribe_pattern)) from None

    def assigned(self) -> list[Partition]:
        try:
            found = [(topic, _whole(at)) for topic, listed in _parsed(self.assign or {}).items() for at in list(listed)]
            if self.assign is not None and not found:
                raise ValueError
        except (ValueError, TypeError, AttributeError):
            raise self._malformed("assign", self.assign, '{"topic": [0, 1]}') from None
        return found

    def bound(self, side: str) -> tuple[bool, int | dict[Partition, int]]:
        """Whether the starting or ending place is a time, and its value for all partitions or for each."""
        usual, word = (EARLIEST, "earliest") if side == "starting" else (LATEST, "latest")
        if (moment := getattr(self, f"{side}_timestamp")) is not None:
            if not re.fullmatch(r"\d{1,18}", moment.strip()):
                raise self._malformed(f"{side}Timestamp", moment, "milliseconds since 1970")
            return True, int(moment)
        times = getattr(self, f"{side}_offsets_by_timestamp")
        given = times or getattr(self, f"{side}_offsets")
        if given is None or (not times and str(given).strip().lower() == word):
            return False, usual
        try:
            places = {(t, int(at)): _whole(n) for t, each in _parsed(given).items() for at, n in each.items()}
            if any(each < 0 and (times or each != usual) for each in places.values()):
                raise ValueError
        except (ValueError, TypeError, AttributeError):
            form = '{"topic": {"0": 1767225600000}}' if times else f'{word} or {{"topic": {{"0": 23, "1": {usual}}}}}'
            raise self._malformed(f"{side}Offsets" + "ByTimestamp" * bool(times), given, form) from None
        return bool(times), places

    def _malformed(self, name: str, value: object, form: str) -> LevadaError:
        return LevadaError(f"{name} is written as {form}", place_of(value) or self.location)


def _parsed(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _whole(value: object) -> int:
    if type(value) is not int or abs(value) >= 2**63:
        raise ValueError
    return value
