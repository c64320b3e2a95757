"""Bring one copy of a data set's changes into another, take by take. Nothing here reads or writes a file."""

from collections import defaultdict
from dataclasses import dataclass, field

from omnimotion_backend.stores import take_history
from omnimotion_backend.stores.take_history import Entry, Record
from omnimotion_backend.stores.takes import Origin, free_origin_name, origin_title


@dataclass
class Contents:
    origins: dict[str, Origin] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    """Each take's record or tombstone, by key."""

    def records(self) -> dict[str, Record]:
        return {key: entry for key, entry in self.entries.items() if isinstance(entry, Record)}

    def assets(self) -> set[str]:
        of_takes = {asset for record in self.records().values() for asset in record.assets()}
        return of_takes.union(*(origin.assets() for origin in self.origins.values()))


def merge(target: Contents, incoming: Contents, *, target_wins: bool) -> tuple[Contents, list[str]]:
    """The target with the incoming changes, and a line for each conflict, which ``target_wins`` has settled."""
    merged = Contents(dict(target.origins), dict(target.entries))
    origin_names = _merge_origins(merged.origins, incoming.origins)
    conflicts = []
    for key, theirs in incoming.entries.items():
        theirs = theirs.model_copy(update={"origin": origin_names.get(theirs.origin, theirs.origin)})
        ours = target.entries.get(key)
        if ours is None or ours == theirs:
            merged.entries[key] = theirs
            continue
        entry, disputed = take_history.merge(ours, theirs, ours_win=target_wins)
        if not (isinstance(ours, Record) and entry == ours.stamped()):
            merged.entries[key] = entry
        if disputed:
            name = next(side.name for side in (ours, theirs) if isinstance(side, Record))
            conflicts.append(f"{name} ({', '.join(disputed)})")
    conflicts += _settle_rival_files(merged, target, incoming, target_wins)
    _unlink_removed_partners(merged)
    # A source goes with its last take, or an old copy would bring back the terms of takes that are gone.
    had_takes = {record.origin for record in target.records().values()}
    had_takes |= {origin_names.get(record.origin, "") for record in incoming.records().values()} - {*target.origins}
    for name in had_takes - {record.origin for record in merged.records().values()}:
        merged.origins.pop(name, None)
    return merged, sorted(conflicts)


def _merge_origins(origins: dict[str, Origin], incoming: dict[str, Origin]) -> dict[str, str]:
    """Add the incoming sources, and give each one's name here: two machines may use one name for two folders."""
    names = {}
    for name, origin in incoming.items():
        same = (
            known
            for known, other in origins.items()
            if origin_title(known) == origin_title(name) and other.identity == origin.identity
        )
        names[name] = next(same, None) or free_origin_name(name, origins)
        origins[names[name]] = origins.get(names[name], origin).with_terms(origin.terms)
    return names


def _settle_rival_files(merged: Contents, target: Contents, incoming: Contents, target_wins: bool) -> list[str]:
    """Where each side holds another version of one file, only one may stay."""
    by_place: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in merged.records().values():
        by_place[record.origin, record.place or record.file].append(record)
    ours, theirs = ({record.file_key for record in side.records().values()} for side in (target, incoming))
    conflicts = []
    for records in by_place.values():
        only_ours = [record for record in records if record.file_key not in theirs]
        only_theirs = [record for record in records if record.file_key not in ours]
        if only_ours and only_theirs:
            conflicts.append(f"{records[0].file} (two versions of the motion)")
            merged.entries |= {loser.key: loser.tombstone() for loser in (only_theirs if target_wins else only_ours)}
    return conflicts


def _unlink_removed_partners(merged: Contents) -> None:
    records = merged.records()
    for key, record in records.items():
        links = [link for link in record.links if link.kind != "partner" or link.name in records]
        if links != record.links:
            merged.entries[key] = record.model_copy(update={"links": links})
