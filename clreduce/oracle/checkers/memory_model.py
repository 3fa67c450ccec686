"""Finds data races in the log of one run, by the happens-before relations of OpenCL 3.1.

A work-item's run is cut into segments at each release. What happens before a point is then a set
of segments, kept as the bits of a number: one such number for global memory, and one for local.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from math import gcd
from typing import NamedTuple

from clreduce.instrument.modern.log import LOCAL, Event, Kind, Site
from clreduce.oracle.checkers.oclgrind.faults import Fault

_GLOBAL, _LOCAL = 0, 1
_BOTH = (_GLOBAL, _LOCAL)
_FLAGS = (2 | 4, 1)
"""The bits of a fence's flags for each of the two. Images count as global memory."""
_SUB_GROUP, _WORK_GROUP, _DEVICE = 1, 2, 3
_ACQUIRES, _RELEASES, _SEQ_CST = (2, 4, 5), (3, 4, 5), 5
_PLAIN = -1
"""The scope of an access that is not atomic."""
_WRITES = (Kind.WRITE, Kind.COPY_TO, Kind.WRITE_PIXEL, Kind.STORE, Kind.UPDATE)
_ATOMICS = (Kind.LOAD, Kind.STORE, Kind.UPDATE)
_SIZED = (Kind.READ, Kind.WRITE, Kind.COPY_FROM, Kind.COPY_TO)


class _Channel(NamedTuple):
    """One way in which a release reaches an acquire through an atomic object."""

    scope: int
    space: int
    """The memory whose accesses it orders."""
    between: str = ""
    """To order the other memory than the object's, both ends must be `fences` or `seq_cst`."""


@dataclass
class _Item:
    teams: tuple[int, ...]
    """For each scope, a number that it shares with the work-items within that scope."""
    segment: int
    before: list[int] = field(default_factory=lambda: [0, 0])
    fenced: dict[_Channel, int] = field(default_factory=dict)
    """What its release fences pass on through its later atomic writes, by the object's memory."""
    pending: dict[_Channel, int] = field(default_factory=lambda: defaultdict(int))
    """What its atomic reads have brought for a later acquire fence."""


class _Access(NamedTuple):
    teams: tuple[int, ...]
    segment: int


_Alike = tuple[Site, int, int]
"""Accesses from one site with one scope, by work-items that are within it of each other."""
_Released = dict[tuple[_Channel, int], int]


def races_in(events: list[Event]) -> list[Fault]:
    grains: dict[int, int] = defaultdict(int)
    for site, _, address, size in events:
        if site.kind in _SIZED or site.kind in _ATOMICS:
            size &= 0xFF if site.kind in _ATOMICS else -1
            grains[address >> 48] = gcd(grains[address >> 48], address % (1 << 48), size)
    run = _Run(grains)
    for event in events:
        run.take(event)
    return list(run.races.values())


def _spaces(flags: int) -> list[int]:
    return [space for space in _BOTH if flags & _FLAGS[space]]


def _scopes(widest: int) -> range:
    return range(_SUB_GROUP, min(widest, _DEVICE) + 1)


