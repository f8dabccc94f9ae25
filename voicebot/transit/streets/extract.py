"""Reading of an OpenStreetMap file into flat arrays, with osmium."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import osmium

from voicebot.common.errors import InputError
from voicebot.transit.arrays import FloatArray
from voicebot.transit.streets import tags as tag_rules

MAX_EXTRACT_BYTES = 1_000_000_000
_FILE_SUFFIXES = (".pbf", ".osm", ".osm.bz2", ".osm.gz")
_WKB_HEADER_HEX_LENGTH = 18
_POINT_BYTES = 16


def _decode_degrees(coordinates: bytes | bytearray) -> FloatArray:
    """Return (latitude, longitude) rows for WKB coordinates, which have the opposite order."""
    return np.frombuffer(coordinates, "<f8").reshape(-1, 2)[:, ::-1]


class Polylines:
    """Lines with integer attributes, packed so that millions of them need no Python objects."""

    def __init__(self) -> None:
        self._coordinates = bytearray()
        self.point_counts, self.attributes = array("q"), array("q")

    def add_line(self, coordinates: bytes, attribute: int) -> None:
        self._coordinates += coordinates
        self.point_counts.append(len(coordinates) // _POINT_BYTES)
        self.attributes.append(attribute)

    @property
    def degrees(self) -> FloatArray:
        return _decode_degrees(self._coordinates)


@dataclass(frozen=True, eq=False)
class Landmark:
    names: tuple[str, ...]
    importance: float
    is_area: bool  # a neighbourhood or town
    outlines: list[FloatArray]  # (latitude, longitude) rows; a node has a single row


@dataclass(eq=False)
class Extract:
    """The relevant contents of a file. Coordinates are (latitude, longitude), in degrees."""

    bounds: list[tuple[float, float]] = field(default_factory=list)  # two corners, if stated
    street_indices: dict[str, int] = field(default_factory=lambda: {"": 0})
    # The attribute of a way is 2 * its street index, plus 1 if it is a bridge or a tunnel.
    ways: Polylines = field(default_factory=Polylines)
    water: Polylines = field(default_factory=Polylines)  # the attribute is the water weight
    clipped_ends: list[tuple[float, float]] = field(default_factory=list)  # ways go on from here
    closed_gates: list[tuple[float, float]] = field(default_factory=list)
    main_entrances: set[tuple[float, float]] = field(default_factory=set)
    landmarks: list[Landmark] = field(default_factory=list)
    # Rows of (street index, house number, latitude, longitude), flattened.
    addresses: "array[float]" = field(default_factory=lambda: array("d"))

    def get_street_index(self, name: str) -> int:
        return self.street_indices.setdefault(name, len(self.street_indices))


def read_extract(path: Path, report_progress: Callable[[str], object]) -> Extract:
    """Return the contents of `path`. Raise `InputError` unless it is a valid extract."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Pass an OpenStreetMap extract to --osm.")
    if not path.name.endswith(_FILE_SUFFIXES):
        raise InputError(
            f"{path} is not named as an OpenStreetMap extract. "
            "Pass a .osm.pbf, .osm, .osm.bz2 or .osm.gz file to --osm."
        )
    if path.stat().st_size > MAX_EXTRACT_BYTES:
        raise InputError(
            f"{path} is over the limit of {MAX_EXTRACT_BYTES:,} bytes for an extract.\n"
            "Cut it to the feed's area, for example with `osmium extract --bbox`."
        )
    try:
        # osmium takes a relative name such as "http:a.osm" for a URL.
        return _ExtractReader(str(path.absolute())).read_file(report_progress)
    except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
        raise InputError(
            f"Cannot read {path} as OpenStreetMap data: {tag_rules.clean_name(str(error))}.\n"
            "Check that the file is complete, or download it again."
        ) from error


