"""A builder of small OpenStreetMap files. Positions are (east, north) in metres from 40 N, 80 W."""

from math import cos, radians
from xml.sax.saxutils import quoteattr

import numpy as np

from voicebot.transit.cache import Cache
from voicebot.transit.places.place import EARTH_RADIUS_M, Location, Stop
from voicebot.transit.streets.map_builder import import_extract
from voicebot.transit.streets.street_map import StreetMap

METRES_PER_DEGREE = radians(EARTH_RADIUS_M)
LIMIT_M = 1200


def to_degrees(position):
    east, north = position
    return 40 + north / METRES_PER_DEGREE, -80 + east / METRES_PER_DEGREE / cos(radians(40))


def to_position(location):
    east = (location.longitude + 80) * METRES_PER_DEGREE * cos(radians(40))
    return round(east), round((location.latitude - 40) * METRES_PER_DEGREE)


def make_location(position):
    return Location("Somewhere", *to_degrees(position))


def make_stops(positions):
    return [Stop(f"s{i}", f"Stop {i}", *to_degrees(p)) for i, p in enumerate(positions)]


class SmallMap:
    """In a tag's keyword, a double underscore is a colon. A position of None is a missing node."""

    def __init__(self):
        self._nodes, self._ways, self._relations, self._bounds = {}, [], [], ""

    def set_bounds(self, south_west, north_east):
        self._bounds = '<bounds minlat="{}" minlon="{}" maxlat="{}" maxlon="{}"/>'.format(
            *to_degrees(south_west), *to_degrees(north_east)
        )

    def add_node(self, position, **tags):
        node_id, node_tags = self._nodes.setdefault(position, (len(self._nodes) + 1, {}))
        node_tags.update(tags)
        return node_id

    def add_way(self, *positions, **tags):
        references = (self.add_node(position) if position else 10**6 for position in positions)
        self._ways.append("".join(f'<nd ref="{id}"/>' for id in references) + _format_tags(tags))
        return len(self._ways)

    def add_street(self, *positions, **tags):
        self.add_way(*positions, **{"highway": "residential", **tags})

    def add_multipolygon(self, *lines, **tags):
        members = (f'<member type="way" ref="{self.add_way(*p)}" role="outer"/>' for p in lines)
        self._relations.append("".join(members) + _format_tags({"type": "multipolygon", **tags}))

    def write_file(self, path):
        elements = [
            '<node id="{}" lat="{:.7f}" lon="{:.7f}">{}</node>'.format(
                node_id, *to_degrees(position), _format_tags(tags)
            )
            for position, (node_id, tags) in self._nodes.items()
        ]
        for name, bodies in (("way", self._ways), ("relation", self._relations)):
            elements += [f'<{name} id="{i}">{body}</{name}>' for i, body in enumerate(bodies, 1)]
        path.write_text(f'<osm version="0.6">{self._bounds}{"".join(elements)}</osm>', "utf-8")
        return path

    def build_street_map(self, directory, stop_positions):
        stops = make_stops(stop_positions)
        data = import_extract(self.write_file(directory / "map.osm"), stops)
        return StreetMap(data, stops, LIMIT_M, Cache(directory))

    def measure_walk(self, directory, start, end):
        """Return the walk between two stops: metres, inf if there is none, or NaN if estimated."""
        street_map = self.build_street_map(directory, [start, end, next(iter(self._nodes))])
        return street_map.get_stop_distances_m(np.array([0]), np.array([1]))[0]


def _format_tags(tags):
    return "".join(f'<tag k="{k.replace("__", ":")}" v={quoteattr(v)}/>' for k, v in tags.items())


def build_river_map(bridge_north_m=400, **bridge_tags):
    """Return two streets 100 m apart, with a river between them and one bridge."""
    small_map = SmallMap()
    for east, name in ((0, "West Bank Road"), (100, "East Bank Road")):
        small_map.add_street(*((east, n) for n in (-3000, 0, bridge_north_m, 3000)), name=name)
    tags = {"bridge": "yes", "name": "Old Bridge", **bridge_tags}
    small_map.add_street((0, bridge_north_m), (100, bridge_north_m), **tags)
    return small_map
