"""Abbreviations in stop names, in lower case, and their expansions.

An abbreviation that is also a common word or name, such as "via" for viaduct, is not listed.
"""


def _invert_table(abbreviations_by_expansion: dict[str, str]) -> dict[str, str]:
    return {
        abbreviation: expansion
        for expansion, abbreviations in abbreviations_by_expansion.items()
        for abbreviation in abbreviations.split()
    }


# The US Postal Service's street suffixes, and the variants that agencies use.
_STREET_SUFFIXES = {
    "Alley": "aly", "Annex": "anx", "Avenue": "av ave aven avn avnue", "Avenues": "avs aves",
    "Bayou": "byu", "Beach": "bch", "Bend": "bnd", "Bluff": "blf", "Bottom": "btm",
    "Boulevard": "bl bld blv blvd boul bv bvd bvld", "Bridge": "bdg bdge brdg brdge brg",
    "Brook": "brk", "Bypass": "byp byps", "Canyon": "cyn", "Causeway": "cswy cway",
    "Center": "cen cnt cntr ctr ctre", "Circle": "cir circ crcl", "Circuit": "cct", "Cliff": "clf",
    "Close": "cl", "Club": "clb", "Common": "cmn", "Commons": "cmns", "Corner": "cnr",
    "Course": "crse", "Court": "crt ct", "Courts": "cts", "Cove": "cv", "Creek": "ck crk",
    "Crescent": "cres", "Crest": "crst", "Crossing": "crsg xing", "Crossroad": "xrd",
    "Drive": "drv", "Driveway": "drvwy drwy dwy", "Esplanade": "esp espl esplnd", "Estates": "ests",
    "Expressway": "expwy expy xway", "Extension": "ext extn", "Falls": "fls", "Ferry": "frry",
    "Field": "fld", "Fields": "flds", "Forest": "frst", "Fork": "frk", "Fort": "ft",
    "Freeway": "frwy fwy", "Garden": "gdn", "Gardens": "gdns", "Gateway": "gtwy", "Glen": "gln",
    "Green": "grn", "Grove": "grv", "Harbor": "hbr", "Haven": "hvn", "Heights": "hgts ht hts",
    "Highway": "hiway hway hwy hy", "Hill": "hl", "Hills": "hls", "Hollow": "holw", "Island": "isl",
    "Junction": "jct jctn", "Knoll": "knl", "Lake": "lk", "Lakes": "lks", "Landing": "lndg",
    "Lane": "ln", "Lodge": "ldg", "Loop": "lp", "Manor": "mnr", "Meadow": "mdw", "Meadows": "mdws",
    "Mission": "msn", "Motorway": "mtwy mwy", "Mount": "mt", "Mountain": "mtn", "Overpass": "opas",
    "Parade": "pde", "Park": "pk prk", "Parkway": "pkw pkway pkwy pky pwky pwy", "Passage": "psge",
    "Place": "pl", "Plaza": "plz", "Point": "pnt pt", "Port": "prt", "Ranch": "rnch",
    "Ridge": "rdg", "River": "riv rvr", "Road": "rd", "Roads": "rds", "Route": "rt rte",
    "Shore": "shr", "Shores": "shrs", "Skyway": "skwy", "Spring": "spg", "Springs": "spgs",
    "Square": "sq sqr", "Station": "sta stn", "Street": "str", "Streets": "sts", "Summit": "smt",
    "Terrace": "tce ter terr", "Throughway": "trwy", "Trace": "trce", "Trafficway": "trfy",
    "Trail": "tr trl", "Tunnel": "tunl", "Turnpike": "tnpk tpk tpke trnpk", "Underpass": "upas",
    "Valley": "vly", "View": "vw", "Village": "vlg", "Way": "wy",
}  # fmt: skip
_OTHER_WORDS = {
    "Air Force Base": "afb", "Airport": "arpt", "Apartment": "apt", "Apartments": "apts",
    "between": "btw btwn", "Block": "blk", "Borough": "boro", "Broadway": "bdwy bway",
    "Building": "bldg", "Captain": "capt", "College": "coll", "Community": "cmty", "County": "cnty",
    "Department": "dept", "Downtown": "dntn dtwn dwntn", "Elementary": "elem",
    "Entrance": "ent entr", "Government": "govt", "Headquarters": "hq hqtrs", "High School": "hs",
    "Hospital": "hosp", "Hotel": "htl", "Housing": "hsg", "Institute": "inst",
    "International": "intl", "Junior": "jr", "Library": "lib", "Lieutenant": "lt",
    "Management": "mgmt", "Market": "mkt", "Medical": "med", "Memorial": "meml", "Mister": "mr",
    "Monsignor": "msgr", "National": "natl", "opposite": "opp", "Park and Ride": "pnr",
    "Parking": "pkg", "Platform": "pltf", "Regional": "regl", "Reverend": "rev", "School": "sch",
    "Sergeant": "sgt", "Service": "svc", "Services": "svcs", "Shopping": "shpg",
    "Shopping Center": "sc", "Terminal": "trml", "Township": "twp", "Transfer": "xfer",
    "Transit Center": "tc", "University": "univ", "William": "wm", "2": "ii", "3": "iii",
}  # fmt: skip

ABBREVIATIONS = _invert_table(_STREET_SUFFIXES | _OTHER_WORDS)
COMPASS_ABBREVIATIONS = {
    "n": "North", "s": "South", "e": "East", "w": "West",
    "ne": "Northeast", "nw": "Northwest", "se": "Southeast", "sw": "Southwest",
}  # fmt: skip
# Directions of travel. Feeds also write them with a slash: "N/B".
BOUND_ABBREVIATIONS = {
    "nb": "northbound", "sb": "southbound", "eb": "eastbound", "wb": "westbound",
    "ib": "inbound", "ob": "outbound",
}  # fmt: skip
TITLE_OR_STREET = {"st": ("Saint", "Street"), "dr": ("Doctor", "Drive")}

# These expansions hold only in one position.
BEFORE_NUMBER_ABBREVIATIONS = {
    "cr": "County Road", "no": "number", "sh": "State Highway", "sr": "State Road", "ste": "Suite",
}  # fmt: skip
BEFORE_NAME_ABBREVIATIONS = {
    "fr": "Father", "gen": "General", "gov": "Governor", "pres": "President", "sr": "Senior",
    "ste": "Saint",
}  # fmt: skip
AFTER_NAME_ABBREVIATIONS = {
    "br": "Bridge", "cr": "Creek", "es": "Elementary School", "exp": "Express", "gr": "Grove",
    "ms": "Middle School", "sr": "Senior", "term": "Terminal",
}  # fmt: skip
