"""Venue-search domains: an ontology and a database."""