class _Run:
    def __init__(self, grains: dict[int, int]) -> None:
        self.races: dict[tuple[Site, Site], Fault] = {}
        self._grains = grains
        """For each object, a size that divides every access to it."""
        self._numbers = self._segments = 0
        self._cells: list[dict[Hashable, dict[_Alike, list[_Access]]]] = [{}, {}]
        self._released: list[dict[int, tuple[int, _Released]]] = [{}, {}]
        """For each atomic object, who began its release sequence, and what that passes on."""
        self._items: dict[int, _Item] = {}
        self._teams: dict[int | None, int] = {}
        self._barriers: dict[tuple[int, int], int] = defaultdict(int)
        self._copier = _Item((), 0)

    def _number(self) -> int:
        self._numbers += 1
        return self._numbers

    def _segment(self) -> int:
        self._segments += 1
        return self._segments

    def take(self, event: Event) -> None:
        site, turn, first, second = event
        if site.kind is Kind.BEGIN:
            self._begin(turn, bool(first), second)
            return
        item = self._items[turn]
        order, scope = second >> 8 & 0xFF, second >> 16
        if site.kind in (Kind.READ, Kind.WRITE):
            self._access(item, site, first, second, _PLAIN)
        elif site.kind in _ATOMICS:
            self._atomic(item, site, first, second & 0xFF, order, scope)
        elif site.kind in (Kind.READ_PIXEL, Kind.WRITE_PIXEL):
            self._touch(item, site, _GLOBAL, [(first, second)], _PLAIN)
        elif site.kind is Kind.FENCE:
            if order in _ACQUIRES:
                self._acquire_fence(item, _spaces(first), scope)
            if order in _RELEASES:
                self._release_fence(item, _spaces(first), scope)
        elif site.kind in (Kind.ARRIVE, Kind.LEAVE):
            team = _SUB_GROUP if second & 1 else _WORK_GROUP
            self._barrier(item, site.kind is Kind.ARRIVE, _spaces(first), team, scope)
        else:
            self._copy(item, event)

    def _begin(self, turn: int, is_first_group: bool, sub_group: int) -> None:
        if turn == 0:
            for space in _BOTH if is_first_group else (_LOCAL,):
                self._cells[space], self._released[space] = {}, {}
            self._segments = 0 if is_first_group else self._segments
            self._teams, self._barriers = {None: self._number()}, defaultdict(int)
            self._copier = _Item((self._number(), -1, self._teams[None], 0), self._segment())
        own = self._teams.setdefault(sub_group, self._number())
        self._items[turn] = _Item((self._number(), own, self._teams[None], 0), self._segment())

    # Accesses

    def _access(self, item: _Item, site: Site, address: int, size: int, scope: int) -> None:
        cells = range(address, address + size, self._grains[address >> 48] or 1)
        self._touch(item, site, _LOCAL if address & LOCAL else _GLOBAL, cells, scope)

    def _touch(
        self, item: _Item, site: Site, space: int, cells: Iterable[Hashable], scope: int
    ) -> None:
        writes, teams, before = site.kind in _WRITES, item.teams, item.before[space]
        access = _Access(teams, item.segment)
        for key in cells:
            cell = self._cells[space].setdefault(key, {})
            for (other, its_scope, team), accesses in cell.items():
                if not (writes or other.kind in _WRITES):
                    continue
                shared = min(scope, its_scope)
                if shared == its_scope != _PLAIN and teams[its_scope] == team:
                    continue
                for earlier in accesses:
                    is_ordered = earlier.teams is teams or before >> earlier.segment & 1
                    if not (is_ordered or (shared > 0 and earlier.teams[shared] == teams[shared])):
                        self._report(other, site, space, shared != _PLAIN)
                        break
            if writes and scope == _PLAIN:
                cell.clear()
            accesses = cell.setdefault((site, scope, teams[scope]), [])
            if not accesses or accesses[-1] != access:
                accesses.append(access)

    def _report(self, earlier: Site, later: Site, space: int, both_atomic: bool) -> None:
        sides = "write-write" if {earlier.kind, later.kind} <= {*_WRITES} else "read-write"
        message = f"{sides} data race at {'local' if space == _LOCAL else 'global'} memory"
        message += " between atomics whose scope is too narrow" if both_atomic else ""
        if (earlier.file, earlier.line) != (later.file, later.line):
            message += f", with {earlier.file}:{earlier.line}"
        self.races.setdefault((earlier, later), Fault("data race", later.file, later.line, message))

    def _copy(self, item: _Item, event: Event) -> None:
        """A copy comes after the group's last barrier, and before each work-item's wait."""
        copier = self._copier
        if event.site.kind is Kind.COPIED:
            if event.item == 0:
                self._cut(copier)
            item.before = [
                own | copied for own, copied in zip(item.before, copier.before, strict=True)
            ]
            return
        for space in _BOTH:
            copier.before[space] |= self._barriers[space, copier.teams[_WORK_GROUP]]
        self._access(copier, event.site, event.first, event.second, _PLAIN)

    # Synchronisation

    def _cut(self, item: _Item) -> None:
        item.before = [each | 1 << item.segment for each in item.before]
        item.segment = self._segment()

    def _atomic(
        self, item: _Item, site: Site, address: int, size: int, order: int, scope: int
    ) -> None:
        space = _LOCAL if address & LOCAL else _GLOBAL
        scope = min(scope, _WORK_GROUP if space == _LOCAL else _DEVICE)
        head, released = self._released[space].get(address, (0, {}))
        if site.kind is not Kind.STORE and released:
            self._read(item, released, space, order, scope)
        self._access(item, site, address, size, scope)
        if site.kind is Kind.LOAD:
            return
        # A store by another work-item ends the release sequence, and a read-modify-write does not.
        if site.kind is Kind.STORE and head != item.teams[0]:
            released = {}
        passed = {
            channel: before
            for channel, before in item.fenced.items()
            if (channel.space == space) == (not channel.between)
        }
        if order in _RELEASES:
            self._cut(item)
            for each in _scopes(scope):
                passed[_Channel(each, space)] = item.before[space]
                if order == _SEQ_CST:
                    passed[_Channel(each, 1 - space, "seq_cst")] = item.before[1 - space]
        head = item.teams[0] if not released or head == item.teams[0] else 0
        for channel, before in passed.items():
            key = channel, item.teams[channel.scope]
            released[key] = released.get(key, 0) | before
        self._released[space][address] = head, released

    def _read(self, item: _Item, released: _Released, space: int, order: int, scope: int) -> None:
        for each in _scopes(_DEVICE):
            team = item.teams[each]
            for channel in (_Channel(each, space), _Channel(each, 1 - space, "fences")):
                item.pending[channel] |= released.get((channel, team), 0)
            if each <= scope and order in _ACQUIRES:
                item.before[space] |= released.get((_Channel(each, space), team), 0)
            if each <= scope and order == _SEQ_CST:
                item.before[1 - space] |= released.get(
                    (_Channel(each, 1 - space, "seq_cst"), team), 0
                )

    def _channels(self, spaces: list[int], scope: int) -> list[_Channel]:
        routes = ("", "fences") if len(spaces) == 2 else ("",)
        return [_Channel(each, s, r) for each in _scopes(scope) for s in spaces for r in routes]

    def _release_fence(self, item: _Item, spaces: list[int], scope: int) -> None:
        self._cut(item)
        item.fenced |= {each: item.before[each.space] for each in self._channels(spaces, scope)}

    def _acquire_fence(self, item: _Item, spaces: list[int], scope: int) -> None:
        for channel in self._channels(spaces, scope) if item.pending else ():
            item.before[channel.space] |= item.pending[channel]

    def _barrier(
        self, item: _Item, arrives: bool, spaces: list[int], team: int, scope: int
    ) -> None:
        """A release fence on entry and an acquire fence on exit. Local memory has no scope."""
        (self._release_fence if arrives else self._acquire_fence)(item, spaces, scope)
        for space in spaces:
            key = space, item.teams[team if space == _LOCAL else min(team, scope)]
            if arrives:
                self._barriers[key] |= item.before[space]
            else:
                item.before[space] |= self._barriers[key]
