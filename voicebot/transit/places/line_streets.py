"""The streets that rail lines are named after, as in "Lexington Avenue Local"."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from voicebot.transit.places.names import build_normalized_key
from voicebot.transit.places.stop_clusters import CLUSTER_RADIUS_M, NEARBY_RADIUS_M, StopCluster
from voicebot.transit.places.street_names import parse_street

_SEPARATOR_PATTERN = re.compile(r"[-/]|\b(?:local|express|shuttle|line)\b", re.IGNORECASE)
_MIN_TRUNK_LINE_RATIO = 0.7


def index_line_streets(
    clusters: Sequence[StopCluster], long_names: Mapping[str, str]
) -> dict[str, list[int]]:
    """Return the indices of the stations along each `Street.base` in `long_names`.

    Lines leave their street where they branch, so only the stations on or near the section that
    most of the street's lines share are included.
    """
    lines_by_base: dict[str, set[str]] = defaultdict(set)
    bases_by_line = {line: list(_iter_street_bases(name)) for line, name in long_names.items()}
    for line, bases in bases_by_line.items():
        for base in bases:
            lines_by_base[base].add(line)
    indices_by_base = {}
    for base, lines in lines_by_base.items():
        line_counts = {
            index: len(lines.intersection(cluster.routes))
            for index, cluster in enumerate(clusters)
            if cluster.is_station and not lines.isdisjoint(cluster.routes)
        }
        min_count = _MIN_TRUNK_LINE_RATIO * max(line_counts.values(), default=0)
        trunk = [clusters[index] for index, count in line_counts.items() if count >= min_count]
        # A line with several streets may be on another one, unless it is close to the trunk.
        own_lines = {line for line in lines if len(bases_by_line[line]) == 1}
        indices_by_base[base] = [
            index
            for index in line_counts
            if min(map(clusters[index].compute_distance, trunk))
            <= (
                CLUSTER_RADIUS_M
                if own_lines.isdisjoint(clusters[index].routes)
                else NEARBY_RADIUS_M
            )
        ]
    return indices_by_base


def _iter_street_bases(long_name: str) -> Iterator[str]:
    for key in filter(None, map(build_normalized_key, _SEPARATOR_PATTERN.split(long_name))):
        street = parse_street(key)
        if street.type or street.base.endswith("way"):
            yield street.base
