"""Where a database is: from a JDBC URL, a SQLAlchemy URL or separate options, to the same parts."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, unquote, urlencode

from levada.portable.databases.dialects import DIALECTS, Dialect
from levada.portable.passwords import passwords_in, without_passwords
from levada.portable.refusal import RefusalError

_VENDOR_NICKNAMES = {"postgres": "postgresql", "mssql": "sqlserver", "ibm_db_sa": "db2"}
_USUAL_PORTS = {
    "postgresql": 5432,
    "mysql": 3306,
    "mariadb": 3306,
    "sqlserver": 1433,
    "oracle": 1521,
    "db2": 50000,
    "redshift": 5439,
}
_HOST_AND_PORT = r"(?P<host>\[[^\]]*\]|[^/:?;@]*)(?::(?P<port>\d+))?"
_SETTINGS_THAT_ARE_PARTS = {
    "user": "user",
    "username": "user",
    "password": "password",
    "databasename": "database",
    "database": "database",
    "db": "database",
}


@dataclass(frozen=True, repr=False)
class DatabaseAddress:
    vendor: str
    url: str = ""
    host: str = ""
    port: str = ""
    database: str = ""
    """For SQLite the file, and for Oracle the service."""
    user: str = ""
    password: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    """What else the URL says."""

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.vendor]

    @property
    def is_jdbc(self) -> bool:
        return self.url.lower().startswith("jdbc:")

    def hide(self, text: str) -> str:
        return without_passwords(text, [self.password, *passwords_in(self.url)])

    def identity(self) -> tuple[object, ...]:
        """Equal for addresses that one connection can serve."""
        if self.vendor == "sqlite":
            return self.vendor, os.path.realpath(self.database)
        family = "mysql" if self.vendor == "mariadb" else self.vendor
        place = (self.host.lower(), self.port) if self.host else (self.url,)
        return (family, *place, self.database, self.user, *sorted(self.settings.items()))

    def jdbc_url(self) -> str:
        if self.is_jdbc and self.vendor not in ("mysql", "mariadb"):
            return self.url
        place, database = f"{self.host or 'localhost'}:{self.port}", quote(self.database)
        if self.vendor in ("mysql", "mariadb"):
            # Spark knows MySQL's quoting only by this scheme, which MariaDB's driver takes when it is asked to.
            url = re.sub(r"(?i)^jdbc:\w+:", "jdbc:mysql:", self.url) if self.is_jdbc else ""
            if not url:
                self._refuse_lost_security()
                url = f"jdbc:mysql://{place}/{database}"
            return url + ("&" if "?" in url else "?") + "permitMysqlScheme=true"
        if self.vendor in ("postgresql", "redshift"):
            return f"jdbc:{self.vendor}://{place}/{database}?{urlencode(self.settings)}".rstrip("?")
        if self.vendor == "snowflake":
            name, _, schema = self.database.partition("/")
            settings = {key: each for key, each in {"db": name, "schema": schema, **self.settings}.items() if each}
            account = self.host if self.host.endswith(".com") else f"{self.host}.snowflakecomputing.com"
            return f"jdbc:snowflake://{account}/?{urlencode(settings)}"
        # In a SQLAlchemy URL for Oracle, the database is an SID.
        service = self.settings.get("service_name", "" if self.url else database)
        forms = {
            "sqlite": f"jdbc:sqlite:{self.database}",
            "oracle": f"jdbc:oracle:thin:@//{place}/{service}" if service else f"jdbc:oracle:thin:@{place}:{database}",
            "sqlserver": f"jdbc:sqlserver://{place};databaseName={{{self.database.replace('}', '}}')}}}",
            "db2": f"jdbc:db2://{place}/{database}",
        }
        if self.vendor not in forms:
            raise RefusalError("Spark reaches this database through JDBC", 'Give a "url" that starts with jdbc:.')
        self._refuse_lost_security()
        return forms[self.vendor]

    def _refuse_lost_security(self) -> None:
        for key in self.security_settings():
            raise RefusalError(f'the setting "{key}" cannot be handed to a JDBC driver', "On Spark, give a JDBC URL.")

    def security_settings(self) -> list[str]:
        """Those that must not be dropped on the way to another driver."""
        return [key for key in self.settings if re.search("(?i)ssl|tls|cert|trust|encrypt|secur", key)]


def vendor_of(stated: str, url: str = "") -> str:
    """The format `database` takes its vendor from the URL."""
    scheme = re.match(r"(?i)\s*(?:jdbc:)?(\w+)", url)
    named = _VENDOR_NICKNAMES.get(scheme[1].lower(), scheme[1].lower()) if scheme else ""
    return named if stated == "database" and named in DIALECTS else stated


def database_address(stated: str, options: Mapping[str, Any]) -> DatabaseAddress:
    url = str(options.get("url") or "").strip()
    vendor, named = vendor_of(stated, url), vendor_of("database", url)
    if named not in (vendor, "database") and {named, vendor} not in ({"mysql", "mariadb"}, {"postgresql", "redshift"}):
        raise RefusalError(f"the format is {stated}, but the url is for {named}")
    parts = _url_parts(vendor, url) if url else {}
    settings = parts.pop("settings", {})
    for key in [each for each in settings if each.lower() in _SETTINGS_THAT_ARE_PARTS]:
        parts[_SETTINGS_THAT_ARE_PARTS[key.lower()]] = settings.pop(key)
    # With a URL, the place is the URL's alone.
    taken = ("user", "password") if url else ("user", "password", "host", "port", "database")
    parts.update({key: str(options[key]) for key in taken if options.get(key) not in (None, "")})
    address = DatabaseAddress(vendor, url, settings=settings, **{key: each or "" for key, each in parts.items()})
    if not re.fullmatch(r"\d{0,5}", address.port) or int(address.port or 0) > 65535:
        raise RefusalError("the port is not a number up to 65535")
    if not url and not re.fullmatch(r"[\w.\\:\[\]-]*|/.*", address.host):
        raise RefusalError("the host is not a name or an address")
    if vendor == "sqlite" and address.database in ("", ":memory:"):
        raise RefusalError("the SQLite file is not named", 'Give it as "database", or as in sqlite:///data/shop.db.')
    return replace(address, port=address.port or str(_USUAL_PORTS.get(vendor, "")))


def _url_parts(vendor: str, url: str) -> dict[str, Any]:
    is_jdbc = url.lower().startswith("jdbc:")
    if vendor == "sqlite":
        patterns = [r"(?:jdbc:sqlite:(?:file:)?|[\w+]+:///|(?![\w+]+://))(?P<database>[^?]*)(?:\?(?P<rest>.*))?"]
    elif is_jdbc and vendor == "oracle":
        patterns = [r'jdbc:oracle:\w+:(?:(?P<user>[^/@]+)/"?(?P<password>.*?)"?)?@(?P<database>[^@]+)']
    else:
        start, ending = r"(?:jdbc:)?[\w+:]+://", _HOST_AND_PORT + r"(?:/(?P<database>[^?;:@]*))?(?:[?;:](?P<rest>{}))?"
        patterns = [
            start + ending.format(r"[\w.-]+=.*|"),
            start + r"(?P<user>[^:/]*)(?::(?P<password>.*))?@" + ending.format(".*"),
        ]
    found = next(filter(None, (re.fullmatch(each, url, re.IGNORECASE | re.DOTALL) for each in patterns)), None)
    if not found:
        if is_jdbc:
            # Only its own driver can read it.
            return {}
        raise RefusalError("the url is neither a JDBC URL nor a SQLAlchemy one", "Write it as in postgresql://host/db.")
    parts: dict[str, Any] = found.groupdict(default="")
    rest = parts.pop("rest", "")
    if is_jdbc and vendor in ("sqlserver", "db2", "oracle", "sqlite"):
        pairs = re.findall(r"([^;=&]+)=(?:\{((?:\}\}|[^}])*)\}|([^;]*))", rest)
        return {**parts, "settings": {key.strip(): braced.replace("}}", "}") or bare for key, braced, bare in pairs}}
    settings = {unquote(key): unquote(value) for key, value in re.findall(r"([^&=]+)=([^&]*)", rest)}
    return {**{key: unquote(each) for key, each in parts.items()}, "settings": settings}