class _ExtractReader:
    """A reader with one pass per object type, so the file's objects may be in any order."""

    def __init__(self, filename: str) -> None:
        self._filename = filename
        self._extract = Extract()
        self._node_locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
        self._node_locations.ignore_errors()
        self._wkb_factory = osmium.geom.WKBFactory()
        self._shoreline_way_ids: set[int] = set()
        self._landmarks_by_way_id: dict[int, list[Landmark]] = defaultdict(list)

    def read_file(self, report_progress: Callable[[str], object]) -> Extract:
        box = osmium.FileProcessor(self._filename).header.box()
        if box.valid():
            corners = box.bottom_left, box.top_right
            self._extract.bounds = [(corner.lat, corner.lon) for corner in corners]
        report_progress("Reading the map's points")
        key_filter = osmium.filter.KeyFilter("name", "addr:housenumber", "entrance", "barrier")
        for node in self._iterate_objects(osmium.osm.NODE, key_filter):
            if node.location.valid():
                self._add_node(node.tags, (node.lat, node.lon))
        report_progress("Reading the map's streets")
        tag_filter = osmium.filter.TagFilter(("type", "multipolygon"), ("type", "boundary"))
        for relation in self._iterate_objects(osmium.osm.RELATION, tag_filter):
            self._add_relation(relation)
        key_filter = osmium.filter.KeyFilter(
            "highway", "name", "addr:housenumber", "natural", "waterway"
        )
        for way in self._iterate_objects(osmium.osm.WAY, key_filter):
            self._add_way(way)
        if member_ids := {*self._shoreline_way_ids, *self._landmarks_by_way_id}:
            for way in self._iterate_objects(osmium.osm.WAY, osmium.filter.IdFilter(member_ids)):
                self._add_member_way(way)
        return self._extract

    def _iterate_objects(self, object_type: Any, object_filter: Any) -> Iterator[Any]:
        # Every node is indexed, but only the ways that pass the filter are looked up.
        handlers = [self._node_locations, object_filter]
        if object_type != osmium.osm.NODE:
            handlers.reverse()
        with osmium.io.Reader(self._filename, object_type) as reader:
            yield from osmium.OsmFileIterator(reader, *handlers)

    def _add_node(self, tags: tag_rules.Tags, position: tuple[float, float]) -> None:
        if tags.get("entrance") == "main":
            self._extract.main_entrances.add(position)
        if tags.get("barrier") and tag_rules.is_closed_to_pedestrians(tags):
            self._extract.closed_gates.append(position)
        self._add_address(tags, position)
        if landmark := self._add_landmark(tags):
            landmark.outlines.append(np.array([position]))

    def _add_relation(self, relation: Any) -> None:
        members = [member for member in relation.members if member.type == "w" and member.ref > 0]
        if tag_rules.get_water_weight(relation.tags) == tag_rules.SHORELINE_WEIGHT:
            self._shoreline_way_ids.update(member.ref for member in members)
        if landmark := self._add_landmark(relation.tags):
            for member in members:
                if member.role != "inner":
                    self._landmarks_by_way_id[member.ref].append(landmark)

    def _add_way(self, way: Any) -> None:
        extract, tags = self._extract, way.tags
        if tag_rules.is_walkable(tags):
            street_index = extract.get_street_index(tag_rules.get_street_name(tags))
            for line in self._get_lines(way, extract.clipped_ends):
                extract.ways.add_line(line, 2 * street_index + tag_rules.is_grade_separated(tags))
        elif weight := tag_rules.get_water_weight(tags):
            self._shoreline_way_ids.discard(way.id)
            for line in self._get_lines(way):
                extract.water.add_line(line, weight)
        if tags.get("addr:housenumber") and (node_count := len(way.nodes)):
            first, opposite = way.nodes[0].location, way.nodes[node_count // 2].location
            if first.valid() and opposite.valid():
                center = (first.lat + opposite.lat) / 2, (first.lon + opposite.lon) / 2
                self._add_address(tags, center)
        if landmark := self._add_landmark(tags):
            landmark.outlines.extend(map(_decode_degrees, self._get_lines(way)))

    def _add_member_way(self, way: Any) -> None:
        for line in self._get_lines(way):
            if way.id in self._shoreline_way_ids:
                self._extract.water.add_line(line, tag_rules.SHORELINE_WEIGHT)
            for landmark in self._landmarks_by_way_id.get(way.id, ()):
                landmark.outlines.append(_decode_degrees(line))

    def _add_address(self, tags: tag_rules.Tags, position: tuple[float, float]) -> None:
        if (text := tags.get("addr:housenumber")) and (street := tags.get("addr:street")):
            street_index = self._extract.get_street_index(tag_rules.clean_name(street))
            for number in tag_rules.parse_house_numbers(text):
                self._extract.addresses.extend((street_index, number, *position))

    def _add_landmark(self, tags: tag_rules.Tags) -> Landmark | None:
        """Add and return a landmark with no outline yet, if `tags` describe one."""
        importance = tags.get("name") and tag_rules.get_importance(tags)
        if not (importance and (names := tag_rules.list_names(tags))):
            return None
        landmark = Landmark(names, importance, tag_rules.is_named_area(tags), [])
        self._extract.landmarks.append(landmark)
        return landmark

    def _get_lines(
        self, way: Any, clipped_ends: list[tuple[float, float]] | None = None
    ) -> list[bytes]:
        """Return the WKB coordinates of `way`, split where the file lacks a node.

        The points next to a missing node are appended to `clipped_ends`.
        """
        try:
            hex_text = self._wkb_factory.create_linestring(way.nodes)
            return [bytes.fromhex(hex_text[_WKB_HEADER_HEX_LENGTH:])]
        except (osmium.InvalidLocationError, RuntimeError):  # a missing node, or a single point
            pass
        runs = [
            [(node.lat, node.lon) for node in nodes] if is_valid else []
            for is_valid, nodes in groupby(way.nodes, lambda node: node.location.valid())
        ]
        for index, run in enumerate(runs):
            if run and clipped_ends is not None:
                clipped_ends += run[:1] if index > 0 else []
                clipped_ends += run[-1:] if index < len(runs) - 1 else []
        return [np.array(run, "<f8")[:, ::-1].tobytes() for run in runs if run]
