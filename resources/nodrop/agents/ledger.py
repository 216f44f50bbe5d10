"""Who holds this host and who waits for it. Times are this host's own.

A claim is `waiting`, then `holding`, then `ending` until its changes are undone, and then `ended` for
as long as its run may still ask why.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Dict, List, Optional

from .journal import is_real_root, locked, start_time, state_folder
from .rpc import RefusalError

Claim = Dict[str, Any]
Uses = Optional[List[str]]  # functions and cores, or None for the whole host


def _lasting_file(fallback: Path) -> Path:
    """Where a reservation and a quarantine outlive a reboot."""
    own = f"~/.local/state/nodrop/{os.uname().nodename}"  # several hosts may mount one home
    folder = Path("/var/lib/nodrop" if is_real_root() else os.path.expanduser(own))
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    usable = "NODROP_STATE" not in os.environ and os.access(nearest, os.W_OK)
    return (folder if usable else fallback) / "marks.json"


@contextlib.contextmanager
def _document(path: Path) -> Iterator[dict[str, Any]]:
    try:
        before = path.read_text()
    except FileNotFoundError:
        before = "{}"
    try:
        content = json.loads(before)
    except ValueError:
        raise RefusalError(f"{path} is damaged. Remove it when nobody uses this host.") from None
    yield content
    after = json.dumps(content)
    if after != before:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path.with_suffix(".new"), "w") as draft:
            draft.write(after)
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, path)


def _overlap(one: Uses, other: Uses) -> bool:
    return one is None or other is None or not set(one).isdisjoint(other)


def end(claim: Claim, why: str | None) -> None:
    """`why` is None where the run itself let go."""
    if claim["state"] in ("waiting", "holding"):
        claim.update(state="ending" if claim["state"] == "holding" else "ended", why=why)


def shown(claim: Claim) -> dict[str, Any]:
    kept = {
        key: claim[key] for key in ("run", "ticket", "state", "owner", "testbed", "process", "uses", "since")
    }
    return {**kept, "until": time.time() + claim["deadline"] - time.monotonic()}


class Ledger:
    def __init__(self, leases: dict[str, Any], marks: dict[str, Any]) -> None:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        if leases.get("boot") != boot:
            leases.update(boot=boot, id=os.urandom(8).hex(), claims={})
        self.id: str = leases["id"]  # the same through every login to this host
        self.claims: dict[str, Claim] = leases["claims"]
        self.marks = marks  # "reserved" and "quarantined"
        if "reserved" in marks and marks["reserved"]["until"] <= time.time():
            del marks["reserved"]
        for key, claim in list(self.claims.items()):
            pid, started = claim["keeper"]
            dead = start_time(pid) != started
            if dead:
                end(claim, "its agent ended")
            elif claim["deadline"] <= time.monotonic():
                end(claim, f"it was not renewed for {claim['lease_s']:g} s")
            if dead and claim["state"] == "ended":
                del self.claims[key]

    def _ahead(self, other: Claim, claim: Claim, uses: Uses) -> bool:
        # Who waits for a reservation to end must not hold up its owner, on this host or on another.
        reserver = self.marks.get("reserved", {}).get("owner")
        yields = claim["owner"] in other["yields_to"] or claim["owner"] == reserver != other["owner"]
        earlier = (other["ticket"], other["run"]) < (claim["ticket"], claim["run"])
        return earlier and not yields and any(_overlap(wanted, uses) for wanted in other["wants"])

    def _in_the_way(self, other: Claim, claim: Claim, uses: Uses) -> bool:
        if other is claim or other["state"] == "ended":
            return False
        if claim["purpose"] == "reserve" and other["owner"] == claim["owner"] and other["state"] != "ending":
            return False
        return (
            self._ahead(other, claim, uses) if other["state"] == "waiting" else _overlap(other["uses"], uses)
        )

    def obstacles(self, claim: Claim, uses: Uses) -> list[dict[str, Any]]:
        """What keeps `claim` from having `uses` now."""
        found = [shown(other) for other in self.in_order() if self._in_the_way(other, claim, uses)]
        if "reserved" in self.marks and self.marks["reserved"]["owner"] != claim["owner"]:
            found.insert(0, self.marks["reserved"])
        if "quarantined" in self.marks and claim["purpose"] == "run":
            found.insert(0, self.marks["quarantined"])
        return found

    def in_order(self) -> list[Claim]:
        """Holders, and then the queue."""
        return sorted(self.claims.values(), key=lambda c: (c["state"] == "waiting", c["ticket"], c["run"]))


def ledger_folder() -> Path:
    folder = state_folder() / "leases"
    folder.mkdir(exist_ok=True)
    return folder


@contextlib.contextmanager
def open_ledger() -> Iterator[Ledger]:
    """Nobody else reads or changes it meanwhile."""
    folder = ledger_folder()
    with locked(folder), _document(folder / "claims.json") as leases, _document(
        _lasting_file(folder)
    ) as marks:
        yield Ledger(leases, marks)
