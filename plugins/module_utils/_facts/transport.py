"""The key `transport` of `npufleet_host`. `make docs` writes the reference from the docstrings and comments."""

from __future__ import annotations

from .typed import NotRequired, TypedDict


class TransportFacts(TypedDict):
    """A host's transport settings, ours and the site's."""

    environment: dict[str, SiteVariable]  # The transport variables that the site has set
    files: dict[str, str | None]  # The text of our files, by path
    # The SHA-256 of each other file in `/etc/npufleet` but our TENT file, by path. Null if it cannot be read
    digests: NotRequired[dict[str, str | None]]
    tent: Tent | None  # Our TENT file
    site_tent: Tent | None  # The site's
    ucx: Ucx  # The installed UCX
    mooncake: NotRequired[Mooncake]  # The installed Mooncake wheels
    job_files: NotRequired[JobFiles]  # What the variables' files hold


class JobFiles(TypedDict):
    """A key is absent where no variable names its file, or the file was not read."""

    whitelisted: NotRequired[list[str]]  # The host's own addresses in `HCCL_WHITELIST_FILE`
    ranktable_digest: NotRequired[str]  # Of the table in `RANK_TABLE_FILE`
    ranktable_servers: NotRequired[int | None]  # How many servers that table lists


class SiteVariable(TypedDict):
    """An environment variable."""

    value: str  # As a login would have it
    place: str  # The file and line that set it


class Tent(TypedDict):
    """The keys of a TENT file that choose HCAs. Its other keys may hold passwords, and never leave the host."""

    path: str | None  # Null for JSON in the variable itself
    place: str  # The path, or where the variable is set
    defect: str | None  # Why TENT cannot read it
    whitelist: list[str]  # The allowed HCAs
    blacklist: list[str]  # The excluded ones
    matrix: object  # The priority matrix, as the file has it
    names_matrix_file: NotRequired[bool]  # Whether it takes its matrix from another file
    is_stale: NotRequired[bool | None]  # Whether the keys that we copy from the site's file have changed


class Ucx(TypedDict):
    """UCX and its configuration file."""

    version: str | None  # Null without `ucx_info`
    random_path: bool  # Whether it can choose RoCE paths at random
    conf_path: str  # The file that it reads
    section: str | None  # Our part of that file
    site_devices: str | None  # The site's own `UCX_NET_DEVICES` there
    site_gids: NotRequired[list[str]]  # The GID indexes that the site pins there
    site_paths: NotRequired[list[str]]  # The keys for RoCE paths that the site sets there
    overriding: list[str]  # The site's keys that override ours


class Mooncake(TypedDict):
    """Mooncake in the host's own Pythons."""

    versions: dict[str, str]  # By the wheel's path
    unread: list[str]  # Folders that could not be listed
