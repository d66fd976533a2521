"""A stage's connection as a URL param, which has the same name in every job that uses it."""

from __future__ import annotations

import hashlib
import re
from typing import TYPE_CHECKING, Any

from levada.migrate.assumptions import databases as assumed
from levada.migrate.databases.properties import Properties
from levada.migrate.databases.vendors import Vendor, vendor_named
from levada.migrate.model import Stage
from levada.migrate.settings import SECRET, Settings
from levada.migrate.translation.parameters import REFERENCE, identifier
from levada.portable.passwords import passwords_in

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_URLS = ("url", "jdbcurl", "connectionstring")
_HOSTS = ("host", "hostname", "accountname")
_DATABASES = ("database", "databasename", "dbname", "servicename", "sid", "projectid", "clientdbname")
_ALIASES = ("server", "servername", "remoteserver", "datasource", "dsn", "connectionname", "dataconnection")
_USERS = ("username", "user", "userid", "uid")


def layers_of(stage: Stage, pin: Settings, pipeline: Pipeline) -> Properties:
    shared = pipeline.library.connections.get(stage.settings.get("dataconnection").lower())
    return Properties(pin, stage.settings, *([shared.settings] if shared else []))


def vendor_of(stage: Stage, properties: Properties) -> Vendor:
    kind = properties.get("databasetype", "dbmstype", "dbtype", "dsntype", "databasevendor", "dbvendor")
    return vendor_named(stage.type, kind, ":".join(properties.get(*_URLS).split(":")[:3]))


def secret_of(written: str, name: str, pipeline: Pipeline) -> str:
    """An environment reference. A parameter that is used as a password loses its default, whatever its type."""
    parameters, reference = pipeline.parameters, re.fullmatch(REFERENCE, written)
    if not (found := reference and parameters.find(reference[1])):
        return parameters.secret(name)
    own = parameters.param_name(found[0])
    if own in parameters.declared:
        parameters.declared[own]["default"] = ""
    return parameters.secret(own)


def connection_of(stage: Stage, properties: Properties, vendor: Vendor, pipeline: Pipeline) -> dict[str, Any]:
    """The options that say where the database is."""
    stage.settings.ignore("connection")
    properties.ignore("connection", "instance", "clientinstance", "authenticationtype")
    url, host, port = properties.get(*_URLS), properties.get(*_HOSTS), properties.get("port")
    database, alias = properties.get(*_DATABASES), properties.get(*_ALIASES)
    packed = dict(re.findall(r"(user|password)\s*=\s*'?([^,}']*)", properties.get("dboptions")))
    user = properties.get(*_USERS) or packed.get("user", "")
    password = properties.get("password", "passwd", "pwd") or packed.get("password", "")
    for each in passwords_in(url):
        if not re.fullmatch(REFERENCE, each):
            url = url.replace(each, SECRET)
    if vendor.name == "oracle" and "/" in user:
        user, password = user.partition("/")[0], user.partition("/")[2].partition("@")[0]
    place = [url] if url else [each for each in (host, port * bool(host), database or alias) if each]
    name = _name(vendor, place or [stage.name])
    if re.fullmatch(REFERENCE, url):
        options = {"url": pipeline.text(url)}
    else:
        pipeline.assume(assumed.CONNECTION_URL)
        default = url or _url(properties, vendor, host, port, database)
        is_known = default and SECRET not in default and not re.search(REFERENCE, default)
        shown = " ".join(place).replace(SECRET, "...") or stage.name
        found = list(filter(None, map(pipeline.parameters.find, re.findall(REFERENCE, shown))))
        told = f"A JDBC or SQLAlchemy URL for {shown}"
        if found:
            were = ", ".join(f"{own} (which was {each.default})" if each.default else own for own, each in found)
            told = f"A JDBC or SQLAlchemy URL. It chooses the database in place of {were}"
        options = {"url": pipeline.parameters.own(f"{name}_url", told, default if is_known else None)}
        pipeline.parameters.declared[options["url"][1:-1]]["env"] = options["url"][1:-1].upper()
        for own, _ in found:
            _retire(pipeline.parameters.param_name(own), options["url"][1:-1], pipeline)
    if user:
        options["user"] = pipeline.text(user)
    if password:
        options["password"] = secret_of(password, "_".join(filter(None, (name, _word(user), "password"))), pipeline)
    pipeline.connections.append(dict(options))
    return options


def _retire(param: str, url: str, pipeline: Pipeline) -> None:
    """Tells the job's owner of a parameter that used to name the server."""
    pipeline.assume(assumed.server_parameter(param, url))
    if declared := pipeline.parameters.declared.get(param):
        declared["description"] = f"It no longer chooses the database: {url} does"


def _word(text: str) -> str:
    return identifier(text).strip("_").lower()


def _name(vendor: Vendor, place: list[str]) -> str:
    """Places that the name alone would not tell apart get a mark."""
    whole = " ".join(place)
    if re.fullmatch(r"#?\$?[\w.$]{1,60}#?", whole):
        return f"{vendor.name}_{_word(whole)}"
    last = re.findall(r"[^\W\d]\w*", re.split(r"[;?]", place[-1])[0]) or [""]
    return f"{vendor.name}_{last[-1].lower()[:30]}_{hashlib.sha256(whole.lower().encode()).hexdigest()[:4]}"


def _url(properties: Properties, vendor: Vendor, host: str, port: str, database: str) -> str:
    # A default without the export's TLS settings would send the password in the clear.
    if properties.flag("ssl", "sslconnection", "usessl"):
        return ""
    if vendor.name == "oracle" and properties.get("sid") and host:
        return f"jdbc:oracle:thin:@{host}:{port or vendor.port}:{database}"
    if vendor.name == "oracle" and not host and (server := properties.get("server", "remoteserver") or database):
        return f"jdbc:oracle:thin:@{server}"
    return vendor.url.format(host=host, port=port or vendor.port, database=database) if host and database else ""
